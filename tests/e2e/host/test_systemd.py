"""The notify protocol, with the test as systemd; and the unit, as far as it goes without one."""

import os
import re
import secrets
import shlex
import shutil
import signal
import socket
import subprocess
import time

import pytest
import yaml

from harness import ROOT, find_program, hotconf, replace_file, wait_for
from harness.waiting import DEADLINE_S
from support.packages import BUILD, run, service_settings

SYSTEMD = ROOT / "deploy/systemd"
SCHEMA = "keys: {port: {type: int32, reloadable: false}, size: {type: int32}}"


class Manager:
    """systemd's end of the notify socket."""

    def __init__(self, listener, address):
        self.listener, self.env, self.status = listener, {"NOTIFY_SOCKET": address}, ""

    def receive(self):
        message = dict(x.split("=", 1) for x in self.listener.recv(4096).decode().splitlines())
        self.status = message.get("STATUS", self.status)
        return message

    def next_state(self):
        """The next message that is neither a status nor a ping."""
        return wait_for(lambda: (m := self.receive()).keys() - {"STATUS", "WATCHDOG"} and m)

    def wait_status(self, text):
        while text not in self.status:
            assert self.receive().keys() <= {"STATUS", "WATCHDOG"}


@pytest.fixture
def manager(request, tmp_path_factory):
    abstract = getattr(request, "param", "path") == "abstract"
    address = f"@{secrets.token_hex(8)}" if abstract else f"{tmp_path_factory.mktemp('n')}/notify"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind("\0" + address[1:] if abstract else address)
        listener.settimeout(DEADLINE_S)
        yield Manager(listener, address)


@pytest.fixture
def settings(tmp_path):
    replace_file(tmp_path / "schema.yaml", SCHEMA)
    replace_file(tmp_path / "app.yaml", "port: 1\nsize: 1")
    return {"schema": "schema.yaml", "sources": [{"file": "app.yaml", "trigger": "manual"}]}


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    run("cmake", "--install", BUILD, "--prefix", folder, "--component", "program")
    return folder


@pytest.mark.sanitize
@pytest.mark.parametrize("manager", ["path", "abstract"], indirect=True)
def test_start_reload_rejected_reload_watchdog_and_stop(manager, settings, start_agent, tmp_path):
    def reload(content):
        replace_file(tmp_path / "app.yaml", content)
        before = time.monotonic_ns() // 1000
        agent.signal(signal.SIGHUP)
        message = manager.next_state()
        assert message["RELOADING"] == "1"
        assert before <= int(message["MONOTONIC_USEC"]) <= time.monotonic_ns() // 1000
        assert manager.next_state() == {"READY": "1"}

    own_watchdog = ["sh", "-c", 'WATCHDOG_PID=$$ WATCHDOG_USEC=200000 exec "$@"', "sh"]
    agent = start_agent(settings, wait=None, env=manager.env, wrapper=own_watchdog)
    assert manager.next_state() == {"READY": "1"}
    assert agent.ready()
    assert manager.status == "generation 1 is in force"

    reload("port: 2\nsize: 2")
    assert agent.values() == {"port": "1", "size": "2"}
    assert manager.status == "generation 2 is in force; 1 held for a restart"

    reload("port: 1\nsize: huge")
    assert agent.values() == {"port": "1", "size": "2"}
    assert "the last change was rejected" in manager.status

    for _ in range(3):
        wait_for(lambda: manager.receive() == {"WATCHDOG": "1"}, "the watchdog to be fed")
    agent.stop()
    assert manager.next_state() == {"STOPPING": "1"}


def test_it_is_not_ready_before_its_source_even_after_a_reload(manager, start_agent):
    unreachable = {"sources": [{"url": "http://127.0.0.1:1/app.yaml"}]}
    agent = start_agent(unreachable, wait="live", env=manager.env)
    manager.wait_status("waiting for http://127.0.0.1:1/app.yaml")
    agent.signal(signal.SIGHUP)
    agent.wait_log("reload rejected")
    agent.stop()
    assert manager.next_state() == {"STOPPING": "1"}


def test_ready_outlasts_a_full_queue_and_anothers_watchdog_is_not_fed(
    manager, settings, start_agent
):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK) as filler:
        with pytest.raises(BlockingIOError):
            while True:
                filler.sendto(b"STATUS=filler", manager.env["NOTIFY_SOCKET"])
    agent = start_agent(settings, env={**manager.env, "WATCHDOG_USEC": "2000", "WATCHDOG_PID": "1"})
    for state in ("READY", "STOPPING"):
        while state not in (message := manager.receive()):
            assert list(message) == ["STATUS"]
        if state == "READY":
            agent.stop()


def test_the_log_of_a_start_names_a_refusal_that_was_saved(settings, start_agent, tmp_path):
    output = {"directory": "out", "check": ["sh", "-c", "! grep 13 out/size"]}
    agent = start_agent({**settings, "stateDir": "state", "outputs": [output]})
    replace_file(tmp_path / "app.yaml", "port: 1\nsize: 13")
    agent.signal(signal.SIGHUP)
    agent.wait_status(lambda status: status["outputs"][0]["state"] == "refused")
    agent.restart()
    assert "check failed" in agent.wait_log("not all is well at the start")["first"]


def test_hooks_do_not_inherit_the_protocol(manager, settings, start_agent, tmp_path):
    output = {"directory": "out", "check": ["sh", "-c", "env >environment"]}
    start_agent({**settings, "outputs": [output]}, env={**manager.env, "WATCHDOG_USEC": "9000000"})
    names = re.findall(r"(?m)^(\w+)=", (tmp_path / "environment").read_text())
    assert "HOTCONF_DIR" in names
    assert not {"NOTIFY_SOCKET", "WATCHDOG_USEC"} & set(names)


def test_exec_reload_fails_only_when_the_reload_is_rejected(
    prefix, settings, start_agent, tmp_path
):
    agent = start_agent(settings)
    line = service_settings(prefix / "lib/systemd/system/hotconf.service")["ExecReload"]
    env = {"RUNTIME_DIRECTORY": os.path.dirname(agent.admin.removeprefix("unix:"))}
    for content, code in [("port: 1\nsize: 2", 0), ("port: 2\nsize: 3", 0), ("size: huge", 1)]:
        replace_file(tmp_path / "app.yaml", content)
        command = shlex.split(line.replace("$$", "$"))
        assert subprocess.run(command, env=env, timeout=DEADLINE_S, check=False).returncode == code
    assert agent.values() == {"port": "1", "size": "3"}


@pytest.mark.needs("systemd-analyze", "man")
def test_systemd_finds_the_unit_sound_and_hardened(prefix, tmp_path):
    def exposure():
        report = run("systemd-analyze", "security", "--offline=true", unit)
        return float(re.search(r"exposure level for \S+ ([\d.]+)", report)[1])

    unit = shutil.copy(prefix / "lib/systemd/system/hotconf.service", tmp_path)
    manual = {"MANPATH": f"{prefix}/share/man"}
    assert run("systemd-analyze", "verify", unit, env=manual) == ""
    hardened = exposure()
    assert hardened <= 2.5

    replace_file(tmp_path / "hotconf.service.d/nginx.conf", (SYSTEMD / "nginx.conf").read_text())
    assert run("systemd-analyze", "verify", unit, env=manual) == ""
    assert exposure() > hardened  # So the drop-in was read.


def test_the_installed_agent_file_is_valid_and_survives_an_install(prefix):
    start = shlex.split(
        service_settings(prefix / "lib/systemd/system/hotconf.service")["ExecStart"]
    )
    file = prefix / "etc/hotconf/agent.yaml"
    assert start == [f"{prefix}/bin/hotconf", "run", "-c", str(file)]
    hotconf("check", "-c", file)

    file.write_text("mine")
    run("cmake", "--install", BUILD, "--prefix", prefix, "--component", "program")
    assert file.read_text() == "mine"


@pytest.mark.needs("kubectl")
def test_the_installed_program_is_a_kubectl_plugin(prefix):
    kubectl = find_program("kubectl")
    assert "kubectl hotconf" in run(kubectl, "hotconf", "--help", env={"PATH": f"{prefix}/bin"})


def test_what_the_agent_file_has_commented_out_is_valid(tmp_path):
    text = re.sub(r"(?m)^( *)#(?=\S|  )", r"\1", (SYSTEMD / "agent.yaml").read_text())
    settings = yaml.safe_load(text)
    assert {"kubernetes", "schema", "metrics", "outputs"} <= settings.keys()
    settings["sources"] = [source for source in settings["sources"] if "url" not in source]
    replace_file(tmp_path / "agent.yaml", yaml.safe_dump(settings))
    replace_file(tmp_path / "schema.yaml", SCHEMA)
    replace_file(tmp_path / "config/size", "1")
    objects = replace_file(
        tmp_path / "app.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: app}}"
    )
    hotconf("check", "-c", tmp_path / "agent.yaml", "--objects", objects)
