"""deploy/daemonset on a real API server, with the test as the kubelet and a real nginx."""

import re

import pytest
import yaml

from harness import ROOT, wait_for
from support.deploy import daemon_set_objects
from support.nginx_pod import NginxPod

pytestmark = pytest.mark.needs("nginx")

FILES = yaml.safe_load((ROOT / "examples/nginx/configmap.yaml").read_text())["data"]


class Canary(NginxPod):
    """The DaemonSet's pod on a node of the first wave."""

    def __init__(self, plane, folder):
        namespace = plane.namespace(labels={"pod-security.kubernetes.io/enforce": "restricted"})
        plane.node("first-wave", {"canary": "true"})
        super().__init__(plane, namespace, daemon_set_objects(namespace), folder)

    def publish(self, pattern, replacement):
        files = {name: self.localise(text, "nginx") for name, text in FILES.items()}
        files["site.conf"] = re.sub(pattern, replacement, files["site.conf"])
        self.plane.config_map(self.namespace, "nginx", files)

    def is_halted(self):
        leases = f"/apis/coordination.k8s.io/v1/namespaces/{self.namespace}/leases"
        annotations = self.plane.get(f"{leases}/hotconf-rollout")["metadata"].get("annotations", {})
        return "first-wave" in annotations.get("hotconf/halts", "")


@pytest.fixture
def pod(make_plane, tmp_path):
    """On its own plane: an API server that loses its last policy stops following ConfigMaps."""
    return Canary(make_plane(), tmp_path)


def wait_delivered(agent):
    return agent.wait_status(lambda s: s["outputs"][0]["state"] == "delivered")["outputs"][0]


def test_the_sidecar_holds_nginx_back_and_then_keeps_it_current(pod, start_agent):
    home = next(yaml.safe_load_all((ROOT / "deploy/daemonset/nginx.yaml").read_text()))
    pod.plane.call("POST", "/api/v1/namespaces?dryRun=All", home)
    stored = pod.plane.pod(pod.namespace, pod.name, **pod.spec)
    assert stored["spec"]["initContainers"][0]["restartPolicy"] == "Always"

    agent = pod.start(start_agent, "first-wave", wait="live")
    agent.wait_status(lambda status: status["sources"][0]["state"] == "missing")
    assert pod.passes("livenessProbe") and not pod.passes("startupProbe")

    pod.publish("hello", "first")
    wait_for(lambda: pod.passes("startupProbe"), "the start-up probe")
    with pod.nginx():
        assert pod.greeting() == "first"
        pod.publish("hello", "second")
        wait_for(lambda: pod.greeting() == "second", "nginx to reload")
        assert "confirmed" in wait_delivered(agent)["evidence"]
        agent.wait_status(lambda status: not status["degraded"])


@pytest.mark.parametrize("typo", [('"hello";', '"hello"'), ("listen", "lisen")], ids=[";", "lisen"])
def test_a_typo_is_undone_on_the_canary_and_halts_the_rollout(pod, start_agent, typo):
    pod.publish("hello", "good")
    agent = pod.start(start_agent, "first-wave")
    site = pod.folder / "live/site.conf"
    good = site.read_text()
    with pod.nginx():
        wait_delivered(agent)
        pod.publish(*typo)
        wait_for(lambda: "[emerg]" in (pod.folder / "nginx.log").read_text(), "nginx to refuse it")
        wait_for(pod.is_halted, "the halt")
        wait_for(lambda: site.read_text() == good, "the good file")
    with pod.nginx():
        assert pod.greeting() == "good"


def test_files_that_do_not_show_the_mark_are_served_and_one_line_mends_them(pod, start_agent):
    pod.publish(r"include hotconf-mark.*", "")
    agent = pod.start(start_agent, "first-wave")
    with pod.nginx():
        assert pod.greeting() == "hello"
        agent.wait_status(lambda status: status["outputs"][0]["state"] == "failing")
        pod.publish("hello", "marked")
        assert "confirmed" in wait_delivered(agent)["evidence"]
        assert pod.greeting() == "marked"
