"""Reloader's annotations, references, strategies, kinds and flags."""

import hashlib
import json

import pytest

from harness import hotconf, wait_for
from support.drop_ins import series
from support.outputs import Hook
from support.reloader import (
    ARGO,
    AUTO,
    R,
    Account,
    env_from,
    env_key,
    manifest,
    markers,
    mount,
    pod,
)

CM, SECRET = env_from("cm"), env_from("s", "secret")
BOTH = pod(CM, SECRET)
ON_CM, ON_SECRET = "c0/STAKATER_CM_CONFIGMAP", "c1/STAKATER_S_SECRET"
VOLUME = {"configMap": {"name": "cm"}}
RELOAD = f"configmap.{R}/reload"


def items(key):
    return {"name": "cm", "items": [{"key": key, "path": "sub/file"}]}


# Key `a` of every source changes, and key `b` does not.
CASES = {
    "auto": (BOTH, AUTO, None, {ON_CM, ON_SECRET}),
    "auto-as-1": (BOTH, {f"{R}/auto": "1"}, None, {ON_CM, ON_SECRET}),
    "auto-false": (BOTH, {f"{R}/auto": "false"}, None, set()),
    "unannotated": (BOTH, {}, None, set()),
    "unreferenced": (pod(), AUTO, None, set()),
    "configmap-auto": (BOTH, {f"configmap.{R}/auto": "true"}, None, {ON_CM}),
    "secret-auto": (BOTH, {f"secret.{R}/auto": "True"}, None, {ON_SECRET}),
    "named": (pod(), {RELOAD: "other, cm"}, None, {ON_CM}),
    "named-secret": (pod(), {f"secret.{R}/reload": "s"}, None, {"c0/STAKATER_S_SECRET"}),
    "named-despite-false": (BOTH, {RELOAD: "cm", f"{R}/auto": "false"}, None, {ON_CM}),
    "pattern": (pod(), {RELOAD: "(,my-.*"}, None, {"c0/STAKATER_MY_APP_CONF_CONFIGMAP"}),
    "anchored": (pod(), {RELOAD: "c,m"}, None, set()),
    "on-template": (BOTH, {}, AUTO, {ON_CM, ON_SECRET}),
    "template-shadowed": (BOTH, {RELOAD: ""}, AUTO, {ON_SECRET}),
    "search": (
        pod(env_from("offered"), CM),
        {f"{R}/search": "true"},
        None,
        {"c0/STAKATER_OFFERED_CONFIGMAP"},
    ),
    "search-unreferenced": (pod(), {f"{R}/search": "true"}, None, set()),
    "ignored": (pod(env_from("ignored")), {**AUTO, RELOAD: "ignored"}, None, set()),
    "excluded": (BOTH, {**AUTO, f"configmaps.exclude.{R}/reload": "x, cm"}, None, {ON_SECRET}),
    "excluded-secret": (BOTH, {**AUTO, f"secrets.exclude.{R}/reload": "s"}, None, {ON_CM}),
    "key": (pod({}, env_key("s", "a", "secret")), AUTO, None, {ON_SECRET}),
    "unused-key": (pod(env_key("cm", "b")), AUTO, None, set()),
    "unused-key-named": (pod(env_key("cm", "b")), {RELOAD: "cm"}, None, {ON_CM}),
    "binary": (pod(env_from("bin")), AUTO, None, {"c0/STAKATER_BIN_CONFIGMAP"}),
    "volume-first": (pod(CM, mount(), volume=VOLUME), AUTO, None, {"c1/STAKATER_CM_CONFIGMAP"}),
    "secret-volume": (
        pod({}, mount(), volume={"secret": {"secretName": "s"}}),
        AUTO,
        None,
        {ON_SECRET},
    ),
    "unmounted": (pod(volume=VOLUME), AUTO, None, set()),
    "projected": (
        pod(
            mount(),
            volume={
                "projected": {"sources": [{"configMap": items("a")}, {"secret": {"name": "s"}}]}
            },
        ),
        AUTO,
        None,
        {ON_CM, "c0/STAKATER_S_SECRET"},
    ),
    "other-item": (pod(mount(), volume={"configMap": items("b")}), AUTO, None, set()),
    "sub-path": (pod(mount(subPath="a"), volume=VOLUME), AUTO, None, {ON_CM}),
    "other-sub-path": (pod(mount(subPath="b"), volume=VOLUME), AUTO, None, set()),
    "item-sub-path": (
        pod(mount(subPath="sub"), volume={"configMap": items("a")}),
        AUTO,
        None,
        {ON_CM},
    ),
    "init": (pod({}, {}, init=CM), AUTO, None, {ON_CM}),
    "init-volume": (pod({}, {}, init=mount(), volume=VOLUME), AUTO, None, {ON_CM}),
    "optional": (
        pod(env_from("cm", optional=True), env_from("none", optional=True)),
        AUTO,
        None,
        {ON_CM},
    ),
}


def test_each_annotation_and_reference(site):
    def put_all(a):
        site.put("cm", a=a, b="same")
        site.put_secret("s", a=a, b="same")
        site.put("my-app.conf", **{"a": a, "a.b": "2"})
        site.put("bin", a=a.encode())
        site.put("offered", {f"{R}/match": "true"}, a=a)
        site.put("ignored", {f"{R}/ignore": "true"}, a=a)

    put_all("0")
    for name, (pods, own, on_template, _) in CASES.items():
        site.deploy(name, pods, own, on_template)
    site.start()
    assert site.restarts() == {}
    put_all("1")
    site.catch_up()
    assert {name: set(markers(site.get(name))) for name in CASES} == {
        name: case[3] for name, case in CASES.items()
    }
    assert set(markers(site.get("pattern")).values()) == {hashlib.sha1(b"a.b=2;a=1").hexdigest()}
    assert "not a regular expression" in site.wait_event("pattern", "ReloadFail")
    managers = {field["manager"] for field in site.get("auto")["metadata"]["managedFields"]}
    assert "Reloader" in managers


def install_rollouts(plane):
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    version = {"name": "v1alpha1", "served": True, "storage": True, "schema": schema}
    names = {"kind": "Rollout", "plural": "rollouts"}
    plane.create(
        {
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": f"rollouts.{ARGO}"},
            "spec": {"group": ARGO, "scope": "Namespaced", "names": names, "versions": [version]},
        }
    )
    wait_for(lambda: plane.request("GET", f"/apis/{ARGO}/v1alpha1/rollouts")[0] == 200, "the CRD")


@pytest.mark.sanitize
@pytest.mark.needs("kube-controller-manager")
@pytest.mark.parametrize("strategy", ["env-vars", "annotations"])
def test_each_kind_is_restarted_once_for_several_changes(site, plane, controllers, strategy):
    def is_marked(workload):
        if strategy == "env-vars":
            return set(markers(workload)) == {ON_CM, ON_SECRET}
        text = workload["spec"]["template"]["metadata"]["annotations"][f"{R}/last-reloaded-from"]
        source = json.loads(text)
        assert list(source) == ["type", "name", "namespace", "hash", "containerRefs", "observedAt"]
        assert (source["type"], source["name"], source["containerRefs"]) in [
            ("CONFIGMAP", "cm", ["c0"]),
            ("SECRET", "s", ["c1"]),
        ]
        return not markers(workload)

    install_rollouts(plane)
    site.put("cm", a="0")
    site.put_secret("s", a="0")
    plain = ["Deployment", "DaemonSet", "StatefulSet", "Job", "Rollout"]
    made = {kind: site.deploy(kind.lower(), BOTH, kind=kind) for kind in [*plain, "CronJob"]}
    site.deploy("asleep", BOTH, kind="CronJob", suspend=True)
    site.deploy(
        "woken", BOTH, {**AUTO, "hotconf/run-suspended": "true"}, kind="CronJob", suspend=True
    )
    site.deploy("in-place", BOTH, {**AUTO, f"{R}/rollout-strategy": "restart"}, kind="Rollout")
    site.deploy("lender", BOTH, {})
    borrower = manifest("Rollout", site.ns, "borrower", {})
    borrower["spec"] = {
        "workloadRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "lender"}
    }
    plane.create(borrower)
    site.start(f"--reload-strategy={strategy}", "--is-Argo-Rollouts=true", "--settle=1s")
    site.put("cm", a="1")
    site.put_secret("s", a="1")
    site.wait_event("job", "Reloaded")

    restarted = [*map(str.lower, made), "woken", "in-place", "borrower"]
    assert site.restarts() == dict.fromkeys(restarted, 1)
    assert all(is_marked(site.get(kind.lower(), kind)) for kind in plain)
    assert is_marked(site.get("lender"))
    assert site.get("job", "Job")["metadata"]["uid"] != made["Job"]["metadata"]["uid"]
    assert site.get("cronjob", "CronJob")["spec"] == made["CronJob"]["spec"]
    in_place = site.get("in-place", "Rollout")["spec"]
    assert in_place["restartAt"] and not has_marker({"spec": in_place})
    jobs = plane.get(f"/apis/batch/v1/namespaces/{site.ns}/jobs?labelSelector=from")["items"]
    assert [job["metadata"]["ownerReferences"][0]["name"] for job in jobs] == ["cronjob", "woken"]
    assert is_marked(jobs[0]) and jobs[0]["metadata"]["name"].startswith("cronjob-")
    assert {"note": "kept", "cronjob.kubernetes.io/instantiate": "manual"} == jobs[0]["metadata"][
        "annotations"
    ]
    sets = f"/apis/apps/v1/namespaces/{site.ns}/replicasets?labelSelector=app=deployment"
    wait_for(lambda: any(has_marker(one) for one in plane.get(sets)["items"]), "the rollout")


def has_marker(workload):
    template = workload["spec"]["template"]
    return markers(workload) or template["metadata"].get("annotations")


def test_the_flags_that_choose_workloads_and_sources(site, plane):
    account = Account(plane, [""])
    plane.patch(f"/api/v1/namespaces/{site.ns}", {"metadata": {"labels": {site.ns: "x"}}})
    outside, ignored = plane.namespace(), plane.namespace(labels={site.ns: "x"})

    def put_all(a):
        for namespace in (site.ns, outside, ignored):
            plane.config_map(namespace, "cm", {"a": a})
        plane.config_map(site.ns, "unwatched", {"a": a}, labels={"skip": "yes"})

    put_all("0")
    others = [plane.create(manifest("Deployment", ns, "web", pod(CM))) for ns in (outside, ignored)]
    site.deploy("plain", pod(CM), {})
    site.deploy("opted-out", pod(CM), {"my/auto": "false"})
    site.deploy("renamed", pod(), {"my/reload": "cm"})
    site.deploy("unwatched", pod(env_from("unwatched")))
    site.deploy("cron", pod(CM), {}, kind="CronJob")
    site.deploy("job", pod(CM), kind="Job")
    reloader = site.start(
        f'--namespace-selector="{site.ns}:*"',
        f"--namespaces-to-ignore=a,{ignored}",
        "--resource-label-selector=!skip",
        "--auto-reload-all=true",
        "--ignored-workload-types=jobs",
        "--auto-annotation",
        "my/auto",
        "--configmap-annotation",
        "my/reload",
        "--enable-csi-integration=true",
        "--enable-pprof",
        "--sync-after-restart=true",
        account=account,
        METRICS_COUNT_BY_NAMESPACE="enabled",
    )
    put_all("1")
    assert site.restarts() == {"plain": 1, "renamed": 1}
    assert not any(markers(plane.get(other)) for other in others)
    assert reloader.log_lines("Secrets Store CSI driver")
    counts = series(reloader.admin)
    by_namespace = (
        f'reloader_reload_executed_total_by_namespace{{namespace="{site.ns}",success="true"}}'
    )
    assert counts['reloader_reload_executed_total{success="true"}'] == counts[by_namespace] == 4
    assert counts['reloader_reload_executed_total{success="false"}'] == 0


def test_creation_and_deletion_count_when_asked_for(site):
    site.deploy("web", pod(env_from("cm", optional=True)))
    site.start("--reload-on-create=true", "--reload-on-delete=true")
    site.put("cm", a="0")
    assert site.restarts() == {"web": 1}
    site.remove("configmaps", "cm")
    assert site.restarts() == {"web": 2}
    assert not markers(site.get("web"))


def test_alerts_and_the_webhook_are_posted_and_their_urls_stay_secret(site):
    site.put("cm", a="0")
    site.deploy("web", pod(CM))
    with Hook() as hook:
        variables = {
            "ALERT_ON_RELOAD": "true",
            "ALERT_SINK": "slack",
            "ALERT_ADDITIONAL_INFO": "prod",
        }
        alerting = site.start(**variables, ALERT_WEBHOOK_URL=f"{hook.url}/hunter2")
        hook.status = 404
        site.put("cm", a="1")
        alerting.wait_log("a webhook refused")
        text = json.loads(hook.calls[0].body)["attachments"][0]["text"]
        assert text.startswith("prod") and "Deployment web" in text and "ConfigMap cm" in text
        alerting.stop()

        calling = site.start("--webhook-url", f"{hook.url}/hunter2")
        site.put("cm", a="2")
        calling.wait_log("a webhook refused")
        assert json.loads(hook.calls[1].body) == {"webhook": "update successful"}
    assert site.get("web")["metadata"]["generation"] == 2
    assert "hunter2" not in alerting.log_text() + calling.log_text()


@pytest.mark.parametrize(
    ("words", "named"),
    [
        (["reloader", "--resources-to-ignore=secrets,configMaps"], "nothing to watch"),
        (["reloader", "--reload-strategy=evict"], "env-vars"),
        (["--auto-reload-all=maybe"], "--auto-reload-all"),
        (["--namespace-selector=a in"], "--namespace-selector"),
        (["--log-level=info", "--webhook-url", "hunter2"], "--webhook-url"),
        (["--log-format", "json", "status"], "argument 3"),
    ],
)
def test_a_wrong_flag_is_refused_by_name(words, named):
    said = hotconf(*words, code=2).stderr
    assert named in said and "hunter2" not in said


def test_a_container_with_only_a_log_level_is_taken_for_reloaders():
    assert "Stand in for stakater/Reloader" in hotconf("--log-level=info", "--help").stdout
    assert "stakater" not in hotconf("--log-level=info", "--watched-dir=/x", "--help").stdout
