"""Real kubeadm, run offline, as the reference for static pod manifests."""

import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from harness import find_program, replace_file

COMPONENTS = ("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler")
PHASES = ("control-plane all", "etcd local")
Pods = dict[str, Any]


class KubeadmError(Exception):
    pass


class _Quoting(yaml.SafeDumper):
    def represent_str(self, data: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", data, style='"')


_Quoting.add_representer(str, _Quoting.represent_str)


def dump_quoted(documents: list[Any]) -> str:
    """PyYAML would leave `y` and `1e3` bare, which Go reads as a boolean and a number."""
    return yaml.dump_all(documents, Dumper=_Quoting, allow_unicode=True)


def read_pods(folder: Path) -> Pods:
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    return {file.stem: yaml.load(file.read_text(), loader) for file in folder.glob("*.yaml")}


def cluster_configuration(version: str = "v1beta4", **settings: Any) -> dict[str, Any]:
    return {"apiVersion": f"kubeadm.k8s.io/{version}", "kind": "ClusterConfiguration", **settings}


def write_input(
    folder: Path,
    cluster: Mapping[str, Any],
    patches: Mapping[str, str] | None = None,
    address: str = "192.0.2.10",
) -> None:
    """Leaves kubeadm.yaml and patches/ in `folder`. The address is only text."""
    (folder / "patches").mkdir(parents=True)
    for name, text in (patches or {}).items():
        replace_file(folder / "patches" / name, text)
    init = {
        "apiVersion": cluster["apiVersion"],
        "kind": "InitConfiguration",
        "localAPIEndpoint": {"advertiseAddress": address, "bindPort": 6443},
        "nodeRegistration": {"name": "cp-1", "criSocket": "unix:///nonexistent.sock"},
        "patches": {"directory": str(folder / "patches")},
    }
    # Without a version, kubeadm would look one up online.
    pinned = {"kubernetesVersion": "v1.34.3", **cluster}
    (folder / "kubeadm.yaml").write_text(dump_quoted([init, pinned]))


def run_kubeadm(folder: Path, phases: tuple[str, ...] = PHASES) -> Path:
    """Returns the folder of the manifests that kubeadm makes of what `write_input` left."""
    out = folder / "kubeadm"
    out.mkdir()
    for phase in phases:
        flags = ["--config", str(folder / "kubeadm.yaml"), "--dry-run"]
        done = subprocess.run(
            [find_program("kubeadm"), "init", "phase", *phase.split(), *flags],
            env={"KUBEADM_INIT_DRYRUN_DIR": str(out)},
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
        )
        if done.returncode:
            raise KubeadmError(done.stderr)
    return out


def manifests(folder: Path, patches: Mapping[str, str] | None = None, **settings: Any) -> Path:
    write_input(folder, cluster_configuration(**settings), patches)
    return run_kubeadm(folder)
