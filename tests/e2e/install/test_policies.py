"""What the admission policies of the DaemonSet, the chart and `rbac` let an agent's account write."""

import pytest
import yaml

from harness import Cluster, hotconf, replace_file, wait_for
from harness.cluster import collection_path, object_path
from support.deploy import OFF, account_token, daemon_set_objects, of_kind, render

pytestmark = [pytest.mark.kubernetes, pytest.mark.needs("helm")]

ROLLOUT = {"waves": [{"after": "2s"}]}
CONTENT = {"data": {"a": "1", "b": "2"}, "binaryData": {"c": "AP8="}}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Never cleaned up: an API server that loses its last policy stops following ConfigMaps."""
    with Cluster(tmp_path_factory.mktemp("plane")) as plane:
        yield plane


class Account:
    """The service account among `objects`, whose source is the ConfigMap `nginx`."""

    def __init__(self, cluster, namespace, objects):
        self.cluster, self.namespace = cluster, namespace
        for obj in objects:
            cluster.create(obj)
        name = of_kind(objects, "ServiceAccount")[0]["metadata"]["name"]
        self.token = account_token(cluster, namespace, name)

    def revision(self, content=CONTENT, name="nginx", namespace=None, **metadata):
        source = {"namespace": namespace or self.namespace, "name": name}
        own = {"name": "hotconf-" + "a" * 32, "labels": {"hotconf/source": "b" * 16}}
        return {
            "apiVersion": "apps/v1",
            "kind": "ControllerRevision",
            "metadata": {"namespace": self.namespace, **own, **metadata},
            "revision": 1,
            "data": {"apiVersion": "v1", "kind": "ConfigMap", "metadata": source, **content},
        }

    def lease(self, name):
        metadata = {"namespace": self.namespace, "name": name}
        return {"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": metadata}

    def ask(self, method, obj):
        """Gives "admitted", "refused" for a policy's denial, or else the API server's answer."""
        path = collection_path(obj) if method == "POST" else object_path(obj)
        body = None if method == "DELETE" else obj
        status, reply = self.cluster.request(method, f"{path}?dryRun=All", body, token=self.token)
        if status < 300:
            return "admitted"
        return "refused" if "ValidatingAdmissionPolicy" in reply["message"] else reply["message"]

    def wait(self, verdict, revision):
        wait_for(lambda: self.ask("POST", revision) == verdict, f"a revision to be {verdict}")

    def publish(self, content, name="nginx", namespace=None):
        metadata = {"namespace": namespace or self.namespace, "name": name}
        self.cluster.apply(
            {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, **content}
        )

    def wait_guarded(self):
        self.wait("refused", self.revision(labels={}))
        self.wait("refused", self.revision({"data": {"never": "published"}}))
        self.wait("admitted", self.revision())


def chart_objects(folder, namespace, *config_maps, **values):
    sources = [{"configMap": config_map, "rollout": ROLLOUT} for config_map in config_maps]
    return render(folder, namespace, {**OFF, "extraSources": sources, **values})


def rbac_objects(folder, namespace):
    settings = {"sources": [{"configMap": {"name": "nginx"}, "rollout": ROLLOUT}]}
    file = replace_file(folder / "agent.yaml", yaml.safe_dump(settings))
    printed = hotconf("rbac", "-c", file, "--service-account", "app", "-n", namespace).stdout
    metadata = {"namespace": namespace, "name": "app"}
    account = {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata}
    return [account, *yaml.safe_load_all(printed)]


@pytest.fixture(scope="module", params=["daemonset", "chart", "rbac"])
def installed(request, cluster, tmp_path_factory):
    namespace = cluster.namespace()
    if request.param == "daemonset":
        return Account(cluster, namespace, daemon_set_objects(namespace))
    if request.param == "rbac":
        return Account(cluster, namespace, rbac_objects(tmp_path_factory.mktemp("rbac"), namespace))
    objects = chart_objects(tmp_path_factory.mktemp("helm"), namespace, {"name": "nginx"})
    return Account(cluster, namespace, objects)


@pytest.fixture
def account(installed):
    installed.publish(CONTENT)
    installed.wait_guarded()
    return installed


@pytest.mark.parametrize("kept", [["data"], ["binaryData"], []], ids=["text", "binary", "empty"])
def test_a_revision_is_admitted_only_while_the_config_map_holds_it(account, kept):
    content = {part: CONTENT[part] for part in kept}
    assert account.ask("POST", account.revision(content)) == "refused"
    account.publish(content)
    account.wait("admitted", account.revision(content))
    assert account.ask("POST", account.revision()) == "refused"


def test_forged_revisions_are_refused(account):
    revision, label = account.revision, {"hotconf/source": "b" * 16}
    owner = {"apiVersion": "apps/v1", "kind": "DaemonSet", "name": "nginx", "uid": "1"}
    account.publish(CONTENT, "other")
    forged = {
        "changed value": revision({**CONTENT, "data": {"a": "1", "b": "3"}}),
        "added key": revision({**CONTENT, "data": {"a": "1", "b": "2", "z": ""}}),
        "dropped key": revision({**CONTENT, "data": {"a": "1"}}),
        "number for text": revision({**CONTENT, "data": {"a": 1, "b": "2"}}),
        "changed bytes": revision({**CONTENT, "binaryData": {"c": "AAA="}}),
        "another kind": revision({**CONTENT, "kind": "Secret"}),
        "another ConfigMap": revision(name="other"),
        "another namespace": revision(namespace="default"),
        "no source": revision({**CONTENT, "metadata": {}}),
        "a pod template": revision({**CONTENT, "spec": {"template": {}}}),
        "no label": revision(labels={}),
        "malformed label": revision(labels={"hotconf/source": "app"}),
        "a workload's label": revision(labels={**label, "app.kubernetes.io/name": "nginx"}),
        "an owner": revision(ownerReferences=[{**owner, "controller": True}]),
        "a finalizer": revision(finalizers=["example.com/keep"]),
        "a workload's name": revision(),
    }
    forged["a workload's name"]["metadata"]["name"] = "nginx-5d4f8c7b9"
    answers = {what: account.ask("POST", obj) for what, obj in forged.items()}
    assert answers == dict.fromkeys(forged, "refused")


def test_without_the_config_map_only_new_revisions_of_hotconf_are_refused(account, cluster):
    own = cluster.create(account.revision())
    history = account.revision({"spec": {}}, labels={"app.kubernetes.io/name": "nginx"})
    history["metadata"]["name"] = "nginx-5d4f8c7b9"
    another = account.revision()
    another["metadata"]["name"] = "hotconf-" + "c" * 32
    account.wait("admitted", another)

    cluster.delete(f"/api/v1/namespaces/{account.namespace}/configmaps/nginx")
    account.wait("refused", another)
    cluster.create(history)
    assert account.ask("DELETE", history) == "refused"
    assert account.ask("DELETE", own) == "admitted"
    assert account.ask("POST", account.lease("hotconf-rollout-" + "d" * 16)) == "admitted"
    cluster.delete(history)
    cluster.delete(own)


def test_it_writes_only_the_shared_lease_and_reports(account, cluster):
    for name, verdict in {
        "hotconf-rollout": "admitted",
        "hotconf-rollout-0123456789abcdef": "admitted",
        "hotconf-rollout-other": "refused",
        "leader-of-hotconf-rollout": "refused",
    }.items():
        lease = account.lease(name)
        cluster.delete(lease)
        assert account.ask("POST", lease) == verdict, name
        assert account.ask("PUT", cluster.create(lease)) == verdict, name


def test_the_chart_holds_each_revision_against_its_own_config_map(cluster, tmp_path):
    home, shop = cluster.namespace(), cluster.namespace()
    values = {"settings": {"rollouts": {"lease": "waves"}}, "extender": {"nodeLabels": True}}
    sources = [{"name": "nginx"}, {"name": "nginx", "namespace": shop}]
    account = Account(cluster, home, chart_objects(tmp_path, home, *sources, **values))
    prices = {"data": {"tea": "3"}}
    account.publish(CONTENT)
    account.publish(prices, namespace=shop)
    account.wait_guarded()
    account.wait("refused", account.revision(CONTENT, namespace=shop))
    assert account.ask("POST", account.revision(prices, namespace=shop)) == "admitted"
    assert account.ask("POST", account.revision(prices)) == "refused"

    names = ["waves", "waves-" + "d" * 16, "hotconf-node-labels", "hotconf-rollout"]
    answers = [account.ask("POST", account.lease(name)) for name in names]
    assert answers == ["admitted", "admitted", "admitted", "refused"]
