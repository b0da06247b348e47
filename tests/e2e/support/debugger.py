"""What the debugger's tests share."""

import json
from pathlib import Path
from typing import Any

import yaml

from harness import ROOT, Agent, Authority, Client, Cluster, Reply, ServiceAccount, wait_for
from harness.cluster import collection_path

EXAMPLES = ROOT / "examples/debugger"
GROUP = "cluster.open-cluster-management.io"
KINDS = [
    ("ManagedCluster", "v1", "Cluster"),
    ("ManagedClusterSet", "v1beta2", "Cluster"),
    ("ManagedClusterSetBinding", "v1beta2", "Namespaced"),
    ("Placement", "v1beta1", "Namespaced"),
    ("PlacementDecision", "v1beta1", "Namespaced"),
    ("AddOnPlacementScore", "v1alpha1", "Namespaced"),
]
VECTORS = json.loads((ROOT / "tests/vectors/placement.json").read_text())["cases"]


def example(name: str) -> list[Any]:
    return list(yaml.safe_load_all((EXAMPLES / name).read_text()))


def expected_reply(vector: Any) -> dict[str, Any]:
    """All of the reply but the reasons and warnings, of which the vectors say nothing."""
    expected = vector["expected"]
    reply = {
        "placement": vector["placement"],
        "filteredPipelineResults": expected["filteredPipelineResults"],
        "prioritizeResults": expected["prioritizeResults"],
        "aggregatedScores": expected["aggregatedScores"],
        "selectedClusters": expected["selected"],
        "unscheduled": expected["unscheduled"],
        "error": expected.get("misconfigured"),
    }
    return {key: value for key, value in reply.items() if value}


def without_reasons(reply: dict[str, Any]) -> dict[str, Any]:
    return {k: v for k, v in reply.items() if k not in ("rejectedClusters", "warnings")}


def _definition(kind: str, version: str, scope: str) -> dict[str, Any]:
    plural = f"{kind.lower()}s"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{GROUP}"},
        "spec": {
            "group": GROUP,
            "scope": scope,
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": version, "served": True, "storage": True, "schema": schema}],
        },
    }


def define_hub_kinds(plane: Cluster) -> None:
    """Returns once they are served. They outlive the test, since deleting a definition is slow."""
    for kind in KINDS:
        definition = _definition(*kind)
        plane.call("POST", collection_path(definition), definition)
    paths = [f"/apis/{GROUP}/{version}/{kind.lower()}s" for kind, version, _ in KINDS]
    wait_for(lambda: all(plane.request("GET", path)[0] == 200 for path in paths), "the hub's kinds")


def agent_account(plane: Cluster, namespace: str, without: str = "") -> ServiceAccount:
    """One with the rights of the example, but for rules that name the resource `without`."""
    rules = [rule for rule in example("rbac.yaml")[0]["rules"] if without not in rule["resources"]]
    return plane.service_account(namespace, "hotconf", rules, cluster_wide=True)


def debugger_settings(
    ca: Authority, kubeconfig: Path, policies: Path = EXAMPLES / "pods/extender.yaml", **more: Any
) -> dict[str, Any]:
    """The folder of `policies` is the only source."""
    return {
        "kubernetes": {"kubeconfig": kubeconfig},
        "sources": [{"directory": policies.parent, "keys": [policies.name]}],
        "debugger": {"listen": "127.0.0.1:0", "tls": ca.listener_tls(), **more},
    }


class Debugger:
    """The debugger of a running agent, as the holder of one token sees it."""

    def __init__(self, agent: Agent, ca: Authority, token: str | None) -> None:
        self.address: str = agent.status()["debugger"]["listen"]
        self.tls = ca.client_context()
        self.headers = {"Authorization": f"Bearer {token}"} if token else {}

    def request(self, method: str, path: str, body: Any = None) -> Reply:
        with Client(self.address, self.tls) as client:
            reply = client.request(method, f"/debug/{path}", body, self.headers)
        assert reply.headers["Content-Type"] == "application/json"
        return reply

    def get(self, path: str) -> Reply:
        return self.request("GET", path)

    def post(self, path: str, body: Any) -> Reply:
        return self.request("POST", path, body)


def refusal(reply: Reply) -> tuple[int, str]:
    assert list(reply.json()) == ["error"], reply.text
    return reply.status, reply.json()["error"]
