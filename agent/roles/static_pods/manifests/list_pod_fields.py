"""Prints pod_fields.txt: every field of a Pod, and how kubeadm writes it.

    kubectl get --raw /openapi/v3/api/v1 | python3 list_pod_fields.py KUBEADM > pod_fields.txt

Names, types and merge keys come from the API server's OpenAPI document. That does not say which
empty values survive Go's encoding, so kubeadm is given pods full of them, offline.
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml  # type: ignore

ZEROS = {"string": "", "boolean": False, "int32": 0, "int64": 0, "IntOrString": 0, "Quantity": "0"}
OPAQUE = {"Time", "FieldsV1", "PodStatus"}
DEEPEST = 10
CONFIG = """
apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
localAPIEndpoint: {advertiseAddress: 192.0.2.10}
nodeRegistration: {name: cp-1, criSocket: "unix:///nonexistent.sock"}
patches: {directory: %s}
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: %s
"""


@dataclass
class Field:
    shape: str  # one, list or map
    type: str
    merge_key: str | None
    empty: str = "omitted"


Types = dict[str, dict[str, Field]]


def type_name(schema: dict[str, Any]) -> str:
    reference = schema.get("allOf", [schema])[0].get("$ref")
    name = reference.rpartition(".")[2] if reference else schema.get("format", schema["type"])
    return "any" if name in OPAQUE else str(name)


def collect(schemas: dict[str, Any], name: str, types: Types) -> Types:
    fields = types[name] = {}
    for key, schema in schemas[name]["properties"].items():
        shape = {"array": "list", "object": "map"}.get(schema.get("type"), "one")
        kind = type_name(schema.get("items") or schema.get("additionalProperties") or schema)
        merges = "merge" in schema.get("x-kubernetes-patch-strategy", "")
        merge_key = schema.get("x-kubernetes-patch-merge-key", "=") if merges else None
        fields[key] = Field(shape, kind, merge_key)
        if kind in schemas and kind not in ZEROS and kind not in types:
            collect(schemas, kind, types)
    return types


def sample(types: Types, name: str, depth: int) -> dict[str, Any]:
    """An object full of zeros, whose objects `depth` levels down are empty."""
    made: dict[str, Any] = {}
    for key, field in types[name].items() if depth else ():
        if field.type in types:
            inner = sample(types, field.type, depth - 1)
            made[key] = [inner] if field.shape == "list" else inner
        elif field.shape == "one" and field.type in ZEROS:
            made[key] = ZEROS[field.type]
    return made


def through_kubeadm(kubeadm: str, pod: dict[str, Any]) -> dict[str, Any]:
    version = subprocess.check_output([kubeadm, "version", "-o", "short"], text=True).strip()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "patches").mkdir()
        patch = [{"op": "replace", "path": f"/{k}", "value": pod[k]} for k in ("metadata", "spec")]
        (folder / "patches/etcd+json.json").write_text(json.dumps(patch))
        (folder / "config").write_text(CONFIG % (folder / "patches", version))
        subprocess.run(
            [kubeadm, "init", "phase", "etcd", "local", "--config", folder / "config", "--dry-run"],
            env={"KUBEADM_INIT_DRYRUN_DIR": name},
            check=True,
            capture_output=True,
        )
        return dict(yaml.safe_load((folder / "etcd.yaml").read_text()))


def survivors(types: Types, name: str, sent: Any, got: Any) -> Iterator[tuple[Field, str]]:
    for key, value in got.items():
        field = types[name][key]
        if key not in sent:
            yield field, "always" if value is not None else "null"
        elif field.type not in types:
            yield field, "kept"
        elif field.shape == "list":
            yield from survivors(types, field.type, sent[key][0], value[0])
        else:
            yield from survivors(types, field.type, sent[key], value)


def main(kubeadm: str) -> None:
    document = json.load(sys.stdin)["components"]["schemas"]
    types = collect({k.rpartition(".")[2]: v for k, v in document.items()}, "Pod", {})
    for depth in range(1, DEEPEST):
        pod = sample(types, "Pod", depth)
        for field, empty in survivors(types, "Pod", pod, through_kubeadm(kubeadm, pod)):
            if field.empty in ("omitted", "kept"):
                field.empty = empty
    print("# Made by list_pod_fields.py. Owner, name, shape, type, when empty, merge key.")
    for name, fields in sorted(types.items()):
        for key, field in fields.items():
            print(name, key, field.shape, field.type, field.empty, field.merge_key or "-")


if __name__ == "__main__":
    main(sys.argv[1])
