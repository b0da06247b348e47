"""`hotconf reloader` under the rights of Reloader's chart, and workloads for it to restart."""

import contextlib
import copy
import secrets
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from harness import Agent, Cluster, free_address, hotconf_binary, wait_for
from harness.client import answers
from harness.cluster import RBAC, Object, object_path

from .drop_ins import series

R = "reloader.stakater.com"
AUTO = {f"{R}/auto": "true"}
ARGO = "argoproj.io"


def rule(group: str, resources: str, verbs: str) -> Object:
    return {"apiGroups": [group], "resources": resources.split(), "verbs": verbs.split()}


CHART_RULES = [
    rule("", "configmaps secrets namespaces", "get list watch"),
    rule("apps", "deployments daemonsets statefulsets", "get list update patch"),
    rule(ARGO, "rollouts", "get list update patch"),
    rule("batch", "cronjobs", "get list"),
    rule("batch", "jobs", "get list create delete"),
    rule("", "events", "create patch"),
]
HOME_RULES = [
    rule("", "configmaps", "get list watch create update"),
    rule("coordination.k8s.io", "leases", "get create update"),
]


class Account:
    """A service account in a namespace of its own, with a role in each of `scopes`; "" is all."""

    def __init__(self, plane: Cluster, scopes: Sequence[str]) -> None:
        self.plane, self.home = plane, plane.namespace()
        own = plane.service_account(self.home, "reloader", HOME_RULES)
        self.user, self.kubeconfig, self.home_role = own.user, own.kubeconfig, own.role
        self.roles = [self._bind(scope) for scope in scopes]

    def grant(
        self, role: Object, rules: Sequence[Object], verb: str, resource: str, allowed: bool
    ) -> None:
        """Replaces the role's rules, and waits until that one right is as `allowed`."""
        self.plane.patch(role, {"rules": rules})
        self._wait_right(role, verb, resource, allowed)

    def _wait_right(self, role: Object, verb: str, resource: str, allowed: bool) -> None:
        name, _, group = resource.partition(".")
        asked = {
            "verb": verb,
            "resource": name,
            "group": group,
            "namespace": role["metadata"].get("namespace"),
        }
        review = {"spec": {"user": self.user, "resourceAttributes": asked}}
        path = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
        wait_for(
            lambda: self.plane.call("POST", path, review)["status"]["allowed"] == allowed, "rights"
        )

    def _bind(self, scope: str) -> Object:
        kind = "Role" if scope else "ClusterRole"
        metadata = {"name": self.home, **({"namespace": scope} if scope else {})}
        common = {"apiVersion": f"{RBAC}/v1", "metadata": metadata}
        role: Object = self.plane.create({**common, "kind": kind, "rules": CHART_RULES})
        subject = {"kind": "ServiceAccount", "name": "reloader", "namespace": self.home}
        reference = {"apiGroup": RBAC, "kind": kind, "name": self.home}
        self.plane.create(
            {**common, "kind": f"{kind}Binding", "roleRef": reference, "subjects": [subject]}
        )
        self._wait_right(role, "list", "secrets", True)
        return role

    def state(self) -> list[Object]:
        return list(self.plane.get(f"/api/v1/namespaces/{self.home}/configmaps")["items"])


class Reloader(Agent):
    """Started as the chart does it: with flags, and no command."""

    def __init__(self, folder: Path, words: Sequence[str], env: Mapping[str, Any]) -> None:
        super().__init__(folder / f"reloader-{secrets.token_hex(2)}", {}, env)
        self.admin = free_address()
        self.words = [*words, f"--listen={self.admin}", "--log-format=json"]

    def command(self) -> Sequence[str | Path]:
        return [hotconf_binary(), *self.words]

    def start(self, wait: str | None = "ready") -> Self:
        super().start(None)
        self._wait(lambda: answers(self.admin, "/live"), "the reloader to be live")
        return self

    def metric(self, name: str) -> float:
        return series(self.admin).get(name, 0)

    def leads(self) -> bool:
        return self.metric("hotconf_reloader_leader") == 1

    def wait_surveyed(self) -> None:
        rounds = "reloader_reconcile_duration_seconds_count"
        wait_for(
            lambda: any(name.startswith(rounds) for name in series(self.admin)), "a first look"
        )


def env_from(name: str, kind: str = "configMap", **more: Any) -> Object:
    return {"envFrom": [{f"{kind}Ref": {"name": name, **more}}]}


def env_key(name: str, key: str, kind: str = "configMap") -> Object:
    return {"env": [{"name": "V", "valueFrom": {f"{kind}KeyRef": {"name": name, "key": key}}}]}


def mount(**more: str) -> Object:
    return {"volumeMounts": [{"name": "v", "mountPath": "/v", **more}]}


def pod(*containers: Object, volume: Object | None = None, init: Object | None = None) -> Object:
    spec: Object = {
        "containers": [
            {"name": f"c{i}", "image": "x", **c} for i, c in enumerate(containers or [{}])
        ]
    }
    if volume:
        spec["volumes"] = [{"name": "v", **volume}]
    if init:
        spec["initContainers"] = [{"name": "init", "image": "x", **init}]
    return spec


def manifest(
    kind: str,
    namespace: str,
    name: str,
    pods: Object,
    annotations: Mapping[str, str] = AUTO,
    on_template: Mapping[str, str] | None = None,
    **more: Any,
) -> Object:
    """No pod is ever made of it."""
    labels = {"app": name}
    template = {"metadata": {"labels": labels, "annotations": on_template}, "spec": pods}
    spec: Object = {"selector": {"matchLabels": labels}, "template": template}
    if kind in ("Deployment", "StatefulSet"):
        spec["replicas"] = 0
    if kind.endswith("Job"):
        spec = {
            "template": {**template, "spec": {**pods, "restartPolicy": "Never"}},
            "parallelism": 0,
        }
    if kind == "CronJob":
        model = {
            "metadata": {"labels": {"from": name}, "annotations": {"note": "kept"}},
            "spec": spec,
        }
        spec = {"schedule": "0 0 1 1 *", "jobTemplate": model}
    group = {"Job": "batch/v1", "CronJob": "batch/v1", "Rollout": f"{ARGO}/v1alpha1"}
    return {
        "apiVersion": group.get(kind, "apps/v1"),
        "kind": kind,
        "metadata": {"name": name, "namespace": namespace, "annotations": dict(annotations)},
        "spec": {**spec, **more},
    }


def markers(workload: Object) -> dict[str, str]:
    """As CONTAINER/VARIABLE."""
    return {
        f"{container['name']}/{variable['name']}": variable["value"]
        for container in workload["spec"]["template"]["spec"]["containers"]
        for variable in container.get("env", [])
        if variable["name"].startswith("STAKATER_")
    }


class Site(contextlib.ExitStack):
    """One namespace, and the reloaders that a test starts for it."""

    def __init__(self, plane: Cluster, folder: Path) -> None:
        super().__init__()
        self.plane, self.folder, self.ns = plane, folder, plane.namespace()
        self.account = Account(plane, [self.ns])
        self.put("canary", n="0")
        self.put_secret("canary", n="0")
        self.deploy("canary", pod(env_from("canary"), env_from("canary", "secret")))

    def start(self, *flags: str, account: Account | None = None, **variables: str) -> Reloader:
        """With an `account`, the flags alone say which namespaces are watched."""
        scope = [] if account else [f"--namespaces={self.ns}"]
        env = {"KUBECONFIG": (account or self.account).kubeconfig, **variables}
        reloader = Reloader(
            self.folder, ["--log-level=info", "--settle=100ms", *scope, *flags], env
        )
        self.callback(reloader.close)
        self.callback(lambda: print(reloader.log_tail()))
        reloader.start()
        if "--enable-ha=true" not in flags and "--webhook-url" not in flags:
            reloader.wait_surveyed()
        return reloader

    def put(self, name: str, /, annotations: Mapping[str, str] | None = None, **data: Any) -> Any:
        return self.plane.config_map(self.ns, name, data, annotations=annotations)

    def put_secret(self, name: str, /, **data: str) -> Any:
        return self.plane.secret(self.ns, name, data)

    def remove(self, resource: str, name: str) -> None:
        self.plane.delete(f"/api/v1/namespaces/{self.ns}/{resource}/{name}")

    def deploy(
        self, name: str, pods: Object, *args: Any, kind: str = "Deployment", **more: Any
    ) -> Any:
        return self.plane.create(manifest(kind, self.ns, name, pods, *args, **more))

    def path(self, name: str, kind: str = "Deployment") -> str:
        return object_path(manifest(kind, self.ns, name, {}))

    def get(self, name: str, kind: str = "Deployment") -> Any:
        return self.plane.get(self.path(name, kind))

    def annotate(self, name: str, annotations: Mapping[str, str | None]) -> None:
        self.plane.patch(self.path(name), {"metadata": {"annotations": annotations}})

    def roll(self, name: str) -> None:
        stamp = {"metadata": {"annotations": {"rolled": secrets.token_hex(4)}}}
        self.plane.patch(self.path(name), {"spec": {"template": stamp}})

    def events(self, name: str, reason: str) -> list[Object]:
        query = f"fieldSelector=involvedObject.name={name},reason={reason}"
        return list(self.plane.get(f"/api/v1/namespaces/{self.ns}/events?{query}")["items"])

    def wait_event(self, name: str, reason: str) -> str:
        return str(wait_for(lambda: self.events(name, reason), f"{reason} on {name}")[0]["message"])

    def restarts(self) -> dict[str, int]:
        """Once all that is owed has been done: for each workload, its restarts by the Events."""
        self.catch_up()
        counts = self._restarts()
        counts.pop("canary")
        return counts

    def catch_up(self) -> None:
        """The canary's first restart follows every earlier change, and its second their writes."""
        for put in (self.put_secret, self.put):
            before = self._restarts().get("canary", 0)
            put("canary", n=secrets.token_hex(4))
            wait_for(lambda: self._restarts().get("canary", 0) > before, "the canary's restart")

    def _restarts(self) -> dict[str, int]:
        counts: dict[str, int] = {}
        path = f"/api/v1/namespaces/{self.ns}/events?fieldSelector=reason=Reloaded"
        for event in self.plane.get(path)["items"]:
            name = event["involvedObject"]["name"]
            counts[name] = counts.get(name, 0) + event["count"]
        return counts

    def freeze(self, deployment: Object, unless: str = "false") -> Object:
        """Has a policy refuse its updates, with "not now". Returns the binding."""
        api = {"apiVersion": "admissionregistration.k8s.io/v1", "metadata": {"name": self.ns}}
        matched = {
            "apiGroups": ["*"],
            "apiVersions": ["*"],
            "operations": ["UPDATE"],
            "resources": ["deployments"],
        }
        check = f"object.metadata.uid != '{deployment['metadata']['uid']}' || {unless}"
        spec = {
            "matchConstraints": {"resourceRules": [matched]},
            "validations": [{"expression": check, "message": "not now"}],
        }
        self.plane.create({**api, "kind": "ValidatingAdmissionPolicy", "spec": spec})
        bound = {"policyName": self.ns, "validationActions": ["Deny"]}
        binding: Object = self.plane.create(
            {**api, "kind": "ValidatingAdmissionPolicyBinding", "spec": bound}
        )
        edited = copy.deepcopy(deployment)
        edited["spec"]["template"]["metadata"]["annotations"] = {"trial": "1"}
        trial = ("PUT", f"{object_path(deployment)}?dryRun=All", edited)
        wait_for(lambda: "not now" in str(self.plane.request(*trial)), "the policy")
        return binding
