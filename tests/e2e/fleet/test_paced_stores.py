"""Fleets that follow etcd or Consul, whose secrets have no UID to be known by."""

import pytest

from support.fleet import NEVER, rollout, wait_rollout
from support.outputs import visible, wait_files
from support.stores import Consul, Etcd


@pytest.fixture(params=[pytest.param(kind, marks=pytest.mark.needs(kind)) for kind in ("etcd", "consul")])
def store(request, fleet, tmp_path_factory):
    with {"etcd": Etcd, "consul": Consul}[request.param](tmp_path_factory.mktemp("store")) as server:
        server.write({"app/a": "first"})
        fleet.sources = [server.source(prefix="app/") | {"name": "app", "sensitive": True, "rollout": {"waves": NEVER}}]
        yield server


def test_a_secret_waits_for_its_wave_and_is_taken_back_if_it_harms(fleet, store):
    canary, rest = fleet.start("canary", "rest")
    store.write({"app/a": "second"})
    wait_files(canary.live, {"a": "second"})
    assert wait_rollout(rest, "waiting")["digest"] == rollout(canary)["digest"]

    store.write({"app/a": "bad"})
    wait_rollout(rest, "halted")
    assert visible(rest.live) == {"a": "first"}
    assert not rest.program.ever_had("second") and not rest.program.ever_had("bad")


def test_a_start_knows_a_secret_by_the_same_digest_whatever_else_the_store_has_written(fleet, store):
    (rest,) = fleet.start("rest")
    digest = rollout(rest)["digest"]
    rest.kill()
    store.write({"other/a": "1"})
    rest.start()
    assert wait_rollout(rest, "current")["digest"] == digest
    assert not rest.status()["degraded"]
