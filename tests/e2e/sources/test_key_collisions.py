"""Several objects with one key: who has it, and what the others are told."""

import json
import subprocess
import time

import pytest
import yaml

from harness import hotconf_binary, wait_for
from support.relay import wait_healthy


class Teams:
    """Objects of one kind, in two namespaces, that one selector matches."""

    def __init__(self, plane, namespace, kind, out):
        self.plane, self.kind, self.out = plane, kind, out
        self.alpha, self.zulu = namespace, plane.namespace(f"{namespace}-z")
        self.source = {kind: {"selector": f"group={namespace}", "namespace": "*"}}

    def write(self, namespace, name, data):
        store = self.plane.secret if self.kind == "secret" else self.plane.config_map
        return store(namespace, name, data, labels={"group": self.alpha})

    def settings(self, **more):
        return {
            "kubernetes": self.plane.settings(self.alpha),
            "sources": [self.source],
            "outputs": [{"directory": str(self.out), "layout": "plain"}],
            **more,
        }

    def wait(self, agent, obj):
        meta = obj["metadata"]
        return agent.cli(
            "wait", f"--{self.kind.lower()}", f"{meta['namespace']}/{meta['name']}",
            "--resource-version", meta["resourceVersion"], "--delivered", code=None,
        )

    def wait_files(self, **expected):
        def files():
            return {path.name: path.read_text() for path in self.out.glob("[!.]*")}

        wait_for(lambda: files() == expected, f"the files {expected}")


@pytest.fixture
def teams(request, plane, namespace, tmp_path):
    return Teams(plane, namespace, getattr(request, "param", "configMap"), tmp_path / "out")


def next_second():
    """An object's age is stored in whole seconds."""
    now = int(time.time())
    wait_for(lambda: time.time() > now + 1.05, "the clock")


@pytest.mark.parametrize("teams", ["configMap", "secret"], indirect=True)
@pytest.mark.parametrize("order", [1, -1])
def test_a_newcomer_from_another_namespace_is_set_aside_until_the_holder_goes(
    teams, start_agent, order
):
    first, second = [teams.alpha, teams.zulu][::order]
    teams.write(first, "dash", {"main": "one"})
    agent = start_agent(teams.settings())
    newcomer = teams.write(second, "mine", {"main": "taken", "extra": "x"})
    refused = teams.wait(agent, newcomer)
    assert refused.returncode == 1 and f"belongs to {teams.kind} {first}/dash" in refused.stderr
    assert agent.status()["degraded"]
    events = f"/api/v1/namespaces/{second}/events"
    [event] = wait_for(lambda: teams.plane.get(events)["items"], "an Event")
    assert (event["reason"], event["involvedObject"]["name"]) == ("ConfigRejected", "mine")

    holder = teams.write(first, "dash", {"main": "two"})
    assert teams.wait(agent, holder).returncode == 0
    teams.wait_files(main="two")

    teams.plane.delete(holder)
    teams.wait_files(main="taken", extra="x")
    wait_healthy(agent, {})
    assert teams.wait(agent, newcomer).returncode == 0


@pytest.mark.parametrize("order", [1, -1])
def test_an_agent_with_no_memory_goes_by_age(teams, start_agent, order):
    first, second = [teams.alpha, teams.zulu][::order]
    teams.write(first, "dash", {"main": "one"})
    next_second()
    teams.write(second, "mine", {"main": "taken"})
    teams.write(first, "dash", {"main": "two"})
    agent = start_agent(teams.settings())
    teams.wait_files(main="two")
    assert agent.status()["degraded"]


@pytest.mark.parametrize("teams", ["configMap", "secret"], indirect=True)
def test_an_older_object_cannot_take_a_key_by_an_edit_even_across_a_restart(
    teams, start_agent, tmp_path
):
    teams.write(teams.zulu, "old", {"own": "kept"})
    next_second()
    teams.write(teams.alpha, "dash", {"main": "one"})
    agent = start_agent(teams.settings(stateDir=str(tmp_path / "state")))
    edit = teams.write(teams.zulu, "old", {"own": "kept", "main": "taken"})
    assert teams.wait(agent, edit).returncode == 1
    agent.restart()
    assert teams.wait(agent, teams.write(teams.alpha, "dash", {"main": "two"})).returncode == 0
    teams.wait_files(main="two", own="kept")


@pytest.mark.parametrize("by", ["name", "source"])
def test_wait_fails_for_an_edit_that_is_overridden_and_for_no_other(teams, start_agent, by):
    base = teams.write(teams.alpha, "a", {"main": "base", "other": "1"})
    over = teams.write(teams.alpha, "b", {"main": "over"})
    settings = teams.settings()
    if by == "source":
        settings["sources"] = [{"configMap": {"name": name}} for name in "ab"]
    agent = start_agent(settings)
    assert teams.wait(agent, base).returncode == 0

    hidden = teams.write(teams.alpha, "a", {"main": "edited", "other": "1"})
    said = teams.wait(agent, hidden)
    assert said.returncode == 1 and f"overridden by configMap {teams.alpha}/b" in said.stderr
    shown = teams.write(teams.alpha, "a", {"main": "edited", "other": "2"})
    assert [teams.wait(agent, obj).returncode for obj in (shown, hidden, over)] == [0, 1, 0]
    assert not agent.status()["degraded"]

    assert teams.wait(agent, teams.write(teams.alpha, "b", {})).returncode == 0
    assert teams.wait(agent, hidden).returncode == 0


def test_an_entry_that_is_only_patched_is_not_hidden(teams, start_agent, tmp_path):
    teams.write(teams.alpha, "a", {"main": "x: 1"})
    teams.write(teams.alpha, "b", {"main": "z: 1"})
    (tmp_path / "schema.yaml").write_text("keys: {main: {type: yaml, merge: true}}")
    sources = [{"configMap": {"name": name}} for name in "ab"]
    agent = start_agent(teams.settings(schema="schema.yaml", sources=sources))
    assert teams.wait(agent, teams.write(teams.alpha, "a", {"main": "x: 2"})).returncode == 0
    assert yaml.safe_load(agent.values()["main"]) == {"x": 2, "z": 1}


def test_check_blames_the_newer_of_two_manifests(tmp_path):
    def manifest(namespace, created):
        metadata = {"name": "d", "namespace": namespace, "labels": {"d": ""}}
        metadata["creationTimestamp"] = created
        return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"k": "v"}}

    agent = tmp_path / "agent.yaml"
    agent.write_text('sources: [{configMap: {selector: d, namespace: "*"}}]')
    objects = [manifest("alpha", None), manifest("zulu", "2020-01-01T00:00:00Z")]
    done = subprocess.run(
        [hotconf_binary(), "check", "-c", agent, "--objects", "-", "-o", "json"],
        input=yaml.safe_dump_all(objects), capture_output=True, text=True,
    )
    assert done.returncode == 1
    assert [error["source"] for error in json.loads(done.stdout)["errors"]] == ["configMap alpha/d"]


@pytest.mark.parametrize("listed", [False, True])
def test_the_sidecar_keeps_its_order_and_says_what_it_left_out(teams, listed):
    teams.write(teams.alpha, "dash", {"main": "one"})
    teams.write(teams.zulu, "mine", {"main": "later"})
    env = {
        "KUBECONFIG": str(teams.plane.kubeconfig),
        "METHOD": "LIST",
        "LABEL": "group",
        "LABEL_VALUE": teams.alpha,
        "FOLDER": str(teams.out),
        "NAMESPACE": f"{teams.alpha},{teams.zulu}" if listed else "ALL",
    }
    done = subprocess.run([hotconf_binary(), "k8s-sidecar"], env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    teams.wait_files(main="later")
    assert f"replaces main in configMap {teams.alpha}/dash" in done.stderr
