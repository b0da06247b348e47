"""`wait --delivered` does not vouch for an edit that the agent has seen and not yet judged."""

import pytest

from harness import replace_file
from support.fleet import NEVER, paced, wait_rollout
from support.outputs import visible, wait_delivered

OUTPUT = {"outputs": [{"directory": "out"}]}
DELAYS = pytest.mark.parametrize("delay", [{"confirmDelay": "1h"}, {"settle": "1h"}, {"trigger": "manual"}], ids=str)


def assert_waits(agent):
    agent.wait_status(lambda status: status["sources"][0]["waiting"])
    assert "is waiting" in agent.cli("wait", "--delivered", "--timeout", "0s", code=1).stderr


@DELAYS
@pytest.mark.parametrize("source", [{"directory": "in"}, {"file": "in/a", "raw": True, "optional": True}], ids=str)
def test_a_removed_file_is_waited_for(start_agent, tmp_path, source, delay):
    replace_file(tmp_path / "in/a", "1")
    replace_file(tmp_path / "in/b", "2")
    agent = start_agent({"sources": [{**source, **delay}], **OUTPUT})
    wait_delivered(agent)
    (tmp_path / "in/a").unlink()
    assert_waits(agent)
    assert visible(tmp_path / "out")["a"] == "1"


@DELAYS
def test_a_deleted_config_map_is_waited_for(start_agent, plane, namespace, delay):
    for name in ("a", "b"):
        plane.config_map(namespace, name, {name: "1"}, labels={"app": "x"})
    source = {"configMap": {"selector": "app=x"}, **delay}
    agent = start_agent({"kubernetes": plane.settings(namespace), "sources": [source], **OUTPUT})
    wait_delivered(agent)
    plane.delete(f"/api/v1/namespaces/{namespace}/configmaps/a")
    assert_waits(agent)


def test_the_wait_ends_with_the_removal_delivered(start_agent, tmp_path):
    replace_file(tmp_path / "in/a", "1")
    replace_file(tmp_path / "in/b", "2")
    agent = start_agent({"sources": [{"directory": "in"}], **OUTPUT})
    wait_delivered(agent)
    (tmp_path / "in/a").unlink()
    agent.wait_status(lambda status: status["sources"][0]["waiting"] or status["generation"] == 2)
    agent.cli("wait", "--delivered")
    assert visible(tmp_path / "out") == {"b": "2"}


def test_a_removal_that_waits_for_its_wave_is_waited_for(start_agent, plane, namespace):
    plane.node(f"{namespace}-late", {})
    for name in ("a", "b"):
        plane.config_map(namespace, name, {name: "1"}, labels={"app": "x"})
    source = {**paced(NEVER), "configMap": {"selector": "app=x"}}
    cluster = {**plane.settings(namespace), "nodeName": f"{namespace}-late"}
    agent = start_agent({"kubernetes": cluster, "sources": [source], **OUTPUT})
    wait_delivered(agent)
    plane.delete(f"/api/v1/namespaces/{namespace}/configmaps/a")
    wait_rollout(agent, "waiting")
    assert_waits(agent)
