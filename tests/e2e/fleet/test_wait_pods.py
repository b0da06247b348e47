"""`wait --pods` against real agents, each with a Pod and an address of its own."""

import hashlib
import json
import os
import subprocess
from contextlib import ExitStack

import pytest

from harness import find_program, free_port, hotconf, hotconf_binary, replace_file, wait_for
from harness.waiting import DEADLINE_S
from support.outputs import visible
from support.static_pod_nodes import HASTY, Node, toy_manifest

APP = {"name": "app", "configMap": {"name": "app"}}
OTHER = {"name": "other", "configMap": {"name": "other"}}
SECRET = {"name": "app", "secret": {"name": "app"}}
NOTHING_BAD = ["sh", "-c", '! grep -qs bad "$HOTCONF_DIR"/*']
GATES = {
    "refused": {"check": NOTHING_BAD},
    "undone": {"verify": {"exec": NOTHING_BAD, "timeout": "1s", "interval": "100ms"}},
}


class Pods:
    def __init__(self, plane, start_agent, folder, stack):
        self.plane, self.start_agent, self.folder, self.stack = plane, start_agent, folder, stack
        self.namespace, self.port, self.count = plane.namespace(), free_port(), 0
        self.edit({"a": "v1"})
        self.edit({"b": "v1"}, "other")

    def edit(self, data, name="app"):
        self.plane.config_map(self.namespace, name, data)
        return self.digest(data)

    def digest(self, data):
        replace_file(self.folder / "content.json", json.dumps(data))
        report = json.loads(hotconf("check", self.folder / "content.json", "-o", "json").stdout)
        return report["sources"][0]["digest"]

    def add(self, name, sources=(APP,), outputs=(), wait=True, spec=None, **more):
        self.count += 1
        address, node = f"127.0.1.{self.count}", f"{self.namespace}-{name}"
        self.plane.node(node)
        self.plane.pod(self.namespace, name, {"app": "x"}, nodeName=node, **(spec or {}))
        self.plane.patch(f"{self.path(name)}/status", {"status": {"podIP": address}})
        agent = self.start_agent({
            "stateDir": f"{name}-state",
            "kubernetes": {**self.plane.settings(self.namespace), "nodeName": node},
            "metrics": {"listen": f"{address}:{self.port}"},
            "sources": list(sources),
            "outputs": [{"directory": f"{name}-{n}", **output} for n, output in enumerate(outputs or [{}])],
            **more,
        })  # fmt: skip
        if wait:
            agent.cli("wait", "--delivered")
        return agent

    def path(self, name):
        return f"/api/v1/namespaces/{self.namespace}/pods/{name}"

    def arguments(self, *more, source="app"):
        cluster = ("--kubeconfig", self.plane.kubeconfig, "-n", self.namespace)
        asking = ("--port", self.port, "--interval", "100ms")
        return ["wait", "--pods", "app=x", "--source", source, *cluster, *asking, *more]

    def wait(self, *more, source="app", code=0):
        return hotconf(*self.arguments(*more, source=source), "--timeout", "15s", code=code)

    def look(self, *more, source="app"):
        """The reasons of the pods that keep a wait from ending."""

        def reasons():
            done = hotconf(*self.arguments(*more, source=source), "--timeout", "2s", "-o", "json", code=1)
            report = json.loads(done.stdout)
            assert report["reason"].startswith("timed out")
            by_pod = {pod["pod"]: pod["reason"] for pod in report["stragglers"]}
            return "has not been asked yet" not in str(by_pod) and by_pod

        return wait_for(reasons, "a whole round")

    def begin(self, *more, source="app"):
        waiting = Waiting(self.arguments(*more, source=source), self.folder / "wait.log")
        self.stack.callback(waiting.close)
        return waiting


class Waiting:
    """A wait that goes on while the test acts."""

    def __init__(self, arguments, log):
        self.log = log
        with log.open("w") as out:
            self.process = subprocess.Popen([hotconf_binary(), *map(str, arguments)], stdout=out, stderr=out)

    def shows(self, progress):
        def latest():
            assert self.process.poll() is None, self.log.read_text()
            return self.log.read_text().endswith(f"{progress} pods have it\n")

        wait_for(latest, progress)

    def end(self):
        return self.process.wait(DEADLINE_S)

    def close(self):
        self.process.kill()
        self.process.wait()


@pytest.fixture
def pods(plane, start_agent, tmp_path):
    with ExitStack() as stack:
        yield Pods(plane, start_agent, tmp_path, stack)


def wait_output(agent, state):
    agent.wait_status(lambda status: status["outputs"][0]["state"] == state)


def test_the_port_named_hotconf_is_asked_before_any_named_metrics(pods):
    def container(name, port):
        ports = [{"name": name, "containerPort": port}]
        return {"name": name, "image": "never-pulled", "restartPolicy": "Always", "ports": ports}

    sidecars = [container("hotconf", pods.port), container("metrics", free_port())]
    pods.add("injected", spec={"initContainers": sidecars})
    cluster = ("--kubeconfig", pods.plane.kubeconfig, "-n", pods.namespace)
    content = ("--source", "app", "--digest", pods.digest({"a": "v1"}))
    done = hotconf("wait", "--pods", "app=x", *cluster, *content, "--timeout", "15s")
    assert done.stdout.endswith("1 of 1 pods have it\n")


@pytest.mark.parametrize("state", GATES)
def test_content_that_too_many_pods_turned_down_fails_at_once(pods, state):
    strict, _ = pods.add("strict", outputs=[GATES[state]]), pods.add("lax")
    bad = pods.edit({"a": "bad"})
    for _ in ("as it happened", "after a restart"):
        wait_output(strict, state)
        for form in ((), ("--delivered",)):
            done = pods.wait("--digest", bad, *form, code=1)
            assert "1 of 2 pods have rejected, refused or undone it" in done.stderr
            assert f"has {state} it in the output" in done.stdout
        assert pods.wait("--digest", bad, "--min", "50%").stdout.endswith("1 of 2 pods have it\n")
        strict.restart()

    waiting = pods.begin("--digest", pods.digest({"a": "fixed"}), "--delivered")
    waiting.shows("0 of 2")
    pods.edit({"a": "fixed"})
    assert waiting.end() == 0


def test_a_failed_check_counts_without_a_directory(pods, tmp_path):
    agent = pods.add("a")
    agent.configure({**agent.settings, "outputs": [{"check": ["test", "!", "-e", "broken"]}]})
    agent.restart()
    agent.cli("wait", "--delivered")
    (tmp_path / "broken").touch()
    assert "has refused it" in pods.wait("--digest", pods.edit({"a": "v2"}), code=1).stdout


@pytest.mark.parametrize("state", GATES)
def test_one_sources_failure_is_not_laid_on_another(pods, state):
    agent = pods.add("a", [APP, OTHER], [GATES[state]])
    pods.edit({"b": "bad"}, "other")
    wait_output(agent, state)
    pods.wait("--digest", pods.digest({"a": "v1"}), "--delivered")

    good = pods.edit({"a": "v2"})
    agent.wait_values({"a": "v2"})
    wait_output(agent, state)
    assert "an earlier change has failed" in pods.look("--digest", good)["a"]
    assert f"has {state} it" in pods.wait("--digest", pods.digest({"b": "bad"}), source="other", code=1).stdout
    pods.edit({"b": "v1"}, "other")
    pods.wait("--digest", good, "--delivered")


def test_an_output_that_takes_nothing_from_the_source_does_not_count(pods):
    agent = pods.add("a", [APP, OTHER], [{"keys": ["b"], **GATES["refused"]}, {"sources": ["app"]}])
    pods.edit({"b": "bad"}, "other")
    wait_output(agent, "refused")
    pods.wait("--digest", pods.edit({"a": "v2"}), "--delivered")


def test_a_pod_does_not_count_until_its_files_have_the_content(pods, tmp_path):
    pods.add("a", outputs=[{"check": ["sh", "-c", "while test -e slow; do sleep 0.1; done"]}])
    (tmp_path / "slow").touch()
    digest = pods.edit({"a": "v2"})
    assert "does not have it in the output" in pods.look("--digest", digest)["a"]
    (tmp_path / "slow").unlink()
    pods.wait("--digest", digest)
    assert (tmp_path / "a-0/a").read_text() == "v2"


def test_a_restart_only_key_is_held_restarted_or_undone(pods, tmp_path):
    replace_file(tmp_path / "schema.yaml", "version: 1\nkeys:\n  a: {type: string, reloadable: false}\n")
    restarting = {"restart": {"exec": ["sleep", "1"]}, **GATES["undone"]}
    pods.add("restarts", outputs=[restarting], schema="schema.yaml")
    pods.wait("--digest", pods.edit({"a": "v2"}))
    assert "undone it" in pods.wait("--digest", pods.edit({"a": "bad"}), "--delivered", code=1).stderr
    pods.wait("--digest", pods.edit({"a": "v2"}), "--delivered")
    pods.add("holds", schema="schema.yaml")
    assert "needs a restart" in pods.wait("--digest", pods.edit({"a": "v3"}), code=3).stdout


def test_a_removal_or_an_override_is_laid_on_the_source_that_made_it(pods):
    output = {"render": [{"file": "all", "format": "env"}], "check": ["grep", "-qi", "^a=.*v1", "{dir}/all"]}
    pods.add("a", [APP, OTHER], [output])
    overriding = pods.edit({"a": "v2"}, "other")
    assert "has refused it" in pods.wait("--digest", overriding, source="other", code=1).stdout
    pods.wait("--digest", pods.digest({"a": "v1"}), "--delivered")
    pods.wait("--digest", pods.edit({"b": "v1"}, "other"), "--delivered", source="other")
    assert "has refused it" in pods.wait("--digest", pods.edit({}), code=1).stdout


def test_a_static_pod_that_is_not_confirmed_is_not_delivered(pods, tmp_path):
    node = Node(tmp_path / "node", toy_manifest)
    node.edit(v=2)  # No kubelet runs it.
    digest = pods.edit(visible(node.entries))
    pods.add("a", wait=False, staticPods=node.settings(HASTY)["staticPods"])
    assert "halted or blocked" in pods.wait("--digest", digest, "--delivered", code=1).stdout


def test_a_pod_that_loses_the_content_stops_counting(pods):
    early, late = pods.add("early"), pods.add("late", [{**APP, "trigger": "manual"}])
    waiting = pods.begin("--digest", pods.edit({"a": "v2"}), "--delivered")
    waiting.shows("1 of 2")
    early.cli("rollback", "1")
    waiting.shows("0 of 2")
    late.cli("reload")
    waiting.shows("1 of 2")
    early.cli("resume")
    assert waiting.end() == 0


def test_a_terminating_pod_with_the_old_files_is_waited_for(pods):
    pods.add("new")
    pods.add("old", [{**APP, "trigger": "manual"}])
    pods.plane.call("DELETE", pods.path("old"), {"gracePeriodSeconds": 600})
    digest = pods.edit({"a": "v2"})
    assert pods.look("--digest", digest)["old"].startswith("is terminating, and has sha256:")
    waiting = pods.begin("--digest", digest)
    waiting.shows("1 of 2")
    pods.plane.call("DELETE", pods.path("old"), {"gracePeriodSeconds": 0})
    assert waiting.end() == 0


@pytest.mark.parametrize("pace", [{}, {"rollout": {"waves": [{"after": "0s"}]}}], ids=["unpaced", "paced"])
def test_a_secret_is_named_by_the_agent_file(pods, pace):
    pods.plane.secret(pods.namespace, "app", {"a": "hunter-one"})
    pods.add("prompt", [{**SECRET, **pace}])
    late = pods.add("late", [{**SECRET, **pace, "trigger": "manual"}])
    pods.wait("-c", late.file)
    pods.plane.secret(pods.namespace, "app", {"a": "hunter-two"})
    waiting = pods.begin("-c", late.file, "--delivered")
    waiting.shows("1 of 2")
    pods.plane.secret(pods.namespace, "app", {"a": "hunter-two"}, annotations={"synced": "now"})
    late.cli("reload")
    assert waiting.end() == 0

    metrics = late.request("GET", "/metrics").text
    for telltale in ("hunter", hashlib.sha256(b"hunter-two").hexdigest(), pods.digest({"a": "hunter-two"})):
        assert telltale not in metrics


def test_a_later_edit_of_a_secret_is_other_content(pods):
    pods.plane.secret(pods.namespace, "app", {"a": "one"})
    agent = pods.add("a", [{**SECRET, "trigger": "manual"}])
    pods.add("prompt", [SECRET])
    pods.plane.secret(pods.namespace, "app", {"a": "two"})
    waiting = pods.begin("-c", agent.file)
    waiting.shows("1 of 2")
    pods.plane.secret(pods.namespace, "app", {"a": "three"})
    agent.cli("reload")
    waiting.shows("0 of 2")


def test_a_paced_secret_is_named_by_its_rollouts_digest(pods):
    pods.plane.secret(pods.namespace, "app", {"a": "one"})
    agent = pods.add("a", [{**SECRET, "rollout": {"waves": [{"after": "1h"}]}}])
    taken = agent.status()["sources"][0]["rollout"]["digest"]
    pods.wait("--digest", taken, "--delivered")
    agent.cli("wait", "--source", "app", "--digest", taken)
    pods.plane.secret(pods.namespace, "app", {"a": "two"})
    status = agent.wait_status(lambda status: status["sources"][0]["rollout"]["state"] == "waiting")
    assert list(pods.look("--digest", status["sources"][0]["rollout"]["digest"])) == ["a"]


def test_a_secret_that_is_undone_fails_at_once(pods):
    pods.plane.secret(pods.namespace, "app", {"a": "one"})
    agent = pods.add("a", [SECRET], [GATES["undone"]])
    pods.plane.secret(pods.namespace, "app", {"a": "bad"})
    assert "rejected, refused or undone it" in pods.wait("-c", agent.file, "--delivered", code=1).stderr
    wait_output(agent, "undone")
    assert "has undone it" in pods.wait("-c", agent.file, "--delivered", code=1).stdout


def test_invalid_content_fails_at_once_and_what_it_holds_up_does_not(pods, tmp_path):
    replace_file(tmp_path / "schema.yaml", "version: 1\nkeys:\n  a: {type: string, enum: [v1, v2]}\n  b: {type: string}\n")
    agent = pods.add("a", [APP, OTHER], schema="schema.yaml")
    pods.edit({"a": "bad"})
    assert "has rejected it as invalid" in pods.wait("-c", agent.file, code=1).stdout
    pods.edit({"b": "v2"}, "other")
    assert list(pods.look("-c", agent.file, source="other")) == ["a"]


def test_a_file_with_secrets_cannot_be_named(pods, tmp_path):
    replace_file(tmp_path / "private.yaml", "a: one\n")
    agent = pods.add("a", [{"name": "app", "file": "private.yaml", "sensitive": True}])
    assert "has secrets and is no ConfigMap or Secret" in pods.wait("-c", agent.file, code=1).stderr


def test_kubectl_runs_it_as_a_plugin(pods, tmp_path):
    (tmp_path / "kubectl-hotconf").symlink_to(hotconf_binary())
    plane = pods.plane
    kubeconfig = plane.write_kubeconfig(tmp_path / "kubeconfig", {"token": plane.token}, pods.namespace)

    def kubectl(*arguments):
        env = {"PATH": f"{tmp_path}{os.pathsep}{os.defpath}", "KUBECONFIG": str(kubeconfig)}
        command = [find_program("kubectl"), "hotconf", *map(str, arguments)]
        return subprocess.run(command, env=env, capture_output=True, text=True, timeout=DEADLINE_S, check=False)

    agent = pods.add("a", [{**APP, "rollout": {"waves": [{"after": "0s"}]}}])
    assert kubectl("wait", "--pods", "app=x", "--port", pods.port, "-c", agent.file, "--source", "app").returncode == 0
    assert kubectl("rollout", "halt", "-c", agent.file, "--source", "app", "--reason", "on a hunch").returncode == 0
    assert "on a hunch" in kubectl("rollout", "status").stdout
    for flags in (["-n", pods.namespace], [f"-n={pods.namespace}"], ["--context=test"]):
        assert "on a hunch" in kubectl(*flags, "rollout", "status").stdout
        assert "on a hunch" in kubectl("rollout", *flags, "status").stdout
    assert "on a hunch" not in kubectl("-n", "default", "rollout", "status").stdout
    assert "kubectl hotconf rollout status" in kubectl("rollout", "status", "--help").stdout
