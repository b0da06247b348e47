"""Outputs: the files, their formats, and the check that guards them."""

import contextlib
import errno
import json
import multiprocessing
import os
import random
import signal
import stat
import subprocess
import threading
import time
from pathlib import Path

import pytest
import yaml

from harness import hotconf, replace_file, swap_volume, wait_for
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

LAYOUTS = pytest.mark.parametrize("layout", ["linked", "plain"])
REFUSE_BAD = ["sh", "-c", '! grep -H bad "$0"/* >&2', "{dir}"]


def write_settings(folder: Path, settings: object) -> Path:
    return replace_file(folder / "hotconf.yaml", json.dumps(settings))


def numbered_set(number: int) -> dict[str, str]:
    return {name: f"{number:07}\n" * 2000 for name in ("a", "b", "c")}


def read_tightly(out: Path, stop, results) -> None:
    passes, seen, faults = 0, set(), []
    while not stop.is_set():
        try:
            folder = out / os.readlink(out / "..data")
            files = {name: (folder / name).read_text() for name in os.listdir(folder)}
            seen.add(number := int(files["a"][:7]))
            assert files == numbered_set(number), "a short file or a mixed set"
        except (OSError, KeyError, ValueError, AssertionError) as fault:
            faults.append(repr(fault))
        passes += 1
    results.put((passes, len(seen), faults[:5]))


def test_a_tight_reader_sees_only_whole_sets(start_agent, tmp_path):
    out = tmp_path / "out"
    sync = bool(os.environ.get("HOTCONF_LONG"))  # Slow, and no part of surviving a kill.
    agent = start_agent(from_volume(tmp_path, numbered_set(0), linger="1m", sync=sync))
    stop, results = multiprocessing.Event(), multiprocessing.Queue()
    reader = multiprocessing.Process(target=read_tightly, args=(out, stop, results))
    reader.start()
    moments = random.Random(4)
    try:
        took = 0.0
        for number in range(1, 1001):
            swap_volume(tmp_path / "in", numbered_set(number))
            started = time.monotonic()
            if number % 20 == 0:
                time.sleep(moments.uniform(0, min(took, 0.05)))  # Somewhere within the write.
                agent.restart(kill=True, wait=None)
            wait_for(lambda n=number: int((out / "a").read_text()[:7]) == n, f"set {number}")
            took = time.monotonic() - started
    finally:
        stop.set()
        passes, sets, faults = results.get(timeout=60)
        reader.join()
    print(f"{passes} passes saw {sets} sets")
    assert faults == []
    assert sets > 1
    agent.wait_ready()
    agent.stop()
    assert set(os.listdir(out)) == {*"abc", "..data", "..hotconf", os.readlink(out / "..data")}


@LAYOUTS
@pytest.mark.needs("unshare", "mount")
def test_a_full_disk_keeps_the_old_files_until_there_is_room(start_agent, tmp_path, layout):
    disk = tmp_path / "disk"
    disk.mkdir()
    mount = 'mount -t tmpfs -o size=256k tmpfs "$0" && exec "$@"'
    settings = from_volume(
        tmp_path, numbered_set(1), directory="disk/out", layout=layout, writeRetry="100ms"
    )
    agent = start_agent(settings, wrapper=["unshare", "-rm", "sh", "-c", mount, disk])
    disk = Path(f"/proc/{agent.pid}/root{disk}")
    with pytest.raises(OSError, match=os.strerror(errno.ENOSPC)):
        (disk / "ballast").write_bytes(bytes(256 * 1024))
    os.truncate(disk / "ballast", (disk / "ballast").stat().st_size - 20 * 1024)  # One file fits.

    publish(agent, numbered_set(2))
    failing = wait_error(agent, "No space left on device")
    assert failing["written"] == 1
    assert "..hotconf-" not in str(failing["lastError"])  # Or each retry would be logged as news.
    assert visible(disk / "out") == numbered_set(1)
    assert agent.ready()

    (disk / "ballast").unlink()
    wait_output(agent, written=2, lastError=None)
    assert visible(disk / "out") == numbered_set(2)


@LAYOUTS
def test_a_secret_is_never_wider_than_its_mode(start_agent, tmp_path, layout):
    group = 12345 if os.getuid() == 0 else os.getgid()
    settings = from_volume(tmp_path, {"key": "canary"}, layout=layout, mode="0640", group=group)
    settings["sources"][0]["sensitive"] = True
    settings["outputs"].append({"directory": "default", "layout": layout})
    settings["outputs"][0]["check"] = ["sh", "-c", 'stat -L -c %a:%g "$0"/key >>staged', "{dir}"]
    agent = start_agent(settings, wrapper=["sh", "-c", 'umask 0 && exec "$@"', "sh"])
    modes, done = set(), threading.Event()

    def look() -> None:
        while not done.is_set():
            for folder, _, names in os.walk(tmp_path / "out"):
                for name in names:
                    with contextlib.suppress(FileNotFoundError):
                        modes.add(stat.S_IMODE(os.stat(f"{folder}/{name}").st_mode))

    looker = threading.Thread(target=look)
    looker.start()
    try:
        for number in range(10):
            wait_output(agent, written=publish(agent, {"key": f"canary {number}"}))
    finally:
        done.set()
        looker.join()
    assert 0o640 in modes
    assert [oct(mode) for mode in modes if mode & ~0o640] == []
    assert set(lines(tmp_path / "staged")) == {f"640:{group}"}
    assert (tmp_path / "out/key").stat().st_gid == group
    assert stat.S_IMODE((tmp_path / "out").stat().st_mode) == 0o755
    assert stat.S_IMODE((tmp_path / "default/key").stat().st_mode) == 0o600


@pytest.mark.needs("setpriv")
def test_a_folder_that_cannot_be_written_is_retried_and_holds_up_no_other(start_agent, tmp_path):
    (tmp_path / "out").mkdir(0o555)
    settings = from_volume(tmp_path, {"a": "1"}, writeRetry="100ms")
    settings["outputs"].append({"directory": "other"})
    no_override = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]
    agent = start_agent(settings, wait="live", wrapper=no_override if os.getuid() == 0 else [])
    wait_error(agent, "Permission denied")
    wait_files(tmp_path / "other", {"a": "1"})
    assert not agent.ready()

    (tmp_path / "out").chmod(0o755)
    agent.wait_ready()
    assert visible(tmp_path / "out") == {"a": "1"}
    assert not agent.status()["degraded"]


@LAYOUTS
@pytest.mark.sanitize
def test_a_changed_file_is_repaired_and_announced(start_agent, tmp_path, layout):
    out, files = tmp_path / "out", {"a": "1"}
    repair = {"after": "10ms", "every": "1h"}
    agent = start_agent(
        from_volume(tmp_path, files, layout=layout, repair=repair, notify=noting("calls"))
    )
    damages = [
        lambda: os.truncate(out / "a", 0),
        lambda: replace_file(tmp_path / "edited", "3").replace(out / "a"),
        lambda: out.rename(tmp_path / "moved"),
    ]
    for calls, damage in enumerate(damages, start=2):
        wait_delivered(agent)
        damage()
        wait_for(lambda n=calls: len(lines(tmp_path / "calls")) == n, "a call for the repair")
        assert visible(out) == files
    assert agent.generation() == 1


@LAYOUTS
@pytest.mark.parametrize("damage", ["echo 9 >out/b", "rm out/sub/c"])
def test_files_damaged_before_the_program_reads_them_are_not_delivered(start_agent, tmp_path, layout, damage):
    files = {"a": "1", "b": "2", "sub/c": "3"}
    script = f"if rm armed; then {damage}; fi; cat out/a out/b out/sub/c >read; true"
    output = {"layout": layout, "repair": {"after": "1h", "every": "1h"}, "notify": {"exec": ["sh", "-c", script]}}
    for name, text in files.items():
        replace_file(tmp_path / "in" / name, text)
    sources = [{"directory": "in", "recursive": True}]
    agent = start_agent({"sources": sources, "outputs": [{"directory": "out", **output}]})
    wait_delivered(agent)
    (tmp_path / "armed").touch()
    replace_file(tmp_path / "edited", "4").replace(tmp_path / "in/a")
    wait_output(agent, state="delivered", written=2)
    assert (tmp_path / "read").read_text() == "423"


@pytest.mark.parametrize("every", ["100ms", "1h"])
def test_an_edit_that_sets_the_time_back_is_repaired(start_agent, tmp_path, every):
    repair = {"after": "10ms", "every": every}
    agent = start_agent(from_volume(tmp_path, {"a": "1", "b": "1"}, repair=repair))
    os.utime(tmp_path / "out/a", (1, 1))  # Old enough for its stamp to be believed.
    wait_output(agent, written=publish(agent, {"a": "1", "b": "2"}))
    agent.signal(signal.SIGSTOP)
    (tmp_path / "out/a").write_text("2")
    os.utime(tmp_path / "out/a", (1, 1))
    agent.signal(signal.SIGCONT)
    if every == "1h":
        agent.cli("reload")
    wait_files(tmp_path / "out", {"a": "1", "b": "2"})


@pytest.mark.sanitize
def test_a_failed_check_keeps_the_old_files_even_over_a_restart(start_agent, tmp_path):
    settings = from_volume(
        tmp_path, {"a": "good"}, {"stateDir": "state"}, check=REFUSE_BAD, notify=noting("calls")
    )
    settings["outputs"].append({"directory": "other"})
    agent = start_agent(settings)
    wait_delivered(agent)
    publish(agent, {"a": "bad"})
    for _ in range(2):
        output = wait_error(agent, f"exited with status 1: {tmp_path}/out/a:bad")
        assert (output["state"], output["written"]) == ("refused", 1)
        assert visible(tmp_path / "out") == {"a": "good"}
        wait_files(tmp_path / "other", {"a": "bad"})
        agent.cli("wait", "--delivered", "--timeout", "100ms", code=1)
        agent.restart()

    generation = publish(agent, {"a": "better"})
    agent.cli("wait", "--delivered")
    assert lines(tmp_path / "calls") == ["1", str(generation)]
    assert not agent.status()["degraded"]


def test_a_check_that_hangs_is_ended_and_tried_again(start_agent, tmp_path):
    check = {"exec": ["sh", "-c", "[ -e mended ] || sleep 99"], "timeout": "300ms"}
    settings = from_volume(tmp_path, {"a": "1"}, check={**check, "retryAfter": "50ms"})
    agent = start_agent(settings, wait="live")
    wait_error(agent, "timed out after 300ms")
    assert not agent.ready()
    (tmp_path / "mended").touch()
    agent.wait_ready()


def test_a_check_that_quotes_a_secret_does_not_leak_it(start_agent, tmp_path):
    quote = ["sh", "-c", 'echo "unexpected $(cut -c4-12 "$0"/key)" >&2; false', "{dir}"]
    settings = from_volume(tmp_path, {"key": "k: Zq9canary7X"}, {"stateDir": "state"}, check=quote)
    settings["sources"][0]["sensitive"] = True
    agent = start_agent(settings, wait="live")
    wait_error(agent, "unexpected <redacted>")
    assert "canary" not in everything_said(agent)
    rehearsal = hotconf("check", "-c", agent.file, "--exec", code=1)
    assert "unexpected <redacted>" in rehearsal.stdout + rehearsal.stderr


def test_check_exec_runs_the_checks_and_writes_nothing(tmp_path):
    file = write_settings(tmp_path, from_volume(tmp_path, {"a": "bad"}, check=REFUSE_BAD))
    hotconf("check", "-c", file)
    report = json.loads(hotconf("check", "-c", file, "--exec", "-o", "json", code=1).stdout)
    assert "a:bad" in report["errors"][0]["message"]
    swap_volume(tmp_path / "in", {"a": "good"})
    hotconf("check", "-c", file, "--exec")
    assert not (tmp_path / "out").exists()


def test_once_writes_and_tells_nobody(tmp_path):
    settings = from_volume(tmp_path, {"a": "good"}, check=REFUSE_BAD, notify=noting("calls"))
    file = write_settings(tmp_path, settings)
    hotconf("run", "-c", file, "--once")
    assert visible(tmp_path / "out") == {"a": "good"}
    swap_volume(tmp_path / "in", {"a": "bad"})
    assert "a:bad" in hotconf("run", "-c", file, "--once", code=1).stderr
    assert visible(tmp_path / "out") == {"a": "good"}
    assert lines(tmp_path / "calls") == []


def test_awkward_values_come_back_through_every_format(tmp_path):
    awkward = [
        "it's \"quoted\"",
        "two\nlines\r\n\n",
        "$(touch ran) `touch ran` $HOME ${HOME}",
        "{{K0}} {{#x}} }}",
        "back\\slash\\\n\\",
        " padded\t",
        "",
        "no",
        "010",
        "# a: [b, *c] <&>",
        "é \U0001f600 \x85 \u2028 \ufeff \x7f \x1b \ufffd",
    ]
    values = {f"K{index}": text for index, text in enumerate(awkward)}
    forms = ("json", "yaml", "shell")
    tags = {form: {key: "{{" + f"{key} | {form}" + "}}" for key in values} for form in forms}
    templates = {
        "t.json": "{ " + ", ".join(f'"{key}": {tag}' for key, tag in tags["json"].items()) + " }",
        "t.yaml": "".join(f"{key}: {tag}\n" for key, tag in tags["yaml"].items()),
        "t.sh": "".join(f"{key}={tag}\n" for key, tag in tags["shell"].items()),
        "t.txt": "|".join(f"{{{{{key}}}}}" for key in values),
    }
    render = [{"file": f"all.{form}", "format": form} for form in ("json", "yaml", "env")]
    for name, text in templates.items():
        render.append({"file": name, "template": str(replace_file(tmp_path / name, text))})
    settings = from_volume(tmp_path, values, render=render, copy=["*"])
    hotconf("run", "-c", write_settings(tmp_path, settings), "--once")

    def read(name: str) -> str:
        return (tmp_path / "out" / name).read_bytes().decode()

    def sourced(name: str) -> dict[str, str]:
        script = f". out/{name}; printf '%s\\0' " + " ".join(f'"${key}"' for key in values)
        printed = subprocess.check_output(["sh", "-c", script], cwd=tmp_path)
        return dict(zip(values, printed.decode().split("\0"), strict=False))

    assert {key: read(key) for key in values} == values
    assert json.loads(read("all.json")) == json.loads(read("t.json")) == values
    assert yaml.safe_load(read("all.yaml")) == yaml.safe_load(read("t.yaml")) == values
    assert sourced("all.env") == sourced("t.sh") == values
    assert read("t.txt") == "|".join(awkward)
    assert not (tmp_path / "ran").exists()


def test_a_missing_template_key_is_refused_in_the_verdict(start_agent, tmp_path):
    replace_file(tmp_path / "app.mustache", "# Generated.\nport {{port}};\n")
    render = [{"file": "app.conf", "template": "app.mustache"}]
    agent = start_agent(from_volume(tmp_path, {"port": "80"}, render=render))
    swap_volume(tmp_path / "in", {"prot": "81"})
    status = agent.wait_status(lambda status: status["lastError"])
    assert "app.mustache" in json.dumps(status["lastError"])
    assert status["generation"] == 1
    assert visible(tmp_path / "out") == {"app.conf": "# Generated.\nport 80;\n"}
    error = json.loads(hotconf("check", "-c", agent.file, "-o", "json", code=1).stdout)["errors"][0]
    assert (error["key"], error["line"]) == ("port", 2)


@pytest.mark.sanitize
def test_sighup_takes_new_templates_and_outputs_and_disturbs_no_other(start_agent, tmp_path):
    replace_file(tmp_path / "t", "old {{a}}")
    settings = from_volume(tmp_path, {"a": "1"}, notify=noting("calls"))
    rendered = {"directory": "rendered", "render": [{"file": "f", "template": "t"}]}
    settings["outputs"].append(rendered)
    agent = start_agent(settings)
    wait_delivered(agent)

    replace_file(tmp_path / "t", "new {{a}}")
    settings["outputs"].append({"directory": "added"})
    agent.configure(settings)
    agent.signal(signal.SIGHUP)
    wait_files(tmp_path / "rendered", {"f": "new 1"})
    wait_files(tmp_path / "added", {"a": "1"})
    settings["outputs"][0]["linger"] = "1s"
    agent.configure(settings)
    agent.cli("reload")
    wait_delivered(agent)
    assert len(lines(tmp_path / "calls")) == 1

    settings["outputs"] = [{**settings["outputs"][0], "layout": "plain"}]
    agent.configure(settings)
    agent.cli("reload")
    wait_for(lambda: len(lines(tmp_path / "calls")) == 2, "a call for the new layout")
    assert not (tmp_path / "out/a").is_symlink()
    assert len(agent.status()["outputs"]) == 1


def test_entries_are_renamed_by_items_and_a_prefix(start_agent, tmp_path):
    for name in ("app.a", "app.b", "c"):
        replace_file(tmp_path / "in" / name, name)
    items = [{"key": "app.b", "path": "sub/b", "mode": "0600"}]
    output = {"directory": "out", "stripPrefix": "app.", "items": items}
    agent = start_agent({"sources": [{"directory": "in"}], "outputs": [output]})
    files = {"a": "app.a", "sub/b": "app.b", "c": "c"}
    assert (visible(tmp_path / "out"), mode_of(tmp_path / "out/sub/b")) == (files, 0o600)
    replace_file(tmp_path / "in/a", "clash")
    agent.wait_log("another of its files has that name")

    agent.stop()
    (tmp_path / "in/a").unlink()
    replace_file(tmp_path / "in/app.a", "")
    agent.start()
    wait_error(agent, "app.a is empty")
    assert visible(tmp_path / "out") == files
