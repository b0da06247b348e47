"""What the tests of the packages and of the library share."""

import configparser
import contextlib
import os
import shutil
import signal
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from harness import Client, free_address, hotconf_binary, replace_file, wait_for
from harness.client import answers
from harness.waiting import DEADLINE_S

Words = Sequence[str | Path]
BUILD = hotconf_binary().parent


def run(*command: str | Path, env: Mapping[str, str] | None = None) -> str:
    """Returns all that the command printed. It must succeed."""
    done = subprocess.run(
        command,
        env={**os.environ, **(env or {})},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=15 * DEADLINE_S,
        check=False,
    )
    assert done.returncode == 0, f"{command} exited {done.returncode}:\n{done.stdout}"
    return done.stdout


@contextlib.contextmanager
def running(command: Words, log: Path) -> Iterator[subprocess.Popen[bytes]]:
    """Runs a server with nothing in its environment but PATH, and ends it with SIGTERM."""
    with log.open("w") as out:
        server = subprocess.Popen(command, env={"PATH": os.defpath}, stdout=out, stderr=out)
    try:
        yield server
    finally:
        server.send_signal(signal.SIGTERM)
        server.wait(DEADLINE_S)
        print(log.read_text())


def service_settings(unit: Path) -> Mapping[str, str]:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    parser.read(unit)
    return parser["Service"]


def follow_quick_start(hotconf: Words, example: Path, copy: Path, seen_as: str = "") -> None:
    """Runs `hotconf` on a copy of the example, which it knows by the path `seen_as`."""
    shutil.copytree(example, copy)
    folder, address = seen_as or copy, free_address()
    agent, policy = copy / "agent.yaml", copy / "config/extender.yaml"
    agent.write_text(agent.read_text().replace("127.0.0.1:9001", address))

    def passing_nodes() -> list[str]:
        with Client(address) as client:
            reply = client.post("/scheduler/filter", (copy / "request.json").read_bytes())
        return [node["metadata"]["name"] for node in reply.json()["Nodes"]["items"]]

    with running([*hotconf, "run", "-c", f"{folder}/agent.yaml"], copy / "log") as server:
        wait_for(lambda: server.poll() or answers(f"unix:{copy}/admin.sock", "/readyz"), "hotconf")
        assert passing_nodes() == ["spot-1"]
        replace_file(policy, policy.read_text().replace("pool: spot", "pool: reserved"))
        wait_for(lambda: passing_nodes() == ["reserved-1", "reserved-2"], "the new answer")
        assert "pool: reserved" in run(
            *hotconf, "get", "extender.yaml", "--admin", f"unix:{folder}/admin.sock"
        )
    assert server.returncode == 0
