"""A stand-in loses no reload, whatever its program answers, and its metrics say how it went."""

import os
import time

import pytest

from harness import find_program, free_address, replace_file, swap_volume, wait_for
from harness.client import answers
from support.drop_ins import labelled, prometheus, series, wait_loaded, wait_sample
from support.outputs import Hook, mode_of, wait_delivered, wait_error, wait_files

SUCCESSFUL = "reloader_last_reload_successful"


@pytest.fixture(params=["configmap-reload", "prometheus-config-reloader", "k8s-sidecar"])
def caller(request, start, sidecar, tmp_path):
    """caller(url, **variables) starts each tool, and leaves it owing one POST to `url`."""

    def run(url, **variables):
        volume = swap_volume(tmp_path / "in", {"a": "1"})
        if request.param == "prometheus-config-reloader":
            flags = (f"--watched-dir={volume}", f"--reload-url={url}", "--retry-interval=1s")
            return start(request.param, *flags, **variables)
        if request.param == "k8s-sidecar":
            variables |= {"KUBECONFIG": request.getfixturevalue("plane").kubeconfig}
            variables |= {"LABEL": "nobody-has-this", "FOLDER": tmp_path / "out"}
            variables |= {"REQ_URL": url, "REQ_METHOD": "POST", "REQ_RETRY_BACKOFF_FACTOR": 0.01}
            return sidecar(**variables)[0]
        flags = (f"--volume-dir={volume}", f"--web.listen-address={free_address()}")
        agent = start(request.param, *flags, f"--webhook-url={url}", **variables)
        swap_volume(volume, {"a": "2"})
        agent.wait_status(lambda status: status["generation"] == 2)
        return agent

    run.tool = request.param
    return run


@pytest.mark.kubernetes
def test_a_reload_that_is_refused_for_a_while_arrives(caller):
    with Hook() as hook:
        hook.status = 503
        agent = caller(hook.url)
        hook.wait_calls(7 if caller.tool == "k8s-sidecar" else 2)  # Past the original's last.
        hook.status = 200
        wait_delivered(agent)


@pytest.mark.kubernetes
def test_redirects_are_followed_on_the_same_host_only(caller):
    with Hook() as hook:
        hook.redirects = {"/reload": (307, "/moved"), "/moved": (303, f"{hook.url}/done")}
        wait_delivered(caller(hook.url.replace("//", "//me:sesame@")))
        assert [(call.method, call.path, call.credentials) for call in hook.calls] == [
            ("POST", "/reload", "me:sesame"),
            ("POST", "/moved", "me:sesame"),
            ("GET", "/reload/done", "me:sesame"),
        ]


@pytest.mark.parametrize("caller", ["configmap-reload", "prometheus-config-reloader"], indirect=True)
def test_a_login_page_is_no_reload(caller):
    with Hook() as hook:
        hook.redirects = {"/reload": (302, "/login?next=/reload")}
        agent = caller(hook.url)
        wait_error(agent, "answered 302")
        assert {call.path for call in hook.calls} == {"/reload"}
        hook.redirects = {"/reload": (302, "/reload/")}
        wait_delivered(agent)


@pytest.mark.parametrize("location", ["/reload", "http://elsewhere.invalid/", "file:///dev/null"])
def test_a_redirect_that_is_not_followed_is_a_failure(start, tmp_path, location):
    with Hook() as hook:
        hook.redirects = {"/reload": (307, location)}
        flags = (f"--watched-dir={swap_volume(tmp_path / 'in', {})}", f"--reload-url={hook.url}")
        wait_error(start("prometheus-config-reloader", *flags), "answered 307")


@pytest.mark.kubernetes
@pytest.mark.parametrize("caller", ["configmap-reload", "k8s-sidecar"], indirect=True)
@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE"])
def test_the_authorities_of_the_environment_are_trusted(caller, ca, variable):
    with Hook(ca.server) as hook:
        agent = caller(hook.url, **{variable: ca.folder if "DIR" in variable else ca.cert})
        if (caller.tool, variable) == ("configmap-reload", "REQUESTS_CA_BUNDLE"):
            wait_error(agent, "TLS failed")
        else:
            hook.wait_calls(1)


@pytest.mark.parametrize("caller", ["configmap-reload"], indirect=True)
def test_what_is_owed_outlasts_a_kill(caller, tmp_path):
    with Hook() as hook:
        hook.status = 503
        agent = caller(hook.url)
        hook.wait_calls(1)
        agent.kill()
        hook.status = 200
        refused = len(hook.calls)
        wait_delivered(agent.start())
        assert len(hook.calls) == refused + 1

        agent.restart()
        wait_delivered(agent)
        assert len(hook.calls) == refused + 1

        agent.kill()
        swap_volume(tmp_path / "in", {"a": "3"})
        agent.start()
        hook.wait_calls(refused + 2)


def test_a_webhook_that_is_down_keeps_no_change_from_the_next(start, tmp_path):
    volume, address, down = swap_volume(tmp_path / "in", {"a": "1"}), free_address(), Hook()
    with Hook() as up:
        flags = (f"--webhook-url={url}" for url in (down.url, "no URL", up.url))
        listen = f"--web.listen-address={address}"
        start("configmap-reload", f"--volume-dir={volume}", *flags, listen, "-webhook-method=PURGE")
        swap_volume(volume, {"a": "2"})
        up.wait_calls(1)
    assert up.calls[0].method == "PURGE"
    seen, hook = series(address), f'webhook="{down.url}"'
    assert seen[f"configmap_reload_last_reload_error{{{hook}}}"] == 1
    assert seen[f'configmap_reload_request_errors_total{{{hook},reason="retries_exhausted"}}'] == 1
    assert seen['configmap_reload_last_reload_error{webhook="<malformed URL>"}'] == 1
    with down:
        wait_sample(address, f"configmap_reload_last_reload_error{{{hook}}}", 0)


@pytest.mark.needs("prometheus")
@pytest.mark.parametrize("method", ["http", "signal"])
def test_a_late_prometheus_is_reloaded_and_its_refusals_show(start, tmp_path, method):
    """HOTCONF_LONG=1 starts it two minutes late."""
    file = replace_file(tmp_path / "in/p.yml", labelled("first"))
    server, address = free_address(), free_address()
    # A name that no other process has, so that the signal reaches only this test's Prometheus.
    program = tmp_path / f"prom-{server.rpartition(':')[2]}"
    program.symlink_to(find_program("prometheus"))
    agent = start(
        "prometheus-config-reloader",
        *(f"--watched-dir={file.parent}", f"--listen-address={address}", "--delay-interval=0s"),
        *(f"--reload-method={method}", f"--reload-url=http://{server}/-/reload"),
        f"--process-executable-name={program.name}",
        f"--runtimeinfo-url=http://{server}/api/v1/status/runtimeinfo",
        *([] if os.environ.get("HOTCONF_LONG") else ["--retry-interval=200ms"]),
    )
    wait_for(lambda: series(address)["reloader_reloads_failed_total"] > 0, "a failed reload")
    if os.environ.get("HOTCONF_LONG"):
        time.sleep(120)
    assert series(address)[SUCCESSFUL] == 0

    with prometheus(tmp_path, file, server, program):
        wait_sample(address, SUCCESSFUL, 1)
        before = series(address)
        for cluster in ("second", "third"):  # Quicker than Prometheus's clock of reloads ticks.
            generation = agent.generation()
            replace_file(file, labelled(cluster))
            agent.wait_status(lambda status, old=generation: status["generation"] > old)
            wait_delivered(agent)
            wait_loaded(server, f"cluster: {cluster}")
        failed = series(address)["reloader_reloads_failed_total"]
        assert failed == before["reloader_reloads_failed_total"]

        replace_file(file, "global: {scrape_interval: seven}")
        wait_for(lambda: series(address)["reloader_reloads_failed_total"] > failed + 1, "failures")
        assert series(address)[SUCCESSFUL] == 0
        assert agent.status()["outputs"][0]["state"] == "failing"
        replace_file(file, labelled("mended"))
        wait_sample(address, SUCCESSFUL, 1)
        wait_loaded(server, "cluster: mended")
        assert agent.status()["outputs"][0]["evidence"] == ["answered"]
    last = "reloader_last_reload_success_timestamp_seconds"
    assert series(address)[last] > before[last] > 0


@pytest.fixture
def team(plane, namespace, tmp_path):
    """The variables of a sidecar for the objects with the label `team`."""
    where = {"KUBECONFIG": plane.kubeconfig, "NAMESPACE": namespace}
    return {**where, "LABEL": "team", "FOLDER": tmp_path / "out"}


def test_a_sidecar_sends_credentials_as_the_original_does(sidecar, team, plane, tmp_path):
    def next_call(data):
        count = len(hook.calls)
        plane.config_map(team["NAMESPACE"], "a", data, labels={"team": "a"})
        hook.wait_calls(count + 1)
        return hook.calls[-1]

    file = tmp_path / "password"
    with Hook() as hook:
        sidecar(**team, REQ_URL=hook.url, REQ_USERNAME="me", REQ_PASSWORD_FILE=file)
        hook.wait_calls(1)
        assert "Authorization" not in hook.calls[0].headers
        replace_file(file, " sésame \n")
        assert next_call({"k": "1"}).credentials == "me:sésame"


def test_a_wrong_password_is_not_tried_until_the_account_is_locked(sidecar, team, plane):
    with Hook() as hook:
        hook.status = 401
        login = {"REQ_USERNAME": "admin", "REQ_PASSWORD": "old", "REQ_RETRY_BACKOFF_FACTOR": 0}
        agent, _ = sidecar(**team, **login, REQ_URL=hook.url)
        hook.wait_calls(3)
        plane.config_map(team["NAMESPACE"], "a", {"k": "1"}, labels={"team": "a"})
        wait_files(team["FOLDER"], {"k": "1"})
        hook.wait_calls(4)
        hook.status = 200
        assert not agent.cli("wait", "--delivered", "--timeout=1s", code=1).stdout
        assert len(hook.calls) == 4


def test_a_secret_is_closed_to_others_under_an_fs_group(sidecar, team, plane):
    folder, place = team["FOLDER"], {"k8s-sidecar-target-directory": "sub"}
    folder.mkdir()
    folder.chmod(0o2777)
    plane.config_map(team["NAMESPACE"], "a", {"open": "1"}, labels={"team": "a"})
    plane.secret(team["NAMESPACE"], "b", {"closed": "2"}, labels={"team": "a"}, annotations=place)
    sidecar(**team, RESOURCE="both")
    assert mode_of(folder / "sub/closed") == mode_of(folder / "open") & 0o770
    assert mode_of(folder / "open") & 0o004
    assert (folder / "sub").stat().st_mode & 0o2000


def test_a_sidecar_that_has_lost_the_api_server_fails_its_probe(sidecar, make_plane, tmp_path):
    plane = make_plane()
    variables = {"KUBECONFIG": plane.kubeconfig, "LABEL": "team", "FOLDER": tmp_path / "out"}
    _, health = sidecar(**variables, K8S_CONTACT_THRESHOLD_SECONDS=1)
    assert answers(health, "/healthz")
    plane.stop_apiserver(kill=True)
    wait_for(lambda: not answers(health, "/healthz"), "the probe to fail")
    assert answers(health, "/livez")
