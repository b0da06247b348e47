"""The extender behind the real kube-scheduler."""

import base64
import gzip
import json
import time

import pytest
import yaml

from harness import free_address, wait_for
from support.extender import (
    address,
    agent_settings,
    call,
    extender_config,
    node_policy,
    set_policies,
    wait_unschedulable,
    write_policies,
)

NODE_RIGHTS = {"resources": ["nodes"], "verbs": ["list", "watch"]}


@pytest.fixture
def nodes(plane):
    return {name: plane.node(name, {"pool": name}) for name in ("spot", "general")}


def register_webhook(plane, namespace, listening):
    pods = {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"]}
    webhook = {
        "name": "tolerations.hotconf.test",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "timeoutSeconds": 30,
        "clientConfig": {
            "url": f"https://{listening}/admit/tolerations/mutate",
            "caBundle": base64.b64encode(plane.ca.cert.read_bytes()).decode(),
        },
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
        "rules": [{**pods, "operations": ["CREATE"]}],
    }
    plane.create(
        {
            "apiVersion": "admissionregistration.k8s.io/v1",
            "kind": "MutatingWebhookConfiguration",
            "metadata": {"name": namespace},
            "webhooks": [webhook],
        }
    )
    probe = {"metadata": {"name": "probe"}, "spec": {"containers": [{"name": "c", "image": "i"}]}}
    path = f"/api/v1/namespaces/{namespace}/pods?dryRun=All"
    wait_for(lambda: tolerated_pools(plane.call("POST", path, probe)), "the webhook to be called")


def tolerated_pools(pod):
    return [t["value"] for t in pod["spec"]["tolerations"] if t["key"] == "pool"]


def entries(pool, cluster_id):
    tolerations = {
        "apiVersion": "podtolerationrestriction.admission.k8s.io/v1alpha1",
        "kind": "Configuration",
        "default": [{"key": "pool", "operator": "Equal", "value": pool, "effect": "NoSchedule"}],
    }
    policy = yaml.safe_dump(node_policy("one-pool", {"pool": pool}))
    return {
        "extender.yaml.gz": gzip.compress(policy.encode()),
        "tolerations.yaml": yaml.safe_dump(tolerations),
        "service.clusterId": cluster_id,
    }


@pytest.mark.usefixtures("nodes")
@pytest.mark.parametrize("by_name", [True, False], ids=["names", "whole-nodes"])
def test_one_config_map_edit_changes_what_both_servers_do(plane, namespace, start_agent, by_name):
    plane.config_map(namespace, "app", entries("spot", "first"))
    admission = free_address()
    agent = start_agent(
        {
            "schema": "builtin:yunikorn",
            "kubernetes": plane.settings(namespace),
            "sources": [{"configMap": {"name": "app"}}],
            "extender": {"listen": "127.0.0.1:0", "tls": plane.ca.listener_tls(mutual=True)},
            "admission": {"listen": admission, "tls": plane.ca.listener_tls()},
        }
    )
    register_webhook(plane, namespace, admission)
    client = plane.ca.client
    extender = extender_config(
        agent,
        urlPrefix=f"https://{address(agent)}/scheduler",
        nodeCacheCapable=by_name,
        enableHTTPS=True,
        tlsConfig={"caFile": plane.ca.cert, "certFile": client.cert, "keyFile": client.key},
    )
    plane.start_scheduler(extenders=[extender])

    def place(name):
        pod = plane.pod(namespace, name)
        return plane.wait_scheduled(pod), tolerated_pools(pod)

    assert place("before") == ("spot", ["spot"])

    generation = agent.generation()
    plane.config_map(namespace, "app", entries("general", "second"))
    status = agent.wait_status(lambda status: status["generation"] > generation)
    assert status["generation"] == generation + 1
    assert place("after") == ("general", ["general"])
    assert agent.values()["service.clusterId"] == "first"
    held = [(hold["key"], hold["running"], hold["wanted"]) for hold in status["pendingRestart"]]
    assert held == [("service.clusterId", "first", "second")]
    warning = agent.wait_log("ignoring non-reloadable configuration change")
    assert (warning["config"], warning["existing"], warning["new"]) == (
        "service.clusterId",
        "first",
        "second",
    )

    corrupt = entries("spot", "second")
    corrupt["extender.yaml.gz"] = corrupt["extender.yaml.gz"][:-12]
    plane.config_map(namespace, "app", corrupt)
    rejected = agent.wait_status(lambda status: status["lastError"])
    assert "extender.yaml.gz" in json.dumps(rejected["lastError"])
    assert (rejected["generation"], rejected["digest"]) == (status["generation"], status["digest"])
    assert place("corrupt") == ("general", ["general"])


@pytest.mark.usefixtures("nodes")
def test_nothing_is_bound_unless_the_agent_file_allows_it(plane, namespace, start_agent, tmp_path):
    write_policies(tmp_path)
    agent = start_agent(agent_settings(plane.settings(namespace)))
    pod = plane.pod(namespace, "p")
    request = {"PodName": "p", "PodNamespace": namespace, "PodUID": pod["metadata"]["uid"]}
    assert "extender.bind" in call(agent, "bind", **request, Node="spot")["Error"]
    assert "nodeName" not in plane.get(pod)["spec"]

    agent.settings["extender"]["bind"] = True
    agent.configure(agent.settings)
    agent.cli("reload")
    assert call(agent, "bind", **request, Node="spot") == {"Error": ""}


@pytest.mark.usefixtures("nodes")
def test_the_scheduler_follows_scores_and_binds_through_us(plane, namespace, start_agent, tmp_path):
    def preferring(pool):
        selector = {"matchLabels": {"pool": pool}}
        return node_policy("p", prefer=[{"weight": 1, "nodeSelector": selector}])

    rights = [
        NODE_RIGHTS,
        {"resources": ["pods/binding"], "verbs": ["create"]},
        {"resources": ["pods"], "verbs": ["get"]},
    ]
    account = plane.service_account(namespace, "binder", rights, cluster_wide=True)
    write_policies(tmp_path, preferring("spot"))
    kubernetes = plane.settings(namespace, account)
    agent = start_agent(agent_settings(kubernetes, bind=True, bindTimeout="30s"))
    plane.start_scheduler(extenders=[extender_config(agent, bindVerb="bind")])
    set_policies(agent, preferring("general"))
    for name in ("first", "second", "third"):
        pod = plane.pod(namespace, name)
        assert plane.wait_scheduled(pod) == "general"
    agent.wait_status(lambda status: status["extender"]["binds"] == {"bound": 3, "failed": 0})

    again = {"PodName": "third", "PodNamespace": namespace, "PodUID": pod["metadata"]["uid"]}
    assert call(agent, "bind", **again, Node="general") == {"Error": ""}
    assert "already assigned" in call(agent, "bind", **again, Node="spot")["Error"]
    assert "not found" in call(agent, "bind", **{**again, "PodName": "no"}, Node="spot")["Error"]


@pytest.mark.usefixtures("nodes")
@pytest.mark.parametrize("by_name", [True, False], ids=["names", "whole-nodes"])
def test_preemption_evicts_nothing_on_a_forbidden_node(
    plane, namespace, start_agent, tmp_path, by_name
):
    def priority(name, value):
        meta = {"name": f"{namespace}-{name}"}
        kind = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass"}
        plane.create({**kind, "metadata": meta, "value": value})
        probe = {"metadata": meta, "spec": {"containers": big, "priorityClassName": meta["name"]}}
        path = f"/api/v1/namespaces/{namespace}/pods?dryRun=All"
        wait_for(lambda: plane.request("POST", path, probe)[0] == 201, "the priority class")
        return {"priorityClassName": meta["name"]}

    big = [{"name": "c", "image": "i", "resources": {"requests": {"cpu": "60"}}}]
    # Left to itself, the scheduler would evict the pod of the lower priority.
    cheap = plane.pod(namespace, "cheap", containers=big, nodeName="general")
    dear = plane.pod(namespace, "dear", containers=big, nodeName="spot", **priority("mid", 10))
    write_policies(tmp_path, node_policy("p", {"pool": "spot"}))
    agent = start_agent(agent_settings(plane.settings(namespace)))
    plane.start_scheduler(extenders=[extender_config(agent, nodeCacheCapable=by_name)])

    urgent = plane.pod(namespace, "urgent", containers=big, **priority("high", 100))
    wait_for(lambda: "deletionTimestamp" in plane.get(dear)["metadata"], "the eviction")
    plane.delete(dear)
    assert plane.wait_scheduled(urgent) == "spot"
    assert "deletionTimestamp" not in plane.get(cheap)["metadata"]


@pytest.mark.sanitize
@pytest.mark.usefixtures("nodes")
def test_a_blocked_pod_is_woken_by_the_edit_that_frees_it(plane, namespace, start_agent, tmp_path):
    def confine(team, pool):
        return node_policy(team, {"pool": pool}, podSelector={"matchLabels": {"team": team}})

    rights = [NODE_RIGHTS, {"resources": ["pods"], "verbs": ["patch"]}]
    account = plane.service_account(namespace, "waker", rights, cluster_wide=True)
    write_policies(tmp_path, confine("a", "none"), confine("b", "none"))
    agent = start_agent(agent_settings(plane.settings(namespace, account), wakePods=True))
    plane.start_scheduler(extenders=[extender_config(agent)])
    freed, stuck = (plane.pod(namespace, team, {"team": team}) for team in "ab")
    wait_unschedulable(plane, freed, "2 NodePolicy a requires pool=none")
    wait_unschedulable(plane, stuck, "2 NodePolicy b requires pool=none")
    # The scheduler tries twice, on both nodes, before it parks a pod.
    parked = agent.wait_status(lambda s: s["extender"]["policies"][0]["refusedNodes"] >= 4)
    assert parked["extender"]["wakePods"]["woken"] == 0

    edited = time.monotonic()
    write_policies(tmp_path, confine("a", "spot"), confine("b", "none"))
    assert plane.wait_scheduled(freed) == "spot"  # Left alone it would wait five minutes.
    print(f"scheduled {time.monotonic() - edited:.3f} s after the edit")
    assert "hotconf/woken-at" in plane.get(freed)["metadata"]["annotations"]
    assert "annotations" not in plane.get(stuck)["metadata"]


@pytest.mark.usefixtures("nodes")
def test_waking_reports_a_missing_right_and_resumes(plane, namespace, start_agent, tmp_path):
    account = plane.service_account(namespace, "waker", [NODE_RIGHTS], cluster_wide=True)
    write_policies(tmp_path, node_policy("p", {"pool": "none"}))
    agent = start_agent(agent_settings(plane.settings(namespace, account), wakePods={"maxPods": 1}))
    pods = [plane.pod(namespace, name) for name in ("kept", "one-too-many")]
    for pod in pods:
        assert call(agent, "filter", Pod=pod, NodeNames=["spot"])["NodeNames"] == []
    agent.wait_status(lambda status: status["extender"]["wakePods"]["overflowed"] == 1)
    assert not agent.status()["degraded"]

    set_policies(agent, node_policy("p"))
    degraded = agent.wait_status(lambda status: status["degraded"])
    assert 'cannot patch resource \\"pods\\"' in json.dumps(degraded)
    right = {"apiGroups": [""], "resources": ["pods"], "verbs": ["patch"]}
    plane.patch(account.role, {"rules": [*account.role["rules"], right]})
    agent.wait_status(lambda s: s["extender"]["wakePods"]["woken"] == 1 and not s["degraded"])
    assert ["annotations" in plane.get(pod)["metadata"] for pod in pods] == [True, False]


@pytest.mark.usefixtures("nodes")
def test_with_hotconf_down_an_ignorable_extender_blocks_nothing(
    plane, namespace, start_agent, tmp_path
):
    write_policies(tmp_path, node_policy("p", {"pool": "none"}))
    agent = start_agent(agent_settings(plane.settings(namespace)))
    plane.start_scheduler(extenders=[extender_config(agent, ignorable=True)])
    wait_unschedulable(plane, plane.pod(namespace, "refused"), "NodePolicy p requires pool=none")
    agent.stop()
    assert plane.wait_scheduled(plane.pod(namespace, "placed")) in ("spot", "general")
