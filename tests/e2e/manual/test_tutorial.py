"""Every command of docs/tutorial.md, as written but for the ports."""

import contextlib
import json
import os
import shutil

import pytest
import yaml

from harness import ROOT, find_program, free_port, hotconf_binary, wait_for
from support.nginx_pod import NginxPod
from support.terminal import steps_of, terminal

pytestmark = pytest.mark.needs("curl", "nginx")
ON_A_HOST, IN_A_CLUSTER = (ROOT / "docs/tutorial.md").read_text().split("## In a cluster")


@pytest.fixture
def clone(tmp_path_factory):
    """What the tutorial uses of a clone in which hotconf has been built."""
    folder = tmp_path_factory.mktemp("clone")
    for part in ("examples/tutorial", "examples/nginx", "deploy/daemonset"):
        shutil.copytree(ROOT / part, folder / part)
    (folder / "build/release").mkdir(parents=True)
    (folder / "build/release/hotconf").symlink_to(hotconf_binary())
    return folder


def test_on_a_host(clone):
    right, wrong = free_port(), free_port()

    def moved(text):
        return text.replace(":8080", f":{right}").replace(":8088", f":{wrong}")

    for name in ("agent.yaml", "config/site.conf"):
        file = clone / "examples/tutorial" / name
        file.write_text(moved(file.read_text()))
    with terminal(clone, {"PATH": os.defpath, "RUNTIME_DIRECTORY": str(clone)}) as shell:
        for step in steps_of(moved(ON_A_HOST)):
            shell.follow(step)


def test_in_a_cluster(clone, make_plane, start_agent, tmp_path):
    plane = make_plane()
    plane.node("node-1")
    pod = NginxPod(plane, "nginx", list(yaml.safe_load_all((clone / "deploy/daemonset/nginx.yaml").read_text())), tmp_path, create=False)
    config_map = clone / "examples/nginx/configmap.yaml"
    config_map.write_text(pod.localise(config_map.read_text(), "nginx"))
    path = os.pathsep.join([str(clone / "build/release"), os.path.dirname(find_program("kubectl")), os.defpath])
    env = {"PATH": path, "HOME": str(clone), "KUBECONFIG": str(plane.kubeconfig), "NODE": "node-1", "IMAGE": "registry.example/hotconf:1"}

    def reported():
        leases = plane.get("/apis/coordination.k8s.io/v1/namespaces/nginx/leases")["items"]
        reports = [lease["metadata"].get("annotations", {}).get("hotconf/report") for lease in leases]
        return [json.loads(report)["sources"][0]["digest"] for report in reports if report]

    greetings = []
    with terminal(clone, env) as shell, contextlib.ExitStack() as kubelet:
        for step in steps_of(IN_A_CLUSTER):
            before = reported()
            shell.follow(step)
            if step.command.endswith("-f examples/nginx/configmap.yaml"):
                pod.start(start_agent, "node-1")
                kubelet.enter_context(pod.nginx())
            elif "configmap.yaml" in step.command:  # A reader types the next command more slowly than this.
                wait_for(lambda: reported() != before, "the agent's report of the edit")
            if "--watch" in step.command:
                greetings.append(wait_for(lambda: len(answers := {pod.greeting() for _ in range(5)}) == 1 and answers.pop()))
    assert greetings == ["hello", "good morning", "good morning", "good morning", "hello"]
    stored = plane.get("/apis/apps/v1/namespaces/nginx/daemonsets/nginx")["spec"]["template"]["spec"]
    assert stored["initContainers"][0]["image"] == env["IMAGE"]
