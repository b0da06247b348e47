"""A fleet of real agents on one API server: per-node sources, waves, halts and `wait --pods`."""

import hashlib
import json
import subprocess
from datetime import UTC, datetime
from pathlib import Path

import pytest

from harness import Client, find_program, free_address, free_port, hotconf, replace_file, wait_for

CANARY = {"nodeSelector": {"matchLabels": {"canary": "true"}}}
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
  server { listen %s; include live/app.conf; }
}
"""
# All that an agent needs, as docs/fleets.md gives it.
RIGHTS = [
    {"resources": ["configmaps", "nodes"], "verbs": ["list", "watch"]},
    {"apiGroups": ["coordination.k8s.io"], "resources": ["leases"], "verbs": ["create"]},
    {
        "apiGroups": ["coordination.k8s.io"],
        "resources": ["leases"],
        "resourceNames": ["hotconf-rollout"],
        "verbs": ["get", "list", "watch", "update"],
    },
]


def percentile(node):
    return int(hashlib.sha256(node.encode()).hexdigest()[:8], 16) % 100


def rollout(agent):
    return agent.status()["sources"][0]["rollout"]


def wait_rollout(agent, state):
    status = agent.wait_status(lambda s: s["sources"][0]["rollout"]["state"] == state)
    return status["sources"][0]["rollout"]


class Fleet:
    """Agents that follow the ConfigMap `app`, each with a Node, a Pod and an address of its own."""

    def __init__(self, plane, start_agent, folder):
        self.plane, self.start_agent, self.folder = plane, start_agent, folder
        self.namespace = plane.namespace()
        self.account = plane.service_account(self.namespace, "agent", RIGHTS, cluster_wide=True)
        self.port = free_port()
        self.agents, self.programs = {}, []
        self.edit("first")

    def edit(self, text, status=200):
        """Returns the content's digest, as a pipeline would learn it."""
        data = {"app.conf": f"return {status} {text};"}
        self.plane.config_map(self.namespace, "app", data)
        replace_file(self.folder / "content.json", json.dumps(data))
        report = json.loads(hotconf("check", self.folder / "content.json", "-o", "json").stdout)
        return report["sources"][0]["digest"]

    def add(self, name, waves, canary=False, nginx=False, **more):
        node = f"{self.namespace}-{name}"
        address = f"127.0.1.{len(self.agents) + 1}"
        self.plane.node(node, {"canary": "true"} if canary else {})
        ports = [{"name": "metrics", "containerPort": self.port}]
        containers = [{"name": "hotconf", "image": "never-pulled", "ports": ports}]
        pod = self.plane.pod(self.namespace, name, {"app": "proxy"}, nodeName=node, containers=containers)
        self.plane.patch(f"/api/v1/namespaces/{self.namespace}/pods/{name}/status", {"status": {"podIP": address}})
        home = self.folder / pod["metadata"]["name"]
        home.mkdir()
        cluster = self.plane.settings(self.namespace, self.account)
        settings = {
            "stateDir": home / "state",
            "kubernetes": {**cluster, "nodeName": node, "retryDelay": "100ms", "maxRetryDelay": "500ms"},
            "metrics": {"listen": f"{address}:{self.port}"},
            "sources": [{"name": "app", "configMap": {"name": "app"}, "rollout": {"waves": waves}}],
            **more,
        }
        health = free_address()
        if nginx:
            replace_file(home / "nginx.conf", NGINX % health)
            settings["outputs"] = [{
                "directory": home / "live",
                "check": ["grep", "-q", "^return", "{dir}/app.conf"],
                "notify": {"signal": "HUP", "pidFile": home / "nginx.pid"},
                "verify": {"url": f"http://{health}/", "timeout": "3s", "for": "1s", "interval": "100ms"},
            }]  # fmt: skip
        agent = self.agents[name] = self.start_agent(settings)
        agent.node, agent.health = node, health
        if nginx:
            command = [find_program("nginx"), "-e", "stderr", "-p", home, "-c", home / "nginx.conf"]
            self.programs.append(subprocess.Popen(command, stderr=subprocess.DEVNULL))
            agent.cli("wait", "--delivered")
        return agent

    def command(self, *arguments, code=0):
        return hotconf(*arguments, "--kubeconfig", self.plane.kubeconfig, "-n", self.namespace, code=code)

    def wait(self, digest, *more, code=0):
        goal = ("--pods", "app=proxy", "--source", "app", "--digest", digest, "--interval", "100ms")
        return self.command("wait", *goal, *more, code=code)

    def close(self):
        for program in self.programs:
            program.terminate()
            program.wait()


@pytest.fixture
def make_fleet(start_agent, tmp_path):
    fleets = []
    yield lambda plane: fleets.append(Fleet(plane, start_agent, tmp_path)) or fleets[-1]
    for fleet in fleets:
        fleet.close()


@pytest.fixture
def fleet(plane, make_fleet):
    return make_fleet(plane)


def served(agent):
    with Client(agent.health) as client:
        reply = client.request("GET", "/")
    return reply.status, reply.text


def seconds_between(earlier, later):
    return (datetime.fromisoformat(later) - datetime.fromisoformat(earlier)).total_seconds()


def test_a_good_edit_reaches_30_agents_wave_by_wave_with_no_write(fleet):
    waves = [CANARY, {"percent": 40, "after": "2s"}, {"after": "4s"}]
    agents = [fleet.add(f"n{i}", waves, canary=i < 2) for i in range(30)]
    edited = datetime.now(UTC).isoformat()
    digest = fleet.edit("second")
    assert fleet.wait(digest).stdout == "30 of 30 pods have it\n"
    for index, agent in enumerate(agents):
        wave = 1 if index < 2 else 2 if percentile(agent.node) < 40 else 3
        assert agent.status()["sources"][0]["digest"] == digest
        assert rollout(agent)["wave"] == wave
        taken = agent.get("/v1/history")["attempts"][-1]["time"]
        assert seconds_between(edited, taken) >= 2 * (wave - 1) - 0.001
    assert fleet.plane.get(f"/apis/coordination.k8s.io/v1/namespaces/{fleet.namespace}/leases")["items"] == []


def test_an_agent_costs_two_more_watches(fleet):
    agent = fleet.add("a", [CANARY, {"after": "0s"}])
    sources = [{**agent.settings["sources"][0], "when": {"nodeSelector": {}}}]
    agent.configure({**agent.settings, "sources": sources})
    agent.restart()
    fleet.wait(fleet.edit("second"))

    def watching():
        sockets = [fd for fd in Path(f"/proc/{agent.pid}/fd").iterdir() if "socket" in str(fd.readlink())]
        inodes = {str(fd.readlink())[8:-1] for fd in sockets}
        rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
        port = int(fleet.plane.url.rpartition(":")[2])
        return [row for row in rows if row[9] in inodes and row[2].endswith(f":{port:04X}")]

    assert len(watching()) <= 3  # Over HTTP/1.1, each watch takes a connection.


def test_the_clock_survives_a_restart_and_a_newer_edit_replaces_a_waiting_one(fleet):
    agent = fleet.add("late", [CANARY, {"after": "1h"}])
    assert "newest was taken" in agent.cli("status").stdout
    second = fleet.edit("second")
    waiting = wait_rollout(agent, "waiting")
    agent.cli("reload")
    agent.restart(kill=True)
    assert wait_rollout(agent, "waiting") == waiting
    assert (waiting["digest"], agent.values()) == (second, {"app.conf": "return 200 first;"})
    assert "hotconf_rollout_due_timestamp_seconds" in agent.request("GET", "/metrics").text
    assert "waits for its wave, due at" in fleet.wait(second, "--timeout", "5s", code=1).stdout

    third = fleet.edit("third")
    newer = agent.wait_status(lambda s: s["sources"][0]["rollout"]["digest"] == third)["sources"][0]
    assert newer["rollout"]["due"] > waiting["due"] and newer["objects"][0]["state"] == "waiting"
    newcomer = fleet.add("new", [CANARY, {"after": "1h"}])
    assert newcomer.values() == {"app.conf": "return 200 third;"}
    assert fleet.wait(third, "--min", "50%").stdout.endswith("1 of 2 pods have it\n")


def test_an_operator_halts_and_promotes_and_a_return_skips_the_waves(fleet):
    waves = [CANARY, {"after": "1h"}]
    canary, late = fleet.add("canary", waves, canary=True), fleet.add("late", waves)
    first = rollout(late)["digest"]
    second = fleet.edit("second")
    canary.wait_values({"app.conf": "return 200 second;"})
    done = fleet.command("rollout", "halt", "-c", late.file, "--source", "app", "--reason", "errors are up")
    assert f"the Lease {fleet.namespace}/hotconf-rollout is new" in done.stderr
    assert wait_rollout(late, "halted")["digest"] == second
    assert "errors are up" in fleet.command("rollout", "status").stdout
    assert "errors are up" in fleet.wait(second, code=1).stderr

    fleet.command("rollout", "promote", "--source", "app", "--digest", second)
    fleet.wait(second)
    assert fleet.edit("first") == first
    fleet.wait(first)


def test_an_operators_halt_keeps_a_long_record_and_fails_on_a_damaged_one(fleet):
    def halt_beside(record, code):
        metadata = {"name": "hotconf-rollout", "namespace": fleet.namespace}
        metadata["annotations"] = {"hotconf/halts": record}
        fleet.plane.apply({"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": metadata})
        return fleet.command("rollout", "halt", "--source", "app", "--digest", "sha256:new", code=code)

    older = [{"subject": "app", "digest": f"sha256:{n}"} for n in range(40)]
    halt_beside(json.dumps({"version": 1, "halts": older}), code=0)
    halts = json.loads(fleet.command("rollout", "status", "-o", "json").stdout)["halts"]
    assert (len(halts), halts[-1]["digest"]) == (40, "sha256:new")
    assert "is damaged" in halt_beside("{", code=1).stderr


def test_an_agent_that_cannot_read_the_lease_does_not_advance(fleet):
    fleet.account = fleet.plane.service_account(fleet.namespace, "blind", RIGHTS[:1], cluster_wide=True)
    agent = fleet.add("a", [{"after": "0s"}])
    fleet.edit("second")
    wait_rollout(agent, "blocked")
    assert agent.wait_status(lambda s: s["degraded"])["problems"][0]["source"] == "Lease hotconf-rollout"
    assert agent.values() == {"app.conf": "return 200 first;"}


@pytest.mark.needs("nginx")
@pytest.mark.parametrize("killed", ["nothing", "agents", "apiserver"])
def test_an_edit_that_breaks_nginx_stops_at_the_canary_and_the_fix_reaches_everyone(plane, make_plane, make_fleet, killed):
    if killed == "apiserver":
        plane = make_plane()
    fleet = make_fleet(plane)
    waves = [CANARY, {"after": "12s"}]
    options = {"nginx": True, "rollouts": {"grace": "8s"}}
    canary, late = fleet.add("canary", waves, canary=True, **options), fleet.add("late", waves, **options)

    bad = fleet.edit("broken", status=500)
    canary.wait_values({"app.conf": "return 500 broken;"})
    wait_for(lambda: rollout(late)["digest"] == bad, "the later wave to see the edit")
    if killed == "agents":
        canary.restart(kill=True)
        late.restart(kill=True)
    if killed == "apiserver":
        plane.stop_apiserver(kill=True)
        canary.wait_status(lambda s: s["outputs"][0]["state"] == "undone")
        canary.restart()  # The halt that it owes must not be forgotten.
        plane.start_apiserver()
    assert f"halted by {canary.node}: verify failed" in fleet.wait(bad, "--delivered", code=1).stderr
    wait_rollout(late, "halted")
    wait_for(lambda: served(canary) == (200, "first"), "the canary to be undone")
    assert (late.generation(), served(late)) == (1, (200, "first"))

    fleet.wait(fleet.edit("fixed"), "--delivered")
    assert [served(canary), served(late)] == [(200, "fixed")] * 2


def test_a_relabel_switches_one_nodes_layer(fleet, tmp_path):
    replace_file(tmp_path / "gpu.yaml", "gpu: 1\n")
    sources = [{"configMap": {"name": "app"}}, {"file": "gpu.yaml", "when": {"nodeSelector": {"matchLabels": {"gpu": "yes"}}}}]
    one, other = (fleet.add(name, [], sources=sources) for name in ("one", "other"))
    assert one.status()["sources"][1]["state"] == "excluded"
    for label, value in (("yes", "1"), (None, None)):
        fleet.plane.patch(f"/api/v1/nodes/{one.node}", {"metadata": {"labels": {"gpu": label}}})
        one.wait_values({"gpu": value})
    other.cli("reload")
    assert (one.generation(), other.generation()) == (3, 1)
    for labels, keys in (("gpu=yes", ["app.conf", "gpu"]), ("gpu=no", ["app.conf"])):
        report = hotconf("check", "-c", one.file, "--node-labels", labels, "-o", "json").stdout
        assert list(json.loads(report)["values"]) == keys


def test_new_options_take_no_change_ahead_of_its_wave(fleet):
    agent = fleet.add("late", [{"after": "1h"}])
    fleet.edit("second")
    wait_rollout(agent, "waiting")
    agent.configure({**agent.settings, "sources": [{**agent.settings["sources"][0], "keys": ["*"]}]})
    assert "waits for its wave" in agent.cli("reload", code=1).stderr
    assert agent.values() == {"app.conf": "return 200 first;"}
    fleet.edit("first")
    wait_rollout(agent, "current")
    agent.cli("reload")


def test_a_held_node_name_has_no_effect(fleet, tmp_path):
    replace_file(tmp_path / "canary.yaml", "canary: 1\n")
    fleet.plane.node(f"{fleet.namespace}-canary", {"canary": "true"})
    plain = [{"configMap": {"name": "app"}}]
    agent = fleet.add("other", [], sources=plain)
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

    assert check([CANARY, {"after": "90s"}], 0) == ""
    assert "waves[1]: is due 1m0s after the wave before it" in check([CANARY, {"after": "1m"}], 0)
    assert "must end with a wave for all other nodes" in check([CANARY, {"percent": 50}], 1)
