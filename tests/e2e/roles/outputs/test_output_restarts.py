"""Outputs: restart-only keys, their holds and the restart, with a real PostgreSQL."""

import os
import subprocess
import uuid

import pytest

from harness import hotconf_binary, replace_file, swap_volume, wait_for
from support.outputs import from_volume, lines, noting, visible, wait_delivered, wait_error, wait_files, wait_output
from support.programs import Postgres

needs_postgres = pytest.mark.needs("initdb", "pg_ctl", "pg_isready", "psql", "setpriv")


@pytest.fixture
def pg(tmp_path):
    postgres = Postgres(tmp_path)
    yield postgres
    postgres.close()


def start_both(start_agent, pg, settings):
    agent = start_agent(settings)
    pg.start()
    wait_delivered(agent)
    return agent


def held(agent):
    return {hold["key"]: hold["outputs"] for hold in agent.status()["pendingRestart"]}


@needs_postgres
@pytest.mark.parametrize("release", [{}, {"release": "onRestart"}, {"release": "manual"}, {"stateDir": None}])
def test_an_edit_made_while_hotconf_is_stopped_restarts_once(start_agent, pg, release):
    agent = start_both(start_agent, pg, {k: v for k, v in pg.settings(**release).items() if v})
    agent.stop()
    pg.save(max_connections=50)
    agent.start()
    agent.cli("wait", "--delivered")
    assert (pg.show("max_connections"), pg.starts()) == ("50", 2)
    agent.restart()
    agent.cli("reload", "--delivered")
    assert pg.starts() == 2


@needs_postgres
@pytest.mark.parametrize("killed", [False, True])
def test_a_value_that_it_cannot_start_with_is_undone(start_agent, pg, killed):
    agent = start_both(start_agent, pg, pg.settings())
    pg.save(max_connections=2)
    if killed:
        wait_for(lambda: pg.starts() > 1, "the restart")
        agent.restart(kill=True)
    wait_output(agent, state="undone")
    assert pg.show("max_connections") == "40"
    agent.cli("wait", "--delivered", code=1)
    starts = pg.starts()

    # The rest of the file goes on without it.
    pg.save(max_connections=2, work_mem="5MB")
    wait_for(lambda: pg.show("work_mem") == "5MB", "the other value")
    wait_output(agent, state="undone")
    assert held(agent) == {"max_connections": ["pg"]}
    pg.save(max_connections=40, work_mem="6MB")
    agent.cli("reload", "--delivered")
    assert (pg.show("work_mem"), pg.starts(), held(agent)) == ("6MB", starts, {})


@needs_postgres
def test_a_restart_that_fails_once_is_still_undone(start_agent, pg, tmp_path):
    pg.restart = ["sh", "-c", '[ -e tried ] || { touch tried; exit 1; }; exec "$@"', "sh", *pg.restart]
    agent = start_both(start_agent, pg, pg.settings())
    pg.save(max_connections=2)
    wait_output(agent, state="undone")
    assert pg.show("max_connections") == "40"
    assert (tmp_path / "tried").exists()


@needs_postgres
def test_a_key_that_is_not_in_its_files_restarts_nothing(start_agent, pg):
    agent = start_both(start_agent, pg, pg.settings())
    pg.save(max_connections=40, web_port=81)
    agent.cli("reload", "--delivered", code=3)
    assert (pg.starts(), held(agent)) == (1, {"web.port": []})


@needs_postgres
def test_wait_goes_on_while_hotconf_is_restarting_it(start_agent, pg):
    agent = start_both(start_agent, pg, pg.settings())
    command = [hotconf_binary(), "wait", "--admin", agent.admin, "--value", "max_connections=45", "--delivered"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as waiting:
        pg.save(max_connections=45)
        assert waiting.wait(120) == 0
    assert pg.show("max_connections") == "45"
    assert agent.status()["outputs"][0]["evidence"] == ["answered", "healthy"]


@needs_postgres
def test_another_outputs_restart_releases_nothing(start_agent, pg):
    settings = pg.settings(restart=False)
    settings["outputs"].append({"directory": "web", "keys": ["web.*"], "restart": noting("restarts")})
    agent = start_both(start_agent, pg, settings)
    pg.save(max_connections=60, web_port=81)
    agent.wait_values({"web.port": "81"})
    agent.cli("wait", "--delivered", code=3)
    agent.cli("status", "--check", code=3)
    assert held(agent) == {"max_connections": ["pg"]}
    assert "= 40" in visible(pg.live)["app.conf"]


@needs_postgres
@pytest.mark.parametrize("state", [True, False])
def test_an_emptied_source_restarts_nothing(start_agent, pg, state):
    settings = pg.settings()
    if not state:
        del settings["stateDir"]
    agent = start_both(start_agent, pg, settings)
    pg.save()
    assert "allowEmpty" in agent.cli("reload", "--delivered", code=1).stderr
    agent.restart()
    assert "allowEmpty" in agent.cli("wait", "--delivered", code=1).stderr
    assert (pg.show("max_connections"), pg.starts()) == ("40", 1)
    assert "= 40" in visible(pg.live)["app.conf"]
    pg.save(max_connections=40)
    agent.cli("reload", "--delivered")
    assert pg.starts() == 1


@needs_postgres
@pytest.mark.needs("unshare", "mount")
def test_a_hold_outlasts_hotconf_and_ends_with_a_boot(start_agent, pg, tmp_path):
    agent = start_both(start_agent, pg, pg.settings(restart=False))
    pg.save(max_connections=50)
    agent.cli("reload", "--delivered", code=3)
    agent.restart()
    agent.cli("wait", "--delivered", code=3)
    assert "= 40" in visible(pg.live)["app.conf"]

    agent.stop()
    pg.stop()
    boot = replace_file(tmp_path / "boot_id", f"{uuid.uuid4()}\n")
    mount = 'mount --bind "$0" /proc/sys/kernel/random/boot_id && exec "$@"'
    agent.wrapper = ["unshare", "-m" if os.getuid() == 0 else "-rm", "sh", "-c", mount, boot]
    agent.start()
    pg.start()
    agent.cli("wait", "--delivered")
    assert (pg.show("max_connections"), held(agent)) == ("50", {})


def two_outputs(tmp_path, port="type: int32", **second):
    schema = f"version: 1\nkeys: {{port: {{{port}, reloadable: false}}, size: {{type: int32, reloadable: false}}}}"
    replace_file(tmp_path / "schema.yaml", schema)
    more = {"stateDir": "state", "schema": "schema.yaml"}
    settings = from_volume(tmp_path, {"port": "1", "size": "1"}, more, name="a")
    settings["outputs"].append({"name": "b", "directory": "other", **second})
    return settings


@pytest.mark.sanitize
def test_a_hold_belongs_to_an_output_and_a_key(start_agent, tmp_path):
    agent = start_agent(two_outputs(tmp_path))

    def expect(a, b, holds):
        for _ in range(2):
            wait_files(tmp_path / "out", dict(zip(("port", "size"), a)))
            wait_files(tmp_path / "other", dict(zip(("port", "size"), b)))
            wait_for(lambda: held(agent) == holds, f"the holds {holds}")
            agent.restart()

    swap_volume(tmp_path / "in", {"port": "2", "size": "2"})
    expect("11", "11", {"port": ["a", "b"], "size": ["a", "b"]})
    agent.cli("release", "port", "--output", "a", code=3)
    expect("21", "11", {"port": ["b"], "size": ["a", "b"]})
    swap_volume(tmp_path / "in", {"port": "1", "size": "2"})
    expect("21", "11", {"port": ["a"], "size": ["a", "b"]})
    agent.cli("release", "size", code=3)
    expect("22", "12", {"port": ["a"]})
    assert "no output" in agent.cli("release", "--output", "c", code=1).stderr
    assert "not held" in agent.cli("release", "prot", code=1).stderr
    agent.cli("release", "--output", "a")
    expect("12", "12", {})


def test_a_restart_ends_the_hold_of_its_own_output_alone(start_agent, tmp_path):
    agent = start_agent(two_outputs(tmp_path, restart=noting("restarts")))
    swap_volume(tmp_path / "in", {"port": "2", "size": "1"})
    wait_for(lambda: held(agent) == {"port": ["a"]}, "one hold to end")
    agent.restart()
    agent.cli("wait", "--delivered", code=3)
    assert [visible(tmp_path / name)["port"] for name in ("out", "other")] == ["1", "2"]
    agent.cli("release")
    agent.cli("wait", "--delivered")
    assert len(lines(tmp_path / "restarts")) == 1


@pytest.mark.parametrize(("by_hand", "restarts"), [("80", ["81"]), ("81", []), (None, [])])
def test_first_files_that_replace_others_restart_the_program(start_agent, tmp_path, by_hand, restarts):
    replace_file(tmp_path / "schema.yaml", "version: 1\nkeys: {port: {type: int32, reloadable: false}}\n")
    if by_hand:
        replace_file(tmp_path / "out/port", by_hand)
    restart = {"exec": ["sh", "-c", "{ cat out/port; echo; } >> restarts"]}
    agent = start_agent({**from_volume(tmp_path, {"port": "81"}, restart=restart), "schema": "schema.yaml"})
    wait_delivered(agent)
    agent.restart()
    wait_delivered(agent)
    assert lines(tmp_path / "restarts") == restarts


def test_a_secret_that_changed_while_hotconf_was_stopped_waits_for_a_restart(start_agent, tmp_path):
    agent = start_agent(two_outputs(tmp_path, "type: string, secret: true", restart=noting("restarts")))
    wait_delivered(agent, 1)
    agent.stop()
    swap_volume(tmp_path / "in", {"port": "2", "size": "1"})
    for _ in range(2):
        agent.start()
        agent.cli("wait", "--delivered", code=3)
        assert (held(agent), len(lines(tmp_path / "restarts"))) == ({"port": ["a"]}, 1)
        agent.stop()


def test_a_stated_release_on_restart_ends_a_hold(start_agent, tmp_path):
    agent = start_agent({**two_outputs(tmp_path), "release": "onRestart"})
    swap_volume(tmp_path / "in", {"port": "2", "size": "1"})
    agent.wait_status(lambda status: status["pendingRestart"])
    agent.restart()
    assert (visible(tmp_path / "out")["port"], held(agent)) == ("2", {})


@pytest.mark.parametrize(
    ("kind", "spec", "why"),
    [
        ("StatefulSet", {"updateStrategy": {"type": "OnDelete"}}, "OnDelete"),
        ("StatefulSet", {"updateStrategy": {"rollingUpdate": {"partition": 1}}}, "partition"),
        ("Deployment", {"paused": True}, "paused"),
    ],
)
def test_a_rollout_that_reaches_no_pod_is_not_delivered(start_agent, plane, namespace, tmp_path, kind, spec, why):
    template = {"metadata": {"labels": {"a": "b"}}, "spec": {"containers": [{"name": "c", "image": "none"}]}}
    spec = {"selector": {"matchLabels": {"a": "b"}}, "template": template, **spec}
    plane.create({"apiVersion": "apps/v1", "kind": kind, "metadata": {"name": "web", "namespace": namespace}, "spec": spec})
    restart = {"rollout": {"kind": kind, "name": "web"}, "retry": {"longest": "100ms"}}
    agent = start_agent({**two_outputs(tmp_path, restart=restart), "kubernetes": plane.settings(namespace)})
    swap_volume(tmp_path / "in", {"port": "2", "size": "1"})
    assert wait_error(agent, why, 1)["state"] == "failing"
    assert held(agent) == {"port": ["a", "b"]}

    # As its controller would, once someone has replaced the pods.
    status = '{"status": {"observedGeneration": 2, "replicas": 1, "updatedReplicas": 1}}'
    plane.kubectl("patch", "-n", namespace, kind, "web", "--subresource=status", "--type=merge", "-p", status)
    wait_delivered(agent, 1)


@needs_postgres
def test_a_release_returns_with_the_files_written_and_allows_for_the_restart(start_agent, pg):
    settings = pg.settings(restart=False)
    settings["outputs"][0]["check"] = ["sleep", "0.3"]
    pg.verify |= {"timeout": "1m", "for": "2s"}
    agent = start_both(start_agent, pg, settings)
    pg.save(max_connections=50)
    agent.cli("reload", code=3)
    agent.cli("release")
    assert "max_connections = 50" in (pg.live / "app.conf").read_text()
    wait_output(agent, state="verifying")
    pg.stop()
    pg.start()
    agent.cli("wait", "--delivered")
    assert (pg.show("max_connections"), held(agent)) == ("50", {})


@needs_postgres
def test_a_released_value_that_is_refused_is_held_again(start_agent, pg):
    settings = pg.settings(restart=False)
    settings["outputs"][0]["check"] = ["sh", "-c", '! grep -q "= 13" "$HOTCONF_DIR/app.conf"']
    agent = start_both(start_agent, pg, settings)
    pg.save(max_connections=13)
    agent.cli("reload", code=3)
    agent.cli("release", code=1)
    wait_for(lambda: held(agent) == {"max_connections": ["pg"]}, "the hold")
    pg.save(max_connections=40, work_mem="5MB")
    agent.cli("reload", "--delivered")
    assert (pg.show("work_mem"), agent.values()["max_connections"]) == ("5MB", "40")


@needs_postgres
def test_a_reload_delivers_the_rest_before_it_tries_an_undone_value_again(start_agent, pg):
    agent = start_both(start_agent, pg, pg.settings())
    pg.save(max_connections=2)
    wait_output(agent, state="undone")
    pg.save(max_connections=2, work_mem="5MB")
    agent.cli("reload", "--delivered", code=1)
    assert pg.show("work_mem") == "5MB"
    starts = pg.starts()
    pg.save(max_connections=2, work_mem="6MB")
    wait_for(lambda: pg.show("work_mem") == "6MB", "the other value")
    wait_output(agent, state="undone")
    assert pg.starts() == starts


@pytest.fixture
def refusing(tmp_path):
    """Settings with one restart-only key, `port`, of which the value `bad` is refused."""
    replace_file(tmp_path / "schema.yaml", "keys: {port: {type: string, reloadable: false}}")
    check = ["sh", "-c", '! grep -q bad "$HOTCONF_DIR/port"']
    return from_volume(tmp_path, {"port": "1", "a": "1"}, {"schema": "schema.yaml"}, check=check)


def test_a_value_that_was_refused_at_a_start_is_not_held_against_its_revert(start_agent, tmp_path, refusing):
    agent = start_agent(refusing)
    wait_delivered(agent)
    swap_volume(tmp_path / "in", {"port": "bad", "a": "1"})
    agent.restart()
    wait_output(agent, state="refused")
    swap_volume(tmp_path / "in", {"port": "1", "a": "2"})
    agent.cli("reload", "--delivered")
    assert visible(tmp_path / "out") == agent.values() == {"port": "1", "a": "2"}


def test_a_released_value_that_was_refused_is_not_shown_as_running(start_agent, tmp_path, refusing):
    agent = start_agent(refusing)
    wait_delivered(agent)
    swap_volume(tmp_path / "in", {"port": "bad", "a": "1"})
    agent.cli("reload", code=3)
    agent.cli("release", code=1)
    agent.wait_values({"port": "1", "a": "1"})
    swap_volume(tmp_path / "in", {"port": "2", "a": "1"})
    agent.cli("reload", "--delivered", code=3)
    assert [(hold["running"], hold["wanted"]) for hold in agent.status()["pendingRestart"]] == [("1", "2")]


def test_a_release_fails_while_the_files_cannot_be_written(start_agent, tmp_path, refusing):
    agent = start_agent(refusing)
    wait_delivered(agent)
    swap_volume(tmp_path / "in", {"port": "2", "a": "1"})
    agent.cli("reload", code=3)
    (tmp_path / "out").rename(tmp_path / "away")
    (tmp_path / "out").write_text("no folder")
    assert "is not delivered" in agent.cli("release", code=1).stderr


def test_a_release_of_an_undone_value_fails_and_blocks_no_other_edit(start_agent, tmp_path, refusing):
    (output,) = refusing["outputs"]
    probe = {"exec": output.pop("check"), "timeout": "200ms", "interval": "50ms"}
    output |= {"restart": noting("restarts"), "verify": probe}
    agent = start_agent(refusing)
    wait_delivered(agent)
    swap_volume(tmp_path / "in", {"port": "bad", "a": "1"})
    wait_output(agent, state="undone")
    agent.cli("release", code=1)
    agent.wait_values({"port": "1", "a": "1"})
    swap_volume(tmp_path / "in", {"port": "bad", "a": "2"})
    wait_files(tmp_path / "out", {"port": "1", "a": "2"})
