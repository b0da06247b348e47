"""The agent file and rights of examples/static-pods, with a web server as the scheduler."""

import pytest
import yaml

from harness import ROOT
from rig.images import BUSYBOX
from rig.patience import eventually

EXAMPLE = ROOT / "examples/static-pods"
MANIFEST = "/etc/kubernetes/manifests/kube-scheduler.yaml"
RUN = "/run/static-pods"
URL = "http://127.0.0.1:10259/"
BASE = f"""
apiVersion: v1
kind: Pod
metadata: {{name: kube-scheduler, namespace: kube-system}}
spec:
  hostNetwork: true
  terminationGracePeriodSeconds: 1
  containers:
    - name: kube-scheduler
      image: {BUSYBOX}
      command: [sh, -c, "echo -n $GREETING >index.html; exec httpd -f -p 127.0.0.1:10259"]
      env: [{{name: GREETING, value: base}}]
      livenessProbe:
        httpGet: {{host: 127.0.0.1, port: 10259, path: /}}
        timeoutSeconds: 15
"""


def publish(plane, **container):
    patch = {"spec": {"containers": [{"name": "kube-scheduler", **container}]}}
    document = {
        "apiVersion": "hotconf/v1",
        "kind": "StaticPodPatch",
        "metadata": {"name": "test"},
        "spec": {"component": "kube-scheduler", "patch": patch},
    }
    plane.config_map("kube-system", "control-plane", {"static-pods.yaml": yaml.safe_dump(document)})


def wait_settled(guest, state):
    """Returns the role's status, once the component has that state and the turn is given up."""

    def settled():
        role = guest.agent_status(RUN)["staticPods"]
        seen = (role["components"]["kube-scheduler"]["state"], role["turn"]["holder"])
        return seen == (state, None) and role

    return eventually(settled, f"the component to be {state}")


@pytest.fixture(scope="module")
def patched(kubelet, deb, plane, guest):
    guest.write(MANIFEST, BASE)
    eventually(lambda: guest.fetch(URL) == "base", "the static pod")

    plane.kubectl("apply", "-f", EXAMPLE / "rbac.yaml")
    publish(plane, env=[{"name": "GREETING", "value": "patched"}])
    settings = yaml.safe_load((EXAMPLE / "hotconf.yaml").read_text())
    settings["stateDir"] = "/var/lib/static-pods"  # The service has the usual one.
    settings["staticPods"]["verify"] = {"timeout": "2m"}
    guest.write(settings["kubernetes"]["kubeconfig"], plane.guest_kubeconfig("hotconf-static-pods"))
    guest.write("/root/static-pods.yaml", yaml.safe_dump(settings))
    guest.run(
        "systemd-run --unit static-pods --property RuntimeDirectory=static-pods"
        " hotconf run -c /root/static-pods.yaml"
    )
    eventually(lambda: guest.fetch(URL) == "patched", "the patched pod")
    yield wait_settled(guest, "current")
    guest.run(f"systemctl stop static-pods; rm {MANIFEST}")


def test_a_good_patch_is_confirmed(patched, guest):
    assert not patched["halts"]
    assert 'changes_total{outcome="confirmed"} 1' in guest.ask_agent(RUN, "/metrics")


def test_a_bad_patch_is_restored_and_halted(patched, plane, guest):
    good = guest.run(f"cat {MANIFEST}")
    publish(plane, command=["httpd", "--no-such-flag"])
    eventually(lambda: guest.fetch(URL) is None, "the pod to go down")
    assert len(wait_settled(guest, "halted")["halts"]) == 1
    assert (guest.run(f"cat {MANIFEST}"), guest.fetch(URL)) == (good, "patched")
