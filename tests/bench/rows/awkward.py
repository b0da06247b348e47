"""What ten times the size costs with input that invites a walk of all for each."""

import itertools
import json
import resource
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from harness import hotconf, replace_file
from lab import Lab, row
from measure import Figure, cpu_seconds

MOST = 12
Measure = Callable[[], float]  # Gives milliseconds of CPU.


def tenfold(lab: Lab, title: str, usual: int, make: Callable[[int], Measure]) -> Figure:
    small, large = lab.in_turns(*(make(lab.size(usual, 2) * factor) for factor in (1, 10)))
    return Figure(title, "ms", large, ("a tenth of the size", small), at_most=MOST)


def write_json(folder: Path, name: str, content: Any) -> Path:
    return replace_file(folder / name, json.dumps(content))


def edits_of_one_key(
    lab: Lab, settings: Mapping[str, Any], first: Mapping[str, Any], later: Mapping[str, Any]
) -> Measure:
    """One file has `first` and then `later`, and the key that is edited is in another."""
    folder, generations = lab.folder(), itertools.count(2)
    sources = [{"file": write_json(folder, "many.json", first)}]
    sources.append({"file": write_json(folder, "one.json", {"edited": 0})})
    agent = lab.agent({"sources": sources, **settings})
    write_json(folder, "many.json", later)
    agent.cli("reload", code=None)
    assert agent.generation() == 1 and not agent.status()["problems"]

    def edit() -> float:
        before, generation = cpu_seconds(agent.pid), next(generations)
        write_json(folder, "one.json", {"edited": generation})
        agent.wait_log(f'"configuration in force","generation":{generation},')
        time.sleep(lab.size(0.1, 0))  # For what follows it.
        return 1000 * (cpu_seconds(agent.pid) - before)

    return lambda: statistics.median(edit() for _ in range(lab.size(5, 1)))


def invalid_objects(lab: Lab, count: int) -> Measure:
    folder = lab.folder()
    items = [
        {
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {"name": f"d{i}", "namespace": "ns", "labels": {"dashboard": "yes"}},
            "data": {"dashboard.json": "{"},
        }
        for i in range(count)
    ]
    objects = write_json(folder, "all.json", {"apiVersion": "v1", "kind": "List", "items": items})
    settings = {
        "sources": [{"configMap": {"selector": "dashboard=yes"}}],
        "schema": str(write_json(folder, "schema.json", {"patterns": {"*": {"type": "json"}}})),
    }
    agent_file = write_json(folder, "agent.json", settings)

    def children_ms() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return 1000 * (usage.ru_utime + usage.ru_stime)

    def check() -> float:
        before = children_ms()
        done = hotconf("check", "-c", agent_file, "--objects", objects, "-o", "json", code=None)
        assert len(json.loads(done.stdout)["errors"]) == count, done.stdout[:1000]
        return children_ms() - before

    return check


def half_in_the_schema(lab: Lab, count: int) -> Measure:
    keys = {f"service{i}.port": 1 for i in range(count)}
    rules = {key: {"type": "int32"} for key in list(keys)[::2]}
    schema = write_json(lab.folder(), "schema.json", {"keys": rules})
    return edits_of_one_key(lab, {"schema": schema}, keys, keys)


def named_members(lab: Lab, count: int) -> Measure:
    folder = lab.folder()
    text = "{{edited}}\n" + "".join(f"{{{{doc.member{i}}}}}\n" for i in range(count))
    file = {"file": "app.conf", "template": replace_file(folder / "app.mustache", text)}
    settings = {
        "schema": write_json(folder, "schema.json", {"keys": {"doc": {"type": "yaml"}}}),
        "outputs": [{"directory": "out", "render": [file]}],
    }
    keys = {"doc": "".join(f"member{i}: {i}\n" for i in range(count))}
    return edits_of_one_key(lab, settings, keys, keys)


def held_keys(lab: Lab, count: int) -> Measure:
    rules = {"patterns": {"key*": {"type": "int32", "reloadable": False}}}
    first, later = ({f"key{i}": value for i in range(count)} for value in (1, 2))
    schema = write_json(lab.folder(), "schema.json", rules)
    return edits_of_one_key(lab, {"schema": schema}, first, later)


@row
def growth_verdict(lab: Lab) -> Iterator[Figure]:
    """The CPU for a verdict on awkward input, at ten times the usual size"""
    for title, usual, make in (
        ("`check` of 5,000 ConfigMaps with one invalid key", 500, invalid_objects),
        ("An edit among 10,000 keys, half of them in the schema", 1000, half_in_the_schema),
        ("An edit with a template that names 20,000 members", 2000, named_members),
        ("An edit while 20,000 keys are held", 2000, held_keys),
    ):
        yield tenfold(lab, title, usual, partial(make, lab))


@row
def growth_placement(lab: Lab) -> Iterator[Figure]:
    """Explaining a placement among 5,000 clusters, beside 500"""

    def explain(clusters: int) -> float:
        flags = ["--benchmark_format=json", f"--benchmark_min_time={lab.size(0.5, 0.01)}"]
        flags.append(f"--benchmark_filter=/{clusters}$")
        output = subprocess.check_output([lab.benchmark_program("placement_bench"), *flags])
        (result,) = json.loads(output)["benchmarks"]
        assert result["reply_bytes"] > 0
        return float(result["cpu_time"])

    small, large = lab.in_turns(partial(explain, 500), partial(explain, 5000))
    yield Figure("CPU", "ms", large, ("500", small), at_most=MOST)
