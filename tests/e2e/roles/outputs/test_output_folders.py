"""Outputs: who may read their files, and how they get on with what else is in a folder."""

import json
import os
import subprocess

import pytest

from harness import find_program, hotconf, replace_file, swap_volume, wait_for
from support.outputs import (
    everything_said,
    from_volume,
    lines,
    mode_of,
    noting,
    publish,
    visible,
    wait_delivered,
    wait_error,
    wait_files,
    wait_output,
)

LAYOUTS = pytest.mark.parametrize("layout", ["linked", "plain", "overwrite"])
GROUP = 12345 if os.getuid() == 0 else os.getgid()
NO_OVERRIDE = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]


def run_once(folder, name, files, code=0, **output):
    swap_volume(folder / name, files)
    settings = {"sources": [{"directory": name}], "outputs": [{"directory": "out", **output}]}
    return hotconf("run", "-c", replace_file(folder / f"{name}.yaml", json.dumps(settings)), "--once", code=code)


def test_a_copy_is_open_to_nobody_who_could_not_read_its_source(start_agent, tmp_path):
    for name, mode in (("open", 0o644), ("team", 0o640), ("key", 0o600)):
        replace_file(tmp_path / "in" / name, "1").chmod(mode)
    os.chown(tmp_path / "in/team", -1, GROUP)
    replace_file(tmp_path / "t", "{{team}}")
    render = [{"file": "all.env", "format": "env"}, {"file": "of-team", "template": "t"}]
    outputs = [
        {"directory": "out", "render": render, "copy": ["*"]},
        {"directory": "stated", "mode": "0644"},
        {"directory": "regrouped", "group": os.getgid()},
    ]
    sources = [{"directory": "in"}, {"env": {"prefix": "APP_"}}]
    agent = start_agent({"sources": sources, "outputs": outputs}, env={"APP_PASSWORD": "1"})

    def modes(folder):
        return {name.lower(): mode_of(tmp_path / folder / name) for name in visible(tmp_path / folder)}

    private = {"key": 0o600, "password": 0o600}
    assert modes("out") == {"open": 0o644, "team": 0o640, "of-team": 0o640, "all.env": 0o600, **private}
    assert (tmp_path / "out/team").stat().st_gid == GROUP
    assert set(modes("stated").values()) == {0o644}
    assert modes("regrouped")["team"] == (0o640 if GROUP == os.getgid() else 0o600)

    (tmp_path / "in/open").chmod(0o600)
    agent.cli("reload", "--delivered")
    assert modes("out")["open"] == 0o600


def test_what_expand_env_fills_in_is_private(start_agent, tmp_path):
    check = ["sh", "-c", '! grep bad "$HOTCONF_DIR/a"']
    settings = from_volume(tmp_path, {"a": "pw $(APP_PW)", "b": "plain"}, expandEnv=True, check=check)
    agent = start_agent(settings, env={"APP_PW": "Zq9canary"})
    assert [mode_of(tmp_path / "out" / name) for name in "ab"] == [0o600, 0o644]
    publish(agent, {"a": "bad pw $(APP_PW)"})
    wait_error(agent, "bad pw <redacted>")
    assert "canary" not in everything_said(agent)


@LAYOUTS
def test_a_file_that_was_there_is_kept_and_lends_its_mode(tmp_path, layout):
    replace_file(tmp_path / "out/a", "by hand").chmod(0o640)
    replace_file(tmp_path / "out/same", "1").chmod(0o604)
    for text in ("1", "2"):
        run_once(tmp_path, "in", {"a": text, "same": "1"}, layout=layout)
        assert [mode_of(tmp_path / "out" / name) for name in ("a", "same")] == [0o640, 0o604]
    run_once(tmp_path, "in", {"b": "1"}, layout=layout)
    assert visible(tmp_path / "out") == {"b": "1"}
    kept = tmp_path / "out/..replaced"
    if layout == "linked":
        assert visible(kept) == {"a": "by hand"}
    else:
        assert [file["text"] for file in json.loads(kept.read_text()[1:])["files"]] == ["by hand"]
        assert mode_of(kept) == 0o600


@LAYOUTS
def test_each_writer_removes_only_what_it_wrote(tmp_path, layout):
    run_once(tmp_path, "a", {"a1": "1", "a2": "1"}, layout=layout)
    run_once(tmp_path, "b", {"b1": "1"}, layout=layout)
    run_once(tmp_path, "a", {"a1": "2"}, layout=layout)
    assert visible(tmp_path / "out") == {"a1": "2", "b1": "1"}
    # A writer is known again after an edit of its agent file.
    run_once(tmp_path, "b", {"b2": "1"}, layout=layout, keys=["*"])
    assert visible(tmp_path / "out") == {"a1": "2", "b2": "1"}


@LAYOUTS
def test_two_running_writers_share_a_folder_but_no_file(start_agent, tmp_path, layout):
    agents = []
    for name in "ab":
        swap_volume(tmp_path / name, {name: "1"})
        output = {"directory": "out", "layout": layout, "writeRetry": "100ms"}
        agents.append(start_agent({"sources": [{"directory": name}], "outputs": [output]}))
    assert visible(tmp_path / "out") == {"a": "1", "b": "1"}
    swap_volume(tmp_path / "b", {"a": "2", "b": "2"})
    wait_error(agents[1], "another writer's")
    assert visible(tmp_path / "out") == {"a": "1", "b": "1"}
    agents[0].stop()
    wait_files(tmp_path / "out", {"a": "2", "b": "2"})


@pytest.mark.needs("promtool")
def test_a_program_that_reads_the_whole_folder_is_not_disturbed(start_agent, tmp_path):
    def rules(name):
        return {"a.rules": f"groups: [{{name: {name}, rules: [{{record: r, expr: up}}]}}]"}

    replace_file(tmp_path / "p.yml", 'rule_files: ["out/*"]')
    replace_file(tmp_path / "out/a.rules", rules("by_hand")["a.rules"])
    check = [find_program("promtool"), "check", "config", tmp_path / "p.yml"]
    agent = start_agent(from_volume(tmp_path, rules("first"), layout="plain", check=check, notify={"exec": check}))
    wait_output(agent, acknowledged=publish(agent, rules("second")))
    publish(agent, {"a.rules": "groups: ["})
    wait_output(agent, state="refused")
    agent.stop()
    subprocess.run(check, check=True, capture_output=True)
    assert all(mode_of(path) == 0o644 for path in (tmp_path / "out").iterdir())


@pytest.mark.needs("setpriv")
@pytest.mark.parametrize("layout", ["linked", "plain"])
def test_an_isolated_entry_that_cannot_be_placed_stops_no_other(start_agent, plane, namespace, tmp_path, layout):
    def put(name, folder, text):
        plane.config_map(namespace, name, {name: text}, labels={"d": "1"}, annotations={"folder": folder})

    replace_file(tmp_path / "out/vendor/theirs", "kept").parent.chmod(0o555)
    put("a", "mine", "1")
    source = {"configMap": {"selector": "d"}, "keyTemplate": "{annotation:folder}/{key}"}
    output = {"directory": "out", "layout": layout, "notify": noting("calls"), "repair": {"every": "100ms"}}
    settings = {"kubernetes": plane.settings(namespace), "sources": [source], "outputs": [output]}
    agent = start_agent(settings, wrapper=NO_OVERRIDE if os.getuid() == 0 else [])
    put("b", "vendor/team", "1")
    wait_error(agent, "vendor/team/b is left out")
    put("a", "mine", "2")
    wait_output(agent, acknowledged=3, state="failing")
    assert visible(tmp_path / "out") == {"mine/a": "2", "vendor/theirs": "kept"}
    assert "3" in lines(tmp_path / "calls")
    agent.restart()

    (tmp_path / "out/vendor").chmod(0o755)
    (tmp_path / "out/vendor/theirs").unlink()
    wait_delivered(agent)
    assert visible(tmp_path / "out") == {"mine/a": "2", "vendor/team/b": "1"}


@pytest.mark.needs("unshare", "mount")
def test_overwrite_reaches_a_file_that_is_a_mount(start_agent, tmp_path):
    mounted = replace_file(tmp_path / "elsewhere", "by hand")
    replace_file(tmp_path / "out/a", "")
    wrapper = ["unshare", "-rm", "sh", "-c", f'mount --bind {mounted} "$0" && exec "$@"', tmp_path / "out/a"]
    settings = from_volume(tmp_path, {"a": "a long first text"}, layout="plain")
    agent = start_agent(settings, wait="live", wrapper=wrapper)
    wait_error(agent, "layout: overwrite")
    settings["outputs"][0]["layout"] = "overwrite"
    agent.configure(settings)
    agent.cli("reload", "--delivered")
    wait_output(agent, acknowledged=publish(agent, {"a": "short"}))
    assert mounted.read_text() == "short"


def test_overwrite_keeps_the_inode_that_a_reader_has_open(start_agent, tmp_path):
    agent = start_agent(from_volume(tmp_path, {"a": "1"}, layout="overwrite"))
    with (tmp_path / "out/a").open() as reader:
        wait_output(agent, written=publish(agent, {"a": "2"}))
        assert reader.read() == "2"


@pytest.mark.parametrize("how", ["truncated", "removed"])
def test_a_source_emptied_while_hotconf_was_stopped_replaces_nothing(start_agent, tmp_path, how):
    file = replace_file(tmp_path / "in/a", "1")
    settings = {"sources": [{"directory": "in"}], "outputs": [{"directory": "out"}]}
    agent = start_agent(settings)
    agent.stop()
    file.write_text("") if how == "truncated" else file.unlink()
    hotconf("run", "-c", agent.file, "--once", code=1)
    agent.start()
    wait_error(agent, "allowEmpty")
    assert visible(tmp_path / "out") == {"a": "1"}
    settings["sources"][0]["allowEmpty"] = True
    agent.configure(settings)
    agent.cli("reload", "--delivered")
    assert visible(tmp_path / "out") == ({"a": ""} if how == "truncated" else {})


@LAYOUTS
@pytest.mark.parametrize("other", ["good", "refused", "undone"])
def test_no_copy_of_a_file_that_was_closed_stays_open(start_agent, tmp_path, layout, other):
    replace_file(tmp_path / "in/key", "private")
    replace_file(tmp_path / "in/a", "good")
    verify = {"exec": ["sh", "-c", "! grep -q undone out/a"], "timeout": "200ms", "interval": "20ms"}
    output = {"directory": "out", "layout": layout, "linger": "100ms", "verify": {**verify, "probeTimeout": "1m"}}
    output["check"] = ["sh", "-c", '! grep -q refused "$HOTCONF_DIR/a"']
    agent = start_agent({"sources": [{"directory": "in"}], "outputs": [output]})
    wait_delivered(agent)
    replace_file(tmp_path / "in/a", other)
    wait_output(agent, state="delivered" if other == "good" else other)

    def modes():
        found = subprocess.run(["find", "out", "-type", "f", "-name", "key", "-printf", "%m\n"], cwd=tmp_path, capture_output=True)
        return set(found.stdout.split())

    assert modes() == {b"644"}
    (tmp_path / "in/key").chmod(0o600)
    wait_for(lambda: modes() == {b"600"}, "every copy to be closed")
    wait_files(tmp_path / "out", {"a": "good", "key": "private"})


def test_someone_elses_file_in_a_linked_subfolder_is_never_lost(start_agent, tmp_path):
    agent = start_agent(from_volume(tmp_path, {"a": "1", "sub/x": "1"}, {"sources": [{"directory": "in", "recursive": True}]}))
    replace_file(tmp_path / "out/sub/deep/mine", "mine")
    publish(agent, {"a": "2", "sub/x": "1"})
    wait_delivered(agent)
    assert visible(tmp_path / "out") == {"a": "2", "sub/x": "1", "sub/deep/mine": "mine"}
    publish(agent, {"a": "3"})
    wait_error(agent, "would be lost")
    (tmp_path / "out/sub/deep/mine").unlink()
    wait_files(tmp_path / "out", {"a": "3"})


def test_a_second_takeover_of_a_name_keeps_the_first_copy(tmp_path):
    for text in ("first by hand", "second by hand"):
        run_once(tmp_path, "in", {"a": "1"})
        replace_file(tmp_path / "out/b", text)
        run_once(tmp_path, "in", {"a": "1", "b": "1"})
    assert visible(tmp_path / "out/..replaced") == {"b": "second by hand", "b.~1~": "first by hand"}
