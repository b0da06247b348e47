"""ConfigMaps and Secrets as sources, on a healthy API server."""

import gzip
import os
import re
import time
from pathlib import Path

import pytest
import yaml

from harness import ROOT, wait_for
from support.relay import DEBUG, Relay, answered, wait_healthy

APP = {"configMap": {"name": "app"}}
TEAM = {"configMap": {"selector": "team=a"}}
MEMBER = {"team": "a"}


@pytest.fixture
def follow(plane, namespace, start_agent):
    def start(*sources, wait="ready", **kubernetes):
        settings = {**plane.settings(namespace), **kubernetes}
        return start_agent({"kubernetes": settings, "sources": list(sources)}, wait)

    return start


def wait_version(agent, obj):
    """Until the agent has judged that version of an object of its first source."""
    version = obj["metadata"]["resourceVersion"]
    agent.wait_status(lambda s: version in [o["version"] for o in s["sources"][0]["objects"]])


def test_edits_arrive_by_the_watch_alone(plane, namespace, follow):
    plane.config_map(namespace, "app", DEBUG)
    agent = follow(APP, watchTimeout="1h", relistInterval="1h")
    agent.cli("reload")  # At debug level this time.
    requests = answered(agent)
    for edit in map(str, range(20)):
        plane.config_map(namespace, "app", {**DEBUG, "n": edit})
        agent.wait_values({"n": edit})
    assert answered(agent) == requests > 0
    assert f"/namespaces/{namespace}/configmaps" in agent.log_text()
    assert plane.token not in agent.log_text()


def test_the_yunikorn_example(plane, namespace, start_agent):
    example = ROOT / "examples/yunikorn"
    settings = yaml.safe_load((example / "agent.yaml").read_text())
    agent = start_agent(settings, env={"KUBECONFIG": plane.kubeconfig, "NAMESPACE": namespace})
    bypass = "admissionController.filtering.bypassNamespaces"
    assert agent.values()[bypass] == "^kube-system$"

    def kubectl(*args):
        plane.kubectl("-n", namespace, *args)

    kubectl("apply", "-f", example / "defaults.yaml", "-f", example / "overrides.yaml")
    queues = (example / "queues.yaml").read_text()
    wait_healthy(agent, {bypass: "^kube-", "queues.yaml": queues, "queues.yaml.gz": None})
    assert agent.cli("get", "queues.yaml").stdout.strip() == queues.strip()

    agent.restart()
    patch = '{"data": {"service.clusterId": "renamed"}}'
    kubectl("patch", "configmap", "yunikorn-configs", "-p", patch)
    [held] = agent.wait_status(lambda status: status["pendingRestart"])["pendingRestart"]
    assert (held["running"], held["wanted"]) == ("example", "renamed")

    kubectl("delete", "-f", example / "overrides.yaml")
    defaults = yaml.safe_load((example / "defaults.yaml").read_text())["data"]
    wait_healthy(agent, defaults)


def test_a_required_object_is_waited_for_and_outlives_its_deletion(plane, namespace, follow):
    agent = follow(APP, wait="live")
    agent.wait_status(lambda status: status["sources"] and status["sources"][0]["error"])
    assert not agent.ready()
    stored = plane.config_map(namespace, "app", {"a": "1"})
    agent.wait_ready()
    plane.delete(stored)
    agent.wait_status(lambda status: status["degraded"])
    assert agent.values()["a"] == "1"
    plane.config_map(namespace, "app", {"a": "2"})
    wait_healthy(agent, {"a": "2"})


def test_a_selector_follows_labels_in_order_across_namespaces_and_pages(plane, namespace, follow):
    later = plane.namespace(f"{namespace}-z")
    label = {"group": namespace}
    winner = plane.config_map(later, "a", {"who": "later"}, labels=label)
    for name in "abcde":
        plane.config_map(namespace, name, {"who": name, name: "here"}, labels=label)
    plane.config_map(namespace, "other", {"other": "here"})
    agent = follow({"configMap": {"selector": f"group={namespace}", "namespace": "*"}, "onCollision": "warn"},
                   pageSize=2)
    agent.wait_values({"who": "later", "other": None, **dict.fromkeys("abcde", "here")})
    plane.patch(winner, {"metadata": {"labels": {"group": None}}})
    agent.wait_values({"who": "e"})
    plane.delete(f"/api/v1/namespaces/{namespace}/configmaps/e")
    agent.wait_values({"who": "d", "e": None})


def test_a_secret_needs_only_list_and_watch_on_its_own_name(plane, namespace, start_agent):
    rule = {"resources": ["secrets"], "resourceNames": ["app"], "verbs": ["list", "watch"]}
    account = plane.service_account(namespace, "agent", [rule])
    plane.secret(namespace, "app", {"one": "canary"})
    agent = start_agent(
        {"kubernetes": plane.settings(namespace, account), "sources": [{"secret": {"name": "app"}}]}
    )
    plane.secret(namespace, "app", {"two.gz": gzip.compress(b"canary")})
    wait_healthy(agent, {"one": None, "two": "<redacted>"})
    assert "canary" not in agent.log_text()


def test_the_largest_legal_value_arrives_as_a_six_megabyte_event(plane, namespace, follow):
    plane.config_map(namespace, "app", {})
    agent = follow(APP)
    plane.config_map(namespace, "app", {"big": "<" * 2**20})
    wait_healthy(agent, {"big": "<" * 2**20})


def test_an_edit_of_metadata_makes_no_generation(plane, namespace, follow):
    stored = plane.config_map(namespace, "app", {"a": "1"})
    agent = follow(APP)
    generation = agent.generation()
    noise = {"metadata": {"annotations": {"note": "x"}, "labels": {"l": "x"}}}
    wait_version(agent, plane.patch(stored, noise))
    plane.config_map(namespace, "app", {"a": "2"})
    assert agent.wait_values({"a": "2"})["generation"] == generation + 1


@pytest.mark.parametrize("order", ["ab", "ba"])
@pytest.mark.parametrize("packed", [False, True])
def test_a_collision_has_one_result_and_names_both(plane, namespace, follow, order, packed):
    data = {
        "a": {"x.json": "1"},
        "b": {"x.json.gz": gzip.compress(b"2")} if packed else {"x.json": "2"},
    }
    agent = follow(TEAM)
    for name in order:
        wait_version(agent, plane.config_map(namespace, name, data[name], labels=MEMBER))
    agent.wait_values({"x.json": "2"})

    def names_both(line):
        return all(f"{namespace}/{name}" in str(line) for name in "ab")

    wait_for(lambda: any(map(names_both, agent.log_lines("x.json"))), "a warning")


def test_a_packed_entry_beats_its_plain_twin_and_both_are_named(plane, namespace, follow):
    plane.config_map(namespace, "app", {"twin": "plain", "twin.gz": gzip.compress(b"packed")})
    agent = follow(APP)
    assert agent.values()["twin"] == "packed"
    agent.wait_log("twin.gz")


def test_one_tenant_spoils_nothing_for_the_other_298(plane, namespace, follow):
    def write(number, data):
        plane.config_map(namespace, f"tenant-{number:03}", data, labels=MEMBER)

    for number in range(300):
        write(number, {f"key-{number}": "old"})
    agent = follow(TEAM)
    write(0, {"key-0.gz": b"not gzip"})
    write(1, {"service.enableConfigHotRefresh": "false"})
    agent.wait_status(lambda status: "tenant-000" in str(status["problems"]))
    for number in range(2, 300):
        write(number, {f"key-{number}": "new"})
    agent.wait_values({"key-0": "old", **{f"key-{number}": "new" for number in range(2, 300)}})
    assert agent.status()["degraded"]


def test_unrelated_secrets_cost_no_traffic_and_no_memory(plane, namespace, start_agent, tmp_path):
    count = 5000 if os.environ.get("HOTCONF_LONG") else 200
    secrets = [plane.secret(namespace, f"other-{n}", {"k": "x" * 2000}) for n in range(count)]
    plane.secret(namespace, "app", {"first": ""}, labels=MEMBER)

    def resident_kib():
        return int(re.search(r"RssAnon:\s+(\d+)", Path(f"/proc/{agent.pid}/status").read_text())[1])

    with Relay(plane.ports["apiserver"]) as relay:
        kubernetes = relay.settings(plane, namespace, tmp_path / "kubeconfig")
        sources = [{"secret": {"selector": "team=a"}}]
        agent = start_agent({"kubernetes": kubernetes, "sources": sources})
        before = resident_kib()
        for number, secret in enumerate(secrets * 2):
            plane.patch(secret, {"stringData": {"n": str(number)}})
        plane.secret(namespace, "app", {"last": ""}, labels=MEMBER)
        agent.wait_values({"last": "<redacted>"})
        print(f"{relay.downloaded} bytes downloaded; {before} KiB, then {resident_kib()} KiB")
        assert relay.downloaded < 50_000
        assert resident_kib() < before * 1.1 + 2048


def test_the_rate_limit_comes_from_the_entries(plane, namespace, follow):
    plane.config_map(namespace, "app", {"kubernetes.qps": "1", "kubernetes.burst": "1"})
    for number in range(3):
        plane.config_map(namespace, f"page-{number}", {}, labels=MEMBER)
    agent = follow(APP, TEAM, pageSize=1)
    started = time.monotonic()
    agent.cli("reload")
    assert time.monotonic() - started > 2.9, "four requests, at one a second"
