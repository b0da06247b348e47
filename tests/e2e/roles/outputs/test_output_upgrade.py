"""Outputs: folders and records of version 1, in each state that a delivery can rest in."""

import shutil

import pytest
import yaml

from harness import ROOT, replace_file
from support.outputs import lines, visible, wait_files, wait_output

STATES = {"delivered": "delivered", "undone": "undone", "owed": "delivered", "restarted": "undone"}


@pytest.fixture
def upgraded(start_agent, tmp_path):
    shutil.copytree(ROOT / "tests/vectors/outputs-v1", tmp_path, symlinks=True, dirs_exist_ok=True)
    for file in tmp_path.glob("**/*"):
        file.chmod(0o755 if file.is_dir() else 0o644)
    # The state names its source by an absolute path.
    mounted = ["unshare", "-rm", "sh", "-c", 'mount --bind "$0" /mnt && exec "$@"', tmp_path / "in"]
    agent = start_agent(yaml.safe_load((tmp_path / "agent.yaml").read_text()), wrapper=mounted)
    wait_rest(agent)
    return agent


def wait_rest(agent):
    for index, (name, state) in enumerate(STATES.items()):
        wait_output(agent, index, name=name, state=state)


@pytest.mark.needs("unshare")
def test_only_the_call_that_was_owed_is_made(upgraded, tmp_path):
    for _ in ("as version 1 left them", "as they were saved again"):
        assert lines(tmp_path / "calls") == ["owed"]
        assert {name: visible(tmp_path / name) for name in STATES} == {
            "delivered": {"a": "good", "port": "2"},
            "undone": {"b": "good"},
            "owed": {"c": "2"},
            "restarted": {"port": "1"},
        }
        upgraded.restart()
        wait_rest(upgraded)


@pytest.mark.needs("unshare")
def test_the_old_files_are_still_hotconfs_to_remove_and_to_bring_back(upgraded, tmp_path):
    replace_file(tmp_path / "in/a", "bad")
    wait_output(upgraded, 0, state="undone")
    assert visible(tmp_path / "delivered") == {"a": "good", "port": "2"}

    replace_file(tmp_path / "in/a", "better")
    replace_file(tmp_path / "in/b", "better")
    replace_file(tmp_path / "in/port", "3")
    upgraded.cli("reload", "--delivered")
    assert visible(tmp_path / "restarted") == {"port": "3"}
    restarts = sorted(call for call in lines(tmp_path / "calls") if call.startswith("restart of"))
    assert restarts == ["restart of delivered", "restart of restarted"]

    (tmp_path / "in/port").unlink()
    upgraded.cli("reload", code=None)
    wait_files(tmp_path / "delivered", {"a": "better"})


@pytest.mark.needs("unshare")
def test_an_undone_restart_value_is_not_tried_again_with_another_edit(upgraded, tmp_path):
    outputs = upgraded.settings["outputs"]
    upgraded.stop()
    upgraded.configure({**upgraded.settings, "outputs": [*outputs[:3], {**outputs[3], "keys": ["c", "port"]}]})
    upgraded.start()
    wait_rest(upgraded)
    assert lines(tmp_path / "calls") == ["owed"]
