"""explain, history, diff, wait, rollback, resume and release."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import hotconf, replace_file, wait_for

SCHEMA = """\
keys:
  port: {type: int32, default: 80, reloadable: false}
  grace: {type: duration, default: 30s}
"""


@pytest.fixture
def edit(tmp_path):
    """edit(text) saves app.yaml, and edit(text, agent) also waits for the verdict."""
    replace_file(tmp_path / "schema.yaml", SCHEMA)

    def save(text, agent=None):
        before = agent and len(agent.get("/v1/history")["attempts"])
        replace_file(tmp_path / "app.yaml", text)
        if agent:
            agent.wait_status(lambda _: len(agent.get("/v1/history")["attempts"]) > before)

    save("grace: 1s\n")
    return save


SETTINGS = {"schema": "schema.yaml", "stateDir": "state", "sources": [{"file": "app.yaml"}]}


def test_explain_gives_origin_version_overrides_and_what_waits(start_agent, edit, plane, namespace):
    edit("port: 1\n")
    version = plane.config_map(namespace, "app", {"port": "2"})["metadata"]["resourceVersion"]
    sources = [{"file": "app.yaml"}, {"configMap": {"name": "app"}, "name": "live"}]
    agent = start_agent({**SETTINGS, "kubernetes": plane.settings(namespace), "sources": sources})
    newer = plane.config_map(namespace, "app", {"port": "3"})["metadata"]["resourceVersion"]
    agent.wait_status(lambda s: s["pendingRestart"])
    port = json.loads(agent.cli("explain", "port", "-o", "json").stdout)
    assert (port["value"], port["type"], port["default"], port["reloadable"]) == ("2", "int32", "80", False)
    assert port["from"] == {"source": "live", "object": f"configMap {namespace}/app", "version": version}
    assert [(o["value"], o["line"]) for o in port["overrides"]] == [("1", 1)]
    assert (port["pendingRestart"]["wanted"], port["pendingRestart"]["from"]["version"]) == ("3", newer)
    assert "the schema's default" in agent.cli("explain", "grace").stdout
    assert 'the nearest is "port"' in agent.cli("explain", "prot", code=1).stderr


def test_history_and_diff_tell_what_happened(start_agent, edit):
    agent = start_agent(SETTINGS)
    edit("grace: 1s\ndoc: |\n  a\n  b\n", agent)
    edit("grace: soon\n", agent)
    edit("grace: 2s\ndoc: |\n  a\n  c\n", agent)
    edit("grace: 2s\nport: 1\ndoc: |\n  a\n  c\n", agent)
    attempts = json.loads(agent.cli("history", "-o", "json").stdout)["attempts"]
    assert [(a["outcome"], a["generation"]) for a in attempts] == [
        ("applied", 1), ("applied", 2), ("rejected", 2), ("applied", 3), ("held", 3),
    ]  # fmt: skip
    assert '"soon" is not a duration' in agent.cli("history").stdout
    assert agent.cli("diff").stdout == (
        "--- doc (generation 2)\n+++ doc (generation 3)\n@@ -1,2 +1,2 @@\n a\n-b\n+c\ngrace: 1s -> 2s\n"
    )
    assert [(c["key"], c["change"]) for c in agent.get("/v1/diff?from=2&to=1")["changes"]] == [("doc", "removed")]
    assert "from 1 to 3" in agent.cli("diff", 9, code=1).stderr


def test_wait_follows_kubectl_apply(start_agent, edit, plane, namespace):
    def apply(**data):
        manifest = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "app"}, "data": data}
        version = "jsonpath={.metadata.resourceVersion}"
        return plane.kubectl("apply", "-n", namespace, "-f", "-", "-o", version, stdin=json.dumps(manifest))

    def wait(version, code, *more):
        return agent.cli("wait", "--configmap", "app", "--resource-version", version, *more, code=code)

    first = apply(grace="1s")
    agent = start_agent({**SETTINGS, "kubernetes": plane.settings(namespace), "sources": [{"configMap": {"name": "app"}}]})
    wait(apply(grace="2s"), 0)
    assert agent.values()["grace"] == "2s"
    bad = apply(grace="soon")
    assert "not a duration" in wait(bad, 1, "--timeout", "1h").stderr
    assert "port" in wait(apply(grace="3s", port="1"), 3).stdout
    wait(apply(grace="4s"), 0)
    wait(first, 0)
    assert "not a duration" in wait(bad, 1).stderr
    assert "has not seen" in wait(10**12, 1, "--timeout", "100ms").stderr


def test_wait_for_a_value_or_the_digest_that_check_gives(start_agent, edit, tmp_path):
    agent = start_agent(SETTINGS)
    replace_file(tmp_path / "next.yaml", "grace: 90s\n")
    checked = hotconf("check", "next.yaml", "--schema", "schema.yaml", "-o", "json", cwd=tmp_path)
    goals = [("--digest", json.loads(checked.stdout)["digest"]), ("--value", "grace=1.5m"), ("--generation", 2)]
    for goal in goals:
        assert "timed out" in agent.cli("wait", *goal, "--timeout", "50ms", code=1).stderr
    with ThreadPoolExecutor() as pool:
        waits = [pool.submit(agent.cli, "wait", *goal) for goal in goals]
        edit("grace: 90s\nport: 1\n")
        assert [wait.result().stdout for wait in waits] == ["in force\n"] * 3
    agent.cli("wait", "--value", "port=1", code=3)


def test_wait_for_delivery_ends_at_once_when_that_content_is_refused(start_agent, edit):
    output = {"directory": "out", "check": ["grep", "-q", "1s", "{dir}/grace"]}
    agent = start_agent({**SETTINGS, "outputs": [output]})
    edit("grace: 2s\n", agent)
    goal = ("--digest", agent.config()["digest"], "--delivered", "--timeout", "1h")
    assert "check failed" in agent.cli("wait", *goal, code=1).stderr


@pytest.mark.sanitize
def test_a_rollback_is_pinned_through_edits_and_restarts_until_resume(start_agent, edit):
    agent = start_agent(SETTINGS)
    edit("grace: 2s\nextra: 1\n", agent)
    agent.cli("rollback", 1)
    edit("grace: 3s\n")
    agent.cli("reload")
    agent.restart(kill=True)
    assert agent.values() == {"grace": "1s", "port": "80"}
    assert (agent.generation(), agent.status()["pin"]["generation"]) == (3, 1)
    assert "hotconf resume" in agent.cli("status").stdout
    agent.cli("rollback", 7, code=1)

    edit("grace: [")
    agent.cli("reload")
    agent.cli("resume", code=1)
    assert agent.status()["pin"]
    edit("grace: 3s\n")
    agent.cli("reload")
    agent.cli("resume")
    assert (agent.values()["grace"], agent.status()["pin"]) == ("3s", None)


def test_a_rollback_passes_the_restart_gate(start_agent, edit):
    agent = start_agent(SETTINGS)
    agent.stop()
    edit("grace: 2s\nport: 2\n")
    agent.start()
    agent.cli("rollback", 1, code=3)
    assert agent.values() == {"grace": "1s", "port": "2"}
    agent.restart()
    assert agent.values() == {"grace": "1s", "port": "80"}


@pytest.mark.sanitize
def test_under_manual_release_a_hold_outlives_restarts(start_agent, edit):
    agent = start_agent({**SETTINGS, "release": "manual"})
    edit("port: 2\n", agent)
    held = agent.wait_status(lambda s: s["savedGeneration"] == 2)["pendingRestart"]
    agent.restart()
    assert (agent.values()["port"], agent.status()["pendingRestart"]) == ("80", held)
    edit("port: 2\ngrace: [", agent)
    agent.cli("release")
    assert (agent.values()["port"], agent.status()["pendingRestart"]) == ("2", [])
    assert agent.status()["lastError"]


def test_wait_asks_every_source_that_reads_the_object(start_agent, plane, namespace):
    plane.config_map(namespace, "app", {"a": "1", "kubernetes.qps": "50"})
    sources = [
        {"configMap": {"name": "app"}, "keys": [key], "onInvalid": "isolate"}
        for key in ("a", "kubernetes.qps")
    ]
    agent = start_agent({"kubernetes": plane.settings(namespace), "sources": sources})
    edited = plane.config_map(namespace, "app", {"a": "2", "kubernetes.qps": "many"})
    version = edited["metadata"]["resourceVersion"]
    wait_for(lambda: agent.status()["problems"], "the fault")
    assert agent.values() == {"a": "2", "kubernetes.qps": "50"}
    waited = agent.cli("wait", "--configmap", "app", "--resource-version", version, code=1)
    assert "was rejected" in waited.stderr
