"""The end-to-end tests' control plane, with what real pods need as well."""

import base64
from collections.abc import Callable
from pathlib import Path
from typing import Self

import yaml

from harness import Cluster
from harness.ports import HOST

SERVICE_ADDRESS = "192.0.2.1"  # Of the Service `kubernetes`, which the guest relays to the host.
CONTROLLERS = (
    "daemonset,deployment,replicaset,serviceaccount,root-ca-cert-publisher,garbagecollector"
)


class NodePlane(Cluster):
    """Has a scheduler and a controller manager, and gives pods their service account's token."""

    def __init__(self, directory: Path) -> None:
        super().__init__(directory)
        self.ca.server = self.ca.issue_server("server", f"IP:{HOST},IP:{SERVICE_ADDRESS}")

    def up(self) -> Self:
        super().up()
        flags = [
            f"--kubeconfig={self.kubeconfig}",
            f"--controllers={CONTROLLERS}",
            f"--root-ca-file={self.ca.cert}",
            "--leader-elect=false",
            "--secure-port=0",
        ]
        account = "/api/v1/namespaces/default/serviceaccounts/default"
        try:
            self._start(
                "kube-controller-manager", flags, lambda: self.request("GET", account)[0] == 200
            )
            self.start_scheduler()
        except BaseException:
            self.down()
            raise
        return self

    def down(self) -> None:
        self.stop("kube-controller-manager", kill=True)
        super().down()

    def guest_kubeconfig(self, user: str, group: str = "system:authenticated") -> str:
        """The text of a kubeconfig that works inside the guest."""
        pair = self.ca.issue_client("guest", f"/CN={user}/O={group}")
        credentials = {
            "client-certificate-data": _encoded(pair.cert),
            "client-key-data": _encoded(pair.key),
        }
        path = self.write_kubeconfig(self.dir / "guest.kubeconfig", credentials)
        config = yaml.safe_load(path.read_text())
        config["clusters"][0]["cluster"] = {
            "server": f"https://{SERVICE_ADDRESS}",
            "certificate-authority-data": _encoded(self.ca.cert),
        }
        return yaml.safe_dump(config)

    def _start(self, name: str, flags: list[str], ready: Callable[[], bool]) -> None:
        super()._start(name, [flag.replace("=ServiceAccount,", "=") for flag in flags], ready)


def _encoded(file: Path) -> str:
    return base64.b64encode(file.read_bytes()).decode()
