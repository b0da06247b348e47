"""Telemetry policies: metrics, custom resources and node labels."""

import contextlib
import json
import shutil
import subprocess
from datetime import UTC, datetime, timedelta

import pytest
import yaml

from harness import ROOT, find_program, free_address, replace_file, wait_for
from support.extender import (
    COOL,
    agent_settings,
    call,
    extender_config,
    pod,
    rule,
    serve,
    set_policies,
    stand_in_api,
    tas_policy,
    wait_unschedulable,
    write_policies,
)

EXAMPLE = ROOT / "examples/telemetry"
GROUP = "/apis/custom.metrics.k8s.io"
HEAT = "telemetry.aware.scheduling.cool/heat"
HOT = [rule("cpu_temp", "GreaterThan", 85)]
NODE_RIGHTS = {"resources": ["nodes"], "verbs": ["list", "watch"]}


def example(name):
    return yaml.safe_load((EXAMPLE / name).read_text())


def wait_labels(plane, node, labels):
    wait_for(lambda: plane.get(node)["metadata"].get("labels", {}) == labels, f"labels {labels}")


@pytest.fixture(scope="module")
def exported():
    return {"node-a": 0, "node-b": 0}


@pytest.fixture(scope="module")
def prometheus(exported, tmp_path_factory):
    """The URL of a Prometheus, on the example's file, that scrapes the test's temperatures."""
    folder, listening = tmp_path_factory.mktemp("prometheus"), free_address()
    config = example("prometheus.yaml")
    config["global"] = {"scrape_interval": "1s"}
    with contextlib.ExitStack() as stack:
        for target in config["scrape_configs"][0]["static_configs"]:

            def respond(*_, node=target["labels"]["node"]):
                return 200, f'node_hwmon_temp_celsius{{sensor="1"}} {exported[node]}\n'

            target["targets"] = [stack.enter_context(serve(respond))]
        command = [
            find_program("prometheus"),
            f"--config.file={replace_file(folder / 'prometheus.yaml', yaml.safe_dump(config))}",
            f"--storage.tsdb.path={folder / 'data'}",
            f"--web.listen-address={listening}",
        ]
        log = stack.enter_context((folder / "log").open("wb"))
        process = stack.enter_context(subprocess.Popen(command, env={}, stdout=log, stderr=log))
        stack.callback(process.kill)
        yield f"http://{listening}"


@pytest.fixture
def temperatures(exported):
    exported.update({"node-a": 40, "node-b": 60})
    return exported


@pytest.fixture
def metrics(prometheus):
    """The example's `extender.metrics`."""
    settings = example("agent.yaml")["extender"]["metrics"]
    return {"interval": "200ms", "prometheus": {**settings["prometheus"], "url": prometheus}}


@pytest.mark.needs("prometheus")
def test_the_example_moves_pods_and_labels_nodes(
    plane, start_agent, tmp_path, temperatures, metrics
):
    node_a, _ = (plane.node(name) for name in temperatures)
    shutil.copytree(EXAMPLE / "policies", tmp_path / "policies")
    settings = example("agent.yaml")
    settings["extender"].update(listen="127.0.0.1:0", metrics=metrics)
    agent = start_agent(settings, env={"KUBECONFIG": plane.kubeconfig})
    extender = example("scheduler.yaml")["extenders"][0]
    url = extender_config(agent)["urlPrefix"]
    plane.start_scheduler(extenders=[{**extender, "urlPrefix": url, "httpTimeout": "60s"}])

    def place():
        return plane.wait_scheduled(plane.create(example("pod.yaml")))

    def wait_scores(*scores):
        def current():
            reply = call(agent, "prioritize", Pod=pod(COOL), NodeNames=list(temperatures))
            return tuple(entry["Score"] for entry in reply)

        wait_for(lambda: current() == scores, f"the scores {scores}")

    wait_scores(10, 9)
    assert [place(), place()] == ["node-a", "node-a"]

    temperatures["node-a"] = 85.001
    wait_labels(plane, node_a, {"cool": "violating", HEAT: "high"})
    assert place() == "node-b"
    table = plane.kubectl("get", "nodes", "-L", f"cool,{HEAT}")
    assert table.splitlines()[1].split()[-2:] == ["violating", "high"]

    pinned = example("pod.yaml")
    only_a = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["node-a"]}]}
    required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [only_a]}}
    pinned["spec"]["affinity"] = {"nodeAffinity": required}
    pinned = plane.create(pinned)
    reason = "Node violates TASPolicy default/cool: cpu_temp GreaterThan 85"
    wait_unschedulable(plane, pinned, reason)
    name = pinned["metadata"]["name"]
    wait_for(lambda: reason in plane.kubectl("describe", "pod", name), "the reason in an Event")

    temperatures["node-a"] = 40
    wait_labels(plane, node_a, {})
    assert plane.wait_scheduled(pinned) == place() == "node-a"


@pytest.mark.needs("prometheus")
def test_a_metric_wakes_the_pod_that_it_frees(
    plane, namespace, start_agent, tmp_path, temperatures, metrics
):
    plane.node("node-a")
    temperatures["node-a"] = 90
    write_policies(tmp_path, tas_policy("cool", namespace, dontschedule=HOT))
    agent = start_agent(agent_settings(plane.settings(namespace), metrics=metrics, wakePods=True))
    waiting = plane.pod(namespace, "p", COOL)
    wait_for(lambda: not call(agent, "filter", Pod=waiting, NodeNames=["node-a"])["NodeNames"])
    temperatures["node-a"] = 85
    wait_for(lambda: plane.get(waiting)["metadata"].get("annotations"), "the patch")


@pytest.mark.needs("prometheus")
def test_a_metric_that_matches_no_node_is_pointed_out(
    plane, namespace, start_agent, tmp_path, metrics
):
    plane.node("another-name")
    write_policies(tmp_path, tas_policy("cool", dontschedule=HOT))
    agent = start_agent(agent_settings(plane.settings(namespace), metrics=metrics))
    assert "metric cpu_temp" in agent.wait_log("a metric matches no Node")["warning"]
    agent.wait_status(lambda status: "node-a" in str(status["extender"]["warnings"]))
    assert "metric cpu_temp" in str(agent.status()["problems"])
    plane.node("node-a")
    agent.wait_status(lambda status: not status["extender"]["warnings"] and not status["degraded"])


@pytest.mark.sanitize
@pytest.mark.needs("prometheus")
def test_one_replica_writes_labels_and_another_takes_over(
    plane, namespace, start_agent, tmp_path, temperatures, metrics
):
    def leads(agent):
        return agent.status()["extender"]["nodeLabels"]["leader"]

    node = plane.node("node-b", {"own": "label"})
    temperatures["node-b"] = 90
    labeling = [rule("cpu_temp", "GreaterThan", 70, labels=["heat=high"])]
    write_policies(tmp_path, tas_policy("cool", deschedule=HOT, labeling=labeling))
    rights = [
        {"resources": ["nodes"], "verbs": ["list", "watch", "patch"]},
        {
            "apiGroups": ["coordination.k8s.io"],
            "resources": ["leases"],
            "verbs": ["get", "create", "update"],
        },
    ]
    api = plane.settings(namespace, plane.service_account(namespace, "labels", rights, True))
    lease = f"/apis/coordination.k8s.io/v1/namespaces/{namespace}/leases/hotconf-node-labels"

    def replica(duration):
        node_labels = {"leaseDuration": duration}
        return start_agent(agent_settings(api, metrics=metrics, nodeLabels=node_labels))

    first = replica("5m")
    wait_labels(plane, node, {"own": "label", "cool": "violating", HEAT: "high"})
    second = replica("3s")
    second.wait_status(lambda status: status["extender"]["nodeLabels"]["holder"])

    # A new value is one patch, and a strategy that is gone takes its label along.
    labeling[0]["labels"] = ["heat=extreme"]
    write_policies(tmp_path, tas_policy("cool", labeling=labeling))
    wait_labels(plane, node, {"own": "label", HEAT: "extreme"})
    patch = first.wait_log('"extreme"')["patch"]
    assert patch["metadata"]["labels"] == {"cool": None, HEAT: "extreme"}
    assert leads(first)
    assert second.status()["extender"]["nodeLabels"]["patches"] == 0

    first.stop()  # It frees a Lease that would otherwise last five minutes.
    set_policies(second, tas_policy("cool", deschedule=HOT))
    wait_labels(plane, node, {"own": "label", "cool": "violating"})

    second.kill()  # Its successor must wait, and has never seen the policy.
    holder = plane.get(lease)["spec"]["holderIdentity"]
    write_policies(tmp_path)
    replica("3s")
    wait_labels(plane, node, {"own": "label"})
    assert plane.get(lease)["spec"]["holderIdentity"] not in ("", holder)


def test_custom_resources_come_and_go_and_a_bad_one_disables_itself(
    plane, namespace, start_agent, tmp_path
):
    def reason(name):
        asking = pod({"telemetry-policy": name}, namespace)
        reply = call(agent, "filter", Pod=asking, NodeNames=["n"])
        return reply["FailedAndUnresolvableNodes"].get("n", "passes")

    write_policies(tmp_path)
    api = {**plane.settings(namespace), "maxRetryDelay": "500ms"}
    agent = start_agent(agent_settings(api))
    status = agent.status()
    assert (status["extender"]["policyResources"], status["degraded"]) == ("notInstalled", False)
    insisting = start_agent(agent_settings(api, policyResources=True), wait="live")
    insisting.wait_status(lambda status: status["extender"]["policyResources"] == "notInstalled")
    assert not insisting.ready()

    definition = plane.create(yaml.safe_load((ROOT / "deploy/crds/taspolicies.yaml").read_text()))
    insisting.wait_ready()
    good = plane.create(tas_policy("good", namespace, dontschedule=[]))
    bad = plane.create(tas_policy("bad", namespace, labeling=[rule("t", "Equals", labels=["x"])]))
    wait_for(lambda: "is disabled" in reason("bad"), "the bad policy to be seen")
    assert "exactly one '='" in reason("bad")
    assert reason("good") == "passes"
    assert agent.wait_status(lambda status: status["degraded"])["ready"]

    plane.patch(bad, {"metadata": {"annotations": {"hotconf/mode": "audit"}}})
    wait_for(lambda: reason("bad") == "passes", "audit mode")
    set_policies(agent, tas_policy("good", namespace))
    assert "hides the custom resource" in json.dumps(agent.status()["extender"]["warnings"])
    plane.delete(bad)
    plane.delete(good)
    wait_for(lambda: reason("bad") == f"TASPolicy {namespace}/bad does not exist", "the deletion")
    agent.wait_status(lambda status: not status["degraded"])

    account = plane.service_account(namespace, "nodes-only", [NODE_RIGHTS], cluster_wide=True)
    status = start_agent(agent_settings(plane.settings(namespace, account))).status()
    assert (status["extender"]["policyResources"], status["degraded"]) == ("forbidden", False)
    plane.delete(definition)
    agent.wait_status(lambda status: status["extender"]["policyResources"] == "notInstalled")


class MetricsApi:
    """Plays the custom metrics API, in one version."""

    def __init__(self, version, values):
        self.version, self.values = version, values
        self.age, self.status = timedelta(), 200

    def __call__(self, _, path):
        if path == GROUP:
            versions = [{"version": "v2"}, {"version": self.version}]
            return 200, {"versions": versions, "preferredVersion": versions[0]}
        if path != f"{GROUP}/{self.version}/nodes/*/cpu_temp":
            return 404, {}
        return self.status, {"items": [self.item(*pair) for pair in self.values.items()]}

    def item(self, node, value):
        item = {"describedObject": {"kind": "Node", "name": node}, "value": value}
        item["timestamp"] = (datetime.now(UTC) - self.age).strftime("%Y-%m-%dT%H:%M:%SZ")
        if self.version == "v1beta1":
            return {**item, "metricName": "cpu_temp", "selector": None, "window": 60}
        return {**item, "metric": {"name": "cpu_temp", "selector": None}, "windowSeconds": 60}


@pytest.mark.parametrize("version", ["v1beta1", "v1beta2"])
def test_the_custom_metrics_api(start_agent, ca, tmp_path, version):
    def passing():
        return call(agent, "filter", Pod=pod(COOL), NodeNames=["c", "b", "a"])["NodeNames"]

    def wait_error(text):
        agent.wait_status(lambda status: text in (status["extender"]["metrics"][0]["error"] or ""))

    api = MetricsApi(version, {"a": "85001m", "b": "85000m", "c": "0.05Ki"})
    coolest = [rule("cpu_temp", "LessThan")]
    write_policies(tmp_path, tas_policy("cool", dontschedule=HOT, scheduleonmetric=coolest))
    with stand_in_api(api, ca, tmp_path) as kubernetes:
        fetching = {"interval": "100ms", "maxAge": "1h"}
        agent = start_agent(agent_settings(kubernetes, nodeCache=False, metrics=fetching))
        wait_for(lambda: passing() == ["c", "b"], "the first fetch")
        assert call(agent, "prioritize", Pod=pod(COOL), NodeNames=["a", "b", "c", "d"]) == [
            {"Host": "a", "Score": 8},
            {"Host": "b", "Score": 9},
            {"Host": "c", "Score": 10},
        ]

        api.status = 503
        wait_error("503")
        api.values = {}
        api.status = 200
        wait_error("no node has a value")
        assert passing() == ["c", "b"]

        api.values = {"b": "90"}
        wait_for(lambda: passing() == ["c", "a"], "a good fetch to replace every value")
        assert not agent.status()["degraded"]
        api.age = timedelta(hours=2)
        wait_for(lambda: passing() == ["c", "b", "a"], "an old value to count as missing")

        set_policies(agent, tas_policy("cool"))
        assert agent.status()["extender"]["metrics"] == []
