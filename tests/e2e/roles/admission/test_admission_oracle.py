"""hotconf behind one API server must do as the built-in plugin does in another."""

import collections
import json
import random

from harness import free_address, replace_file, wait_for
from support.admission import DEFAULTS, WHITELIST, configuration, dry_run, pod, register

PODS = 1000
NAMESPACES = 60
# What an ordinary pod gets without asking.
STOCK = [
    {"key": "node.kubernetes.io/not-ready", "operator": "Exists", "effect": "NoExecute"},
    {"key": "node.kubernetes.io/unreachable", "operator": "Exists", "effect": "NoExecute"},
    {"key": "node.kubernetes.io/memory-pressure", "operator": "Exists", "effect": "NoSchedule"},
]
CLUSTER_LISTS = configuration(
    default=[{"key": "a", "operator": "Equal", "value": "1", "effect": "NoSchedule"}],
    whitelist=[*STOCK, {"key": "a", "operator": "Exists"}, {"key": "b", "value": "1"}],
)


def random_toleration(rng):
    """From so few values that one often covers another."""
    key = rng.choice(["a", "a", "a", "b", "b", "b", "", STOCK[2]["key"]])
    operator = rng.choice(["Exists", "Equal", ""]) if key else "Exists"
    effect = rng.choice(["", "NoSchedule", "PreferNoSchedule", "NoExecute", "NoExecute"])
    value = "" if operator == "Exists" else rng.choice(["", "1", "1", "2"])
    fields = {"key": key, "operator": operator, "value": value, "effect": effect}
    toleration = {name: text for name, text in fields.items() if text}
    if effect == "NoExecute" and rng.random() < 0.6:
        toleration["tolerationSeconds"] = rng.choice([0, 10, 300, 600])
    return toleration


def random_annotation(rng, base):
    kind = rng.random()
    if kind < 0.15:
        return rng.choice(["", "[]", "null"])
    if kind < 0.22:
        return rng.choice([" ", "{}", "- key: a", '[{"key": 1}]', '[{"tolerationSeconds": 1.5}]'])
    items = [random_toleration(rng) for _ in range(rng.randint(1, 5))] + base
    if kind < 0.35:
        items = [{"other": 1, **{k.upper(): v for k, v in item.items()}} for item in items]
    return json.dumps([*items, None] if kind > 0.95 else items)


def random_annotations(rng):
    annotations = {}
    if rng.random() < 0.6:
        annotations[DEFAULTS] = random_annotation(rng, [])
    if rng.random() < 0.7:
        wide = [{"key": key, "operator": "Exists"} for key in "ab" if rng.random() < 0.6]
        annotations[WHITELIST] = random_annotation(rng, STOCK[: rng.choice([2, 3, 3, 3])] + wide)
    return annotations


def random_pod(rng, namespace):
    def resources():
        amounts = {rng.choice(["cpu", "memory", "ephemeral-storage"]): rng.choice(["0", "1"])}
        return rng.choice([{}, {"requests": amounts}, {"limits": amounts}])

    obj = pod(namespace, tolerations=[random_toleration(rng) for _ in range(rng.randint(0, 4))])
    spec = obj["spec"]
    spec["containers"][0]["resources"] = resources()
    if rng.random() < 0.2:
        spec["initContainers"] = [{"name": "init", "image": "none", "resources": resources()}]
    if rng.random() < 0.1:
        spec["resources"] = rng.choice([{}, {"requests": {"cpu": "2", "memory": "2"}}])
    if rng.random() < 0.1:
        obj["status"] = {"qosClass": rng.choice(["BestEffort", "Burstable"])}
    return obj


def outcome(plane, obj, by_plugin):
    """The verdict, and the tolerations or the reason. The plugin refuses with a 500."""
    status, reply = dry_run(plane, obj)
    if status == 201:
        return "admitted", reply["spec"]["tolerations"]
    if status == 422:
        return "invalid", reply["message"]
    assert by_plugin or "denied the request" in reply["message"], reply
    message = reply["message"].split("denied the request: ")[-1]
    if "conflict with its" in message:
        assert status == (500 if by_plugin else 403)
        return f"against the {message.split()[-2]} whitelist", message
    assert status == 500, reply
    return "unreadable annotation", None


def test_1000_random_pods_fare_as_under_the_built_in_plugin(
    start_agent, make_plane, plane, namespace, tmp_path
):
    plugins = [{"name": "PodTolerationRestriction", "configuration": json.loads(CLUSTER_LISTS)}]
    header = {"apiVersion": "apiserver.config.k8s.io/v1", "kind": "AdmissionConfiguration"}
    file = replace_file(tmp_path / "admission.json", json.dumps({**header, "plugins": plugins}))
    oracle = make_plane(
        "--enable-admission-plugins=PodTolerationRestriction",
        f"--admission-control-config-file={file}",
    )
    address = free_address()
    plane.config_map(namespace, "lists", {"tolerations.yaml": CLUSTER_LISTS})
    start_agent(
        {
            "kubernetes": plane.settings(namespace),
            "sources": [{"configMap": {"name": "lists"}}],
            "admission": {"listen": address, "tls": plane.ca.listener_tls()},
        }
    )
    labels = register(plane, address, home=namespace)
    probe = pod(plane.namespace(labels=labels), tolerations=[{"key": "c", "operator": "Exists"}])
    wait_for(lambda: dry_run(plane, probe)[0] == 403, "the webhooks to be called")

    rng = random.Random(1)
    annotated = {}
    for _ in range(NAMESPACES):
        annotations = random_annotations(rng)
        name = plane.namespace(labels=labels, annotations=annotations)
        annotated[oracle.namespace(name, annotations=annotations)] = annotations

    seen = collections.Counter()
    for _ in range(PODS):
        name = rng.choice(list(annotated))
        obj = random_pod(rng, name)
        expected = outcome(oracle, obj, by_plugin=True)
        assert outcome(plane, obj, by_plugin=False) == expected, (annotated[name], obj)
        seen[expected[0]] += 1
        if expected[0] == "admitted":
            seen["lost one"] += any(own not in expected[1] for own in obj["spec"]["tolerations"])
    print(dict(seen))
    refusals = [f"against the {scope} whitelist" for scope in ("namespace", "cluster")]
    for kind in ["admitted", "lost one", "unreadable annotation", *refusals]:
        assert seen[kind] >= 25, seen
