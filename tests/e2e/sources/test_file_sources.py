"""File and directory sources under the faults that users of other reloaders have met."""

import gzip
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from harness import find_program, replace_file, swap_volume

# With these, no timer fires within a test: what arrives was brought by an event alone.
NO_TIMERS = dict.fromkeys(("rescanInterval", "pollInterval", "confirmDelay", "writeTimeout"), "1h")


def source_status(agent):
    return agent.status()["sources"][0]


def wait_source(agent, state):
    return agent.wait_status(lambda status: status["sources"][0]["state"] == state)


@pytest.fixture
def in_namespaces():
    """Makes a wrapper that runs a shell command, then the agent, in namespaces of their own."""
    unshare = ["unshare", "--user", "--map-root-user", "--mount"]
    if subprocess.run([*unshare, "true"], check=False).returncode:
        pytest.skip("this system allows no user namespaces")
    return lambda command: [*unshare, "sh", "-c", f'{command} && exec "$@"', "sh"]


@pytest.mark.sanitize
def test_an_edit_and_a_volume_swap_arrive_with_no_timer(start_agent, tmp_path):
    file = replace_file(tmp_path / "app.yaml", "a: 1\n")
    volume = swap_volume(tmp_path / "volume", {"b": "1", "gone": "1", "sub/c": "1"})
    other = swap_volume(tmp_path / "other", {"app.yaml": "d: 1\n"})
    sources = [
        {"file": file},
        {"directory": volume, "recursive": True},
        {"file": other / "app.yaml"},
    ]
    agent = start_agent({"sources": [{**source, **NO_TIMERS} for source in sources]})
    assert agent.values() == {"a": "1", "b": "1", "gone": "1", "sub/c": "1", "d": "1"}

    file.write_text("a: 2\n")
    agent.wait_values({"a": "2"})
    swap_volume(volume, {"b": "", "sub/c": "2", "new.gz": gzip.compress(b"2")})
    agent.wait_values({"b": "", "gone": None, "sub/c": "2", "new": "2"})
    swap_volume(other, {"app.yaml": "d: 2\n"})
    assert agent.wait_values({"d": "2"})["generation"] == 4


@pytest.mark.needs("vim")
@pytest.mark.parametrize("kind", ["file", "directory"])
def test_saves_by_vim_sed_and_mv_all_apply(start_agent, tmp_path, kind):
    file = replace_file(tmp_path / "conf/app.yaml", "n: 0\n")
    agent = start_agent({"sources": [{kind: file if kind == "file" else file.parent, **NO_TIMERS}]})
    # Vim saves differently under /tmp unless told not to.
    vim = [find_program("vim"), "-Nes", "-u", "NONE", "-i", "NONE", "+set backupskip= backup"]
    for n in range(1, 10):
        staged = replace_file(tmp_path / "staged", f"n: {n}\n")
        commands = [
            [*vim, f"+%s/[0-9]/{n}/", "+wq", file],
            ["sed", "-i.bak", f"s/[0-9]/{n}/", file],
            ["mv", staged, file],
        ]
        subprocess.run(commands[(n - 1) // 3], stdin=subprocess.DEVNULL, check=True)
        wanted = {"n": str(n)} if kind == "file" else {"app.yaml": f"n: {n}\n"}
        assert agent.wait_values(wanted)["values"] == wanted
    assert {"app.yaml~", "app.yaml.bak"} <= set(os.listdir(file.parent))


def test_metadata_noise_makes_no_generation(start_agent, tmp_path):
    file = replace_file(tmp_path / "app.yaml", "a: 1\n")
    volume = swap_volume(tmp_path / "volume", {"b": "1"})
    agent = start_agent({"sources": [{"file": file}, {"directory": volume}]})
    before = agent.config()
    file.touch()
    file.chmod(0o600)
    file.write_text("a: 1\n")
    replace_file(file, "a: 1\n")
    swap_volume(volume, {"b": "1"})
    agent.cli("reload")
    assert agent.config() == before


@pytest.mark.parametrize("kind", ["file", "directory"])
def test_an_absent_source_keeps_its_last_content_and_resumes(start_agent, tmp_path, kind):
    file = replace_file(tmp_path / "etc/conf/a", "a: 1")
    path = file if kind == "file" else file.parent
    agent = start_agent({"sources": [{kind: path, "rescanInterval": "1h"}]})
    before = agent.config()
    shutil.rmtree(tmp_path / "etc")
    assert wait_source(agent, "missing")["degraded"]
    assert agent.config() == before
    assert agent.ready()

    replace_file(file, "a: 2")
    agent.wait_values({"a": "2" if kind == "file" else "a: 2"})
    assert not wait_source(agent, "current")["degraded"]


def test_an_optional_source_loses_its_entries_and_gets_them_back(start_agent, tmp_path):
    base = replace_file(tmp_path / "base.yaml", "a: base\n")
    local = tmp_path / "later/local.yaml"
    options = {"optional": True, "confirmDelay": "20ms"}
    agent = start_agent({"sources": [{"file": base}, {"file": local, **options}]})
    for _ in range(2):
        agent.wait_values({"a": "base"})
        replace_file(local, "a: local\n")
        agent.wait_values({"a": "local"})
        shutil.rmtree(local.parent)


def test_an_edit_among_lost_events_is_found(start_agent, tmp_path):
    file = replace_file(tmp_path / "conf/a", "1")
    noise = [replace_file(file.with_name(name), "") for name in (".x", ".y")]
    agent = start_agent({"sources": [{"directory": file.parent, "rescanInterval": "1h"}]})
    queue = int(Path("/proc/sys/fs/inotify/max_queued_events").read_text())
    agent.signal(signal.SIGSTOP)
    os.waitid(os.P_PID, agent.pid, os.WSTOPPED)
    for n in range(max(20_000, queue + 1)):
        noise[n % 2].touch()  # Two in turn, as the kernel merges equal events.
    file.write_text("2")
    agent.signal(signal.SIGCONT)
    agent.wait_values({"a": "2"})


@pytest.mark.parametrize("limit", ["instances", "watches"])
def test_without_inotify_it_polls_and_says_so(start_agent, tmp_path, in_namespaces, limit):
    file = replace_file(tmp_path / "app.yaml", "a: 1\n")
    timing = {"pollInterval": "20ms", "confirmDelay": "20ms", "rescanInterval": "1h"}
    agent = start_agent(
        {"sources": [{"file": file, **timing}]},
        wrapper=in_namespaces(f"echo 0 >/proc/sys/user/max_inotify_{limit}"),
    )
    (note,) = source_status(agent)["notes"]
    assert note.startswith("polling") and f"fs.inotify.max_user_{limit}" in note
    agent.wait_log("polling, because")
    replace_file(file, "a: 2\n")
    agent.wait_values({"a": "2"})


def test_a_single_file_bind_mount_is_warned_of(start_agent, tmp_path, in_namespaces):
    outside = replace_file(tmp_path / "host/app.yaml", "a: 1\n")
    inside = replace_file(tmp_path / "container/app.yaml", "")
    agent = start_agent(
        {"sources": [{"file": inside, **NO_TIMERS}]},
        wrapper=in_namespaces(f"mount --bind '{outside}' '{inside}'"),
    )
    (note,) = source_status(agent)["notes"]
    assert "bind mount" in note and "configMap" in note
    agent.wait_log("bind mount")
    outside.write_text("a: 2\n")  # In place, which is the one kind of change that does show.
    agent.wait_values({"a": "2"})
    replace_file(outside, "a: 3\n")
    assert "replaced or removed outside" in wait_source(agent, "stale")["sources"][0]["error"]


def test_a_slow_writer_is_waited_for_and_reported(start_agent, tmp_path):
    file = replace_file(tmp_path / "app.yaml", "a: 1\nb: 1\n")
    agent = start_agent({"sources": [{"file": file, **NO_TIMERS, "confirmDelay": "200ms"}]})
    with file.open("wb", buffering=0) as writer:
        writer.write(b"a: 2\n")
        assert "open for writing" in wait_source(agent, "stale")["sources"][0]["error"]
        assert agent.values() == {"a": "1", "b": "1"}
        writer.write(b"b: 2\n")
    assert agent.wait_values({"a": "2", "b": "2"})["generation"] == 2
    assert not agent.status()["degraded"]


def test_a_bad_file_is_named_and_the_last_good_content_stays(start_agent, tmp_path):
    folder = replace_file(tmp_path / "conf/a", "1").parent
    os.mkfifo(folder / "pipe")
    agent = start_agent({"sources": [{"directory": folder}], "limits": {"entryBytes": 1000}})
    replace_file(folder / "big", "x" * 1001)
    error = agent.wait_status(lambda status: status["lastError"])["lastError"]["errors"][0]
    assert error["key"] == "big" and "limits.entryBytes" in error["message"]
    assert agent.values() == {"a": "1"}

    replace_file(folder / "big", "x" * 1000)
    agent.wait_values({"big": "x" * 1000})
    assert agent.status()["lastError"] is None
