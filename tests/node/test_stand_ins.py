"""One container for each tool that hotconf stands in for, in a pod that meets `restricted`."""

import gzip

import pytest

from rig.images import BUSYBOX, shipped_name
from rig.node import is_ready
from rig.patience import eventually

# The program: for each call it notes what the file that the query names holds at that moment.
RELOAD = """#!/bin/sh
cat "/$QUERY_STRING" >>/seen/log
printf 'Content-Type: text/plain\\r\\n\\r\\n'
"""
CLOSED = {
    "allowPrivilegeEscalation": False,
    "readOnlyRootFilesystem": True,
    "capabilities": {"drop": ["ALL"]},
}
VOLUMES = {
    "www": {"configMap": {"name": "www", "defaultMode": 0o555}},
    "fluent": {"configMap": {"name": "fluent"}},
    "config": {"secret": {"secretName": "config"}},
    **{name: {"emptyDir": {}} for name in ("out", "rules", "seen")},
}
VOLUMES["www"]["configMap"]["items"] = [{"key": "reload", "path": "cgi-bin/reload"}]


def hook(file):
    return f"http://localhost:9090/cgi-bin/reload?{file}"


def container(name, *volumes, image=None, env=None, probe=None, **more):
    if probe:
        more["readinessProbe"] = {"httpGet": dict(zip(("port", "path"), probe)), "timeoutSeconds": 30}
    return {
        "name": name,
        "image": image or shipped_name("hotconf"),
        "imagePullPolicy": "Never",
        "securityContext": CLOSED,
        "volumeMounts": [{"name": volume, "mountPath": f"/{volume}"} for volume in volumes],
        "env": [{"name": key, "value": value} for key, value in (env or {}).items()],
        **more,
    }


def pod_spec():
    reloader = {"command": ["/bin/prometheus-config-reloader"], "env": {"SHARD": "7"}}
    copy = ["--config-file=/config/p.yaml.gz", "--config-envsubst-file=/out/p.yaml"]
    serve = ["--listen-address=:8081", f"--reload-url={hook('out/p.yaml')}"]
    sidecar = {"LABEL": "rule", "FOLDER": "/rules", "RESOURCE": "both", "REQ_URL": hook("rules/r")}
    fluent = ["-volume-dir=/fluent", f"-webhook-url={hook('fluent/f')}"]
    httpd = ["httpd", "-f", "-p", "9090", "-h", "/www"]
    return {
        "serviceAccountName": "app",
        "securityContext": {
            "runAsNonRoot": True,
            "runAsUser": 472,
            "runAsGroup": 472,
            "fsGroup": 2000,
            "seccompProfile": {"type": "RuntimeDefault"},
        },
        "volumes": [{"name": name, **source} for name, source in VOLUMES.items()],
        "initContainers": [
            container("init", "config", "out", args=["--watch-interval=0", *copy], **reloader)
        ],
        "containers": [
            container("program", *VOLUMES, image=BUSYBOX, command=httpd),
            container("fluent", "fluent", args=fluent, probe=(9533, "/")),
            container(
                "operator", "config", "out", args=serve + copy, probe=(8081, "/healthz"), **reloader
            ),
            container("sidecar", "rules", env=sidecar, probe=(8080, "/healthz")),
        ],
    }


@pytest.fixture(scope="module")
def edited(kubelet, plane):
    """Returns the folder of the pod's emptyDir volumes, once each tool's object has been edited."""
    namespace = plane.namespace("stand-ins", {"pod-security.kubernetes.io/enforce": "restricted"})
    rights = [{"resources": ["configmaps", "secrets"], "verbs": ["get", "list", "watch"]}]
    plane.service_account(namespace, "app", rights)
    plane.config_map(namespace, "www", {"reload": RELOAD})

    def write(word):
        config = gzip.compress(f"operator {word} $(SHARD) $(hostname)\n".encode())
        plane.secret(namespace, "config", {"p.yaml.gz": config})
        plane.config_map(namespace, "fluent", {"f": f"fluent {word}\n"})
        plane.secret(namespace, "rule", {"r": f"sidecar {word}\n"}, labels={"rule": "1"})

    write("first")
    metadata = {"name": "app", "namespace": namespace}
    pod = plane.create({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": pod_spec()})
    eventually(lambda: is_ready(plane.get(pod)), "the pod")
    write("edited")
    yield f"/var/lib/kubelet/pods/{pod['metadata']['uid']}/volumes/kubernetes.io~empty-dir"
    statuses = plane.get(pod)["status"]["containerStatuses"]
    plane.delete(pod)
    assert [status["restartCount"] for status in statuses] == [0] * len(statuses)


@pytest.mark.parametrize("line", ["sidecar edited", "fluent edited", "operator edited 7 $(hostname)"])
def test_the_program_is_called_with_the_edit_in_place(edited, guest, line):
    eventually(lambda: line in guest.attempt(f"cat {edited}/seen/log")[1], line)


def test_a_secret_is_for_the_pods_group_alone(edited, guest):
    assert guest.run(f"stat --format '%a %g' {edited}/rules/r") == "640 2000\n"
