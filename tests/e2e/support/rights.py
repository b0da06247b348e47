"""Applies printed rights, and signs in as the account that they are for."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from harness import Cluster, wait_for
from harness.cluster import Object

from .deploy import account_token, of_kind

# Its namespace, or None for the whole cluster; its resource, verb and name, or "" for any.
Grant = tuple[str | None, str, str, str]


def _reviews(objects: Sequence[Object]) -> Iterator[Object]:
    for role in of_kind(objects, "Role"):
        for rule in role["rules"]:
            (group,), (resource,) = rule["apiGroups"], rule["resources"]
            where = {"namespace": role["metadata"].get("namespace"), "group": group}
            for verb in rule["verbs"]:
                for name in rule.get("resourceNames", [""]):
                    yield {**where, "resource": resource, "verb": verb, "name": name}


def grants(objects: Sequence[Object]) -> set[Grant]:
    return {(r["namespace"], r["resource"], r["verb"], r["name"]) for r in _reviews(objects)}


def sign_in(plane: Cluster, namespace: str, account: str, objects: Sequence[Object]) -> Path:
    """Returns a kubeconfig once the roles among `objects`, which exist, are in force."""
    for review in _reviews(objects):
        attributes = {**review, "namespace": review["namespace"] or namespace}
        user = f"system:serviceaccount:{namespace}:{account}"
        body = {"spec": {"user": user, "resourceAttributes": attributes}}
        path = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
        wait_for(lambda: plane.call("POST", path, body)["status"]["allowed"], f"the right {review}")
    token = account_token(plane, namespace, account)
    file = plane.dir / f"{namespace}-{account}.kubeconfig"
    return plane.write_kubeconfig(file, {"token": token}, namespace)
