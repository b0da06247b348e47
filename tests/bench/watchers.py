"""A ConfigMap that is edited, and two kinds of those who watch it.

An agent logs the time at which a generation came into force, and a bare watch the time at which an
event arrived. The logs are read afterwards, so observing takes no core from either.
"""

import json
import time
import zlib
from collections.abc import Sequence
from contextlib import ExitStack, closing
from datetime import datetime
from functools import partial
from http.client import HTTPSConnection
from pathlib import Path
from typing import Protocol

from harness import Agent, Cluster, wait_for
from lab import Lab

NAMESPACE = "default"
CONFIG_MAPS = f"/api/v1/namespaces/{NAMESPACE}/configmaps"


def unix_time(text: str) -> float:
    return datetime.fromisoformat(text).timestamp()


class ConfigMap:
    """Twenty short entries (1 KB), of which an edit changes one. Edits count from 1."""

    def __init__(self, plane: Cluster, name: str) -> None:
        self.plane, self.name = plane, name
        self.edits = 0
        self._labels = {name: "yes"}
        created = plane.config_map(NAMESPACE, name, self.data(), labels=self._labels)
        self._versions = [created["metadata"]]
        rule = {"resources": ["configmaps"], "resourceNames": [name], "verbs": ["list", "watch"]}
        self.account = plane.service_account(NAMESPACE, name, [rule])

    def data(self) -> dict[str, str]:
        settings = {f"service.setting-{i}": f"the value of setting {i}" for i in range(19)}
        return {**settings, "edit": str(self.edits)}

    def edit(self) -> float:
        """Returns the Unix time just before the request."""
        self.edits += 1
        metadata = {"name": self.name, "labels": self._labels}
        body = json.dumps({"metadata": metadata, "data": self.data()})
        began = time.time()
        self._versions.append(self.plane.call("PUT", f"{CONFIG_MAPS}/{self.name}", body)["metadata"])
        return began

    def agent_settings(self) -> dict[str, object]:
        return {
            "kubernetes": self.plane.settings(NAMESPACE, self.account),
            "sources": [{"configMap": {"name": self.name}}],
        }

    def watch_target(self, after_edit: int) -> str:
        version = self._versions[after_edit]["resourceVersion"]
        selector = f"fieldSelector=metadata.name%3D{self.name}"
        return f"{CONFIG_MAPS}?watch=true&{selector}&resourceVersion={version}"


class Watchers(Protocol):
    """They start before the first edit."""

    config_map: ConfigMap
    pids: list[int]

    def arrivals(self) -> list[float]:
        """Waits for the newest edit, and gives the Unix time at which the last member had each."""

    def check(self) -> None:
        """Fails unless every member has what was written last."""


class Agents(Watchers):
    """They end with `stack`."""

    def __init__(self, lab: Lab, stack: ExitStack, config_map: ConfigMap, count: int) -> None:
        self.config_map = config_map
        settings = config_map.agent_settings()
        self._agents = [Agent(lab.folder() / "agent.yaml", settings) for _ in range(count)]
        self.pids = []
        for agent in self._agents:
            stack.callback(agent.close)
            self.pids.append(agent.start(wait=None).pid)
        for agent in self._agents:
            agent.wait_ready()

    def arrivals(self) -> list[float]:
        self.await_newest()
        logs = [agent.log_lines("configuration in force")[1:] for agent in self._agents]
        return _latest([[unix_time(line["time"]) for line in log] for log in logs])

    def await_newest(self) -> None:
        """Reads only the end of each log, and asks no agent anything."""
        in_force = f'"configuration in force","generation":{self.config_map.edits + 1},'
        for agent in self._agents:
            wait_for(lambda: in_force in agent.log_end(), "an edit to be in force")

    def check(self) -> None:
        assert all(agent.values() == self.config_map.data() for agent in self._agents)


class BareWatches(Watchers):
    def __init__(self, lab: Lab, config_map: ConfigMap, processes: int, each: int = 1) -> None:
        self.config_map, self._each = config_map, each
        plane = config_map.plane
        url = plane.url + config_map.watch_target(0)
        command = [str(lab.go_program("bare_watches")), url, str(plane.ca.cert), str(each)]
        # A second thread would only spin beside a single watch.
        env = {"TOKEN": config_map.account.token, **({"GOMAXPROCS": "1"} if each == 1 else {})}
        self._logs = [lab.folder() / "log" for _ in range(processes)]
        self.pids = []
        for log in self._logs:
            with log.open("wb") as out:
                self.pids.append(lab.start(command, env=env, stdout=out).pid)
        self.arrivals()  # Each logs the opening of its watch as if it were an event.

    def arrivals(self) -> list[float]:
        times = [[int(line[0]) / 1e6 for line in self._events(log)] for log in self._logs]
        each = self._each
        return _latest([member[each + i :: each] for member in times for i in range(each)])

    def check(self) -> None:
        plane = self.config_map.plane
        with closing(HTTPSConnection(plane.address, context=plane.ca.client_context())) as own:
            target = self.config_map.watch_target(self.config_map.edits - 1)
            own.request("GET", target, headers={"Authorization": f"Bearer {plane.token}"})
            event = own.getresponse().readline().rstrip()
        assert json.loads(event)["object"]["data"] == self.config_map.data()
        newest = {int(line[1]) for log in self._logs for line in self._events(log)[-self._each :]}
        assert newest == {zlib.crc32(event)}

    def _events(self, log: Path) -> list[list[str]]:
        """The time and checksum of each, once they are all there."""

        def all_of(count: int) -> list[list[str]]:
            lines = log.read_text().split("\n")[:-1]
            return [line.split() for line in lines] if len(lines) == count else []

        return wait_for(partial(all_of, (self.config_map.edits + 1) * self._each), "an event")


def _latest(members: Sequence[Sequence[float]]) -> list[float]:
    return [max(times) for times in zip(*members, strict=True)]
