"""The ConfigMap guard: what kubectl shows, and that it agrees with `check` and with the agent."""

import base64
import collections
import gzip
import json
import random
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import Client, find_program, free_address, hotconf, replace_file, wait_for
from support.admission import CONFIGMAPS, ask, configuration, dry_run, register, review

SCHEMA = """
version: 1
keys:
  port: {type: int32, default: 80, min: 1, reloadable: false}
  grace: {type: duration, default: 30s}
  mode: {type: string, enum: [fast, safe], required: true}
  pin: {type: int32, secret: true, reloadable: false}
  app.yaml: {type: yaml}
"""
RESTART = "ignoring non-reloadable configuration change (restart required to update)"
LAYERS = [{"configMap": {"name": "base"}}, {"configMap": {"name": "top"}}]


def config_map(namespace, name, data, **metadata):
    encoded = {k: base64.b64encode(v).decode() for k, v in data.items() if isinstance(v, bytes)}
    return {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"namespace": namespace, "name": name, **metadata},
        "data": {key: value for key, value in data.items() if isinstance(value, str)},
        "binaryData": encoded,
    }


@pytest.fixture
def settings(plane, namespace, tmp_path):
    replace_file(tmp_path / "schema.yaml", SCHEMA)
    plane.config_map(namespace, "base", {"mode": "fast", "pin": "1111111"})
    plane.config_map(namespace, "top", {})
    return {
        "schema": "schema.yaml",
        "kubernetes": plane.settings(namespace),
        "sources": LAYERS,
        "admission": {"listen": free_address(), "tls": plane.ca.listener_tls()},
    }


@pytest.fixture
def propose(plane, namespace, settings):
    """propose(name, data) asks the guard directly, and returns its response."""
    with Client(settings["admission"]["listen"], plane.ca.client_context()) as client:

        def call(name, data, operation="UPDATE", **metadata):
            obj = config_map(namespace, name, data, **metadata)
            return ask(client, CONFIGMAPS, review(obj, operation))

        yield call


def test_kubectl_shows_every_error_and_warning_but_no_secret(
    start_agent, settings, plane, namespace, tmp_path
):
    agent = start_agent(settings)
    register(plane, settings["admission"]["listen"], home=namespace)
    probe = config_map(namespace, "top", {"port": "0"})
    wait_for(lambda: dry_run(plane, probe)[0] == 403, "the guard to be called")

    def apply(name, data):
        flags = [f"--kubeconfig={plane.kubeconfig}", f"--cache-dir={tmp_path}/cache"]
        return subprocess.run(
            [find_program("kubectl"), *flags, "replace", "--validate=false", "-f", "-"],
            input=json.dumps(config_map(namespace, name, data)),
            capture_output=True,
            text=True,
            check=False,
        )

    generation = agent.generation()
    denied = apply("top", {"port": "eighty", "grace": "soon", "pin": "canary"})
    print(denied.stderr)
    assert denied.returncode == 1
    assert "(3 errors)" in denied.stderr
    for key in ("port", "grace", "pin"):
        assert f"configMap {namespace}/top: {key}: " in denied.stderr
    assert agent.generation() == generation
    assert agent.status()["lastError"] is None

    warned = apply("top", {"port": "81", "pin": "2222222"})
    print(warned.stderr)
    assert warned.returncode == 0
    assert warned.stderr.splitlines() == [f"Warning: {key}: {RESTART}" for key in ("port", "pin")]
    agent.wait_status(lambda status: status["pendingRestart"])
    said = denied.stdout + denied.stderr + warned.stdout + warned.stderr + agent.log_text()
    assert not [secret for secret in ("canary", "1111111", "2222222") if secret in said]

    plane.config_map(namespace, "unrelated", {"port": "eighty"})


def test_two_broken_layers_can_be_repaired_in_either_order(
    start_agent, settings, propose, plane, namespace
):
    agent = start_agent(settings)
    plane.config_map(namespace, "base", {"mode": "slow", "grace": "hidden"})
    plane.config_map(namespace, "top", {"grace": "soon"})
    agent.wait_status(lambda status: "soon" in json.dumps(status["lastError"]))

    assert propose("base", {"mode": "safe"})["allowed"]
    uncovering = propose("top", {})
    assert uncovering["allowed"]
    assert f"still invalid: configMap {namespace}/base: grace" in str(uncovering["warnings"])
    assert propose("top", {"grace": "soon", "more": "x"})["allowed"]
    worse = propose("top", {"grace": "soon", "port": "0"})
    assert "(1 error)" in worse["status"]["message"]
    assert "port" in worse["status"]["message"]


def test_a_deletion_is_judged_too(start_agent, settings, propose, plane, namespace):
    plane.config_map(namespace, "base", {})
    plane.config_map(namespace, "top", {"mode": "safe"})
    start_agent({**settings, "sources": [{**layer, "optional": True} for layer in LAYERS]})
    assert propose("base", {}, "DELETE")["allowed"]
    assert "mode: is required" in propose("top", {}, "DELETE")["status"]["message"]


def test_other_agents_are_guarded_but_not_published(
    start_agent, settings, propose, plane, namespace, tmp_path
):
    schema = SCHEMA.replace("required: true", "default: fast") + "  size: {type: int32, max: %d}\n"
    replace_file(tmp_path / "theirs.yaml", schema % 9)
    plane.config_map(namespace, "theirs", {"size": "1"}, labels={"team": "a"})
    sources = [{"configMap": {"selector": "team=a"}}, {"configMap": {"name": "not-made-yet"}}]
    settings["admission"]["guards"] = [{"sources": sources, "schema": "theirs.yaml"}]
    agent = start_agent(settings)
    assert "size" not in agent.values()
    assert not agent.status()["degraded"]

    team = {"labels": {"team": "a"}}
    assert not propose("theirs", {"size": "10"}, **team)["allowed"]
    assert not propose("would-join", {"size": "10"}, "CREATE", **team)["allowed"]
    assert not propose("not-made-yet", {"size": "10"}, "CREATE")["allowed"]
    assert propose("theirs", {"size": "10"}, labels={"team": "b"})["allowed"]
    assert propose("theirs", {"port": "81"}, **team)["warnings"] == [f"port: {RESTART}"]

    replace_file(tmp_path / "theirs.yaml", schema % 10)
    agent.cli("reload")
    agent.wait_ready()
    assert propose("theirs", {"size": "10"}, **team)["allowed"]
    assert not propose("theirs", {"size": "11"}, **team)["allowed"]


# For each key: good values, and bad ones.
VALUES = {
    "port": (["80", "81", " 82\n"], ["0", "x", "99999999999"]),
    "grace": (["1s", "90s"], ["5", ""]),
    "mode": (["fast", "safe"], ["Fast"]),
    "pin": (["1111111", "7"], ["seven"]),
    "app.yaml": (["a: 1\n", "b: [1]"], ["a: 1\na: 2\n", "{"]),
    "more.yaml.gz": ([gzip.compress(b"c: 1", mtime=0)], [b"\x1f\x8b broken"]),
    "tolerations.yaml": ([configuration()], [configuration([{"key": "-"}]), "kind: Other"]),
    "free": (["anything"], ["is fine"]),
}


def random_edit(rng, data):
    data = dict(data)
    for key in rng.sample(sorted(VALUES), rng.randint(1, 3)):
        if rng.random() < 0.3:
            data.pop(key, None)
        else:
            data[key] = rng.choice(VALUES[key][rng.random() < 0.3])
    return data


def described(errors):
    def place(error):
        return error["source"] + (f":{error['line']}" if error.get("line") else "")

    return sorted(f"{place(error)}: {error['key']}: {error['message']}" for error in errors)


def store(admin, plane, obj):
    """Writes `obj`, and returns the first status in which the agent has judged that version."""
    path = f"/api/v1/namespaces/{obj['metadata']['namespace']}/configmaps/{obj['metadata']['name']}"
    version = plane.call("PUT", path, obj)["metadata"]["resourceVersion"]

    def judged():
        status = admin.get("/v1/status").json()
        objects = [each for source in status["sources"] for each in source["objects"]]
        return any(o["version"] == version and o["state"] != "waiting" for o in objects) and status

    return wait_for(judged, f"version {version} to be judged")


def test_500_random_edits_get_one_verdict_from_check_the_guard_and_the_agent(
    start_agent, settings, propose, plane, namespace, tmp_path
):
    agent = start_agent(settings)
    state = {"base": {"mode": "fast", "pin": "1111111"}, "top": {}}

    def manifests(name, layers):
        items = [config_map(namespace, *layer) for layer in layers.items()]
        text = json.dumps({"apiVersion": "v1", "kind": "List", "items": items})
        return replace_file(tmp_path / "manifests" / name, text)

    def check(objects):
        flags = ["-c", agent.file, "--objects", objects, "--against", started, "-o", "json"]
        done = hotconf("check", *flags, code=None)
        report = json.loads(done.stdout)
        return done.returncode, described(report["errors"]), report["pendingRestart"]

    started = manifests("started.json", state)
    rng = random.Random(1)
    seen = collections.Counter()
    waiting = []
    with Client(agent.admin) as admin, ThreadPoolExecutor(1) as pool:
        for number in range(500):
            name = rng.choice(sorted(state))
            edited = {**state, name: random_edit(rng, state[name])}
            checking = pool.submit(check, manifests(f"{number}.json", edited))
            guard = propose(name, edited[name])
            status = store(admin, plane, config_map(namespace, name, edited[name]))
            code, errors, holds = checking.result()

            case = f"edit {number}: {state} to {edited}"
            assert guard["allowed"] == (code != 1) == (status["lastError"] is None), case
            if code == 1:
                denial = [line.strip() for line in guard["status"]["message"].splitlines()[1:]]
                assert sorted(denial) == errors == described(status["lastError"]["errors"]), case
                store(admin, plane, config_map(namespace, name, state[name]))
                seen["denied"] += 1
                continue
            held = [(hold["key"], hold["wanted"]) for hold in status["pendingRestart"]]
            assert held == [(hold["key"], hold["wanted"]) for hold in holds], case
            assert code == (3 if held else 0), case
            warned = {text.split(":")[0] for text in guard.get("warnings", []) if RESTART in text}
            assert {key for key, _ in set(held) - set(waiting)} <= warned <= dict(held).keys(), case
            seen["warned" if warned else "allowed"] += 1
            state, waiting = edited, held
    print(dict(seen))
    assert min(seen[verdict] for verdict in ("allowed", "warned", "denied")) >= 25
