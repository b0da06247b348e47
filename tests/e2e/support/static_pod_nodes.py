"""Control-plane nodes for the tests of the staticPods role."""

import contextlib
import ssl
import urllib.request

import yaml

from harness import free_port, hotconf, replace_file, swap_volume, wait_for
from support.kubeadm import cluster_configuration, read_pods

SCHEDULER = "kube-scheduler"
PATIENT = {"timeout": "2m", "for": "100ms", "interval": "25ms"}
HASTY = {**PATIENT, "timeout": "300ms"}  # Only for edits that can never become healthy.


def arguments(**flags):
    return [{"name": name.replace("_", "-"), "value": str(value)} for name, value in flags.items()]


def scheduler_flags(**flags):
    return yaml.safe_dump(cluster_configuration(scheduler={"extraArgs": arguments(**flags)}))


def document(kind, name, **spec):
    return {"apiVersion": "hotconf/v1", "kind": kind, "metadata": {"name": name}, "spec": spec}


def component(agent):
    return agent.status()["staticPods"]["components"][SCHEDULER]


def wait_state(agent, state, name=SCHEDULER):
    def reached(status):
        return status["staticPods"]["components"].get(name, {}).get("state") == state

    return agent.wait_status(reached)


def set_timing(agent, verify):
    agent.settings["staticPods"]["verify"] = verify
    agent.configure(agent.settings)
    agent.cli("reload")


class Node:
    """The folders of one control-plane node."""

    def __init__(self, folder, manifest):
        self.dir, self.port = folder, free_port()
        self.manifests, self.entries = folder / "manifests", folder / "entries"
        self.file = replace_file(self.manifests / f"{SCHEDULER}.yaml", manifest(self))
        self.base = self.file.read_text()
        swap_volume(self.entries, {})

    def settings(self, verify=PATIENT, **more):
        section = {"directory": self.manifests, "components": [SCHEDULER], "verify": verify}
        section.update(filesDirectory=self.dir / "files", retryInterval="100ms")
        return {
            "stateDir": self.dir / "state",
            "sources": [{"directory": self.entries}],
            **more,
            "staticPods": {**section, **more.get("staticPods", {})},
        }

    def edit(self, **flags):
        swap_volume(self.entries, {"ClusterConfiguration": scheduler_flags(**flags)})

    def command(self):
        return read_pods(self.manifests)[SCHEDULER]["spec"]["containers"][0]["command"]

    def wait_flag(self, flag):
        wait_for(lambda: flag in self.command(), f"{flag} in the manifest")

    def answers(self):
        context = ssl.create_default_context()
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        handlers = urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=context)
        url = f"https://127.0.0.1:{self.port}/livez"
        opener = urllib.request.build_opener(*handlers)
        with contextlib.suppress(OSError), opener.open(url, timeout=30):
            return True
        return False


def toy_manifest(node):
    container = {
        "name": SCHEDULER,
        "image": "toy:1",
        "command": ["toy", f"--port={node.port}", "--v=1"],
        "livenessProbe": {"httpGet": {"host": "127.0.0.1", "port": node.port, "path": "/livez"}},
    }
    metadata = {"name": SCHEDULER, "namespace": "kube-system"}
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": metadata}
    return "# Saved by an editor.\n" + yaml.safe_dump({**pod, "spec": {"containers": [container]}})


def in_cluster(plane, namespace, name, account=None):
    return {
        "kubernetes": {**plane.settings(namespace, account), "nodeName": name},
        "sources": [{"configMap": {"name": "control-plane"}}],
    }


def lease_command(plane, namespace, name, *flags, code=0):
    where = ["--kubeconfig", plane.kubeconfig, "-n", namespace]
    return hotconf("static-pods", name, *where, *flags, code=code)
