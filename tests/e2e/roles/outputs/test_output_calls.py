"""Outputs: calls that could be lost, or could do harm."""

import os
import sys
import time

import pytest

from harness import find_program, free_port, replace_file, swap_volume, wait_for
from support.outputs import (
    as_seen_by,
    fill,
    from_volume,
    lines,
    on_small_disk,
    publish,
    running,
    wait_delivered,
    wait_error,
    wait_output,
)
from support.programs import Service, fetch, wait_serving


@pytest.mark.needs("haproxy")
def test_haproxy_serves_the_second_of_two_quick_edits(start_agent, tmp_path):
    port = free_port()
    servers = "".join(f"  server s{number} 127.0.0.1:9 disabled\n" for number in range(8000))

    def save(version):
        replace_file(
            tmp_path / "in/haproxy.cfg",
            "global\n  maxconn 50\n  nbthread 1\ndefaults\n  mode http\n  timeout connect 1s\n"
            f"  timeout client 5s\n  timeout server 5s\nfrontend web\n  bind 127.0.0.1:{port}\n"
            f"  http-request return status 200 content-type text/plain string {version}\n"
            f"backend many\n{servers}",
        )

    save("start")
    output = {"directory": "live", "notify": {"signal": "USR2", "pidFile": "pid", "onStart": False}}
    agent = start_agent({"sources": [{"directory": "in"}], "outputs": [output]})
    command = [find_program("haproxy"), "-W", "-p", tmp_path / "pid", "-f", tmp_path / "live/haproxy.cfg"]
    with running(*command, log=tmp_path / "log"):
        wait_serving(port, "start")
        for number in range(10):
            reloads = (tmp_path / "log").read_text().count("Reloading")
            save(f"first{number}")
            wait_for(lambda n=reloads: (tmp_path / "log").read_text().count("Reloading") > n, "the first reload")
            time.sleep(0.1)  # By then it has read its file, and is busy with it.
            save(f"second{number}")
            wait_serving(port, f"second{number}")
            wait_delivered(agent)
        assert fetch(port) == "second9"


@pytest.mark.parametrize("name", [{}, {"process": "sleep"}])
def test_a_stale_pid_file_gets_nobody_signalled(start_agent, tmp_path, name):
    with running("sleep", "99", log=tmp_path / "log") as bystander:
        replace_file(tmp_path / "pid", str(bystander.pid))
        os.utime(tmp_path / "pid", (time.time() - 60,) * 2)
        notify = {"signal": "HUP", "pidFile": "pid", "grace": "0s", **name}
        agent = start_agent(from_volume(tmp_path, {"a": "1"}, notify=notify))
        assert wait_error(agent, "stale")["state"] == "failing"
        assert bystander.poll() is None


def test_a_signal_that_is_ignored_is_not_accepted(start_agent, tmp_path):
    with running("sh", "-c", "trap '' HUP; echo $$ >$0/pid; exec sleep 99", tmp_path, log=tmp_path / "log"):
        notify = {"signal": "HUP", "pidFile": "pid", "grace": "50ms"}
        wait_error(start_agent(from_volume(tmp_path, {"a": "1"}, notify=notify)), "ignores the signal")


def test_a_program_without_a_handler_can_wait_for_its_signal(start_agent, tmp_path):
    script = """import os, signal, sys
signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGHUP})
print(os.getpid(), file=open(sys.argv[1] + "/pid", "w"), flush=True)
while signal.sigwait({signal.SIGHUP}):
    print("taken", flush=True)
"""
    with running(sys.executable, "-c", script, tmp_path, log=tmp_path / "log"):
        wait_for(lambda: lines(tmp_path / "pid"), "its pid file")
        notify = {"signal": "HUP", "pidFile": "pid", "grace": "0s"}
        agent = start_agent(from_volume(tmp_path, {"a": "1"}, notify=notify))
        wait_delivered(agent)
        wait_output(agent, acknowledged=publish(agent, {"a": "2"}))
        wait_for(lambda: lines(tmp_path / "log") == ["taken"] * 2, "one signal for each")


@pytest.mark.parametrize("state", [True, False])
@pytest.mark.parametrize("way", ["reload", "restart"])
def test_a_mended_target_gets_the_call_that_was_owed(start_agent, tmp_path, state, way):
    service = Service(tmp_path)
    notify = {"signal": "HUP", "pidFile": "wrong.pid", "onStart": False}
    settings = service.settings(state, verify=None, notify=notify)
    agent = start_agent(settings)
    with service.running():
        service.save("good2")
        wait_error(agent, "wrong.pid")
        notify["pidFile"] = "pid"
        agent.configure(settings)
        agent.cli("reload") if way == "reload" else agent.restart()
        service.wait_serving("good2")

        agent.stop()
        service.save("good3")
        agent.start()
        service.wait_serving("good3")
        wait_delivered(agent)
        agent.restart()
        wait_delivered(agent)
    assert service.loads() == ["good1", "good2", "good3"]


@pytest.mark.needs("unshare", "mount", "nsenter")
@pytest.mark.parametrize("on_start", [True, False])
def test_a_full_state_folder_forgets_no_call(start_agent, tmp_path, on_start):
    notify = {"exec": ["sh", "-c", "[ ! -e down ] && cp out/a loaded"], "onStart": on_start}
    settings = from_volume(tmp_path, {"a": "one"}, {"stateDir": "disk/state"}, notify=notify)
    holder = [*on_small_disk(tmp_path / "disk"), "sh", "-c", "echo mounted; exec sleep 999"]
    with running(*holder, log=tmp_path / "log") as mounts:
        wait_for(lambda: lines(tmp_path / "log"), "the mount")
        agent = start_agent(settings, wrapper=["nsenter", "-t", str(mounts.pid), "-U", "-m", "--preserve-credentials"])
        wait_delivered(agent)
        agent.restart()
        fill(as_seen_by(mounts.pid, tmp_path / "disk"))
        wait_output(agent, acknowledged=publish(agent, {"a": "two"}))
        (tmp_path / "down").touch()
        publish(agent, {"a": "one"})
        wait_error(agent, "notify failed")
        agent.stop()

        as_seen_by(mounts.pid, tmp_path / "disk/ballast").unlink()
        (tmp_path / "down").unlink()
        agent.start()
        wait_delivered(agent)
        assert lines(tmp_path / "loaded") == ["one"]
        agent.stop()


def test_what_a_hook_starts_may_print_also_after_hotconf_has_gone(start_agent, tmp_path):
    program = "for step in 1 2; do until [ -e go$step ]; do sleep 0.02; done; "
    program += "head -c 200000 /dev/zero && echo noise >&2 && echo $step >>survived; done"
    notify = {"exec": ["sh", "-c", f"timeout 120 sh -c '{program}' &"]}
    agent = start_agent(from_volume(tmp_path, {"a": "1"}, notify=notify))
    wait_delivered(agent)
    (tmp_path / "go1").touch()
    wait_for(lambda: lines(tmp_path / "survived") == ["1"], "its first lines")
    agent.stop()
    (tmp_path / "go2").touch()
    wait_for(lambda: lines(tmp_path / "survived") == ["1", "2"], "its later lines")


def test_a_reload_that_is_cut_off_gets_longer_next_time(start_agent, tmp_path):
    notify = {"exec": ["sleep", "0.5"], "timeout": "200ms"}
    agent = start_agent(from_volume(tmp_path, {"a": "1"}, notify=notify))
    wait_error(agent, "timed out after 200ms")
    wait_delivered(agent)
    swap_volume(tmp_path / "in", {"a": "2"})
    assert wait_output(agent, acknowledged=2)["evidence"] == ["answered"]
