"""scripts/run, and the commands that it prints, as a newcomer would paste them."""

import json
import os
import signal
import subprocess

import pytest

from harness import ROOT, free_port, hotconf_binary, wait_for
from harness.client import answers
from harness.waiting import DEADLINE_S


def paste(command):
    return subprocess.run(
        ["bash", "-c", command],
        env={"PATH": os.environ["PATH"]},
        capture_output=True,
        text=True,
        timeout=DEADLINE_S,
        check=True,
    ).stdout


def passing_nodes(ask):
    return [node["metadata"]["name"] for node in json.loads(paste(ask))["Nodes"]["items"]]


@pytest.mark.needs("curl")
def test_the_printed_commands_change_the_answer(tmp_path_factory):
    temp = tmp_path_factory.mktemp("run")
    screen = temp / "screen"
    env = {"HOTCONF": str(hotconf_binary()), "PORT": str(free_port()), "TMPDIR": str(temp)}
    with screen.open("w") as out:
        run = subprocess.Popen(
            [ROOT / "scripts/run"],
            env={**os.environ, **env},
            stdout=out,
            stderr=out,
            start_new_session=True,
        )
    try:
        wait_for(lambda: "Ctrl-C" in screen.read_text(), "the instructions")
        (copy,) = temp.glob("hotconf-quickstart.*")
        wait_for(lambda: answers(f"unix:{copy}/admin.sock", "/readyz"), "the agent")
        ask, edit, status = [x for x in screen.read_text().splitlines() if x.startswith("  ")]

        assert passing_nodes(ask) == ["spot-1"]
        paste(edit)
        wait_for(lambda: passing_nodes(ask) == ["reserved-1", "reserved-2"], "the new answer")

        policy = copy / "config/extender.yaml"
        policy.write_text(policy.read_text().replace("require:", "requier:"))
        wait_for(lambda: "requier" in paste(f"{status} || true"), "the mistake in the status")
        assert passing_nodes(ask) == ["reserved-1", "reserved-2"]
    finally:
        os.killpg(run.pid, signal.SIGINT)  # Ctrl-C reaches the script and the agent.
        run.wait(DEADLINE_S)
        print(screen.read_text())
    assert not copy.exists()
