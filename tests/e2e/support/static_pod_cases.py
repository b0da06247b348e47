"""Seeded random ClusterConfigurations, kubeadm patch folders and kustomize folders."""

import json
from random import Random
from typing import Any

import yaml

from support.kubeadm import COMPONENTS, cluster_configuration, dump_quoted

# Many of these change their meaning if they lose their quotes.
TEXTS = ["", "true", "no", "y", "Off", "0755", "1e3", "1_000", "0x1F", "1:30", "null", "~", "2"]
TEXTS += ["a b", "a: b", "a #b", "x=y,z", "*", "é☃😀", "two\nlines", " pad ", "2001-01-01", "'\"\\"]
FLAGS = ["v", "Z", "a", "a-b", "a.b", "leader-elect", "feature-gates", "authorization-mode", "name"]
FLAGS += ["secure-port", "advertise-address", "data-dir", "--dash", "authorization-config"]
ADDRESSES = ["0.0.0.0", "::", "", "192.0.2.7", "0:0:0:0:0:0:0:0", "::1"]
URLS = ["", "https://192.0.2.5:1234,http://127.0.0.1:9", "http://[::1]:99", "h:1", "http://h"]
VOLUMES = ["a10", "a2", "b", "kubeconfig", "k8s-certs", "flexvolume-dir", "zz"]


def some(rng: Random, items: list[Any], most: int) -> list[Any]:
    return rng.sample(items, rng.randint(0, min(most, len(items))))


def random_component(rng: Random, version: str, etcd: bool) -> dict[str, Any]:
    args = [(rng.choice(FLAGS), rng.choice(TEXTS)) for _ in range(rng.randint(0, 5))]
    args += [("bind-address", address) for address in some(rng, ADDRESSES, 2)]
    args += [("listen-metrics-urls", url) for url in some(rng, URLS, 2)]
    args += some(rng, [("flex-volume-plugin-dir", "/flex")], 1)
    rng.shuffle(args)
    section: dict[str, Any] = {"extraArgs": dict(args)}
    if version == "v1beta4":
        section["extraArgs"] = [{"name": name, "value": value} for name, value in args]
        envs = [{"name": rng.choice("ABab"), "value": rng.choice(TEXTS)} for _ in range(3)]
        envs.append({"name": "NODE", "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}})
        section["extraEnvs"] = some(rng, envs, 4)
    if not etcd:
        section["extraVolumes"] = [
            {
                "name": rng.choice(VOLUMES),
                "hostPath": f"/host/{i}",
                "mountPath": f"/mount/{i}",
                **dict(some(rng, [("readOnly", rng.random() < 0.5), ("pathType", "File")], 2)),
            }
            for i in range(rng.randint(0, 4))
        ]
    return section


def random_configuration(rng: Random) -> dict[str, Any]:
    version = rng.choice(["v1beta4", "v1beta4", "v1beta3"])
    sections = {
        name: random_component(rng, version, etcd=False)
        for name in ("apiServer", "controllerManager", "scheduler")
    }
    if version == "v1beta3" and rng.random() < 0.5:
        sections["apiServer"]["timeoutForControlPlane"] = f"{rng.randint(1, 400)}s"
    etcd = {"local": random_component(rng, version, etcd=True)}
    return cluster_configuration(version, etcd=etcd, **sections)


def random_strategic(rng: Random, component: str) -> dict[str, Any]:
    volumes = some(rng, ["p1", "p2", "kubeconfig", "ca-certs", "etcd-certs", "zz"], 3)
    envs = [{"name": name, "value": rng.choice(TEXTS)} for name in some(rng, list("ABabc"), 4)]
    fields = {
        "env": envs + some(rng, [{"name": "NODE", "$patch": "delete"}], 1),
        "command": [component, "--only=1"],
        "args": [rng.choice(TEXTS)],
        "resources": {"limits": {"cpu": rng.choice([1, 0.5, "1500m"]), "memory": "2048Mi"}},
        "startupProbe": None,
        "livenessProbe": {"periodSeconds": rng.choice([0, 7])},
        "securityContext": {"privileged": False, "runAsUser": 0},
        "ports": [{"containerPort": rng.choice([80, 81]), "protocol": "TCP"}],
        "volumeMounts": [
            {"name": name, "mountPath": f"/p/{name}", "readOnly": rng.random() < 0.5}
            for name in volumes
        ],
    }
    containers = [{"name": component, **dict(some(rng, list(fields.items()), 5))}]
    containers += some(rng, [{"name": "sidecar", "image": "s:1"}], 1)
    rng.shuffle(containers)
    extras = {
        "priority": None,
        "hostPID": rng.random() < 0.5,
        "tolerations": [{"operator": "Exists"}],
        "hostAliases": [{"ip": rng.choice(["192.0.2.1", "192.0.2.2"]), "hostnames": ["h"]}],
        "securityContext": {"$patch": "replace", "runAsUser": 5},
    }
    spec = {"containers": containers, **dict(some(rng, list(extras.items()), 3))}
    if volumes:
        spec["volumes"] = [{"name": name, "hostPath": {"path": f"/h/{name}"}} for name in volumes]
    return {"metadata": {"annotations": {rng.choice("kl"): rng.choice(TEXTS)}}, "spec": spec}


def random_merge(rng: Random, component: str) -> dict[str, Any]:
    spec = {
        "priorityClassName": rng.choice([None, "other"]),
        "nodeSelector": {"a": "b"},
        "containers": [{"name": component, "image": "other:1", "command": [component]}],
        "notAField": 1,
    }
    labels = {"tier": rng.choice([None, "no"])}
    return {"metadata": {"labels": labels}, "spec": dict(some(rng, list(spec.items()), 2))}


def random_json(rng: Random) -> list[dict[str, Any]]:
    """Operations that apply whatever came before."""
    container = "/spec/containers/0"
    flag = f"--patched={rng.randint(0, 3)}"
    groups: list[list[dict[str, Any]]] = [
        [
            {"op": "add", "path": f"{container}/args", "value": ["a", "b", "c"]},
            {"op": "add", "path": f"{container}/args/{rng.choice(['-', 0, 2, -1])}", "value": flag},
            {"op": "remove", "path": f"{container}/args/1"},
        ],
        [{"op": "replace", "path": f"{container}/image", "value": "patched:2"}],
        [{"op": "add", "path": "/metadata/labels/a~1b", "value": rng.choice(TEXTS)}],
        [{"op": "copy", "from": "/metadata/labels", "path": "/spec/nodeSelector"}],
        [
            {"op": "test", "path": "/kind", "value": "Pod"},
            {"op": "add", "path": "/spec/hostname", "value": "h"},
            {"op": "move", "from": "/spec/hostname", "path": "/spec/subdomain"},
        ],
    ]
    return [operation for group in rng.sample(groups, rng.randint(1, 3)) for operation in group]


def random_patch_folder(rng: Random) -> dict[str, str]:
    files = {}
    for component in COMPONENTS:
        if rng.random() < 0.5:  # First, while the component's container is still the first.
            append = {"op": "add", "path": "/spec/containers/0/command/-", "value": "--last=1"}
            files[f"0/{component}+json.json"] = json.dumps([append] * rng.randint(1, 2))
        for suffix in some(rng, ["", "1", "10", "2", "-z"], 3):
            kind = rng.choice(["", "+strategic", "+merge", "+json"])
            make = {"+merge": random_merge, "+json": lambda r, _: random_json(r)}
            count = rng.randint(1, 2)
            bodies = [make.get(kind, random_strategic)(rng, component) for _ in range(count)]
            name = f"{rng.choice(['', '', 'sub/'])}{component}{suffix}{kind}"
            if count == 1 and rng.random() < 0.5:
                files[f"{name}.json"] = json.dumps(bodies[0], ensure_ascii=False)
            else:
                files[f"{name}.yaml"] = dump_quoted(bodies)
    return files


def random_kustomization(rng: Random) -> dict[str, str]:
    """The files of a folder that also holds the four manifests."""
    files = {}
    lists: dict[str, list[Any]] = {}
    for i in range(rng.randint(1, 6)):
        component = rng.choice(COMPONENTS)
        key = rng.choice(["patches", "patches", "patchesStrategicMerge", "patchesJson6902"])
        target = {"version": "v1", "kind": "Pod", "name": component}
        entry: Any = {"target": target}
        if key == "patchesJson6902" or (key == "patches" and rng.random() < 0.4):
            body: Any = random_json(rng)
            if key == "patches":
                others = [{"name": "kube-.*"}, {"labelSelector": "component in (etcd)"}]
                entry = {"target": rng.choice([target, *others])}
        else:
            body = {"apiVersion": "v1", "kind": "Pod", **random_strategic(rng, component)}
            body["metadata"].update(name=component, namespace="kube-system")
            entry = rng.choice([entry, {}])
        files[f"p{i}.yaml"] = dump_quoted([body])
        entry.update(rng.choice([{"path": f"p{i}.yaml"}, {"patch": files[f"p{i}.yaml"]}]))
        lists.setdefault(key, []).append(f"p{i}.yaml" if key == "patchesStrategicMerge" else entry)
    resources = [f"{component}.yaml" for component in COMPONENTS]
    return {**files, "kustomization.yaml": yaml.safe_dump({"resources": resources, **lists})}
