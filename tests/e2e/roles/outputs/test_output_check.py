"""Outputs: `check` on both sides of the swap, and what is said of content that it refuses."""

import shutil
import signal

import pytest

from harness import hotconf, replace_file, swap_volume, wait_for
from support.outputs import (
    from_volume,
    lines,
    noting,
    outcomes,
    publish,
    visible,
    wait_delivered,
    wait_error,
    wait_files,
    wait_output,
)
from support.programs import Nginx, Service, fetch, wait_serving

SAVED = {"stateDir": "state"}
NOT_BROKEN = ["sh", "-c", '! grep -q broken "$HOTCONF_DIR/a"']
LIVE_NOT_BROKEN = ["sh", "-c", "! grep -qs broken out/a"]
# Each run notes what it looks at, and lasts while there is a file `slow-` and that.
SLOW = ["sh", "-c", 'a=$(cat "$HOTCONF_DIR/a"); echo "$a" >>checks; while [ -e "slow-$a" ]; do sleep 0.02; done']
LAYOUTS = pytest.mark.parametrize("layout", ["linked", "plain", "overwrite"])


@LAYOUTS
@pytest.mark.needs("nginx")
def test_under_a_bare_check_a_typo_is_not_announced_and_its_fix_arrives(start_agent, tmp_path, layout):
    nginx = Nginx(tmp_path)
    agent = start_agent(nginx.settings(layout=layout))
    with nginx.running():
        wait_delivered(agent)
        good = visible(tmp_path / "conf.d")
        nginx.save("hello", "bogus on;")
        assert 'unknown directive "bogus"' in wait_output(agent, state="refused")["lastError"]
        assert visible(tmp_path / "conf.d") == good
        agent.restart()
        wait_output(agent, state="refused")
        assert agent.cli("reload", "--delivered", code=1).stderr.count("bogus") == 1
        assert visible(tmp_path / "conf.d") == good

        nginx.save("mended")
        agent.cli("reload", "--delivered")
        wait_serving(nginx.port, "mended")
        assert agent.status()["outputs"][0]["evidence"] == ["checked"]
    assert "bogus" not in nginx.log()


@pytest.mark.needs("nginx")
def test_a_certificate_and_its_key_rotate_in_two_steps(start_agent, tmp_path, ca):
    nginx, first, second = Nginx(tmp_path), ca.issue_server("first"), ca.issue_server("second")
    shutil.copy(first.cert, tmp_path / "in/cert.pem")
    shutil.copy(first.key, tmp_path / "in/key.pem")
    paths = f"ssl_certificate {tmp_path}/conf.d/cert.pem; ssl_certificate_key {tmp_path}/conf.d/key.pem;"
    nginx.save("$ssl_protocol", paths, listen="ssl")
    agent = start_agent(nginx.settings())
    with nginx.running():
        wait_delivered(agent)
        replace_file(tmp_path / "in/cert.pem", second.cert.read_text())
        wait_output(agent, state="refused")
        assert visible(tmp_path / "conf.d")["cert.pem"] == first.cert.read_text()
        shutil.copy(second.key, tmp_path / "key").rename(tmp_path / "in/key.pem")
        wait_output(agent, state="delivered", written=3)
        assert visible(tmp_path / "conf.d")["cert.pem"] == second.cert.read_text()
        assert fetch(nginx.port, tls=ca.client_context()).startswith("TLS")
    assert "[emerg]" not in nginx.log()


def test_bad_files_in_place_do_not_bar_their_fix(start_agent, tmp_path):
    replace_file(tmp_path / "out/a", "broken")
    agent = start_agent(from_volume(tmp_path, {"a": "good"}, check=LIVE_NOT_BROKEN))
    wait_delivered(agent)
    assert visible(tmp_path / "out") == {"a": "good"}


@LAYOUTS
@pytest.mark.parametrize("state", [SAVED, {}])
@pytest.mark.sanitize
def test_a_crash_during_the_live_check_still_ends_with_the_old_files(start_agent, tmp_path, layout, state):
    check = ["sh", "-c", "grep -qs broken out/a || exit 0; while [ -e slow ]; do sleep 0.02; done; false"]
    agent = start_agent(from_volume(tmp_path, {"a": "good"}, state, layout=layout, check=check))
    (tmp_path / "slow").touch()
    publish(agent, {"a": "broken"})
    wait_files(tmp_path / "out", {"a": "broken"})
    agent.kill()
    (tmp_path / "slow").unlink()
    agent.start()
    wait_output(agent, state="refused")
    assert visible(tmp_path / "out") == {"a": "good"}


def test_what_the_live_check_refused_is_not_put_there_again(start_agent, tmp_path):
    check = {"exec": ["sh", "-c", "cat out/a >>seen; ! grep -qs broken out/a"], "retryAfter": "1ms"}
    repair = {"every": "10ms"}
    agent = start_agent(from_volume(tmp_path, {"a": "good\n"}, SAVED, check=check, repair=repair))
    publish(agent, {"a": "broken\n"})
    wait_output(agent, state="refused")
    agent.restart()
    wait_output(agent, state="refused")
    wait_output(agent, written=publish(agent, {"a": "better\n"}))
    assert lines(tmp_path / "seen").count("broken") == 1


@pytest.mark.parametrize("way", ["rollback", "revert", "edit"])
def test_content_that_is_withdrawn_during_its_check_is_not_delivered(start_agent, tmp_path, way):
    told = noting("calls", "cat out/a >>loaded")
    agent = start_agent(from_volume(tmp_path, {"a": "A"}, check=SLOW, notify=told))
    wait_delivered(agent)
    (tmp_path / "slow-B").touch()
    publish(agent, {"a": "B"})
    wait_for(lambda: "B" in lines(tmp_path / "checks"), "the check to begin")
    last = "C" if way == "edit" else "A"
    agent.cli("rollback", 1) if way == "rollback" else publish(agent, {"a": last})
    agent.cli("wait", "--delivered", "--timeout", "20s")
    assert visible(tmp_path / "out") == {"a": last}
    assert "B" not in (tmp_path / "loaded").read_text()


def test_edits_that_outrun_the_check_are_still_delivered(start_agent, tmp_path):
    agent = start_agent(from_volume(tmp_path, {"a": "0"}, check=["sleep", "0.3"]))
    numbers = iter(range(1, 10_000))
    wait_for(
        lambda: publish(agent, {"a": str(next(numbers))}) and agent.status()["outputs"][0]["written"] > 1,
        "a delivery while the edits go on",
    )


def test_a_trial_goes_on_while_the_newest_content_is_refused(start_agent, tmp_path):
    verify = {"exec": ["sh", "-c", "! grep -q poison out/a"], "timeout": "1h", "interval": "20ms"}
    settings = from_volume(tmp_path, {"a": "good"}, SAVED, check=NOT_BROKEN, verify=verify)
    agent = start_agent(settings)
    wait_delivered(agent)
    wait_output(agent, written=publish(agent, {"a": "poison"}))
    publish(agent, {"a": "broken"})
    wait_output(agent, state="refused")
    agent.stop()
    verify |= {"timeout": "100ms", "probeTimeout": "1m"}
    agent.configure(settings)
    agent.start()
    wait_files(tmp_path / "out", {"a": "good"})
    wait_for(lambda: "undone" in outcomes(agent), "the undoing in the history")
    wait_output(agent, state="refused", written=1)


def test_a_call_stays_owed_while_the_newest_content_is_refused(start_agent, tmp_path):
    notify = {"exec": ["sh", "-c", "[ ! -e down ] && cp out/a loaded"], "retry": {"longest": "50ms"}}
    agent = start_agent(from_volume(tmp_path, {"a": "one"}, SAVED, check=NOT_BROKEN, notify=notify))
    wait_delivered(agent)
    (tmp_path / "down").touch()
    wait_output(agent, written=publish(agent, {"a": "two"}))
    publish(agent, {"a": "broken"})
    wait_error(agent, "check failed")
    agent.restart()
    (tmp_path / "down").unlink()
    wait_for(lambda: lines(tmp_path / "loaded") == ["two"], "the call")


def test_files_of_another_layout_count_while_the_newest_is_refused(start_agent, tmp_path):
    settings = from_volume(tmp_path, {"a": "good"}, SAVED, check=NOT_BROKEN, layout="plain")
    agent = start_agent(settings)
    publish(agent, {"a": "broken"})
    wait_output(agent, state="refused")
    agent.stop()
    settings["outputs"][0]["layout"] = "linked"
    agent.configure(settings)
    agent.start()
    wait_output(agent, state="refused", written=1)
    wait_for((tmp_path / "out/a").is_symlink, "the new layout")
    assert visible(tmp_path / "out") == {"a": "good"}


def test_a_refused_template_fails_wait_and_reload(start_agent, tmp_path):
    replace_file(tmp_path / "t", "good {{k}}")
    render = [{"file": "a", "template": "t"}]
    agent = start_agent(from_volume(tmp_path, {"k": "1"}, render=render, check=NOT_BROKEN))
    replace_file(tmp_path / "t", "broken {{k}}")
    assert "check failed" in agent.cli("reload", code=1).stderr
    assert "check failed" in agent.cli("wait", "--delivered", "--timeout", "1h", code=1).stderr
    agent.cli("wait", "--value", "k=1", "--delivered", "--timeout", "1h", code=1)
    agent.cli("status", "--check", code=1)


def test_a_template_is_watched_and_the_agent_file_is_not(start_agent, tmp_path):
    replace_file(tmp_path / "t", "old {{k}}")
    settings = from_volume(tmp_path, {"k": "1"}, render=[{"file": "a", "template": "t"}])
    agent = start_agent(settings)
    agent.configure({**settings, "outputs": [{"directory": "half-done"}]})
    replace_file(tmp_path / "t", "new {{k}}")
    wait_files(tmp_path / "out", {"a": "new 1"})
    for mistake in ("{{#k}}", "{{gone}}", ""):
        replace_file(tmp_path / "t", mistake)
        agent.wait_status(lambda status: status["degraded"])
        agent.cli("wait", "--delivered", "--timeout", "1h", code=1)
        assert visible(tmp_path / "out") == {"a": "new 1"}
        replace_file(tmp_path / "t", "new {{k}}")
        agent.wait_status(lambda status: not status["degraded"])
    assert not (tmp_path / "half-done").exists()


def test_a_rejected_edit_fails_wait(start_agent, tmp_path):
    replace_file(tmp_path / "a.yaml", "tag: a")
    agent = start_agent({"sources": [{"file": "a.yaml"}], "outputs": [{"directory": "out"}]})
    replace_file(tmp_path / "a.yaml", "tag: [e")
    agent.wait_status(lambda status: status["lastError"])
    assert "a.yaml" in agent.cli("wait", "--delivered", "--timeout", "1h", code=1).stderr
    agent.cli("wait", "--value", "tag=a", "--delivered")


def test_the_history_and_explain_know_of_a_refusal(start_agent, tmp_path):
    files = {"a": "good", "b": "same"}
    agent = start_agent(from_volume(tmp_path, files, SAVED, name="web", check=NOT_BROKEN))
    publish(agent, {**files, "a": "broken"})
    wait_output(agent, state="refused")
    agent.restart()
    wait_output(agent, state="refused")
    assert outcomes(agent) == ["applied", "applied", "refused"]
    assert "web" in agent.cli("history").stdout.splitlines()[-1]
    assert "refused" in agent.cli("explain", "a").stdout
    assert "refused" not in agent.cli("explain", "b").stdout
    got = agent.cli("get", "a")
    assert (got.stdout, "web" in got.stderr) == ("broken\n", True)
    assert "refused" in agent.cli("status").stdout.splitlines()[-1]
    metrics = agent.request("GET", "/metrics").text
    assert 'hotconf_output_state{output="web",state="refused"} 1' in metrics


@pytest.mark.parametrize("gate", ["check", "schema"])
def test_without_a_folder_a_revert_is_announced(start_agent, tmp_path, gate):
    service = Service(tmp_path)
    check = ["sh", "-c", "! grep -q 0 in/app.conf"]
    settings = service.settings(directory=None, verify=None, check=check)
    if gate == "schema":
        replace_file(tmp_path / "schema.yaml", "version: 1\nkeys: {app.conf: {type: int32, min: 1}}")
        settings["schema"] = "schema.yaml"
    service.save("1")
    with service.running("in/app.conf"):
        agent = start_agent(settings)
        wait_delivered(agent)
        service.save("0")
        agent.wait_status(lambda status: status["outputs"][0]["lastError"])
    with service.running("in/app.conf"):
        service.wait_serving("0")
        service.save("1")
        service.wait_serving("1")
        wait_delivered(agent)


def test_without_a_folder_a_rollback_is_not_delivered(start_agent, tmp_path):
    service = Service(tmp_path)
    with service.running("in/app.conf"):
        agent = start_agent(service.settings(directory=None, verify=None))
        service.save("good2")
        service.wait_serving("good2")
        agent.cli("rollback", 1)
        assert wait_error(agent, "cannot reach")["state"] == "failing"
        agent.cli("wait", "--delivered", "--timeout", "100ms", code=1)
        agent.cli("resume")
        wait_delivered(agent)


def test_stopping_during_the_live_check_puts_the_old_files_back(start_agent, tmp_path):
    check = ["sh", "-c", "! grep -qs new out/a || sleep 99"]
    agent = start_agent(from_volume(tmp_path, {"a": "old"}, check=check, stopTimeout="1m"))
    publish(agent, {"a": "new"})
    wait_files(tmp_path / "out", {"a": "new"})
    agent.signal(signal.SIGTERM)
    assert agent.wait_exit() == 0
    assert visible(tmp_path / "out") == {"a": "old"}


def test_once_leaves_no_content_that_the_live_check_refused(start_agent, tmp_path):
    agent = start_agent(from_volume(tmp_path, {"a": "good"}, check=LIVE_NOT_BROKEN))
    agent.stop()
    swap_volume(tmp_path / "in", {"a": "broken"})
    assert "not back yet" not in hotconf("run", "-c", agent.file, "--once", code=1).stderr
    assert visible(tmp_path / "out") == {"a": "good"}
