"""What the Helm chart renders, with no cluster."""

import json

import pytest
import yaml

from harness import hotconf, replace_file
from support.deploy import CHART, EVERYTHING, OFF, helm, of_kind, render

pytestmark = pytest.mark.needs("helm")


def rights(objects):
    """As "NAMESPACE RESOURCE[=NAME] VERBS", with * for the whole cluster."""
    return {
        f"{role['metadata'].get('namespace', '*')} "
        f"{'='.join([resource, *rule.get('resourceNames', [])])} {','.join(rule['verbs'])}"
        for role in of_kind(objects, "Role")
        for rule in role["rules"]
        for resource in rule["resources"]
    }


@pytest.mark.parametrize("values", [{}, {**EVERYTHING, "tls": {"certManager": True}}])
def test_helm_lint(tmp_path, values):
    done = helm(tmp_path, "lint", "--strict", CHART, values=values)
    assert done.returncode == 0, done.stdout


def test_a_misspelt_or_overruled_value_is_refused(tmp_path):
    for values, word in [
        ({"extender": {"bnid": True}}, "bnid"),
        ({"settings": {"sources": []}}, "extraSources"),
    ]:
        done = helm(tmp_path, "template", "hotconf", CHART, values=values)
        assert done.returncode and word in done.stderr


SHOP = {"sources": [{"secret": {"name": "db", "namespace": "shop"}}]}
REVIEWS = {"* tokenreviews create", "* subjectaccessreviews create"}
NODES = "* nodes list,watch"
LEASES = {"home leases get,create,update", "home leases=hotconf-rollout list,watch"}
REVISIONS = "home controllerrevisions list,create,delete"
READS_APP = "home configmaps=app list,watch"
APP = {"configMap": {"name": "app"}}
GPU = {"nodeSelector": {"matchLabels": {"accelerator": "gpu"}}}
PACED = {"rollout": {"waves": [{"after": "2s"}]}}


@pytest.mark.parametrize(
    ("values", "added"),
    [
        ({"extender": {**EVERYTHING["extender"], "enabled": False}}, set()),
        ({}, {NODES}),
        ({"extender": {"nodeCache": False, "bind": True}}, {"* pods/binding create", "* pods get"}),
        ({"extender": {"wakePods": True}}, {NODES, "* pods patch"}),
        (
            {"extender": {"policyResources": True, "customMetrics": True}},
            {NODES, "* taspolicies list,watch", "* * get"},
        ),
        (
            {"extender": {"nodeLabels": True}},
            {
                NODES,
                "* nodes patch",
                "home leases create",
                "home leases=hotconf-node-labels get,update",
            },
        ),
        ({**OFF, "admission": {"enabled": True}}, {"* namespaces get,list,watch"}),
        (
            {**OFF, "admission": {"enabled": True, "tolerations": False, "guards": [SHOP]}},
            {"shop secrets=db list,watch"},
        ),
        ({**OFF, "debugger": {"enabled": True}}, {*REVIEWS, NODES, "* pods get"}),
        ({**OFF, "debugger": {"enabled": True, "pods": False}}, REVIEWS),
        (
            {**OFF, "extraSources": [{"configMap": {"selector": "a=b", "namespace": "*"}}]},
            {"* configmaps list,watch", "* events create,patch"},
        ),
        ({**OFF, "extraSources": [{**APP, "when": GPU}]}, {READS_APP, NODES}),
        ({**OFF, "extraSources": [{**APP, **PACED}]}, {READS_APP, *LEASES, REVISIONS}),
        (
            {**OFF, "extraSources": [{"secret": {"name": "db"}, "rollout": {"waves": [GPU, {}]}}]},
            {"home secrets=db list,watch", *LEASES, NODES},
        ),
        (
            {
                **OFF,
                "extraSources": [{**APP, **PACED}],
                "settings": {"rollouts": {"revisions": 0, "lease": "waves"}},
            },
            {READS_APP, "home leases get,create,update", "home leases=waves list,watch"},
        ),
    ],
)
def test_each_option_adds_only_its_own_rights(tmp_path, values, added):
    always = {"home configmaps=hotconf list,watch", "home events create,patch"}
    objects = render(tmp_path, "home", {**values, "tls": {"certManager": True}})
    assert rights(objects) == always | added
    guards = [p for p in of_kind(objects, "AdmissionPolicy") if "paramKind" in p["spec"]]
    assert len(guards) == (REVISIONS in added)


def test_cert_manager_is_asked_for_the_secret_that_the_pod_and_the_webhooks_use(tmp_path):
    objects = render(tmp_path, "home", {**EVERYTHING, "tls": {"certManager": True}})
    certificates = {c["metadata"]["name"]: c["spec"] for c in of_kind(objects, "Certificate")}
    issuers = {issuer["metadata"]["name"] for issuer in of_kind(objects, "Issuer")}
    assert {spec["issuerRef"]["name"] for spec in certificates.values()} == issuers
    assert not of_kind(objects, "Secret")
    volumes = of_kind(objects, "Deployment")[0]["spec"]["template"]["spec"]["volumes"]
    (mounted,) = (volume["secret"]["secretName"] for volume in volumes if "secret" in volume)
    mutating, validating = of_kind(objects, "WebhookConfiguration")
    for registration in (mutating, validating):
        namespace, name = registration["metadata"]["annotations"][
            "cert-manager.io/inject-ca-from"
        ].split("/")
        assert (namespace, certificates[name]["secretName"]) == ("home", mounted)
        assert "hotconf.home.svc" in certificates[name]["dnsNames"]


def test_the_agent_file_is_valid_as_rendered(tmp_path):
    schema = {
        "settings": {"schema": "schema.yaml"},
        "files": {"schema.yaml": "keys: {n: {type: int32, default: 7}}"},
    }
    objects = render(tmp_path, "home", {**EVERYTHING, **schema, "tls": {"certManager": True}})
    for name, text in of_kind(objects, "ConfigMap")[0]["data"].items():
        replace_file(tmp_path / name, text)
    manifests = replace_file(tmp_path / "manifests.yaml", yaml.safe_dump_all(objects))
    done = hotconf("check", "-c", tmp_path / "agent.yaml", "--objects", manifests, "-o", "json")
    assert json.loads(done.stdout)["values"] == {"n": "7"}
