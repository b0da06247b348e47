"""What the tests of the stand-ins for other reloaders share."""

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from harness import Agent, Client, hotconf_binary, wait_for
from harness.client import answers

from .outputs import run_prometheus

READ = [{"resources": ["configmaps", "secrets"], "verbs": ["get", "list", "watch"]}]


class DropIn(Agent):
    """Has no agent file of its own, and is reached on the default admin socket."""

    def __init__(self, folder: Path, words: Sequence[str | Path], env: Mapping[str, Any]) -> None:
        super().__init__(folder / "unused.yaml", {}, env)
        self.env["RUNTIME_DIRECTORY"] = Path(self.admin.removeprefix("unix:")).parent
        self.words = words

    def command(self) -> Sequence[str | Path]:
        return self.words


@contextlib.contextmanager
def starter(folder: Path) -> Iterator[Callable[..., DropIn]]:
    with contextlib.ExitStack() as stack:

        def start(tool: str, *flags: str | Path, **variables: Any) -> DropIn:
            link = folder / tool
            if not link.exists():
                link.symlink_to(hotconf_binary())
            agent = DropIn(folder, [link, *flags], variables)
            stack.callback(agent.close)
            stack.callback(lambda: print(agent.log_tail()))
            return agent.start()

        yield start


def fetch(address: str, path: str) -> str:
    with Client(address) as client:
        reply = client.get(path)
    assert reply.status == 200
    return reply.text


def series(address: str, path: str = "/metrics") -> dict[str, float]:
    samples = [line.rpartition(" ") for line in fetch(address, path).splitlines()]
    return {name: float(value) for name, _, value in samples if not name.startswith("#")}


def wait_sample(address: str, name: str, value: float) -> None:
    wait_for(lambda: series(address).get(name) == value, f"{name} to be {value}")


@contextlib.contextmanager
def prometheus(
    folder: Path, config: Path, address: str, program: Path | None = None
) -> Iterator[None]:
    with run_prometheus(folder, config, address, program):
        wait_for(lambda: answers(address, "/-/ready"), "Prometheus")
        yield


def labelled(cluster: str, **more: Any) -> str:
    return yaml.safe_dump({"global": {"external_labels": {"cluster": cluster}}, **more})


def wait_loaded(address: str, text: str, path: str = "/api/v1/status/config") -> None:
    wait_for(lambda: text in fetch(address, path), f"Prometheus to load {text!r}")
