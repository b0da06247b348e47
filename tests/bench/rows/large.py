"""The memory that a large configuration and its history take."""

import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from harness import Agent, replace_file
from lab import Lab, row, wait_saved
from measure import Figure, memory_mib

SETTLE_S = 1.0  # For what follows a generation, such as handing memory back.


def write_keys(file: Path, count: int, version: int) -> None:
    """Of about 20 bytes each."""
    replace_file(file, "".join(f"key{i}: value{version}-{i}\n" for i in range(count)))


def settled_mib(lab: Lab, agent: Agent, generation: int) -> float:
    agent.wait_log(f'"configuration in force","generation":{generation},')
    if "stateDir" in agent.settings:
        wait_saved(agent)
    time.sleep(lab.size(SETTLE_S, 0))
    return memory_mib(agent.pid)


@row
def state_memory(lab: Lab) -> Iterator[Figure]:
    """Memory with stateDir after 50 rewrites of 1,000 keys and after a restart, beside none"""
    keys, rewrites = lab.size((1000, 50), (100, 2))

    def run(**settings: str) -> tuple[float, float, float]:
        """After the rewrites; and after a restart, with its peak."""
        file = lab.folder() / "app.yaml"
        write_keys(file, keys, 0)
        agent = lab.agent({"sources": [{"file": file}], **settings})
        for version in range(1, rewrites + 1):
            write_keys(file, keys, version)
            agent.wait_log(f'"configuration in force","generation":{version + 1},')
        rewritten = settled_mib(lab, agent, rewrites + 1)
        history = agent.get("/v1/history") if settings else None
        agent.restart()
        restarted = settled_mib(lab, agent, 1), memory_mib(agent.pid, "VmHWM")
        assert not settings or agent.get("/v1/history") == history, "the history was not restored"
        agent.stop()
        return rewritten, *restarted

    kept, plain = lab.in_turns(partial(run, stateDir="state"), run)
    baseline = ("the rewrites without stateDir", [figures[0] for figures in plain])
    for index, title in enumerate(("After the rewrites", "After a restart", "Peak of the restart")):
        yield Figure(title, "MiB", [figures[index] for figures in kept], baseline, at_most=1.3)


@row
def many_keys(lab: Lab) -> Iterator[Figure]:
    """Memory for a YAML file of 100,000 keys"""
    keys = lab.size(100_000, 100)

    def run() -> tuple[float, float, float, float]:
        file = lab.folder() / "app.yaml"
        write_keys(file, keys, 0)
        agent = lab.agent({"sources": [{"file": file}]})
        started = settled_mib(lab, agent, 1), memory_mib(agent.pid, "VmHWM")
        replace_file(file, file.read_text().replace("value0-0", "edited"))
        edited = settled_mib(lab, agent, 2), memory_mib(agent.pid, "VmHWM")
        values = agent.values()
        assert (len(values), values["key0"]) == (keys, "edited")
        agent.stop()
        return *started, *edited

    started, start_peak, edited, edit_peak = zip(*lab.in_turns(run)[0], strict=True)
    yield Figure("Resident", "MiB", started, at_most=80)
    yield Figure("Resident after an edit of one key", "MiB", edited, at_most=80)
    yield Figure("Peak of the start", "MiB", start_peak)
    yield Figure("Peak of the edit", "MiB", edit_peak)
