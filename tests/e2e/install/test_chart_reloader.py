"""The chart's reloader, with the flags, variables and rights that the chart gives it."""

import pytest

from harness import wait_for
from harness.cluster import collection_path
from support.deploy import CHART, OFF, account_token, helm, of_kind, render
from support.reloader import Reloader, Site, env_from, pod

pytestmark = pytest.mark.needs("helm")


def test_the_reloader_can_be_all_that_is_installed(tmp_path):
    values = {**OFF, "reloader": {"enabled": True, "argoRollouts": True}}
    assert helm(tmp_path, "lint", "--strict", CHART, values=values).returncode == 0
    kinds = sorted(obj["kind"] for obj in render(tmp_path, "home", values))
    assert kinds == [
        "ClusterRole",
        "ClusterRoleBinding",
        "Deployment",
        "Role",
        "RoleBinding",
        "ServiceAccount",
    ]
    both = render(tmp_path, "home", {"reloader": {"enabled": True}, "tls": {"certManager": True}})
    agent, reloader = (d["spec"]["selector"] for d in of_kind(both, "Deployment"))
    assert agent != reloader


def test_the_charts_reloader_restarts_workloads(plane, namespace, tmp_path):
    with Site(plane, tmp_path) as site:
        chosen = {"enabled": True, "namespaces": [site.ns], "args": ["--settle=100ms"]}
        objects = render(tmp_path, namespace, {**OFF, "reloader": chosen})
        for obj in objects:
            plane.call("POST", f"{collection_path(obj)}?dryRun=All&fieldValidation=Strict", obj)
            plane.create(obj)
        spec = of_kind(objects, "Deployment")[0]["spec"]["template"]["spec"]
        token = account_token(plane, namespace, spec["serviceAccountName"])
        fields = {"metadata.name": "pod-0", "metadata.namespace": namespace}
        env = {
            v["name"]: v.get("value") or fields[v["valueFrom"]["fieldRef"]["fieldPath"]]
            for v in spec["containers"][0]["env"]
        }
        env["KUBECONFIG"] = plane.write_kubeconfig(tmp_path / "kubeconfig", {"token": token})
        site.put("cm", a="0")
        for kind in ("StatefulSet", "CronJob", "Job"):
            site.deploy(kind.lower(), pod(env_from("cm")), kind=kind)
        reloader = Reloader(tmp_path, spec["containers"][0]["args"], env)
        site.callback(reloader.close)
        wait_for(reloader.start().leads, "it to lead")
        reloader.wait_surveyed()
        site.put("cm", a="1")
        site.wait_event("job", "Reloaded")
        assert site.restarts() == {"statefulset": 1, "cronjob": 1, "job": 1}
        assert reloader.metric("hotconf_reloader_degraded") == 0
