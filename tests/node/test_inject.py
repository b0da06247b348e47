"""Plain nginx Deployments, after `hotconf inject` and nothing else."""

import pytest
import yaml

from harness import ROOT
from rig.images import shipped_name
from rig.node import is_ready, pods
from rig.patience import eventually
from support.injection import CONFIG, HUP, Release, deployment, inject_text

FILES = yaml.safe_load((ROOT / "examples/nginx/configmap.yaml").read_text())["data"]
CHECK = ["nginx", "-t", "-c", "{dir}/nginx.conf"]
RESTRICTED = {
    "allowPrivilegeEscalation": False,
    "capabilities": {"drop": ["ALL"]},
    "readOnlyRootFilesystem": True,
    "runAsNonRoot": True,
    "runAsUser": 101,
    "seccompProfile": {"type": "RuntimeDefault"},
}
KEY = {"name": "key", "secret": {"secretName": "web", "defaultMode": 0o400}}


class Web:
    """The Deployment `web`, and its one pod."""

    def __init__(self, plane, guest, **labels):
        self.plane, self.guest, self.namespace = plane, guest, plane.namespace(labels=labels)
        self.edit("hello", "hello")

    @staticmethod
    def manifest(annotations, volumes=(CONFIG,), container=None, **spec):
        command = ["nginx", "-c", "/etc/config/nginx.conf", "-g", "daemon off;"]
        main = {"image": shipped_name("nginx"), "command": command, **(container or {})}
        workload = deployment(annotations, volumes, main, **spec)
        pod = workload["spec"]["template"]["spec"]
        pod["volumes"].append({"name": "run", "emptyDir": {}})
        mounts = pod["containers"][0]["volumeMounts"]
        for mount in mounts[1:]:
            mount["mountPath"] = f"/etc/config/{mount['name']}"
        mounts.append({"name": "run", "mountPath": "/run/nginx"})
        return yaml.safe_dump(workload)

    def apply(self, manifest):
        printed = inject_text(manifest, image=shipped_name("hotconf"))
        self.plane.kubectl("apply", "-n", self.namespace, "-f", "-", stdin=printed)

    def edit(self, old, new):
        site = FILES["site.conf"].replace(old, new)
        self.plane.config_map(self.namespace, "web", {**FILES, "site.conf": site})

    def pod(self):
        def find():
            return next(filter(is_ready, pods(self.plane, self.namespace)), None)

        return eventually(find, "a ready pod")

    def wait_serving(self, text, path="/"):
        url = f"http://{self.pod()['status']['podIP']}:8080{path}"
        eventually(lambda: self.guest.fetch(url) == text, f"nginx to serve {text!r}")

    def wait_output(self, state):
        volumes = f"/var/lib/kubelet/pods/{self.pod()['metadata']['uid']}/volumes"
        run = f"{volumes}/kubernetes.io~empty-dir/hotconf-run"
        eventually(lambda: self.guest.agent_status(run)["outputs"][0]["state"] == state, state)

    def finish(self):
        assert self.pod()["status"]["containerStatuses"][0]["restartCount"] == 0
        self.plane.delete(f"/apis/apps/v1/namespaces/{self.namespace}/deployments/web")


pytestmark = pytest.mark.usefixtures("kubelet")


def test_through_helm_nginx_serves_an_edit_and_refuses_a_typo(plane, guest, tmp_path):
    web = Web(plane, guest)
    manifest = web.manifest({"notify": HUP, "check": CHECK})
    Release(plane, web.namespace, tmp_path, manifest).install(shipped_name("hotconf"))
    web.wait_serving("hello")
    web.edit("hello", "edited")
    web.wait_serving("edited")
    web.edit("listen", "lisen")
    web.wait_output("refused")
    web.wait_serving("edited")
    web.finish()


def test_a_restricted_pod_reads_a_private_secret_within_its_configuration(plane, guest):
    web = Web(plane, guest, **{"pod-security.kubernetes.io/enforce": "restricted"})
    plane.secret(web.namespace, "web", {"key": "first"})
    web.edit('return 200 "hello";', "root /etc/config/key;")
    wishes = {"notify": HUP, "check": CHECK}
    web.apply(web.manifest(wishes, [CONFIG, KEY], {"securityContext": RESTRICTED}))
    web.wait_serving("first", "/key")
    plane.secret(web.namespace, "web", {"key": "second"})
    web.wait_serving("second", "/key")
    web.finish()


def test_hotconfs_own_image_signals_a_program_on_the_nodes_network(plane, guest):
    web = Web(plane, guest)
    web.apply(web.manifest({"notify": HUP}, hostNetwork=True, securityContext={"runAsUser": 101}))
    web.wait_serving("hello")
    web.edit("hello", "edited")
    web.wait_serving("edited")
    web.finish()
