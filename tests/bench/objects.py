"""Pods and Nodes of a usual size, grown from what real Kubernetes programs sent."""

import functools
import hashlib
import json
from typing import Any

from harness import ROOT

Object = dict[str, Any]
POOL, ZONE = "example.com/pool", "topology.kubernetes.io/zone"
ZONES = ["region-1a", "region-1b", "region-1c"]


def encode(value: Any) -> bytes:
    """Without spaces, as Go writes it."""
    return json.dumps(value, separators=(",", ":")).encode()


def captured(name: str) -> Any:
    return json.loads((ROOT / f"tests/vectors/wire/{name}.json").read_text())


def _managed_fields(value: Any) -> Object:
    if isinstance(value, dict):
        return {f"f:{key}": _managed_fields(member) for key, member in value.items()}
    if isinstance(value, list):
        named = [item for item in value if isinstance(item, dict) and "name" in item]
        return {f'k:{{"name":"{item["name"]}"}}': _managed_fields(item) for item in named}
    return {}


def _container(name: str, port: int) -> Object:
    probe = {"httpGet": {"path": "/healthz", "port": port, "scheme": "HTTP"}, "periodSeconds": 10}
    settings = ("LOG_LEVEL", "LISTEN_ADDRESS", "DATABASE_URL", "CACHE_URL", "TRACE_ENDPOINT")
    return {
        "name": name,
        "image": f"registry.example/shop/{name}:1.42.7",
        "ports": [{"name": name, "containerPort": port, "protocol": "TCP"}],
        "env": [{"name": key, "value": f"{key.lower()}.shop.example"} for key in settings],
        "resources": {"limits": {"memory": "512Mi"}, "requests": {"cpu": "100m"}},
        "volumeMounts": [{"name": "settings", "readOnly": True, "mountPath": "/etc/shop"}],
        "livenessProbe": probe,
        "readinessProbe": probe,
        "terminationMessagePath": "/dev/termination-log",
        "terminationMessagePolicy": "File",
        "imagePullPolicy": "IfNotPresent",
    }


def pod() -> Object:
    """Of about 5 KB, with two containers and three tolerations."""
    made: Object = captured("admission-request")["request"]["object"]
    metadata, spec = made["metadata"], made["spec"]
    metadata["labels"] = {"app": "web", "tier": "batch", "pod-template-hash": "7d9c5b6f84"}
    metadata["annotations"] = {"prometheus.io/scrape": "true", "prometheus.io/port": "9090"}
    spec["containers"] = [_container("web", 8080), _container("proxy", 8443)]
    spec["volumes"] = [{"name": "settings", "configMap": {"name": "web", "defaultMode": 420}}]
    spot = {"key": "pool", "operator": "Equal", "value": "spot", "effect": "NoSchedule"}
    spec["tolerations"].insert(0, spot)
    metadata["managedFields"][0]["fieldsV1"] = _managed_fields({"spec": spec})
    return made


def node_name(number: int) -> str:
    return f"worker-{number:05}.region-1.example"


def node_labels(number: int) -> dict[str, str]:
    """Ten. Two nodes in five, and never two neighbours, are in the pool `spot`."""
    return {
        **_captured_node()["metadata"]["labels"],
        "kubernetes.io/hostname": node_name(number),
        POOL: "spot" if number % 5 in (0, 2) else "general",
        ZONE: ZONES[number % len(ZONES)],
    }


def node(number: int) -> Object:
    """Of 5 to 8 KB, by how many images it has."""
    model = _captured_node()
    metadata = {**model["metadata"], "name": node_name(number), "labels": node_labels(number)}
    images = [_image(image) for image in range(10 + number % 16)]
    return {**model, "metadata": metadata, "status": {**model["status"], "images": images}}


@functools.cache
def _captured_node() -> Any:
    return captured("extender-filter-request-full-nodes")["Nodes"]["items"][0]


@functools.cache
def _image(number: int) -> Object:
    name = f"registry.example/shop/service-{number}"
    digest = hashlib.sha256(name.encode()).hexdigest()
    return {"names": [f"{name}@sha256:{digest}", f"{name}:1.{number}.0"], "sizeBytes": 123456789}
