"""The staticPods role, with a stand-in for the kubelet."""

import contextlib
import http.client
import itertools
import json
import signal
import subprocess
import threading
from pathlib import Path

import pytest
import yaml

from harness import (
    ROOT,
    find_program,
    free_address,
    free_port,
    hotconf,
    replace_file,
    swap_volume,
    wait_for,
)
from support import kubeadm
from support.kubeadm import cluster_configuration, read_pods
from support.kubelet import Kubelet, load_folder, run_program, run_toy
from support.static_pod_nodes import (
    HASTY,
    PATIENT,
    SCHEDULER,
    Node,
    arguments,
    component,
    document,
    in_cluster,
    lease_command,
    scheduler_flags,
    set_timing,
    toy_manifest,
    wait_state,
)

SCHEDULER_CONF = "/etc/kubernetes/scheduler.conf"
EXAMPLE = ROOT / "examples/static-pods"


def mounted_file(name, text):
    spec = {"component": name, "mountPath": "/conf", "files": {"a.txt": text}}
    return document("StaticPodFiles", "conf", **spec)


def real_manifest(node, patches=None, **flags):
    """Kubeadm's, on a port of its own and without the wait for the leader's lease."""
    path = "/spec/containers/0/ports/0/containerPort"
    port = [{"op": "replace", "path": path, "value": node.port}]
    args = arguments(
        secure_port=node.port, leader_elect="false", authentication_skip_lookup="true", **flags
    )
    folder = node.dir / f"kubeadm-{len(list(node.dir.glob('kubeadm-*')))}"
    patches = {f"{SCHEDULER}0+json.json": json.dumps(port), **(patches or {})}
    kubeadm.write_input(folder, cluster_configuration(scheduler={"extraArgs": args}), patches)
    out = kubeadm.run_kubeadm(folder, ("control-plane scheduler",))
    return (out / f"{SCHEDULER}.yaml").read_text()


def real_kubelet(node, plane):
    return Kubelet(node.manifests, run_program, {SCHEDULER_CONF: plane.kubeconfig})


@pytest.fixture
def node(tmp_path):
    return Node(tmp_path / "node", toy_manifest)


@pytest.fixture
def kubelet(node):
    with Kubelet(node.manifests, run_toy) as running:
        yield running


@pytest.mark.needs("kubeadm")
def test_one_edit_switches_on_the_extender_and_a_bad_flag_is_rolled_back(
    tmp_path, plane, namespace, start_agent
):
    node, extender = Node(tmp_path / "node", real_manifest), free_address()
    plane.node("static-a", {"pool": "a"})
    plane.node("static-b", {"pool": "b"}, taints=[{"key": "k", "effect": "PreferNoSchedule"}])
    policy = document("NodePolicy", "on-b", require={"matchLabels": {"pool": "b"}})
    entries = {"extender.yaml": yaml.safe_dump(policy)}
    plane.config_map(namespace, "control-plane", entries)
    settings = in_cluster(plane, namespace, "cp-1")
    settings["extender"] = {"listen": extender, "unsafe": True}
    with real_kubelet(node, plane) as kubelet:
        agent = start_agent(node.settings(**settings))
        assert plane.wait_scheduled(plane.pod(namespace, "before")) == "static-a"

        entries["ClusterConfiguration"] = scheduler_flags(config="/etc/scheduler/config.yaml")
        entries["static-pods.yaml"] = (
            (EXAMPLE / "entries/static-pods.yaml")
            .read_text()
            .replace("127.0.0.1:9001", extender)
            .replace(f"kubeconfig: {SCHEDULER_CONF}", f"kubeconfig: {plane.kubeconfig}")
        )
        plane.config_map(namespace, "control-plane", entries)
        agent.wait_log("a static pod has changed")
        assert plane.wait_scheduled(plane.pod(namespace, "after")) == "static-b"
        good = node.file.read_text()

        set_timing(agent, HASTY)
        bad = scheduler_flags(config="/etc/scheduler/config.yaml", no_such_flag=1)
        plane.config_map(namespace, "control-plane", {**entries, "ClusterConfiguration": bad})
        assert wait_state(agent, "halted")["degraded"]
        assert node.file.read_text() == good
        kubelet.sync()
        assert plane.wait_scheduled(plane.pod(namespace, "restored")) == "static-b"
        assert "--no-such-flag=1" not in kubelet.started[-1]
    assert [file.name for file in node.manifests.iterdir()] == [node.file.name]


@pytest.mark.needs("kubeadm")
def test_three_nodes_take_turns_and_a_bad_edit_stops_at_the_first(
    tmp_path, plane, namespace, start_agent
):
    nodes = [Node(tmp_path / f"cp-{i}", real_manifest) for i in range(3)]
    plane.config_map(namespace, "control-plane", {})
    rules = next(yaml.safe_load_all((EXAMPLE / "rbac.yaml").read_text()))["rules"]
    account = plane.service_account(namespace, "agent", rules)
    # A node is down from the moment that its process is stopped until the next one answers.
    stopped, most_down, lock = set(), [], threading.Lock()

    def launcher(node):
        def launch(command):
            stop = run_program(command)

            def note_and_stop():
                with lock:
                    stopped.difference_update([n for n in stopped if n.answers()])
                    stopped.add(node)
                    most_down.append(len(stopped))
                    stop()

            return note_and_stop

        return launch

    with contextlib.ExitStack() as stack:
        kubelets = [stack.enter_context(real_kubelet(node, plane)) for node in nodes]
        wait_for(lambda: all(node.answers() for node in nodes), "the schedulers")
        for node, kubelet in zip(nodes, kubelets, strict=True):
            kubelet.launch = launcher(node)
        agents = [
            start_agent(node.settings(**in_cluster(plane, namespace, node.dir.name, account)))
            for node in nodes
        ]

        def edit(**flags):
            entries = {"ClusterConfiguration": scheduler_flags(**flags)}
            plane.config_map(namespace, "control-plane", entries)

        def wait_everywhere(flag):
            for node, agent in zip(nodes, agents, strict=True):
                node.wait_flag(flag)
                wait_state(agent, "current")

        edit(v=1)
        wait_everywhere("--v=1")
        edit(v=2)
        wait_everywhere("--v=2")

        for agent in agents:
            set_timing(agent, HASTY)
        edit(v=2, no_such_flag=1)
        for agent in agents:
            wait_state(agent, "halted")
        statuses = [agent.wait_status(lambda s: s["staticPods"]["halts"]) for agent in agents]
        halts = [status["staticPods"]["halts"] for status in statuses]
        tried = [a.status()["staticPods"]["node"] for a in agents if a.log_lines("restoring the")]
        assert [[halt["node"] for halt in seen] for seen in halts] == [tried] * 3
        assert len(tried) == 1
        agents[0].wait_status(lambda status: status["staticPods"]["turn"]["holder"] is None)
        assert all("--no-such-flag=1" not in node.command() for node in nodes)
        assert sum(len(agent.log_lines("changing a static pod")) for agent in agents) == 7

        for node, kubelet, agent in zip(nodes, kubelets, agents, strict=True):
            kubelet.sync()  # The haste above may have outrun it.
            wait_for(node.answers, "the scheduler")
            set_timing(agent, PATIENT)
        edit(v=3)
        wait_everywhere("--v=3")
        assert len(most_down) >= 6
        assert max(most_down) == 1


def test_the_turn_outlasts_its_holder_until_it_is_cleared(tmp_path, plane, namespace, start_agent):
    first, second = (Node(tmp_path / name, toy_manifest) for name in ("cp-1", "cp-2"))
    plane.config_map(namespace, "control-plane", {"ClusterConfiguration": scheduler_flags(v=2)})
    assert "no Lease" in lease_command(plane, namespace, "clear-turn", code=1).stderr
    silent = start_agent(first.settings(**in_cluster(plane, namespace, "cp-1")))
    wait_state(silent, "verifying")
    silent.kill()
    with Kubelet(second.manifests, run_toy):
        agent = start_agent(second.settings(**in_cluster(plane, namespace, "cp-2")))
        agent.wait_status(lambda status: status["staticPods"]["turn"]["holder"] == "cp-1")
        assert "cp-1" in agent.cli("status").stdout
        lease_command(plane, namespace, "clear-turn", "--holder", "cp-3", code=1)
        assert (component(agent)["state"], second.file.read_text()) == ("waiting", second.base)
        assert "cp-1" in lease_command(plane, namespace, "clear-turn").stdout
        second.wait_flag("--v=2")
        wait_state(agent, "current")


def test_a_restore_needs_no_api_server_and_a_halt_can_be_cleared(node, make_plane, start_agent):
    plane = make_plane()
    plane.config_map("default", "control-plane", {"ClusterConfiguration": scheduler_flags(v=2)})
    with Kubelet(node.manifests, run_toy) as kubelet:
        kubelet.paused = True
        agent = start_agent(node.settings(**in_cluster(plane, "default", "cp-1")))
        wait_state(agent, "verifying")
    agent.kill()
    plane.stop_apiserver(kill=True)
    agent.configure(node.settings(HASTY, **in_cluster(plane, "default", "cp-1")))
    agent.start("live")
    wait_for(lambda: node.file.read_text() == node.base, "the previous manifest")
    plane.start_apiserver()
    # The component is still down, so the failure is shared but the turn is kept.
    status = agent.wait_status(lambda status: status["staticPods"]["halts"])["staticPods"]
    assert status["turn"]["holder"] == "cp-1"
    with Kubelet(node.manifests, run_toy):
        agent.wait_status(lambda status: status["staticPods"]["turn"]["holder"] is None)
        set_timing(agent, PATIENT)
        assert component(agent)["state"] == "halted"
        lease_command(plane, "default", "clear-halts")
        node.wait_flag("--v=2")
        wait_state(agent, "current")


@pytest.mark.sanitize
def test_an_answer_from_the_old_process_does_not_count(node, kubelet, start_agent):
    kubelet.paused = True
    agent = start_agent(node.settings(HASTY))
    node.edit(v=2)
    halt = wait_state(agent, "halted")["staticPods"]["components"][SCHEDULER]["halt"]
    assert "the old process is still answering" in halt["reason"]
    assert node.file.read_text() == node.base
    kubelet.paused = False
    set_timing(agent, PATIENT)  # Without a Lease, a reload tries again.
    node.wait_flag("--v=2")
    wait_state(agent, "current")
    assert [path.stat().st_mode & 0o777 for path in (node.file, node.manifests)] == [0o600, 0o700]


def test_a_newer_edit_replaces_a_trial_and_removal_restores_the_base(node, kubelet, start_agent):
    agent = start_agent(node.settings())
    node.edit(status=500)
    wait_for(lambda: "--status=500" in kubelet.started[-1], "the unhealthy process")
    node.edit(v=2)
    agent.wait_log("a static pod has changed")
    assert kubelet.started[-1][-1] == "--v=2"
    wait_state(agent, "current")
    assert (node.dir / f"state/static-pods/{SCHEDULER}.previous.yaml").read_text() == node.base

    inode = node.file.stat().st_ino
    swap_volume(node.entries, {"ClusterConfiguration": "# The same.\n" + scheduler_flags(v=2)})
    wait_for(lambda: "The same" in agent.values()["ClusterConfiguration"], "the edit")
    agent.restart()
    assert (component(agent)["state"], node.file.stat().st_ino) == ("current", inode)

    swap_volume(node.entries, {})
    wait_for(lambda: node.file.read_text() == node.base, "the base")


def test_own_pods_come_and_go_and_a_changed_file_restarts_its_pod(node, kubelet, start_agent):
    port = free_port()
    flags = {"port": port, "file": "/conf/a.txt"}
    spec = {"image": "i", "command": ["toy"], "defaultArgs": flags, "probe": {"port": port}}
    pod = document("StaticPod", "mine", **spec)
    unlisted = document("StaticPod", "unlisted", image="i", command=["toy"])
    agent = start_agent(node.settings(staticPods={"components": ["mine"]}))
    for count, text in enumerate(["one", "two", "three"], 1):
        files = mounted_file("mine", text)
        swap_volume(node.entries, {"static-pods.yaml": yaml.safe_dump_all([pod, files, unlisted])})
        wait_for(lambda n=count: len(agent.log_lines("has changed")) == n, "the change")
        assert Path(kubelet.started[-1][1].removeprefix("--file=")).read_text() == text
    wait_state(agent, "current", "mine")
    kept = sorted(file.read_text() for file in node.dir.glob("files/mine/*/a.txt"))
    assert kept == ["three", "two"]
    swap_volume(node.entries, {})
    wait_state(agent, "absent", "mine")
    assert [file.name for file in node.manifests.iterdir()] == [node.file.name]


@pytest.mark.needs("kubeadm")
def test_adoption_and_upgrade_of_manifests_that_hold_the_overrides(tmp_path, start_agent):
    command = "/spec/containers/0/command"
    patch = [{"op": "add", "path": f"{command}/-", "value": "--profiling=false"}]
    patches = {f"{SCHEDULER}1+json.json": json.dumps(patch)}
    node = Node(tmp_path / "node", lambda node: real_manifest(node, patches, v=2))
    for name, text in patches.items():
        replace_file(tmp_path / "patches" / name, text)
    node.edit(v=2)
    agent = start_agent(node.settings(staticPods={"patchDirectory": tmp_path / "patches"}))
    notes = " ".join(component(agent)["notes"])
    assert "already holds --v" in notes
    assert f"already holds add {command}/-" in notes
    assert (component(agent)["state"], node.file.read_text()) == ("current", node.base)

    saved_base = node.dir / f"state/static-pods/{SCHEDULER}.base.yaml"
    upgraded = node.base.replace("v1.34.3", "v1.34.4")
    node.file.write_text(upgraded)  # In place, as kubeadm does.
    wait_for(lambda: saved_base.read_text() == upgraded, "the new base")
    wait_state(agent, "current")
    assert node.file.read_text() == upgraded

    plain = real_manifest(node).replace("v1.34.3", "v1.34.5")
    node.file.write_text(plain)
    wait_state(agent, "verifying")
    expected = yaml.safe_load(node.base.replace("v1.34.3", "v1.34.5"))
    assert read_pods(node.manifests)[SCHEDULER] == expected
    assert saved_base.read_text() == plain


def test_a_backup_that_would_win_blocks_changes_until_it_is_moved(node, kubelet, start_agent):
    backup = replace_file(node.manifests / f"{SCHEDULER}.yaml.bak", node.base)
    node.edit(v=2)
    agent = start_agent(node.settings())
    assert "the kubelet prefers it" in component(agent)["problems"][0]
    assert node.file.read_text() == node.base
    backup.unlink()
    node.wait_flag("--v=2")


def test_a_backup_made_later_is_noticed(node, start_agent):
    agent = start_agent(node.settings())
    wait_state(agent, "current")
    backup = node.manifests / f"{SCHEDULER}.yaml.bak"
    backup.write_text(node.base)
    wait_state(agent, "blocked")
    backup.unlink()
    wait_state(agent, "current")


def test_run_once_writes_without_a_kubelet_and_a_secret_stays_hidden(node, start_agent):
    node.edit(v=1, token="s3cret-value")
    sources = [{"directory": node.entries, "sensitive": True}]
    agent = start_agent(node.settings(HASTY, sources=sources))
    status = wait_state(agent, "restoring")
    assert "s3cret" not in json.dumps(status) + agent.log_text()
    assert status["staticPods"]["components"][SCHEDULER]["notes"] == []
    agent.stop()
    node.edit(v=3)
    hotconf("run", "-c", agent.file, "--once")
    assert "--v=3" in node.command()


@pytest.fixture(scope="module")
def crash_library(tmp_path_factory):
    library = tmp_path_factory.mktemp("crash") / "crash.so"
    source = Path(__file__).with_name("crash_at_rename.c")
    subprocess.run([find_program("gcc"), "-shared", "-fPIC", "-o", library, source], check=True)
    return library


@pytest.mark.needs("gcc")
@pytest.mark.parametrize("good", [True, False])
def test_kill_9_at_each_step(tmp_path, start_agent, crash_library, good):
    """Every step that changes the disk is a rename. The agent dies before and after each."""
    flag = "--v=2" if good else "--bad=1"
    files = {"static-pods.yaml": json.dumps(mounted_file(SCHEDULER, "text"))}
    config = scheduler_flags(v=2) if good else scheduler_flags(bad=1)
    outcome = "current" if good else "halted"
    for moment in itertools.count(1):
        node = Node(tmp_path / f"node-{moment}", toy_manifest)
        swap_volume(node.entries, {"ClusterConfiguration": config, **files})
        env = {"LD_PRELOAD": crash_library, "CRASH_PATH": SCHEDULER, "CRASH_AT": str(moment)}
        with Kubelet(node.manifests, run_toy) as kubelet:
            agent = start_agent(node.settings(PATIENT if good else HASTY), wait=None, env=env)
            with contextlib.suppress(AssertionError, OSError, http.client.HTTPException):
                agent.wait_ready()
                wait_state(agent, outcome)
                break  # There was no such moment.
            assert agent.wait_exit() == -signal.SIGKILL
            loadable = [file for file in node.manifests.iterdir() if file.name[0] != "."]
            loaded = [file for file, _ in load_folder(node.manifests).values()]
            assert loadable == loaded == [node.file]
            assert node.file.read_text() == node.base or flag in node.command()

            agent.env = {}
            agent.start()
            wait_state(agent, outcome)
            agent.stop()
            assert list(node.manifests.iterdir()) == [node.file]
            assert flag in kubelet.started[-1] if good else node.file.read_text() == node.base
    assert moment > (14 if good else 18)
