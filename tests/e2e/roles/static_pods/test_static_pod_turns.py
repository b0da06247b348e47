"""Three nodes that share a Lease: when it is lost, and when one of them is ill."""

import contextlib
import json

import pytest
import yaml

from harness import ROOT, wait_for
from support.kubelet import Kubelet, run_toy
from support.static_pod_nodes import (
    HASTY,
    PATIENT,
    SCHEDULER,
    Node,
    component,
    in_cluster,
    lease_command,
    scheduler_flags,
    set_timing,
    toy_manifest,
    wait_state,
)


class Member(Node):
    """A node with its kubelet and agent. While `ill`, it answers 500, unless run with --cure."""

    def __init__(self, folder):
        super().__init__(folder, toy_manifest)
        self.name, self.ill, self.agent = folder.name, False, None
        self.kubelet = Kubelet(self.manifests, self._launch)

    def _launch(self, command):
        cured = "--cure=1" in command
        return run_toy(command, broken=lambda: self.ill and not cured)

    def writes(self):
        return len(self.agent.log_lines("changing a static pod"))

    def restart_with(self, verify):
        self.agent.settings["staticPods"]["verify"] = verify
        self.agent.configure(self.agent.settings)
        self.agent.restart(kill=True)

    def wait_problem(self, words):
        self.agent.wait_status(lambda status: words in json.dumps(status["problems"]))


class Fleet:
    def __init__(self, plane, namespace, members):
        self.plane, self.namespace, self.members = plane, namespace, members
        leases = f"/apis/coordination.k8s.io/v1/namespaces/{namespace}/leases"
        self.leases, self.path = leases, f"{leases}/hotconf-static-pods"

    def edit(self, **flags):
        entries = {"ClusterConfiguration": scheduler_flags(**flags)} if flags else {}
        stored = self.plane.config_map(self.namespace, "control-plane", entries)
        return stored["metadata"]["resourceVersion"]

    def lease(self):
        return next(iter(self.plane.get(self.leases)["items"]), None)

    def holder(self):
        return (self.lease() or {}).get("spec", {}).get("holderIdentity")

    def halts(self):
        annotations = (self.lease() or {}).get("metadata", {}).get("annotations", {})
        return json.loads(annotations.get("hotconf/halts", "{}")).get("halts", [])

    def lose_lease(self, how="deleted"):
        if how == "wiped":
            blank = {"metadata": {"annotations": None}, "spec": {"holderIdentity": None}}
            self.plane.patch(self.path, blank)
            return
        self.plane.call("DELETE", self.path)
        if how == "replaced":
            empty = {"metadata": {"name": "hotconf-static-pods"}}
            self.plane.request("POST", self.leases, empty)  # An agent may have been quicker.

    def command(self, name, *flags, code=0):
        return lease_command(self.plane, self.namespace, name, *flags, code=code)

    def be_patient(self):
        for member in self.members:
            set_timing(member.agent, PATIENT)

    def others(self, one):
        return [member for member in self.members if member is not one]

    def wait_writer(self):
        writer = wait_for(lambda: [m for m in self.members if m.writes()], "a change")[0]
        wait_for(lambda: writer.kubelet.started[1:], "the restart")
        return writer

    def wait_everywhere(self, flag, members=None):
        for member in members or self.members:
            member.wait_flag(flag)
            wait_state(member.agent, "current")

    def halt(self):
        """Returns the node that tried the bad edit."""
        self.edit(bad=1)
        for member in self.members:
            wait_state(member.agent, "halted")
        wait_for(lambda: not self.holder(), "a free turn")
        return next(member for member in self.members if member.writes())


@pytest.fixture
def make_fleet(tmp_path, plane, namespace, start_agent):
    rbac = (ROOT / "examples/static-pods/rbac.yaml").read_text()
    account = plane.service_account(namespace, "agent", next(yaml.safe_load_all(rbac))["rules"])
    with contextlib.ExitStack() as stack:

        def make(verify):
            fleet = Fleet(plane, namespace, [Member(tmp_path / f"cp-{i}") for i in range(3)])
            fleet.edit()
            for member in fleet.members:
                stack.enter_context(member.kubelet)
                settings = member.settings(
                    verify, **in_cluster(plane, namespace, member.name, account)
                )
                # So that only the probe before a change can find a node ill.
                settings["staticPods"]["retryInterval"] = "1h"
                member.agent = start_agent(settings)
            return fleet

        yield make


@pytest.mark.parametrize("loss", ["deleted", "replaced", "wiped", "holder dead", "all restarted"])
def test_a_lease_lost_in_a_turn_takes_no_second_node_down(make_fleet, loss):
    fleet = make_fleet(PATIENT)
    fleet.edit(bad=1)
    first = fleet.wait_writer()
    others = fleet.others(first)
    if loss in ("holder dead", "all restarted"):
        first.agent.kill()
    if loss == "all restarted":
        for member in others:
            member.agent.stop()
    fleet.lose_lease(loss)
    if loss == "all restarted":
        for member in others:
            member.agent.start()
    assert wait_for(fleet.holder, "a holder") == first.name

    if loss in ("holder dead", "all restarted"):
        first.agent.start()
    first.restart_with(HASTY)
    for member in fleet.members:
        wait_state(member.agent, "halted")
    assert [member.writes() for member in others] == [0, 0]


def test_a_lease_lost_in_a_restore_keeps_the_turn_and_the_halt(make_fleet):
    fleet = make_fleet(PATIENT)
    fleet.edit(bad=1)
    first = fleet.wait_writer()
    first.ill = True
    first.restart_with(HASTY)
    wait_for(fleet.halts, "the halt")
    fleet.lose_lease()
    fleet.edit(v=2)
    assert wait_for(fleet.holder, "a holder") == first.name
    assert [halt["node"] for halt in fleet.halts()] == [first.name]
    wait_for(lambda: len(first.agent.log_lines("restoring the")) == 2, "the second restore")
    first.restart_with(PATIENT)
    assert [member.writes() for member in fleet.others(first)] == [0, 0]
    first.ill = False
    fleet.wait_everywhere("--v=2")


@pytest.mark.parametrize("restarted", [False, True])
def test_halts_are_written_again_without_the_node_that_failed(make_fleet, restarted):
    fleet = make_fleet(HASTY)
    first = fleet.halt()
    halts, others = fleet.halts(), fleet.others(first)
    first.agent.stop()
    for member in others if restarted else []:
        member.agent.stop()
    fleet.lose_lease()
    for member in others if restarted else []:
        member.agent.start()
    wait_for(lambda: fleet.halts() or any(member.writes() for member in others), "a write")
    assert [member.writes() for member in others] == [0, 0]
    assert fleet.halts() == halts


def test_cleared_halts_do_not_come_back_with_a_lost_lease(make_fleet):
    fleet = make_fleet(HASTY)
    fleet.halt()
    fleet.be_patient()
    fleet.edit(v=2)
    fleet.wait_everywhere("--v=2")
    fleet.command("clear-halts")
    for member in fleet.members:
        member.agent.wait_status(lambda status: not status["staticPods"]["halts"])
    fleet.lose_lease()
    fleet.edit(v=3)
    fleet.wait_everywhere("--v=3")
    assert fleet.halts() == []


def test_wait_delivered_tells_a_halted_change_from_a_good_one(make_fleet):
    fleet = make_fleet(HASTY)

    def wait(member, version, code):
        flags = "--configmap", "control-plane", "--resource-version", version
        return member.agent.cli("wait", *flags, "--delivered", "--timeout", "50s", code=code)

    version = fleet.edit(bad=1)
    for member in fleet.members:
        assert "halted by" in wait(member, version, 1).stderr
        assert "halted by" in member.agent.cli("wait", "--delivered", code=1).stderr
    fleet.be_patient()
    version = fleet.edit(v=2)
    for member in fleet.members:
        wait(member, version, 0)
        assert "--v=2" in member.kubelet.started[-1]
        assert component(member.agent)["state"] == "current"


def test_an_ill_node_blames_nothing_and_keeps_the_others_from_starting(make_fleet):
    fleet = make_fleet(PATIENT)
    *others, ill = fleet.members
    set_timing(ill.agent, HASTY)
    ill.ill = True
    fleet.edit(v=2)
    wait_state(ill.agent, "restoring")
    ill.restart_with(PATIENT)
    assert (fleet.halts(), [member.writes() for member in others]) == ([], [0, 0])
    assert "was ill before" in component(ill.agent)["problems"][0]
    ill.ill = False
    fleet.wait_everywhere("--v=2")
    assert fleet.halts() == []


def test_an_edit_may_cure_nodes_that_are_all_ill(make_fleet):
    fleet = make_fleet(PATIENT)
    for member in fleet.members:
        member.ill = True
    fleet.edit(cure=1)
    fleet.wait_everywhere("--cure=1")


def test_an_ill_node_whose_agent_is_gone_stands_in_the_way_until_excused(make_fleet):
    fleet = make_fleet(PATIENT)
    *others, ill = fleet.members
    ill.ill = True
    ill.agent.restart()
    for member in others:
        member.agent.wait_status(lambda s: s["staticPods"]["nodes"].get(ill.name, {}).get("down"))
    ill.agent.kill()
    fleet.lose_lease()
    fleet.edit(v=2)
    for member in others:
        member.wait_problem(f"{ill.name} fails the probes of {SCHEDULER}")
    wait_for(fleet.lease, "the Lease")
    assert [member.writes() for member in others] == [0, 0]
    assert ill.name in fleet.command("clear-turn", "--holder", ill.name).stdout
    fleet.wait_everywhere("--v=2", others)


def test_a_node_that_does_not_recover_can_be_left_behind(make_fleet):
    fleet = make_fleet(PATIENT)
    *others, ill = fleet.members
    set_timing(ill.agent, HASTY)
    ill.ill = True
    fleet.edit(v=2)
    wait_state(ill.agent, "restoring")
    fleet.command("clear-turn")
    fleet.wait_everywhere("--v=2", others)


def test_a_node_that_was_well_and_is_gone_only_delays_a_change(make_fleet):
    fleet = make_fleet({**PATIENT, "probeTimeout": "2s"})
    *others, gone = fleet.members
    others[0].agent.wait_status(lambda status: gone.name in status["staticPods"]["nodes"])
    gone.agent.stop()
    fleet.edit(v=2)
    fleet.wait_everywhere("--v=2", others)
    gone.agent.start()
    fleet.wait_everywhere("--v=2")
