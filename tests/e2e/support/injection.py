"""Workloads for `hotconf inject`, and what it makes of them."""

import copy
import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from harness import ROOT, Cluster, find_program, hotconf, hotconf_binary, replace_file
from harness.cluster import Object

from .deploy import of_kind
from .packages import run

IMAGE = "registry.example/hotconf:1"
HUP = "signal:HUP:nginx"
CONFIG: Object = {"name": "config", "configMap": {"name": "web"}}
CERTS: Object = {"name": "certs", "secret": {"secretName": "web"}}


def deployment(
    annotations: Mapping[str, Any] | None = None,
    volumes: Sequence[Object] = (CONFIG,),
    container: Object | None = None,
    **spec: Any,
) -> Object:
    """Each volume is live, and mounted at /etc/NAME. `annotations` are without their prefix."""
    wishes = {"live-volumes": ",".join(v["name"] for v in volumes), **(annotations or {})}
    texts = {k: v if isinstance(v, str) else json.dumps(v) for k, v in wishes.items()}
    mounts = [{"name": v["name"], "mountPath": f"/etc/{v['name']}"} for v in volumes]
    main = {"name": "main", "image": "nginx:1", "volumeMounts": mounts, **(container or {})}
    metadata = {
        "labels": {"app": "web"},
        "annotations": {f"hotconf/{key}": text for key, text in texts.items()},
    }
    pod = {"metadata": metadata, "spec": {"containers": [main], "volumes": list(volumes), **spec}}
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": "web"},
        "spec": {"selector": {"matchLabels": {"app": "web"}}, "template": copy.deepcopy(pod)},
    }


def inject_text(text: str, *flags: str, image: str = IMAGE) -> str:
    return hotconf("inject", "--image", image, *flags, stdin=text).stdout


def inject(*objects: Object, flags: Sequence[str] = (), image: str = IMAGE) -> list[Object]:
    return list(yaml.safe_load_all(inject_text(yaml.safe_dump_all(objects), *flags, image=image)))


def pod_spec(objects: Sequence[Object]) -> Any:
    (workload,) = of_kind(objects, "Deployment")
    return workload["spec"]["template"]["spec"]


def sidecar(objects: Sequence[Object]) -> Any:
    (found,) = (c for c in pod_spec(objects)["initContainers"] if "startupProbe" in c)
    return found


def agent_text(objects: Sequence[Object]) -> str:
    (config_map,) = of_kind(objects, "ConfigMap")
    return str(config_map["data"]["agent.yaml"])


class Release:
    """A chart of one manifest, and a Helm whose home is `folder` and has the post-renderer."""

    def __init__(self, plane: Cluster, namespace: str, folder: Path, manifest: str) -> None:
        self.plane, self.namespace, self.folder = plane, namespace, folder
        replace_file(folder / "chart/Chart.yaml", "{apiVersion: v2, name: web, version: 1.0.0}")
        replace_file(folder / "chart/templates/web.yaml", manifest)
        (folder / "hotconf").symlink_to(hotconf_binary())
        self._helm("plugin", "install", ROOT / "deploy/post-renderer")

    def install(self, image: str | None) -> None:
        """Or upgrades. Without hotconf's image, nothing is injected."""
        renderer = ["--post-renderer=hotconf", f"--post-renderer-args=--image={image}"]
        flags = renderer if image else []
        self._helm("upgrade", "--install", "web", self.folder / "chart", *flags)

    def _helm(self, *args: str | Path) -> None:
        env = [f"HOME={self.folder}", f"PATH={self.folder}:{os.defpath}"]
        cluster = ["--kubeconfig", str(self.plane.kubeconfig), "-n", self.namespace]
        run("env", "-i", *env, find_program("helm"), *args, *cluster)
