"""`hotconf rbac`: what it prints, and that agents work with that and with no less."""

import contextlib
import json
import shutil

import pytest
import yaml

from harness import ROOT, hotconf, replace_file, wait_for
from support.deploy import of_kind
from support.extender import COOL, call, serve
from support.kubelet import Kubelet, run_toy
from support.outputs import example
from support.rights import grants, sign_in
from support.static_pod_nodes import PATIENT, SCHEDULER, Node, scheduler_flags, toy_manifest

LOCAL = [{"directory": "in"}]
TLS = {"certFile": "/only/in/pod.crt", "keyFile": "/only/in/pod.key"}
WAVES = {"waves": [{"percent": 10}, {"after": "1m"}]}
EXAMPLES = {
    file.parent.name: file
    for name in ("agent", "hotconf")
    for file in sorted(ROOT.glob(f"examples/*/{name}.yaml"))
}


def rbac(file, *flags, **options):
    return hotconf("rbac", "-c", file, "--service-account", "app", *flags, **options)


def printed(file, *flags, **options):
    return list(yaml.safe_load_all(rbac(file, *flags, **options).stdout))


@pytest.fixture
def agent_file(tmp_path):
    return lambda **settings: replace_file(tmp_path / "agent.yaml", yaml.safe_dump(settings))


def each(namespace, resource, verbs, name=""):
    return {(namespace, resource, verb, name) for verb in verbs.split()}


def events(namespace):
    return each(namespace, "events", "create patch")


APP = each("shop", "configmaps", "list watch", "app") | events("shop")
PACED = APP | each("shop", "leases", "get create update")
PACED |= each("shop", "leases", "list watch", "hotconf-rollout")
REVISIONS = each("shop", "controllerrevisions", "list create delete")
NODES = each(None, "nodes", "list watch")
REVIEWS = each(None, "tokenreviews", "create") | each(None, "subjectaccessreviews", "create")
HUB = """addonplacementscores managedclusters managedclustersetbindings managedclustersets
    placementdecisions placements"""
METRICS = each(None, "*", "get")


def source(**more):
    return {"sources": [{"configMap": {"name": "app"}, **more}]}


def role(**section):
    return {"sources": LOCAL, "kubernetes": {}, **section}


RIGHTS = {
    "no cluster": ({"sources": LOCAL, "extender": {"unsafe": True}}, set()),
    "a secret elsewhere": (
        {"sources": [{"secret": {"name": "key", "namespace": "vault"}}]},
        each("vault", "secrets", "list watch", "key") | events("vault"),
    ),
    "a selector includes a name": (
        {"sources": [{"configMap": {"name": "app"}}, {"configMap": {"selector": "a=b"}}]},
        each("shop", "configmaps", "list watch") | events("shop"),
    ),
    "when": (source(when={"nodeSelector": {"matchLabels": {"a": "b"}}}), APP | NODES),
    "when, on a named node": (
        {**source(when={"nodeSelector": {}}), "kubernetes": {"nodeName": "n1"}},
        APP | each(None, "nodes", "list watch", "n1"),
    ),
    "rollout": (source(rollout=WAVES), PACED | REVISIONS),
    "rollout by label": (
        source(rollout={"waves": [{"nodeSelector": {"matchLabels": {"a": "b"}}}, {}]}),
        PACED | REVISIONS | NODES,
    ),
    "no revisions": ({**source(rollout=WAVES), "rollouts": {"revisions": 0}}, PACED),
    "none of what is sensitive": (source(rollout=WAVES, sensitive=True), PACED),
    "restart": (
        role(outputs=[{"restart": {"rollout": {"kind": "StatefulSet", "name": "db"}}}]),
        each("shop", "statefulsets", "get patch", "db"),
    ),
    "extender": (
        role(extender={"unsafe": True, "bind": True, "nodeLabels": False, "policyResources": True}),
        NODES
        | METRICS
        | each(None, "pods/binding", "create")
        | each(None, "pods", "get")
        | each(None, "taspolicies", "list watch"),
    ),
    "admission": (
        role(admission={"tls": TLS, "guards": [{**source(), "schema": "/only/in/pod.yaml"}]}),
        each(None, "namespaces", "get list watch") | (APP - events("shop")),
    ),
    "debugger": (
        role(debugger={"tls": TLS, "placements": False}),
        REVIEWS | NODES | METRICS | each(None, "pods", "get"),
    ),
    "debugger of placements": (
        role(debugger={"tls": TLS, "pods": False}),
        REVIEWS.union(*(each(None, resource, "list watch") for resource in HUB.split())),
    ),
    "files and users of the pod": (
        {
            **source(),
            "schema": "/only/in/pod.yaml",
            "outputs": [
                {"directory": "/o", "owner": "nosuch", "render": [{"file": "a", "template": "b"}]}
            ],
        },
        APP,
    ),
    "variables of the pod": (
        source(name="$(UNSET)", configMap={"name": "app", "namespace": "$(POD_NAMESPACE)"}),
        APP,
    ),
}


@pytest.mark.parametrize("case", RIGHTS)
def test_each_setting_brings_its_rights_and_no_others(agent_file, case):
    settings, wanted = RIGHTS[case]
    assert grants(printed(agent_file(**settings), "-n", "shop")) == wanted


def test_only_a_config_maps_name_may_depend_on_an_unset_variable(agent_file):
    file = agent_file(sources=[{"configMap": {"name": "a$(ZONE)"}}])
    assert grants(printed(file, "-n", "shop", env={"ZONE": "pp"})) == APP
    assert "$(ZONE)" in rbac(file, "-n", "shop").stderr
    wide = each("shop", "configmaps", "list watch") | events("shop")
    assert grants(printed(file, "-n", "shop")) == wide
    for unknown in (
        {"secret": {"name": "$(ZONE)"}},
        {"configMap": {"name": "app", "namespace": "$(ZONE)"}},
        {"configMap": {"name": "$(ZONE)"}, "rollout": WAVES},
    ):
        done = rbac(agent_file(sources=[unknown]), "-n", "shop", code=1)
        assert "$(ZONE)" in done.stderr and not done.stdout


def test_a_mistake_in_the_agent_file_prints_no_rights(agent_file):
    done = rbac(agent_file(sources=[{"configMap": {"nmae": "app"}}]), code=1)
    assert "nmae" in done.stderr and not done.stdout


def test_the_namespace_is_left_open_unless_an_object_must_name_it(agent_file):
    assert "namespace" not in rbac(agent_file(**source())).stdout
    for file in (EXAMPLES["grafana"], agent_file(**source(rollout=WAVES))):
        assert "-n" in rbac(file, code=2).stderr


class Refused(Exception):
    pass


class Trial:
    """An example's agent under the printed rights, less `missing`: a resource and a verb."""

    def __init__(self, plane, folder, name, start_agent, missing):
        self.plane, self.folder, self.start_agent = plane, folder, start_agent
        self.missing = missing
        self.stack, self.namespace = contextlib.ExitStack(), plane.namespace()
        shutil.copytree(EXAMPLES[name].parent, folder)
        self.settings = example(f"{name}/{EXAMPLES[name].name}", folder)
        objects = printed(EXAMPLES[name], "-n", self.namespace)
        for obj in of_kind(objects, "Role"):
            for rule in obj["rules"]:
                rule["verbs"] = [v for v in rule["verbs"] if (rule["resources"][0], v) != missing]
            obj["rules"] = [rule for rule in obj["rules"] if rule["verbs"]]
        metadata = {"name": "app", "namespace": self.namespace}
        for obj in [{"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata}, *objects]:
            plane.create(obj)
        kubeconfig = sign_in(plane, self.namespace, "app", objects)
        self.settings["kubernetes"].update(kubeconfig=kubeconfig, eventDelay="0s", nodeName="n1")
        self.home = self.settings["kubernetes"].get("namespace", self.namespace)
        if "schema" in self.settings and ":" not in self.settings["schema"]:
            self.settings["schema"] = folder / self.settings["schema"]

    def start(self):
        self.agent = self.start_agent(self.settings, wait="live")
        self.stack.callback(self.agent.stop)
        self.until(self.agent.ready)

    def refusal(self):
        """Only a want of Events leaves the agent undegraded."""
        if self.missing[0] == "events":
            said = json.dumps(self.agent.log_lines("cannot record an Event"))
        else:
            status = self.agent.status()
            said = json.dumps(status["degraded"] and status)
        return 'cannot %s resource \\"%s\\"' % self.missing[::-1] in said

    def until(self, condition):
        def check():
            if self.missing and self.refusal():
                raise Refused
            return condition()

        wait_for(check)

    def forget(self, lease):
        """So that the next trial has to create it."""
        path = f"/apis/coordination.k8s.io/v1/namespaces/{self.home}/leases/{lease}"
        self.plane.created.append(path)
        return lambda: self.plane.request("GET", path)[1].get("spec", {})


def take_edits_and_reject_two(trial, name, **metadata):
    def save(data):
        trial.plane.config_map(trial.home, name, data, **metadata)

    def counts():
        found = trial.plane.get(f"/apis/events.k8s.io/v1/namespaces/{trial.home}/events")["items"]
        ours = [event for event in found if event["regarding"].get("uid") == uid]
        return [event.get("series", {"count": 1})["count"] for event in ours]

    uid = trial.plane.config_map(trial.home, name, {}, **metadata)["metadata"]["uid"]
    trial.start()
    for count in (1, 2):
        save({"bad.json.gz": b"not gzip"})
        trial.until(lambda: counts() == [count])
        save({"a.json": f"[{count}]"})
        trial.until(lambda: f"[{count}]" in trial.agent.values().values())


def deliver(trial, name, **metadata):
    """Without the program, which asks nothing of the API server."""
    for output in trial.settings.get("outputs", []):
        for key in ("check", "notify", "verify", "render", "copy"):
            output.pop(key, None)
    take_edits_and_reject_two(trial, name, **metadata)


def change_a_static_pod(trial):
    node = Node(trial.folder / "node", toy_manifest)
    trial.stack.enter_context(Kubelet(node.manifests, run_toy))
    trial.settings["staticPods"].update(
        directory=node.manifests, components=[SCHEDULER], verify=PATIENT
    )
    lease = trial.forget("hotconf-static-pods")
    take_edits_and_reject_two(trial, "control-plane")
    edit = {"ClusterConfiguration": scheduler_flags(v=2)}
    trial.plane.config_map(trial.home, "control-plane", edit)
    trial.until(lambda: "--v=2" in node.command() and not lease().get("holderIdentity"))


def label_a_hot_node_and_wake_a_pod(trial):
    sample = {"metric": {"node": "n1"}, "value": [0, "90"]}
    answer = {"data": {"resultType": "vector", "result": [sample]}}
    prometheus = trial.stack.enter_context(serve(lambda *_: (200, answer)))
    extender = trial.settings["extender"]
    extender["metrics"]["prometheus"]["url"] = f"http://{prometheus}"
    extender["metrics"]["interval"] = "100ms"
    extender.update(listen="127.0.0.1:0", nodeLabels={"leaseDuration": "2s"})
    trial.settings["sources"] = [{"directory": trial.folder / "policies"}]
    node, pod = trial.plane.node("n1"), trial.plane.pod("default", "waiting", COOL)
    lease = trial.forget("hotconf-node-labels")
    trial.start()
    trial.until(lambda: "cool" in trial.plane.get(node)["metadata"].get("labels", {}))
    first = lease()
    trial.until(lambda: lease() != first)
    assert call(trial.agent, "filter", Pod=pod, NodeNames=["n1"])["NodeNames"] == []
    sample["value"][1] = "40"
    trial.until(lambda: "annotations" in trial.plane.get(pod)["metadata"])


WORK = {
    "grafana": lambda trial: deliver(trial, "board", labels={"grafana_dashboard": "1"}),
    "nginx": lambda trial: deliver(trial, "nginx"),
    "prometheus": lambda trial: deliver(trial, "prometheus"),
    "static-pods": change_a_static_pod,
    "telemetry": label_a_hot_node_and_wake_a_pod,
    "yunikorn": lambda trial: deliver(trial, "yunikorn-configs"),
}


@pytest.mark.parametrize("name", sorted(EXAMPLES.keys() - WORK))
def test_an_example_without_a_cluster_gets_no_rights(name):
    assert "kubernetes" not in yaml.safe_load(EXAMPLES[name].read_text())
    assert printed(EXAMPLES[name]) == []


@pytest.mark.parametrize("name", WORK)
def test_an_example_works_with_its_rights_and_with_no_verb_less(plane, start_agent, tmp_path, name):
    verbs = sorted({grant[1:3] for grant in grants(printed(EXAMPLES[name], "-n", "any"))})
    assert verbs
    for index, missing in enumerate([None, *verbs]):
        before = len(plane.created)
        trial = Trial(plane, tmp_path / str(index), name, start_agent, missing)
        with trial.stack, pytest.raises(Refused) if missing else contextlib.nullcontext():
            WORK[name](trial)
            # Without `watch`, edits still arrive with each new list.
            trial.until(lambda: not missing and not trial.agent.status()["degraded"])
        plane.clean_up(keep=before)
