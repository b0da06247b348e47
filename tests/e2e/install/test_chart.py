"""The Helm chart on a real API server. Each role runs with only the rights that it grants."""

import base64
import json
import ssl
import time

import pytest
import yaml

from harness import ROOT, Client, Cluster, wait_for
from harness.certificates import openssl
from harness.cluster import collection_path
from support.debugger import GROUP as OCM
from support.debugger import define_hub_kinds
from support.deploy import CHART, EVERYTHING, OFF, Pod, helm, render, secret_files
from support.extender import rule, serve, tas_policy

pytestmark = [pytest.mark.kubernetes, pytest.mark.needs("helm")]

RESTRICTED = {"pod-security.kubernetes.io/enforce": "restricted"}
TOLERATIONS = (ROOT / "examples/admission/tolerations.yaml").read_text()
POLICY = """
apiVersion: hotconf/v1
kind: NodePolicy
metadata: {name: one-pool}
spec: {require: {matchLabels: {pool: %s}}}
"""


@pytest.fixture(scope="module")
def own_plane(tmp_path_factory):
    """Not the shared one, because the chart's webhooks see every namespace."""
    with Cluster(tmp_path_factory.mktemp("plane")) as cluster:
        yield cluster


@pytest.fixture
def cluster(own_plane):
    yield own_plane
    own_plane.stop_scheduler()
    own_plane.clean_up()
    wait_for(lambda: try_create(own_plane, a_pod("default"))[0] == 201, "the webhooks to be gone")


@pytest.fixture
def install(cluster, tmp_path):
    def release(values):
        namespace = cluster.namespace()
        objects = render(tmp_path, namespace, {**values, "tls": {"extraIPs": ["127.0.0.1"]}})
        return Pod(cluster, namespace, objects, tmp_path / "pod")

    return release


def an_object(version, kind, namespace=None, name="probe", **members):
    metadata = {"name": name, **({"namespace": namespace} if namespace else {})}
    return {"apiVersion": version, "kind": kind, "metadata": metadata, **members}


def a_pod(namespace, **spec):
    return an_object(
        "v1", "Pod", namespace, spec={"containers": [{"name": "c", "image": "i"}], **spec}
    )


def try_create(cluster, obj):
    return cluster.request("POST", f"{collection_path(obj)}?dryRun=All", obj)


def test_helm_installs_it_and_an_upgrade_keeps_the_certificates(cluster, tmp_path):
    namespace = cluster.namespace(labels=RESTRICTED)

    def upgrade(values):
        flags = ["--install", "--namespace", namespace]
        done = helm(tmp_path, "upgrade", "hotconf", CHART, *flags, values=values, plane=cluster)
        assert done.returncode == 0, done.stderr
        secrets = f"/api/v1/namespaces/{namespace}/secrets/hotconf"
        return [
            cluster.get(f"{secrets}-{name}")["data"] for name in ("ca", "scheduler-client", "tls")
        ]

    first = upgrade({})
    assert upgrade({"replicas": 3}) == first
    *kept, renamed = upgrade({"tls": {"extraNames": ["extender.example"]}})
    assert kept == first[:2]
    folder = secret_files({"data": renamed}, tmp_path / "tls")
    for name in (f"hotconf.{namespace}.svc", "extender.example"):
        openssl(
            "verify", "-CAfile", folder / "ca.crt", "-verify_hostname", name, folder / "tls.crt"
        )

    template = cluster.get(f"/apis/apps/v1/namespaces/{namespace}/deployments/hotconf")["spec"][
        "template"
    ]
    assert try_create(cluster, an_object("v1", "Pod", namespace, spec=template["spec"]))[0] == 201
    assert try_create(cluster, a_pod(namespace))[0] == 403  # So "restricted" is enforced.


@pytest.fixture
def hot_spot():
    """The extender's `metrics` setting, for a Prometheus that says that the node `spot` is hot."""
    sample = {"metric": {"node": "spot"}, "value": [time.time(), "90"]}
    answer = {"status": "success", "data": {"resultType": "vector", "result": [sample]}}
    with serve(lambda *_: (200, answer)) as address:
        yield {"prometheus": {"url": f"http://{address}", "queries": {"heat": "heat"}}}


def test_the_extender_filters_binds_wakes_and_labels(
    cluster, install, hot_spot, start_agent, tmp_path
):
    cluster.create(yaml.safe_load((ROOT / "deploy/crds/taspolicies.yaml").read_text()))
    cluster.created.pop()
    for pool in ("spot", "general"):
        cluster.node(pool, {"pool": pool})
    pod = install(
        {
            "extender": {**EVERYTHING["extender"], "settings": {"metrics": hot_spot}},
            "configMap": {"entries": {"extender.yaml": POLICY % "spot"}},
        }
    )
    agent = pod.start_hotconf(start_agent)
    assert pod.passes("livenessProbe") and pod.passes("readinessProbe")

    secret = cluster.get(f"/api/v1/namespaces/{pod.namespace}/secrets/hotconf-scheduler-client")
    files = secret_files(secret, tmp_path / "client")
    extender = {
        "urlPrefix": f"https://{pod.addresses['extender']}/scheduler",
        **{"filterVerb": "filter", "bindVerb": "bind", "nodeCacheCapable": True},
        **{"enableHTTPS": True, "httpTimeout": "60s"},
        "tlsConfig": {
            **{
                "caFile": files / "ca.crt",
                "certFile": files / "tls.crt",
                "keyFile": files / "tls.key",
            },
            "serverName": f"hotconf.{pod.namespace}.svc",
        },
    }
    cluster.start_scheduler(extenders=[extender])
    assert cluster.wait_scheduled(cluster.pod("default", "first")) == "spot"

    def set_policy(text):
        cluster.config_map(pod.namespace, "hotconf", {"extender.yaml": text})
        agent.wait_values({"extender.yaml": text})

    set_policy(POLICY % "none")
    blocked = cluster.pod("default", "second")
    wait_for(lambda: "pool=none" in json.dumps(cluster.get(blocked)["status"]), "the refusal")
    set_policy(POLICY % "general")
    assert cluster.wait_scheduled(blocked) == "general"
    wait_for(lambda: cluster.get(blocked)["metadata"].get("annotations"), "the patch that wakes it")

    cluster.create(tas_policy("cool", deschedule=[rule("heat", "GreaterThan", 80)]))
    wait_for(lambda: "cool" in cluster.get("/api/v1/nodes/spot")["metadata"]["labels"], "a label")
    agent.wait_status(lambda status: not status["degraded"])

    cluster.config_map(pod.namespace, "hotconf", {"extender.yaml": "kind: ["})
    events = f"/apis/events.k8s.io/v1/namespaces/{pod.namespace}/events"
    wait_for(lambda: cluster.get(events)["items"], "an Event on the rejected ConfigMap")
    assert (
        cluster.request("GET", f"/api/v1/namespaces/{pod.namespace}/secrets", token=pod.token)[0]
        == 403
    )


def test_admission_and_both_deadlocks(cluster, install, start_agent, tmp_path):
    shop = cluster.namespace()
    pod = install(
        {
            **OFF,
            "admission": {"enabled": True, "timeoutSeconds": 30},
            "configMap": {"entries": {"tolerations.yaml": TOLERATIONS}},
        }
    )
    agent = pod.start_hotconf(start_agent)
    own_config_map = f"/api/v1/namespaces/{pod.namespace}/configmaps/hotconf"

    def edit(text):
        change = {"data": {"tolerations.yaml": text}}
        return cluster.request(
            "PATCH",
            f"{own_config_map}?dryRun=All",
            change,
            content_type="application/merge-patch+json",
        )[0]

    wait_for(
        lambda: '"general"' in json.dumps(try_create(cluster, a_pod(shop))),
        "the default toleration",
    )
    assert (
        try_create(cluster, a_pod(shop, tolerations=[{"key": "gpu", "operator": "Exists"}]))[0]
        == 403
    )
    wait_for(lambda: edit("kind: [") == 403, "the guard")
    assert not agent.status()["degraded"]

    agent.stop()
    status, reply = try_create(cluster, a_pod(shop))
    assert (status, "failed calling webhook" in reply["message"]) == (500, True)

    # What hotconf needs in order to come back.
    assert edit(TOLERATIONS + "# Mended.\n") == 200
    for obj in (
        an_object("v1", "Pod", pod.namespace, spec=pod.spec),
        a_pod("kube-system"),
        *(
            an_object("coordination.k8s.io/v1", "Lease", ns)
            for ns in ("kube-system", "kube-node-lease", shop)
        ),
    ):
        assert try_create(cluster, obj)[0] == 201, obj

    # What a new node needs in order to join.
    request = tmp_path / "node.csr"
    openssl(
        "req",
        "-new",
        "-key",
        cluster.ca.client.key,
        "-subj",
        "/O=system:nodes/CN=system:node:n",
        "-out",
        request,
    )
    signing = {
        "request": base64.b64encode(request.read_bytes()).decode(),
        "signerName": "kubernetes.io/kube-apiserver-client-kubelet",
        "usages": ["digital signature", "client auth"],
    }
    cluster.create(an_object("certificates.k8s.io/v1", "CertificateSigningRequest", spec=signing))
    cluster.node("joining")
    for kind in ("mutating", "validating"):
        stored = cluster.get(
            f"/apis/admissionregistration.k8s.io/v1/{kind}webhookconfigurations/hotconf.{pod.namespace}"
        )
        assert "*" not in json.dumps([webhook["rules"] for webhook in stored["webhooks"]])


def test_the_debugger_explains_a_pod_and_a_placement(cluster, install, start_agent):
    define_hub_kinds(cluster)
    shop = cluster.namespace()
    everything = {"clusterSelector": {"selectorType": "LabelSelector", "labelSelector": {}}}
    cluster.create(an_object(f"{OCM}/v1", "ManagedCluster", name="oslo"))
    cluster.create(an_object(f"{OCM}/v1beta2", "ManagedClusterSet", name="all", spec=everything))
    cluster.create(
        an_object(
            f"{OCM}/v1beta2", "ManagedClusterSetBinding", shop, "all", spec={"clusterSet": "all"}
        )
    )
    cluster.create(an_object(f"{OCM}/v1beta1", "Placement", shop, "web", spec={}))
    for pool in ("spot", "general"):
        cluster.node(pool, {"pool": pool})
    cluster.pod(shop, "web")
    reads = [{"apiGroups": ["", OCM], "resources": ["pods", "placements"], "verbs": ["get"]}]
    caller = {"Authorization": f"Bearer {cluster.service_account(shop, 'caller', reads).token}"}

    entries = {"extender.yaml": POLICY % "spot"}
    pod = install({**OFF, "debugger": EVERYTHING["debugger"], "configMap": {"entries": entries}})
    agent = pod.start_hotconf(start_agent)
    tls = ssl.create_default_context(cafile=pod.folder / "tls/ca.crt")

    def explain(what):
        with Client(pod.addresses["debugger"], tls) as client:
            reply = client.get(f"/debug/{what}/{shop}/web", caller)
        print(reply.text)
        return reply.status == 200 and reply.json()

    nodes = wait_for(lambda: explain("pods"), "the pod's explanation")["nodes"]
    assert {node["name"]: node["passes"] for node in nodes} == {"spot": True, "general": False}
    assert wait_for(lambda: explain("placements"), "the placement's")["selectedClusters"] == [
        "oslo"
    ]
    agent.wait_status(lambda status: not status["degraded"])


def test_a_source_with_a_rollout_follows_edits(cluster, install, start_agent):
    waves = [{"nodeSelector": {"matchLabels": {"canary": "true"}}}, {"after": "1h"}]
    source = {"configMap": {"name": "app"}, "rollout": {"waves": waves}}
    pod = install({**OFF, "extraSources": [source]})
    cluster.node("first-wave", {"canary": "true"})
    cluster.config_map(pod.namespace, "app", {"mode": "safe"})
    agent = pod.start_hotconf(start_agent, node="first-wave")
    cluster.config_map(pod.namespace, "app", {"mode": "fast"})
    agent.wait_values({"mode": "fast"})
    agent.wait_status(lambda status: not status["degraded"])
