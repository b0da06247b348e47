"""Outputs: `verify`, the mark, and undoing a change whatever else goes wrong."""

import contextlib
import itertools
import os
import resource
import shutil
import socket
import time

import pytest

from harness import free_port, replace_file, swap_volume, wait_for
from support.outputs import (
    as_seen_by,
    everything_said,
    example,
    example_text,
    fill,
    from_volume,
    lines,
    mode_of,
    on_small_disk,
    outcomes,
    publish,
    visible,
    wait_delivered,
    wait_error,
    wait_files,
    wait_output,
)
from support.programs import BRISKLY, Nginx, Service, fetch, wait_serving

LAYOUTS = pytest.mark.parametrize("layout", ["linked", "plain", "overwrite"])
WITH_AND_WITHOUT_STATE = pytest.mark.parametrize("state", [True, False])


@pytest.fixture
def service(tmp_path):
    return Service(tmp_path)


def wait_undone(agent, service, to="good1"):
    wait_output(agent, state="undone")
    assert visible(service.folder / "live") == {"app.conf": to}
    service.wait_serving(to)


def test_after_a_signal_one_good_probe_is_no_proof(start_agent, service, tmp_path):
    agent = start_agent(service.settings(verify={"url": service.url, "probeTimeout": "1m"}))
    with service.running(delay=1):
        wait_delivered(agent)
        service.save("bad2")
        assert "answered 500" in agent.cli("reload", "--delivered", code=1).stderr
        wait_undone(agent, service)
    assert (tmp_path / "live/..verified/app.conf").read_text() == "good1"
    attempt = agent.get("/v1/history")["attempts"][-1]
    assert (attempt["outcome"], attempt["generation"]) == ("undone", 2)
    assert attempt["output"] == str(tmp_path / "live")


@pytest.mark.needs("nginx")
@pytest.mark.parametrize("sensitive", [False, True])
def test_a_reload_that_nginx_refuses_is_undone_through_the_mark(start_agent, tmp_path, sensitive):
    nginx = Nginx(tmp_path)
    port = free_port()
    template = example_text("nginx-sites/mark.conf.mustache", tmp_path)
    replace_file(tmp_path / "mark.conf.mustache", template.replace("8099", str(port)))
    shipped = example("nginx-sites/hotconf.yaml", tmp_path, {8099: port})["outputs"][0]
    verify = shipped["verify"] | BRISKLY | {"timeout": "4s", "for": "0s"}
    settings = nginx.settings(copy=shipped["copy"], render=shipped["render"], verify=verify)
    settings["sources"][0]["sensitive"] = sensitive
    agent = start_agent(settings)
    with nginx.running(), socket.create_server(("127.0.0.1", 0)) as taken:
        wait_delivered(agent)
        assert agent.status()["outputs"][0]["evidence"] == ["checked", "confirmed", "healthy"]
        good = visible(tmp_path / "conf.d")
        nginx.save("moved", f"listen 127.0.0.1:{taken.getsockname()[1]};")
        wait_output(agent, state="undone")
        assert visible(tmp_path / "conf.d") == good
        agent.restart()
        wait_output(agent, state="undone", acknowledged=1)

        nginx.save("mended")
        agent.cli("reload", "--delivered")
        assert fetch(port) in visible(tmp_path / "conf.d")["hotconf-mark.conf"]
        assert fetch(port) not in good["hotconf-mark.conf"]
        wait_serving(nginx.port, "mended")
    assert "Address already in use" in nginx.log()


def test_a_mark_that_no_template_writes_is_a_mistake(start_agent, tmp_path):
    settings = from_volume(tmp_path, {"a": "1"}, verify={"exec": ["grep", "{mark}", "out/a"]})
    agent = start_agent(settings, wait=None)
    assert agent.wait_exit() == 1
    assert "no template writes" in agent.log_text()


def test_a_later_failure_shows_and_undoes_nothing(start_agent, service):
    agent = start_agent(service.settings(verify=service.verify(every="50ms")))
    with service.running():
        service.save("good2")
        assert wait_output(agent, state="delivered", written=2)["evidence"] == ["healthy"]
    output = wait_error(agent, "no longer succeeds")
    assert (output["state"], output["evidence"], output["written"]) == ("failing", [], 2)
    with service.running():
        wait_output(agent, state="delivered", written=2)
    assert "undone" not in outcomes(agent)


def test_status_says_when_nothing_is_known(start_agent, service):
    agent = start_agent(service.settings(verify=None))
    with service.running():
        wait_delivered(agent)
        assert agent.status()["outputs"][0]["evidence"] == []
        assert "nothing shows that its program has" in agent.cli("status", "--check").stdout


@LAYOUTS
@WITH_AND_WITHOUT_STATE
@pytest.mark.sanitize
def test_a_file_that_was_there_comes_back(start_agent, service, tmp_path, layout, state):
    there = replace_file(tmp_path / "live/app.conf", "by hand")
    there.chmod(0o640)
    owner = (12345, 12346) if os.getuid() == 0 else (os.getuid(), os.getgid())
    os.chown(there, *owner)
    service.save("bad1")
    with service.running():
        agent = start_agent(service.settings(state, layout=layout))
        wait_undone(agent, service, "by hand")
        assert not there.is_symlink()
        agent.restart()
        wait_undone(agent, service, "by hand")
        assert service.loads().count("bad1") == 1

        service.save("good2")
        wait_delivered(agent)
        service.wait_serving("good2")
    assert (mode_of(there), there.stat().st_uid, there.stat().st_gid) == (0o640, *owner)
    assert (tmp_path / "live/..replaced/app.conf").read_text() == "by hand"


@WITH_AND_WITHOUT_STATE
def test_a_repair_brings_back_the_verified_files(start_agent, service, tmp_path, state):
    agent = start_agent(service.settings(state, repair={"after": "200ms"}))
    with service.running():
        wait_delivered(agent)
        (tmp_path / "live").rename(tmp_path / "gone")
        wait_for((tmp_path / "live/..verified/app.conf").exists, "the verified copy")
        wait_delivered(agent)
        service.save("bad2")
        wait_undone(agent, service)
        agent.restart()
        wait_undone(agent, service)
    assert service.loads().count("bad2") == 1


@WITH_AND_WITHOUT_STATE
def test_a_trial_and_its_result_outlast_hotconf(start_agent, service, state):
    agent = start_agent(service.settings(state))
    with service.running():
        wait_delivered(agent)
        service.save("bad2")
        wait_for(lambda: "bad2" in service.loads(), "the service to load it")
        agent.restart(kill=True)
        wait_undone(agent, service)
    agent.restart()
    wait_error(agent, "answered 500")
    assert visible(service.folder / "live") == {"app.conf": "good1"}


@pytest.mark.needs("setpriv")
def test_undone_is_not_said_until_it_is_so(start_agent, service, tmp_path):
    no_override = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]
    settings = service.settings(writeRetry="100ms")
    agent = start_agent(settings, wrapper=no_override if os.getuid() == 0 else [])
    with service.running(delay=0.3):
        wait_delivered(agent)
        service.save("bad2")
        wait_output(agent, written=2)
        (tmp_path / "live").chmod(0o555)
        assert wait_error(agent, "Permission denied")["state"] == "failing"
        assert "undone" not in outcomes(agent)
        (tmp_path / "live").chmod(0o755)
        wait_undone(agent, service)


@LAYOUTS
@pytest.mark.needs("unshare", "mount")
def test_a_change_is_undone_on_a_full_disk(start_agent, tmp_path, layout):
    verify = {"exec": ["sh", "-c", "[ ! -e ill ] || grep -q good disk/out/a"], "for": "1h", **BRISKLY}
    files = {"a": "good", "b": "removed by the change"}
    settings = from_volume(tmp_path, files, directory="disk/out", layout=layout, verify={**verify, "for": "0s"})
    agent = start_agent(settings, wrapper=on_small_disk(tmp_path / "disk"))
    disk = as_seen_by(agent.pid, tmp_path / "disk")
    wait_delivered(agent)
    settings["outputs"][0] |= {"verify": verify, "linger": "0s"}
    agent.configure(settings)
    agent.cli("reload")
    wait_delivered(agent)
    wait_output(agent, written=publish(agent, {"a": "bad"}))
    wait_for(lambda: len(list(disk.glob("out/..hotconf-*"))) <= 2, "the old set to go")
    fill(disk)
    (tmp_path / "ill").touch()
    wait_output(agent, state="undone")
    assert visible(disk / "out") == files

    (disk / "ballast").unlink()
    wait_for(lambda: not (disk / "out/a").samefile(disk / "out/..verified/a"), "a copy of its own")


@contextlib.contextmanager
def without_descriptors(pid):
    soft, hard = resource.prlimit(pid, resource.RLIMIT_NOFILE)
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (3, hard))
    try:
        yield
    finally:
        resource.prlimit(pid, resource.RLIMIT_NOFILE, (soft, hard))


@pytest.mark.parametrize("kind", ["exec", "url"])
def test_a_probe_that_could_not_be_made_undoes_nothing(start_agent, service, tmp_path, kind):
    verify = service.verify(**{"for": "2s"})
    if kind == "exec":
        verify = {"exec": ["true"], "for": "2s", **BRISKLY}
    agent = start_agent(service.settings(verify=verify))
    with service.running():
        wait_delivered(agent)
        service.save("good2")
        wait_for(lambda: "good2" in service.loads(), "the service to load it")
        wait_output(agent, state="verifying", written=2)
        with without_descriptors(agent.pid):
            wait_for(lambda: agent.log_lines("cannot probe") or agent.log_lines('"verify failed"'), "a probe")
        wait_output(agent, state="delivered", written=2)
    assert visible(tmp_path / "live") == {"app.conf": "good2"}


@pytest.mark.parametrize("mode", [{}, {"mode": "0644"}])
def test_a_secret_from_before_a_restart_is_masked(start_agent, tmp_path, mode):
    notify = {"exec": ["sh", "-c", '[ ! -e down ] || { echo "login with $(cat out/pw) failed"; false; }']}
    verify = {"exec": ["sh", "-c", "! grep -q Second out/pw"], "timeout": "100ms", **BRISKLY}
    settings = from_volume(tmp_path, {"pw": "Zq9canary"}, {"stateDir": "state"}, notify=notify, verify=verify, **mode)
    settings["sources"][0]["sensitive"] = True
    agent = start_agent(settings)
    wait_delivered(agent)
    publish(agent, {"pw": "Second"})
    wait_output(agent, state="undone")
    agent.stop()
    (tmp_path / "down").touch()
    agent.start()
    agent.cli("reload", code=None)
    wait_for(lambda: len(agent.log_lines('"verify failed"')) == 2, "the second trial")
    wait_output(agent, written=1, state="failing")
    wait_error(agent, "login with")
    assert "canary" not in everything_said(agent)


def test_a_good_day_needs_nobody(start_agent, service, tmp_path):
    check = ["sh", "-c", "test -s live/app.conf"]
    agent = start_agent(service.settings(check=check, verify=service.verify(timeout="200ms")))
    wait_error(agent, "did not succeed")
    with service.running():
        for text in ("good1", "good2", "good1"):
            service.save(text)
            service.wait_serving(text)
            agent.cli("wait", "--value", f"app.conf={text}", "--delivered")
            agent.cli("status", "--check")
    agent.stop()
    shutil.copy(tmp_path / "loads", tmp_path / "before")
    agent.start()
    with service.running():
        wait_delivered(agent)
        agent.cli("status", "--check")
    assert service.loads() == [*lines(tmp_path / "before"), "good1"]
    wait_files(tmp_path / "live", {"app.conf": "good1"})


def test_an_output_that_is_renamed_during_verify_still_undoes(start_agent, tmp_path):
    verify = {"exec": ["grep", "-q", "good", "out/a"], "timeout": "2s", "interval": "50ms", "probeTimeout": "1m"}
    agent = start_agent(from_volume(tmp_path, {"a": "good"}, name="old", verify=verify))
    wait_delivered(agent)
    publish(agent, {"a": "bad"})
    wait_files(tmp_path / "out", {"a": "bad"})
    agent.configure({**agent.settings, "outputs": [{**agent.settings["outputs"][0], "name": "new"}]})
    agent.cli("reload")
    wait_files(tmp_path / "out", {"a": "good"})


def test_a_wait_fails_for_an_edit_that_a_rollback_keeps_out(start_agent, tmp_path):
    agent = start_agent(from_volume(tmp_path, {"a": "1"}))
    publish(agent, {"a": "2"})
    agent.cli("rollback", 1)
    agent.cli("wait", "--delivered")
    swap_volume(tmp_path / "in", {"a": "3"})
    agent.wait_status(lambda status: status["pin"]["overtaken"])
    assert "hotconf resume" in agent.cli("wait", "--delivered", code=1).stderr


@pytest.mark.parametrize("edited", ["before", "meanwhile", "never"])
def test_a_restart_knows_whether_a_rollback_keeps_an_edit_out(start_agent, tmp_path, edited):
    agent = start_agent(from_volume(tmp_path, {"a": "1"}, {"stateDir": "state"}))
    publish(agent, {"a": "2"})
    agent.cli("rollback", 1)
    if edited == "before":
        swap_volume(tmp_path / "in", {"a": "3"})
        agent.wait_status(lambda status: status["pin"]["overtaken"])
    agent.restart(kill=True)
    if edited == "meanwhile":
        agent.stop()
        swap_volume(tmp_path / "in", {"a": "3"})
        agent.start()
    agent.cli("wait", "--delivered", code=0 if edited == "never" else 1)
    assert visible(tmp_path / "out") == {"a": "1"}


@pytest.mark.parametrize("state", [{"stateDir": "state"}, {}])
def test_a_reload_that_mends_the_probe_tries_the_undone_change_again(start_agent, tmp_path, state):
    verify = {"exec": ["grep", "-q", "old", "out/a"], "timeout": "200ms", "interval": "50ms"}
    settings = from_volume(tmp_path, {"a": "old"}, state, verify=verify)
    agent = start_agent(settings)
    wait_delivered(agent)
    publish(agent, {"a": "new"})
    wait_output(agent, state="undone")
    verify["exec"] = ["test", "-s", "out/a"]
    agent.configure(settings)
    agent.cli("reload", "--delivered")
    assert visible(tmp_path / "out") == {"a": "new"}


def test_steady_edits_do_not_hide_a_program_that_stays_ill(start_agent, tmp_path):
    replace_file(tmp_path / "in/a", "good")
    verify = {"exec": ["grep", "-q", "good", "out/a"], "timeout": "2s", "interval": "50ms"}
    agent = start_agent({"sources": [{"directory": "in"}], "outputs": [{"directory": "out", "verify": verify}]})
    wait_delivered(agent)
    replace_file(tmp_path / "in/a", "harmful")
    edits = itertools.count()

    def told():
        status = agent.status()
        replace_file(tmp_path / "in/b", str(next(edits)))
        time.sleep(0.2)  # The pace of the edits.
        return status["degraded"] and "putting off the verdict" in str(status["problems"])

    wait_for(told, "the illness to show")
    wait_output(agent, state="undone")
    replace_file(tmp_path / "in/a", "good")
    wait_delivered(agent)
