"""What the tests of the admission role share."""

import base64
import json
import secrets
from collections.abc import Sequence
from typing import Any

import yaml

from harness import ROOT, Client, Cluster
from harness.cluster import Object

MUTATE = "/admit/tolerations/mutate"
VALIDATE = "/admit/tolerations/validate"
CONFIGMAPS = "/admit/configmaps"
DEFAULTS = "scheduler.alpha.kubernetes.io/defaultTolerations"
WHITELIST = "scheduler.alpha.kubernetes.io/tolerationsWhitelist"


def configuration(default: Sequence[Object] = (), whitelist: Sequence[Object] = ()) -> str:
    """The text of tolerations.yaml."""
    version = "podtolerationrestriction.admission.k8s.io/v1alpha1"
    lists = {"default": list(default), "whitelist": list(whitelist)}
    return json.dumps({"apiVersion": version, "kind": "Configuration", **lists})


def pod(namespace: str = "default", **spec: Any) -> Object:
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"namespace": namespace, "name": "web"},
        "spec": {"containers": [{"name": "main", "image": "never-pulled"}], **spec},
    }


def review(obj: Object, operation: str = "CREATE", **request: Any) -> Object:
    return {
        "apiVersion": "admission.k8s.io/v1",
        "kind": "AdmissionReview",
        "request": {
            "uid": secrets.token_hex(8),
            "resource": {"group": "", "version": "v1", "resource": obj["kind"].lower() + "s"},
            "namespace": obj["metadata"]["namespace"],
            "name": obj["metadata"]["name"],
            "operation": operation,
            "oldObject" if operation == "DELETE" else "object": obj,
            **request,
        },
    }


def ask(client: Client, path: str, question: Object) -> Any:
    """Returns the `response`, with what its patch adds to the tolerations as `added`."""
    reply = client.post(f"{path}?timeout=10s", question)
    assert reply.status == 200, reply.text
    response = reply.json()["response"]
    assert response["uid"] == question["request"]["uid"]
    patch = json.loads(base64.b64decode(response["patch"])) if "patch" in response else []
    return {**response, "added": [step["value"] for step in patch if step["path"].endswith("/-")]}


def dry_run(plane: Cluster, obj: Object) -> tuple[int, Any]:
    kind, namespace = obj["kind"].lower(), obj["metadata"]["namespace"]
    return plane.request("POST", f"/api/v1/namespaces/{namespace}/{kind}s?dryRun=All", obj)


def register(plane: Cluster, address: str, home: str = "hotconf") -> dict[str, str]:
    """Creates the example's registrations, for an agent at `address` whose namespace is `home`.

    So that other tests are left alone, the toleration webhooks see only the namespaces that have
    the labels which this returns. The API server takes a moment to heed them.
    """
    labels = {"webhooks": secrets.token_hex(4)}
    ca_bundle = base64.b64encode(plane.ca.cert.read_bytes()).decode()
    for manifest in yaml.safe_load_all((ROOT / "examples/admission/webhooks.yaml").read_text()):
        for webhook in manifest["webhooks"]:
            path = webhook["clientConfig"]["service"]["path"]
            webhook["clientConfig"] = {"url": f"https://{address}{path}", "caBundle": ca_bundle}
            webhook["timeoutSeconds"] = 30
            selector = webhook["namespaceSelector"]
            for term in selector["matchExpressions"]:
                term["values"] = [home if name == "hotconf" else name for name in term["values"]]
            if path != CONFIGMAPS:
                selector["matchLabels"] = labels
        plane.create(manifest)
    return labels
