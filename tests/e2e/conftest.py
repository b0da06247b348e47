"""The fixtures of the end-to-end tests. Each test process has a control plane of its own."""

import contextlib
import os
from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from typing import Any

import pytest

from harness import Agent, Authority, Cluster
from harness.agent import Settings
from harness.programs import KUBERNETES_PROGRAMS, locate

_AGENTS = pytest.StashKey[list[Agent]]()


@pytest.hookimpl(tryfirst=True)  # Before -m selects.
def pytest_collection_modifyitems(items: list[pytest.Function]) -> None:
    for item in items:
        if {"plane", "make_plane"} & set(item.fixturenames):
            item.add_marker("kubernetes")
        needed = [name for mark in item.iter_markers("needs") for name in mark.args]
        if item.get_closest_marker("kubernetes"):
            needed += KUBERNETES_PROGRAMS
        if absent := [name for name in needed if not locate(name)]:
            item.add_marker(pytest.mark.skip(f"not installed: {', '.join(absent)}"))


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, Any, None]:
    report = (yield).get_result()
    if report.skipped and os.environ.get("CI") == "true":
        report.outcome = "failed"
        report.longrepr = f"no test may be left out under CI=true: {report.longrepr}"
    if report.failed and report.when != "teardown":
        for agent in item.stash.get(_AGENTS, []):
            report.sections.append((f"log of {agent.file.name}", agent.log_tail()))


@pytest.fixture
def start_agent(request: pytest.FixtureRequest, tmp_path: Path) -> Iterator[Callable[..., Agent]]:
    """start_agent(settings, wait="ready", env=..., wrapper=...) runs an Agent for this test.

    The agent file is in `tmp_path`, so relative paths start there.
    """
    agents = request.node.stash.setdefault(_AGENTS, [])
    with contextlib.ExitStack() as stack:

        def start(settings: Settings, wait: str | None = "ready", **options: Any) -> Agent:
            agent = Agent(tmp_path / f"agent-{len(agents) + 1}.yaml", settings, **options)
            agents.append(agent)
            stack.callback(agent.close)
            return agent.start(wait)

        yield start


@pytest.fixture(scope="session")
def ca(tmp_path_factory: pytest.TempPathFactory) -> Authority:
    """Certificates for tests with no control plane, which has its own in `plane.ca`."""
    return Authority(tmp_path_factory.mktemp("ca"))


@pytest.fixture(scope="session")
def plane(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Cluster]:
    """The shared control plane. To stop its API server or give it flags, use `make_plane`."""
    with Cluster(tmp_path_factory.mktemp("plane")) as cluster:
        yield cluster


@pytest.fixture(autouse=True)
def _leave_plane_as_found(request: pytest.FixtureRequest) -> Iterator[None]:
    """Deletes what a test created, but not what fixtures of a wider scope did."""
    if "plane" not in request.fixturenames:
        yield
        return
    cluster = request.getfixturevalue("plane")
    before = len(cluster.created)
    yield
    cluster.stop_scheduler()
    cluster.clean_up(keep=before)


@pytest.fixture
def namespace(plane: Cluster) -> str:
    """A new namespace in the shared control plane."""
    return plane.namespace()


@pytest.fixture
def make_plane(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Callable[..., Cluster]]:
    """make_plane(*apiserver_flags) starts a control plane for this test alone."""
    with contextlib.ExitStack() as stack:
        yield lambda *flags: stack.enter_context(Cluster(tmp_path_factory.mktemp("plane"), flags))
