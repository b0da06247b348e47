"""The Consul source, against a real server."""

import json

import pytest

from harness import hotconf, replace_file
from support.relay import wait_fault, wait_healthy
from support.stores import Consul, assert_nowhere

pytestmark = pytest.mark.needs("consul")


def wait_instances(agent, *ids):
    def listed(_):
        return [item["id"] for item in json.loads(agent.values()["services.web"])] == list(ids)

    agent.wait_status(lambda status: listed(status) and not status["degraded"])


@pytest.mark.sanitize
def test_a_prefix_is_followed_and_its_emptying_is_not(start_agent, consul):
    consul.write({"my app/db/host": "db", "my app/dir/": "", "my app/a.b": "", "my apple": "no"})
    agent = start_agent({"sources": [consul.source(prefix="/my app")]})
    assert agent.get("/v1/tree")["tree"] == {"db": {"host": "db"}, "a.b": ""}
    consul.write({"my app/db/host": "other", "my app/a.b": None})
    agent.wait_values({"db.host": "other", "a.b": None})
    consul.write({"my app/db/host": None})
    wait_fault(agent, "allowEmpty")
    assert agent.values() == {"db.host": "other"}


def test_an_older_snapshot_is_followed(start_agent, consul):
    consul.write({"restored/a": "old"})
    snapshot = consul.request("GET", "/v1/snapshot").body
    consul.write({"restored/a": "new"})
    agent = start_agent({"sources": [consul.source(prefix="restored/", heartbeat="200ms")]})
    consul.call("PUT", "/v1/snapshot", snapshot)
    wait_healthy(agent, {"a": "old"})
    consul.write({"restored/a": "next"})
    wait_healthy(agent, {"a": "next"})


def test_a_service_is_its_healthy_instances_and_keeps_the_last_of_them(start_agent, consul):
    consul.register("web", "b", 2, Tags=["blue"], Meta={"zone": "x"}, Address="192.0.2.1")
    consul.register("web", "a", 1)
    consul.register("web", "c", 3, status="critical")
    agent = start_agent({"sources": [consul.source(service="web")], "stateDir": "state"})
    tagged = start_agent({"sources": [consul.source(service="web", tag="blue") | {"allowEmpty": True}]})
    assert agent.get("/v1/tree")["tree"]["services"]["web"] == [
        {"id": "a", "node": "a", "address": "127.0.0.1", "port": 1, "tags": [], "meta": {}},
        {"id": "b", "node": "b", "address": "192.0.2.1", "port": 2, "tags": ["blue"], "meta": {"zone": "x"}},
    ]
    wait_instances(tagged, "b")
    consul.deregister("b")
    wait_instances(tagged)
    wait_instances(agent, "a")

    consul.register("web", "a", 1, status="critical")
    for _ in range(2):
        agent.wait_status(lambda status: status["degraded"] and "allowEmpty" in str(status))
        assert '"id":"a"' in agent.values()["services.web"]
        agent.restart()
    consul.register("web", "c", 3)
    wait_instances(agent, "c")


def test_an_unknown_datacenter_is_no_empty_store(consul, tmp_path):
    source = consul.source(prefix="app/", datacenter="none") | {"optional": True}
    replace_file(tmp_path / "agent.yaml", json.dumps({"sources": [source]}))
    assert "no such datacenter" in hotconf("check", "-c", tmp_path / "agent.yaml", code=1).stderr


def test_a_token_that_loses_its_rights_empties_nothing(start_agent, ca, tmp_path):
    rights = 'key_prefix "app/" {policy = "read"} service "web" {policy = "read"} node_prefix "" {policy = "read"}'
    with Consul(tmp_path / "consul", ca, acl=True) as consul:
        consul.write({"app/a": "1"})
        consul.register("web", "a", 1)
        first, second, powerless = consul.token(rights), consul.token(rights), consul.token("")
        replace_file(tmp_path / "token", f"\ufeff{first['SecretID']}\r\n")
        tls = {"caFile": ca.cert, "certFile": ca.client.cert, "keyFile": ca.client.key}
        access = {"tokenFile": "token", "tls": tls, "heartbeat": "200ms"}
        sources = [consul.source(**what, **access) | {"allowEmpty": True} for what in ({"prefix": "app"}, {"service": "web"})]
        agent = start_agent({"sources": sources, "stateDir": "state"})
        before = agent.values()

        def wait_both(saying):
            agent.wait_status(lambda status: all(saying in str(source["error"]) for source in status["sources"]))
            assert agent.values() == before

        consul.call("DELETE", f"/v1/acl/token/{first['AccessorID']}")
        wait_both("does not know the token")
        replace_file(tmp_path / "token", powerless["SecretID"])
        wait_both("permission denied")
        replace_file(tmp_path / "token", second["SecretID"])
        consul.write({"app/a": None})
        consul.deregister("a")
        wait_healthy(agent, {"a": None, "services.web": "[]"})
        assert_nowhere(agent, *(token["SecretID"] for token in (first, second, powerless)))
