"""A control plane, with short ways to make the objects that tests need."""

import base64
import secrets
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .control_plane import ControlPlane
from .files import as_bytes
from .programs import find_program
from .waiting import DEADLINE_S, wait_for

Object = dict[str, Any]
Labels = Mapping[str, str]
RBAC = "rbac.authorization.k8s.io"
_MERGE_PATCH = "application/merge-patch+json"


@dataclass(frozen=True)
class ServiceAccount:
    user: str
    token: str
    kubeconfig: Path
    role: Object  # Its Role or ClusterRole, to edit or delete.


def collection_path(obj: Object) -> str:
    version, kind = obj["apiVersion"], obj["kind"].lower()
    root = f"/apis/{version}" if "/" in version else f"/api/{version}"
    if kind.endswith("y"):
        kind = kind[:-1] + "ie"
    elif kind.endswith("s"):
        kind += "e"
    namespace = obj["metadata"].get("namespace")
    return f"{root}/namespaces/{namespace}/{kind}s" if namespace else f"{root}/{kind}s"


def object_path(obj: Object | str) -> str:
    return obj if isinstance(obj, str) else f"{collection_path(obj)}/{obj['metadata']['name']}"


def _object(version: str, kind: str, namespace: str | None, name: str, **metadata: Any) -> Object:
    metadata = {"name": name, "namespace": namespace, **metadata}
    present = {key: value for key, value in metadata.items() if value}
    return {"apiVersion": version, "kind": kind, "metadata": present}


def _encoded(data: Mapping[str, str | bytes]) -> dict[str, str]:
    return {key: base64.b64encode(as_bytes(value)).decode() for key, value in data.items()}


class Cluster(ControlPlane):
    """Each method fails the test unless the API server agrees, and returns the stored object.

    An existing object is named by its manifest or by its API path. What `create` and `apply` make
    is deleted by `clean_up`, which the fixtures call after each test.
    """

    def __init__(self, directory: Path, apiserver_flags: Sequence[str] = ()) -> None:
        super().__init__(directory, apiserver_flags)
        self.created: list[str] = []

    def call(self, method: str, path: str, body: Any = None, **options: Any) -> Any:
        status, reply = self.request(method, path, body, **options)
        assert 200 <= status < 300, f"{method} {path}: {status} {reply}"
        return reply

    def get(self, obj: Object | str) -> Any:
        return self.call("GET", object_path(obj))

    def create(self, obj: Object) -> Any:
        stored = self.call("POST", collection_path(obj), obj)
        self.created.append(object_path(stored))
        return stored

    def apply(self, obj: Object) -> Any:
        """Creates `obj`, or replaces all of it in one write."""
        status, stored = self.request("GET", object_path(obj))
        if status == 404:
            return self.create(obj)
        metadata = {**obj["metadata"], "resourceVersion": stored["metadata"]["resourceVersion"]}
        return self.call("PUT", object_path(obj), {**obj, "metadata": metadata})

    def patch(self, obj: Object | str, changes: Object) -> Any:
        """A JSON merge patch: None removes a member."""
        return self.call("PATCH", object_path(obj), changes, content_type=_MERGE_PATCH)

    def delete(self, obj: Object | str) -> None:
        """At once, even for a bound pod. It need not exist."""
        status, reply = self.request("DELETE", f"{object_path(obj)}?gracePeriodSeconds=0")
        assert status in (200, 202, 404), f"DELETE {object_path(obj)}: {status} {reply}"

    def clean_up(self, keep: int = 0) -> None:
        """Deletes all but the first `keep` created objects; webhooks first, as they can refuse."""
        paths = list(dict.fromkeys(reversed(self.created[keep:])))
        del self.created[keep:]
        for path in sorted(paths, key=lambda path: "/admissionregistration." not in path):
            self.delete(path)

    def namespace(
        self, name: str = "", labels: Labels | None = None, annotations: Labels | None = None
    ) -> str:
        """Returns the name, by default a new one. Nothing here can finish deleting a namespace."""
        name = name or f"test-{secrets.token_hex(4)}"
        obj = _object("v1", "Namespace", None, name, labels=labels, annotations=annotations)
        self.call("POST", collection_path(obj), obj)
        return name

    def config_map(
        self, namespace: str, name: str, data: Mapping[str, str | bytes], **metadata: Any
    ) -> Any:
        """Creates or replaces. Bytes go to binaryData. `metadata` takes labels and annotations."""
        obj = _object("v1", "ConfigMap", namespace, name, **metadata)
        obj["data"] = {k: v for k, v in data.items() if isinstance(v, str)}
        obj["binaryData"] = _encoded({k: v for k, v in data.items() if isinstance(v, bytes)})
        return self.apply(obj)

    def secret(
        self, namespace: str, name: str, data: Mapping[str, str | bytes], **metadata: Any
    ) -> Any:
        obj = _object("v1", "Secret", namespace, name, **metadata)
        return self.apply({**obj, "data": _encoded(data)})

    def node(self, name: str, labels: Labels | None = None, **spec: Any) -> Any:
        """A node that takes pods."""
        room = {"cpu": "64", "memory": "256Gi", "pods": "1000"}
        obj = _object("v1", "Node", None, name, labels=labels)
        return self.create({**obj, "spec": spec, "status": {"capacity": room, "allocatable": room}})

    def pod(self, namespace: str, name: str, labels: Labels | None = None, **spec: Any) -> Any:
        obj = _object("v1", "Pod", namespace, name, labels=labels)
        containers = [{"name": "main", "image": "never-pulled"}]
        return self.create({**obj, "spec": {"containers": containers, **spec}})

    def wait_scheduled(self, pod: Object) -> str:
        """Returns the name of the pod's node."""
        what = f"{object_path(pod)} to be scheduled"
        return str(wait_for(lambda: self.get(pod)["spec"].get("nodeName"), what))

    def service_account(
        self, namespace: str, name: str, rules: Sequence[Object] = (), cluster_wide: bool = False
    ) -> ServiceAccount:
        """Returns once its rights work. In `rules`, apiGroups defaults to the core group."""
        account = self.create(_object("v1", "ServiceAccount", namespace, name))
        kind, scope = ("ClusterRole", None) if cluster_wide else ("Role", namespace)
        role_name = f"{namespace}-{name}"
        rules = [r if "nonResourceURLs" in r else {"apiGroups": [""], **r} for r in rules]
        role = self.create({**_object(f"{RBAC}/v1", kind, scope, role_name), "rules": rules})
        binding = _object(f"{RBAC}/v1", f"{kind}Binding", scope, role_name)
        binding["roleRef"] = {"apiGroup": RBAC, "kind": kind, "name": role_name}
        binding["subjects"] = [{"kind": "ServiceAccount", "name": name, "namespace": namespace}]
        self.create(binding)
        user = f"system:serviceaccount:{namespace}:{name}"
        if rules:
            wait_for(lambda: self._allows(user, namespace, rules[0]), f"the rights of {user}")
        token = self.call("POST", f"{object_path(account)}/token", {"spec": {}})["status"]["token"]
        path = self.dir / f"{role_name}.kubeconfig"
        self.write_kubeconfig(path, {"token": token}, namespace)
        return ServiceAccount(user, token, path, role)

    def settings(self, namespace: str, account: ServiceAccount | None = None) -> dict[str, str]:
        """The `kubernetes` setting of an agent file, by default for the administrator."""
        kubeconfig = account.kubeconfig if account else self.kubeconfig
        return {"kubeconfig": str(kubeconfig), "namespace": namespace}

    def kubectl(self, *args: str | Path, stdin: str = "") -> str:
        """Returns what it printed. What it creates is the caller's to delete."""
        flags = [f"--kubeconfig={self.kubeconfig}", f"--cache-dir={self.dir}/kubectl-cache"]
        done = subprocess.run(
            [find_program("kubectl"), *flags, *args],
            input=stdin,
            env={},
            capture_output=True,
            text=True,
            timeout=2 * DEADLINE_S,
            check=False,
        )
        assert done.returncode == 0, f"kubectl {args}: {done.stderr}"
        return done.stdout

    def _allows(self, user: str, namespace: str, rule: Object) -> bool:
        spec: Object = {"user": user}
        verb = rule["verbs"][0]
        if "nonResourceURLs" in rule:
            spec["nonResourceAttributes"] = {"verb": verb, "path": rule["nonResourceURLs"][0]}
        else:
            spec["resourceAttributes"] = {
                "verb": verb,
                "namespace": namespace,
                "group": rule["apiGroups"][0],
                "resource": rule["resources"][0],
                "name": rule.get("resourceNames", [""])[0],
            }
        reviews = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
        return bool(self.call("POST", reviews, {"spec": spec})["status"]["allowed"])
