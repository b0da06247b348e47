"""The Consul source, against a real server."""

import json

import pytest

from harness import hotconf, replace_file
from support.outputs import NO_GATHERING, visible, wait_delivered, wait_error, wait_files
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


def balancer(folder, consul, name, **more):
    """An agent file that renders the service `name` beside the keys under the prefix `name`."""
    replace_file(folder / "servers.tmpl", "{{.limit}}:{{range .services." + name + "}} {{.id}}{{end}}")
    output = {"directory": "out", "gather": NO_GATHERING, "render": [{"file": "servers", "goTemplate": "servers.tmpl"}]}
    return {"sources": [consul.source(prefix=name), consul.source(service=name)], "outputs": [output | more]}


@pytest.mark.parametrize("more", [{}, {"layout": "plain", "check": ["true"]}], ids=["bare", "checked"])
def test_a_start_without_state_keeps_the_delivered_instances(start_agent, consul, tmp_path, more):
    name, out = f"kept{len(more)}", tmp_path / "out"
    consul.write({f"{name}/limit": "1"})
    consul.register(name, name, 1)
    settings = balancer(tmp_path, consul, name, **more)
    agent = start_agent(settings)
    wait_delivered(agent)
    consul.register(name, name, 1, status="critical")
    for loses_record in (False, False, True):
        agent.stop()
        if loses_record:
            (out / "..delivery").unlink()
        assert "allowEmpty" in hotconf("run", "--once", "-c", agent.file, code=1).stderr
        agent.start("live")
        wait_error(agent, "allowEmpty")
        assert visible(out) == {"servers": f"1: {name}"}
    settings["sources"][1]["allowEmpty"] = True
    agent.configure(settings)
    agent.cli("reload", "--delivered")
    assert visible(out) == {"servers": "1:"}


def test_a_service_that_never_had_instances_holds_back_nothing(start_agent, consul, tmp_path):
    out = tmp_path / "out"
    out.mkdir()
    replace_file(out / "servers", "someone else's")
    consul.write({"new/limit": "1"})
    settings = balancer(tmp_path, consul, "new")
    agent = start_agent(settings)
    wait_files(out, {"servers": "1:"})
    assert "no healthy instance" in hotconf("check", "-c", agent.file).stderr
    wait_delivered(agent)
    agent.stop()
    consul.write({"new/limit": "2"})
    hotconf("run", "--once", "-c", agent.file)
    consul.write({"new/limit": "3"})
    agent.start()
    wait_files(out, {"servers": "3:"})


def test_a_mistyped_tag_does_not_empty_the_files(start_agent, consul, tmp_path):
    consul.write({"tagged/limit": "1"})
    consul.register("tagged", "t1", 1)
    settings = balancer(tmp_path, consul, "tagged")
    agent = start_agent(settings)
    wait_delivered(agent)
    settings["sources"][1] = consul.source(service="tagged", tag="bleu")
    agent.configure(settings)
    agent.cli("reload", "--delivered", code=1)
    wait_error(agent, "allowEmpty")
    assert visible(tmp_path / "out") == {"servers": "1: t1"}
    consul.register("tagged", "t2", 2, Tags=["bleu"])
    wait_files(tmp_path / "out", {"servers": "1: t2"})


@pytest.mark.parametrize("named", [{}, {"name": "backends"}], ids=str)
def test_a_mistyped_service_does_not_empty_the_files(start_agent, consul, tmp_path, named):
    name = f"renamed{len(named)}"
    consul.register(name, name, 1)
    replace_file(tmp_path / "servers.tmpl", "up:{{range .services}}{{range .}} {{.id}}{{end}}{{end}}")
    output = {"directory": "out", "gather": NO_GATHERING, "render": [{"file": "servers", "goTemplate": "servers.tmpl"}]}

    def settings(*services):
        first, *rest = (consul.source(service=service) for service in services)
        return {"sources": [first | named, *rest], "outputs": [output]}

    agent = start_agent(settings(name))
    wait_delivered(agent)
    agent.configure(settings("typo"))
    assert "allowEmpty" in agent.cli("reload", "--delivered", code=1).stderr
    assert visible(tmp_path / "out") == {"servers": f"up: {name}"}
    agent.configure(settings(name, "to-come"))
    agent.cli("reload", "--delivered")


def test_a_start_without_state_keeps_what_one_of_two_prefixes_gave(start_agent, consul, tmp_path):
    out = tmp_path / "out"
    consul.write({"one/site": "1", "one/unwanted": "x", "two/other": "2"})
    sources = [consul.source(prefix="one") | {"keys": ["site"]}, consul.source(prefix="two")]
    agent = start_agent({"sources": sources, "outputs": [{"directory": "out", "gather": NO_GATHERING}]})
    wait_delivered(agent)
    agent.stop()
    consul.write({"one/site": None})
    agent.start("live")
    wait_error(agent, "allowEmpty")
    assert visible(out) == {"site": "1", "other": "2"}
    consul.write({"one/site": "3"})
    wait_files(out, {"site": "3", "other": "2"})
