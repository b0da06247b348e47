"""/debug/pods/, beside the extender that it explains."""

import json
import random
import re
import subprocess
import threading
import time
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest
import yaml

from harness import ROOT, Client, find_program, free_address, hotconf, replace_file, wait_for
from support.debugger import EXAMPLES, Debugger, agent_account, debugger_settings, example, refusal

LABELS = {"pool": ["spot", "reserved"], "zone": ["a", "b", "c"], "disk": ["ssd", "hdd"]}
METRICS = ["temp", "load"]


def pods_rule(*verbs):
    return [{"resources": ["pods"], "verbs": list(verbs)}]


@pytest.fixture
def policy_file(tmp_path, namespace):
    """The example's policies, for the test's namespace."""
    text = (EXAMPLES / "pods/extender.yaml").read_text().replace("shop", namespace)
    return replace_file(tmp_path / "policies/extender.yaml", text)


@pytest.fixture
def pod(plane, namespace):
    return plane.pod(namespace, "report", example("pods/pod.yaml")[0]["metadata"]["labels"])


@pytest.fixture
def agent(plane, namespace, policy_file, start_agent):
    """A debugger without an extender, over the example's nodes."""
    for node in example("pods/nodes.yaml")[0]["items"]:
        plane.node(**node["metadata"])
    account = agent_account(plane, namespace)
    return start_agent(debugger_settings(plane.ca, account.kubeconfig, policy_file))


@pytest.fixture
def user(plane, namespace, agent):
    account = plane.service_account(namespace, "user", pods_rule("get", "create"))
    return Debugger(agent, plane.ca, account.token)


@pytest.mark.sanitize
def test_stored_posted_and_offline_pods_get_one_explanation(
    plane, namespace, pod, agent, user, policy_file, tmp_path
):
    reply = user.get(f"pods/{namespace}/report").json()
    assert user.post("pods/", pod).json() == reply
    assert reply.pop("generation") == agent.generation()
    assert "built-in plugins" in reply["note"]
    assert [policy["name"] for policy in reply["policies"]] == ["batch-on-spot", "cool"]
    assert [(node["name"], node.get("score"), node.get("reason")) for node in reply["nodes"]] == [
        ("node-a", 7, None),
        ("node-c", 7, None),
        ("node-b", 2, None),
        ("node-d", None, "NodePolicy batch-on-spot requires pool=spot"),
    ]

    for form in ("yaml", "json"):
        dump = tmp_path / form
        dump.write_text(plane.kubectl("get", "pods,nodes", "-n", namespace, "-o", form))
        files = ("--pod", dump, "--nodes", dump, "--policy", policy_file)
        assert json.loads(hotconf("pod", "explain", *files, "-o", "json").stdout) == reply

    assert refusal(user.get(f"pods/{namespace}/absent")) == (404, "pod 'absent' not found")
    assert refusal(user.get(f"pods/{namespace}/..")) == (404, "pod '..' not found")


def test_a_proposal_shows_what_would_change_and_publishes_nothing(agent, user, pod, policy_file):
    config, explanation = agent.config(), user.post("pods/", pod).json()
    proposal = policy_file.read_text().replace("{pool: spot}", "{zone: a}")
    reply = user.post("pods/", {"pod": pod, "extender.yaml": proposal}).json()
    assert reply["changes"] == [
        {
            "name": "node-b",
            "before": {"passes": True, "score": 2},
            "after": {"passes": False, "reason": "NodePolicy batch-on-spot requires zone=a"},
        },
        {
            "name": "node-d",
            "before": {"passes": False, "reason": "NodePolicy batch-on-spot requires pool=spot"},
            "after": {"passes": True, "score": 7},
        },
    ]

    bad = user.post("pods/", {"pod": pod, "extender.yaml": proposal.replace("require", "requir")})
    assert bad.status == 400
    assert [(e["source"], e["line"]) for e in bad.json()["errors"]] == [("extender.yaml", 6)]
    assert (agent.config(), user.post("pods/", pod).json()) == (config, explanation)

    agent.settings["debugger"]["limits"] = {"explanationBytes": 100}
    agent.configure(agent.settings)
    agent.cli("reload")
    status, text = refusal(user.post("pods/", {"pod": pod, "extender.yaml": proposal}))
    assert status == 400
    assert "debugger.limits.explanationBytes" in text


def test_access_follows_the_rights_to_pods(plane, namespace, pod, agent):
    def caller(name, rules=()):
        return Debugger(agent, plane.ca, plane.service_account(namespace, name, rules).token)

    stored = f"pods/{namespace}/report"
    assert Debugger(agent, plane.ca, None).get(stored).status == 401

    stranger = caller("stranger")
    text = f"user does not have permission to get pods in namespace {namespace}"
    assert refusal(stranger.get(stored)) == (403, text)
    assert refusal(stranger.get(f"pods/{namespace}/absent")) == (403, text)

    reader = caller("reader", pods_rule("get"))
    assert reader.get(stored).status == 200
    assert reader.post("pods/", pod).status == 403
    assert reader.get("pods/default/report").status == 403
    assert reader.get(f"placements/{namespace}/web").status == 403

    writer = caller("writer", pods_rule("create"))
    assert writer.post("pods/", pod).status == 200
    assert writer.post(stored, {"metadata": {"namespace": "default"}}).status == 403


@pytest.mark.needs("curl")
def test_the_request_in_the_manual(plane, namespace, pod, user):
    manual = (ROOT / "docs/debugger.md").read_text()
    [command] = re.findall(r"```sh\n(curl .*?)```", manual, re.DOTALL)
    done = subprocess.run(
        ["/bin/sh", "-c", command.replace("curl", find_program("curl")).replace("shop", namespace)],
        env={"DEBUGGER": user.address, "TOKEN": user.headers["Authorization"].split()[1]},
        cwd=plane.ca.folder,
        capture_output=True,
        timeout=60,
        check=True,
    )
    assert json.loads(done.stdout)["pod"]["name"] == pod["metadata"]["name"]


def test_a_debugger_needs_an_api_server(ca, tmp_path):
    settings = {"sources": [{"env": {"prefix": "NONE_"}}], "debugger": {"tls": ca.listener_tls()}}
    file = replace_file(tmp_path / "agent.yaml", yaml.safe_dump(settings))
    assert "add `kubernetes: {}`" in hotconf("check", "-c", file, code=1).stderr


class FixedMetrics(BaseHTTPRequestHandler):
    """Answers a query that is JSON, {node: value}, with those values, so that they never move."""

    def do_GET(self):
        self.answer(urlsplit(self.path).query)

    def do_POST(self):
        self.answer(self.rfile.read(int(self.headers["Content-Length"])).decode())

    def answer(self, form):
        values = json.loads(parse_qs(form)["query"][0])
        now = time.time()
        result = [{"metric": {"node": n}, "value": [now, str(v)]} for n, v in values.items()]
        body = json.dumps({"status": "success", "data": {"resultType": "vector", "result": result}})
        self.send_response(200)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def metrics_url():
    with ThreadingHTTPServer(("127.0.0.1", 0), FixedMetrics) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def random_labels(rng, chance):
    return {key: rng.choice(values) for key, values in LABELS.items() if rng.random() < chance}


def random_selector(rng):
    expressions = []
    if rng.random() < 0.4:
        key = rng.choice(list(LABELS))
        operator = rng.choice(["In", "NotIn", "Exists", "DoesNotExist"])
        values = rng.sample(LABELS[key], rng.randint(1, 2)) if operator.endswith("In") else []
        expressions.append({"key": key, "operator": operator, "values": values})
    return {"matchLabels": random_labels(rng, 0.15), "matchExpressions": expressions}


def random_node_policy(rng, name):
    spec = {
        "mode": "audit" if rng.random() < 0.2 else "enforce",
        "podSelector": random_selector(rng),
        "require": random_selector(rng),
        "prefer": [
            {"weight": rng.randint(1, 9), "nodeSelector": random_selector(rng)}
            for _ in range(rng.randint(0, 3))
        ],
    }
    metadata = {"name": name}
    return {"apiVersion": "hotconf/v1", "kind": "NodePolicy", "metadata": metadata, "spec": spec}


def random_telemetry_policy(rng, namespace):
    def rule(metric):
        operator = rng.choice(["LessThan", "GreaterThan", "Equals"])
        return {"metricname": metric, "operator": operator, "target": rng.randint(0, 9)}

    mode = "audit" if rng.random() < 0.2 else "enforce"
    # Naming every metric keeps them all fetched from one generation to the next.
    strategies = {
        "dontschedule": {
            "logicalOperator": rng.choice(["anyOf", "allOf"]),
            "rules": [rule(metric) for metric in METRICS],
        },
        "scheduleonmetric": {"rules": [rule(rng.choice(METRICS))][: rng.randint(0, 3)]},
    }
    return {
        "apiVersion": "telemetry.intel.com/v1alpha1",
        "kind": "TASPolicy",
        "metadata": {"name": "tas", "namespace": namespace, "annotations": {"hotconf/mode": mode}},
        "spec": {"strategies": strategies},
    }


def random_policies(rng, namespace):
    policies = [random_node_policy(rng, f"policy-{i}") for i in range(rng.randint(0, 4))]
    items = [*policies, random_telemetry_policy(rng, namespace)]
    return json.dumps({"apiVersion": "v1", "kind": "List", "items": items})


def random_pod(rng, namespace):
    labels = random_labels(rng, 0.7)
    if policy := rng.choices([None, "tas", "absent"], [8, 11, 1])[0]:
        labels["telemetry-policy"] = policy
    return {"metadata": {"name": "random", "namespace": namespace, "labels": labels}}


def ask_extender(extender, pod, names):
    """What the scheduler learns: a reason for each node that fails, and scores for the rest."""
    filtered = extender.post("/scheduler/filter", {"Pod": pod, "NodeNames": names}).json()
    assert not filtered.get("Error")
    failed = filtered.get("FailedNodes") or {}
    failed |= filtered.get("FailedAndUnresolvableNodes") or {}
    passed = filtered["NodeNames"] or []
    scored = extender.post("/scheduler/prioritize", {"Pod": pod, "NodeNames": passed}).json()
    return sorted(passed), failed, {item["Host"]: item["Score"] for item in scored}


def as_the_scheduler_would_learn(reply):
    nodes = reply["nodes"]
    return (
        sorted(node["name"] for node in nodes if node["passes"]),
        {node["name"]: node["reason"] for node in nodes if not node["passes"]},
        {node["name"]: node["score"] for node in nodes if "score" in node},
    )


def test_explanations_agree_with_the_extender(plane, namespace, start_agent, metrics_url, tmp_path):
    rng = random.Random(6)
    names = [f"node-{i}" for i in range(14)]
    for name in names:
        plane.node(name, random_labels(rng, 0.8))
    values = {m: {name: rng.randint(0, 9) for name in rng.sample(names, 12)} for m in METRICS}
    queries = {metric: json.dumps(values[metric]) for metric in METRICS}
    metrics = {"prometheus": {"url": metrics_url, "queries": queries}}

    file = replace_file(tmp_path / "policies/extender.yaml", random_policies(rng, namespace))
    settings = debugger_settings(plane.ca, plane.kubeconfig, file)
    settings["sources"][0]["trigger"] = "manual"
    address = free_address()
    settings["extender"] = {"listen": address, "unsafe": True, "metrics": metrics}
    agent = start_agent(settings)
    account = plane.service_account(namespace, "user", pods_rule("create"))
    user = Debugger(agent, plane.ca, account.token)

    measured = {"metadata": {"namespace": namespace, "labels": {"telemetry-policy": "tas"}}}
    wait_for(lambda: "warnings" not in user.post("pods/", measured).json(), "the metrics")
    for node in user.post("pods/", measured).json()["nodes"]:
        for metric, reading in node["metrics"].items():
            assert (reading and int(reading["value"])) == values[metric].get(node["name"])
            assert not reading or 0 <= reading["ageSeconds"] < 120

    seen = Counter()
    with Client(address) as extender, Client(user.address, user.tls) as debugger:
        for case in range(500):
            pod, policies = random_pod(rng, namespace), random_policies(rng, namespace)
            proposed = case % 10 == 0 and user.post("pods/", {"pod": pod, file.name: policies})
            replace_file(file, policies)
            assert agent.request("POST", "/v1/reload").status == 200

            passed, failed, scores = decided = ask_extender(extender, pod, names)
            reply = debugger.post("/debug/pods/", pod, user.headers).json()
            assert reply["generation"] == case + 2
            assert as_the_scheduler_would_learn(reply) == decided, f"{pod} under {policies}"
            assert not proposed or as_the_scheduler_would_learn(proposed.json()) == decided
            seen["split"] += bool(passed and failed)
            seen["ranked"] += len(set(scores.values())) > 1
    assert min(seen.values()) > 150, f"the random cases have become too easy: {seen}"
