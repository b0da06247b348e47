"""The README's first screen, and the commands that its tour prints, as a newcomer would paste them."""

import os
import re
import signal
import socket
import subprocess

import pytest

from harness import ROOT, free_port, hotconf_binary, replace_file, wait_for
from harness.waiting import DEADLINE_S

pytestmark = pytest.mark.needs("curl", "jq", "nginx")
TOUR = [
    "hello", '["spot-1"]',
    "generation 2 is delivered", "good morning", '["reserved-1","reserved-2"]',
    "is not a whole number", "check failed", "the change was undone", "good morning",
    "workers: running 1, wanted 2", "good evening",
]  # fmt: skip


def paste(command):
    env = {"PATH": os.environ["PATH"]}
    return subprocess.run(command, shell=True, env=env, capture_output=True, text=True, timeout=DEADLINE_S, check=True).stdout


@pytest.fixture
def env(tmp_path_factory):
    """With a program that is built already, and with free ports."""
    temp = tmp_path_factory.mktemp("run")
    ports = {"PORT": str(free_port()), "NGINX_PORT": str(free_port())}
    return {**os.environ, **ports, "HOTCONF": str(hotconf_binary()), "TMPDIR": str(temp)}


def test_the_tour_shows_each_outcome_and_goes_on_until_ctrl_c(env, tmp_path):
    first_screen = (ROOT / "README.md").read_text().split("\n## ")[0]
    commands = [line for block in re.findall(r"```sh\n(.*?)```", first_screen, re.DOTALL) for line in block.splitlines()]
    assert [command.split("#")[0].strip() for command in commands[1:]] == ["scripts/test"]  # Which is running this.

    screen = tmp_path / "screen"
    with screen.open("w") as out:
        run = subprocess.Popen(["bash", "-c", commands[0]], cwd=ROOT, env=env, stdout=out, stderr=out, start_new_session=True)
    try:
        wait_for(lambda: run.poll() is not None or "Ctrl-C" in screen.read_text(), "the tour's end", 3 * DEADLINE_S)
        tour, hints = screen.read_text().split("Both are still running")
        answers = "\n".join(line for line in tour.splitlines() if not line.startswith(("$ ", "== ")))
        assert re.search(".*".join(map(re.escape, TOUR)), answers, re.DOTALL)

        (app,) = map(ROOT.joinpath, re.findall(r"edit (\S+) and try", hints))
        page, history = [line for line in hints.splitlines() if line.startswith("  ")]
        replace_file(app, app.read_text().replace("good evening", "good night"))
        wait_for(lambda: paste(page) == "good night\n", "the edit")
        assert "undone" in paste(history)
    finally:
        if run.poll() is None:
            os.killpg(run.pid, signal.SIGINT)
        run.wait(DEADLINE_S)
        print(screen.read_text())
    assert run.returncode == 0 and not app.parent.exists()
    for port in (env["PORT"], env["NGINX_PORT"]):
        socket.create_server(("127.0.0.1", int(port))).close()


def test_the_tour_fails_and_says_why_if_its_port_is_taken(env):
    with socket.create_server(("127.0.0.1", int(env["PORT"]))):
        done = subprocess.run([ROOT / "scripts/run", "--exit"], env=env, capture_output=True, text=True, timeout=DEADLINE_S)
    assert done.returncode == 1 and env["PORT"] in done.stderr
    assert not os.listdir(env["TMPDIR"])
