"""Outputs of objects in a real API server, and rollouts."""

import json

import pytest

from harness import replace_file
from support.outputs import (
    NO_GATHERING,
    lines,
    noting,
    visible,
    wait_delivered,
    wait_error,
    wait_files,
)
from support.relay import Relay

MINE = {"mine": "yes"}


def selecting(plane, namespace, source=None, **output):
    told = {"notify": noting("calls"), "gather": NO_GATHERING}
    return {
        "stateDir": "state",
        "kubernetes": plane.settings(namespace),
        "sources": [{"configMap": {"selector": "mine=yes"}, **(source or {})}],
        "outputs": [{"directory": "out", **told, **output}],
    }


def test_changes_made_while_stopped_cause_one_hook(start_agent, plane, namespace, tmp_path):
    plane.config_map(namespace, "edited", {"a": "1"}, labels=MINE)
    deleted = plane.config_map(namespace, "deleted", {"b": "1"}, labels=MINE)
    agent = start_agent(selecting(plane, namespace))
    wait_delivered(agent)
    agent.stop()
    plane.config_map(namespace, "edited", {"a": "2"}, labels=MINE)
    plane.delete(deleted)
    agent.start()
    wait_files(tmp_path / "out", {"a": "2"})
    wait_delivered(agent)
    assert len(lines(tmp_path / "calls")) == 2


@pytest.mark.parametrize(("layout", "connected"), [("linked", True), ("plain", False)])
def test_deletions_remove_only_our_files(
    start_agent, plane, namespace, tmp_path, layout, connected
):
    out = replace_file(tmp_path / "out/foreign", "kept").parent
    keyed = plane.config_map(namespace, "keyed", {"key": "1", "rest": "1"}, labels=MINE)
    labelled = plane.config_map(namespace, "labelled", {"label": "1"}, labels=MINE)
    whole = plane.config_map(namespace, "whole", {"object": "1"}, labels=MINE)
    with Relay(plane.ports["apiserver"]) as relay:
        settings = selecting(plane, namespace, layout=layout)
        settings["kubernetes"] = relay.settings(plane, namespace, tmp_path / "kubeconfig")
        agent = start_agent(settings)
        assert set(visible(out)) == {"foreign", "key", "rest", "label", "object"}
        if not connected:
            relay.silence()
        plane.patch(keyed, {"data": {"key": None}})
        plane.patch(labelled, {"metadata": {"labels": None}})
        plane.delete(whole)
        if not connected:
            assert len(visible(out)) == 5
            relay.restore()
            relay.cut()
        wait_files(out, {"foreign": "kept", "rest": "1"})
        wait_delivered(agent)
    assert {path.name for path in out.iterdir() if path.name[0] != "."} == {"foreign", "rest"}


@pytest.mark.parametrize("layout", ["linked", "plain"])
def test_a_moved_entry_leaves_nothing_behind(start_agent, plane, namespace, tmp_path, layout):
    def put_in(folder):
        plane.config_map(namespace, "x", {"f": "1"}, labels=MINE, annotations={"folder": folder})

    put_in("a")
    source = {"keyTemplate": "{annotation:folder}/{key}"}
    agent = start_agent(selecting(plane, namespace, source, layout=layout))
    wait_delivered(agent)
    put_in("b")
    agent.wait_values({"b/f": "1"})
    wait_delivered(agent)
    assert [path.name for path in (tmp_path / "out").glob("[!.]*")] == ["b"]
    assert len(lines(tmp_path / "calls")) == 2

    # One tenant's unusable name sets aside that object alone.
    put_in("..data")
    plane.config_map(namespace, "y", {"g": "1"}, labels=MINE, annotations={"folder": "c"})
    wait_files(tmp_path / "out", {"b/f": "1", "c/g": "1"})
    assert agent.status()["degraded"]


def test_three_hundred_objects_at_the_start_cause_one_hook(start_agent, plane, namespace, tmp_path):
    for number in range(300):
        metadata = {"name": f"n{number}", "labels": MINE}
        body = {"metadata": metadata, "data": {f"{number}.json": "{}"}}
        plane.call("POST", f"/api/v1/namespaces/{namespace}/configmaps", body)
    wait_delivered(start_agent(selecting(plane, namespace)))
    assert len(visible(tmp_path / "out")) == 300
    assert lines(tmp_path / "calls") == ["1"]


@pytest.mark.parametrize("layout", ["linked", "plain"])
def test_an_edit_among_many_objects_writes_only_what_changed(
    start_agent, plane, namespace, tmp_path, layout
):
    out, files = tmp_path / "out", {}
    for number in range(50):
        data = {f"{number}.json": "1", f"{number}.txt": "1"}
        plane.config_map(namespace, f"n{number}", data, labels=MINE)
        files |= data
    agent = start_agent(selecting(plane, namespace, layout=layout))
    wait_delivered(agent)
    # A link to each file keeps its inode from being used again.
    (tmp_path / "first").mkdir()
    for name in files:
        (tmp_path / "first" / name).hardlink_to((out / name).resolve())
    written_at = {name: (out / name).stat().st_mtime_ns for name in files}

    edit = {"7.json": "2", "7.txt": "1", "7.new": "1"}
    plane.config_map(namespace, "n7", edit, labels=MINE)
    wait_files(out, files | edit)
    wait_delivered(agent)
    untouched = {
        name
        for name in files
        if (out / name).samefile(tmp_path / "first" / name)
        and (out / name).stat().st_mtime_ns == written_at[name]
    }
    assert set(files | edit) - untouched == {"7.json", "7.new"}
    assert lines(tmp_path / "calls") == ["1", "2"]


def workload(kind, namespace):
    pod = {"containers": [{"name": "main", "image": "never-pulled"}]}
    template = {"metadata": {"labels": MINE}, "spec": pod}
    return {
        "apiVersion": "apps/v1",
        "kind": kind,
        "metadata": {"name": "app", "namespace": namespace},
        "spec": {"selector": {"matchLabels": MINE}, "template": template},
    }


def accepted_patches(plane, resource):
    """By the API server's own count, which includes patches that change nothing."""
    labels = (f'resource="{resource}"', 'verb="PATCH"', 'code="200"')
    return sum(
        int(line.split()[-1])
        for line in plane.kubectl("get", "--raw", "/metrics").splitlines()
        if line.startswith("apiserver_request_total") and all(label in line for label in labels)
    )


@pytest.mark.parametrize(
    ("kind", "source"),
    [("Deployment", "configMap"), ("DaemonSet", "secret"), ("StatefulSet", "configMap")],
)
def test_three_agents_cause_one_rollout(start_agent, plane, namespace, tmp_path, kind, source):
    resource = kind.lower() + "s"
    store = plane.secret if source == "secret" else plane.config_map
    store(namespace, "app", {"port": "1", "text": "a"})
    app = plane.create(workload(kind, namespace))
    only_app = {"apiGroups": ["apps"], "resources": [resource], "resourceNames": ["app"]}
    rules = [
        {**only_app, "verbs": ["get", "patch"]},
        {"resources": [source.lower() + "s"], "verbs": ["get", "list", "watch"]},
    ]
    account = plane.service_account(namespace, "agent", rules)
    schema = "version: 1\nkeys: {port: {type: int32, reloadable: false}}"
    replace_file(tmp_path / "schema.yaml", schema)
    restart = {"rollout": {"kind": kind, "name": "app"}}
    agents = [
        start_agent(
            {
                "schema": "schema.yaml",
                "release": "manual",
                "stateDir": f"state{number}",
                "kubernetes": plane.settings(namespace, account),
                "sources": [{source: {"name": "app"}}],
                "outputs": [{"directory": f"out{number}", "restart": restart}],
            }
        )
        for number in range(3)
    ]

    def edit(values):
        store(namespace, "app", values)
        for number, agent in enumerate(agents):
            wait_files(tmp_path / f"out{number}", values)
            wait_delivered(agent)
        return plane.get(app)["metadata"]["generation"]

    before = accepted_patches(plane, resource)
    assert edit({"port": "1", "text": "b"}) == 1
    assert edit({"port": "2", "text": "b"}) == 2
    assert edit({"port": "2", "text": "c"}) == 2
    assert accepted_patches(plane, resource) == before + 1
    assert "hotconf/restart-digest" in json.dumps(plane.get(app)["spec"]["template"])

    plane.delete(app)
    store(namespace, "app", {"port": "3", "text": "c"})
    wait_error(agents[0], "not found")
