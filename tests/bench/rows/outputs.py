"""What one edit costs an output that holds many files."""

import ctypes
import itertools
import os
import select
import statistics
import time
from collections.abc import Collection, Iterator
from pathlib import Path

from harness.waiting import DEADLINE_S, wait_for
from lab import Lab, row, wait_saved
from measure import MOST_GROWTH, Figure, cpu_seconds

IN_MOVED_TO = 0x80
PAUSE_S = 0.05  # Between edits, so that each finds the machine idle.
AFTERMATH_S = 3.5  # For what follows a write: the look for damage, and the removal of old sets.


def dashboard(version: int) -> str:
    """About 4 KiB."""
    panels = ", ".join(f'{{"id": {number}, "expr": "rate(requests[5m])"}}' for number in range(100))
    return f'{{"version": {version}, "panels": [{panels}]}}'


def watch_renames(lab: Lab, folder: Path) -> int:
    """Returns an inotify descriptor. Polling would take a core from what is measured."""
    libc = ctypes.CDLL(None)
    watcher = int(libc.inotify_init1(os.O_CLOEXEC))
    lab.callback(os.close, watcher)
    assert libc.inotify_add_watch(watcher, bytes(folder), IN_MOVED_TO) >= 0
    return watcher


class Dashboards:
    """A namespace of labelled ConfigMaps, and an agent that writes a file for each."""

    def __init__(self, lab: Lab, count: int, layout: str, **settings: str) -> None:
        self._lab, self._count = lab, count
        namespace = lab.plane.namespace()
        self._path = f"/api/v1/namespaces/{namespace}/configmaps"
        for number in range(count):
            metadata = {"name": f"d{number}", "labels": {"dashboard": "yes"}}
            body = {"metadata": metadata, "data": {f"d{number}.json": dashboard(0)}}
            lab.plane.call("POST", self._path, body)
        self._agent = lab.agent(
            {
                "kubernetes": lab.plane.settings(namespace),
                "sources": [{"configMap": {"selector": "dashboard=yes"}}],
                "outputs": [{"directory": "out", "layout": layout}],
                **settings,
            },
            wait=None,
        )
        # On a slow disk, the first writing of many files can outlast the usual deadline.
        wait_for(self._agent.ready, "the first files", 10 * DEADLINE_S)
        if "stateDir" in settings:
            wait_saved(self._agent)
        self._folder = self._agent.dir / "out"
        self._renames = watch_renames(lab, self._folder)
        self._versions = itertools.count(1)
        self._agent.cli("wait", "--delivered")
        self._at_first = self._writings()
        self._edited: set[str] = set()

    def _writings(self) -> dict[str, tuple[int, int]]:
        stats = {file.name: file.stat() for file in self._folder.glob("d*.json")}
        return {name: (stat.st_ino, stat.st_mtime_ns) for name, stat in stats.items()}

    def check_that_only_edits_were_written(self) -> None:
        written = {name for name, _ in self._writings().items() - self._at_first.items()}
        assert written == self._edited, written ^ self._edited

    def edit(self) -> float:
        """Returns the milliseconds from sending the patch until the file has its text."""
        version = next(self._versions)
        name, text = f"d{version % self._count}", dashboard(version)
        self._edited.add(f"{name}.json")
        time.sleep(PAUSE_S)
        began = time.perf_counter()
        self._lab.plane.patch(f"{self._path}/{name}", {"data": {f"{name}.json": text}})
        while (self._folder / f"{name}.json").read_text() != text:
            assert select.select([self._renames], [], [], DEADLINE_S)[0], "the file did not change"
            os.read(self._renames, 65536)
        return (time.perf_counter() - began) * 1e3

    def cpu_ms(self) -> float:
        return cpu_seconds(self._agent.pid) * 1e3


def edit_in_turns(
    lab: Lab, sides: Collection[Dashboards]
) -> tuple[dict[Dashboards, list[float]], dict[Dashboards, list[float]]]:
    """For each side and round: the median milliseconds of an edit, and those of CPU for each."""
    edits = lab.size(15, 1)
    wall: dict[Dashboards, list[float]] = {side: [] for side in sides}
    cpu: dict[Dashboards, list[float]] = {side: [] for side in sides}
    time.sleep(lab.size(AFTERMATH_S, 0))
    for _ in range(lab.rounds):
        cpu_before = {side: side.cpu_ms() for side in sides}
        passes = [{side: side.edit() for side in sides} for _ in range(edits)]
        time.sleep(lab.size(AFTERMATH_S, 0))
        for side in sides:
            wall[side].append(statistics.median(times[side] for times in passes))
            cpu[side].append((side.cpu_ms() - cpu_before[side]) / edits)
    for side in sides:
        side.check_that_only_edits_were_written()
    return wall, cpu


@row
def edit_among_many(lab: Lab) -> Iterator[Figure]:
    """An edit of one ConfigMap among 10,000, with stateDir and a plain output, beside 100"""
    counts = lab.size((100, 10_000), (2, 20))
    few, many = (Dashboards(lab, count, "plain", stateDir="state") for count in counts)
    _, cpu = edit_in_turns(lab, (few, many))
    yield Figure("CPU for each edit", "ms", cpu[many], (str(counts[0]), cpu[few]), at_most=2)


@row
def edit_to_file(lab: Lab) -> Iterator[Figure]:
    """From the edit of one ConfigMap to its output file, among 1,000 and among 100"""
    few, layouts = lab.size(100, 2), ("plain", "linked")
    sides = {
        (layout, count): Dashboards(lab, count, layout)
        for layout in layouts
        for count in (few, 10 * few)
    }
    wall, cpu = edit_in_turns(lab, sides.values())
    for layout in layouts:
        small, large = sides[layout, few], sides[layout, 10 * few]
        for what, results in (("p50", wall), ("CPU for each edit", cpu)):
            title = f"{layout} layout, {what} among {10 * few:,}"
            baseline = (str(few), results[small])
            yield Figure(title, "ms", results[large], baseline, at_most=MOST_GROWTH)
