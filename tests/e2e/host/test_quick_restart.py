"""A start just after a kill, while what is left of the last process still has its locks and sockets."""

import contextlib
import fcntl
import os
import socket
from pathlib import Path

from harness import wait_for

SOURCES = {"sources": [{"env": {"prefix": "NONE_"}}]}


def open_by(agent):
    found = []
    for descriptor in Path(f"/proc/{agent.pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            found.append(os.readlink(descriptor))
    return found


def test_the_state_folder_is_waited_for(start_agent, tmp_path):
    (tmp_path / "state").mkdir()
    held = os.open(tmp_path / "state", os.O_RDONLY)
    fcntl.flock(held, fcntl.LOCK_EX)
    agent = start_agent({"stateDir": "state", **SOURCES}, wait=None)
    wait_for(lambda: str(tmp_path / "state") in open_by(agent), "the agent to try the lock")
    os.close(held)
    agent.cli("wait", "--timeout", "20s")


def test_the_admin_socket_is_waited_for(start_agent, tmp_path):
    with socket.socket(socket.AF_UNIX) as held:
        held.bind(str(tmp_path / "s"))
        held.listen()
        held.settimeout(20)
        agent = start_agent({"admin": {"listen": f"unix:{tmp_path}/s"}, **SOURCES}, wait=None)
        held.accept()[0].close()
    agent.cli("wait", "--timeout", "20s")
