"""What `check`, `run` and the guard refuse before it can reach a fleet."""

import json

import pytest

from harness import Client, free_address, hotconf, replace_file
from support.admission import CONFIGMAPS, ask, review

SCHEMA = """
version: 1
keys:
  workers: {type: int32, required: true}
  port: {type: int32, reloadable: false}
"""
BASE = {"name": "base", "configMap": {"name": "base"}}
WAVES = {"waves": [{"percent": 10}, {"after": "1h"}]}


def layer(name, operator="Exists", label=None):
    selector = {"matchExpressions": [{"key": label or name, "operator": operator}]}
    return {"name": name, "configMap": {"name": name}, "when": {"nodeSelector": selector}}


def config_map(name, data, namespace="default"):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": namespace, "name": name}, "data": data}


def manifests(base, layers, **more):
    objects = [config_map("base", base), *(config_map(one["name"], {"workers": "16", **more}) for one in layers)]
    return "\n---\n".join(map(json.dumps, objects))


@pytest.fixture
def check(tmp_path):
    def run(layers, objects, *flags, code, **settings):
        replace_file(tmp_path / "schema.yaml", SCHEMA)
        replace_file(tmp_path / "agent.yaml", json.dumps({"schema": "schema.yaml", "sources": [BASE, *layers], **settings}))
        return hotconf("check", "-c", tmp_path / "agent.yaml", "--objects", "-", *flags, stdin=objects, code=code)

    return run


@pytest.mark.parametrize("base", [{}, {"workers": "many"}])
@pytest.mark.parametrize("count", [1, 2, 7])
def test_check_judges_the_nodes_that_when_leaves_out(check, base, count):
    layers = [layer(f"gpu{n}") for n in range(count)]
    check(layers, manifests({"workers": "4"}, layers), code=0)
    (error,) = json.loads(check(layers, manifests(base, layers), "-o", "json", code=1).stdout)["errors"]
    assert "where `when` leaves out gpu0" in error["message"]


def test_check_judges_no_node_that_cannot_exist_or_is_not_meant(check):
    layers = [layer("gpu"), layer("cpu", "DoesNotExist", "gpu")]
    check(layers, manifests({}, layers), code=0)
    check(layers[:1], manifests({}, layers), "--node-labels", "gpu=yes", code=0)


def test_check_finds_restarts_and_runs_commands_for_those_nodes_too(check, tmp_path):
    layers = [layer("gpu")]
    replace_file(tmp_path / "before.yaml", manifests({"workers": "4", "port": "1"}, layers, port="9"))
    after = manifests({"workers": "4", "port": "2"}, layers, port="9")
    check(layers, after, "--against", tmp_path / "before.yaml", code=3)
    outputs = [{"directory": "live", "check": ["grep", "-q", "16", "{dir}/workers"]}]
    assert "leaves out gpu" in check(layers, after, "--exec", outputs=outputs, code=1).stderr


def test_the_guard_judges_the_nodes_that_when_leaves_out(start_agent, plane, namespace, tmp_path):
    replace_file(tmp_path / "schema.yaml", SCHEMA)
    for name in ("own", "base", "gpu", "big"):
        plane.config_map(namespace, name, {"workers": "4"})
    guard = {"schema": "schema.yaml", "sources": [BASE, layer("gpu"), layer("big")]}
    address = free_address()
    admission = {"listen": address, "unsafe": True, "guards": [guard]}
    start_agent({"kubernetes": plane.settings(namespace), "sources": [{"configMap": {"name": "own"}}], "admission": admission})
    with Client(address) as client:

        def propose(name, data):
            return ask(client, CONFIGMAPS, review(config_map(name, data, namespace), "UPDATE"))

        for data in ({}, {"workers": "many"}):
            message = propose("base", data)["status"]["message"]
            assert "(1 error)" in message and "leaves out big, gpu" in message
        assert "(1 error)" in propose("gpu", {"workers": "many"})["status"]["message"]
        assert propose("base", {"workers": "8"})["allowed"]
        assert propose("gpu", {})["allowed"]


def test_no_output_may_roll_a_workload_ahead_of_the_waves(check, tmp_path):
    rolling = {"directory": "live", "restart": {"rollout": {"kind": "DaemonSet", "name": "app"}}}
    paced = {"name": "paced", "configMap": {"name": "paced"}, "rollout": WAVES}
    objects = manifests({"workers": "4"}, [paced])
    check([paced], objects, outputs=[{**rolling, "sources": ["base"]}], code=0)
    check([{**paced, "rollout": {"waves": [{"after": "1m"}]}}], objects, outputs=[rolling], code=0)
    said = check([paced], objects, outputs=[rolling], code=1).stderr
    assert "would replace every pod" in said and "restart: {exec" in said
    assert "would replace every pod" in hotconf("run", "-c", tmp_path / "agent.yaml", code=1).stderr
