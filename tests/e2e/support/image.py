"""Runs the image's files as a container runtime would, but on the host's loopback network."""

import contextlib
import json
import os
import signal
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from harness import ROOT, Cluster, ServiceAccount, find_program, replace_file
from harness.waiting import DEADLINE_S

from .packages import run

USER = 4321  # In no /etc/passwd, and without a home.
_MOUNT_AND_RUN = """
    root=$1; shift
    mount --rbind "$root" "$root"
    while [ "$1" != -- ]; do mount --bind "$root$1" "$root$1"; shift; done; shift
    mount --rbind /proc "$root/proc"
    mount --rbind /dev "$root/dev"
    mount -o remount,bind,ro "$root"
    exec "$@"
"""


def image_config() -> dict[str, str]:
    """The instructions of deploy/Containerfile's last stage."""
    stage = (ROOT / "deploy/Containerfile").read_text().split("FROM scratch\n")[1]
    return dict(line.split(" ", 1) for line in stage.splitlines())


@dataclass(frozen=True)
class Container:
    """As in a pod's manifest."""

    args: Sequence[str] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    command: Sequence[str] = ()
    writes: Sequence[str] = ()  # Its emptyDir volumes. All else is read-only, /tmp too.

    def words(self) -> list[str]:
        image = image_config()
        if self.command:
            return [*self.command, *self.args]
        return [*json.loads(image["ENTRYPOINT"]), *(self.args or json.loads(image["CMD"]))]


class Pod:
    """Containers that have the files of `image`, and their volumes, in the new folder `root`."""

    def __init__(self, image: Path, root: Path) -> None:
        run("cp", "--archive", "--link", image, root)
        for folder in ("proc", "dev"):
            (root / folder).mkdir()
        replace_file(root / "etc/hosts", "127.0.0.1 localhost\n")
        self.root, self._log = root, root.with_suffix(".log")
        self._env = dict([image_config()["ENV"].split("=", 1)], HOME="/", HOSTNAME="pod-0")

    def __truediv__(self, path: str) -> Path:
        return self.root / path.lstrip("/")

    def use_account(self, plane: Cluster, namespace: str, account: ServiceAccount) -> None:
        folder = self / "/var/run/secrets/kubernetes.io/serviceaccount"
        files = {"token": account.token, "namespace": namespace, "ca.crt": plane.ca.cert.read_text()}
        for name, text in files.items():
            replace_file(folder / name, text)
        host, port = plane.address.split(":")
        self._env |= {"KUBERNETES_SERVICE_HOST": host, "KUBERNETES_SERVICE_PORT": port}

    def log(self) -> str:
        return self._log.read_text()

    def finish(self, container: Container) -> int:
        """Runs an init container, and returns its exit code."""
        with self._start(container) as runtime:
            return runtime.wait(DEADLINE_S)

    @contextlib.contextmanager
    def running(self, container: Container) -> Iterator[None]:
        """As process 1. It must last as long as the block, and then exit 0 on SIGTERM."""
        with self._start(container) as runtime:
            yield
            assert runtime.poll() is None
            first = Path(f"/proc/{runtime.pid}/task/{runtime.pid}/children").read_text()
            os.kill(int(first), signal.SIGTERM)
            assert runtime.wait(DEADLINE_S) == 0

    @contextlib.contextmanager
    def _start(self, container: Container) -> Iterator[subprocess.Popen[bytes]]:
        for folder in container.writes:
            (self / folder).mkdir(parents=True, exist_ok=True)
        unshare, env = find_program("unshare"), {**self._env, **container.env}
        command = [
            *(unshare, "--map-root-user", "--mount", "--pid", "--fork", "--kill-child"),
            *("sh", "-ec", _MOUNT_AND_RUN, "sh", str(self.root), *container.writes, "--"),
            *("env", "-i", *(f"{name}={value}" for name, value in env.items())),
            *(unshare, f"--map-user={USER}", f"--map-group={USER}", f"--root={self.root}"),
            *container.words(),
        ]
        with self._log.open("ab") as log:
            runtime = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        try:
            yield runtime
        finally:
            runtime.kill()
            runtime.wait()
            print(self.log())
