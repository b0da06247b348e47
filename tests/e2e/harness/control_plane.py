"""A throwaway etcd, kube-apiserver and kube-scheduler on loopback.

There is no kubelet, and a controller runs only when a test starts it. The ServiceAccount and
TaintNodesByCondition admission plugins are off, so that pods can be created and made-up nodes take
them. A deleted namespace stays Terminating. Webhooks need https://127.0.0.1 URLs, never a service
reference.
"""

import json
import os
import secrets
import subprocess
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Self

import yaml

from .certificates import Authority, openssl
from .client import Client, answers
from .ports import HOST, free_port
from .programs import find_program
from .waiting import wait_for

START_TIMEOUT_S = 240
STOP_TIMEOUT_S = 5


class ControlPlane:
    """Keeps its ports, data and credentials from `down` to the next `up`.

    `dir` holds `etcd/`, and NAME.log for each program. `ca` signs every certificate, and `token`
    and `kubeconfig` are the administrator's.
    """

    def __init__(self, directory: Path, apiserver_flags: Sequence[str] = ()) -> None:
        self.dir = directory
        self.apiserver_flags = list(apiserver_flags)
        self.ports = {name: free_port() for name in ("apiserver", "etcd", "peer", "scheduler")}
        self.address = f"{HOST}:{self.ports['apiserver']}"
        self.url = f"https://{self.address}"
        self.ca = Authority(directory)
        self.token = secrets.token_hex(16)
        (directory / "tokens.csv").write_text(f"{self.token},admin,admin,system:masters\n")
        openssl("genrsa", "-out", directory / "sa.key", "2048")
        self.kubeconfig = self.write_kubeconfig(directory / "kubeconfig", {"token": self.token})
        self._tls = self.ca.client_context()
        self._children: dict[str, subprocess.Popen[bytes]] = {}
        self._clients: dict[int, Client] = {}  # By thread.

    def __enter__(self) -> Self:
        return self.up()

    def __exit__(self, *exc: object) -> None:
        self.down()

    def up(self) -> Self:
        try:
            self.start_etcd()
            self.start_apiserver()
        except BaseException:
            self.down()
            raise
        return self

    def down(self) -> None:
        for name in ("kube-scheduler", "kube-apiserver", "etcd"):
            self.stop(name, kill=name != "etcd")

    def start_etcd(self) -> None:
        client, peer = (f"{HOST}:{self.ports[name]}" for name in ("etcd", "peer"))
        flags = [
            f"--data-dir={self.dir}/etcd",
            f"--listen-client-urls=http://{client}",
            f"--advertise-client-urls=http://{client}",
            f"--listen-peer-urls=http://{peer}",
            f"--initial-advertise-peer-urls=http://{peer}",
            f"--initial-cluster=default=http://{peer}",
        ]
        self._start("etcd", flags, lambda: answers(client, "/health"))

    def start_apiserver(self) -> None:
        flags = [
            f"--etcd-servers=http://{HOST}:{self.ports['etcd']}",
            *self._serving_flags("apiserver"),
            f"--advertise-address={HOST}",
            "--endpoint-reconciler-type=none",
            "--service-cluster-ip-range=192.0.2.0/24",  # Required, never dialled.
            "--authorization-mode=RBAC",
            f"--client-ca-file={self.ca.cert}",
            f"--token-auth-file={self.dir}/tokens.csv",
            "--service-account-issuer=https://issuer.invalid",
            f"--service-account-key-file={self.dir}/sa.key",
            f"--service-account-signing-key-file={self.dir}/sa.key",
            "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
            *self.apiserver_flags,
        ]
        # The default namespace can appear just after /readyz passes.
        paths = ("/readyz", "/api/v1/namespaces/default")
        self._start("kube-apiserver", flags, lambda: self._answers("apiserver", *paths))

    def stop_apiserver(self, kill: bool = False) -> None:
        self.stop("kube-apiserver", kill)

    def start_scheduler(self, flags: Sequence[str] = (), **settings: Any) -> None:
        """Replaces any running scheduler. `settings` go into its KubeSchedulerConfiguration."""
        self.stop_scheduler()
        config = {
            "apiVersion": "kubescheduler.config.k8s.io/v1",
            "kind": "KubeSchedulerConfiguration",
            "clientConnection": {"kubeconfig": str(self.kubeconfig)},
            **settings,
        }
        (self.dir / "scheduler.json").write_text(json.dumps(config, default=str))
        all_flags = [
            f"--config={self.dir}/scheduler.json",
            *self._serving_flags("scheduler"),
            f"--authentication-kubeconfig={self.kubeconfig}",
            f"--authorization-kubeconfig={self.kubeconfig}",
            "--authentication-skip-lookup",
            "--leader-elect=false",
            *flags,
        ]
        self._start("kube-scheduler", all_flags, lambda: self._answers("scheduler", "/readyz"))

    def stop_scheduler(self) -> None:
        self.stop("kube-scheduler", kill=True)

    def start_controllers(self, *names: str) -> None:
        """Runs only these, until `stop("kube-controller-manager")`. Returns before they work."""
        flags = [f"--kubeconfig={self.kubeconfig}", f"--controllers={','.join(names)}"]
        self._start("kube-controller-manager", [*flags, "--secure-port=0", "--leader-elect=false"], lambda: True)

    def pid(self, name: str) -> int:
        """Of the running "etcd", "kube-apiserver" or "kube-scheduler"."""
        return self._children[name].pid

    def stop(self, name: str, kill: bool = False) -> None:
        """SIGTERM, then SIGKILL: open watches would hold an API server up for a minute."""
        child = self._children.pop(name, None)
        if child is None:
            return
        try:
            if not kill:
                child.terminate()
                child.wait(STOP_TIMEOUT_S)
        except subprocess.TimeoutExpired:
            pass
        finally:
            child.kill()
            child.wait()

    def request(
        self,
        method: str,
        path: str,
        body: Any = None,
        token: str | None = None,
        content_type: str = "application/json",
    ) -> tuple[int, Any]:
        """One API call, as the administrator by default. Returns the status and JSON or text."""
        headers = {"Authorization": f"Bearer {token or self.token}", "Content-Type": content_type}
        client = self._clients.setdefault(threading.get_ident(), Client(self.address, self._tls))
        reply = client.request(method, path, body, headers)
        is_json = reply.headers.get_content_type() == "application/json"
        return reply.status, reply.json() if is_json else reply.text

    def write_kubeconfig(
        self, path: Path, user: dict[str, Any], namespace: str = "default", **cluster: Any
    ) -> Path:
        """`cluster` overrides the cluster's settings, as in `server=RELAY_URL`."""
        cluster = {"server": self.url, "certificate-authority": str(self.ca.cert), **cluster}
        context = {"cluster": "test", "user": "test", "namespace": namespace}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "test",
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": user}],
            "contexts": [{"name": "test", "context": context}],
        }
        path.touch(mode=0o600)
        path.write_text(yaml.safe_dump(config))
        return path

    def _start(self, name: str, flags: list[str], ready: Callable[[], bool]) -> None:
        assert name not in self._children, f"{name} is already running"
        log = self.dir / f"{name}.log"
        # Inherited proxy, in-cluster or ETCD_* settings could point away from loopback.
        env = {k: v for k, v in os.environ.items() if k in ("PATH", "TMPDIR", "GOMAXPROCS")}
        with log.open("ab") as out:
            child = self._children[name] = subprocess.Popen(
                [find_program(name), *flags],
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=out,
            )
        try:
            wait_for(lambda: child.poll() is not None or ready(), name, START_TIMEOUT_S)
            assert child.poll() is None, f"{name} exited"
        except AssertionError as error:
            self.stop(name, kill=True)
            tail = "\n".join(log.read_text(errors="replace").splitlines()[-10:])
            raise RuntimeError(f"{error}; {log} ends:\n{tail}") from None

    def _serving_flags(self, port: str) -> list[str]:
        return [
            f"--bind-address={HOST}",
            f"--secure-port={self.ports[port]}",
            f"--tls-cert-file={self.ca.server.cert}",
            f"--tls-private-key-file={self.ca.server.key}",
        ]

    def _answers(self, port: str, *paths: str) -> bool:
        address, headers = f"{HOST}:{self.ports[port]}", {"Authorization": f"Bearer {self.token}"}
        return all(answers(address, path, self._tls, headers) for path in paths)
