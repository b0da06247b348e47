"""Outputs: telling the program, restarting it, and verifying the result."""

import itertools
import os
import secrets
import shutil
import time

import pytest

from harness import hotconf, replace_file, swap_volume, wait_for
from support.outputs import (
    Hook,
    everything_said,
    from_volume,
    lines,
    noting,
    publish,
    running,
    visible,
    wait_delivered,
    wait_error,
    wait_files,
    wait_output,
)

QUICKLY = {"first": "10ms", "longest": "50ms"}
SAVED = {"stateDir": "state"}


@pytest.fixture
def hook():
    with Hook() as listening:
        yield listening


def test_a_program_that_listens_late_gets_the_newest(start_agent, tmp_path):
    hook = Hook()
    agent = start_agent(from_volume(tmp_path, {"a": "1"}, notify={"url": hook.url}))
    publish(agent, {"a": "2"})
    wait_output(agent, written=2, acknowledged=0)
    wait_error(agent, hook.url)
    if os.environ.get("HOTCONF_LONG"):
        time.sleep(120)
    assert agent.ready()
    with hook:
        agent.cli("wait", "--delivered")
    assert len(hook.calls) == 1
    wait_output(agent, acknowledged=2, lastError=None)


@pytest.mark.sanitize
def test_a_hung_hook_holds_up_no_file_and_no_other_hook(start_agent, tmp_path, hook):
    hook.gate.clear()
    notify = [{"url": hook.url, "timeout": "10m"}, noting("same")]
    settings = from_volume(tmp_path, {"a": "1"}, notify=notify)
    settings["outputs"].append({"directory": "other", "notify": noting("others")})
    agent = start_agent(settings)
    hook.wait_calls(1)
    for number in range(2, 6):
        publish(agent, {"a": str(number)})
        wait_files(tmp_path / "out", {"a": str(number)})
    wait_delivered(agent, 1)
    wait_for(lambda: "5" in lines(tmp_path / "same"), "the output's other target")
    assert len(hook.calls) == 1
    assert agent.status()["outputs"][0]["acknowledged"] == 0

    hook.gate.set()
    wait_delivered(agent)
    assert len(hook.calls) == 2  # The one in flight, and one for all that came meanwhile.


def test_after_an_unanswered_call_even_the_old_files_are_announced(start_agent, tmp_path, hook):
    notify = {"url": hook.url, "timeout": "1s", "attempts": 1, "onStart": False}
    agent = start_agent(from_volume(tmp_path, {"a": "1"}, SAVED, notify=notify))
    hook.gate.clear()
    publish(agent, {"a": "2"})
    wait_error(agent, "no attempts left")
    hook.wait_calls(1)
    agent.stop()

    hook.gate.set()
    swap_volume(tmp_path / "in", {"a": "1"})
    agent.start()
    hook.wait_calls(2)
    assert visible(tmp_path / "out") == {"a": "1"}


def test_continuous_change_is_announced_by_the_maximum_delay(start_agent, tmp_path, hook):
    gather = {"quiet": "1h", "maxDelay": "200ms"}
    start_agent(from_volume(tmp_path, {"a": "0"}, notify={"url": hook.url}, gather=gather))
    numbers = itertools.count(1)

    def change() -> bool:
        swap_volume(tmp_path / "in", {"a": str(next(numbers))})
        return len(hook.calls) >= 5

    wait_for(change, "calls while the changes go on")


def test_attempts_run_out_until_a_reload(start_agent, tmp_path, hook):
    hook.status, hook.reply = 500, b"not now"
    notify = {"url": hook.url, "attempts": 3, "retry": QUICKLY}
    agent = start_agent(from_volume(tmp_path, {"a": "1"}, notify=notify))
    wait_error(agent, "answered 500: not now (no attempts left")
    assert len(hook.calls) == 3

    hook.status = 200
    agent.cli("reload")
    wait_delivered(agent)
    assert len(hook.calls) == 4


def test_what_was_delivered_is_not_announced_again(start_agent, tmp_path, hook):
    agent = start_agent(from_volume(tmp_path, {"a": "1"}, SAVED, notify={"url": hook.url}))
    wait_delivered(agent)
    agent.restart()
    wait_delivered(agent)
    assert len(hook.calls) == 1

    agent.stop()
    (tmp_path / "state/outputs/delivery.json").write_text('{"version": 1, "outp')
    agent.start()
    wait_delivered(agent)
    assert len(hook.calls) == 2


def test_entries_of_other_outputs_cause_no_call(start_agent, tmp_path, hook):
    notify = {"url": hook.url, "onStart": False}
    agent = start_agent(from_volume(tmp_path, {"a": "1", "b": "1"}, keys=["a"], notify=notify))
    wait_output(agent, written=publish(agent, {"a": "1", "b": "2"}), acknowledged=2)
    assert hook.calls == []
    wait_output(agent, acknowledged=publish(agent, {"a": "2"}))
    assert len(hook.calls) == 1


def test_a_request_is_as_asked_and_its_credentials_stay_private(start_agent, tmp_path, ca):
    replace_file(tmp_path / "password", "Zq9canary1\r\n")
    replace_file(tmp_path / "token", "Zq9canary2\n")
    with Hook(ca.server) as hook:
        basic = {
            "url": hook.url + "?token=Zq9canary3",
            "method": "PUT",
            "headers": {"X-Reason": "reload"},
            "headerFiles": {"X-Key": "token"},
            "body": '{"all": true}',
            "basicAuth": {"username": "ann", "passwordFile": "password"},
            "status": 202,
            "tls": {"caFile": ca.cert},
            "attempts": 1,
        }
        bearer = {"url": hook.url, "bearerTokenFile": "token", "tls": {"insecureSkipVerify": True}}
        untrusted = {"url": hook.url, "attempts": 1}
        hook.reply = b"you sent Zq9canary1 Zq9canary2 Zq9canary3"
        notify = [basic, bearer, untrusted]
        agent = start_agent(from_volume(tmp_path, {"a": "1"}, notify=notify, notifyInOrder=True))
        assert "answered 200: you sent <redacted>" in wait_error(agent, "certificate")["lastError"]
    first, second = hook.calls
    assert (first.method, first.path) == ("PUT", "/reload?token=Zq9canary3")
    assert first.body == b'{"all": true}'
    assert (first.headers["X-Reason"], first.headers["X-Key"]) == ("reload", "Zq9canary2")
    assert first.credentials == "ann:Zq9canary1"
    assert (second.method, second.headers["Authorization"]) == ("POST", "Bearer Zq9canary2")
    assert "canary" not in everything_said(agent)


def test_a_signal_by_name_reaches_the_master_alone(start_agent, tmp_path):
    program = shutil.copy(shutil.which("sh"), tmp_path / f"{secrets.token_hex(8)}-server")
    notify = {"signal": "SIGUSR1", "process": program.name, "grace": "10m", "retry": QUICKLY}
    agent = start_agent(from_volume(tmp_path, {"a": "1"}, notify=notify))
    wait_error(agent, "no process has that name")
    trap, serve = "trap 'echo $role >>\"$0\"/signalled' USR1", "while :; do sleep 0.05; done"
    script = f"role=master; {trap}; (role=worker; {trap}; {serve}) & {serve}"
    with running(program, "-c", script, tmp_path, log=tmp_path / "log"):
        wait_for(lambda: lines(tmp_path / "signalled"), "the first signal")
        publish(agent, {"a": "2"})
        wait_for(lambda: len(lines(tmp_path / "signalled")) >= 2, "the second signal")
    assert lines(tmp_path / "signalled") == ["master", "master"]


def test_a_signal_by_name_spares_the_check_of_another_output(start_agent, tmp_path):
    program = shutil.copy(shutil.which("sh"), tmp_path / f"{secrets.token_hex(8)}-server")
    script = "trap 'echo $0 >>%s/signalled' USR1; echo $0 >>%s/up; while :; do sleep 0.05; done"
    command = [program, "-c", script % (tmp_path, tmp_path)]
    settings = from_volume(tmp_path, {"a": "1"}, notify={"signal": "USR1", "process": program.name})
    slow = {"exec": [*command, "check"], "timeout": "10m"}
    settings["outputs"].append({"keys": ["b"], "check": slow})
    with running(*command, "program", log=tmp_path / "log"):
        wait_for(lambda: lines(tmp_path / "up"), "the program")
        agent = start_agent(settings, wait="live")
        wait_for(lambda: "check" in lines(tmp_path / "up"), "the check")
        for text in "23":
            before = len(lines(tmp_path / "signalled"))
            publish(agent, {"a": text})
            wait_for(lambda: len(lines(tmp_path / "signalled")) > before, "a signal")
    assert set(lines(tmp_path / "signalled")) == {"program"}


def restartable(tmp_path, **output):
    schema = "version: 1\nkeys: {port: {type: int32, reloadable: false}, text: {type: string}}"
    replace_file(tmp_path / "schema.yaml", schema)
    more = {**SAVED, "schema": "schema.yaml", "release": "manual"}
    restart = {"exec": ["sh", "-c", "[ ! -e down ] && { cat out/port; echo; } >>restarts"]}
    files = {"port": "1", "text": "a"}
    return from_volume(tmp_path, files, more, restart={**restart, "retry": QUICKLY}, **output)


@pytest.mark.sanitize
def test_only_a_restart_only_key_restarts(start_agent, tmp_path):
    agent = start_agent(restartable(tmp_path))
    wait_output(agent, acknowledged=publish(agent, {"port": "1", "text": "b"}))
    assert lines(tmp_path / "restarts") == []

    swap_volume(tmp_path / "in", {"port": "2", "text": "b"})
    agent.wait_values({"port": "2"})
    wait_delivered(agent)
    wait_output(agent, acknowledged=publish(agent, {"port": "2", "text": "c"}))
    assert lines(tmp_path / "restarts") == ["2"]
    assert agent.status()["pendingRestart"] == []


def test_a_restart_that_is_owed_survives_a_crash(start_agent, tmp_path):
    agent = start_agent(restartable(tmp_path))
    agent.restart()  # The first generation is now surely saved.
    (tmp_path / "down").touch()
    swap_volume(tmp_path / "in", {"port": "2", "text": "a"})
    assert wait_error(agent, "restart failed")["acknowledged"] == 1
    agent.kill()
    agent.start()
    wait_error(agent, "restart failed")
    (tmp_path / "down").unlink()
    wait_delivered(agent)
    assert lines(tmp_path / "restarts") == ["2"]


def test_once_restarts_nothing(start_agent, tmp_path):
    agent = start_agent(restartable(tmp_path))
    agent.stop()
    swap_volume(tmp_path / "in", {"port": "2", "text": "b"})
    hotconf("run", "-c", agent.file, "--once")
    assert visible(tmp_path / "out") == {"port": "1", "text": "b"}
    assert lines(tmp_path / "restarts") == []
    agent.start()
    wait_for(lambda: lines(tmp_path / "restarts") == ["2"], "the restart")


def healthy_unless(pattern, **options):
    """A `verify` of a program that is ill while `out` matches, or while there is a file `ill`."""
    probe = f"[ ! -e ill ] && ! grep -qx {pattern} out/*"
    pace = {"timeout": "100ms", "interval": "20ms", "probeTimeout": "1m"}
    return {"exec": ["sh", "-c", probe], **pace, **options}


def test_undoing_a_restart_only_change_restarts_again(start_agent, tmp_path):
    agent = start_agent(restartable(tmp_path, verify=healthy_unless("2")))
    wait_delivered(agent)
    swap_volume(tmp_path / "in", {"port": "2", "text": "a"})
    wait_for(lambda: lines(tmp_path / "restarts") == ["2", "1"], "a restart on the old files")
    swap_volume(tmp_path / "in", {"port": "3", "text": "a"})
    agent.wait_values({"port": "3"})
    wait_delivered(agent)
    assert lines(tmp_path / "restarts") == ["2", "1", "3"]


@pytest.mark.sanitize
def test_undone_content_waits_for_a_change_or_the_operator(start_agent, tmp_path):
    output = {"verify": healthy_unless("bad"), "notify": noting("calls"), "layout": "plain"}
    agent = start_agent(from_volume(tmp_path, {"a": "good"}, SAVED, **output))
    wait_delivered(agent)

    def wait_undone(calls):
        wait_for(lambda: len(lines(tmp_path / "calls")) >= calls, f"call {calls}")
        wait_output(agent, state="undone", written=1, acknowledged=1)
        assert visible(tmp_path / "out") == {"a": "good"}
        assert len(lines(tmp_path / "calls")) == calls

    publish(agent, {"a": "bad"})
    wait_undone(3)
    agent.restart()
    wait_undone(3)
    agent.cli("reload")
    wait_undone(5)
    assert lines(tmp_path / "calls") == ["1", "2", "1", "2", "1"]

    wait_output(agent, acknowledged=publish(agent, {"a": "good"}), lastError=None)


def test_a_program_that_was_ill_already_keeps_the_change(start_agent, tmp_path):
    agent = start_agent(from_volume(tmp_path, {"a": "1"}, verify=healthy_unless("bad")))
    wait_delivered(agent)
    (tmp_path / "ill").touch()
    publish(agent, {"a": "2"})
    output = wait_error(agent, "did not succeed within 100ms")
    assert (output["state"], output["written"], output["acknowledged"]) == ("failing", 2, 1)
    assert agent.log_lines('"verify failed"') == []

    (tmp_path / "ill").unlink()
    wait_output(agent, acknowledged=2, lastError=None)
    assert visible(tmp_path / "out") == {"a": "2"}


def test_a_health_url_must_have_the_text(start_agent, tmp_path, hook):
    hook.reply = b"loading"
    verify = {"url": hook.url, "contains": "ok", "timeout": "50ms", "interval": "20ms"}
    agent = start_agent(from_volume(tmp_path, {"a": "1"}, verify={**verify, "probeTimeout": "1m"}))
    wait_error(agent, 'answered 200 without "ok": loading')
    hook.reply = b"all ok"
    wait_delivered(agent)
    assert {call.method for call in hook.calls} == {"GET"}


def test_health_must_last(start_agent, tmp_path):
    settings = from_volume(tmp_path, {"a": "1"}, verify=healthy_unless("bad", **{"for": "1h"}))
    settings["outputs"][0]["verify"]["exec"][2] += " && cat out/a >>passed"
    agent = start_agent(settings)
    publish(agent, {"a": "2"})
    wait_for(lambda: "22" in "".join(lines(tmp_path / "passed")), "two good probes")
    wait_output(agent, state="verifying", written=2, acknowledged=0)
    (tmp_path / "ill").touch()
    wait_error(agent, "did not keep succeeding for 1h")
    wait_files(tmp_path / "out", {"a": "1"})


def test_a_trial_outlasts_a_second_edit_and_a_crash(start_agent, tmp_path):
    verify = healthy_unless("bad", timeout="1h")
    settings = from_volume(tmp_path, {"a": "good"}, SAVED, verify=verify)
    agent = start_agent(settings)
    wait_delivered(agent)
    wait_output(agent, written=publish(agent, {"a": "bad"}))
    wait_output(agent, written=publish(agent, {"a": "bad", "b": "no help"}))
    agent.kill()
    settings["outputs"][0]["verify"]["timeout"] = "100ms"
    agent.configure(settings)
    agent.start()
    wait_output(agent, state="undone")
    wait_files(tmp_path / "out", {"a": "good"})
