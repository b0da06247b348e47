"""The reloader works from state: downtime, crashes, lost rights and a second replica."""

import base64
import json
import os
import signal
import time

import pytest

from harness import wait_for
from support.reloader import (
    AUTO,
    CHART_RULES,
    HOME_RULES,
    Site,
    env_from,
    env_key,
    markers,
    mount,
    pod,
    rule,
)

CM = pod(env_from("cm"))


def test_a_change_made_while_it_was_down_restarts_once(site):
    site.put("cm", a="0", b="0")
    site.put("reverted", a="0")
    site.put_secret("s", a="0")
    theirs = {"env": [{"name": "STAKATER_CM_CONFIGMAP", "value": "from Reloader"}]}
    site.deploy("taken-over", pod({**env_from("cm"), **theirs}))
    site.deploy("unused-key", pod(env_key("cm", "b")))
    site.deploy("reverted", pod(env_from("reverted")))
    site.deploy("recreated", pod(env_from("s", "secret")))
    site.deploy("rolled-after", CM)
    site.deploy("annotated-after", CM, {})
    site.put("cm", a="before the first start", b="0")
    reloader = site.start()
    assert site.restarts() == {}
    reloader.stop()

    site.deploy("made-before", CM)
    site.put("cm", a="1", b="0")
    site.deploy("made-after", CM)
    site.roll("rolled-after")
    site.annotate("annotated-after", AUTO)
    site.put("reverted", a="1")
    site.put("reverted", a="0")
    site.remove("secrets", "s")
    site.put_secret("s", a="1")
    once = {"taken-over": 1, "recreated": 1, "made-before": 1}
    reloader.start()
    assert site.restarts() == once
    reloader.restart(kill=True)
    assert site.restarts() == once


@pytest.mark.sanitize
def test_only_pods_that_began_before_a_change_are_restarted(site, plane):
    site.put("cm", a="0")
    site.put_secret("s", a="0")
    site.deploy("secret", pod(env_from("s", "secret")))
    site.deploy("waited", pod(env_from("late")))
    for name in ("rolled-before", "rolled-after"):
        site.deploy(name, CM)
    site.deploy("annotated-before", CM, {})
    site.deploy("annotated-after", CM, {})
    site.deploy("referencing-after", pod())
    reloader = site.start()

    reloader.signal(signal.SIGSTOP)  # So that it cannot tell the order from when it looks.
    site.deploy("made-before", CM)
    site.roll("rolled-before")
    site.annotate("annotated-before", AUTO)
    site.put("cm", a="1")
    plane.patch(site.path("made-before"), {"metadata": {"labels": {"touched": "after"}}})
    site.deploy("made-after", CM)
    site.roll("rolled-after")
    site.annotate("annotated-after", AUTO)
    plane.patch(site.path("referencing-after"), {"spec": {"template": {"spec": CM}}})
    site.put("late", a="0")
    site.remove("secrets", "s")
    reloader.signal(signal.SIGCONT)
    once = {"made-before": 1, "rolled-before": 1, "annotated-before": 1}
    assert site.restarts() == once

    site.put_secret("s", a="0")  # As it was.
    plane.patch(site.path("made-before"), {"spec": {"template": {"spec": CM}}})  # As GitOps would.
    assert site.restarts() == once
    assert not markers(site.get("made-before"))

    site.remove("secrets", "s")
    site.put_secret("s", a="1")
    site.put("cm", a="0")
    later = ["secret", "made-after", "rolled-after", "annotated-after", "referencing-after"]
    assert site.restarts() == dict.fromkeys(once, 2) | dict.fromkeys(later, 1)


def test_a_restart_that_was_not_recorded_is_not_made_again(site, plane):
    site.put("cm", a="0")
    for kind in ("Deployment", "CronJob", "Job"):
        site.deploy(kind.lower(), CM, kind=kind)
    reloader = site.start()
    site.catch_up()
    reloader.stop()
    earlier = site.account.state()
    reloader.start()
    site.put("cm", a="1")
    assert site.restarts() == {"deployment": 1, "cronjob": 1, "job": 1}
    reloader.kill()

    def workloads():
        jobs = plane.get(f"/apis/batch/v1/namespaces/{site.ns}/jobs")["items"]
        return [job["metadata"]["uid"] for job in jobs], site.get("deployment")

    before = workloads()
    for config_map in earlier:
        plane.apply({**config_map, "apiVersion": "v1", "kind": "ConfigMap"})
    reloader.start()
    site.catch_up()
    assert workloads() == before


def test_lost_or_damaged_state_restarts_nothing(site, plane):
    site.put("cm", a="0")
    site.deploy("web", CM)
    reloader = site.start()
    site.catch_up()
    reloader.stop()
    for config_map in site.account.state():
        path = f"/api/v1/namespaces/{site.account.home}/configmaps/{config_map['metadata']['name']}"
        plane.patch(path, {"data": {"state.json": "{"}})
    reloader.start()
    assert site.restarts() == {}
    site.put("cm", a="1")
    assert site.restarts() == {"web": 1}


def delete_state(site):
    for config_map in site.account.state():
        site.plane.delete(f"/api/v1/namespaces/{site.account.home}/configmaps/{config_map['metadata']['name']}")


def test_state_that_is_deleted_meanwhile_is_written_again(site):
    def records():
        return {c["metadata"]["name"]: json.loads(c["data"]["state.json"]).get("workloads") for c in site.account.state()}

    site.put("cm", a="0")
    site.deploy("web", CM)
    reloader = site.start()
    site.catch_up()
    reloader.restart()
    reloader.wait_surveyed()
    before = records()
    delete_state(site)
    wait_for(lambda: records() == before, "the state")
    reloader.kill()
    site.put("cm", a="1")
    reloader.start()
    assert site.restarts() == {"web": 1}


def test_a_cron_job_runs_for_content_that_it_ran_for_before_the_state_was_lost(site, plane):
    site.put("cm", a="0")
    site.deploy("cron", CM, kind="CronJob")
    for runs in (2, 4):
        reloader = site.start()
        for value in ("1", "0"):
            site.put("cm", a=value)
            site.catch_up()
        reloader.stop()
        assert len(plane.get(f"/apis/batch/v1/namespaces/{site.ns}/jobs")["items"]) == runs
        delete_state(site)


@pytest.mark.needs("kube-controller-manager")
def test_pods_that_outlive_an_undone_rollout_are_restarted(site, plane, controllers):
    def wait_pods(count):
        wait_for(lambda: site.get("web")["status"].get("replicas") == count, f"{count} pods")

    plane.create({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "app", "namespace": site.ns}})
    site.put("cm", a="0")
    site.deploy("web", {**CM, "serviceAccountName": "app"}, replicas=1)
    reloader = site.start()
    wait_pods(1)
    site.catch_up()
    reloader.signal(signal.SIGSTOP)
    site.put("cm", a="1")
    site.roll("web")  # With no kubelet, its new pod never becomes ready.
    reloader.signal(signal.SIGCONT)
    wait_pods(2)
    assert site.restarts() == {}
    plane.kubectl("rollout", "undo", "-n", site.ns, "deployment/web")
    assert site.restarts() == {"web": 1}


def test_nothing_that_it_writes_follows_from_a_secrets_data_alone(site):
    for name in ("one", "two"):
        site.put_secret(name, password="0")
        site.deploy(name, pod(env_from(name, "secret")))
    reloader = site.start()
    uids = [site.put_secret(name, password="hunter2")["metadata"]["uid"] for name in ("one", "two")]
    site.catch_up()
    reloader.stop()
    records = {}
    for config_map in site.account.state():
        records |= json.loads(config_map["data"]["state.json"]).get("workloads", {})
    one, two = (
        {
            *records[f"Deployment/{site.ns}/{name}"]["secrets"][name][1:3],
            *markers(site.get(name)).values(),
        }
        for name in ("one", "two")
    )
    assert len(one) == 3 and not one & two
    written = json.dumps([site.account.state(), site.get("one"), site.events("one", "Reloaded")])
    for secret in ("hunter2", base64.b64encode(b"hunter2").decode(), *uids):
        assert secret not in written + reloader.log_text()


def test_no_restart_while_a_source_that_new_pods_require_is_deleted(site):
    site.put("cm", a="0")
    site.put("other", a="0")
    site.deploy("requires", pod(env_from("cm"), env_from("other")))
    site.deploy("can-do-without", pod(env_from("cm"), env_from("other", optional=True)))
    site.start()
    site.catch_up()
    site.remove("configmaps", "other")
    site.put("cm", a="1")
    assert "other, without which no new pod can start" in site.wait_event("requires", "ReloadHeld")
    assert site.restarts() == {"can-do-without": 1}
    site.put("other", a="0")  # The pods that started without it lack it now.
    assert site.restarts() == {"can-do-without": 2, "requires": 1}


def test_no_restart_while_a_key_that_new_pods_require_is_gone(site):
    volume = {"configMap": {"name": "cm", "items": [{"key": "a", "path": "a"}]}}
    site.put("cm", a="0", b="0")
    site.deploy("variable", pod(env_key("cm", "a")))
    site.deploy("item", pod(mount(), volume=volume))
    site.deploy("optional", pod(mount(), volume={"configMap": {**volume["configMap"], "optional": True}}))
    site.deploy("all", CM)
    site.start()
    site.put("cm", b="0")
    for name in ("variable", "item"):
        assert 'the key "a" of ConfigMap cm' in site.wait_event(name, "ReloadHeld")
    assert site.restarts() == {"optional": 1, "all": 1}
    site.put("cm", a="1", b="0")
    assert site.restarts() == {"optional": 2, "all": 2, "variable": 1, "item": 1}


def test_ready_pods_are_not_replaced_while_what_they_require_was_gone_before_it_started(site, plane):
    site.put("cm", a="0")
    site.put("other", b="0")
    for name, lacking in (("source", env_from("gone")), ("key", env_key("other", "gone"))):
        site.deploy(name, pod(env_from("cm"), lacking))
        plane.patch(f"{site.path(name)}/status", {"status": {"replicas": 1, "readyReplicas": 1}})
    site.start()
    site.put("cm", a="1")
    for name in ("source", "key"):
        assert "gone" in site.wait_event(name, "ReloadHeld")
    assert site.restarts() == {}
    site.put("gone", a="0")
    site.put("other", gone="0")
    assert site.restarts() == {"source": 1, "key": 1}


def test_a_lost_right_is_no_deletion_and_loses_no_change(site):
    site.put("cm", a="0")
    site.put("other", a="0")
    site.deploy("web", CM)
    site.deploy("other", pod(env_from("other")))
    flags = ["--reload-on-delete=true", "--reload-on-create=true", "--reload-strategy=annotations"]
    reloader = site.start(*flags)
    site.catch_up()
    reloader.stop()
    account, (role,) = site.account, site.account.roles
    account.grant(role, CHART_RULES[1:], "list", "configmaps", False)
    account.grant(account.home_role, [], "list", "configmaps", False)
    site.put("cm", a="1")
    reloader.start().wait_surveyed()
    assert reloader.metric("hotconf_reloader_degraded") == 1

    account.grant(role, CHART_RULES, "list", "configmaps", True)
    account.grant(account.home_role, HOME_RULES, "list", "configmaps", True)
    wait_for(lambda: reloader.metric("hotconf_reloader_degraded") == 0, "its recovery")
    assert site.restarts() == {"web": 1}


if os.environ.get("HOTCONF_LONG"):

    def test_an_outage_and_a_past_that_etcd_has_compacted(make_plane, tmp_path):
        plane = make_plane("--etcd-compaction-interval=1s")
        with Site(plane, tmp_path) as site:
            site.put("cm", a="0")
            for name in ("web", "rolled-after"):
                site.deploy(name, CM)
            reloader = site.start("--reload-on-delete=true", "--reload-strategy=annotations")
            plane.stop_apiserver(kill=True)
            wait_for(lambda: reloader.metric("hotconf_reloader_degraded"), "it to notice")
            plane.start_apiserver()
            assert site.restarts() == {}
            reloader.stop()

            version = site.put("cm", a="1")["metadata"]["resourceVersion"]
            past = f"{site.path('')}?resourceVersion={version}&resourceVersionMatch=Exact"

            def is_forgotten():
                site.put("filler", time=str(time.time()))
                return plane.request("GET", past.replace("/?", "?"))[0] == 410

            wait_for(is_forgotten, "a compaction")
            site.roll("rolled-after")
            reloader.start()
            assert site.restarts() == {"web": 1}


def test_a_job_is_never_lost_between_its_deletion_and_its_creation(site, plane):
    site.put("cm", a="0")
    old = site.deploy("job", CM, kind="Job")
    plane.patch(old, {"metadata": {"finalizers": ["test/hold"]}})
    reloader = site.start()
    account, (role,) = site.account, site.account.roles
    no_create = [*CHART_RULES[:4], rule("batch", "jobs", "get list delete"), *CHART_RULES[5:]]
    account.grant(role, no_create, "create", "jobs.batch", False)
    site.put("cm", a="1")
    assert "cannot create" in site.wait_event("job", "ReloadFail")
    assert "deletionTimestamp" not in plane.get(old)["metadata"]

    account.grant(role, CHART_RULES, "create", "jobs.batch", True)
    wait_for(lambda: "deletionTimestamp" in plane.get(old)["metadata"], "the Job's deletion")
    reloader.kill()
    plane.patch(old, {"metadata": {"finalizers": None}})
    wait_for(lambda: plane.request("GET", site.path("job", "Job"))[0] == 404, "the Job to go")
    reloader.start()
    assert site.restarts() == {"job": 1}
    assert markers(plane.get(old))
    plane.patch(old, {"metadata": {"finalizers": None}})


HA = ["--enable-ha=true", "--lease-duration=5s"]


@pytest.mark.needs("kube-controller-manager")
def test_the_leader_is_killed_during_a_hundred_edits(site, plane, controllers):
    names = [f"web-{i}" for i in range(5)]
    site.put("cm", n="0")
    since = max(int(site.deploy(name, CM)["metadata"]["resourceVersion"]) for name in names)
    first = site.start(*HA, POD_NAME="first")
    wait_for(first.leads, "a leader")
    first.wait_surveyed()
    second = site.start(*HA, POD_NAME="second")
    assert not second.leads()

    edits = []
    for edit in range(1, 101):
        edits.append(int(site.put("cm", n=str(edit))["metadata"]["resourceVersion"]))
        time.sleep(0.15 if edit % 10 == 0 else 0.03)  # Some are restarted for, and some are not.
        if edit == 35:
            first.kill()
    wait_for(second.leads, "the second to lead")
    site.catch_up()

    # Each pod template that there has been, and the edit that was the newest when it was written.
    query = f"watch=true&resourceVersion={since}&timeoutSeconds=2"
    lines = plane.kubectl("get", "--raw", f"/apis/apps/v1/namespaces/{site.ns}/deployments?{query}")
    restarts = {name: {} for name in names}
    for workload in (json.loads(line)["object"] for line in lines.splitlines()):
        if (name := workload["metadata"]["name"]) in names and markers(workload):
            newest = sum(edit < int(workload["metadata"]["resourceVersion"]) for edit in edits)
            restarts[name].setdefault(markers(workload)["c0/STAKATER_CM_CONFIGMAP"], newest)
    for name, seen in restarts.items():
        contents = list(seen.values())
        assert contents[-1] == 100 and len(set(contents)) == len(contents) > 1, (name, contents)


def test_a_leader_that_loses_its_lease_stops_writing(site, plane):
    site.put("cm", a="0")
    site.deploy("web", CM)
    reloader = site.start(*HA, POD_NAME="first")
    wait_for(reloader.leads, "a leader")
    reloader.wait_surveyed()
    lease = (
        f"/apis/coordination.k8s.io/v1/namespaces/{site.account.home}/leases/stakater-reloader-lock"
    )
    plane.patch(lease, {"spec": {"holderIdentity": "another", "leaseDurationSeconds": 3600}})
    wait_for(lambda: reloader.request("GET", "/live").status == 500, "/live to fail")
    site.put("cm", a="1")
    time.sleep(0.5)  # Five times what it would wait.
    assert not reloader.leads() and not markers(site.get("web"))

    plane.patch(lease, {"spec": {"holderIdentity": ""}})
    wait_for(reloader.leads, "it to lead again")
    assert site.restarts() == {"web": 1}
    reloader.stop()
    assert not plane.get(lease)["spec"]["holderIdentity"]
