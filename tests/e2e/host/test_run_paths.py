"""`hotconf run PATH` with flags for whom to tell, and no agent file."""

import pytest

from harness import hotconf, replace_file, wait_for
from support.outputs import lines, wait_delivered, wait_output
from support.programs import Nginx, wait_serving


@pytest.mark.needs("nginx")
def test_nginx_is_checked_and_signalled(launch, tmp_path):
    nginx = Nginx(tmp_path)
    (tmp_path / "conf.d").symlink_to("in")
    with nginx.running():
        wait_serving(nginx.port, "hello")
        check = " ".join([*nginx.command, "-t"])
        calls = ["--check", check, "--signal", "hup", "--pid-file", tmp_path / "nginx.pid"]
        agent = launch(["run", tmp_path / "nginx.conf", tmp_path / "in", *calls])
        wait_delivered(agent)
        wait_for(lambda: "reconfiguring" in nginx.log(), "the signal at the start")
        reloads = nginx.log().count("reconfiguring")
        nginx.save("broken", more="nonsense;")
        assert "nonsense" in wait_output(agent, state="refused")["lastError"]
        assert nginx.log().count("reconfiguring") == reloads
        nginx.save("goodbye")
        wait_serving(nginx.port, "goodbye")


@pytest.fixture
def noting(tmp_path):
    """A command that notes its arguments, a line for each call."""
    return f"""sh -c 'printf "%s|" "$@" >>{tmp_path}/calls; echo >>{tmp_path}/calls' sh"""


def test_a_command_is_split_but_not_expanded(launch, tmp_path, noting):
    file = replace_file(tmp_path / "app.conf", b"\xff{ not: [yaml")
    agent = launch(["run", file, "--exec", noting + r""" "a b" $HOME * c\ d '' "\"" """])
    wait_delivered(agent)
    assert lines(tmp_path / "calls") == ['a b|$HOME|*|c d||"|']


def test_every_file_counts_but_an_editors_own(launch, tmp_path, noting):
    paths = [replace_file(tmp_path / name, "1") for name in ("a/sub/x.conf", "b/sub/x.conf")]
    agent = launch(["run", tmp_path / "a", tmp_path / "b", "--exec", noting])
    for name in (".x.conf.swp", "sub/x.conf~"):
        (tmp_path / "a" / name).write_text("scrap")
    agent.cli("reload", "--delivered")
    assert len(lines(tmp_path / "calls")) == 1
    for count, path in enumerate(paths, 2):
        path.write_text("2")
        wait_for(lambda count=count: len(lines(tmp_path / "calls")) == count, f"call {count}")


@pytest.mark.parametrize("watched", ["in", "in/app.conf"])
def test_an_emptied_file_is_not_announced(launch, tmp_path, noting, watched):
    file = replace_file(tmp_path / "in/app.conf", "1")
    agent = launch(["run", tmp_path / watched, "--exec", noting])
    wait_delivered(agent)
    file.write_text("")
    agent.wait_status(lambda status: "give --allow-empty" in str(status["problems"]))
    assert len(lines(tmp_path / "calls")) == 1
    file.write_text("2")
    wait_for(lambda: len(lines(tmp_path / "calls")) == 2)


def test_emptiness_can_be_allowed(launch, tmp_path, noting):
    old, file = (replace_file(tmp_path / name, "a: 1") for name in ("old.yaml", "app.yaml"))
    wait_delivered(launch(["run", file, "--allow-empty", "--exec", noting]))
    file.write_text("")
    wait_for(lambda: len(lines(tmp_path / "calls")) == 2)
    assert "give --allow-empty" in hotconf("check", file, "--against", old, code=1).stderr
    hotconf("check", file, "--against", old, "--allow-empty")


def test_an_edit_made_while_stopped_reaches_the_program(launch, tmp_path):
    file = replace_file(tmp_path / "app.conf", "1")
    agent = launch(["run", file, "--exec", f"cp {file} {tmp_path}/loaded"])
    wait_delivered(agent)
    agent.stop()
    replace_file(file, "2")
    agent.start()
    wait_delivered(agent)
    assert (tmp_path / "loaded").read_text() == "2"


def test_a_schema_bars_the_call(launch, tmp_path, noting):
    file = replace_file(tmp_path / "app.yaml", "port: 1\n")
    schema = replace_file(tmp_path / "schema.yaml", "keys: {port: {type: int32}}\n")
    agent = launch(["run", file, "--schema", schema, "--exec", noting])
    wait_delivered(agent)
    replace_file(file, "port: many\n")
    agent.wait_status(lambda status: status["lastError"])
    assert len(lines(tmp_path / "calls")) == 1
    replace_file(file, "port: 2\n")
    wait_for(lambda: len(lines(tmp_path / "calls")) == 2)


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["-c", "agent.yaml", "--exec", "true"], "not with -c"),
        (["-c", "agent.yaml", "--allow-empty"], "goes with PATHs"),
        (["x", "--signal", "HUP"], "needs --pid-file"),
        (["x", "--pid-file", "p"], "needs --signal"),
        (["x", "--signal", "HOP", "--pid-file", "p"], "is not a signal"),
        (["x", "--check", "a 'b"], "never closed"),
        (["x", "--check", "true && false"], "no shell"),
        (["x", "--exec", " "], "must name a program"),
    ],
)
def test_wrong_usage(words, said):
    assert said in hotconf("run", *words, code=2).stderr


def test_a_link_that_leads_nowhere_is_checked_and_so_is_its_removal(launch, tmp_path, noting):
    replace_file(tmp_path / "enabled/main", "1")
    agent = launch(["run", tmp_path / "enabled", "--check", f"sh -c 'cat {tmp_path}/enabled/*'", "--exec", noting])
    wait_delivered(agent)
    (tmp_path / "enabled/site").symlink_to("../available/site")
    wait_output(agent, state="refused")
    (tmp_path / "enabled/site").unlink()
    agent.wait_status(lambda status: status["generation"] == 3)
    wait_delivered(agent)
    assert len(lines(tmp_path / "calls")) == 2
