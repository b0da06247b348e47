"""`placement explain` and `pod explain`."""

import json
import re
import shlex

import pytest
import yaml

from harness import ROOT, hotconf
from support.debugger import EXAMPLES, VECTORS, example, expected_reply, without_reasons

PLACEMENT = "placement explain --placement clusters/web.yaml --objects clusters/hub.yaml"
POD = "pod explain --pod pods/pod.yaml --nodes pods/nodes.yaml --policy pods/extender.yaml"


def explain(command, *more, **options):
    return hotconf(*command.split(), *more, cwd=EXAMPLES, **options)


@pytest.mark.parametrize("vector", VECTORS, ids=lambda vector: vector["name"])
def test_vector(vector, tmp_path):
    (tmp_path / "placement").write_text(yaml.safe_dump(vector["placement"]))
    expected = expected_reply(vector)
    as_list = json.dumps({"apiVersion": "v1", "kind": "List", "items": vector["objects"]})
    for objects in (as_list, yaml.safe_dump_all(vector["objects"])):
        done = hotconf(
            *("placement", "explain", "--placement", tmp_path / "placement", "--objects", "-"),
            *("--now", vector["now"], "-o", "json"),
            stdin=objects,
            code=1 if "error" in expected else 0,
        )
        reply = json.loads(done.stdout)
        assert without_reasons(reply) == expected
    if "error" not in expected:
        filtered = [r for r in reply.get("rejectedClusters", []) if r["stage"] != "ClusterSet"]
        accounted = [r["clusterName"] for r in filtered + reply.get("aggregatedScores", [])]
        assert sorted(accounted) == vector["expected"]["candidates"]


@pytest.mark.sanitize
def test_the_manual_shows_what_the_commands_print():
    manual = (ROOT / "docs/debugger.md").read_text()
    sessions = re.findall(r"```console\n\$ hotconf (.*?[^\\])\n(.*?)```", manual, re.DOTALL)
    assert {command.split()[0] for command, _ in sessions} == {"placement", "pod"}
    for command, shown in sessions:
        assert hotconf(*shlex.split(command.replace("\\\n", "")), cwd=EXAMPLES).stdout == shown


def test_against_lists_changes_for_programs():
    edited = PLACEMENT.replace("web.yaml", "web-edited.yaml")
    reply = json.loads(explain(edited, "--against", "clusters/web.yaml", "-o", "json").stdout)
    verdicts = {
        change["clusterName"]: (change["before"]["verdict"], change["after"]["verdict"])
        for change in reply["changes"]
    }
    assert verdicts["lima"] == ("rejected", "selected")
    assert verdicts["oslo"] == ("selected", "spare")

    edited = POD.replace("extender.yaml", "extender-edited.yaml") + " --metrics pods/metrics.yaml"
    reply = json.loads(explain(edited, "--against", "pods/extender.yaml", "-o", "json").stdout)
    assert [(c["name"], c["after"]["passes"]) for c in reply["changes"]] == [("node-a", False)]

    assert "nothing changes" in explain(POD, "--against", "pods/extender.yaml").stdout


def test_a_namespace_can_come_from_the_command_line():
    placement = example("clusters/web.yaml")[0]
    del placement["metadata"]["namespace"]
    command, text = PLACEMENT.replace("clusters/web.yaml", "-"), yaml.safe_dump(placement)
    assert "pass --namespace" in explain(command, stdin=text, code=1).stderr
    assert explain(command, "-n", "shop", stdin=text).stdout == explain(PLACEMENT).stdout


def test_policies_can_come_in_their_config_map():
    data = {"extender.yaml": (EXAMPLES / "pods/extender.yaml").read_text()}
    text = yaml.safe_dump({"apiVersion": "v1", "kind": "ConfigMap", "data": data})
    command = POD.replace("pods/extender.yaml", "-")
    assert explain(command, stdin=text).stdout == explain(POD).stdout


def test_missing_metrics_are_pointed_out():
    assert "no node has a value for cpu_temp" in explain(POD).stderr
    misnamed = explain(f"{POD} --metrics -", stdin='{"cpu_temp": {"node-a:9100": 90}}')
    assert "no node has a value for cpu_temp" in misnamed.stderr


@pytest.mark.parametrize(
    ("command", "stdin", "code", "message"),
    [
        (PLACEMENT + " --now noon", "", 2, "--now: must be a time"),
        (PLACEMENT + " --max-file-bytes lots", "", 2, "--max-file-bytes"),
        (PLACEMENT + " --max-file-bytes 1Ki", "", 1, "hub.yaml: is larger than the limit of 1024"),
        (PLACEMENT + " --objects absent.yaml", "", 1, "absent.yaml"),
        (PLACEMENT.replace("web", "hub"), "", 1, "must hold one Placement, but holds 0"),
        (
            PLACEMENT + " --objects -",
            "kind: ManagedCluster\nmetadata: {name: x}\nspec:\n  taints: [{timeAdded: noon}]",
            1,
            ":4: spec.taints[0].timeAdded: must be a time",
        ),
        (POD.replace("pods/nodes", "pods/pod"), "", 1, "pod.yaml: holds no Node"),
        (POD + " --against pods/pod.yaml", "", 1, "pods/pod.yaml:2: "),
        (POD + " --metrics -", "cpu_temp: {node-a: warm}", 1, ":1: cpu_temp.node-a: "),
    ],
)
def test_bad_input_is_named(command, stdin, code, message):
    assert message in explain(command, stdin=stdin, code=code).stderr
