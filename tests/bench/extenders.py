"""hotconf's extender and its baselines, and the scheduler's requests."""

import functools
import json
import ssl
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import objects
from harness import Agent, Client, free_address, replace_file
from lab import Lab
from measure import cpu_seconds
from objects import Object
from traffic import wait_listening

Call = tuple[str, Path]  # A verb, and the file of its body.


def _selector(key: str, value: str) -> Object:
    return {"matchExpressions": [{"key": key, "operator": "In", "values": [value]}]}


def policies(count: int = 1) -> list[Object]:
    """Each selects `objects.pod()`, requires the pool `spot` and weighs two zones."""
    spec = {
        "podSelector": _selector("tier", "batch"),
        "require": _selector(objects.POOL, "spot"),
        "prefer": [
            {"weight": weight, "nodeSelector": _selector(objects.ZONE, zone)}
            for weight, zone in zip((3, 1), objects.ZONES)
        ],
    }
    kind = {"apiVersion": "hotconf/v1", "kind": "NodePolicy"}
    return [{**kind, "metadata": {"name": f"spot-{i}"}, "spec": spec} for i in range(count)]


def _request(lab: Lab, nodes: Object | None, names: Sequence[str] | None) -> Path:
    body = objects.encode({"Pod": objects.pod(), "Nodes": nodes, "NodeNames": names})
    return replace_file(lab.folder() / "request.json", body)


def whole_nodes(lab: Lab, count: int) -> Path:
    return _request(lab, {"metadata": {}, "items": [objects.node(i) for i in range(count)]}, None)


def by_name(lab: Lab, names: Sequence[str]) -> Path:
    return _request(lab, None, names)


@dataclass(frozen=True)
class Cost:
    wall_ms: float
    cpu_ms: float


@dataclass(frozen=True)
class Extender:
    lab: Lab
    pid: int
    address: str
    tls: bool  # Mutual TLS, or else plain HTTP.

    @property
    def context(self) -> ssl.SSLContext | None:
        return self.lab.ca.client_context(self.lab.ca.client) if self.tls else None

    def send(self, verb: str, body: Path) -> bytes:
        with Client(self.address, self.context) as client:
            reply = client.post(f"/scheduler/{verb}", body.read_bytes())
        assert reply.status == 200, f"{verb}: {reply.status} {reply.text}"
        return reply.body

    def answers(self, calls: Sequence[Call]) -> list[Any]:
        return [json.loads(self.send(*call)) for call in calls]


@functools.cache
def _caller_program(lab: Lab) -> Path:
    return lab.go_program("caller")


class Caller:
    """One connection from baselines/caller.go. Python's client would be slower than the server."""

    def __init__(self, extender: Extender) -> None:
        lab, self._server = extender.lab, extender.pid
        tls = [f"-cert={lab.ca.client.cert}", f"-key={lab.ca.client.key}", f"-ca={lab.ca.cert}"]
        command: list[str | Path] = [_caller_program(lab), f"-address={extender.address}"]
        command += tls if extender.tls else []
        self.process = lab.start(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        self.cost([("filter", whole_nodes(lab, 1))], 1)  # So that the handshake is over.

    def cost(self, calls: Sequence[Call], times: int) -> Cost:
        """Of making all of `calls` once, as the mean of `times`."""
        assert self.process.stdin and self.process.stdout
        order = "\t".join([str(times), *(str(word) for call in calls for word in call)])
        before = cpu_seconds(self._server)
        self.process.stdin.write(f"{order}\n".encode())
        wall = float(self.process.stdout.readline())
        return Cost(1000 * wall / times, 1000 * (cpu_seconds(self._server) - before) / times)


def hotconf_settings(lab: Lab, policy_count: int = 1, tls: bool = True) -> Object:
    """An agent file with an extender, whose one source is a new folder."""
    folder = lab.folder()
    replace_file(folder / "extender.yaml", "\n---\n".join(map(json.dumps, policies(policy_count))))
    security: Object = {"tls": lab.ca.listener_tls(mutual=True)} if tls else {"unsafe": True}
    return {"sources": [{"directory": folder}], "extender": {"listen": "127.0.0.1:0", **security}}


def extender_of(lab: Lab, agent: Agent) -> Extender:
    address = agent.status()["extender"]["listen"]
    return Extender(lab, agent.pid, address, "tls" in agent.settings["extender"])


def start_baseline(lab: Lab, program: Path, *flags: str, tls: bool = True) -> Extender:
    """`program` is one of the Go extenders."""
    address = free_address()
    if tls:
        server = lab.ca.server
        flags += (f"-cert={server.cert}", f"-key={server.key}", f"-client-ca={lab.ca.cert}")
    extender = Extender(lab, lab.start([program, f"-listen={address}", *flags]).pid, address, tls)
    wait_listening(address, extender.context)
    return extender
