"""The guest as a node of the cluster."""

from collections.abc import Iterable
from typing import Any

from harness.cluster import Object

from .guest import Guest
from .patience import eventually
from .plane import NodePlane

NODE = "/api/v1/nodes/node"


def is_ready(obj: Object) -> bool:
    """Of a Pod or a Node."""
    conditions = obj.get("status", {}).get("conditions", [])
    return any(c["type"] == "Ready" and c["status"] == "True" for c in conditions)


def join(guest: Guest, plane: NodePlane, images: Iterable[bytes]) -> None:
    """Starts containerd and the kubelet, and returns once its node is ready."""
    guest.run("systemctl start containerd")
    for image in images:
        guest.run("ctr --namespace k8s.io images import -", image)
    guest.write("/etc/kubernetes/kubeconfig", plane.guest_kubeconfig("kubelet", "system:masters"))
    guest.run("systemctl start kubelet")
    eventually(lambda: any(map(is_ready, plane.get("/api/v1/nodes")["items"])), "the node")


def pods(plane: NodePlane, namespace: str) -> Any:
    return plane.get(f"/api/v1/namespaces/{namespace}/pods")["items"]
