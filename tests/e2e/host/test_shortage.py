"""A shortage of descriptors, whether it passes or is made by clients, and a log that nobody reads."""

import contextlib
import fcntl
import json
import os
import re
import resource
import signal
import socket
import subprocess
import threading

import pytest

from harness import Client, free_address, hotconf_binary, replace_file, swap_volume, wait_for
from harness.client import answers
from harness.waiting import DEADLINE_S
from support.outputs import wait_files

NEVER = {"rescanInterval": "1h"}


@contextlib.contextmanager
def without_descriptors(agent):
    usual = resource.prlimit(agent.pid, resource.RLIMIT_NOFILE)
    resource.prlimit(agent.pid, resource.RLIMIT_NOFILE, (3, usual[1]))
    try:
        yield
    finally:
        resource.prlimit(agent.pid, resource.RLIMIT_NOFILE, usual)


@pytest.mark.parametrize("kind", ["file", "directory", "volume"])
def test_a_passing_read_error_is_no_verdict_on_the_edit(start_agent, tmp_path, kind):
    def save(text):
        if kind == "volume":
            swap_volume(tmp_path / "in", {"k": text})
        else:
            replace_file(tmp_path / "in/k", f"k: {text}" if kind == "file" else text)

    save("1")
    source = {"file": "in/k"} if kind == "file" else {"directory": "in"}
    agent = start_agent({"sources": [{**source, **NEVER}]})
    with Client(agent.admin) as admin:
        admin.get("/livez")
        with without_descriptors(agent):
            save("2")
            agent.wait_log("Too many open files")
            status = admin.get("/v1/status").json()
            assert (status["sources"][0]["state"], status["lastError"]) == ("stale", None)
    assert agent.wait_values({"k": "2"})["generation"] == 2
    agent.wait_status(lambda s: not s["degraded"])


def test_a_template_and_a_reload_outlast_a_passing_read_error(start_agent, tmp_path):
    replace_file(tmp_path / "app.yaml", "k: 1")
    replace_file(tmp_path / "t.mustache", "a{{k}}")
    output = {"directory": "out", "render": [{"file": "f", "template": "t.mustache"}]}
    agent = start_agent({"sources": [{"file": "app.yaml"}], "outputs": [output]})
    replace_file(tmp_path / "more.yaml", "k: 2")
    agent.configure({"sources": [{"file": "more.yaml"}], "outputs": [output]})
    with without_descriptors(agent):
        agent.signal(signal.SIGHUP)
        agent.wait_log("Too many open files")
    wait_files(tmp_path / "out", {"f": "a2"})
    agent.wait_status(lambda s: not s["degraded"])

    with without_descriptors(agent):
        replace_file(tmp_path / "t.mustache", "b{{k}}")
        replace_file(tmp_path / "more.yaml", "k: 3")
        agent.wait_log("cannot read a source")
    wait_files(tmp_path / "out", {"f": "b3"})


def test_tls_files_are_read_again_after_a_passing_error(start_agent, tmp_path, ca):
    replace_file(tmp_path / "app.yaml", "k: 1")
    listener = {"listen": free_address(), "tls": {**ca.listener_tls(), "checkInterval": "1h"}}
    agent = start_agent({"sources": [{"file": "app.yaml"}], "admission": listener})
    with Client(agent.admin) as admin:
        admin.get("/livez")
        taken = {int(name) for name in os.listdir(f"/proc/{agent.pid}/fd")}
        usual = resource.prlimit(agent.pid, resource.RLIMIT_NOFILE)
        one_more = min(set(range(len(taken) + 1)) - taken) + 1
        resource.prlimit(agent.pid, resource.RLIMIT_NOFILE, (one_more, usual[1]))
        with connect(listener["listen"]):
            agent.wait_log("the last good TLS files stay in use")
            resource.prlimit(agent.pid, resource.RLIMIT_NOFILE, usual)
    agent.wait_status(lambda s: not s["degraded"])


def connect(address):
    if address.startswith("unix:"):
        connection = socket.socket(socket.AF_UNIX)
        connection.connect(address.removeprefix("unix:"))
        connection.settimeout(DEADLINE_S)
        return connection
    host, port = address.split(":")
    return socket.create_connection((host, int(port)), DEADLINE_S)


@pytest.fixture
def crowd():
    """crowd(address, count, start) opens connections that send `start`, and keeps them."""
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    with contextlib.ExitStack() as stack:

        def gather(address, count, start):
            connections = [stack.enter_context(connect(address)) for _ in range(count)]
            for connection in connections:
                with contextlib.suppress(ConnectionError):
                    connection.sendall(start)
            return connections

        yield gather


def test_clients_of_every_listener_stop_neither_a_delivery_nor_the_operator(start_agent, crowd, tmp_path, ca):
    replace_file(tmp_path / "in/k", "1")
    patient = {"limits": {"headTimeout": "1h", "handshakeTimeout": "1h"}}
    settings = {
        "sources": [{"directory": "in"}],
        "admin": patient,
        "metrics": {"listen": free_address(), **patient},
        "extender": {"listen": free_address(), "unsafe": True, **patient},
        "admission": {"listen": free_address(), "tls": ca.listener_tls(), **patient},
        "outputs": [{"directory": "out", "check": ["true"], "notify": {"exec": ["true"]}}],
    }
    agent = start_agent(settings, wrapper=["prlimit", "--nofile=256:256"])
    crowd(settings["metrics"]["listen"], 150, b"GET /metrics HTTP/1.1\r\nHo")
    crowd(settings["extender"]["listen"], 150, b"")
    crowd(settings["admission"]["listen"], 150, bytes.fromhex("1603010004 01000200"))
    crowd(agent.admin, 150, b"GET /v1/config?after=1 HTTP/1.1\r\nHost: h\r\n\r\n")
    assert answers(settings["metrics"]["listen"], "/livez")
    agent.cli("status")
    replace_file(tmp_path / "in/k", "2")
    agent.cli("wait", "--value", "k=2", "--delivered")
    assert "Too many open files" not in agent.log_text()


def test_the_oldest_long_poll_is_answered_to_make_room(start_agent, crowd, tmp_path):
    replace_file(tmp_path / "app.yaml", "k: 1")
    agent = start_agent({"sources": [{"file": "app.yaml"}], "admin": {"limits": {"connections": 8}}})
    poll = b"GET /v1/config?after=1 HTTP/1.1\r\nHost: h\r\n\r\n"
    polls = []
    for _ in range(8):
        polls += crowd(agent.admin, 1, poll)
        assert answers(agent.admin, "/livez")
    assert polls[0].recv(12) == b"HTTP/1.1 503"
    replace_file(tmp_path / "app.yaml", "k: 2")
    assert polls[-1].recv(12) == b"HTTP/1.1 200"


def test_clients_that_are_never_silent_make_room_too(start_agent, crowd, tmp_path):
    replace_file(tmp_path / "app.yaml", "k: 1")
    metrics = {"listen": free_address(), "limits": {"connections": 4, "headTimeout": "1h"}}
    start_agent({"sources": [{"file": "app.yaml"}], "metrics": metrics})
    slow = crowd(metrics["listen"], 4, b"GET / HTTP/1.1\r\nX: ")
    done = threading.Event()

    def trickle():
        while not done.wait(0.01):
            for connection in slow:
                with contextlib.suppress(ConnectionError):
                    connection.sendall(b"x")

    thread = threading.Thread(target=trickle)
    thread.start()
    try:
        assert answers(metrics["listen"], "/livez")
    finally:
        done.set()
        thread.join()


class Logging:
    """`hotconf run` with its log on a pipe or a socket, which only the test reads."""

    def __init__(self, folder, kind, *flags, journal=False):
        self.folder, self.address = folder, free_address()
        self.save(0)
        replace_file(folder / "schema.yaml", "patterns: {'*': {type: string}}")
        settings = {"schema": "schema.yaml", "sources": [{"file": "app.yaml"}], "admin": {"listen": self.address}}
        file = replace_file(folder / "agent.yaml", json.dumps(settings))
        ours, self.theirs = os.pipe() if kind == "pipe" else (end.detach() for end in socket.socketpair())
        self.lines = open(ours, encoding="utf-8")
        stream = os.fstat(self.theirs)
        env = {**os.environ, "JOURNAL_STREAM": f"{stream.st_dev}:{stream.st_ino + (not journal)}"}
        self.process = subprocess.Popen([hotconf_binary(), "run", "-c", file, *flags], stderr=self.theirs, env=env)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        self.lines.close()
        if self.theirs is not None:
            os.close(self.theirs)

    def save(self, number):
        """Each generation logs this typed value."""
        replace_file(self.folder / "app.yaml", f"n: '{number}'\nlong: {'x' * 300_000}")

    def get(self, path):
        with Client(self.address, timeout=10) as client:
            return client.get(path)

    def edit(self, number):
        wait_for(lambda: answers(self.address, "/readyz"), "the agent")
        self.save(number)
        wait_for(lambda: self.get("/v1/explain?key=n").json()["value"] == str(number), "the edit")

    def dropped(self):
        return int(re.search(r"(?m)^hotconf_log_dropped_lines_total (\d+)", self.get("/metrics").text)[1])

    def overflow(self):
        for number in range(1, 100):
            self.edit(number)
            if self.dropped():
                return
        raise AssertionError("no line was dropped")

    def read_all(self):
        os.close(self.theirs)
        self.theirs = None
        return self.lines.read()


@pytest.mark.sanitize
@pytest.mark.parametrize("kind", ["pipe", "socket"])
def test_a_log_that_nobody_reads_loses_lines_and_says_how_many(tmp_path, kind):
    with Logging(tmp_path, kind, "--log-format", "json") as agent:
        agent.overflow()
        dropped = agent.dropped()
        assert not fcntl.fcntl(agent.theirs, fcntl.F_GETFL) & os.O_NONBLOCK
        notice = next(event for event in map(json.loads, agent.lines) if "dropped" in event["msg"])
        assert dropped <= notice["count"] == agent.dropped()


def test_a_log_that_nobody_reads_does_not_hold_up_sigterm(tmp_path):
    with Logging(tmp_path, "pipe") as agent:
        agent.edit(1)
        agent.process.terminate()
        assert agent.process.wait(20) == 0


def test_a_reader_that_is_late_misses_nothing(tmp_path):
    with Logging(tmp_path, "pipe") as agent:
        agent.edit(1)
        agent.process.terminate()
        wait_for(lambda: not answers(agent.address, "/livez"), "the agent to stop")
        log = agent.read_all()
        assert (log.count("x" * 300_000), "stopping" in log, "dropped" in log) == (2, True, False)
    with Logging(tmp_path, "pipe", "--once") as agent:
        with pytest.raises(subprocess.TimeoutExpired):
            agent.process.wait(0.5)
        assert "x" * 300_000 in agent.read_all()
        assert agent.process.wait(DEADLINE_S) == 0


@pytest.mark.parametrize("journal", [True, False])
def test_lines_for_the_journal_have_a_priority(tmp_path, journal):
    with Logging(tmp_path, "socket", journal=journal) as agent:
        first = next(line for line in agent.lines if "ready" in line)
        replace_file(tmp_path / "app.yaml", "n: [")
        error = next(line for line in agent.lines if " error " in line)
        assert (first[:3], error[:3]) == ("<6>", "<3>") if journal else first[0].isdigit() and error[0].isdigit()
