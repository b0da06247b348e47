"""Fleets: halted content reaches no node, and is taken back, whatever is replaced or deleted."""

import json

import pytest

from harness import hotconf, replace_file, wait_for
from support.fleet import CANARY, NEVER, SOON, paced, rollout, shipped_rights, wait_problem, wait_rollout, wait_running
from support.outputs import everything_said, visible

NOTHING_BAD = ["sh", "-c", '! grep -qs bad "$HOTCONF_DIR"/*']


def halt_it(fleet, *agents, **more):
    bad = fleet.edit(a="bad", **more)
    for agent in agents:
        assert wait_rollout(agent, "halted")["digest"] == bad
    return bad


def with_secret(fleet, waves=SOON):
    fleet.sources = [paced(waves, kind="secret")]
    fleet.plane.secret(fleet.namespace, "app", {"a": "v1"})
    return fleet.start("canary", "rest")


@pytest.mark.sanitize
@pytest.mark.parametrize("gate", ["verify", "check"])
@pytest.mark.parametrize("node", ["third", "canary"])
def test_a_new_pod_gets_the_last_good_content_and_then_the_revert(fleet, gate, node):
    fleet.output = {"check": NOTHING_BAD} if gate == "check" else {}
    canary, rest = fleet.start("canary", "rest")
    halt_it(fleet, canary, rest)
    assert canary.values() == {"a": "v1"}
    assert "halted by" in canary.cli("wait", "--delivered", code=1).stderr
    events = f"/apis/events.k8s.io/v1/namespaces/{fleet.namespace}/events"
    wait_for(lambda: [e for e in fleet.plane.get(events)["items"] if e["reason"] == "RolloutHalted"], "the Event")
    if node == "canary":
        fleet.remove(canary)
    new = fleet.add(node)
    assert new.program.had == [{"a": "v1"}] == rest.program.had
    fleet.command("rollout", "status", code=1)
    fleet.edit(a="v1")
    new.wait_status(lambda status: not status["degraded"])
    assert "no longer binds" in wait_for(lambda: (d := fleet.command("rollout", "status", code=None)).returncode == 0 and d.stdout, "calm")


def test_with_no_revision_a_new_pod_waits_for_content_that_has_passed(fleet):
    canary, rest = with_secret(fleet, NEVER)
    fleet.plane.secret(fleet.namespace, "app", {"a": "bad"})
    wait_rollout(rest, "halted")
    new = fleet.add("third", wait="live")
    wait_problem(new, "halted by")
    assert (new.status()["ready"], visible(new.live)) == (False, {})
    fleet.plane.secret(fleet.namespace, "app", {"a": "correct-horse"})
    wait_running(canary, new, a="correct-horse")
    assert visible(rest.live) == {"a": "v1"}
    assert "correct-horse" not in everything_said(new) + json.dumps(fleet.plane.get(fleet.leases))
    assert fleet.plane.get(fleet.revisions)["items"] == []


def test_an_edit_that_gives_the_same_files_is_halted_untried(fleet):
    fleet.output = {"keys": ["a"]}
    canary, rest = fleet.start("canary", "rest")
    halt_it(fleet, canary, rest, note="1")
    tries = len(canary.program.had)
    halt_it(fleet, canary, rest, note="2")
    assert (len(canary.program.had), rest.program.had) == (tries, [{"a": "v1"}])


@pytest.mark.parametrize("event", ["annotated", "restarted"])
def test_a_halted_secret_stays_halted(fleet, event):
    canary, rest = with_secret(fleet)
    fleet.plane.secret(fleet.namespace, "app", {"a": "bad"})
    digest = wait_rollout(rest, "halted")["digest"]
    if event == "annotated":
        stored = fleet.plane.secret(fleet.namespace, "app", {"a": "bad"}, annotations={"synced": "now"})
        rest.wait_status(lambda s: s["sources"][0]["objects"][0]["version"] == stored["metadata"]["resourceVersion"])
    else:
        rest.restart()
        wait_problem(rest, "persistSecrets")
    assert wait_rollout(rest, "halted")["digest"] == digest
    assert visible(rest.live) == {"a": "v1"}
    fleet.plane.secret(fleet.namespace, "app", {"a": "v2"})
    wait_running(canary, rest, a="v2")
    assert not rest.program.ever_had("bad")


@pytest.mark.parametrize("agents", ["running", "restarted"])
def test_a_deleted_lease_is_written_again(fleet, agents):
    canary, rest = fleet.start("canary", "rest")
    bad = halt_it(fleet, canary, rest)
    if agents == "restarted":
        canary.stop()
        rest.stop()
    fleet.plane.delete(f"{fleet.leases}/hotconf-rollout")
    new = fleet.add("third")
    if agents == "restarted":
        rest.start()
    fleet.wait_halt(bad)
    wait_rollout(rest, "halted")
    wait_rollout(new, "halted")
    assert rest.program.had == [{"a": "v1"}] == new.program.had[:1]
    wait_running(new, a="v1")


def test_a_lease_that_cannot_be_made_again_stops_every_change(fleet):
    canary, rest = fleet.start("canary", "rest")
    wait_for(lambda: [a["state"] for a in fleet.report()["agents"]] == ["current"] * 2, "the reports")
    rules = [{**rule, "verbs": [v for v in rule["verbs"] if v != "create"]} for rule in fleet.account.role["rules"]]
    fleet.plane.patch(fleet.account.role, {"rules": rules})
    fleet.plane.delete(f"{fleet.leases}/hotconf-rollout")
    wait_problem(rest, "has been deleted")
    fleet.edit(a="bad")
    for agent in (canary, rest):
        wait_rollout(agent, "blocked")
        assert agent.values() == {"a": "v1"}


def test_a_promotion_is_only_of_the_newest_content_and_has_every_node_try_again(fleet):
    canary, rest = fleet.start("canary", "rest")
    bad = halt_it(fleet, canary, rest)
    refusal = fleet.command("rollout", "promote", "--source", "app", "--digest", fleet.first, code=1)
    assert "no node can take that content" in refusal.stderr and fleet.halted() == {bad}
    assert "no agent reports a source named" in fleet.command("rollout", "promote", "--source", "ap", code=1).stderr

    fleet.command("rollout", "pause")
    good = fleet.edit(a="v2")
    wait_rollout(canary, "waiting")
    fleet.command("rollout", "halt", "--source", "app", "--digest", good)
    wait_rollout(canary, "halted")
    fleet.command("rollout", "promote", "-c", rest.file, "--source", "app")
    wait_running(canary, rest, a="v2")
    assert fleet.halted() == {bad} and not rest.program.ever_had("bad")


def test_a_promotion_reaches_the_node_that_halted(fleet, tmp_path):
    fleet.output = {"verify": {"exec": ["sh", "-c", '! { grep -q v2 "$HOTCONF_DIR/a" && [ -e flaky ]; }'], "timeout": "500ms", "interval": "100ms", "probeTimeout": "1m"}}
    canary, rest = fleet.start("canary", "rest")
    (tmp_path / "flaky").touch()
    fleet.wait_halt(fleet.edit(a="v2"))
    (tmp_path / "flaky").unlink()
    fleet.command("rollout", "promote", "--source", "app")
    fleet.command("rollout", "status", "--watch")
    wait_running(canary, rest, a="v2")


def test_a_halt_takes_the_content_back_from_nodes_that_have_it(fleet):
    canary, rest = fleet.start("canary", "rest")
    second = fleet.edit(a="v2")
    fleet.wait_good(second)
    wait_running(canary, rest, a="v2")
    new = fleet.add("third")
    rest.restart(kill=True)
    assert "whole digest" in fleet.command("rollout", "halt", "--source", "app", "--digest", second[:19], code=2).stderr
    assert "no agent has seen" in fleet.command("rollout", "halt", "--source", "app", "--digest", "sha256:" + "0" * 64, code=1).stderr
    fleet.command("rollout", "halt", "--source", "app", "--reason", "errors are up")
    wait_running(canary, rest, new, a="v1")
    assert "errors are up" in fleet.command("rollout", "status", code=1).stdout
    assert "errors are up" in fleet.wait(second, code=1).stderr


@pytest.mark.parametrize("then", ["reverted", "left"])
def test_of_two_edits_that_failed_together_the_good_one_goes_on(fleet, then):
    fleet.sources = [paced(SOON), paced(SOON, "other")]
    fleet.edit("other", b="v1")
    fleet.output = {"check": ["sleep", "0.3"]}
    canary, rest = fleet.start("canary", "rest")
    fleet.command("rollout", "pause")
    bad, _ = fleet.edit(a="bad"), fleet.edit("other", b="v2")
    wait_rollout(canary, "waiting", index=1)
    fleet.command("rollout", "resume")
    fleet.wait_halt(bad)
    if then == "reverted":
        fleet.edit(a="v1")
    wait_running(rest, canary, a="v1", b="v2")
    assert fleet.halted() == {bad} and not rest.program.ever_had("bad")


def test_other_sources_go_on_changing_during_a_halt(fleet):
    fleet.sources.append({"secret": {"name": "password"}})
    fleet.plane.secret(fleet.namespace, "password", {"password": "one"})
    canary, rest = fleet.start("canary", "rest")
    halt_it(fleet, canary, rest)
    tries = len(canary.program.had)
    fleet.plane.secret(fleet.namespace, "password", {"password": "two"})
    wait_running(canary, rest, a="v1", password="two")
    assert canary.program.had[tries:] == [{"a": "v1", "password": "two"}]


def test_a_new_pods_own_trouble_halts_nothing(fleet, tmp_path):
    fleet.output = {"check": {"exec": ["test", "!", "-e", "unresolved"], "retryAfter": "200ms"}}
    fleet.start("canary", "rest")
    (tmp_path / "unresolved").touch()
    new = fleet.add("canary-2", wait="live")
    wait_problem(new, "check failed")
    wait_for(lambda: "failed" in [agent["state"] for agent in fleet.report()["agents"]], "its report")
    (tmp_path / "unresolved").unlink()
    wait_running(new, a="v1")
    assert fleet.halted() == set()


def test_a_failure_that_going_back_does_not_cure_is_no_verdict(fleet):
    fleet.output = {"check": ["true"]}
    canary, rest = fleet.start("canary", "rest")
    canary.program.falls_ill_on = "v2"
    fleet.edit(a="v2")
    wait_rollout(canary, "failed")
    wait_rollout(rest, "waiting", "where it has failed")
    assert fleet.halted() == set()
    fleet.remove(canary)
    wait_running(fleet.add("canary"), rest, a="v2")


def test_a_restart_only_value_that_fails_is_halted(fleet, tmp_path):
    replace_file(tmp_path / "schema.yaml", "version: 1\nkeys: {a: {type: string, reloadable: false}}\n")
    fleet.settings |= {"schema": "schema.yaml", "release": "manual"}
    fleet.output = {"restart": {"exec": ["true"]}}
    canary, rest = fleet.start("canary", "rest")
    halt_it(fleet, canary, rest)
    wait_running(canary, rest, a="v1")
    assert (canary.status()["pendingRestart"], rest.program.had) == ([], [{"a": "v1"}])


def test_a_reload_that_the_program_keeps_refusing_is_halted_and_taken_back(fleet):
    canary, rest = fleet.start("canary", "rest")
    canary.program.refuses = True
    halt_it(fleet, canary, rest)
    wait_running(canary, rest, a="v1")
    assert rest.program.had == [{"a": "v1"}]


def test_an_agent_without_the_newer_rights_names_them_and_obeys_halts(fleet):
    leases = {"apiGroups": ["coordination.k8s.io"], "resources": ["leases"], "resourceNames": ["hotconf-rollout"]}
    rules = [rule for rule in shipped_rights(fleet.namespace) if not {"leases", "controllerrevisions"} & set(rule["resources"])]
    fleet.account = fleet.account_with("older", [*rules, {**leases, "verbs": ["get", "list", "watch", "update"]}])
    fleet.plane.create({"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": {"name": "hotconf-rollout", "namespace": fleet.namespace}})
    fleet.sources = [paced([CANARY, {"after": "1h"}])]
    canary = fleet.add("canary")
    wait_problem(canary, "`create` and `update` on leases")
    wait_problem(canary, "on controllerrevisions")
    halt_it(fleet, canary)
    new = fleet.add("rest", wait="live")
    wait_problem(new, "halted by")
    fleet.command("rollout", "pause", "-c", canary.file)
    fleet.edit(a="v2")
    wait_running(new, a="v2")
    assert rollout(canary)["state"] == "waiting" and new.program.had == [{"a": "v2"}]


def test_a_secret_that_goes_bad_while_the_agents_are_down_stops_at_the_canary(fleet):
    fleet.sources = [paced([CANARY, {"after": "3s"}], kind="secret")]
    fleet.plane.secret(fleet.namespace, "app", {"a": "v1"})
    canary, *rest = agents = fleet.start("canary", "a", "b")
    for agent in agents:
        agent.stop()
    fleet.plane.secret(fleet.namespace, "app", {"a": "bad"})
    for agent in agents:
        agent.start()
    for agent in rest:
        assert wait_rollout(agent, "halted")["halt"]["node"] == canary.node
    wait_running(*agents, a="v1")
    assert not any(agent.program.ever_had("bad") for agent in rest)
    assert len(fleet.report("history")["revisions"]) == 1


def test_a_record_that_is_removed_from_the_lease_is_written_again(fleet):
    canary, rest = fleet.start("canary", "rest")
    halt_it(fleet, canary, rest)
    fleet.plane.patch(f"{fleet.leases}/hotconf-rollout", {"metadata": {"annotations": {"hotconf/rollouts": None}}})
    fleet.wait_good(fleet.first)
    assert fleet.add("new").program.had == [{"a": "v1"}]


def test_a_reload_that_drops_the_rollout_frees_no_halted_content(fleet):
    canary, rest = fleet.start("canary", "rest")
    halt_it(fleet, canary, rest)
    rest.configure({**rest.settings, "sources": [{"name": "app", "configMap": {"name": "app"}}]})
    assert "is halted" in rest.cli("reload", code=1).stderr
    assert rest.values() == {"a": "v1"}


def test_commands_straight_after_an_edit_mean_the_new_content(fleet):
    fleet.sources = [{**paced(NEVER), "keys": ["a"], "settle": "1500ms"}]
    canary, rest = fleet.start("canary", "rest")

    def at_once(command, value):
        fleet.plane.config_map(fleet.namespace, "app", {"a": value, "unused": value})
        return json.loads(fleet.command("rollout", command, "--source", "app", "-o", "json").stdout)["digest"]

    second = at_once("promote", "v2")
    assert second != fleet.first
    wait_running(canary, rest, a="v2")
    assert at_once("halt", "v3") not in (fleet.first, second)

    for agent in (canary, rest):
        agent.stop()
    fleet.edit(a="v4")
    assert "no agent has reported; give" in fleet.command("rollout", "undo", "--source", "app", code=1).stderr


def test_an_operator_who_may_not_read_the_source_can_still_halt_it(fleet):
    fleet.start("canary")
    leases = {"apiGroups": ["coordination.k8s.io"], "resources": ["leases"], "verbs": ["get", "list", "update"]}
    done = hotconf("rollout", "halt", "--source", "app", "--kubeconfig", fleet.account_with("operator", [leases]).kubeconfig)
    assert "cannot be read from here" in done.stderr and fleet.halted() == {fleet.first}


@pytest.mark.parametrize("cause", ["no right to list", "no agents"])
def test_a_halt_is_not_taken_for_replaced_just_because_no_report_is_seen(fleet, cause):
    canary, rest = fleet.start("canary", "rest")
    halt_it(fleet, canary, rest)
    leases = {"apiGroups": ["coordination.k8s.io"], "resources": ["leases"], "verbs": ["get"]}
    kubeconfig = fleet.account_with("viewer", [leases]).kubeconfig
    if cause == "no agents":
        kubeconfig = fleet.plane.kubeconfig
        fleet.remove(canary)
        fleet.remove(rest)

    def status(*more, code):
        return hotconf("rollout", "status", "-n", fleet.namespace, "--kubeconfig", kubeconfig, *more, code=code)

    done = status("-o", "json", code=1)
    assert "may still be halted by" in done.stderr
    assert [halt["binds"] for halt in json.loads(done.stdout)["halts"]] == [None]

    if cause == "no agents":
        fleet.add("canary")
    fleet.wait_good(fleet.edit(a="v2"))
    assert "no longer binds" in wait_for(lambda: (d := status(code=None)).returncode == 0 and d.stdout, "calm")


def test_the_commands_wait_for_the_first_report_of_agents_that_have_just_started(fleet):
    fleet.add("canary")
    wait_for(lambda: "hotconf/rollouts" in json.dumps(fleet.plane.get(fleet.leases)), "the first content")
    assert [agent["inForce"] for agent in fleet.report()["agents"]] == [fleet.first]


def test_a_secret_of_another_kind_waits_for_its_wave(fleet, tmp_path):
    file = replace_file(tmp_path / "private.yaml", "a: 1")
    fleet.sources = [{"name": "app", "file": file, "sensitive": True, "rollout": {"waves": NEVER}}]
    fleet.output = {"render": [{"file": "all.json", "format": "json", "nested": True}]}
    canary, rest = fleet.start("canary", "rest")
    replace_file(file, 'a: "1"')
    wait_rollout(rest, "waiting")
    wait_for(lambda: json.loads((canary.live / "all.json").read_text()) == {"a": "1"})
    assert json.loads((rest.live / "all.json").read_text()) == {"a": 1}
