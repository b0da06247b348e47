"""After each fault of the API server or the network, hotconf says so, and then converges."""

import os
import shutil
import signal

import pytest

from harness import Cluster, wait_for
from support.relay import DEBUG, QUICK, Relay, answered, wait_fault, wait_healthy

SOURCES = [{"configMap": {"name": "app"}}]
READ = [{"resources": ["configmaps"], "verbs": ["list", "watch"]}]
IMPATIENT = {"watchTimeout": "1s", "watchGrace": "1s", "requestTimeout": "3s"}
FLOW_CONTROL = "flowcontrol.apiserver.k8s.io/v1"


@pytest.fixture
def relay(plane):
    with Relay(plane.ports["apiserver"]) as started:
        yield started


@pytest.fixture
def relayed(plane, namespace, relay, start_agent, tmp_path):
    """Starts an agent behind the relay, on a ConfigMap with a=1."""

    def start(token=None, timing=None, **settings):
        plane.config_map(namespace, "app", {**DEBUG, "a": "1"})
        path = tmp_path / "kubeconfig"
        kubernetes = relay.settings(plane, namespace, path, token=token or plane.token)
        kubernetes.update(timing or {})
        return start_agent({"kubernetes": kubernetes, "sources": SOURCES, **settings})

    return start


def test_a_half_open_connection_is_noticed_and_replaced(plane, namespace, relay, relayed):
    agent = relayed(timing=IMPATIENT)
    relay.silence()
    plane.config_map(namespace, "app", {"a": "2"})
    age = wait_fault(agent)["ageSeconds"]
    agent.wait_status(lambda status: status["sources"][0]["ageSeconds"] > max(age, 1))
    assert agent.values()["a"] == "1"
    relay.restore()
    wait_healthy(agent, {"a": "2"})


def test_a_deletion_during_a_disconnect_is_seen(plane, namespace, relay, relayed):
    agent = relayed(sources=[{**SOURCES[0], "optional": True}])
    relay.silence()
    plane.delete(f"/api/v1/namespaces/{namespace}/configmaps/app")
    relay.restore()
    relay.cut()
    wait_healthy(agent, {"a": None})


def test_a_relist_is_not_a_change(plane, namespace, relay, relayed, tmp_path):
    hooks = tmp_path / "hooks"
    hook = {"exec": ["sh", "-c", 'cat "$1" >> "$2"', "sh", tmp_path / "out/a", hooks]}
    agent = relayed(outputs=[{"directory": "out", "notify": hook}])

    def edit(value):
        plane.config_map(namespace, "app", {**DEBUG, "a": value})
        wait_for(lambda: hooks.exists() and hooks.read_text().endswith(value), "the hook")
        return hooks.read_text()

    calls = edit("2")
    generation, written = agent.generation(), (tmp_path / "out/a").stat()

    def force_a_list():
        breaks = len(agent.log_lines("out of sync"))
        # A cut between two requests goes unnoticed, so it is repeated until one is not.
        wait_for(lambda: len(agent.log_lines("out of sync")) > breaks or relay.cut(), "a break")
        wait_healthy(agent, {"a": "2"})

    for _ in range(5):
        force_a_list()
    now = (tmp_path / "out/a").stat()
    assert (now.st_ino, now.st_mtime_ns) == (written.st_ino, written.st_mtime_ns)
    assert edit("3") == calls + "3"
    assert agent.generation() == generation + 1
    assert "fieldSelector" not in agent.log_text()


@pytest.mark.parametrize("kept", ["get", "list"])
def test_rights_that_are_lost_and_restored(plane, namespace, relayed, kept):
    account = plane.service_account(namespace, "agent", READ)
    agent = relayed(account.token, {"watchTimeout": "1s"})
    plane.patch(account.role, {"rules": [{**account.role["rules"][0], "verbs": [kept]}]})
    wait_fault(agent, account.user)
    plane.config_map(namespace, "app", {"a": "2"})
    plane.patch(account.role, {"rules": account.role["rules"]})
    wait_healthy(agent, {"a": "2"})


@pytest.fixture(scope="module")
def _own_plane(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("plane")) as cluster:
        yield cluster


@pytest.fixture
def direct(_own_plane, start_agent):
    """A control plane that may be stopped, and a function that starts an agent on a=1 in it."""
    namespace = _own_plane.namespace()
    _own_plane.config_map(namespace, "app", {"a": "1"})

    def start(**timing):
        kubernetes = {**_own_plane.settings(namespace), **QUICK, **timing}
        return start_agent({"kubernetes": kubernetes, "sources": SOURCES})

    return _own_plane, namespace, start


@pytest.mark.kubernetes
def test_a_killed_api_server_shows_at_once(direct):
    cluster, namespace, start = direct
    agent = start(watchTimeout="1h")
    cluster.stop_apiserver(kill=True)
    try:
        assert wait_fault(agent, "cannot connect")["ageSeconds"] >= 0
        assert agent.values()["a"] == "1"
    finally:
        cluster.start_apiserver()
    cluster.config_map(namespace, "app", {"a": "2"})
    wait_healthy(agent, {"a": "2"})


@pytest.mark.kubernetes
@pytest.mark.parametrize("program", ["kube-apiserver", "etcd"])
def test_a_frozen_server_shows_by_the_deadline(direct, program):
    cluster, namespace, start = direct
    agent = start(**IMPATIENT, relistInterval="1s")
    os.kill(cluster.pid(program), signal.SIGSTOP)
    try:
        wait_fault(agent, "timed out")
    finally:
        os.kill(cluster.pid(program), signal.SIGCONT)
    cluster.config_map(namespace, "app", {"a": "2"})
    wait_healthy(agent, {"a": "2"})


@pytest.mark.kubernetes
def test_an_etcd_restored_to_an_older_revision(direct):
    cluster, namespace, start = direct
    cluster.stop("etcd", kill=True)
    shutil.copytree(cluster.dir / "etcd", cluster.dir / "backup")
    cluster.start_etcd()
    agent = start()
    for edit in range(2, 101):
        lost = cluster.config_map(namespace, "app", {"a": str(edit)})
    agent.wait_values({"a": "100"})

    cluster.down()
    shutil.rmtree(cluster.dir / "etcd")
    (cluster.dir / "backup").rename(cluster.dir / "etcd")
    cluster.up()
    wait_healthy(agent, {"a": "1"})
    after = cluster.config_map(namespace, "app", {"a": "after"})
    assert int(after["metadata"]["resourceVersion"]) < int(lost["metadata"]["resourceVersion"])
    wait_healthy(agent, {"a": "after"})


def test_a_version_that_expires_costs_a_list_and_no_change(make_plane, start_agent):
    cluster = make_plane("--watch-cache=false", "--etcd-compaction-interval=1s")
    cluster.config_map("default", "app", {**DEBUG, "a": "1"})
    kubernetes = {**cluster.settings("default"), **QUICK, "watchTimeout": "1s"}
    agent = start_agent({"kubernetes": kubernetes, "sources": SOURCES})
    generation = agent.generation()
    agent.wait_log("watch expired")
    cluster.config_map("default", "app", {"a": "2"})
    wait_healthy(agent, {"a": "2"})
    assert agent.generation() == generation + 1


def test_a_429_is_reported_and_waited_out(plane, namespace, relay, relayed):
    """The priority level has no share of the server, so it refuses requests that overlap."""
    account = plane.service_account(namespace, "agent", READ)
    agent = relayed(account.token, sources=[{**SOURCES[0], "name": f"s{n}"} for n in range(16)])
    limited = {
        "nominalConcurrencyShares": 0,
        "borrowingLimitPercent": 0,
        "limitResponse": {"type": "Reject"},
    }
    everything = {"verbs": ["*"], "apiGroups": ["*"], "resources": ["*"], "namespaces": ["*"]}
    rule = {
        "subjects": [{"kind": "User", "user": {"name": account.user}}],
        "resourceRules": [everything],
    }
    specs = {
        "PriorityLevelConfiguration": {"type": "Limited", "limited": limited},
        "FlowSchema": {"priorityLevelConfiguration": {"name": namespace}, "rules": [rule]},
    }
    for kind, spec in specs.items():
        made = {"apiVersion": FLOW_CONTROL, "kind": kind, "metadata": {"name": namespace}}
        schema = plane.create({**made, "spec": spec})

    def refused():
        agent.cli("reload", code=None)  # All sixteen list at once.
        return answered(agent, 429)

    wait_for(refused, "a 429")
    agent.wait_log("answered 429")
    assert agent.ready()
    plane.delete(schema)
    plane.config_map(namespace, "app", {"a": "2"})
    wait_healthy(agent, {"a": "2"})
