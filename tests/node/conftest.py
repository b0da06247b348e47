"""One control plane and one guest, which all the tests share. Run them with `scripts/test node`."""

import os
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import pytest

from rig import images
from rig.guest import Guest
from rig.node import join
from rig.packaging import build_tree, package
from rig.plane import NodePlane

_GUEST = pytest.StashKey[Guest]()


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, Any, None]:
    report = (yield).get_result()
    if report.failed and report.when != "teardown" and _GUEST in item.config.stash:
        report.sections.append(("logs of the guest", item.config.stash[_GUEST].logs()))


@pytest.fixture(scope="session")
def plane(tmp_path_factory: pytest.TempPathFactory) -> Iterator[NodePlane]:
    with NodePlane(tmp_path_factory.mktemp("plane")) as cluster:
        yield cluster


@pytest.fixture(scope="session")
def guest(
    plane: NodePlane, pytestconfig: pytest.Config, tmp_path_factory: pytest.TempPathFactory
) -> Iterator[Guest]:
    image = Path(os.environ["NODE_GUEST"])
    with Guest(image, plane.address, tmp_path_factory.mktemp("guest")) as booted:
        pytestconfig.stash[_GUEST] = booted
        yield booted


@pytest.fixture(scope="session")
def build(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return build_tree(tmp_path_factory.mktemp("build"))


@pytest.fixture(scope="session")
def deb(guest: Guest, build: Path, tmp_path_factory: pytest.TempPathFactory) -> None:
    """The .deb is installed in the guest."""
    made = package("deb", build, tmp_path_factory.mktemp("deb"))
    guest.write("/root/hotconf.deb", made.read_bytes())
    guest.run("dpkg --install /root/hotconf.deb")


@pytest.fixture(scope="session")
def kubelet(
    guest: Guest, plane: NodePlane, build: Path, tmp_path_factory: pytest.TempPathFactory
) -> None:
    """The guest is a ready node, with the images of hotconf, nginx and busybox."""
    folder = tmp_path_factory.mktemp("images")
    archives = [
        images.hotconf_image(package("bundle", build, folder), folder / "hotconf"),
        images.nginx_image(folder / "nginx"),
        images.busybox_image(folder / "busybox"),
    ]
    join(guest, plane, archives)
