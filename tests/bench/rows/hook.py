"""How soon a program hears that its mounted volume has changed."""

import itertools
import os
import select
import shutil
import socket
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from harness import hotconf_binary, swap_volume, wait_for
from harness.waiting import DEADLINE_S
from lab import Lab, row
from measure import Figure

# Between two swaps of one volume. hotconf gathers a change that comes within 250 ms of the last.
PAUSE_S = 0.3


def volume_files(version: int) -> dict[str, str]:
    lines = "".join(f"setting{number}: value {number}\n" for number in range(100))
    return {"app.yaml": f"version: {version}\n{lines}", "rules.yaml": lines, "mode": "safe\n"}


class Pod:
    """A volume, and the hook of the program that reads it. Its reloader is started separately."""

    def __init__(self, lab: Lab, keep_alive: bool) -> None:
        self.volume = swap_volume(lab.folder(), volume_files(0))
        self._listener = lab.enter_context(socket.create_server(("127.0.0.1", 0)))
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}/reload"
        self._keep_alive = keep_alive
        self._connection: socket.socket | None = None
        self._versions = itertools.count(1)
        lab.callback(self._hang_up)

    def swap(self) -> float:
        """Returns the microseconds from the rename until the hook has read from the request."""
        waiting = self._connection or self._listener
        assert not select.select([waiting], [], [], 0)[0], "a call came without a change"
        link, staged_link = self.volume / "..data", self.volume / "..data_tmp"
        old, version = link.resolve(), next(self._versions)
        new = self.volume / f"..version.{version}"
        new.mkdir()
        for name, text in volume_files(version).items():
            (new / name).write_text(text)
        staged_link.symlink_to(new.name)
        paths = os.fspath(staged_link), os.fspath(link)

        began = time.perf_counter()
        os.rename(*paths)
        assert select.select([waiting], [], [], DEADLINE_S)[0], "no call came"
        self._connection = self._connection or self._listener.accept()[0]
        request = self._connection.recv(4096)
        took = time.perf_counter() - began

        assert request.startswith(b"POST /reload HTTP/1.1\r\n") and request.endswith(b"\r\n\r\n")
        closing = b"" if self._keep_alive else b"Connection: close\r\n"
        self._connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n" + closing + b"\r\n")
        if not self._keep_alive:
            self._hang_up()
        shutil.rmtree(old)
        return took * 1e6

    def _hang_up(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None


def with_hotconf(lab: Lab, pod: Pod) -> Pod:
    # It notes there what it owes. In a pod and under systemd, that folder is in memory.
    private = Path(lab.enter_context(tempfile.TemporaryDirectory(dir="/dev/shm")))
    flags = [f"-volume-dir={pod.volume}", f"-webhook-url={pod.url}"]
    with (private / "log").open("wb") as log:
        lab.start(
            [hotconf_binary(), "configmap-reload", *flags, "-web.listen-address=127.0.0.1:0"],
            env={"RUNTIME_DIRECTORY": private},
            stderr=log,
        )
    wait_for(lambda: "agent: ready" in (private / "log").read_text(), "hotconf to be ready")
    return pod


def with_forwarder(lab: Lab, pod: Pod) -> Pod:
    command: list[str | Path] = [lab.go_program("forwarder"), pod.volume, pod.url]
    said = lab.start(command, env={}, stdout=subprocess.PIPE).stdout
    assert said and said.readline() == b"watching\n"
    return pod


@row
def swap_to_hook(lab: Lab) -> Iterator[Figure]:
    """From a volume's ..data swap to the hook's first byte, in configmap-reload mode"""
    kinds = {"a new connection": False, "a kept connection": True}
    medians: dict[Pod, list[float]] = {
        reloader(lab, Pod(lab, keep_alive)): []
        for keep_alive in kinds.values()
        for reloader in (with_hotconf, with_forwarder)
    }

    def swap_each() -> list[float]:
        times = []
        for pod in medians:
            time.sleep(PAUSE_S / len(medians))
            times.append(pod.swap())
        return times

    swap_each()  # Opens the connections that are kept.
    for _ in range(lab.rounds):
        passes = [swap_each() for _ in range(lab.size(31, 2))]
        for rounds, times in zip(medians.values(), zip(*passes), strict=True):
            rounds.append(statistics.median(times))
    results = iter(medians.values())
    for kind in kinds:
        ours, theirs = next(results), next(results)
        yield Figure(f"p50 on {kind}", "µs", ours, ("the forwarder", theirs), at_most=1.5)
