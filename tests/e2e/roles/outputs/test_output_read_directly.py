"""Outputs whose program reads a source's own files, which hotconf can neither write nor put back."""

import pytest

from harness import hotconf, replace_file, wait_for
from support.outputs import NO_GATHERING, everything_said, lines, outcomes, wait_delivered, wait_error, wait_output

STATES = pytest.mark.parametrize("state", [{"stateDir": "state"}, {}])
# The program's reload, which notes the two files as it finds them.
LOAD = {"exec": ["sh", "-c", 'echo "$(cat "$0"/main) $(cat own/extra)" >>loads', "{dir}"]}
HEALTHY = {"exec": ["sh", "-c", "! tail -n 1 loads | grep -q harmful"], "timeout": "300ms", "interval": "50ms"}


@pytest.fixture
def watching(start_agent, tmp_path, state):
    """An agent that writes `main`, and only watches `extra`."""
    replace_file(tmp_path / "in/main", "m1")
    replace_file(tmp_path / "own/extra", "e1")
    check = ["sh", "-c", "! grep -q invalid own/extra"]
    output = {"directory": "out", "gather": NO_GATHERING, "check": check, "notify": LOAD, "verify": HEALTHY}
    sources = [{"directory": "in"}, {"directory": "own", "watchOnly": True}]
    agent = start_agent({"sources": sources, "outputs": [output], **state})
    wait_delivered(agent)
    return agent


def loaded(agent):
    return lines(agent.dir / "loads")[-1]


def edit(agent, file, text, code=0):
    replace_file(agent.dir / file, text)
    agent.cli("reload", "--delivered", code=code)


@STATES
@pytest.mark.parametrize("ending", [None, "stop", "kill"])
def test_a_harmful_watched_file_is_not_called_undone_and_its_revert_is_announced(watching, ending):
    if ending:
        getattr(watching, ending)()
    replace_file(watching.dir / "own/extra", "harmful")
    if ending:
        watching.start()
    wait_for(lambda: "failed" in outcomes(watching), "the outcome")
    assert wait_error(watching, "cannot put back")["state"] == "failing"
    assert "undone" not in outcomes(watching)
    replace_file(watching.dir / "own/extra", "e1")
    wait_delivered(watching)
    assert loaded(watching) == "m1 e1"


@STATES
@pytest.mark.parametrize("reverted", ["while down", "afterwards"])
def test_a_kill_after_a_harmful_watched_file_was_loaded_loses_neither_the_failure_nor_the_revert(watching, reverted):
    replace_file(watching.dir / "own/extra", "harmful")
    wait_for(lambda: loaded(watching) == "m1 harmful", "the call")
    watching.kill()
    if reverted == "afterwards":
        watching.start()
        assert wait_error(watching, "cannot put back")["state"] == "failing"
        assert "undone" not in outcomes(watching)
    replace_file(watching.dir / "own/extra", "e1")
    if reverted == "while down":
        watching.start()
    wait_delivered(watching)
    assert loaded(watching) == "m1 e1"


@pytest.mark.parametrize("state", [{"stateDir": "state"}])
@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_under_a_rollback_a_watched_file_that_is_reverted_while_down_is_announced(watching, ending):
    edit(watching, "own/extra", "e2")
    watching.cli("rollback", 1)
    wait_error(watching, "cannot reach")
    getattr(watching, ending)()
    replace_file(watching.dir / "own/extra", "e1")
    watching.start()
    wait_output(watching, state="delivered")
    assert loaded(watching) == "m1 e1"


@pytest.mark.parametrize("ending", ["stop", "kill"])
@pytest.mark.parametrize("bad", ["2", "junk"])
def test_without_a_folder_a_rollback_calls_for_files_that_were_reverted_while_down(start_agent, tmp_path, bad, ending):
    replace_file(tmp_path / "schema.yaml", "keys: {n: {type: int32}}")
    replace_file(tmp_path / "own/n", "1")
    output = {"gather": NO_GATHERING, "notify": {"exec": ["sh", "-c", "cat own/n >>loads; echo >>loads"]}}
    agent = start_agent({"schema": "schema.yaml", "sources": [{"directory": "own"}], "outputs": [output], "stateDir": "state"})
    wait_delivered(agent)
    edit(agent, "own/n", "2")
    edit(agent, "own/n", bad, code=None)
    agent.cli("rollback", 1)
    wait_error(agent, "cannot reach")
    getattr(agent, ending)()
    replace_file(tmp_path / "own/n", "1")
    agent.start()
    wait_output(agent, state="delivered")
    assert loaded(agent) == "1"


@STATES
def test_the_revert_of_a_refused_watched_file_is_announced(watching):
    edit(watching, "own/extra", "invalid", code=1)
    assert lines(watching.dir / "loads") == ["m1 e1"]
    edit(watching, "own/extra", "e1")
    assert lines(watching.dir / "loads") == ["m1 e1", "m1 e1"]


@pytest.mark.parametrize("action", ["notify", "restart"])
def test_what_is_still_owed_waits_while_a_watched_file_fails_the_check(start_agent, tmp_path, action):
    replace_file(tmp_path / "schema.yaml", "keys: {main: {type: string, reloadable: %s}}" % str(action == "notify").lower())
    replace_file(tmp_path / "in/main", "m1")
    replace_file(tmp_path / "own/extra", "e1")
    load = {"exec": ["sh", "-c", 'test ! -e down && echo "$(cat out/main) $(cat own/extra)" >>loads']}
    check = ["sh", "-c", "! grep -q invalid own/extra"]
    output = {"directory": "out", "check": check, action: {**load, "retry": {"first": "50ms", "longest": "50ms"}}}
    sources = [{"directory": "in"}, {"directory": "own", "watchOnly": True}]
    agent = start_agent({"schema": "schema.yaml", "sources": sources, "outputs": [output]})
    wait_delivered(agent)
    (tmp_path / "down").touch()
    replace_file(tmp_path / "in/main", "m2")
    wait_error(agent, f"{action} failed")
    replace_file(tmp_path / "own/extra", "invalid")
    assert wait_error(agent, "not tried while")["evidence"] == []
    (tmp_path / "down").unlink()
    agent.cli("reload", "--delivered", code=1)
    replace_file(tmp_path / "own/extra", "e1")
    wait_delivered(agent)
    assert loaded(agent) == "m2 e1" and "invalid" not in str(lines(tmp_path / "loads"))


@STATES
def test_no_call_loads_an_emptied_watched_file(watching):
    replace_file(watching.dir / "own/extra", "")
    wait_error(watching, "not the ones in force")
    edit(watching, "in/main", "m2", code=1)
    assert lines(watching.dir / "loads") == ["m1 e1"]
    edit(watching, "own/extra", "e1")
    assert loaded(watching) == "m2 e1"


@STATES
def test_a_rollback_reaches_the_written_files_and_says_that_it_misses_the_watched(watching):
    edit(watching, "in/main", "m2")
    watching.cli("rollback", 1)
    watching.cli("wait", "--delivered")
    watching.cli("resume")
    edit(watching, "own/extra", "e2")

    watching.cli("rollback", 1)
    wait_for(lambda: loaded(watching) == "m1 e2", "the call")
    assert wait_error(watching, "cannot reach")["state"] == "failing"
    replace_file(watching.dir / "own/extra", "e1")
    wait_output(watching, state="delivered")
    assert loaded(watching) == "m1 e1"


@STATES
@pytest.mark.parametrize("bad", ["2", "junk"])
@pytest.mark.parametrize("resumed", [False, True])
def test_without_a_folder_a_rollback_calls_once_the_files_are_reverted(start_agent, tmp_path, state, bad, resumed):
    replace_file(tmp_path / "schema.yaml", "keys: {n: {type: int32}}")
    replace_file(tmp_path / "own/n", "1")
    output = {"gather": NO_GATHERING, "notify": {"exec": ["sh", "-c", "cat own/n >>loads; echo >>loads"]}}
    agent = start_agent({"schema": "schema.yaml", "sources": [{"directory": "own"}], "outputs": [output], **state})
    wait_delivered(agent)
    edit(agent, "own/n", "2")
    edit(agent, "own/n", bad, code=None)
    agent.cli("rollback", 1)
    wait_error(agent, "cannot reach")
    replace_file(tmp_path / "own/n", "1")
    if resumed:
        agent.cli("reload")
        agent.cli("resume")
    wait_output(agent, state="delivered")
    assert lines(tmp_path / "loads") == ["1", "2", "1"]


@STATES
def test_a_harmful_written_file_is_undone_whatever_becomes_of_the_watched(watching):
    edit(watching, "in/main", "harmful", code=1)
    edit(watching, "own/extra", "e2", code=1)
    wait_output(watching, state="undone")
    assert loaded(watching) == "m1 e2"


@pytest.mark.parametrize("state", [{"stateDir": "state"}])
def test_a_start_calls_only_if_a_watched_file_has_changed(watching):
    watching.restart()
    wait_delivered(watching)
    watching.stop()
    replace_file(watching.dir / "own/extra", "e2")
    watching.start()
    wait_delivered(watching)
    assert lines(watching.dir / "loads") == ["m1 e1", "m1 e2"]


@pytest.mark.parametrize("folder", [{}, {"directory": "out"}])
@pytest.mark.parametrize("edited", ["81", "harmful"])
def test_the_revert_of_a_restart_only_file_restarts_the_program_on_it(start_agent, tmp_path, folder, edited):
    replace_file(tmp_path / "schema.yaml", "keys: {port: {type: string, reloadable: false}}")
    replace_file(tmp_path / "in/main", "m1")
    replace_file(tmp_path / "own/port", "80")
    replace_file(tmp_path / "loads", "80\n")
    restart = {"exec": ["sh", "-c", "cat own/port >>loads; echo >>loads"]}
    sources = [{"directory": "in"}, {"directory": "own", "watchOnly": True}]
    output = {"restart": restart, "verify": HEALTHY, **folder}
    agent = start_agent({"schema": "schema.yaml", "sources": sources, "outputs": [output]})
    wait_delivered(agent)
    replace_file(tmp_path / "own/port", edited)
    if edited == "harmful":
        wait_for(lambda: "failed" in outcomes(agent), "the outcome")
    else:
        agent.cli("reload", "--delivered")
        agent.cli("rollback", 1, code=None)
        wait_error(agent, "cannot reach")
    assert loaded(agent) == edited
    replace_file(tmp_path / "own/port", "80")
    agent.wait_status(lambda status: status["outputs"][0]["state"] == "delivered" and not status["pendingRestart"])
    assert loaded(agent) == "80"


@pytest.mark.parametrize("folder", [{}, {"directory": "out"}], ids=str)
@pytest.mark.parametrize("step", ["check", "notify"])
@pytest.mark.parametrize("cause", ["mode", "sensitive"])
@pytest.mark.parametrize("source", [{"directory": "own"}, {"file": "own/conf"}], ids=str)
def test_a_confidential_watched_file_is_not_quoted(start_agent, tmp_path, source, cause, step, folder):
    def save(text):
        staged = replace_file(tmp_path / "staged", text)
        staged.chmod(0o600 if cause == "mode" else 0o644)
        staged.replace(tmp_path / "own/conf")

    (tmp_path / "own").mkdir()
    save("Zq7Kx9Wm2Lp wrong")
    quoting = ["sh", "-c", 'if grep -q wrong own/conf; then echo "unknown $(cat own/conf had)"; false; fi']
    output = {**folder, step: {"exec": quoting}}
    marked = {"sensitive": True} if cause == "sensitive" else {}
    (tmp_path / "had").touch()
    agent = start_agent({"stateDir": "state", "sources": [{**source, **marked, "watchOnly": True}], "outputs": [output]}, wait="live")
    wait_error(agent, "unknown <redacted>")
    save("Vb3Nc8Rt5Yj")
    wait_delivered(agent)
    if step == "notify":
        replace_file(tmp_path / "had", "Vb3Nc8Rt5Yj")
    save("Hd4Gs6Fw1Qk wrong")
    wait_error(agent, "unknown <redacted>" if step == "check" else "not shown")
    said = everything_said(agent) + hotconf("check", "-c", agent.file, code=None).stderr
    agent.stop()
    said += "".join(file.read_text() for file in (tmp_path / "state").rglob("*.json"))
    assert not [word for word in ("Zq7K", "Vb3N", "Hd4G") if word in said]
