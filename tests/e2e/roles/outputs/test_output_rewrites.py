"""Files that the program reads itself, and that are half written or unjudged when it is to be told."""

import contextlib

import pytest

from harness import replace_file, wait_for
from support.outputs import NO_GATHERING, lines, outcomes, wait_delivered, wait_output

LOAD = {"exec": ["sh", "-c", 'echo "$(cat "$0"/main) $(cat own/extra)" >>loads', "{dir}"]}


def loaded(agent):
    return lines(agent.dir / "loads")[-1]


@pytest.mark.parametrize("how", ["rewritten", "moved away"])
@pytest.mark.parametrize("ends", ["during the call", "after it"])
def test_a_file_that_is_not_whole_during_a_call_brings_another(start_agent, tmp_path, how, ends):
    file = replace_file(tmp_path / "own/b", "b1 b2")
    replace_file(tmp_path / "own/a", "1")
    script = "touch began; while test -e before; do sleep 0.02; done; echo $(cat own/*) >>loads; while test -e after; do sleep 0.02; done"
    output = {"gather": NO_GATHERING, "notify": {"exec": ["sh", "-c", script]}}
    agent = start_agent({"sources": [{"directory": "own", "confirmDelay": "1m"}], "outputs": [output]})
    wait_delivered(agent)
    (tmp_path / "began").unlink()
    for gate in ("before", "after"):
        (tmp_path / gate).touch()
    replace_file(tmp_path / "own/a", "2")
    wait_for((tmp_path / "began").exists)

    with contextlib.ExitStack() as finishing:
        if how == "rewritten":
            writer = finishing.enter_context(file.open("w"))
            finishing.callback(writer.write, "b1 b2")
        else:
            finishing.callback(file.replace(tmp_path / "away").replace, file)
        agent.wait_status(lambda status: status["sources"][0]["waiting"])
        (tmp_path / "before").unlink()
        wait_for(lambda: loaded(agent) == "2", "the call to find the file lacking")
        if ends == "after it":
            (tmp_path / "after").unlink()
            wait_output(agent, acknowledged=2)
    agent.wait_status(lambda status: not status["sources"][0]["waiting"])
    (tmp_path / "after").unlink(missing_ok=True)
    wait_delivered(agent)
    assert lines(tmp_path / "loads") == ["1b1 b2", "2", "2b1 b2"]

    file.write_text("b1 b2")  # With no call in flight.
    agent.cli("reload", "--delivered")
    assert len(lines(tmp_path / "loads")) == 3


@pytest.mark.parametrize("folder", [{}, {"directory": "out"}], ids=str)
def test_nothing_is_checked_or_announced_while_a_file_is_half_written(start_agent, tmp_path, folder):
    replace_file(tmp_path / "in/main", "m1")
    file = replace_file(tmp_path / "own/extra", "e1")
    load = {"exec": ["sh", "-c", "echo $(cat in/main own/extra) >>loads"]}
    output = {**folder, "check": ["test", "-s", "own/extra"], "notify": load}
    agent = start_agent({"sources": [{"directory": "in"}, {"directory": "own", "watchOnly": True}], "outputs": [output]})
    wait_delivered(agent)
    with file.open("w") as writer:
        agent.wait_status(lambda status: status["sources"][1]["state"] == "stale")
        replace_file(tmp_path / "in/main", "m2")
        status = agent.wait_status(lambda status: status["generation"] == 2)
        assert status["outputs"][0]["state"] == "writing"
        writer.write("e1")
    wait_delivered(agent)
    assert lines(tmp_path / "loads") == ["m1e1", "m2e1"] and "refused" not in outcomes(agent)


def test_a_file_that_is_never_closed_holds_up_calls_only_for_the_write_timeout(start_agent, tmp_path):
    replace_file(tmp_path / "own/conf", "1")
    log = replace_file(tmp_path / "own/log", "begun")
    output = {"notify": {"exec": ["sh", "-c", "echo $(cat own/conf) >>loads"]}}
    agent = start_agent({"sources": [{"directory": "own", "writeTimeout": "2s", "confirmDelay": "100ms"}], "outputs": [output]})
    wait_delivered(agent)
    with log.open("ab", buffering=0) as writer:
        writer.write(b".")
        replace_file(tmp_path / "own/conf", "2")
        wait_for(lambda: writer.write(b".") and loaded(agent) == "2", "the call")


def test_a_change_that_is_read_while_it_settles_and_then_reverted_is_announced(start_agent, tmp_path):
    replace_file(tmp_path / "in/main", "m1")
    replace_file(tmp_path / "own/extra", "e1")
    sources = [{"directory": "in"}, {"directory": "own", "watchOnly": True, "trigger": "manual"}]
    agent = start_agent({"sources": sources, "outputs": [{"directory": "out", "notify": LOAD}]})
    wait_delivered(agent)
    replace_file(tmp_path / "own/extra", "e2")
    agent.wait_status(lambda status: status["sources"][1]["notes"])
    replace_file(tmp_path / "in/main", "m2")
    wait_for(lambda: loaded(agent) == "m2 e2", "the call")
    replace_file(tmp_path / "own/extra", "e1")
    wait_for(lambda: loaded(agent) == "m2 e1", "the call for the revert")


def test_steady_edits_of_a_watched_file_starve_no_other(start_agent, tmp_path):
    replace_file(tmp_path / "in/main", "m1")
    replace_file(tmp_path / "own/extra", "0")
    # No check sees one content of it through.
    check = ["sh", "-c", "if test -e busy; then echo $$ >next; mv next own/extra; sleep 0.2; fi"]
    sources = [{"directory": "in"}, {"directory": "own", "watchOnly": True}]
    agent = start_agent({"sources": sources, "outputs": [{"directory": "out", "check": check, "notify": LOAD}]})
    wait_delivered(agent)
    (tmp_path / "busy").touch()
    replace_file(tmp_path / "in/main", "m2")
    wait_for(lambda: loaded(agent).startswith("m2"), "the call")
    (tmp_path / "busy").unlink()
    wait_delivered(agent)


def test_a_call_that_itself_rewrites_a_file_is_not_made_for_ever(start_agent, tmp_path):
    replace_file(tmp_path / "own/index", "same\n")
    output = {"gather": NO_GATHERING, "notify": {"exec": ["sh", "-c", "echo same >own/index; echo >>calls"]}}
    agent = start_agent({"sources": [{"directory": "own"}], "outputs": [output]})
    for _ in range(3):
        agent.cli("reload", "--delivered")
    assert 1 <= (tmp_path / "calls").read_text().count("\n") <= 2
