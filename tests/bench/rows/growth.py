"""What ten times the configuration costs the reload engine."""

import gzip
import itertools
import json
import statistics
from collections.abc import Callable, Generator, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from harness import Agent, replace_file
from lab import Lab, row
from measure import MOST_GROWTH, Figure, cpu_seconds, memory_mib

SCHEMA = '{version: 1, patterns: {"*.json": {type: json}}}'


@dataclass(frozen=True)
class Workload:
    settings: Mapping[str, Any]
    edit: Callable[[], Mapping[str, str]]  # Makes a change, and gives some of the new values.


@dataclass(frozen=True)
class Cost:
    start_ms: float
    edit_ms: float
    peak_mib: float


def cost_of(lab: Lab, workload: Workload) -> Cost:
    """Waits on the log: rendering a large configuration would cost more than the edit."""

    def cpu_ms_at(generation: int) -> float:
        agent.wait_log(f'"configuration in force","generation":{generation},')
        return 1000 * cpu_seconds(agent.pid)

    agent = Agent(lab.folder() / "agent.yaml", workload.settings)
    try:
        agent.start(wait=None)
        started = edited = cpu_ms_at(1)
        edits, values = lab.size(10, 1), {}
        for generation in range(2, edits + 2):
            values = dict(workload.edit())
            edited = cpu_ms_at(generation)
        memory = memory_mib(agent.pid, "VmHWM")
        agent.wait_values(values)
    finally:
        agent.close()
    return Cost(started, (edited - started) / edits, memory)


def compare(
    lab: Lab, make: Callable[[int], Workload], least: int, usual: int, edit: str
) -> Generator[Figure, None, list[Cost]]:
    """The cost at the `least` size hides growth, so each figure is also given net of it.

    Returns the costs at the large size.
    """
    sizes = (least, usual, 10 * usual)
    floor, small, large = lab.in_turns(*(partial(cost_of, lab, make(size)) for size in sizes))
    for title, unit, field in (
        ("CPU to start", "ms", "start_ms"),
        (f"CPU for {edit}", "ms", "edit_ms"),
        ("Peak memory over ten edits", "MiB", "peak_mib"),
    ):
        fixed = statistics.median(getattr(cost, field) for cost in floor)
        ours, theirs = ([getattr(cost, field) for cost in costs] for costs in (large, small))
        yield Figure(title, unit, ours, ("a tenth of the size", theirs), at_most=MOST_GROWTH)
        ours, theirs = ([value - fixed for value in values] for values in (ours, theirs))
        yield Figure(f"  net of {fixed:.3g} {unit}", unit, ours, ("a tenth of the size", theirs))
    return large


@row
def growth_keys(lab: Lab) -> Iterator[Figure]:
    """A YAML file of 10,000 keys, beside 1,000"""

    def workload(keys: int) -> Workload:
        file, versions = lab.folder() / "app.yaml", itertools.count()

        def edit() -> dict[str, str]:
            value = f"version {next(versions)}"
            section = "".join(f"  setting-{i}: {value}\n" for i in range(10))
            replace_file(file, "".join(f"service-{i}:\n{section}" for i in range(keys // 10)))
            return {"service-0.setting-0": value}

        edit()
        return Workload({"sources": [{"file": file}]}, edit)

    yield from compare(lab, workload, 10, lab.size(1000, 20), "an edit of every key")


def json_text(size: int, version: int) -> str:
    """Of at most `size` bytes, and within one panel of it."""
    panel = {"title": "Requests a second", "expr": "rate(requests_total[5m])"}
    count = (size - 40) // len(json.dumps(panel) + ", ")
    return json.dumps({"version": version, "panels": [panel] * count})


def cluster_settings(lab: Lab, namespace: str) -> dict[str, Any]:
    return {
        "kubernetes": lab.plane.settings(namespace),
        "sources": [{"configMap": {"selector": "dashboard=yes"}}],
        "schema": replace_file(lab.folder() / "schema.yaml", SCHEMA),
    }


@row
def growth_config_maps(lab: Lab) -> Iterator[Figure]:
    """1,000 ConfigMaps, each with 20 kB of gzipped JSON, beside 100"""

    def workload(count: int) -> Workload:
        namespace, versions = lab.plane.namespace(), itertools.count(1)

        def write(number: int, version: int) -> dict[str, str]:
            text = json_text(20_000, version)
            data = {f"d{number}.json.gz": gzip.compress(text.encode())}
            lab.plane.config_map(namespace, f"d{number}", data, labels={"dashboard": "yes"})
            return {f"d{number}.json": text}

        for number in range(count):
            write(number, 0)
        return Workload(cluster_settings(lab, namespace), lambda: write(0, next(versions)))

    costs = yield from compare(lab, workload, 1, lab.size(100, 2), "an edit of one")
    # An edit that unpacked and parsed them all again would cost about as much as the start.
    start = ("the start", [cost.start_ms for cost in costs])
    yield Figure("CPU for an edit of one", "ms", [c.edit_ms for c in costs], start, at_most=0.05)


@row
def growth_entry(lab: Lab) -> Iterator[Figure]:
    """A ConfigMap with a JSON entry of 1 MiB, beside 0.1 MiB"""

    def workload(size: int) -> Workload:
        namespace, versions = lab.plane.namespace(), itertools.count()

        def edit() -> dict[str, str]:
            data = {"large.json": json_text(size, next(versions))}
            lab.plane.config_map(namespace, "large", data, labels={"dashboard": "yes"})
            return data

        edit()
        return Workload(cluster_settings(lab, namespace), edit)

    yield from compare(lab, workload, 100, lab.size(104_850, 1000), "an edit")
