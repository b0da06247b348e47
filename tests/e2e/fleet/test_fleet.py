"""A fleet of real agents on one API server: per-node sources, clocks, reloads and a real nginx."""

import json
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest

from harness import Client, find_program, free_address, hotconf, replace_file, wait_for
from support.fleet import CANARY, NEVER, paced, rollout, shipped_rights, wait_rollout

NGINX = """\
daemon off;
master_process on;
error_log stderr;
pid nginx.pid;
events {}
http {
  access_log off;
  client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp;
  uwsgi_temp_path tmp; scgi_temp_path tmp;
  server { listen %s; include live/a; }
}
"""


@pytest.fixture
def fleet(plane, make_fleet):
    """Of agents with no output."""
    fleet = make_fleet(plane)
    fleet.output, fleet.sources = None, [paced(NEVER)]
    return fleet


def add_with_nginx(fleet, name, stack):
    home, address = fleet.folder / name, free_address()
    replace_file(home / "nginx.conf", NGINX % address)
    fleet.output = {
        "directory": home / "live",
        "check": ["grep", "-q", "^return", "{dir}/a"],
        "notify": {"signal": "HUP", "pidFile": home / "nginx.pid"},
        "verify": {"url": f"http://{address}/", "timeout": "3s", "for": "1s", "interval": "100ms"},
    }
    agent = fleet.add(name, wait="ready")
    agent.health = address
    command = [find_program("nginx"), "-e", "stderr", "-p", home, "-c", home / "nginx.conf"]
    stack.callback(stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL)).terminate)
    agent.cli("wait", "--delivered")
    return agent


def served(agent):
    with Client(agent.health) as client:
        reply = client.request("GET", "/")
    return reply.status, reply.text


def test_an_agent_costs_two_more_watches(fleet):
    fleet.sources = [{**paced([CANARY, {"after": "0s"}]), "when": {"nodeSelector": {}}}]
    agent = fleet.add("a")
    fleet.wait(fleet.edit(a="v2"))

    def watching():
        sockets = [fd for fd in Path(f"/proc/{agent.pid}/fd").iterdir() if "socket" in str(fd.readlink())]
        inodes = {str(fd.readlink())[8:-1] for fd in sockets}
        rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
        port = int(fleet.plane.url.rpartition(":")[2])
        return [row for row in rows if row[9] in inodes and row[2].endswith(f":{port:04X}")]

    assert len(watching()) <= 3 + 2  # Over HTTP/1.1 each watch takes a connection, beside those for writes.


def test_the_clock_survives_a_restart_and_a_newer_edit_replaces_a_waiting_one(fleet):
    (agent,) = fleet.start("late")
    second = fleet.edit(a="v2")
    waiting = wait_rollout(agent, "waiting")
    agent.cli("reload")
    agent.restart(kill=True)
    assert wait_rollout(agent, "waiting") == waiting
    assert (waiting["digest"], agent.values()) == (second, {"a": "v1"})
    assert "hotconf_rollout_due_timestamp_seconds" in agent.request("GET", "/metrics").text
    assert "waits for its wave, due at" in fleet.wait(second, "--timeout", "5s", code=1).stdout

    third = fleet.edit(a="v3")
    newer = agent.wait_status(lambda s: s["sources"][0]["rollout"]["digest"] == third)["sources"][0]
    assert newer["rollout"]["due"] > waiting["due"] and newer["objects"][0]["state"] == "waiting"
    newcomer = fleet.add("canary")
    assert newcomer.values() == {"a": "v3"}
    assert fleet.wait(third, "--min", "50%").stdout.endswith("1 of 2 pods have it\n")


def test_an_operator_halts_and_promotes_and_a_return_skips_the_waves(fleet):
    canary, late = fleet.start("canary", "late")
    first = rollout(late)["digest"]
    second = fleet.edit(a="v2")
    canary.wait_values({"a": "v2"})
    fleet.command("rollout", "halt", "-c", late.file, "--source", "app", "--reason", "errors are up")
    assert wait_rollout(late, "halted")["digest"] == second
    assert "errors are up" in fleet.command("rollout", "status", code=1).stdout
    assert "errors are up" in fleet.wait(second, code=1).stderr

    fleet.command("rollout", "promote", "--source", "app", "--digest", second)
    fleet.wait(second)
    assert fleet.edit(a="v1") == first
    fleet.wait(first)


def test_an_operators_halt_keeps_a_long_record_and_fails_on_a_damaged_one(fleet):
    def halt_beside(record, code):
        metadata = {"name": "hotconf-rollout", "namespace": fleet.namespace}
        metadata["annotations"] = {"hotconf/halts": record}
        fleet.plane.apply({"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": metadata})
        return fleet.command("rollout", "halt", "--source", "app", "--digest", "sha256:" + "f" * 64, code=code)

    older = [{"subject": "app", "digest": f"sha256:{n}"} for n in range(40)]
    halt_beside(json.dumps({"version": 1, "halts": older}), code=0)
    halts = json.loads(fleet.command("rollout", "status", "-o", "json").stdout)["halts"]
    assert (len(halts), halts[-1]["digest"]) == (40, "sha256:" + "f" * 64)
    assert "is damaged" in halt_beside("{", code=1).stderr


def test_an_agent_that_cannot_read_the_lease_does_not_advance(fleet):
    fleet.account = fleet.account_with("blind", shipped_rights(fleet.namespace)[:1])
    agent = fleet.add("a", sources=[paced([{"after": "0s"}])])
    fleet.edit(a="v2")
    wait_rollout(agent, "blocked")
    assert agent.wait_status(lambda s: s["degraded"])["problems"][0]["source"] == "Lease hotconf-rollout"
    assert agent.values() == {"a": "v1"}


@pytest.mark.needs("nginx")
@pytest.mark.parametrize("killed", ["nothing", "agents", "apiserver"])
def test_an_edit_that_breaks_nginx_stops_at_the_canary_and_the_fix_reaches_everyone(plane, make_plane, make_fleet, request, killed):
    if killed == "apiserver":
        plane = make_plane()
    fleet = make_fleet(plane)
    stack = ExitStack()
    request.addfinalizer(stack.close)
    fleet.edit(a="return 200 first;")
    fleet.sources = [paced([CANARY, {"after": "1s"}])]
    canary, late = (add_with_nginx(fleet, name, stack) for name in ("canary", "late"))

    bad = fleet.edit(a="return 500 broken;")
    canary.wait_values({"a": "return 500 broken;"})
    wait_for(lambda: rollout(late)["digest"] == bad, "the later wave to see the edit")
    if killed == "agents":
        canary.restart(kill=True)
        late.restart(kill=True)
    if killed == "apiserver":
        plane.stop_apiserver(kill=True)
        canary.wait_status(lambda s: s["outputs"][0]["state"] == "undone")
        canary.restart()  # The halt that it owes must not be forgotten.
        plane.start_apiserver()
    fleet.wait_halt(bad)
    assert f"halted by {canary.node}: verify failed" in fleet.wait(bad, "--delivered", code=1).stderr
    wait_rollout(late, "halted")
    wait_for(lambda: served(canary) == (200, "first"), "the canary to be undone")
    assert (late.generation(), served(late)) == (1, (200, "first"))

    fleet.wait(fleet.edit(a="return 200 fixed;"), "--delivered")
    assert [served(canary), served(late)] == [(200, "fixed")] * 2


def test_a_relabel_switches_one_nodes_layer(fleet, tmp_path):
    replace_file(tmp_path / "gpu.yaml", "gpu: 1\n")
    sources = [{"configMap": {"name": "app"}}, {"file": "gpu.yaml", "when": {"nodeSelector": {"matchLabels": {"gpu": "yes"}}}}]
    one, other = (fleet.add(name, sources=sources) for name in ("one", "other"))
    assert one.status()["sources"][1]["state"] == "excluded"
    for label, value in (("yes", "1"), (None, None)):
        fleet.plane.patch(f"/api/v1/nodes/{one.node}", {"metadata": {"labels": {"gpu": label}}})
        one.wait_values({"gpu": value})
    other.cli("reload")
    assert (one.generation(), other.generation()) == (3, 1)
    for labels, keys in (("gpu=yes", ["a", "gpu"]), ("gpu=no", ["a"])):
        report = hotconf("check", "-c", one.file, "--node-labels", labels, "-o", "json").stdout
        assert list(json.loads(report)["values"]) == keys


def test_new_options_take_no_change_ahead_of_its_wave(fleet):
    agent = fleet.add("late", sources=[paced([{"after": "1h"}])])
    fleet.edit(a="v2")
    wait_rollout(agent, "waiting")
    agent.configure({**agent.settings, "sources": [{**agent.settings["sources"][0], "keys": ["*"]}]})
    assert "waits for its wave" in agent.cli("reload", code=1).stderr
    assert agent.values() == {"a": "v1"}
    fleet.edit(a="v1")
    wait_rollout(agent, "current")
    agent.cli("reload")


def test_a_held_node_name_has_no_effect(fleet, tmp_path):
    replace_file(tmp_path / "canary.yaml", "canary: 1\n")
    fleet.plane.node(f"{fleet.namespace}-canary", {"canary": "true"})
    plain = [{"configMap": {"name": "app"}}]
    agent = fleet.add("other", sources=plain)
    cluster = {**agent.settings["kubernetes"], "nodeName": f"{fleet.namespace}-canary"}
    only_there = {"file": "canary.yaml", "when": {"nodeSelector": {"matchLabels": {"canary": "true"}}}}
    agent.configure({**agent.settings, "kubernetes": cluster, "sources": [*plain, only_there]})
    agent.cli("reload", code=3)
    assert "canary" not in agent.values()
    agent.restart()
    assert agent.values()["canary"] == "1"


def test_a_schedule_is_checked(tmp_path):
    def check(waves, code):
        output = {"directory": "out", "verify": {"exec": ["true"], "timeout": "30s", "for": "1m"}}
        settings = {"sources": [{"env": {"prefix": "NONE_"}, "rollout": {"waves": waves}}], "outputs": [output]}
        replace_file(tmp_path / "agent.yaml", json.dumps(settings))
        return hotconf("check", "-c", tmp_path / "agent.yaml", code=code).stderr

    assert check([CANARY, {"after": "90s", "verified": 0}], 0) == check([CANARY, {"after": "1s"}], 0) == ""
    assert "the first has none" in check([{"verified": 1}], 1)
    assert "waves[1]: is due 1m0s after the wave before it" in check([CANARY, {"after": "1m", "verified": 0}], 0)
    assert "must end with a wave for all other nodes" in check([CANARY, {"percent": 50}], 1)
