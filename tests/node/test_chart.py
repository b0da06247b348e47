"""The Helm chart's pods, under the `restricted` Pod Security Standard."""

from harness import ROOT
from rig.node import is_ready, pods
from rig.patience import eventually
from support.deploy import CHART, helm


def test_its_pods_become_ready_with_the_config_map_in_force(kubelet, plane, guest, tmp_path):
    namespace = plane.namespace("hotconf", {"pod-security.kubernetes.io/enforce": "restricted"})
    policy = ROOT / "examples/quickstart/config/extender.yaml"
    flags = ["--namespace", namespace, "--set-file", f"configMap.entries.extender\\.yaml={policy}"]
    done = helm(tmp_path, "upgrade", "--install", "hotconf", CHART, *flags, plane=plane)
    assert done.returncode == 0, done.stderr

    eventually(lambda: sum(map(is_ready, pods(plane, namespace))) == 2, "two ready pods")
    for pod in pods(plane, namespace):
        run = f"/var/lib/kubelet/pods/{pod['metadata']['uid']}/volumes/kubernetes.io~empty-dir/run"
        assert "pool: spot" in guest.ask_agent(run, "/v1/config")
        assert not guest.agent_status(run)["degraded"]
    plane.delete(f"/apis/apps/v1/namespaces/{namespace}/deployments/hotconf")
