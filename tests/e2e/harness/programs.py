"""Finds the outside programs that tests run."""

import glob
import os
import shutil

KUBERNETES_PROGRAMS = ("etcd", "kube-apiserver", "kube-scheduler", "kubectl")


def locate(name: str) -> str | None:
    """Looks in $K8S_BIN, on PATH, and where Debian keeps servers."""
    postgres = sorted(glob.glob("/usr/lib/postgresql/*/bin"), reverse=True)
    folders = filter(None, (os.environ.get("K8S_BIN"), os.environ.get("PATH"), "/usr/sbin", *postgres))
    path = shutil.which(name, path=os.pathsep.join(folders))
    return path and os.path.abspath(path)


def find_program(name: str) -> str:
    """The path of a program that the test has declared with `@pytest.mark.needs`."""
    if path := locate(name):
        return path
    raise FileNotFoundError(f"{name} is neither in $K8S_BIN nor on PATH")
