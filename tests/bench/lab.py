"""What a row works in. Everything that it starts is on loopback, and ends with the row."""

import os
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from harness import Agent, Authority, Cluster, find_program, hotconf_binary
from harness.waiting import DEADLINE_S, wait_for
from measure import Figure

T = TypeVar("T")
BASELINES = Path(__file__).parent / "baselines"


class Lab(ExitStack):
    """A row adds its own clean-up with `callback` or `enter_context`."""

    def __init__(self, rounds: int, quick: bool) -> None:
        super().__init__()
        self.rounds, self.quick = rounds, quick
        self.dir = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="hotconf-bench-")))

    def size(self, full: T, quick: T) -> T:
        """`quick` need only be enough to show that the row still runs."""
        return quick if self.quick else full

    def in_turns(self, *sides: Callable[[], T]) -> list[list[T]]:
        """Runs each side once a round, with a different one going first. Returns each's results."""
        results: list[list[T]] = [[] for _ in sides]
        for first in range(self.rounds):
            for turn in range(first, first + len(sides)):
                results[turn % len(sides)].append(sides[turn % len(sides)]())
        return results

    def folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.dir))

    @cached_property
    def ca(self) -> Authority:
        return Authority(self.folder())

    @cached_property
    def plane(self) -> Cluster:
        """A real etcd and API server, started at first use."""
        return self.enter_context(Cluster(self.folder()))

    def agent(self, settings: Mapping[str, Any], wait: str | None = "ready") -> Agent:
        agent = Agent(self.folder() / "agent.yaml", settings)
        self.callback(agent.close)
        return agent.start(wait)

    def start(self, command: Sequence[str | Path], **options: Any) -> "subprocess.Popen[bytes]":
        """`options` are Popen's. The process is sent SIGTERM when the row ends."""
        process = self.enter_context(subprocess.Popen(command, **options))
        self.callback(process.terminate)
        return process

    def go_program(self, name: str) -> Path:
        """Builds baselines/NAME.go, which uses the standard library alone."""
        program = self.dir / name
        if program.exists():
            return program
        offline = {"GOTOOLCHAIN": "local", "GOPROXY": "off", "CGO_ENABLED": "0"}
        command: list[str | Path] = [find_program("go"), "build", "-o", program, f"{name}.go"]
        subprocess.run(command, cwd=BASELINES, env={**os.environ, **offline}, check=True)
        return program

    @staticmethod
    def benchmark_program(name: str) -> Path:
        """What tests/bench/NAME.cc was built into."""
        return hotconf_binary().parent / "tests/bench" / name


def wait_saved(agent: Agent) -> None:
    """Until the generation in force is in its stateDir."""

    def saved() -> bool:
        status = agent.status()
        return bool(status["savedGeneration"] == status["generation"])

    wait_for(saved, "the state to be saved", 10 * DEADLINE_S)


Row = Callable[[Lab], Iterator[Figure]]
ROWS: dict[str, Row] = {}


def row(function: Row) -> Row:
    """Registers a row under the function's name. The docstring's first line is its title."""
    ROWS[function.__name__.replace("_", "-")] = function
    return function
