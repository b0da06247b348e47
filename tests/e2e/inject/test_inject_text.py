"""`hotconf inject` as a filter: what stays, what is refused, and running it again."""

import copy
import json
import subprocess

import pytest
import yaml

from harness import hotconf, hotconf_binary
from support.deploy import of_kind
from support.injection import (
    CERTS,
    CONFIG,
    HUP,
    IMAGE,
    agent_text,
    deployment,
    inject,
    inject_text,
    pod_spec,
    sidecar,
)

BEFORE = "# A header\n\n---\n---\n# Source: a.yaml\nkind:   Odd  # why\na: !Tag {b: 1, b: 2}\n"
AFTER = "--- # last\ntext: |\n  hotconf/live-volumes: a\n  ---\n...\n---\nend: 0755"
WEB = yaml.safe_dump(deployment({"notify": HUP}))
WAVES = {"waves": [{"percent": 10}, {"after": "1m"}]}


def inject_bytes(data):
    command = [hotconf_binary(), "inject", "--image", IMAGE]
    return subprocess.run(command, input=data, capture_output=True, check=True).stdout


@pytest.mark.parametrize("start, line_end", [("", "\n"), ("\ufeff", "\r\n")], ids=["lf", "windows"])
def test_other_documents_keep_every_byte(start, line_end):
    def saved(text):
        return text.replace("\n", line_end).encode()

    before, lead = start.encode() + saved(BEFORE), saved("---\n# Source: web.yaml\napiVersion:")
    assert inject_bytes(before + saved(AFTER)) == before + saved(AFTER)
    once = inject_bytes(before + saved(f"---\n# Source: web.yaml\n{WEB}{AFTER}"))
    assert once.startswith(before) and once.endswith(saved(AFTER)) and lead in once
    assert once.count(b"\n") == once.count(line_end.encode()) and b"initContainers" in once
    assert inject_bytes(once) == once
    assert inject_bytes(b"") == b""


def test_json_and_lists_stay_what_they_are():
    other = '{ "apiVersion": "v1",\n  "kind": "Service" }\n'
    once = inject_text(other + json.dumps(deployment(), indent=1) + "\n" + other)
    assert once.startswith(other) and once.endswith(other) and inject_text(once) == once
    assert json.loads(once.replace(other, ""))["items"] == inject(deployment())

    items = [json.loads(other), deployment()]
    (listed,) = inject({"apiVersion": "v1", "kind": "List", "items": items})
    assert listed["items"] == inject(*items)
    assert inject(listed) == [listed]


def test_a_second_run_follows_edits_as_a_first_would():
    plain = deployment({"notify": HUP, "check": ["nginx", "-t"]}, [CONFIG, CERTS])
    plain["spec"]["template"]["spec"].update(serviceAccountName="default")
    for container in plain["spec"]["template"]["spec"]["containers"]:
        for mount in container["volumeMounts"]:
            mount["readOnly"] = True

    def annotate(changes):
        def edit(template):
            wanted = template["metadata"]["annotations"] | changes
            template["metadata"]["annotations"] = {k: v for k, v in wanted.items() if v}

        return edit

    fewer = {"hotconf/notify": None, "hotconf/check": None}
    edits = [
        annotate({"hotconf/notify": "http://127.0.0.1:80/reload"}),
        annotate({"hotconf/live-volumes": "certs", **fewer}),
        annotate({"hotconf/live-volumes": None, **fewer}),
        lambda template: template["spec"]["containers"][0].update(image="nginx:2"),
        lambda template: template["spec"].update(serviceAccountName="mine"),
    ]
    once = inject(plain)
    for edit in edits:
        injected, fresh = copy.deepcopy(once), copy.deepcopy(plain)
        for workload in (injected[-1], fresh):
            edit(workload["spec"]["template"])
        again, first = inject(*injected, image="new:2"), inject(fresh, image="new:2")
        for objects in (again, first):
            objects[-1]["spec"]["template"]["metadata"].setdefault("annotations", {})
        assert again == first != once


def test_a_new_agent_file_is_a_new_pod_template():
    names = set()
    for path in ("a", "b"):
        objects = inject(deployment({"notify": f"http://127.0.0.1/{path}"}))
        name = of_kind(objects, "ConfigMap")[0]["metadata"]["name"]
        assert {"name": name} in [v.get("configMap") for v in pod_spec(objects)["volumes"]]
        names.add(name)
    assert len(names) == 2


def test_what_a_workload_has_made_is_left_alone():
    made = deployment() | {"kind": "ReplicaSet"}
    made["metadata"]["ownerReferences"] = [{"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}]
    assert inject(made) == [made]
    made["metadata"]["ownerReferences"] = [{"apiVersion": "example.com/v1", "kind": "Shop", "name": "web"}]
    assert inject(made) != [made]


def test_a_key_that_kubectl_would_let_a_later_merge_replace_is_refused():
    text = yaml.safe_dump(deployment())
    image = "image: nginx:1\n"
    assert "nginx:1" in inject_text(text.replace(image, f"<<: {{image: base}}\n        {image}"))
    merged_last = text.replace(image, f"{image}        <<: {{image: base}}\n")
    assert '"image" is given twice' in hotconf("inject", "--image", "x", stdin=merged_last, code=1).stderr


def mounting(**mount):
    return {"volumeMounts": [{"name": "config", "mountPath": "/etc/a", **mount}]}


TOKEN = {"name": "token", "projected": {"sources": [{"serviceAccountToken": {"path": "t"}}]}}
SECOND = {"name": "second", "image": "b", **mounting()}
ITEMS = [{"key": "a", "path": "x"}, {"key": "b", "path": "./x"}]
TWICE = {"name": "a", "configMap": {"name": "a", "items": ITEMS}}
MISPLACED = deployment()
MISPLACED["metadata"]["annotations"] = MISPLACED["spec"]["template"]["metadata"].pop("annotations")
HALF_MISPLACED = deployment()
HALF_MISPLACED["metadata"]["annotations"] = {"hotconf/notify": HUP}
CROWDED = deployment({"check": ["true"]})
CROWDED["spec"]["template"]["spec"]["containers"].append(SECOND)

MISTAKES = {
    "subPath": deployment(container=mounting(subPath="a")),
    'subPath in the container "second"': deployment(
        initContainers=[{**SECOND, **mounting(subPathExpr="$(A)")}]
    ),
    "which are: config": deployment({"live-volumes": "confg"}),
    "must name the volumes": deployment({"live-volumes": " , "}),
    "not a configMap": deployment(volumes=[{"name": "a", "emptyDir": {}}]),
    "mounted by no container": deployment(container={"volumeMounts": []}),
    "move this source": deployment(volumes=[TOKEN]),
    "an earlier item": deployment(volumes=[TWICE]),
    "hotconf/notify: must be a URL": deployment({"notify": "signal:HUP"}),
    "hotconf/notify.signal": deployment({"notify": "signal:HOP:nginx"}),
    "hotconf/check: must be a list": deployment({"check": "nginx -t"}, [CONFIG, CERTS]),
    "hotconf/check: ": deployment({"check": "[nginx"}),
    "hotconf/verify.timeout": deployment({"verify": {"url": "http://a/", "timeout": "soon"}}),
    "{mark}": deployment({"verify": {"url": "http://a/", "contains": "{mark}"}}),
    "hotconf/rollout.waves": deployment({"rollout": {"waves": [{"percent": 5}]}}),
    "wait for a pass": deployment({"rollout": WAVES, "notify": HUP}),
    "give it with -n": deployment({"rollout": WAVES, "check": ["true"]}),
    "nearest is hotconf/notify": deployment({"notfy": HUP}),
    "live-volumes: belongs on the pod template": MISPLACED,
    "notify: belongs on the pod template": HALF_MISPLACED,
    "hostPID": deployment({"notify": HUP}, hostPID=True),
    "shareProcessNamespace": deployment({"notify": HUP}, shareProcessNamespace=False),
    "hotconf/container": CROWDED,
    "hotconf/port": deployment({"port": "8080"}, container={"ports": [{"containerPort": 8080}]}),
    "hotconf/injected": deployment({"injected": "[]"}),
    "spec.containers": deployment(containers="none"),
}


def refusal(*objects, flags=()):
    text = yaml.safe_dump_all(objects)
    done = hotconf("inject", "--image", IMAGE, *flags, stdin=text, code=1)
    assert done.stdout == ""
    return done.stderr


@pytest.mark.parametrize("said", MISTAKES)
def test_a_mistake_is_refused_by_the_name_of_its_workload(said):
    good = deployment()
    good["metadata"]["name"] = "good"
    errors = refusal(good, MISTAKES[said]).splitlines()
    assert sum(said in error for error in errors) == 1
    assert all("Deployment web: " in error for error in errors)


def test_broken_yaml_is_refused_with_its_line():
    done = hotconf("inject", "--image", IMAGE, stdin="a: 1\n---\nb: 1\n\tc: 2\n", code=1)
    assert done.stdout == "" and "standard input:4" in done.stderr


def test_another_kind_is_left_as_it_is_with_a_warning():
    text = yaml.safe_dump({**deployment(), "apiVersion": "example.com/v1"})
    done = hotconf("inject", "--image", IMAGE, stdin=text)
    assert done.stdout == text and "warning" in done.stderr


def account(name, **more):
    return {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": name}, **more}


def binding(name):
    subjects = [{"kind": "ServiceAccount", "name": name}]
    return {"kind": "RoleBinding", "subjects": subjects, "roleRef": {"kind": "Role", "name": "own"}}


def role(resource):
    return {"kind": "Role", "metadata": {"name": "own"}, "rules": [{"resources": [resource]}]}


def test_the_default_account_gains_nothing_and_only_the_sidecar_has_a_token():
    pulls = [{"name": "registry"}]
    objects = inject(account("default", imagePullSecrets=pulls), deployment())
    spec, made = pod_spec(objects), of_kind(objects, "ServiceAccount")[1]
    assert of_kind(objects, "RoleBinding")[0]["subjects"][0]["name"] == spec["serviceAccountName"]
    assert made["metadata"]["name"] == spec["serviceAccountName"] != "default"
    assert made["imagePullSecrets"] == pulls
    assert spec["automountServiceAccountToken"] is False
    assert spec["containers"][0]["volumeMounts"] == [
        {"name": "config", "mountPath": "/etc/config", "readOnly": True}
    ]
    assert "an account of its own" in refusal(binding("default"), deployment())
    assert "rename that" in refusal(account(spec["serviceAccountName"]), deployment())


def test_a_pod_is_told_what_it_loses_with_the_default_account():
    def losses(*objects):
        said = hotconf("inject", "--image", IMAGE, stdin=yaml.safe_dump_all(objects)).stderr
        return {loss for loss in ("token", "imagePullSecrets") if loss in said}

    tokenless, pulls = {"automountServiceAccountToken": False}, [{"name": "registry"}]
    assert losses(deployment()) == {"token", "imagePullSecrets"}
    assert losses(deployment(imagePullSecrets=[], **tokenless)) == {"imagePullSecrets"}
    assert losses(deployment(imagePullSecrets=pulls)) == {"token"}
    assert not losses(deployment(imagePullSecrets=pulls, **tokenless))
    assert not losses(account("default", **tokenless), deployment())
    assert not losses(binding("default"), deployment(imagePullSecrets=pulls, **tokenless))
    assert "an account of its own" in refusal(deployment(automountServiceAccountToken=True))


def test_a_named_account_stays_and_a_token_in_the_program_is_pointed_out():
    for mounts, warned in ((True, True), (False, False)):
        workload = deployment(serviceAccountName="web", automountServiceAccountToken=mounts)
        done = hotconf("inject", "--image", IMAGE, stdin=yaml.safe_dump(workload))
        objects = list(yaml.safe_load_all(done.stdout))
        assert ("gains the sidecar's rights" in done.stderr) == warned
        assert pod_spec(objects)["automountServiceAccountToken"] == mounts
        assert not of_kind(objects, "ServiceAccount")


def test_a_rollout_confines_no_account_that_may_need_other_leases():
    paced = deployment({"rollout": WAVES, "check": ["true"]}, serviceAccountName="web")
    flags, second = ["-n", "shop"], {**paced, "metadata": {"name": "second"}}
    for others in ([binding("web")], [binding("web"), role("leases")], [second]):
        assert "no other Lease" in refusal(*others, paced, flags=flags)
    assert of_kind(inject(binding("web"), role("pods"), paced, flags=flags), "Policy")


PRIVATE = {"name": "certs", "secret": {"secretName": "web", "defaultMode": 0o400}}
USERS = {  # The sidecar's image, user and added capabilities.
    "nothing": (deployment(), (IMAGE, None, None)),
    "not root for nothing": (deployment(securityContext={"runAsUser": 0}), (IMAGE, 65532, None)),
    "signal": (
        deployment({"notify": HUP}, container={"securityContext": {"runAsUser": 101}}),
        (IMAGE, 101, None),
    ),
    "signal to the image's user": (deployment({"notify": HUP}), ("nginx:1", None, ["KILL"])),
    "private files": (deployment(volumes=[PRIVATE]), ("nginx:1", None, None)),
    "private files and a group": (
        deployment(volumes=[PRIVATE], securityContext={"fsGroup": 5}),
        (IMAGE, None, None),
    ),
}


@pytest.mark.parametrize("case", USERS)
def test_the_sidecar_is_as_like_the_program_as_it_must_be(case):
    workload, wanted = USERS[case]
    container = sidecar(inject(workload))
    security = container["securityContext"]
    added = security["capabilities"].get("add")
    assert (container["image"], security.get("runAsUser"), added) == wanted


def test_a_check_gets_the_programs_surroundings_but_not_its_cluster():
    own = {
        "env": [{"name": "A", "value": "1"}, {"name": "KUBECONFIG", "value": "/elsewhere"}],
        "envFrom": [{"secretRef": {"name": "env"}}],
        "securityContext": {"runAsUser": 7},
    }
    workload = deployment({"check": ["/bin/main", "-t"]}, container=own)
    workload["spec"]["template"]["spec"]["containers"].insert(0, SECOND)
    container = sidecar(inject(workload))
    variables = [(variable["name"], variable.get("value")) for variable in container["env"]]
    assert ("A", "1") in variables and ("KUBECONFIG", "/elsewhere") not in variables
    assert (container["image"], container["envFrom"]) == ("nginx:1", own["envFrom"])
    assert container["securityContext"] == own["securityContext"]
    assert {"name": "config", "mountPath": "/etc/config"} in container["volumeMounts"]


def test_the_sidecar_starts_just_before_the_first_reader():
    inits = [{"name": "network", "image": "a"}, SECOND]
    containers = pod_spec(inject(deployment(initContainers=inits)))["initContainers"]
    assert [container["name"] for container in containers] == ["network", "hotconf", "second"]


def test_the_sidecar_takes_no_port_that_may_be_in_use():
    objects = inject(deployment(container={"args": ["--listen=:9533"]}))
    assert sidecar(objects)["ports"][0]["containerPort"] == 9534 and ":9534" in agent_text(objects)
    objects = inject(deployment(hostNetwork=True))
    assert "ports" not in sidecar(objects) and "metrics" not in agent_text(objects)


def test_a_hooks_companions_are_earlier_hooks():
    workload = deployment()
    hook = {"helm.sh/hook": "pre-install", "helm.sh/hook-weight": "3"}
    workload["metadata"]["annotations"] = hook
    for companion in inject(workload)[:-1]:
        assert [companion["metadata"]["annotations"][key] for key in hook] == ["pre-install", "2"]
