"""Rejected and held changes show in `kubectl describe`."""

import pytest

from harness import wait_for
from support.relay import DEBUG, QUICK, answered

READ = {"resources": ["configmaps"], "verbs": ["list", "watch"]}
RECORD = {"apiGroups": ["events.k8s.io"], "resources": ["events"], "verbs": ["create", "patch"]}
BAD = {**DEBUG, "service.dispatchTimeout": "soon"}


@pytest.fixture
def start_fleet(plane, namespace, start_agent):
    def start(size, rules):
        plane.config_map(namespace, "app", DEBUG)
        account = plane.service_account(namespace, "agent", rules)
        settings = {
            "schema": "builtin:yunikorn",
            "kubernetes": {**plane.settings(namespace, account), **QUICK},
            "sources": [{"configMap": {"name": "app"}}],
        }
        return [start_agent(settings) for _ in range(size)]

    return start


def events(plane, namespace):
    return plane.get(f"/apis/events.k8s.io/v1/namespaces/{namespace}/events")["items"]


def test_a_fleet_shares_one_event_and_counts_repeats(plane, namespace, start_fleet):
    fleet = start_fleet(3, [READ, RECORD])
    plane.config_map(namespace, "app", BAD)
    wait_for(lambda: all(answered(a, 201) + answered(a, 409) for a in fleet), "all three to report")
    [event] = events(plane, namespace)
    assert event["type"] == "Warning"
    assert "series" not in event

    plane.config_map(namespace, "app", {**BAD, "other": "edit"})
    wait_for(lambda: "series" in events(plane, namespace)[0], "the repeat to be counted")
    assert [event["series"]["count"] for event in events(plane, namespace)] == [2]
    described = plane.kubectl("describe", "configmap", "app", "-n", namespace).split("Events:")[1]
    assert "service.dispatchTimeout" in described
    assert "x2" in described


def test_a_held_change_has_an_event(plane, namespace, start_fleet):
    start_fleet(1, [READ, RECORD])
    plane.config_map(namespace, "app", {"service.clusterId": "renamed"})
    [event] = wait_for(lambda: events(plane, namespace), "an Event")
    assert "service.clusterId" in event["note"]
    assert "restart" in event["note"]


def test_lacking_the_right_is_said_once_and_harms_nothing(plane, namespace, start_fleet):
    [agent] = start_fleet(1, [READ])
    for attempt in range(3):
        plane.config_map(namespace, "app", {**BAD, "service.dispatchTimeout": f"bad-{attempt}"})
        wait_for(lambda attempt=attempt: answered(agent, 403) > attempt, "a refusal")
    plane.config_map(namespace, "app", {"a": "good"})
    agent.wait_values({"a": "good"})
    agent.wait_status(lambda status: not status["degraded"])
    assert len(agent.log_lines("cannot record an Event")) == 1
