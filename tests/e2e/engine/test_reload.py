"""What a running agent does with edits, SIGHUP and its sources' options."""

import json
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import Client, free_address, hotconf, hotconf_binary, replace_file, wait_for

HOLD = "ignoring non-reloadable configuration change (restart required to update)"
pytestmark = pytest.mark.sanitize


@pytest.fixture
def app(tmp_path):
    replace_file(tmp_path / "app.yaml", "a: 1\n")
    return tmp_path / "app.yaml"


def pending(agent):
    return [(h["key"], h["running"], h["wanted"]) for h in agent.status()["pendingRestart"]]


def test_a_live_key_applies_and_a_restart_only_one_waits_until_revert_or_restart(start_agent, app):
    agent = start_agent({"schema": "builtin:yunikorn", "sources": [{"file": app}]})
    held = "service: {eventChannelCapacity: 5, volumeBindTimeout: 90s}\n"
    replace_file(app, "a: 2\n" + held)
    values = agent.wait_values({"a": "2"})["values"]
    assert values["service.eventChannelCapacity"] == "1048576"
    assert pending(agent)[0] == ("service.volumeBindTimeout", "10m0s", "1m30s")
    assert [(e["level"], e["config"], e["existing"], e["new"]) for e in agent.log_lines(HOLD)] == [
        ("warn", "service.volumeBindTimeout", "10m0s", "1m30s"),
        ("warn", "service.eventChannelCapacity", 1048576, 5),
    ]
    dump = agent.log_lines("scheduler configuration, pretty print")[-1]["configs"]
    assert dump["service.volumeBindTimeout"] == 600 * 10**9
    assert "wanted 1m30s" in agent.cli("reload", code=3).stdout
    assert len(agent.log_lines(HOLD)) == 4

    replace_file(app, "a: 2\n")
    agent.cli("reload")
    assert (pending(agent), agent.generation()) == ([], 2)
    replace_file(app, held)
    agent.restart()
    assert (pending(agent), agent.values()["service.eventChannelCapacity"]) == ([], "5")


def test_of_many_values_and_holds_the_log_has_what_changed(start_agent, app, tmp_path):
    def write(live, fixed):
        replace_file(app, json.dumps({"live": live, "fixed": dict(enumerate(fixed))}))

    patterns = "patterns: {live: {type: int32}, 'fixed.*': {type: int32, reloadable: false}}"
    write(1, [1] * 150)
    agent = start_agent({"schema": replace_file(tmp_path / "schema.yaml", patterns), "sources": [{"file": app}]})
    write(2, [2] * 150)
    assert agent.wait_log("more changes are held")["count"] == 50
    assert agent.wait_log("scheduler configuration, pretty print")["configs"] == {"live": 2}
    assert (len(agent.log_lines(HOLD)), len(pending(agent))) == (100, 150)


def test_a_bad_edit_changes_nothing_and_is_reported_until_mended(start_agent, app):
    agent = start_agent({"schema": "builtin:yunikorn", "sources": [{"file": app}]})
    replace_file(app, "a: 2\nlog.level: error\nkubernetes.qps: many\n")
    status = agent.wait_status(lambda s: s["lastError"])
    assert (status["ready"], status["degraded"], status["generation"]) == (True, True, 1)
    [logged] = agent.log_lines("Unable to parse configmap entry")
    assert (logged["key"], logged["value"], logged["line"]) == ("kubernetes.qps", "many", 3)
    assert "kubernetes.qps" in agent.cli("status").stdout
    replace_file(app, "a: 1\n")
    status = agent.wait_status(lambda s: not s["lastError"])
    assert (status["degraded"], status["generation"]) == (False, 1)


@pytest.mark.parametrize("text", ["a: [", None])
def test_invalid_or_missing_at_start_exits_1(tmp_path, text):
    if text:
        (tmp_path / "app.yaml").write_text(text)
    done = hotconf("run", tmp_path / "app.yaml", code=1, env={"RUNTIME_DIRECTORY": tmp_path})
    assert "app.yaml" in done.stderr


def test_log_levels_follow_the_entries(start_agent, app):
    agent = start_agent({"sources": [{"file": app}]})
    for text, value in (("a: 2\nlog.config.level: warn\n", "2"), ("a: 3\n", "3")):
        replace_file(app, text)
        agent.wait_values({"a": value})
    assert [event["generation"] for event in agent.log_lines("configuration in force")] == [1, 3]


def test_with_hot_refresh_off_only_a_reload_reads_and_only_a_restart_turns_it_on(start_agent, app):
    agent = start_agent({"sources": [{"file": app}]})
    replace_file(app, "a: 2\nservice.enableConfigHotRefresh: false\n")
    agent.wait_values({"a": "2"})
    replace_file(app, "a: 3\nservice.enableConfigHotRefresh: true\n")
    agent.wait_log("hot-refresh disabled, skipping scheduler configuration update")
    assert agent.values()["a"] == "2"
    agent.signal(signal.SIGHUP)
    agent.wait_values({"a": "3"})
    assert pending(agent) == [("service.enableConfigHotRefresh", "false", "true")]


def test_sighup_adds_and_removes_sources_and_reads_the_schema_again(start_agent, app, tmp_path):
    replace_file(tmp_path / "b.yaml", "b: 90s\n")
    replace_file(tmp_path / "schema.yaml", "version: 1\n")
    agent = start_agent({"schema": "schema.yaml", "sources": [{"file": app}]})
    agent.configure({"schema": "schema.yaml", "sources": [{"file": "b.yaml"}, {"env": {"prefix": "NONE_"}}]})
    agent.signal(signal.SIGHUP)
    agent.wait_values({"a": None, "b": "90s"})
    replace_file(tmp_path / "schema.yaml", "keys: {b: {type: duration}}\n")
    agent.signal(signal.SIGHUP)
    agent.wait_values({"b": "1m30s"})
    replace_file(tmp_path / "b.yaml", "b: 1s\n")
    agent.wait_values({"b": "1s"})


def test_sighup_can_bring_in_a_cluster(start_agent, app, plane, namespace):
    plane.config_map(namespace, "app", {"b": "1"})
    agent = start_agent({"sources": [{"file": app}]})
    agent.configure({"kubernetes": plane.settings(namespace), "sources": [{"configMap": {"name": "app"}}]})
    agent.cli("reload")
    assert agent.values() == {"b": "1"}


def test_a_refused_file_does_not_fix_the_cluster_or_the_lease(start_agent, app, plane, namespace):
    plane.config_map(namespace, "app", {"b": "1"})
    agent = start_agent({"sources": [{"file": app}]})
    sources = [{"configMap": {"name": "app"}}]
    agent.configure({"kubernetes": plane.settings("mistyped"), "sources": sources})
    agent.cli("reload", code=1)
    agent.configure({"kubernetes": plane.settings(namespace), "rollouts": {"lease": "other"}, "sources": sources})
    agent.cli("reload")
    assert (agent.values(), pending(agent)) == ({"b": "1"}, [])


def test_a_change_that_a_refused_reload_took_is_not_lost(start_agent, app):
    settling = {"file": app, "settle": "1h"}
    agent = start_agent({"sources": [settling]})
    replace_file(app, "a: 2\n")
    agent.configure({"sources": [settling, {"file": "gone.yaml"}]})
    agent.cli("reload", code=1)
    agent.wait_values({"a": "2"})


@pytest.mark.parametrize(
    "broken",
    ["sources: [", "sorces: []", "sources: [{file: gone.yaml}]", "sources: [{file: bad.yaml}]"],
)
def test_a_broken_agent_file_changes_nothing_and_stays_reported(start_agent, app, broken):
    replace_file(app.with_name("bad.yaml"), "a: [")
    agent = start_agent({"sources": [{"file": app}]})
    replace_file(agent.file, broken)
    agent.signal(signal.SIGHUP)
    assert agent.wait_status(lambda s: s["lastError"])["generation"] == 1
    replace_file(app, "a: 2\n")
    agent.wait_values({"a": "2"})
    status = agent.status()
    assert status["lastError"] is None and status["problems"][0]["source"] == "the agent file"
    agent.configure(agent.settings)
    agent.cli("reload")
    assert not agent.status()["degraded"]


def test_what_cannot_change_in_the_agent_file_is_held(start_agent, app):
    first, second = free_address(), free_address()
    agent = start_agent({"sources": [{"file": app}], "metrics": {"listen": first}})
    extender = {"listen": free_address(), "unsafe": True}
    agent.configure({"sources": [{"file": app}], "metrics": {"listen": second}, "extender": extender})
    agent.cli("reload", code=3)
    assert {("metrics.listen", first, second), ("extender.listen", None, extender["listen"])} <= set(pending(agent))
    with Client(first) as client:
        assert client.request("GET", "/readyz").status == 200
        assert client.request("GET", "/v1/config").status == 404


def test_a_manual_source_is_read_only_on_request(start_agent, app, tmp_path):
    replace_file(tmp_path / "b.yaml", "b: 1\n")
    agent = start_agent({"sources": [{"file": app, "trigger": "manual"}, {"file": "b.yaml"}]})
    replace_file(app, "a: 2\n")
    agent.wait_status(lambda s: "waiting" in str(s["sources"][0]["notes"]))
    replace_file(tmp_path / "b.yaml", "b: 2\n")
    assert agent.wait_values({"b": "2"})["values"]["a"] == "1"
    agent.cli("reload")
    assert agent.values()["a"] == "2"


def test_a_manual_source_has_nothing_waiting_after_a_revert(start_agent, app):
    agent = start_agent({"sources": [{"file": app, "trigger": "manual"}]})
    replace_file(app, "a: 2\n")
    agent.wait_status(lambda s: "waiting" in str(s["sources"][0]["notes"]))
    replace_file(app, "a: 1\n")
    status = agent.wait_status(lambda s: s["sources"][0]["objects"][0]["state"] == "inForce")
    assert (status["generation"], status["sources"][0]["notes"]) == (1, [])


def test_settle_waits_for_quiet(start_agent, app):
    agent = start_agent({"sources": [{"file": app, "settle": "1h"}]})
    replace_file(app, "a: 2\n")
    agent.wait_status(lambda s: s["sources"][0]["objects"][0]["state"] == "waiting")
    assert agent.values() == {"a": "1"}
    agent.configure({"sources": [{"file": app, "settle": "50ms"}]})
    agent.cli("reload")
    replace_file(app, "a: 3\n")
    agent.wait_values({"a": "3"})


def test_env_and_optional_sources(start_agent, app):
    sources = [{"file": app, "optional": True}, {"env": {"prefix": "APP_"}, "keys": ["X*"]}]
    agent = start_agent({"sources": sources}, env={"APP_X": "a=b", "APP_Y": "1", "X2": "1"})
    assert agent.values() == {"a": "1", "X": "a=b"}
    app.unlink()
    agent.wait_values({"a": None})
    assert not agent.status()["degraded"]


def test_config_waits_while_the_generation_is_the_one_given(start_agent, app):
    agent = start_agent({"sources": [{"file": app}]})
    assert agent.get("/v1/config?after=0")["generation"] == 1
    with ThreadPoolExecutor() as pool:
        polled = pool.submit(agent.get, "/v1/config?after=1")
        agent.cli("reload")
        assert not polled.done()
        replace_file(app, "a: 2\n")
        assert polled.result()["values"] == {"a": "2"}


def test_over_tcp_the_admin_api_only_reads(start_agent, app):
    agent = start_agent({"sources": [{"file": app}], "admin": {"listen": free_address()}})
    assert agent.cli("get", "a").stdout == "1\n"
    assert "only reads" in agent.cli("reload", code=1).stderr
    with Client(agent.admin) as client:
        assert client.request("GET", "/v1/config", headers={"Host": "site.example"}).status == 403


def test_the_commands_find_the_default_socket(app, tmp_path_factory):
    env = {"RUNTIME_DIRECTORY": str(tmp_path_factory.mktemp("run"))}
    with subprocess.Popen([hotconf_binary(), "run", app], env=env, stderr=subprocess.DEVNULL) as agent:
        try:
            wait_for(lambda: hotconf("get", "a", env=env, code=None).stdout == "1\n", "the agent")
            assert json.loads(hotconf("status", "-o", "json", env=env).stdout)["ready"]
        finally:
            agent.terminate()
    assert agent.returncode == 0
