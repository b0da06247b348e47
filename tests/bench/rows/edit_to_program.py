"""How soon a program hears of an edit that comes after a quiet spell."""

import base64
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness import Client, hotconf_binary, wait_for
from harness.ports import HOST
from lab import Lab, row
from measure import Figure
from watchers import NAMESPACE, BareWatches, ConfigMap

QUIET_S = 0.4  # Before each edit, for the whole machine.


class Program:
    """A baseline that prints a time in microseconds, and the number of the edit that it then had."""

    def __init__(self, lab: Lab, name: str, argument: str | Path) -> None:
        self._log = lab.folder() / "log"
        with self._log.open("wb") as out:
            lab.start([lab.go_program(name), argument], env={"GOMAXPROCS": "1"}, stdout=out)

    def lines(self) -> list[str]:
        return self._log.read_text().split("\n")[:-1]

    def arrivals(self, edits: int) -> list[float]:
        """The Unix times of edits 1 to `edits`, each of which it must have had once."""
        wait_for(lambda: any(line.split()[1:] == [str(edits)] for line in self.lines()), "an edit")
        told = [line.split() for line in self.lines()[-edits:]] if edits else []
        assert [int(edit) for _, edit in told] == list(range(1, edits + 1)), told
        return [int(micros) / 1e6 for micros, _ in told]


class Hook(Program):
    """Reads `folder`/edit when it is called."""

    def __init__(self, lab: Lab) -> None:
        self.folder = lab.folder()
        super().__init__(lab, "hook", self.folder / "edit")
        self.url = wait_for(self.lines, "the hook to listen")[0]


@dataclass(frozen=True)
class Way:
    """From an edit to a program."""

    edit: Callable[[], float]  # Returns the Unix time just before its request.
    program: Program


def edit_in_turns(lab: Lab, ways: Sequence[Way]) -> list[list[float]]:
    """The times at which each way's edits began."""
    began: list[list[float]] = [[] for _ in ways]
    for way in ways:
        way.program.arrivals(0)
    for _ in range(lab.rounds * lab.size(15, 1)):
        for way, times in zip(ways, began, strict=True):
            time.sleep(QUIET_S)
            times.append(way.edit())
    return began


def medians_ms(lab: Lab, began: Sequence[float], arrivals: Sequence[float]) -> list[float]:
    """One for each round."""
    took = [1000 * (arrival - start) for start, arrival in zip(began, arrivals, strict=True)]
    each = len(took) // lab.rounds
    return [statistics.median(took[i : i + each]) for i in range(0, len(took), each)]


def by_sidecar(lab: Lab, config_map: ConfigMap) -> Program:
    hook, private = Hook(lab), lab.folder()
    variables = {
        "KUBECONFIG": lab.plane.kubeconfig,
        "NAMESPACE": NAMESPACE,
        "LABEL": config_map.name,
        "FOLDER": hook.folder,
        "REQ_URL": hook.url,
        "HEALTH_HOST": HOST,
        "HEALTH_PORT": "0",
        "RUNTIME_DIRECTORY": private,
    }
    with (private / "log").open("wb") as log:
        lab.start([hotconf_binary(), "k8s-sidecar"], env=variables, stderr=log)
    return hook


def by_output(lab: Lab, config_map: ConfigMap) -> Program:
    hook = Hook(lab)
    output = {"directory": hook.folder, "notify": {"url": hook.url}}
    lab.agent({**config_map.agent_settings(), "outputs": [output]})
    return hook


def by_long_poll(lab: Lab, config_map: ConfigMap) -> Program:
    agent = lab.agent(config_map.agent_settings())
    return Program(lab, "long_poll", agent.admin.removeprefix("unix:"))


@row
def edit_to_program(lab: Lab) -> Iterator[Figure]:
    """From a ConfigMap write to the program, beside a bare watch of the same event"""
    kinds = (
        ("the hook's first byte, as k8s-sidecar", by_sidecar, 1.25),
        ("the hook's first byte, linked layout", by_output, 1.25),
        ("the answer of /v1/config?after=", by_long_poll, 1.1),
    )
    ways, watches = [], []
    for number, (_, start, _) in enumerate(kinds):
        config_map = ConfigMap(lab.plane, f"app-{number}")
        ways.append(Way(config_map.edit, start(lab, config_map)))
        watches.append(BareWatches(lab, config_map, 1))
    began = edit_in_turns(lab, ways)
    for (title, _, bound), way, watch, times in zip(kinds, ways, watches, began, strict=True):
        ours = medians_ms(lab, times, way.program.arrivals(len(times)))
        bare = medians_ms(lab, times, watch.arrivals())
        watch.check()
        yield Figure(f"p50 to {title}", "ms", ours, ("a bare watch", bare), at_most=bound)


class EtcdKey:
    """Its value is the number of the last edit."""

    def __init__(self, etcd: Client, name: str) -> None:
        self._etcd, self._name = etcd, name
        self._edits = -1

    def edit(self) -> float:
        self._edits += 1
        pair = {"key": self._name, "value": str(self._edits)}
        body = {member: base64.b64encode(text.encode()).decode() for member, text in pair.items()}
        began = time.time()
        assert self._etcd.request("POST", "/v3/kv/put", body).status == 200
        return began


@row
def etcd_to_hook(lab: Lab) -> Iterator[Figure]:
    """From an etcd put to the hook's first byte, beside a program that only renames and calls"""
    lab.plane.stop_apiserver(kill=True)
    address = f"{HOST}:{lab.plane.ports['etcd']}"
    etcd = lab.enter_context(Client(address))
    keys = [EtcdKey(etcd, f"/{side}/edit") for side in ("ours", "bare")]
    hooks = [Hook(lab) for _ in keys]
    command: list[str | Path] = [lab.go_program("etcd_forwarder"), f"http://{address}", "/bare/edit"]
    command += [hooks[1].folder / "edit", hooks[1].url]
    said = lab.start(command, env={}, stdout=subprocess.PIPE).stdout
    assert said and said.readline() == b"watching\n"
    for key in keys:
        key.edit()
    lab.agent(
        {
            "sources": [{"etcd": {"endpoints": [f"http://{address}"], "prefix": "/ours/"}}],
            "outputs": [{"directory": hooks[0].folder, "notify": {"url": hooks[0].url}}],
        }
    )
    began = edit_in_turns(lab, [Way(key.edit, hook) for key, hook in zip(keys, hooks, strict=True)])
    ours, bare = (
        medians_ms(lab, times, hook.arrivals(len(times)))
        for times, hook in zip(began, hooks, strict=True)
    )
    yield Figure("p50", "ms", ours, ("the forwarder", bare), at_most=1.25)
