"""The fixtures of the tests of the stand-ins for other reloaders, `exec` and `run PATH`."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pytest

from harness import free_port
from support.drop_ins import DropIn, starter
from support.supervised import Launched, launcher


@pytest.fixture
def start(tmp_path: Path) -> Iterator[Callable[..., DropIn]]:
    """start(tool, *flags, **variables) runs hotconf through a link that has the tool's name."""
    with starter(tmp_path) as run:
        yield run


@pytest.fixture
def launch(tmp_path: Path) -> Iterator[Callable[..., Launched]]:
    with launcher(tmp_path) as run:
        yield run


@pytest.fixture
def sidecar(start: Callable[..., DropIn]) -> Callable[..., tuple[DropIn, str]]:
    """sidecar(**variables) returns the agent and the address of its /healthz."""

    def run(**variables: Any) -> tuple[DropIn, str]:
        variables = {"HEALTH_HOST": "127.0.0.1", "HEALTH_PORT": free_port(), **variables}
        return start("k8s-sidecar", **variables), f"127.0.0.1:{variables['HEALTH_PORT']}"

    return run
