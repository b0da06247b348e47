"""hotconf in the place of other reloaders, with the options that the usual charts set.

Prometheus and the API server are real. A hook stands in for Grafana's and Jenkins's reload routes.
"""

import gzip
import json
import subprocess

import pytest
import yaml

from harness import (
    Client,
    find_program,
    free_address,
    hotconf,
    replace_file,
    swap_volume,
)
from harness.client import answers
from support.drop_ins import READ, fetch, labelled, prometheus, series, wait_loaded
from support.outputs import (
    Hook,
    lines,
    visible,
    wait_delivered,
    wait_error,
    wait_files,
)


def test_a_reloader_passes_on_an_emptied_file_as_the_original_does(start, tmp_path):
    file = replace_file(tmp_path / "rules/a.rules", "groups: []\n")
    with Hook() as hook:
        flags = (f"--volume-dir={file.parent}", f"--webhook-url={hook.url}")
        agent = start("configmap-reload", *flags, f"--web.listen-address={free_address()}")
        file.write_text("")
        assert not agent.wait_status(lambda status: status["generation"] == 2)["degraded"]


@pytest.mark.needs("promtool")
def test_configmap_reload_calls_each_webhook_and_keeps_its_metrics(start, tmp_path):
    one = swap_volume(tmp_path / "one", {"same": "1"})
    two = swap_volume(tmp_path / "two", {"same": "1", "raw.gz": "not gzip", "log.level": "?"})
    address = free_address()
    with Hook() as first, Hook() as second:
        first.status, second.status = 204, 200
        agent = start(
            "configmap-reload",
            *("-volume-dir", one, f"--volume-dir={two}"),
            *("--webhook-url", first.url.replace("//", "//me:Zq9canary@") + "?t=Zq9canary"),
            f"-webhook-url={second.url}",
            *("-webhook-method=PUT", "-webhook-status-code=204", "-webhook-retries=1"),
            *(f"-web.listen-address={address}", "-web.telemetry-path=/stats"),
        )
        wait_delivered(agent)
        assert answers(address, "/")
        assert first.calls == second.calls == []

        swap_volume(one, {"same": "Zq9canary"})
        wait_error(agent, "answered 200")
        assert [(c.method, c.body, c.credentials) for c in first.calls] == [
            ("PUT", b"", "me:Zq9canary")
        ]
        good, bad = f'webhook="{first.url}"', f'webhook="{second.url}"'
        wanted = {
            f"success_reloads_total{{{good}}}": 1,
            f"last_reload_error{{{good}}}": 0,
            f"last_reload_error{{{bad}}}": 1,
            f'requests_total{{{good},status_code="204"}}': 1,
            f'requests_total{{{bad},status_code="200"}}': 1,
            f'request_errors_total{{{bad},reason="client_response"}}': 1,
            f'request_errors_total{{{bad},reason="retries_exhausted"}}': 1,
            "watcher_errors_total": 0,
        }
        seen = series(address, "/stats")
        assert {name: seen[f"configmap_reload_{name}"] for name in wanted} == wanted
        assert seen[f"configmap_reload_last_request_duration_seconds{{{good}}}"] > 0

        second.status = 204
        swap_volume(two, {"same": "1", "sub/new": "2"})
        second.wait_calls(2)
        wait_delivered(agent)
    assert series(address, "/stats")[f"configmap_reload_last_reload_error{{{bad}}}"] == 0
    scrape = fetch(address, "/stats")
    promtool = [find_program("promtool"), "check", "metrics"]
    subprocess.run(promtool, input=scrape.encode(), check=True)
    assert "Zq9canary" not in scrape + agent.log_text() + json.dumps(agent.config())


@pytest.mark.needs("prometheus")
def test_the_prometheus_charts_flags(start, tmp_path):
    volume = swap_volume(tmp_path / "config", {"prometheus.yml": labelled("first")})
    server, address = free_address(), free_address()
    with prometheus(tmp_path, volume / "prometheus.yml", server):
        agent = start(
            "prometheus-config-reloader",
            f"--watched-dir={volume}",
            f"--listen-address={address}",
            f"--reload-url=http://{server}/-/reload",
        )
        assert answers(address, "/healthz")
        wait_delivered(agent)
        swap_volume(volume, {"prometheus.yml": "globall: {}"})
        wait_error(agent, "answered 500")
        assert series(address)["reloader_last_reload_successful"] == 0
        assert answers(address, "/healthz")
        swap_volume(volume, {"prometheus.yml": labelled("second")})
        wait_loaded(server, "cluster: second")
        wait_delivered(agent)
    seen = series(address)
    assert seen["reloader_last_reload_successful"] == 1
    assert seen["reloader_reloads_total"] > seen["reloader_reloads_failed_total"] > 0


@pytest.mark.needs("prometheus")
def test_the_prometheus_operators_flags(start, tmp_path):
    volume, rules, out = tmp_path / "config", tmp_path / "rules", tmp_path / "out/p.env.yaml"

    def edit(cluster):
        text = labelled(cluster, rule_files=[f"{rules}/*.yaml"])
        swap_volume(volume, {"p.yaml.gz": gzip.compress(text.encode()), "other": "$(UNSET)"})

    # A name that no other process has, so that the signal reaches only this test's Prometheus.
    server = free_address()
    program = tmp_path / f"prom-{server.rpartition(':')[2]}"
    program.symlink_to(find_program("prometheus"))
    flags = [
        *(f"--config-file={volume}/p.yaml.gz", f"--config-envsubst-file={out}"),
        *(f"--watched-dir={rules}", "--delay-interval=10ms", "--retry-interval=200ms"),
        *("--reload-method=signal", f"--process-executable-name={program.name}"),
        f"--runtimeinfo-url=http://{server}/api/v1/status/runtimeinfo",
        *("--reload-timeout=20s", "--log-format=json", "--log-level=warn"),
    ]
    swap_volume(rules, {})
    edit("$(SHARD)-$(STATEFULSET_ORDINAL_NUMBER)")
    init = ["prometheus-config-reloader", *flags, "--watch-interval=0"]
    assert "which is not set" in hotconf(*init).stderr
    assert "$(SHARD)-" in out.read_text()
    hotconf(*init, env={"POD_NAME": "prometheus-k8s-3", "SHARD": "east"})
    assert list(visible(out.parent)) == [out.name]

    with prometheus(tmp_path, out, server, program):
        wait_loaded(server, "cluster: east-3")
        agent = start("prometheus-config-reloader", *flags, POD_NAME="p-3", SHARD="east")
        edit("$(SHARD)-again")
        wait_loaded(server, "cluster: east-again")
        wait_delivered(agent)
        group = {"name": "added", "rules": [{"record": "one", "expr": "1"}]}
        swap_volume(rules, {"a.yaml": yaml.safe_dump({"groups": [group]})})
        wait_loaded(server, "added", "/api/v1/rules")
    assert not agent.log_lines('"level":"info"')


def test_the_grafana_charts_dashboards(sidecar, plane, namespace, ca, tmp_path):
    other, folder = plane.namespace(), tmp_path / "dashboards"
    account = plane.service_account(namespace, "grafana", READ, cluster_wide=True)
    script = replace_file(tmp_path / "script.sh", f"ls {folder} >>{tmp_path}/seen")

    def put(create, where, name, data, place=None, value=namespace):
        annotations = {"grafana_folder": place} if place else None
        labels = {"grafana_dashboard": value}
        return create(where, name, data, labels=labels, annotations=annotations)

    first = put(plane.config_map, namespace, "a", {"d.json": "1"})
    put(plane.config_map, namespace, "unwanted", {"d.json": "2"}, value="other")
    files = {f"namespace_{namespace}.configmap_a.d.json": "1"}
    with Hook(ca.server) as grafana:
        agent, health = sidecar(
            KUBECONFIG=account.kubeconfig,
            METHOD="WATCH",
            LABEL="grafana_dashboard",
            LABEL_VALUE=namespace,
            FOLDER=folder,
            FOLDER_ANNOTATION="grafana_folder",
            NAMESPACE="ALL",
            RESOURCE="both",
            UNIQUE_FILENAMES="true",
            SCRIPT=script,
            REQ_URL=grafana.url,
            REQ_METHOD="POST",
            REQ_USERNAME="admin",
            REQ_PASSWORD="Zq9canary",
            REQ_SKIP_INIT="true",
            REQ_SKIP_TLS_VERIFY="true",
            REQ_RETRY_TOTAL=1,
            REQ_RETRY_CONNECT=10,
            REQ_RETRY_READ=5,
            REQ_RETRY_BACKOFF_FACTOR=0.01,
            WATCH_SERVER_TIMEOUT=3600,
            WATCH_CLIENT_TIMEOUT=3660,
            IGNORE_ALREADY_PROCESSED="true",
            LOG_LEVEL="DEBUG",
        )
        assert answers(health, "/healthz")
        assert visible(folder) == files
        wait_delivered(agent)
        assert (lines(tmp_path / "seen"), grafana.calls) == (list(files), [])

        put(plane.secret, other, "b", {"d.gz": "Zq9canary"}, "Team")
        put(plane.config_map, other, "c", {"d.json": "3"}, f"{folder}/Shop")
        put(plane.config_map, other, "outside", {"d.json": "4"}, f"{tmp_path}/outside")
        put(plane.config_map, other, "download", {"d.json.url": grafana.url})
        plane.delete(first)
        secret = f"Team/namespace_{other}.secret_b.d.gz"
        wait_files(folder, {secret: "Zq9canary", f"Shop/namespace_{other}.configmap_c.d.json": "3"})
        agent.wait_log("which is outside")
        agent.wait_log("downloads nothing")
        wait_delivered(agent)
        assert {(c.method, c.credentials) for c in grafana.calls} == {("POST", "admin:Zq9canary")}

        grafana.status, before = 500, len(grafana.calls)
        put(plane.config_map, other, "c", {"d.json": "5"})
        wait_error(agent, "no attempts left")
        assert len(grafana.calls) == before + 2
    assert not (tmp_path / "outside").exists()
    assert not any(path.is_symlink() for path in folder.rglob("*"))
    assert (folder / secret).stat().st_mode == script.stat().st_mode
    assert agent.log_lines('"level":"debug"')
    assert not agent.log_lines('"logger":"options"')
    assert "Zq9canary" not in agent.log_text()


def test_the_grafana_charts_named_datasources(sidecar, plane, namespace, tmp_path):
    other, root = plane.namespace(), tmp_path / "provisioning"
    plane.config_map(namespace, "named", {"a.yaml": "1"})
    plane.config_map(other, "unnamed", {"b.yaml": "2"}, labels={"grafana_datasource": "1"})
    with Hook() as neighbour:
        agent, _ = sidecar(
            KUBECONFIG=plane.kubeconfig,
            LABEL="grafana_datasource",
            FOLDER=root / "datasources",
            HOTCONF_FOLDER_ROOT=root,
            NAMESPACE=f"{namespace},{other}",
            RESOURCE_NAME="configmap/named",
            DEFAULT_FILE_MODE="440",
            HEALTH_PORT=neighbour.port,
        )
    agent.wait_log("running without the health")
    assert visible(root) == {"datasources/a.yaml": "1"}
    assert (root / "datasources/a.yaml").stat().st_mode & 0o777 == 0o440
    place = {"k8s-sidecar-target-directory": f"{root}/alerting"}
    plane.config_map(other, "named", {"c.yaml": "3"}, annotations=place)
    wait_files(root, {"datasources/a.yaml": "1", "alerting/c.yaml": "3"})


def test_the_jenkins_charts_init_container_and_sidecar(sidecar, plane, namespace, ca, tmp_path):
    folder, labels = tmp_path / "casc_configs", {"ci-jenkins-config": "true"}
    account = plane.service_account(namespace, "jenkins", READ)
    untrusting = plane.write_kubeconfig(
        tmp_path / "kubeconfig", {"token": account.token}, **{"certificate-authority": str(ca.cert)}
    )
    variables = {
        "KUBECONFIG": untrusting,
        "SKIP_TLS_VERIFY": "true",
        "LABEL": "ci-jenkins-config",
        "FOLDER": folder,
        "NAMESPACE": namespace,
        "LOG_CONFIG": "/app/config/log_conf.yaml",
    }
    plane.config_map(namespace, "casc", {"jcasc.yaml": "1"}, labels=labels)
    init = hotconf("k8s-sidecar", env={**variables, "METHOD": "LIST"})
    assert "LOG_CONFIG: is ignored" in init.stderr
    assert visible(folder) == {"jcasc.yaml": "1"}

    with Hook() as jenkins:
        variables |= {"METHOD": "SLEEP", "SLEEP_TIME": 10, "REQ_RETRY_CONNECT": 10}
        variables |= {"REQ_METHOD": "POST", "REQ_URL": f"{jenkins.url}/?casc-reload-token=ci-0"}
        agent, health = sidecar(**variables)
        jenkins.wait_calls(1)
        plane.config_map(namespace, "casc", {"jcasc.yaml": "2"}, labels=labels)
        jenkins.wait_calls(2)
        assert visible(folder) == {"jcasc.yaml": "2"}
    assert answers(health, "/healthz")
    assert {(c.method, c.path) for c in jenkins.calls} == {
        ("POST", "/reload/?casc-reload-token=ci-0")
    }
    assert "casc-reload-token" not in agent.log_text()

    agent.stop()
    agent.env["SKIP_TLS_VERIFY"] = "false"
    agent.start("live").wait_log("certificate")
    with Client(health) as client:
        assert client.get("/healthz").status == 503


@pytest.mark.parametrize(("status", "calls"), [(200, 1), (500, 2)])
def test_a_list_makes_its_calls_before_it_exits(plane, namespace, tmp_path, status, calls):
    plane.config_map(namespace, "a", {"k": "1"}, labels={"team": "a"})
    password = replace_file(tmp_path / "password", "sesame\n")
    with Hook() as hook:
        hook.status = status
        variables = {
            "KUBECONFIG": plane.kubeconfig,
            "METHOD": "LIST",
            "LABEL": "team",
            "NAMESPACE": namespace,
            "FOLDER": tmp_path / "out",
            "REQ_URL": hook.url,
            "REQ_USERNAME": "me",
            "REQ_RETRY_TOTAL": "1",
            "REQ_RETRY_BACKOFF_FACTOR": "0",
        }
        hotconf("k8s-sidecar", "--req-password-file", password, env=variables)
    assert [(c.method, c.credentials) for c in hook.calls] == [("GET", "me:sesame")] * calls
    assert visible(tmp_path / "out") == {"k": "1"}


def test_the_printed_agent_file_is_valid_and_has_no_secret(tmp_path):
    volume = swap_volume(tmp_path / "in", {"k": "1"})
    flags = ["configmap-reload", "--print-config", "-volume-dir", volume, "-webhook-url"]
    printed = hotconf(*flags, "http://127.0.0.1:1/reload").stdout
    hotconf("check", "-c", replace_file(tmp_path / "agent.yaml", printed))
    assert "Zq9canary" not in hotconf(*flags, "http://me:Zq9canary@127.0.0.1:1/").stdout


@pytest.mark.parametrize("tool", ["configmap-reload", "prometheus-config-reloader", "k8s-sidecar"])
def test_usage(tool):
    assert tool in hotconf("--help").stdout
    assert "--print-config" in hotconf(tool, "-h").stdout
    assert "--novel is not supported" in hotconf(tool, "--novel=1", code=2).stderr
    if tool != "prometheus-config-reloader":
        assert "is required" in hotconf(tool, code=2).stderr
