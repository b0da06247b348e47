"""`hotconf exec`: the program's start, signals and end, and changes that it dies of."""

import json
import os
import pty
import random
import select
import signal
import subprocess
import time
from pathlib import Path

import pytest

from harness import hotconf, hotconf_binary, replace_file, swap_volume, wait_for
from support.outputs import everything_said, outcomes, publish, wait_delivered, wait_output
from support.programs import Nginx, wait_serving
from support.supervised import Program, children_of, is_gone

HUP = {"signal": "HUP", "child": True}
RESTART = {"child": True}
AS_PROCESS_1 = ["unshare", "--map-root-user", "--pid", "--kill-child"]


@pytest.fixture
def program(tmp_path):
    return Program(tmp_path)


@pytest.fixture
def supervise(launch, program, tmp_path):
    """The program, with a volume `in` as its source. A death is a change's for a minute."""

    def run(outputs=None, files=None, flags=(), options=(), more=None, trial="1m", **how):
        swap_volume(tmp_path / "in", files or {"mode": "one"})
        settings = {"sources": [{"directory": "in"}], **(more or {})}
        if outputs:
            settings["outputs"] = [{"directory": "live", **output} for output in outputs]
        words = ["exec", "-c", "FILE", "--trial", trial, *flags, "--", *program.command(*options)]
        return launch(words, settings, **how)

    return run


def run_to_end(tmp_path, *words, **how):
    replace_file(tmp_path / "app.yaml", "a: 1\n")
    file = replace_file(tmp_path / "agent.yaml", "sources: [{file: app.yaml}]\n")
    return hotconf("exec", "-c", file, "--admin", f"unix:{tmp_path}/s", *words, **how)


def gate(name):
    """A check that passes once the file `name` is there."""
    return ["sh", "-c", f"touch asked; until test -e {name}; do sleep 0.02; done"]


@pytest.mark.sanitize
@pytest.mark.needs("unshare")
@pytest.mark.parametrize("proc", [["--mount-proc"], []], ids=["own proc", "outer proc"])
def test_as_process_1(supervise, program, tmp_path, proc):
    orphans = ["sh", "-c", "for i in 1 2 3 4 5; do (sleep 0.01 &); done"]
    outputs = [{"notify": [HUP, {"exec": orphans}]}, {"directory": "late", "check": gate("go")}]
    wrapper = [*AS_PROCESS_1, *proc]
    agent = supervise(outputs, wait="live", wrapper=wrapper, env={"TERM_CODE": "42"}, trial="0s")
    wait_for((tmp_path / "asked").exists)
    wait_output(agent, written=1)
    assert program.events() == [] and not agent.ready()
    (tmp_path / "go").touch()
    program.wait("start one")
    publish(agent, {"mode": "two"})
    program.wait("start one", "reload two")
    wait_delivered(agent)
    wait_delivered(agent, 1)
    [first] = children_of(agent.pid)
    assert Path(f"/proc/{first}/status").read_text().split("NSpid:")[1].split("\n")[0].endswith("\t1")
    wait_for(lambda: len(children_of(first)) == 1, "the orphans to be reaped")
    os.kill(first, signal.SIGTERM)
    assert agent.wait_exit() == 42
    assert program.events()[2:] == ["TERM"]


@pytest.mark.needs("unshare")
def test_a_changed_secret_restarts_it_once(supervise, program, tmp_path):
    swap_volume(tmp_path / "secret", {"db.password": "canary-1"})
    sources = [{"directory": "in"}, {"directory": "secret", "sensitive": True}]
    more = {"sources": sources, "stateDir": "state"}
    wrapper = [*AS_PROCESS_1, "--mount-proc"]
    agent = supervise(flags=["--env"], options=["deaf"], more=more, trial="200ms", wrapper=wrapper)
    [first] = children_of(agent.pid)
    assert program.wait("start one")["env"]["DB_PASSWORD"] == "canary-1"

    swap_volume(tmp_path / "secret", {"db.password": "canary-1"})
    agent.configure({"sources": [*sources, {"file": "no.yaml", "optional": True}], "stateDir": "state"})
    os.kill(first, signal.SIGHUP)
    agent.wait_status(lambda status: len(status["sources"]) == 3)
    agent.cli("reload", "--delivered")
    assert program.events() == ["start one"]

    swap_volume(tmp_path / "secret", {"db.password": "canary-2"})
    assert program.wait("start one", "TERM", "start one")["env"]["DB_PASSWORD"] == "canary-2"
    agent.cli("reload", "--delivered")
    assert agent.status()["program"]["starts"] == 2
    stored = b"".join(p.read_bytes() for p in (tmp_path / "state").rglob("*") if p.is_file())
    assert "canary" not in everything_said(agent) + agent.request("GET", "/metrics").text
    assert b"canary" not in stored
    os.kill(first, signal.SIGTERM)
    assert agent.wait_exit() == 0


@pytest.mark.parametrize(
    ("words", "code"),
    [(["sh", "-c", "exit 7"], 7), (["sh", "-c", "kill -9 $$"], 137), (["no-such"], 127), (["/"], 126)],
)
def test_it_exits_as_a_shell_would(tmp_path, words, code):
    run_to_end(tmp_path, "--", *words, code=code)


def test_streams_and_arguments_are_the_programs_own(tmp_path):
    words = ["[a,b]", "--", "", "--env", "-c", "++"]
    script = 'cat; printf "%s|" "$@"; echo oops >&2'
    done = run_to_end(tmp_path, "--", "sh", "-c", script, "sh", *words, stdin="in ")
    assert done.stdout == "in " + "|".join(words) + "|"
    assert "oops" in done.stderr


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ([], "after --"),
        (["true"], "after --"),
        (["--env-prefix", "A_", "--", "true"], "goes with --env"),
        (["--env", "--env-prefix", "A=", "--", "true"], "must be letters"),
    ],
)
def test_wrong_usage(tmp_path, words, said):
    assert said in run_to_end(tmp_path, *words, code=2).stderr


def test_a_stop_before_the_start_starts_nothing(supervise, program):
    agent = supervise([{"check": gate("never")}], wait="live")
    agent.signal(signal.SIGTERM)
    assert (agent.wait_exit(), program.events()) == (143, [])


def test_signals_are_passed_on_and_leave_restarts_working(supervise, program):
    agent = supervise(flags=["--env"])
    events = ["start one"]
    for number, event in [(signal.SIGUSR1, "SIGUSR1"), (signal.SIGHUP, "reload one")]:
        program.wait(*events)
        agent.signal(number)
        events.append(event)
    program.wait(*events)
    agent.wait_log("SIGHUP: reading the agent file")
    publish(agent, {"mode": "two"})
    program.wait(*events, "TERM", "start two")


def test_under_a_terminal_it_reads_input_and_gets_one_interrupt(program, tmp_path):
    replace_file(tmp_path / "in/mode", "one")
    file = replace_file(tmp_path / "agent.yaml", "sources: [{directory: in}]\n")
    ours, theirs = pty.openpty()
    reader = ["sh", "-c", 'read MODE; export MODE; exec "$@"', "sh", *program.command()]
    own = ["exec", "-c", file, "--admin", f"unix:{tmp_path}/s", "--", *reader]
    command = ["setsid", "--ctty", hotconf_binary(), *own]
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs) as agent:
        try:
            os.write(ours, b"typed\n")
            program.wait("start typed")
            # Held still, hotconf could pass its copy on only after the program has taken its own.
            agent.send_signal(signal.SIGSTOP)
            os.write(ours, b"\x03")
            program.wait("start typed", "SIGINT")
            agent.send_signal(signal.SIGCONT)
            agent.send_signal(signal.SIGUSR1)
            program.wait("start typed", "SIGINT", "SIGUSR1")
            agent.send_signal(signal.SIGINT)
            pid = program.wait("start typed", "SIGINT", "SIGUSR1", "SIGINT")["pid"]
        finally:
            agent.kill()
            print(os.read(ours, 9999) if select.select([ours], [], [], 0)[0] else "")
    wait_for(lambda: is_gone(pid), "the program to go with hotconf")
    os.close(ours)
    os.close(theirs)


def test_nothing_outlives_a_killed_hotconf(launch, tmp_path):
    swap_volume(tmp_path / "in", {"a": "1"})
    script = f"sleep 600 & echo $$ $! >{tmp_path}/new; mv {tmp_path}/new {tmp_path}/pids; wait"
    agent = launch(["exec", "-c", "FILE", "--", "sh", "-c", script], {"sources": [{"directory": "in"}]})
    wait_for((tmp_path / "pids").exists)
    agent.kill()
    pids = [int(word) for word in (tmp_path / "pids").read_text().split()]
    wait_for(lambda: all(map(is_gone, pids)), "the program and its child to end")


def test_orphans_cost_no_command_its_status(supervise):
    check = ["sh", "-c", '(true &); (true &); test "$(cat "$1/mode")" != no', "sh", "{dir}"]
    agent = supervise([{"check": check}], trial="0s")
    for round_ in range(5):
        publish(agent, {"mode": "no"})
        assert "status 1" in wait_output(agent, state="refused")["lastError"]
        publish(agent, {"mode": str(round_)})
        wait_delivered(agent)
    assert "cannot learn" not in agent.log_text()


def test_it_is_not_signalled_before_it_has_a_handler(supervise, program, tmp_path):
    agent = supervise([{"notify": HUP}], options=["slow"], trial="0s")
    program.wait("loading")
    generation = publish(agent, {"mode": "two"})
    wait_output(agent, state="notifying", written=generation)
    (tmp_path / "go").touch()
    program.wait("loading", "start two", "reload two")
    wait_delivered(agent)
    assert agent.status()["outputs"][0]["evidence"] == []


WAYS = {
    "signal": ({"outputs": [{"notify": HUP}]}, ["reload bad"], ["reload two"]),
    "restart": ({"outputs": [{"restart": RESTART}]}, ["TERM", "start bad"], ["TERM", "start two"]),
    "variables": ({"flags": ["--env"]}, ["TERM", "start bad"], ["TERM", "start two"]),
    "verified": (
        {"outputs": [{"notify": HUP, "verify": {"exec": ["true"]}}]},
        ["reload bad"],
        ["reload two"],
    ),
}


@pytest.mark.sanitize
@pytest.mark.parametrize("way", WAYS)
def test_a_change_that_it_dies_of_is_undone(supervise, program, way):
    how, dying, taking = WAYS[way]
    agent = supervise(**how)
    program.wait("start one")
    publish(agent, {"mode": "bad"})
    program.wait("start one", *dying, "start one")
    assert "the program exited with status 9" in wait_output(agent, state="undone")["lastError"]
    assert agent.status()["degraded"] and "undone" in outcomes(agent)
    publish(agent, {"mode": "two"})
    program.wait("start one", *dying, "start one", *taking)


@pytest.mark.parametrize("way", ["restart", "variables"])
def test_a_death_on_the_earlier_content_too_is_the_end(supervise, program, tmp_path, way):
    agent = supervise(**WAYS[way][0], options=["fragile"])
    program.wait("start one")
    (tmp_path / "broken").touch()
    swap_volume(tmp_path / "in", {"mode": "two"})
    assert agent.wait_exit() == 9
    assert program.events() == ["start one", "TERM", "start two", "start one"]


@pytest.mark.parametrize("way", ["signal", "variables"])
def test_the_way_back_is_the_change_just_before(supervise, program, way):
    how, dying, taking = WAYS[way]
    agent = supervise(**how, trial="3s")
    program.wait("start one")
    publish(agent, {"mode": "two"})
    program.wait("start one", *taking)
    publish(agent, {"mode": "bad"})
    program.wait("start one", *taking, *dying, "start two")


def test_a_change_that_overtook_another_is_not_blamed_for_a_death(supervise, program):
    agent = supervise(**WAYS["verified"][0])
    program.wait("start one")
    publish(agent, {"mode": "two"})
    program.wait("start one", "reload two")
    publish(agent, {"mode": "three"})
    program.wait("start one", "reload two", "reload three")
    agent.signal(signal.SIGUSR2)
    program.wait("start one", "reload two", "reload three", "start three")
    agent.signal(signal.SIGUSR2)
    program.wait("start one", "reload two", "reload three", "start three", "start one")


def test_a_trial_does_not_pass_while_hotconf_is_frozen(launch, tmp_path):
    trial = 5
    dying = "sleep 1; kill -STOP $PPID; touch frozen; exit 7"  # After its first probe.
    script = f"trap 'exit 0' TERM; cat live/mode >>starts; if grep -q bad live/mode; then {dying}; fi; sleep 600 & wait"
    swap_volume(tmp_path / "in", {"mode": "one"})
    settings = {"sources": [{"directory": "in"}], "outputs": [{"directory": "live", "restart": RESTART}]}
    agent = launch(["exec", "-c", "FILE", "--trial", f"{trial}s", "--", "sh", "-c", f"cd {tmp_path}; {script}"], settings)
    wait_delivered(agent)
    swap_volume(tmp_path / "in", {"mode": "bad"})
    wait_for((tmp_path / "frozen").exists)
    time.sleep(trial)  # The passing of this time is the fault.
    agent.signal(signal.SIGCONT)
    wait_output(agent, state="undone")
    wait_for(lambda: (tmp_path / "starts").read_text() == "onebadone", "the start on the earlier files")


def test_an_undone_change_stays_out_at_the_next_start(supervise, program):
    agent = supervise([{"notify": HUP}])
    program.wait("start one")
    publish(agent, {"mode": "bad"})
    program.wait("start one", "reload bad", "start one")
    wait_output(agent, state="undone")
    agent.restart()
    program.wait("start one", "reload bad", "start one", "TERM", "start one")


def edit_while_stopped(agent, program, tmp_path, mode):
    """Once the first files have passed their trial."""
    program.wait("start one")
    wait_delivered(agent)
    agent.stop()
    (tmp_path / "events").unlink()
    swap_volume(tmp_path / "in", {"mode": mode})


@pytest.mark.parametrize("way", ["signal", "restart", "probed"])
@pytest.mark.parametrize("more", [{}, {"stateDir": "state"}], ids=["no state", "state"])
def test_a_change_made_while_hotconf_was_stopped_is_on_trial(supervise, program, tmp_path, way, more):
    probed = {"outputs": [{"notify": HUP, "verify": {"exec": ["test", "-e", "events"]}}]}
    agent = supervise(**(probed if way == "probed" else WAYS[way][0]), more=more, trial="2s")
    edit_while_stopped(agent, program, tmp_path, "bad")
    agent.start()
    program.wait("start bad", "start one")
    wait_output(agent, state="undone")


@pytest.mark.parametrize("way", ["signal", "restart"])
def test_a_change_is_cleared_by_a_death_on_the_earlier_content(supervise, program, tmp_path, way):
    agent = supervise(**WAYS[way][0], options=["fragile"], trial="2s")
    edit_while_stopped(agent, program, tmp_path, "two")
    (tmp_path / "broken").touch()
    assert agent.start(None).wait_exit() == 9
    (tmp_path / "broken").unlink()
    agent.start()
    program.wait("start two", "start one", "start two")


def test_undoing_variables_logs_no_files_and_no_failed_call(supervise, program):
    agent = supervise(flags=["--env"])
    program.wait("start one")
    publish(agent, {"mode": "bad"})
    program.wait("start one", "TERM", "start bad", "start one")
    wait_output(agent, state="undone")
    assert "files written" not in agent.log_text() and "call failed" not in agent.log_text()


@pytest.mark.parametrize("seed", range(12 if os.environ.get("HOTCONF_LONG") else 1))
def test_any_run_of_edits_ends_with_the_last_good_one(supervise, program, tmp_path, seed):
    chance = random.Random(seed)
    outputs = [[{"notify": HUP}], [{"restart": RESTART}], None][seed % 3]
    flags = ["--env"] if seed % 2 == 0 or not outputs else []
    agent = supervise(outputs, flags=flags, trial="3s")
    program.wait("start one")
    for step in range(40 if os.environ.get("HOTCONF_LONG") else 8):
        swap_volume(tmp_path / "in", {"mode": chance.choice(["bad", "bad", "one", str(step)])})
        time.sleep(chance.choice([0, 0.02, 0.1, 0.3, 0.6]))
    swap_volume(tmp_path / "in", {"mode": "last"})
    agent.wait_values({"mode": "last"})
    for index in range(len(agent.status()["outputs"])):
        wait_delivered(agent, index)
    assert program.events()[-1] in ("start last", "reload last") and agent.ready()


def test_a_death_after_the_trial_is_the_end(supervise, program):
    agent = supervise([{"notify": HUP}], trial="100ms")
    program.wait("start one")
    publish(agent, {"mode": "two"})
    wait_delivered(agent)
    agent.signal(signal.SIGUSR2)
    assert (agent.wait_exit(), program.events()) == (5, ["start one", "reload two"])


def test_a_death_on_the_first_content_is_the_end(supervise, program):
    agent = supervise([{"notify": HUP}], files={"mode": "bad"}, flags=["--env"], wait=None)
    assert (agent.wait_exit(), program.events()) == (9, ["start bad"])


def test_a_stop_during_a_trial_undoes_nothing(supervise, program, tmp_path):
    agent = supervise([{"notify": HUP}], env={"TERM_CODE": "3"})
    program.wait("start one")
    publish(agent, {"mode": "two"})
    program.wait("start one", "reload two")
    agent.signal(signal.SIGTERM)
    assert (agent.wait_exit(), (tmp_path / "live/mode").read_text()) == (3, "two")


def test_one_that_ignores_sigterm_is_killed_at_a_restart(supervise, program):
    agent = supervise([{"restart": RESTART | {"timeout": "500ms"}}], options=["stubborn"])
    old = program.wait("start one")["pid"]
    publish(agent, {"mode": "two"})
    program.wait("start one", "TERM", "start two")
    assert is_gone(old)
    agent.kill()


def test_outputs_that_change_together_make_one_restart(supervise, program, tmp_path):
    (tmp_path / "go").touch()
    slow = {"directory": "slow", "restart": RESTART, "check": gate("go")}
    agent = supervise([{"restart": RESTART, "gather": {"quiet": "0s"}}, slow], flags=["--env"], trial="100ms")
    program.wait("start one")
    (tmp_path / "go").unlink()
    publish(agent, {"mode": "two"})
    wait_output(agent, state="restarting")
    assert agent.ready() and program.events() == ["start one"]
    (tmp_path / "go").touch()
    for index in range(3):
        wait_delivered(agent, index)
    assert program.wait("start one", "TERM", "start two")["env"]["MODE"] == "two"


SCHEMA = json.dumps({"keys": {"mode": {"type": "string"}, "port": {"type": "int32", "reloadable": False}}})


@pytest.mark.parametrize("way", ["restart", "variables"])
def test_a_restart_only_key_restarts_it_and_is_held_no_longer(supervise, program, tmp_path, way):
    replace_file(tmp_path / "schema.yaml", SCHEMA)
    how = {"flags": ["--env"]} if way == "variables" else {"outputs": [{"notify": HUP, "restart": RESTART}]}
    files, more = {"mode": "one", "port": "1"}, {"schema": "schema.yaml"}
    agent = supervise(**how, files=files, more=more, trial="100ms")
    program.wait("start one")
    swap_volume(tmp_path / "in", {"mode": "two", "port": "2"})
    agent.wait_values({"port": "2"})
    wait_delivered(agent)
    program.wait("start one", "TERM", "start two")
    assert agent.status()["pendingRestart"] == []


def test_holds_end_when_hotconf_starts_the_program_anew(supervise, program, tmp_path):
    replace_file(tmp_path / "schema.yaml", SCHEMA)
    more = {"schema": "schema.yaml", "stateDir": "state"}
    agent = supervise([{"notify": HUP}], files={"mode": "one", "port": "1"}, more=more, trial="0s")
    program.wait("start one")
    swap_volume(tmp_path / "in", {"mode": "one", "port": "2"})
    agent.wait_status(lambda status: status["pendingRestart"])
    agent.restart()
    assert (tmp_path / "live/port").read_text() == "2"
    wait_delivered(agent)
    program.wait("start one", "TERM", "start one")
    assert agent.status()["pendingRestart"] == []


def test_what_cannot_be_a_variable_costs_nothing(supervise, program, tmp_path):
    agent = supervise(flags=["--env", "--env-allow", "TMPDIR"], files={"mode": "one", "tmpdir": "/t"})
    assert program.wait("start one")["env"]["TMPDIR"] == "/t"
    for files, said in [
        ({"a.b": "1", "a-b": "2"}, "would be the variable A_B"),
        ({"zero": "canary\0"}, "zero byte"),
        ({"ld.preload": "canary.so"}, "--env-allow LD_PRELOAD"),
        ({"path": "/canary"}, "--env-allow PATH"),
        ({"9lives": "1"}, "--env-prefix"),
        ({"big": "x" * 140_000}, "128 KiB"),
    ]:
        swap_volume(tmp_path / "in", {"mode": "two", **files})
        agent.wait_status(lambda status, said=said: said in str(status["lastError"]))
    assert program.events() == ["start one"] and "canary" not in everything_said(agent)
    publish(agent, {"mode": "two"})
    assert program.wait("start one", "TERM", "start two")["env"].get("TMPDIR") != "/t"


@pytest.mark.parametrize("output", [{"notify": HUP}, {"restart": RESTART}], ids=["notify", "restart"])
def test_only_exec_has_a_child(tmp_path, output):
    swap_volume(tmp_path / "in", {"a": "1"})
    settings = {"sources": [{"directory": "in"}], "outputs": [{"directory": "live", **output}]}
    file = replace_file(tmp_path / "agent.yaml", json.dumps(settings))
    assert "hotconf exec" in hotconf("run", "-c", file, code=1).stderr
    hotconf("check", "-c", file)
    hotconf("run", "-c", file, "--once")


@pytest.mark.needs("nginx")
def test_nginx_is_reloaded_and_revived(launch, tmp_path):
    nginx = Nginx(tmp_path)
    settings = nginx.settings(notify=HUP)
    words = ["exec", "-c", "FILE", "--trial", "1m", "--", *nginx.command, "-g", "daemon off;"]
    agent = launch(words, settings)
    wait_serving(nginx.port, "hello")
    assert "reconfiguring" not in agent.log_text()
    wait_output(agent, state="verifying")
    nginx.save("goodbye")
    wait_serving(nginx.port, "goodbye")
    # Its workers hold the port, and must be gone before the next master comes.
    os.kill(agent.status()["program"]["pid"], signal.SIGKILL)
    wait_output(agent, state="undone")
    wait_serving(nginx.port, "hello")
