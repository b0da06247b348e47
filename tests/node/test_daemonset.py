"""deploy/daemonset/nginx.yaml and examples/nginx/configmap.yaml, as shipped, on a canary node."""

import pytest
import yaml

from harness import ROOT
from rig.node import NODE, is_ready, pods
from rig.patience import eventually

MANIFESTS = ROOT / "deploy/daemonset/nginx.yaml"
CONFIG_MAP = ROOT / "examples/nginx/configmap.yaml"
SITE = yaml.safe_load(CONFIG_MAP.read_text())["data"]["site.conf"]
TYPO = SITE.replace("hello", "never served").replace("listen", "lisen")


class Nginx:
    """The DaemonSet's one pod, whichever that is now."""

    def __init__(self, plane, guest):
        self.plane, self.guest = plane, guest

    def ready_pod(self, such_that=lambda pod: True):
        def find():
            found = [pod for pod in pods(self.plane, "nginx") if is_ready(pod) and such_that(pod)]
            return found and found[0]

        return eventually(find, "a ready pod")

    def edit(self, site):
        self.plane.patch("/api/v1/namespaces/nginx/configmaps/nginx", {"data": {"site.conf": site}})

    def greeting(self):
        return self.guest.fetch(f"http://{self.ready_pod()['status']['podIP']}:8080/")

    def site(self):
        return self.guest.run(f"cat {self._volume('live')}/site.conf")

    def status(self):
        return self.guest.agent_status(self._volume("hotconf-run"))

    def wait_confirmed(self):
        eventually(lambda: "confirmed" in self.status()["outputs"][0]["evidence"], "the mark")

    def halts(self):
        lease = "/apis/coordination.k8s.io/v1/namespaces/nginx/leases/hotconf-rollout"
        return self.plane.get(lease)["metadata"].get("annotations", {}).get("hotconf/halts", "")

    def _volume(self, name):
        uid = self.ready_pod()["metadata"]["uid"]
        return f"/var/lib/kubelet/pods/{uid}/volumes/kubernetes.io~empty-dir/{name}"


def container(pod):
    (status,) = pod["status"]["containerStatuses"]
    return status


@pytest.fixture(scope="module")
def started(kubelet, plane, guest):
    plane.patch(NODE, {"metadata": {"labels": {"canary": "true"}}})
    plane.kubectl("apply", "-n", "nginx", "-f", MANIFESTS, "-f", CONFIG_MAP)
    nginx = Nginx(plane, guest)
    nginx.wait_confirmed()
    assert nginx.greeting() == "hello"
    yield nginx
    plane.delete("/apis/apps/v1/namespaces/nginx/daemonsets/nginx")


@pytest.fixture(scope="module")
def halted(started):
    """The typo follows the first content: an edit is kept for new pods only after its last wave."""
    assert "digest" not in started.halts()
    started.edit(TYPO)
    eventually(lambda: "digest" in started.halts(), "a halt")
    eventually(lambda: started.site() == SITE, "the good files")
    return started


def test_a_typo_halts_the_rollout(halted, guest):
    assert 'unknown directive "lisen"' in guest.run("cat /var/log/pods/nginx_*/nginx/*.log")
    assert halted.status()["degraded"]
    assert halted.greeting() == "hello"


def test_a_new_container_comes_up_on_the_last_good_files(halted, guest):
    old = container(halted.ready_pod())["containerID"]
    task = old.removeprefix("containerd://")
    guest.run(f"ctr --namespace k8s.io tasks kill --all --signal KILL {task}")
    pod = halted.ready_pod(lambda pod: container(pod)["containerID"] != old)
    assert container(pod)["restartCount"] == 1
    assert halted.greeting() == "hello"


def test_a_new_pod_comes_up_on_the_last_good_files(halted, plane):
    old = halted.ready_pod()["metadata"]
    plane.call("DELETE", f"/api/v1/namespaces/nginx/pods/{old['name']}")

    def has_run():
        for pod in pods(plane, "nginx"):
            if pod["metadata"]["uid"] != old["uid"] and "containerStatuses" in pod["status"]:
                return (is_ready(pod) or container(pod)["restartCount"]) and pod
        return None

    assert container(eventually(has_run, "a new pod"))["restartCount"] == 0
    assert (halted.site(), halted.greeting()) == (SITE, "hello")
    assert "digest" in halted.halts()


def test_a_good_edit_then_reaches_nginx_without_a_restart(halted):
    before = container(halted.ready_pod())["containerID"]
    halted.edit(SITE.replace("hello", "edited"))
    eventually(lambda: halted.greeting() == "edited", "nginx to serve the edit")
    halted.wait_confirmed()
    status = halted.status()
    assert (status["outputs"][0]["state"], status["degraded"]) == ("delivered", False)
    assert container(halted.ready_pod())["containerID"] == before
