"""The extender as a server: its checks, its answers and its reloads, with no cluster."""

import http.client
import json
import re
import socket
import threading

import pytest
import yaml

from harness import ROOT, Client, hotconf, replace_file
from harness.waiting import DEADLINE_S
from support.extender import (
    COOL,
    address,
    agent_settings,
    call,
    node_policy,
    pod,
    rule,
    set_policies,
    stand_in_api,
    tas_policy,
    whole_nodes,
    write_policies,
)

NODES = whole_nodes({"a": {"pool": "spot"}, "b": {"pool": "general"}})
JSON = "Content-Type: application/json\r\n"


@pytest.fixture
def start(start_agent, tmp_path):
    def start_with(*policies, **extender):
        write_policies(tmp_path, *policies)
        return start_agent(agent_settings(**extender))

    return start_with


def exchange(agent, text):
    """Sends `text` as it is, and returns all that comes before the server hangs up."""
    host, port = address(agent).split(":")
    with socket.create_connection((host, port), timeout=DEADLINE_S) as connection:
        connection.sendall(text.encode())
        return connection.makefile("rb").read().decode()


def head(line, fields=""):
    return f"{line} HTTP/1.1\r\nHost: h\r\nConnection: close\r\n{fields}\r\n"


def passed(reply):
    return [node["metadata"]["name"] for node in reply["Nodes"]["items"]]


def test_requests_are_checked_in_order(start):
    agent = start()
    huge = f"Content-Length: {256 * 2**20 + 1}\r\n"
    for line, fields, status, is_json in [
        ("GET /scheduler/filter", "", 404, False),
        ("POST /scheduler/filter", "Content-Type: Application/JSON\r\n", 404, False),
        ("PUT /other", huge, 404, False),
        ("PUT /other", JSON + huge, 413, False),
        ("GET /other", JSON, 405, False),
        ("POST /other", JSON, 404, True),
        ("POST /scheduler/filter/", JSON, 404, True),
    ]:
        reply_head, _, body = exchange(agent, head(line, fields)).partition("\r\n\r\n")
        assert (int(reply_head.split()[1]), JSON.strip() in reply_head, body) == (
            status,
            is_json,
            "",
        ), line

    with Client(address(agent)) as client:
        headers = {"Content-Type": "application/json; charset=utf-8"}
        reply = client.post("/scheduler/filter?x=1", {"Pod": pod(), "Nodes": NODES}, headers)
    assert passed(reply.json()) == ["a", "b"]


def test_a_head_may_have_5096_bytes(start):
    agent = start()
    for size, status in [(5096, "404"), (5097, "431")]:
        padding = "x" * (size - len(head("GET /", "X: \r\n")))
        assert exchange(agent, head("GET /", f"X: {padding}\r\n")).split()[1] == status


def test_bodies_and_idle_connections_have_limits(start):
    agent = start(limits={"bodyBytes": 100, "nodes": 1, "bodyTimeout": "2s", "idleTimeout": "1s"})
    chunked = head("POST /scheduler/filter", JSON + "Transfer-Encoding: chunked\r\n")
    assert exchange(agent, f"{chunked}65\r\n{'x' * 101}\r\n").split()[1] == "413"
    assert exchange(agent, f"{chunked}5\r\nab").split()[1] == "408"
    assert exchange(agent, "GET / HTTP/1.1\r\nHost: h\r\n\r\n").split()[1] == "404"

    two_nodes = {"Pod": {}, "NodeNames": ["a", "b"]}
    with Client(address(agent)) as client:
        reply = client.post("/scheduler/filter", two_nodes)
    assert reply.status == 413
    assert "extender.limits.nodes" in reply.json()["Error"]
    agent.configure(agent_settings(limits={"nodes": 2}))
    agent.cli("reload")
    assert call(agent, "filter", **two_nodes)["NodeNames"] == ["a", "b"]


@pytest.mark.parametrize("verb", ["filter", "prioritize"])
def test_a_bad_body_is_400_with_a_reason(start, verb):
    with Client(address(start())) as client:
        for body, reason in [
            ("{", "not valid JSON"),
            ({"Pod": pod(), "Nodes": None, "NodeNames": None}, "Nodes or NodeNames"),
            ({"Nodes": NODES}, "Pod is required"),
        ]:
            reply = client.post(f"/scheduler/{verb}", body)
            assert (reply.status, reply.headers["Content-Type"]) == (400, "application/json")
            assert reason in reply.json()["Error"]


def test_with_nothing_to_go_by_all_nodes_pass_and_none_scores(start):
    hot = [rule("never_fetched", "GreaterThan", -1)]
    agent = start(
        tas_policy("cool", dontschedule=hot, scheduleonmetric=hot),
        tas_policy("no-strategy"),
        tas_policy("no-rules", dontschedule=[], scheduleonmetric=[]),
    )
    for labels, names in [
        (None, ["b", "a"]),
        ({"telemetry-policy": "no-strategy"}, ["b", "a"]),
        ({"telemetry-policy": "no-rules"}, ["b", "a"]),
        (COOL, ["b", "a"]),
        (COOL, []),
    ]:
        by_name = {"Pod": pod(labels), "NodeNames": names}
        whole = {"Pod": pod(labels), "Nodes": whole_nodes({name: {} for name in names})}
        assert call(agent, "filter", **by_name)["NodeNames"] == names
        assert passed(call(agent, "filter", **whole)) == names
        assert call(agent, "prioritize", **by_name) == call(agent, "prioritize", **whole) == []
    status = agent.wait_status(lambda status: status["degraded"])
    assert "has no source" in status["extender"]["metrics"][0]["error"]


def test_an_unknown_policy_makes_every_node_unresolvable(start):
    agent = start(tas_policy("cool", "elsewhere"))
    reply = call(agent, "filter", Pod=pod(COOL), Nodes=NODES)
    assert (passed(reply), reply["FailedNodes"], reply["Error"]) == ([], {}, "")
    reasons = reply["FailedAndUnresolvableNodes"]
    assert list(reasons) == ["a", "b"]
    assert reasons["a"].startswith("TASPolicy default/cool does not exist")
    assert call(agent, "prioritize", Pod=pod(COOL), Nodes=NODES) == []


def test_without_kubernetes_it_says_what_it_does_without(start):
    agent = start(node_policy("spot", {"pool": "spot"}))
    assert agent.log_lines("does without the Node cache")
    reply = call(agent, "filter", Pod=pod(), NodeNames=["a"])
    assert "no Node cache" in reply["FailedNodes"]["a"]
    reply = call(agent, "bind", PodName="p", PodNamespace="default", PodUID="u", Node="a")
    assert "no API server" in reply["Error"]


def test_audit_counts_and_logs_until_the_policy_is_enforced(start):
    agent = start(node_policy("spot", {"pool": "spot"}, mode="audit"))
    assert passed(call(agent, "filter", Pod=pod(), Nodes=NODES)) == ["a", "b"]
    line = agent.wait_log("audit: would refuse")
    assert (line["pod"], line["nodes"], line["firstNode"]) == ("default/p", 1, "b")
    assert line["reason"] == "NodePolicy spot requires pool=spot"

    set_policies(agent, node_policy("spot", {"pool": "spot"}))
    for _ in range(2):
        reply = call(agent, "filter", Pod=pod(), Nodes=NODES)
    assert reply["FailedAndUnresolvableNodes"] == {"b": line["reason"]}
    counts = {"auditedNodes": 1, "refusedNodes": 2}
    assert agent.status()["extender"]["policies"] == [
        {"kind": "NodePolicy", "name": "spot", "mode": "enforce", **counts}
    ]


def test_a_bad_policy_rejects_the_whole_update(start, tmp_path):
    agent = start(node_policy("spot", {"pool": "spot"}))
    write_policies(tmp_path, node_policy("spot", {"pool": "general"}), tas_policy("cool", evict=[]))
    status = agent.wait_status(lambda status: status["lastError"])
    assert "spec.strategies.evict" in json.dumps(status["lastError"])
    assert passed(call(agent, "filter", Pod=pod(), Nodes=NODES)) == ["a"]
    verdict = json.loads(hotconf("check", tmp_path / "policies", "-o", "json", code=1).stdout)
    assert [error["key"] for error in verdict["errors"]] == ["extender.yaml"]


@pytest.mark.sanitize
def test_5000_whole_nodes_are_answered_while_policies_reload(start):
    patient = {"replyTimeout": "2m", "bodyTimeout": "2m"}
    agent = start(node_policy("p", {"pool": "0"}), limits=patient)
    nodes = whole_nodes({f"node-{i}": {"pool": str(i % 2)} for i in range(5000)})
    for node in nodes["items"]:
        node["status"] = {"images": [{"names": ["x" * 100], "sizeBytes": 1}] * 5}
    body = json.dumps({"Pod": pod(), "Nodes": nodes}).encode()
    halfway, reloaded, replies = threading.Event(), threading.Event(), []

    def pieces():
        yield body[: len(body) // 2]
        halfway.set()
        reloaded.wait(DEADLINE_S)
        yield body[len(body) // 2 :]

    def send(target):
        connection = http.client.HTTPConnection(target, timeout=DEADLINE_S)
        headers = {"Content-Type": "application/json"}
        connection.request("POST", "/scheduler/filter", pieces(), headers)
        replies.append(json.load(connection.getresponse()))
        connection.close()

    sender = threading.Thread(target=send, args=(address(agent),))
    sender.start()
    assert halfway.wait(DEADLINE_S)
    set_policies(agent, node_policy("p", {"pool": "1"}))
    assert call(agent, "prioritize", Pod=pod(), Nodes=whole_nodes({"a": {}})) == [
        {"Host": "a", "Score": 0}
    ]
    reloaded.set()
    sender.join()
    assert replies[0]["Nodes"]["items"] == nodes["items"][1::2]
    assert len(replies[0]["FailedAndUnresolvableNodes"]) == 2500


def test_it_does_not_start_half_working(start, ca, tmp_path):
    taken = address(start())
    absent_ca = {**ca.listener_tls(), "clientCAFile": "absent.crt"}
    for section, message in [
        ({"listen": "127.0.0.1:0"}, "tls"),
        ({"listen": "127.0.0.1:0", "tls": ca.listener_tls()}, "clientCAFile"),
        ({"listen": "127.0.0.1:0", "tls": absent_ca}, "absent.crt"),
        ({"listen": taken, "unsafe": True}, taken),
        ({"listen": "127.0.0.1:0", "unsafe": True, "wakePods": True}, "needs an API server"),
        ({"listen": "127.0.0.1:0", "unsafe": True, "bind": True}, "needs an API server"),
    ]:
        settings = {**agent_settings(), "extender": section, "admin": {"listen": "127.0.0.1:0"}}
        file = replace_file(tmp_path / "other.yaml", json.dumps(settings))
        assert message in hotconf("run", "-c", file, code=1).stderr


def test_until_the_caches_have_synced_it_asks_for_another_try(start_agent, ca, tmp_path):
    write_policies(tmp_path, node_policy("spot", {"pool": "spot"}))
    with stand_in_api(lambda *_: (500, {}), ca, tmp_path) as api:
        agent = start_agent(agent_settings(api), wait="live")
        agent.wait_status(lambda status: status["generation"])
        with Client(address(agent)) as client:
            for body, status in [
                ({"Pod": pod(), "NodeNames": ["a"]}, 503),
                ({"Pod": pod(COOL), "Nodes": NODES}, 503),
                ({"Pod": pod(), "Nodes": NODES}, 200),
            ]:
                assert client.post("/scheduler/filter", body).status == status
        assert not agent.ready()


@pytest.mark.parametrize(
    ("node", "uid", "bound"), [("a", "u", True), ("b", "u", False), ("a", "newer", False)]
)
def test_bind_looks_at_the_pod_after_a_lost_reply(start_agent, ca, tmp_path, node, uid, bound):
    def respond(method, path):
        if (method, path) == ("GET", "/api/v1/namespaces/default/pods/p"):
            return 200, {"metadata": {"uid": uid}, "spec": {"nodeName": node}}
        return None

    write_policies(tmp_path)
    with stand_in_api(respond, ca, tmp_path) as api:
        settings = agent_settings(
            api, nodeCache=False, policyResources=False, bind=True, bindTimeout="30s"
        )
        agent = start_agent(settings)
        reply = call(agent, "bind", PodName="p", PodNamespace="default", PodUID="u", Node="a")
    assert (reply["Error"] == "") == bound


def test_the_policies_in_the_reference_are_valid(start):
    page = (ROOT / "docs/extender-policies.md").read_text()
    blocks = [yaml.safe_load(block) for block in re.findall(r"```yaml\n(.*?)```", page, re.DOTALL)]
    agent = start(*(block for block in blocks if "kind" in block))
    names = [policy["name"] for policy in agent.status()["extender"]["policies"]]
    assert names == ["batch-on-spot", "shop/cool"]
