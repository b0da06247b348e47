"""What `hotconf inject` prints, on a real API server, with the test as the kubelet."""

import contextlib
import json
import re
import shutil
import uuid

import pytest
import yaml

from harness import free_address, hotconf, replace_file, wait_for
from harness.client import answers
from support.deploy import of_kind
from support.injection import (
    CERTS,
    CONFIG,
    HUP,
    IMAGE,
    Release,
    agent_text,
    deployment,
    inject,
    inject_text,
    pod_spec,
    sidecar,
)
from support.outputs import Hook, mode_of, visible, wait_files, wait_output
from support.packages import run
from support.rights import sign_in

RESTRICTED = {f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ("enforce", "warn")}
KINDS = "Deployment StatefulSet DaemonSet ReplicaSet ReplicationController Job CronJob Pod"
HARDENED = {
    "allowPrivilegeEscalation": False,
    "capabilities": {"drop": ["ALL"]},
    "runAsNonRoot": True,
    "seccompProfile": {"type": "RuntimeDefault"},
}


class InjectedPod:
    """Its volumes are folders under `folder`, and its sidecar has only the printed rights."""

    def __init__(self, plane, namespace, folder, workload):
        self.folder, self.probes = folder, free_address()
        workload["metadata"]["namespace"] = namespace
        self.objects = inject(workload)
        for obj in self.objects:
            plane.create(obj)
        account = pod_spec(self.objects)["serviceAccountName"]
        self.env = {
            "KUBECONFIG": sign_in(plane, namespace, account, self.objects),
            **{"NODE_NAME": "n1", "POD_NAME": "web-0", "POD_UID": str(uuid.uuid4())},
        }
        self.settings = yaml.safe_load(agent_text(self.objects).replace("/hotconf/", f"{folder}/"))
        self.settings["metrics"]["listen"] = self.probes
        del self.settings["admin"]

    def __truediv__(self, volume):
        return self.folder / "volumes" / volume

    def prefill(self):
        file = self.folder / "agent-1.yaml"  # The one that the agent has, or will have.
        if not file.exists():
            replace_file(file, yaml.safe_dump(self.settings))
        hotconf("prefill", "-c", file, env=self.env)

    def start(self, start_agent, wait="ready"):
        return start_agent(self.settings, wait=wait, env=self.env)

    def has_started(self):
        return answers(self.probes, sidecar(self.objects)["startupProbe"]["httpGet"]["path"])


def as_kind(kind, workload):
    template, selector = workload["spec"]["template"], workload["spec"]["selector"]
    if "Job" in kind:
        template["spec"]["restartPolicy"] = "Never"
    job = {"spec": {"template": template}}
    version, body = {
        "Pod": ("v1", {"spec": template["spec"]}),
        "ReplicationController": ("v1", job),
        "Job": ("batch/v1", job),
        "CronJob": ("batch/v1", {"spec": {"schedule": "@daily", "jobTemplate": job}}),
    }.get(kind, ("apps/v1", {"spec": {"template": template, "selector": selector}}))
    metadata = {**(template["metadata"] if kind == "Pod" else {}), "name": "web"}
    return {"apiVersion": version, "kind": kind, "metadata": metadata, **body}


def apply(plane, namespace, text):
    """Returns the stored objects. Pod Security's warnings about a template are errors."""
    flags = ["-n", namespace, "--server-side", "--warnings-as-errors", "-o", "json", "-f", "-"]
    stored = json.loads(plane.kubectl("apply", *flags, stdin=text))
    return stored.get("items", [stored])


def test_every_kind_is_admitted_under_restricted_pod_security(plane):
    namespace, kinds = plane.namespace(labels=RESTRICTED), KINDS.split()
    wishes = [{}, {"notify": HUP}, {"notify": HUP, "check": ["nginx", "-t"]}]
    container = {"securityContext": HARDENED}
    workloads = [
        as_kind(kind, deployment(wishes[i % 3], [CONFIG, CERTS], container))
        for i, kind in enumerate(kinds)
    ]
    printed = inject_text(yaml.safe_dump_all(workloads))
    assert not re.search(r"^ *namespace:", printed, re.MULTILINE)
    stored = apply(plane, namespace, printed)
    assert len(of_kind(stored, "ServiceAccount")) == len(kinds)
    for kind in kinds:
        (workload,) = (obj for obj in stored if obj["kind"] == kind)
        assert '"restartPolicy": "Always", "securityContext"' in json.dumps(workload)
    plane.delete(f"/api/v1/namespaces/{namespace}/pods/web")


def test_the_pods_of_an_earlier_revision_keep_their_rights(plane, namespace):
    for name in ("first", "second"):
        workload = deployment(volumes=[{"name": "config", "configMap": {"name": name}}])
        apply(plane, namespace, inject_text(yaml.safe_dump(workload), "-n", namespace))
    user = f"--as=system:serviceaccount:{namespace}:web-deployment-hotconf"

    def may_list(name):
        with contextlib.suppress(AssertionError):
            return plane.kubectl("auth", "can-i", "list", f"configmaps/{name}", "-n", namespace, user)

    wait_for(lambda: may_list("second"), "the new rights")
    assert may_list("first") and not may_list("other")


@pytest.mark.parametrize("how", ["--server-side=false", "--server-side=true"])
def test_an_apply_without_the_sidecar_leaves_nothing_of_it_in_the_pod(plane, namespace, how):
    def stored(text):
        plane.kubectl("apply", how, "-n", namespace, "-f", "-", stdin=text)
        return pod_spec([plane.get(f"/apis/apps/v1/namespaces/{namespace}/deployments/web")])

    plain = yaml.safe_dump(deployment({"notify": HUP}))
    before = stored(plain)
    assert stored(inject_text(plain))["serviceAccountName"] == "web-deployment-hotconf"
    assert stored(plain) == before


def test_names_that_are_taken_or_long_and_a_guaranteed_pod(plane, namespace):
    own = {
        "name": "hotconf",
        "ports": [{"name": "hotconf", "containerPort": 9533}],
        "resources": {"limits": {"cpu": 1, "memory": "1Gi"}, "requests": {"cpu": "1000m"}},
    }
    volumes = [{**CONFIG, "name": "hotconf-agent"}]
    pods = [as_kind("Pod", deployment({"notify": HUP}, volumes, own)) for _ in range(2)]
    for pod, last in zip(pods, "ab"):
        pod["metadata"].update(name="x" * 51 + "." + "y" * 200 + last, namespace=namespace)
    stored = [plane.create(obj) for obj in inject(*pods)]
    assert [pod["status"]["qosClass"] for pod in of_kind(stored, "Pod")] == ["Guaranteed"] * 2


SCALARS = r"""
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 0x2
  selector: {matchLabels: &labels {app: web, on: a, "y": "yes", 8080: "010"}}
  template:
    metadata:
      labels: *labels
      annotations:
        hotconf/live-volumes: config
        date: 2024-01-01
        folded: >
          one
          two

          three
        kept: |+
          a

        spaces: "  a\n\tb \n"
    spec:
      enableServiceLinks: no
      containers:
        - &main
          name: main
          image: nginx:1
          args: ["1e3", "on", 'null', "~", "", 1.2.3, 12:30, "é\u2028\x07", "a: b #c", -x, "- a"]
          command:
            - |
              #!/bin/sh

                echo '---'
              ---
          resources: {limits: {cpu: 0.5, memory: 1e9}}
          volumeMounts: [{name: config, mountPath: /a, readOnly: yes}, {name: other, mountPath: /b}]
        - {<<: *main, name: second}
      volumes:
        - {name: config, configMap: {name: web}}
        - {name: other, configMap: {name: other, defaultMode: 0755}}
"""


def test_kubernetes_reads_every_scalar_of_a_workload_as_before(plane, namespace):
    def read(text):
        flags = ["-n", namespace, "--dry-run=server", "-o", "jsonpath={.spec}{'\\n'}", "-f", "-"]
        return json.loads(plane.kubectl("create", *flags, stdin=text).split("\n")[-2])

    before, after = read(SCALARS), read(inject_text(SCALARS))
    del after["template"]["metadata"]["annotations"]["hotconf/injected"]
    for spec in (before["template"]["spec"], after["template"]["spec"]):
        spec["volumes"] = spec["volumes"][1]
    added = "initContainers serviceAccount serviceAccountName automountServiceAccountToken"
    for key in added.split():
        del after["template"]["spec"][key]
    assert after == before


def test_the_files_are_those_that_the_kubelet_would_write(plane, namespace, start_agent, tmp_path):
    items = [{"key": "a", "path": "sub/x", "mode": 0o400}, {"key": "a", "path": "w"}]
    lacking = {"name": "second", "optional": True, "items": [{"key": "nosuch", "path": "z"}]}
    parts = [{"configMap": {"name": "web"}}, {"configMap": {"name": "second"}}]
    parts += [{"secret": {"name": "web", "items": items}}, {"configMap": lacking}]
    volumes = [
        {"name": "config", "configMap": {"name": "web", "defaultMode": 0o755}},
        {"name": "certs", "secret": {"secretName": "web", "defaultMode": 0o600, "items": items}},
        {"name": "all", "projected": {"sources": parts}},
        {"name": "later", "secret": {"secretName": "later", "optional": True}},
    ]
    config = {"a": "config", "b.gz": "kept", ".c": "", "service.enableConfigHotRefresh": "false"}
    plane.config_map(namespace, "web", {**config, "b.gz": b"kept"})
    plane.config_map(namespace, "second", {"a": "second"})
    with Hook() as hook:
        pod = InjectedPod(plane, namespace, tmp_path, deployment({"notify": hook.url}, volumes))
        agent = pod.start(start_agent, wait="live")
        agent.wait_status(lambda status: status["sources"][1]["state"] == "missing")
        assert not pod.has_started()
        plane.secret(namespace, "web", {"a": "secret", "unlisted": "never"})
        wait_for(pod.has_started, "the start-up probe")

        picked = {"sub/x": "secret", "w": "secret"}
        files = {name: visible(pod / name) for name in ("config", "certs", "all", "later")}
        merged = {**config, "a": "second", **picked}
        assert files == {"config": config, "certs": picked, "all": merged, "later": {}}
        modes = [mode_of(pod / name) for name in ("config/a", "certs/sub/x", "certs/w", "all/w")]
        assert modes == [0o755, 0o400, 0o600, 0o644]
        media = [v["emptyDir"].get("medium") for v in pod_spec(pod.objects)["volumes"][:4]]
        assert media == [None, "Memory", "Memory", "Memory"]
        agent.wait_status(lambda status: {o["state"] for o in status["outputs"]} == {"delivered"})
        assert not hook.calls

        plane.secret(namespace, "later", {"a": "late"})
        wait_files(pod / "later", {"a": "late"})
        hook.wait_calls(1)
        plane.secret(namespace, "web", {"unlisted": "never"})
        agent.wait_log("there is no such entry")
        assert visible(pod / "certs") == picked


def test_a_group_reads_what_the_program_does_not_own():
    private = [{"name": "certs", "secret": {"secretName": "web", "defaultMode": 0o400}}]
    for security, mode in (({"fsGroup": 5}, "0440"), ({"fsGroup": 5, "runAsUser": 7}, "0400")):
        objects = inject(deployment(volumes=private, securityContext=security))
        assert yaml.safe_load(agent_text(objects))["outputs"][0]["mode"] == mode


def test_a_check_of_two_volumes_keeps_out_a_typo(plane, namespace, start_agent, tmp_path):
    check = ["sh", "-c", "grep -q good {dir}/a && grep -q good /hotconf/volumes/certs/a"]
    plane.config_map(namespace, "web", {"a": "good config"})
    plane.secret(namespace, "web", {"a": "good key"})
    pod = InjectedPod(plane, namespace, tmp_path, deployment({"check": check}, [CONFIG, CERTS]))
    commands = [container["args"][0] for container in pod_spec(pod.objects)["initContainers"]]
    assert commands == ["self-copy", "prefill", "run"]
    pod.prefill()
    agent = pod.start(start_agent)
    for index in (0, 1):
        wait_output(agent, index, state="delivered", evidence=["checked"])
    plane.config_map(namespace, "web", {"a": "typo"})
    wait_output(agent, 0, state="refused")

    # A reboot empties the volume in memory, and runs the init containers again.
    agent.kill()
    shutil.rmtree(pod / "certs")
    pod.prefill()
    agent.start()
    wait_output(agent, 0, state="refused")
    wait_output(agent, 1, state="delivered")
    assert visible(pod / "config") == {"a": "good config"}
    assert visible(pod / "certs") == {"a": "good key"}


def test_a_new_pod_starts_on_the_revision_during_a_halt(make_plane, start_agent, tmp_path):
    plane = make_plane()  # One that loses its last policy stops following ConfigMaps.
    namespace = plane.namespace()
    plane.node("n1", {"canary": "true"})
    waves = [{"nodeSelector": {"matchLabels": {"canary": "true"}}}, {"after": "1h"}]
    wishes = {"rollout": {"waves": waves}, "check": ["grep", "-q", "good", "{dir}/a"]}
    plane.config_map(namespace, "web", {"a": "good"})
    plane.secret(namespace, "web", {"a": "key"})
    pod = InjectedPod(plane, namespace, tmp_path, deployment(wishes, [CONFIG, CERTS]))
    pod.settings["kubernetes"].update(maxRetryDelay="500ms")  # Policies take a moment to work.
    pod.prefill()
    agent = pod.start(start_agent)
    revisions = f"/apis/apps/v1/namespaces/{namespace}/controllerrevisions"
    wait_for(lambda: plane.get(revisions)["items"], "a revision")
    agent.wait_status(lambda status: not status["degraded"])
    plane.config_map(namespace, "web", {"a": "typo"})
    agent.wait_status(lambda status: status["sources"][0]["rollout"]["state"] == "halted")

    agent.stop()
    for folder in ("volumes", "run"):
        shutil.rmtree(tmp_path / folder)
    pod.prefill()
    agent.start()
    assert visible(pod / "config") == {"a": "good"}


def test_a_copy_of_the_program_runs(tmp_path):
    for _ in range(2):
        hotconf("self-copy", tmp_path)
    assert run(tmp_path / "bin/hotconf", "version") == hotconf("version").stdout


@pytest.mark.needs("helm")
def test_helm_adds_the_sidecar_to_a_release_and_takes_it_out(plane, namespace, tmp_path):
    release = Release(plane, namespace, tmp_path, yaml.safe_dump(deployment({"notify": HUP})))

    def state():
        spec = pod_spec([plane.get(f"/apis/apps/v1/namespaces/{namespace}/deployments/web")])
        roles = plane.get(f"/apis/rbac.authorization.k8s.io/v1/namespaces/{namespace}/roles")
        added = "initContainers" in spec, "serviceAccountName" in spec
        return *added, "emptyDir" in spec["volumes"][0], len(roles["items"])

    for image, injected in ((IMAGE, True), (None, False), (IMAGE, True)):
        release.install(image)
        assert state() == (injected, injected, injected, int(injected))
