"""stateDir: starting from the last good configuration, and surviving damage, crashes and a full disk."""

import json
import os
import random
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import ROOT, free_address, hotconf, hotconf_binary, replace_file
from support.outputs import as_seen_by, fill, on_small_disk
from support.relay import Relay

SETTINGS = {"stateDir": "state", "sources": [{"file": "app.yaml"}]}
LONG = "x" * 5000  # Too long to be stored inline.


@pytest.fixture
def app(tmp_path):
    replace_file(tmp_path / "app.yaml", f"a: 1\nlong: {LONG}\n")
    return tmp_path / "app.yaml"


def wait_saved(agent):
    agent.wait_status(lambda s: s["savedGeneration"] == s["generation"])


def unreachable(tmp_path, namespace):
    """The `kubernetes` section for an API server that refuses connections."""
    cluster = {"server": f"https://{free_address()}"}
    kubeconfig = {
        "current-context": "c",
        "contexts": [{"name": "c", "context": {"cluster": "c", "user": "c"}}],
        "clusters": [{"name": "c", "cluster": cluster}],
        "users": [{"name": "c", "user": {"token": "t"}}],
    }
    replace_file(tmp_path / "nowhere", json.dumps(kubeconfig))
    return {"kubeconfig": tmp_path / "nowhere", "namespace": namespace}


@pytest.mark.sanitize
@pytest.mark.parametrize("fault", ["invalid", "missing"])
def test_starts_from_the_last_good_visibly_degraded(start_agent, app, fault):
    agent = start_agent(SETTINGS)
    replace_file(app, "a: 2\n")
    before = agent.wait_values({"a": "2"})
    agent.stop()
    if fault == "invalid":
        replace_file(app, "a: [")
    else:
        app.unlink()
    agent.start()
    assert agent.config() == before
    assert agent.status()["degraded"] and "app.yaml" in agent.cli("status").stdout
    replace_file(app, "a: 3\n")
    assert agent.wait_values({"a": "3"})["generation"] == 3
    assert not agent.status()["degraded"]


@pytest.mark.parametrize("persist", [False, True])
def test_without_an_api_server_only_what_was_saved_is_ready(start_agent, plane, namespace, tmp_path, persist):
    plane.config_map(namespace, "app", {"a": "1"})
    plane.secret(namespace, "app", {"password": "p"})
    plain = [{"configMap": {"name": "app"}}]
    both = [*plain, {"secret": {"name": "app"}}]
    base = {"stateDir": "state", "persistSecrets": persist}
    with Relay(plane.ports["apiserver"]) as relay:
        base["kubernetes"] = relay.settings(plane, namespace, tmp_path / "kubeconfig")
        start_agent({**base, "sources": both}).stop()

    new_pod = start_agent({**base, "stateDir": "empty", "sources": plain}, wait="live")
    assert not new_pod.wait_status(lambda s: s["degraded"])["ready"]

    agent = start_agent({**base, "sources": both}, wait="live")
    status = agent.wait_status(lambda s: len(s["problems"]) == 2 and s["ready"] == persist)
    assert status["waitingFor"] == ([] if persist else ["secret app"])
    agent.stop()
    agent = start_agent({**base, "sources": plain})
    assert agent.values() == {"a": "1"}
    assert agent.status()["sources"][0]["state"] == "stale"


@pytest.mark.parametrize("text", ["a: [", None])
def test_a_broken_file_whose_secrets_were_not_saved_says_so(start_agent, app, text):
    agent = start_agent({**SETTINGS, "sources": [{"file": "app.yaml", "sensitive": True}]})
    agent.stop()
    replace_file(app, text) if text else app.unlink()
    assert "without persistSecrets" in hotconf("run", "-c", agent.file, code=1).stderr


def test_at_a_start_from_saved_state_only_the_broken_source_is_blamed(start_agent, app, tmp_path):
    replace_file(tmp_path / "secret.yaml", "password: p\n")
    secret = {"file": "secret.yaml", "sensitive": True}
    agent = start_agent({**SETTINGS, "sources": [{"file": "app.yaml"}, secret]})
    agent.stop()
    replace_file(app, "a: [")
    assert [s["objects"][0]["state"] for s in agent.start().status()["sources"]] == ["rejected", "inForce"]

    replace_file(app, "a: 1\n")
    agent.configure({**SETTINGS, "sources": [{"file": "app.yaml", "sensitive": True}, secret]})
    agent.restart()
    agent.stop()
    replace_file(app, "a: [")
    said = hotconf("run", "-c", agent.file, code=1).stderr
    assert "app.yaml: without persistSecrets" in said and "secret.yaml" not in said


def test_a_removed_folder_is_made_and_locked_again(start_agent, app, tmp_path):
    agent = start_agent(SETTINGS)
    wait_saved(agent)
    shutil.rmtree(tmp_path / "state")
    agent.cli("reload")
    assert {path.name for path in (tmp_path / "state").iterdir()} == {"blobs", "hash-key", "state.json"}
    assert "in use by another hotconf" in hotconf("run", "-c", agent.file, code=1).stderr


def test_the_folder_is_private_and_for_one_agent(start_agent, app, tmp_path):
    (tmp_path / "state").mkdir(mode=0o755)
    agent = start_agent(SETTINGS)
    wait_saved(agent)
    modes = {path.name: path.stat().st_mode & 0o077 for path in [tmp_path / "state", *tmp_path.glob("state/**/*")]}
    assert "state.json" in modes and not any(modes.values())
    assert "in use by another hotconf" in hotconf("run", "-c", agent.file, code=1).stderr


@pytest.mark.parametrize("damage", ["cut", "flip", "blob", "version"])
def test_a_damaged_state_is_set_aside_and_reported(start_agent, app, tmp_path, damage):
    agent = start_agent(SETTINGS)
    agent.stop()
    index = tmp_path / "state/state.json"
    text = index.read_text()
    if damage == "blob":
        next(tmp_path.glob("state/blobs/*")).write_text("y")
    else:
        edits = {"cut": text[:99], "flip": text.replace('"1"', '"3"'), "version": text.replace('"version":2', '"version":3')}
        index.write_text(edits[damage])
    damaged = index.read_text()
    agent.start()
    assert "set aside" in agent.status()["problems"][0]["message"]
    assert (tmp_path / "state/state.json.damaged").read_text() == damaged
    agent.restart()
    assert "set aside" in agent.status()["problems"][0]["message"]
    agent.cli("reload")
    for _ in range(2):
        agent.restart()
        assert (agent.values()["long"], agent.status()["degraded"]) == (LONG, False)


def pinned_and_stopped(start_agent, app):
    agent = start_agent(SETTINGS)
    replace_file(app, "a: bad\n")
    agent.wait_values({"a": "bad"})
    agent.cli("rollback", 1)
    agent.stop()
    return agent


def assert_still_pinned(agent):
    status = agent.start().status()
    assert (agent.values()["a"], status["generation"], status["degraded"]) == ("1", 3, False)


def test_a_start_that_is_short_of_descriptors_leaves_the_state_alone(start_agent, app):
    agent = pinned_and_stopped(start_agent, app)
    for limit in range(8, 18):
        command = ["prlimit", f"--nofile={limit}", hotconf_binary(), "run", "-c", agent.file, "--once"]
        subprocess.run([*command, "--timeout", "5s"], capture_output=True, check=False)
    assert_still_pinned(agent)


@pytest.mark.parametrize("name", ["state.json", "hash-key", "blobs/*"])
def test_a_state_that_cannot_be_read_is_not_a_damaged_one(start_agent, app, tmp_path, name):
    agent = pinned_and_stopped(start_agent, app)
    file = next(tmp_path.glob(f"state/{name}"))
    content = file.read_bytes()
    file.chmod(0)
    without_root = ["unshare", "--user", hotconf_binary(), "run", "-c", agent.file, "--once"]
    done = subprocess.run(without_root, capture_output=True, text=True, check=False)
    assert done.returncode == 1 and "left as it is" in done.stderr
    file.chmod(0o600)
    assert file.read_bytes() == content
    assert_still_pinned(agent)


def test_names_that_are_not_utf8_come_back_the_same(start_agent, tmp_path):
    folder = tmp_path / "in"
    for name in (b"caf\xe8", b"caf\xe9", "caf\U0001f600".encode()):
        replace_file(folder / os.fsdecode(name), "1")
    agent = start_agent({"stateDir": "state", "sources": [{"directory": "in"}]})
    before = agent.config()
    agent.restart()
    assert (agent.config(), agent.status()["problems"]) == (before, [])
    shutil.rmtree(folder)
    agent.restart()
    assert agent.config() == before


def test_kill_9_at_any_moment_leaves_a_whole_state(start_agent, app):
    rng = random.Random(1)
    agent = start_agent(SETTINGS)
    wait_saved(agent)
    for round_number in range(25):
        for step in range(rng.randrange(1, 30)):
            replace_file(app, f"a: {round_number}.{step}\nlong: {round_number}.{step}{LONG}\n")
            agent.ready()  # Lets the agent get some way into the save.
        agent.kill()
        replace_file(app, "a: [")
        values = agent.start().values()
        assert values["long"] in (values["a"] + LONG, LONG)
        assert agent.status()["problems"] == []


def test_a_full_disk_costs_nothing_and_saving_resumes(start_agent, app, tmp_path):
    (tmp_path / "disk").mkdir()
    mount = f'mount -t tmpfs -o size=128k none {tmp_path}/disk && exec "$@"'
    wrapper = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, "sh"]
    agent = start_agent({**SETTINGS, "stateDir": "disk/state"}, wrapper=wrapper)
    wait_saved(agent)
    disk = Path(f"/proc/{agent.pid}/root{tmp_path}/disk")
    saved = (disk / "state/state.json").read_text()
    subprocess.run(["dd", "if=/dev/zero", f"of={disk}/filler", "bs=4k", "count=64"], capture_output=True)
    replace_file(app, "a: 2\n")
    status = agent.wait_status(lambda s: s["problems"])
    assert "No space left" in status["problems"][0]["message"]
    assert (status["ready"], agent.values(), (disk / "state/state.json").read_text()) == (True, {"a": "2"}, saved)
    assert "a restart could undo this" in agent.cli("resume").stderr
    (disk / "filler").unlink()
    assert agent.wait_status(lambda s: not s["degraded"])["savedGeneration"] == 2


@pytest.fixture
def small_disk(tmp_path):
    """A disk that outlasts each agent: the wrapper that runs one there, and the disk as tests see it."""
    holder = subprocess.Popen([*on_small_disk(tmp_path / "disk"), "sh", "-c", "echo; cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    with holder:
        holder.stdout.readline()
        wrapper = ["nsenter", "--target", str(holder.pid), "--user", "--mount", "--preserve-credentials"]
        yield wrapper, as_seen_by(holder.pid, tmp_path / "disk")


def test_no_generation_is_used_twice_after_a_full_disk(start_agent, app, small_disk):
    wrapper, disk = small_disk
    agent = start_agent({**SETTINGS, "stateDir": "disk/state"}, wrapper=wrapper)
    wait_saved(agent)
    fill(disk)
    replace_file(app, "a: 2\n")
    agent.cli("reload")
    agent.kill()
    replace_file(app, "a: 3\n")
    assert agent.start().generation() == 3
    (disk / "ballast").unlink()
    wait_saved(agent)
    agent.restart()
    assert "a: 1 -> 3" in agent.cli("diff").stdout
    agent.cli("rollback", 2, code=1)
    agent.cli("rollback", 1)
    assert agent.values()["a"] == "1"
    assert not list(disk.glob("state/unsaved*"))


def test_a_rollback_and_its_end_outlast_a_full_disk(start_agent, app, small_disk):
    wrapper, disk = small_disk
    agent = start_agent({**SETTINGS, "stateDir": "disk/state"}, wrapper=wrapper)
    replace_file(app, "a: bad\n")
    agent.cli("reload")
    for command, value in [(["rollback", 1], "1"), (["resume"], "bad")]:
        fill(disk)
        agent.cli(*command)
        agent.restart(kill=True)
        assert agent.values()["a"] == value
        (disk / "ballast").unlink()
        wait_saved(agent)


def test_history_and_blobs_are_bounded(start_agent, app, tmp_path):
    agent = start_agent({**SETTINGS, "limits": {"history": 3}})
    for step in range(8):
        replace_file(app, f"long: {step}{LONG}\n")
        agent.wait_values({"long": f"{step}{LONG}"})
    agent.stop()
    assert len(list(tmp_path.glob("state/blobs/*"))) == 4
    assert [a["generation"] for a in agent.start().get("/v1/history")["attempts"]] == [7, 8, 9]


@pytest.mark.parametrize("edit", ["schema", "sensitive", "persistSecrets"])
def test_what_becomes_secret_leaves_every_file_of_a_large_state(start_agent, app, tmp_path, edit):
    def write(version):
        replace_file(app, "".join(f"key{i}: canary {version if i else 0}\n" for i in range(600)))

    def files_with_canary():
        return [file for file in tmp_path.glob("state/**/*") if file.is_file() and b"canary" in file.read_bytes()]

    schema = replace_file(tmp_path / "schema.yaml", "patterns: {'*': {type: text, secret: true}}")
    sensitive = {**SETTINGS, "sources": [{"file": "app.yaml", "sensitive": True}]}
    write(0)
    agent = start_agent({**sensitive, "persistSecrets": True} if edit == "persistSecrets" else SETTINGS)
    write(1)
    agent.cli("reload")
    assert len(files_with_canary()) > 4
    agent.configure({**SETTINGS, "schema": schema} if edit == "schema" else sensitive)
    agent.cli("reload")
    assert files_with_canary() == []


@pytest.mark.parametrize("name", ["state-v1-forms", "state-v2"])
def test_a_folder_of_each_format_says_what_it_said_to_its_writer(start_agent, app, tmp_path, name):
    sample = ROOT / "tests/vectors" / name
    shutil.copytree(sample / "state", tmp_path / "state")
    replies = json.loads((sample / "replies.json").read_text())
    agent = start_agent({**SETTINGS, "schema": sample / "schema.yaml"})
    for _ in range(2):
        assert {path: agent.get(path) for path in replies} == replies
        agent.restart()
    assert json.loads((tmp_path / "state/state.json").read_text())["version"] == 2


@pytest.mark.parametrize("migrated", [False, True])
def test_a_version_1_folder_opens_whole(start_agent, tmp_path, migrated):
    sample = ROOT / "tests/vectors/state-v1"
    shutil.copytree(sample / "state", tmp_path / "state")
    settings = {
        "stateDir": "state",
        "release": "manual",
        "schema": sample / "schema.yaml",
        "kubernetes": unreachable(tmp_path, "default"),
        "sources": [{"configMap": {"name": "app"}}, {"env": {"prefix": "APP_"}, "sensitive": True}],
    }
    agent = start_agent(settings, env={"APP_password": "sample"})
    if migrated:
        agent.restart()
        assert json.loads((tmp_path / "state/state.json").read_text())["version"] == 2
    status = agent.status()
    assert agent.values() == {"port": "1", "grace": "2s", "long": "x" * 2000, "password": "<redacted>"}
    assert (status["generation"], status["pin"]["generation"]) == (4, 2)
    outcomes = [attempt["outcome"] for attempt in agent.get("/v1/history")["attempts"]]
    assert outcomes == ["applied", "applied", "rejected", "applied", "applied"]
    assert agent.cli("diff", 1, 3).stdout == "grace: 1s -> 3s\n"
    agent.cli("resume", code=3)
    assert (agent.values()["grace"], agent.status()["pendingRestart"][0]["wanted"]) == ("3s", "2")
