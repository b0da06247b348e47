"""The toleration webhooks, asked directly and through the real API server."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml

from harness import ROOT, Client, free_address, hotconf, replace_file, wait_for
from support.admission import (
    DEFAULTS,
    MUTATE,
    VALIDATE,
    WHITELIST,
    ask,
    configuration,
    dry_run,
    pod,
    register,
    review,
)

GENERAL = {"key": "pool", "operator": "Equal", "value": "general", "effect": "NoSchedule"}
GPU = {"key": "gpu", "operator": "Exists"}
CONFLICT = "pod tolerations (possibly merged with namespace default tolerations) conflict with its"


@pytest.fixture
def address():
    return free_address()


@pytest.fixture
def settings(tmp_path, address):
    """The example's lists, over plain HTTP and without Kubernetes."""
    (tmp_path / "conf").mkdir()
    shutil.copy(ROOT / "examples/admission/tolerations.yaml", tmp_path / "conf")
    return {"sources": [{"directory": "conf"}], "admission": {"listen": address, "unsafe": True}}


@pytest.fixture
def client(address):
    with Client(address) as opened:
        yield opened


def test_without_kubernetes_the_cluster_lists_apply(start_agent, settings, client, tmp_path):
    agent = start_agent(settings)
    agent.wait_log("namespace annotations are not read")
    assert ask(client, MUTATE, review(pod("anywhere")))["added"] == [GENERAL]
    denied = ask(client, VALIDATE, review(pod(tolerations=[GPU])))
    assert not denied["allowed"]
    assert denied["status"]["code"] == 403
    assert denied["status"]["message"] == f"{CONFLICT} cluster whitelist"

    replace_file(tmp_path / "conf/tolerations.yaml", configuration([{"operator": "Equal"}]))
    error = agent.wait_status(lambda status: status["lastError"])["lastError"]
    assert "invalid config: podtolerationrestriction.default[0].operator" in json.dumps(error)
    assert "default[0].operator" in hotconf("check", tmp_path / "conf", "-o", "json", code=1).stdout
    assert ask(client, MUTATE, review(pod()))["added"] == [GENERAL]


def test_other_requests_are_allowed_untouched_or_refused(start_agent, settings, client):
    agent = start_agent(settings)
    forbidden = pod(tolerations=[GPU])
    for question in [
        review(forbidden, "DELETE"),
        review(forbidden, "CONNECT"),
        review(forbidden, "UPDATE", subResource="status"),
        review(forbidden, resource={"group": "metrics.k8s.io", "resource": "pods"}),
        review({**forbidden, "kind": "Binding"}, resource={"resource": "pods"}),
    ]:
        response = ask(client, MUTATE, question)
        assert response["allowed"], question
        assert "patch" not in response
    agent.wait_log("expected a Pod")

    for body in ["", "{", "[]", '{"request": {}}', review(pod(tolerations="all"))]:
        assert client.post(MUTATE, body).status == 400, body
    assert client.get(MUTATE).status == 405
    assert client.post("/admit", review(pod())).status == 404


def test_tolerations_can_be_switched_off(start_agent, settings, client):
    settings["admission"]["tolerations"] = False
    start_agent(settings)
    assert client.post(MUTATE, review(pod())).status == 404


def test_a_pod_waits_for_start_up_and_is_then_refused(
    start_agent, settings, client, address, plane, namespace
):
    settings["kubernetes"] = plane.settings(namespace)
    settings["sources"].append({"configMap": {"name": "late"}})
    settings["admission"]["limits"] = {"readyTimeout": "50ms"}
    agent = start_agent(settings, wait="live")
    status = ask(client, MUTATE, review(pod(namespace)))["status"]
    assert status["code"] == 403
    assert status["message"] == 'pods "web" is forbidden: not yet ready to handle request'

    settings["admission"]["limits"] = {"readyTimeout": "1m", "replyTimeout": "1m"}
    agent.configure(settings)
    agent.restart(wait="live")
    with ThreadPoolExecutor() as pool, Client(address) as patient:
        answer = pool.submit(ask, patient, MUTATE, review(pod(namespace)))
        agent.wait_status(lambda status: status["admission"]["waitingPods"] == 1)
        plane.config_map(namespace, "late", {})
        assert answer.result()["added"] == [GENERAL]


def test_a_namespace_that_is_not_cached_is_looked_up(
    start_agent, settings, client, plane, namespace
):
    # Without the right to watch, the cache stays as it was listed.
    rules = [{"resources": ["namespaces"], "verbs": ["list", "get"]}]
    account = plane.service_account(namespace, "hotconf", rules, cluster_wide=True)
    start_agent({**settings, "kubernetes": plane.settings(namespace, account)})

    fresh = plane.namespace(annotations={DEFAULTS: json.dumps([GPU]), WHITELIST: "[]"})
    assert ask(client, MUTATE, review(pod(fresh)))["added"] == [GPU]
    for name in ["no-such-namespace", "../nodes"]:
        status = ask(client, MUTATE, review(pod(name)))["status"]
        assert (status["code"], status["message"]) == (404, f'namespaces "{name}" not found')
    assert ask(client, VALIDATE, review(pod("no-such-namespace")))["allowed"]

    plane.patch(account.role, {"rules": [{**rules[0], "apiGroups": [""], "verbs": ["list"]}]})

    def failure():
        status = ask(client, MUTATE, review(pod("no-such-namespace")))["status"]
        return status["code"] == 500 and status["message"]

    assert wait_for(failure).startswith("Internal error occurred: the API server answered 403")


def test_the_example_registrations_work_and_lock_nobody_out(
    start_agent, settings, address, plane, namespace
):
    settings["admission"] = {"listen": address, "tls": plane.ca.listener_tls()}
    agent = start_agent({**settings, "kubernetes": plane.settings(namespace)})
    labels = register(plane, address, home=namespace)
    tenant = plane.namespace(labels=labels)
    wait_for(lambda: GENERAL in dry_run(plane, pod(tenant))[1]["spec"]["tolerations"])
    running = plane.create(pod(tenant))

    plane.patch(f"/api/v1/namespaces/{tenant}", {"metadata": {"annotations": {WHITELIST: "{"}}})
    named = f'{WHITELIST} of namespace "{tenant}"'
    wait_for(lambda: named in dry_run(plane, pod(tenant))[1].get("message", ""))

    tight = {WHITELIST: json.dumps([GPU])}
    plane.patch(f"/api/v1/namespaces/{tenant}", {"metadata": {"annotations": tight}})
    running["metadata"]["labels"] = {"edited": "yes"}
    path = f"/api/v1/namespaces/{tenant}/pods/web?dryRun=All"
    wait_for(lambda: plane.request("PUT", path, running)[0] == 403)
    assert f"{CONFLICT} namespace whitelist" in plane.request("PUT", path, running)[1]["message"]

    agent.stop()
    plane.patch(f"/api/v1/namespaces/{namespace}", {"metadata": {"labels": labels}})
    assert dry_run(plane, pod(tenant))[0] == 500
    assert dry_run(plane, pod(namespace))[0] == 201
    plane.config_map(namespace, "settings", {"mended": "yes"})


@pytest.mark.needs("kube-controller-manager")
def test_the_documented_whitelist_admits_a_daemon_sets_pods(
    start_agent, settings, address, plane, namespace, tmp_path, request
):
    blocks = (ROOT / "docs/admission.md").read_text().split("```")
    documented = next(block for block in blocks if "whitelist:" in block).removeprefix("yaml")
    assert yaml.safe_load(documented) == yaml.safe_load((tmp_path / "conf/tolerations.yaml").read_text())
    assert hotconf("check", tmp_path / "conf").stderr == ""
    settings["admission"] = {"listen": address, "tls": plane.ca.listener_tls()}
    start_agent({**settings, "kubernetes": plane.settings(namespace)})
    tenant = plane.namespace(labels=register(plane, address, home=namespace))
    wait_for(lambda: GENERAL in dry_run(plane, pod(tenant))[1]["spec"]["tolerations"])

    labels = {"test": tenant}
    plane.node(tenant, labels)
    plane.start_controllers("daemonset")
    request.addfinalizer(lambda: plane.stop("kube-controller-manager", kill=True))
    template = {"metadata": {"labels": labels}, "spec": pod(hostNetwork=True, nodeSelector=labels)["spec"]}
    spec = {"selector": {"matchLabels": labels}, "template": template}
    plane.create({**pod(tenant), "apiVersion": "apps/v1", "kind": "DaemonSet", "spec": spec})
    (made,) = wait_for(lambda: plane.get(f"/api/v1/namespaces/{tenant}/pods")["items"], "the DaemonSet's pod")
    plane.stop("kube-controller-manager", kill=True)
    plane.delete(f"/api/v1/namespaces/{tenant}/pods/{made['metadata']['name']}")

    added = [toleration for toleration in made["spec"]["tolerations"] if toleration != GENERAL]
    for left_out in added:
        rest = [toleration for toleration in added if toleration != left_out]
        replace_file(tmp_path / "conf/tolerations.yaml", configuration(whitelist=rest))
        assert left_out["key"] in hotconf("check", tmp_path / "conf").stderr
