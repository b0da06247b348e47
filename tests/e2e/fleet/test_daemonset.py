"""deploy/daemonset on a real API server, with the test as the kubelet and a real nginx."""

import pytest
import yaml

from harness import ROOT, Client, find_program, wait_for
from support.deploy import Pod
from support.packages import running


@pytest.mark.needs("nginx")
def test_the_sidecar_holds_nginx_back_and_then_keeps_it_current(plane, start_agent, tmp_path):
    namespace = plane.namespace(labels={"pod-security.kubernetes.io/enforce": "restricted"})
    text = (ROOT / "deploy/daemonset/nginx.yaml").read_text()
    home, *objects = yaml.safe_load_all(text.replace("namespace: nginx", f"namespace: {namespace}"))
    plane.call("POST", "/api/v1/namespaces?dryRun=All", home)
    plane.node("first-wave", {"canary": "true"})
    pod = Pod(plane, namespace, objects, tmp_path)
    stored = plane.pod(namespace, "of-the-daemonset", **pod.spec)
    assert stored["spec"]["initContainers"][0]["restartPolicy"] == "Always"

    def publish(greeting):
        files = yaml.safe_load((ROOT / "examples/nginx/configmap.yaml").read_text())["data"]
        local = {k: pod.localise(v, "nginx").replace("hello", greeting) for k, v in files.items()}
        plane.config_map(namespace, "nginx", local)

    def greeting():
        with Client(pod.addresses["http"]) as client:
            return client.get("/").text

    agent = pod.start_hotconf(start_agent, wait="live", node="first-wave")
    agent.wait_status(lambda status: status["sources"][0]["state"] == "missing")
    assert pod.passes("livenessProbe") and not pod.passes("startupProbe")

    publish("first")
    wait_for(lambda: pod.passes("startupProbe"), "the start-up probe")
    _, *arguments = (pod.localise(word, "nginx") for word in pod.containers["nginx"]["command"])
    with running([find_program("nginx"), *arguments], tmp_path / "nginx.log"):
        wait_for(lambda: pod.passes("readinessProbe", "nginx"), "nginx")
        assert greeting() == "first"
        publish("second")
        wait_for(lambda: greeting() == "second", "nginx to reload")
        agent.wait_status(lambda status: not status["degraded"])
