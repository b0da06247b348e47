"""Applies the shipped manifests, and plays the kubelet for the hotconf container in them."""

import base64
import json
import re
import subprocess
import uuid
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from harness import ROOT, Agent, Cluster, find_program, free_address, replace_file
from harness.client import answers
from harness.cluster import Object, collection_path
from harness.waiting import DEADLINE_S

CHART = ROOT / "deploy/helm/hotconf"
EVERYTHING: Object = {
    "extender": dict.fromkeys(
        ["policyResources", "customMetrics", "nodeLabels", "wakePods", "bind"], True
    ),
    "admission": {"enabled": True},
    "debugger": {"enabled": True, "placements": True},
}
OFF: Object = {"extender": {"enabled": False}}


def daemon_set_objects(namespace: str) -> list[Object]:
    """deploy/daemonset/nginx.yaml without its Namespace, moved to `namespace`.

    The objects of the whole cluster get it in their names, so that several copies can be applied.
    """
    text = (ROOT / "deploy/daemonset/nginx.yaml").read_text()
    for before in ("namespace: ", "metadata.name: ", "serviceaccount:"):
        text = text.replace(f"{before}nginx", f"{before}{namespace}")
    text = re.sub(r"nginx-hotconf(?=-writes|-revisions)", namespace, text)
    objects = [obj for obj in yaml.safe_load_all(text) if obj["kind"] != "Namespace"]
    for obj in of_kind(objects, "ClusterRole") + of_kind(objects, "ClusterRoleBinding"):
        obj["metadata"]["name"] = obj.get("roleRef", {})["name"] = namespace
    return objects


def account_token(plane: Cluster, namespace: str, name: str) -> str:
    path = f"/api/v1/namespaces/{namespace}/serviceaccounts/{name}/token"
    return str(plane.call("POST", path, {"spec": {}})["status"]["token"])


def helm(
    folder: Path, *args: str | Path, values: Object | None = None, plane: Cluster | None = None
) -> subprocess.CompletedProcess[str]:
    """Without `plane`, it knows of no cluster."""
    kubeconfig = plane.kubeconfig if plane else replace_file(folder / "no-cluster", "")
    return subprocess.run(
        [find_program("helm"), *args, "--values", "-"],
        input=json.dumps(values or {}),
        env={"HOME": str(folder), "KUBECONFIG": str(kubeconfig)},
        capture_output=True,
        text=True,
        timeout=2 * DEADLINE_S,
        check=False,
    )


def render(folder: Path, namespace: str, values: Object) -> list[Object]:
    done = helm(folder, "template", "hotconf", CHART, "--namespace", namespace, values=values)
    assert done.returncode == 0, done.stderr
    return [obj for obj in yaml.safe_load_all(done.stdout) if obj]


def of_kind(objects: Sequence[Object], ending: str) -> list[Object]:
    return [obj for obj in objects if obj["kind"].endswith(ending)]


def secret_files(secret: Object, folder: Path) -> Path:
    for name, data in secret["data"].items():
        replace_file(folder / name, base64.b64decode(data))
    return folder


class Pod:
    """One pod of the workload among `objects`, which this creates in the API server.

    Its volumes are folders under `folder`, and its ports are loopback addresses, at which the
    webhooks are pointed. hotconf has the rights of the pod's service account, and no others.
    """

    def __init__(
        self, plane: Cluster, namespace: str, objects: list[Object], folder: Path, create: bool = True
    ) -> None:
        """Without `create`, the objects are in the API server already."""
        self.plane, self.namespace, self.folder = plane, namespace, folder
        (workload,) = of_kind(objects, "Deployment") + of_kind(objects, "DaemonSet")
        self.spec = workload["spec"]["template"]["spec"]
        self.name, self.uid = f"{workload['metadata']['name']}-0", str(uuid.uuid4())
        containers = self.spec.get("initContainers", []) + self.spec["containers"]
        self.containers = {container["name"]: container for container in containers}
        ports = [port for container in containers for port in container["ports"]]
        self.addresses = {port["name"]: free_address() for port in ports}
        self._ports = {str(port["containerPort"]): self.addresses[port["name"]] for port in ports}
        for obj in objects if create else []:
            for webhook in obj.get("webhooks", []):
                self._point_at_loopback(webhook, of_kind(objects, "Service")[0])
            plane.call("POST", f"{collection_path(obj)}?dryRun=All&fieldValidation=Strict", obj)
            plane.create(obj)

    def localise(self, text: str, container: str = "hotconf") -> str:
        """Replaces the container's paths and listening ports with where they are here."""
        mounts = {m["mountPath"]: m["name"] for m in self.containers[container]["volumeMounts"]}
        paths = "|".join(sorted(mounts, key=len, reverse=True))
        text = re.sub(paths, lambda found: f"{self.folder}/{mounts[found[0]]}", text)
        text = re.sub(r"(?<=//)127\.0\.0\.1:(\d+)", lambda m: self._ports.get(m[1], m[0]), text)
        return re.sub(r"(listen:? )\"?:?(\d+)\"?", lambda m: m[1] + self._ports[m[2]], text)

    def start_hotconf(
        self,
        start_agent: Callable[..., Agent],
        wait: str = "ready",
        node: str = "any",
        verify: Object | None = None,
    ) -> Agent:
        """`verify` overrides those keys of each output's, to shorten its times."""
        self._mount_volumes()
        arguments = self.containers["hotconf"]["args"]
        assert arguments[:2] == ["run", "-c"]
        agent_file = Path(self.localise(arguments[2]))
        settings = yaml.safe_load(self.localise(agent_file.read_text()))
        del settings["admin"]  # The harness has a socket of its own.
        for output in settings.get("outputs", []):
            output.get("verify", {}).update(verify or {})
            for file in output.get("render", []):  # The harness has the agent file elsewhere.
                file["template"] = str(agent_file.parent / file["template"])
        self.token = account_token(self.plane, self.namespace, self.spec["serviceAccountName"])
        kubeconfig = self.plane.write_kubeconfig(
            self.folder / "kubeconfig", {"token": self.token}, self.namespace
        )
        settings["kubernetes"].update(retryDelay="100ms")  # New rights take a moment to work.
        fields = {"spec.nodeName": node, "metadata.name": self.name, "metadata.uid": self.uid}
        env = {
            variable["name"]: fields[variable["valueFrom"]["fieldRef"]["fieldPath"]]
            for variable in self.containers["hotconf"]["env"]
        }
        return start_agent(settings, wait=wait, env={**env, "KUBECONFIG": kubeconfig})

    def passes(self, probe: str, container: str = "hotconf") -> bool:
        request: Mapping[str, Any] = self.containers[container][probe]["httpGet"]
        return answers(self.addresses[request["port"]], request["path"])

    def _point_at_loopback(self, webhook: Object, service: Object) -> None:
        wanted = webhook["clientConfig"].pop("service")
        assert (wanted["namespace"], wanted["name"]) == (
            self.namespace,
            service["metadata"]["name"],
        )
        (port,) = (p["targetPort"] for p in service["spec"]["ports"] if p["port"] == wanted["port"])
        webhook["clientConfig"]["url"] = f"https://{self.addresses[port]}{wanted['path']}"

    def _mount_volumes(self) -> None:
        objects = f"/api/v1/namespaces/{self.namespace}"
        for volume in self.spec["volumes"]:
            folder = self.folder / volume["name"]
            folder.mkdir(parents=True, exist_ok=True)
            if "secret" in volume:
                secret_files(
                    self.plane.get(f"{objects}/secrets/{volume['secret']['secretName']}"), folder
                )
            if "configMap" in volume:
                stored = self.plane.get(f"{objects}/configmaps/{volume['configMap']['name']}")
                for name, text in stored["data"].items():
                    replace_file(folder / name, text)
