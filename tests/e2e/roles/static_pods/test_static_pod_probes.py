"""No change of a static pod is confirmed without a probe."""

import json

import pytest
import yaml

from harness import free_port, swap_volume
from support.kubelet import Kubelet, run_toy
from support.static_pod_nodes import (
    HASTY,
    PATIENT,
    SCHEDULER,
    Node,
    component,
    document,
    toy_manifest,
    wait_state,
)


def node_with_probe(folder, probe):
    """`probe` makes the container's only probe from its port."""

    def manifest(node):
        pod = yaml.safe_load(toy_manifest(node))
        pod["spec"]["containers"][0]["livenessProbe"] = probe(node.port)
        return yaml.safe_dump(pod)

    return Node(folder, manifest)


def tcp(port):
    return {"tcpSocket": {"host": "127.0.0.1", "port": port}}


def add_container(node, container):
    patch = [{"op": "add", "path": "/spec/containers/-", "value": container}]
    entry = document("StaticPodPatch", "more", component=SCHEDULER, type="json", patch=patch)
    swap_volume(node.entries, {"static-pods.yaml": json.dumps(entry)})


def wait_outcome(agent):
    """The state in which an edit ends."""

    def ended(status):
        found = status["staticPods"]["components"][SCHEDULER]
        return found["state"] in ("current", "halted", "blocked")

    return agent.wait_status(ended)["staticPods"]["components"][SCHEDULER]["state"]


def test_a_tcp_probe_confirms_a_good_change_and_halts_a_bad_one(tmp_path, start_agent):
    node = node_with_probe(tmp_path, tcp)
    with Kubelet(node.manifests, run_toy) as kubelet:
        node.edit(bad=1)
        agent = start_agent(node.settings(HASTY))
        assert wait_outcome(agent) == "halted"
        agent.stop()
        node.edit(v=2)
        agent.configure(node.settings())
        agent.start()
        agent.cli("wait", "--delivered")
        assert "--v=2" in kubelet.started[-1]


def test_a_pod_that_never_came_up_is_not_confirmed(tmp_path, start_agent):
    node = node_with_probe(tmp_path, tcp)
    node.edit(v=2)
    agent = start_agent(node.settings(HASTY))
    agent.cli("wait", "--delivered", code=1)
    assert (component(agent)["state"], node.file.read_text()) == ("restoring", node.base)


@pytest.mark.parametrize(
    "probe",
    [
        lambda port: None,
        lambda port: {"exec": {"command": ["true"]}},
        lambda port: {"httpGet": {"port": port}},
    ],
    ids=["none", "exec", "on the pod network"],
)
def test_a_change_that_cannot_be_verified_is_blocked_until_allowed(tmp_path, start_agent, probe):
    node = node_with_probe(tmp_path, probe)
    node.edit(v=2)
    agent = start_agent(node.settings())
    assert (wait_outcome(agent), node.file.read_text()) == ("blocked", node.base)
    assert "allowUnverified" in agent.cli("wait", "--delivered", code=1).stderr
    agent.configure(node.settings(staticPods={"allowUnverified": [SCHEDULER]}))
    agent.cli("reload", "--delivered")
    assert "--v=2" in node.command()
    assert "not verified" in " ".join(component(agent)["notes"])


def test_a_trial_without_a_probe_is_undone_when_it_is_no_longer_allowed(tmp_path, start_agent):
    node = node_with_probe(tmp_path, lambda port: None)
    node.edit(v=2)
    slow = {**PATIENT, "for": "1h"}
    agent = start_agent(node.settings(slow, staticPods={"allowUnverified": [SCHEDULER]}))
    wait_state(agent, "verifying")
    agent.configure(node.settings())
    agent.restart(kill=True)
    assert (wait_outcome(agent), node.file.read_text()) == ("blocked", node.base)


@pytest.mark.parametrize(("probed", "outcome"), [(True, "halted"), (False, "blocked")])
def test_one_healthy_container_does_not_vouch_for_another(tmp_path, start_agent, probed, outcome):
    node = Node(tmp_path, toy_manifest)
    probe = {"readinessProbe": tcp(free_port())} if probed else {}
    add_container(node, {"name": "helper", "image": "typo", **probe})
    with Kubelet(node.manifests, run_toy):
        agent = start_agent(node.settings({**PATIENT, "timeout": "2s"}))
        assert (wait_outcome(agent), node.file.read_text()) == (outcome, node.base)
