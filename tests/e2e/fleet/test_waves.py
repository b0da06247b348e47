"""Fleets: no files change beyond the first wave, or its one stand-in, without a pass."""

import collections
import hashlib
import json
import re
from datetime import UTC, datetime

import pytest

from harness import hotconf, replace_file, wait_for
from support.fleet import CANARY, NEVER, SOON, paced, rollout, wait_problem, wait_rollout, wait_running
from support.outputs import visible

AUDIT_POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "omitStages": ["RequestReceived"],
    "rules": [{"level": "Metadata", "userGroups": ["system:serviceaccounts"], "verbs": ["create", "update", "patch", "delete"]}],
}


def percentile(node):
    return int(hashlib.sha256(node.encode()).hexdigest()[:8], 16) % 100


def who_has_what(fleet):
    return collections.Counter((agent["state"], agent["inForce"]) for agent in fleet.report()["agents"])


def test_30_agents_take_a_good_edit_in_waves_stop_a_bad_one_and_go_back(make_plane, make_fleet, tmp_path):
    replace_file(tmp_path / "audit.json", json.dumps(AUDIT_POLICY))
    fleet = make_fleet(make_plane(f"--audit-policy-file={tmp_path}/audit.json", f"--audit-log-path={tmp_path}/audit.log"))
    fleet.sources = [paced([CANARY, {"percent": 40, "after": "2s"}, {"after": "4s", "verified": 3}])]
    agents = fleet.start("canary-1", "canary-2", *(f"n{i}" for i in range(28)))

    def writes():
        fleet.command("rollout", "status", "--watch")
        events = map(json.loads, (tmp_path / "audit.log").read_text().splitlines())
        return collections.Counter(e["objectRef"].get("name", "") for e in events if e["responseStatus"]["code"] < 300)

    before = writes()
    agents[5].restart()
    assert writes() == before
    edited = datetime.now(UTC)
    second = fleet.edit(a="v2")
    assert fleet.wait(second, "--delivered").stdout == "30 of 30 pods have it\n"
    for index, agent in enumerate(agents):
        wave = 1 if index < 2 else 2 if percentile(agent.node) < 40 else 3
        assert rollout(agent)["wave"] == wave
        taken = datetime.fromisoformat(agent.get("/v1/history")["attempts"][-1]["time"])
        assert (taken - edited).total_seconds() >= 2 * (wave - 1) - 0.001
    fleet.wait_good(second)
    cost = writes() - before
    print(cost)
    assert cost.pop("hotconf-rollout") <= 6  # Its beginning, three passes, and its end.
    assert max(cost.values()) <= 3

    fleet.wait_halt(fleet.edit(a="bad"))
    agents.append(fleet.add("new"))
    wait_for(lambda: who_has_what(fleet) == {("halted", second): 31}, "all to report the halt")
    assert not any(agent.program.ever_had("bad") for agent in agents[2:])

    fleet.command("rollout", "undo", "--to", fleet.first)
    wait_running(*agents, a="v1")
    assert fleet.plane.get(f"/api/v1/namespaces/{fleet.namespace}/configmaps/app")["data"] == {"a": "bad"}
    wait_for(lambda: who_has_what(fleet) == {("halted", fleet.first): 31}, "all to report the undo")


@pytest.mark.parametrize("canary_is", ["down", "absent", "hiding the edit"])
def test_with_no_canary_one_node_goes_first(fleet, tmp_path, canary_is):
    if canary_is == "hiding the edit":
        replace_file(tmp_path / "own.yaml", "a: own\n")
        fleet.sources.append({"file": "own.yaml", "when": CANARY})
    rest = fleet.start("a", "b", "c")
    if canary_is != "absent":
        canary = fleet.add("canary")
    if canary_is == "down":
        canary.stop()
    fleet.wait_halt(fleet.edit(a="bad"))
    wait_running(*rest, a="v1")
    assert sum(agent.program.ever_had("bad") for agent in rest) == 1
    fleet.edit(a="v2")
    wait_running(*rest, a="v2")


@pytest.mark.parametrize("replaced", [False, True])
def test_a_later_wave_waits_for_a_canary_that_has_begun(fleet, replaced):
    (rest,) = fleet.start("rest")
    fleet.output = {"verify": {"exec": ["sh", "-c", '! grep -q bad "$HOTCONF_DIR/a"'], "timeout": "1h"}}
    canary = fleet.add("canary")
    fleet.edit(a="bad")
    wait_running(canary, a="bad")
    if replaced:
        fleet.remove(canary)
        canary = fleet.add("canary", wait="ready")
    wait_problem(rest, "is overdue: a change waits for passes")
    assert 'hotconf_rollout_overdue{source="app"} 1' in rest.request("GET", "/metrics").text
    assert "rollout overdue" in rest.cli("status").stdout
    assert rest.program.had == [{"a": "v1"}]
    fleet.edit(a="v2")
    wait_running(canary, rest, a="v2")
    assert not rollout(rest)["overdue"]


@pytest.mark.parametrize("content", ["bad", "v2"])
def test_a_canary_that_never_comes_up_on_its_first_content_learns_whether_that_is_the_cause(fleet, tmp_path, content):
    (rest,) = fleet.start("rest")
    fleet.command("rollout", "pause")
    digest = fleet.edit(a=content)
    wait_rollout(rest, "waiting")
    rest.stop()
    fleet.command("rollout", "resume")
    (tmp_path / "down").touch()
    probe = ["sh", "-c", '[ ! -e down ] && ! grep -q bad "$HOTCONF_DIR/a"']
    fleet.output = {"verify": {"exec": probe, "timeout": "500ms", "interval": "100ms", "probeTimeout": "1m"}}
    canary = fleet.add("canary", wait="ready")
    wait_for(lambda: canary.program.had == [{"a": content}, {"a": "v1"}], "the last good content to be tried")
    assert fleet.halted() == set()
    (tmp_path / "down").unlink()
    rest.start()
    if content == "bad":
        fleet.wait_halt(digest)
    wait_running(canary, rest, a="v1" if content == "bad" else content)
    assert not rest.program.ever_had("bad")


def test_a_node_that_missed_a_rollout_catches_up_during_a_halt(fleet):
    canary, away = fleet.start("canary", "away")
    away.stop()
    fleet.wait_good(fleet.edit(a="v2"))
    fleet.wait_halt(fleet.edit(a="bad"))
    away.start()
    wait_running(canary, away, a="v2")
    assert away.program.had == [{"a": "v1"}, {"a": "v2"}]


def test_a_pass_carries_over_and_files_that_stay_need_none(fleet):
    fleet.sources = [paced([CANARY, {"after": "2s", "verified": 2}])]
    fleet.output = {"keys": ["a"]}
    *canaries, rest = fleet.start("canary-1", "canary-2", "rest")
    fleet.edit(a="v2")
    wait_running(*canaries, a="v2")
    wait_rollout(rest, "waiting")
    fleet.edit(a="v2", note="1")
    wait_running(rest, a="v2")
    for canary in canaries:
        canary.stop()
    fleet.edit(a="v2", note="2")
    rest.wait_values({"note": "2"})


def test_a_node_that_waits_or_has_it_all_is_idle(fleet):
    fleet.sources = [paced(NEVER)]
    agents = fleet.start("canary", "rest")
    fleet.edit(a="v2")
    wait_for(lambda: {state for state, _ in who_has_what(fleet)} == {"current", "waiting"}, "the reports")
    for agent in agents:
        verdicts = re.search(r'hotconf_reloads_total{result="unchanged"} (\d+)', agent.request("GET", "/metrics").text)
        assert int(verdicts[1]) < 10


def test_a_new_pod_takes_what_its_wave_has(fleet):
    fleet.sources = [paced(NEVER)]
    (canary,) = fleet.start("canary")
    fleet.edit(a="v2")
    wait_running(canary, a="v2")
    late, early = fleet.add("rest"), fleet.add("canary-2")
    assert (late.program.had, early.program.had) == ([{"a": "v1"}], [{"a": "v2"}])
    wait_rollout(late, "waiting")


def test_a_revision_that_is_not_what_its_name_says_is_not_taken(fleet):
    canary, rest = fleet.start("canary", "rest")
    fleet.wait_halt(fleet.edit(a="bad"))
    (revision,) = fleet.plane.get(fleet.revisions)["items"]
    fleet.plane.delete(f"{fleet.revisions}/{revision['metadata']['name']}")
    revision["metadata"] = {key: revision["metadata"][key] for key in ("name", "namespace", "labels")}
    revision["data"]["data"] = {"a": "forged"}
    fleet.plane.call("POST", fleet.revisions, revision)
    new = fleet.add("new", wait="live")
    wait_problem(new, "halted by")
    assert (new.status()["ready"], visible(new.live)) == (False, {})


def test_only_so_many_revisions_are_kept(fleet):
    fleet.settings = {"rollouts": {"revisions": 2}}
    fleet.sources = [paced([{}])]
    fleet.start("a")
    for text in ("v2", "v3", "v4"):
        fleet.wait_good(fleet.edit(a=text))
    wait_for(lambda: sorted(r["data"]["data"]["a"] for r in fleet.plane.get(fleet.revisions)["items"]) == ["v3", "v4"], "the old ones to go")


def test_steady_edits_that_starve_a_wave_show(fleet):
    fleet.sources = [paced([CANARY, {"after": "3s"}])]
    (rest,) = fleet.start("rest")
    edits = iter(range(2, 10_000))
    wait_for(lambda: fleet.edit(a=f"v{next(edits)}") and "a whole schedule behind" in json.dumps(rest.status()["problems"]), "the problem")
    rest.wait_status(lambda status: not status["degraded"])


def test_pause_stops_the_waves_and_undo_lasts_until_the_source_changes(fleet):
    canary, rest = fleet.start("canary", "rest")
    fleet.command("rollout", "pause", "--source", "app")
    second = fleet.edit(a="v2")
    for agent in (canary, rest):
        wait_rollout(agent, "waiting", "rollout resume")
    assert "timed out" in fleet.command("rollout", "status", "--watch", "--timeout", "0s", code=1).stderr
    fleet.command("rollout", "resume")
    fleet.wait_good(second)
    wait_running(canary, rest, a="v2")

    fleet.command("rollout", "undo")
    wait_running(canary, rest, fleet.add("new"), a="v1")
    assert "not what the source has" in fleet.command("rollout", "status", "--watch").stdout
    fleet.edit(a="v3")
    wait_running(canary, rest, a="v3")
    fleet.edit(a="v2")
    wait_running(canary, rest, a="v2")


def test_a_relabel_is_no_rollout(fleet):
    fleet.edit("base", b="1")
    gpu = {"nodeSelector": {"matchLabels": {"gpu": "yes"}}}
    fleet.sources = [{**paced(NEVER), "when": gpu}, {"configMap": {"name": "base"}}]
    rest = fleet.add("rest")
    for label, files in (("yes", {"a": "v1", "b": "1"}), (None, {"b": "1"})) * 2:
        fleet.plane.patch(f"/api/v1/nodes/{rest.node}", {"metadata": {"labels": {"gpu": label}}})
        wait_running(rest, **files)
    assert rest.status()["sources"][0]["state"] == "excluded"


def test_outputs_that_can_give_no_pass_are_a_problem_unless_waves_go_by_the_clock(fleet):
    fleet.output = {"notify": None, "verify": None}
    wait_problem(fleet.add("canary"), "no output can give the pass")
    fleet.sources = [paced([CANARY, {**SOON[1], "verified": 0}])]
    rest = fleet.add("rest")
    fleet.edit(a="v2")
    rest.wait_values({"a": "v2"})
    assert not rest.status()["degraded"]


def test_status_knows_a_place_that_does_not_exist(plane):
    done = hotconf("rollout", "status", "-n", "nosuch", "--kubeconfig", plane.kubeconfig, code=1)
    assert "no such Lease" in done.stderr


def test_a_revision_is_read_as_an_admission_policy_reads_it(fleet):
    fleet.sources = [paced(NEVER)]
    fleet.remove(*fleet.start("rest"))
    fleet.plane.delete(f"{fleet.leases}/hotconf-rollout")
    (revision,) = fleet.plane.get(fleet.revisions)["items"]
    labels = revision["metadata"]["labels"]

    def name_of(text):
        fields = [labels["hotconf/source"], "text", "a", hashlib.sha256(text.encode()).hexdigest()]
        return "hotconf-" + hashlib.sha256("".join(f"{len(f)}:{f}" for f in fields).encode()).hexdigest()[-32:]

    assert revision["metadata"]["name"] == name_of("v1")
    revision |= {"metadata": {"name": name_of("forged"), "labels": labels}, "revision": revision["revision"] + 1}
    repeated = json.dumps(revision).replace('"data": {"a"', '"data": {"a": "forged"}, "data": {"a"')
    fleet.plane.call("POST", fleet.revisions, repeated.encode())
    assert fleet.add("new").program.had == [{"a": "v1"}]
