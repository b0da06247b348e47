"""The charts' containers with only their image changed, and their addresses moved to loopback.

A hook stands in for each chart's program.
"""

import contextlib
import gzip
import os
from dataclasses import replace
from pathlib import Path

import pytest

from harness import ROOT, find_program, free_address, free_port, replace_file, swap_volume, wait_for
from harness.client import answers
from support.image import Container, Pod
from support.outputs import Hook, lines, visible, wait_files
from support.packages import BUILD, run

pytestmark = pytest.mark.needs("dpkg-shlibdeps", "unshare")
READ = [{"resources": ["configmaps", "secrets"], "verbs": ["get", "list", "watch"]}]

# By chart: its arguments, the volume to edit, the method of its call, and the path of its probe.
RELOADERS = {
    "prometheus": (
        "--watched-dir=/etc/config --listen-address={listen} --reload-url={program}/-/reload",
        *("/etc/config", "POST", "/healthz"),
    ),
    "alertmanager": (
        "--watched-dir=/etc/alertmanager --reload-url={program}/-/reload",
        *("/etc/alertmanager", "POST", None),
    ),
    "blackbox-exporter": (
        "--config-file=/config/app.yaml --watch-interval=1m --reload-url={program}/-/reload"
        " --listen-address={listen} --log-format=logfmt --log-level=info",
        *("/config", "POST", "/healthz"),
    ),
    "snmp-exporter": (
        "--watched-dir=/etc/config --reload-url={program}/-/reload",
        *("/etc/config", "POST", None),
    ),
    "fluent-bit": (
        "-webhook-url={program}/api/v2/reload -volume-dir=/watch/config -volume-dir=/watch/scripts"
        " -web.listen-address={listen}",
        *("/watch/config", "POST", "/"),
    ),
    "promtail": (
        "--web.listen-address={listen} --volume-dir=/etc/promtail/ --webhook-method=GET"
        " --webhook-url={program}/reload",
        *("/etc/promtail", "GET", "/healthz"),
    ),
}
# By the part of its reload route: the label and the folder of each of Grafana's sidecars.
GRAFANA = {
    "alerting": ("grafana_alert", "/etc/grafana/provisioning/alerting"),
    "dashboards": ("grafana_dashboard", "/tmp/dashboards"),
    "datasources": ("grafana_datasource", "/etc/grafana/provisioning/datasources"),
    "notifications": ("grafana_notifier", "/etc/grafana/provisioning/notifiers"),
    "plugins": ("grafana_plugin", "/etc/grafana/provisioning/plugins"),
}


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    made = run(ROOT / "scripts/package", "bundle", BUILD, tmp_path_factory.mktemp("bundle"))
    return Path(made.splitlines()[-1])


@pytest.fixture(scope="module")
def image(bundle):
    run(ROOT / "deploy/bundle/image-root", bundle, bundle.parent / "image")
    return bundle.parent / "image"


@pytest.fixture
def pod(image, tmp_path):
    return Pod(image, tmp_path / "pod")


@pytest.fixture
def cluster_pod(pod, plane, namespace):
    pod.use_account(plane, namespace, plane.service_account(namespace, "app", READ))
    return pod


@pytest.fixture
def hook():
    with Hook() as listening:
        yield listening


def sidecar(folder, **env):
    env = {"FOLDER": folder, "HEALTH_HOST": "127.0.0.1", "HEALTH_PORT": free_port(), **env}
    return Container(env=env, writes=[folder])


def wait_ready(pod, count=1):
    wait_for(lambda: pod.log().count("degraded") >= count, "the container to be ready")


@pytest.mark.parametrize("chart", RELOADERS)
def test_a_reloader_delivers_an_edit(pod, hook, chart):
    words, volume, method, probe = RELOADERS[chart]
    listen = free_address()
    swap_volume(pod / volume, {"app.yaml": "1"})
    swap_volume(pod / "/watch/scripts", {})
    args = words.format(listen=listen, program=f"http://localhost:{hook.port}").split()
    at_start = 1 if "--reload-url" in words else 0
    with pod.running(Container(args)):
        wait_ready(pod)
        hook.wait_calls(at_start)
        swap_volume(pod / volume, {"app.yaml": "2"})
        hook.wait_calls(at_start + 1)
        assert probe is None or answers(listen, probe)
    assert {call.method for call in hook.calls} == {method}


def test_a_reloader_with_nothing_to_watch_idles(pod, hook):
    with pod.running(Container([f"--reload-url={hook.url}"])):
        wait_ready(pod)
    assert "nothing to watch" in pod.log()
    assert not hook.calls


def test_a_volume_that_only_the_program_may_read_is_followed(pod, hook):
    def edit(text, folder_mode):
        swap_volume(pod / "/staged", {"key.pem": text})
        version = (pod / "/staged/..data").resolve()
        (version / "key.pem").chmod(0)
        moved = version.rename(pod / "/tls" / version.name)
        moved.chmod(folder_mode)
        (pod / "/tls/..data_tmp").symlink_to(moved.name)
        (pod / "/tls/..data_tmp").replace(pod / "/tls/..data")
        (pod / "/staged/..data").unlink()
        (pod / "/staged/key.pem").unlink()
        return moved

    (pod / "/tls").mkdir()
    edit("1", 0o755)
    args = ["--volume-dir=/tls", f"--webhook-url={hook.url}"]
    with pod.running(Container([*args, f"--web.listen-address={free_address()}"])):
        wait_ready(pod)
        edit("2", 0o755)
        hook.wait_calls(1)
        closed = edit("3", 0)
        hook.wait_calls(2)
    closed.chmod(0o755)


@pytest.mark.parametrize("program", ["prometheus", "alertmanager"])
def test_the_operators_init_container_and_sidecar(pod, hook, ca, program):
    home, listen = f"/etc/{program}", free_address()
    copy = pod / f"{home}/config_out/{program}.env.yaml"

    def edit(text):
        packed = gzip.compress(f"{text} $(POD_NAME) $(SHARD) $(hostname)".encode())
        swap_volume(pod / f"{home}/config", {f"{program}.yaml.gz": packed})

    edit("first")
    swap_volume(pod / f"{home}/rules", {})
    pair = {"tls.crt": ca.server.cert.read_text(), "tls.key": ca.server.key.read_text()}
    swap_volume(pod / f"{home}/web_config/tls", pair)
    files = f"cert_file: {home}/web_config/tls/tls.crt, key_file: {home}/web_config/tls/tls.key"
    replace_file(pod / f"{home}/web_config/web-config.yaml", f"tls_server_config: {{{files}}}")
    reloader = Container(
        command=["/bin/prometheus-config-reloader"],
        args=[
            f"--listen-address={listen.replace('127.0.0.1', 'localhost')}",
            f"--web-config-file={home}/web_config/web-config.yaml",
            f"--reload-url=http://localhost:{hook.port}/-/reload",
            f"--config-file={home}/config/{program}.yaml.gz",
            f"--config-envsubst-file={home}/config_out/{copy.name}",
            f"--watched-dir={home}/{'rules' if program == 'prometheus' else 'config'}",
        ],
        env={"POD_NAME": f"{program}-0", "SHARD": "-1"},
        writes=[f"{home}/config_out"],
    )
    assert pod.finish(replace(reloader, args=["--watch-interval=0", *reloader.args])) == 0
    assert (copy.read_text(), hook.calls) == (f"first {program}-0 -1 $(hostname)", [])
    with pod.running(reloader):
        hook.wait_calls(1)
        assert answers(listen, "/healthz", ca.client_context())
        edit("second")
        hook.wait_calls(2)
        assert copy.read_text().startswith("second")
    assert sorted(os.listdir(copy.parent)) == ["..hotconf", copy.name]


def test_grafanas_sidecars_share_a_pod_and_a_port(cluster_pod, plane, namespace, hook):
    pod, port, containers = cluster_pod, free_port(), {}
    for part, (label, folder) in GRAFANA.items():
        plane.config_map(namespace, part, {"a.yaml": "1"}, labels={label: "1"})
        watching = sidecar(folder, METHOD="WATCH", LABEL=label, RESOURCE="both", HEALTH_PORT=port)
        assert pod.finish(replace(watching, env={**watching.env, "METHOD": "LIST"})) == 0
        assert visible(pod / folder) == {"a.yaml": "1"}
        request = {"REQ_USERNAME": "admin", "REQ_PASSWORD": "sesame", "REQ_METHOD": "POST"}
        request["REQ_URL"] = f"http://localhost:{hook.port}/api/admin/provisioning/{part}/reload"
        containers[part] = replace(watching, env={**watching.env, **request})

    with contextlib.ExitStack() as stack:
        for container in containers.values():
            stack.enter_context(pod.running(container))
        hook.wait_calls(len(GRAFANA))
        assert answers(f"127.0.0.1:{port}", "/healthz")
        hook.calls.clear()
        for part, (label, folder) in GRAFANA.items():
            plane.config_map(namespace, part, {"a.yaml": "2"}, labels={label: "1"})
            wait_files(pod / folder, {"a.yaml": "2"})
        hook.wait_calls(len(GRAFANA))
    assert {call.path.split("/")[-2] for call in hook.calls} == set(GRAFANA)
    assert {call.credentials for call in hook.calls} == {"admin:sesame"}


def test_jenkinss_init_container_and_sidecar(cluster_pod, plane, namespace, hook):
    pod, folder, label = cluster_pod, "/var/jenkins_home/casc_configs", "ci-jenkins-config"
    plane.config_map(namespace, "casc", {"jcasc.yaml": "1"}, labels={label: "true"})
    env = {"POD_NAME": "ci-0", "LABEL": label, "NAMESPACE": namespace}
    assert pod.finish(sidecar(folder, METHOD="LIST", **env)) == 0
    assert visible(pod / folder) == {"jcasc.yaml": "1"}
    route = "/reload-configuration-as-code/?casc-reload-token=ci-0"
    env |= {"REQ_METHOD": "POST", "REQ_RETRY_CONNECT": "10"}
    with pod.running(sidecar(folder, REQ_URL=f"http://localhost:{hook.port}{route}", **env)):
        hook.wait_calls(1)
        plane.config_map(namespace, "casc", {"jcasc.yaml": "2"}, labels={label: "true"})
        hook.wait_calls(2)
        assert visible(pod / folder) == {"jcasc.yaml": "2"}
    assert {(call.method, call.path) for call in hook.calls} == {("POST", route)}


def test_lokis_sidecar(cluster_pod, plane, namespace):
    env = {"METHOD": "WATCH", "LABEL": "loki_rule", "RESOURCE": "both", "LOG_LEVEL": "INFO"}
    env |= {"WATCH_SERVER_TIMEOUT": "60", "WATCH_CLIENT_TIMEOUT": "60"}
    with cluster_pod.running(sidecar("/rules", **env)):
        plane.secret(namespace, "rules", {"a.yaml": "groups: []"}, labels={"loki_rule": ""})
        wait_files(cluster_pod / "/rules", {"a.yaml": "groups: []"})


@pytest.mark.needs("busybox")
def test_a_script_runs_in_the_image_with_a_shell(bundle, plane, namespace, tmp_path):
    run(ROOT / "deploy/bundle/image-root", bundle, tmp_path / "image", find_program("busybox"))
    pod = Pod(tmp_path / "image", tmp_path / "pod")
    pod.use_account(plane, namespace, plane.service_account(namespace, "app", READ))
    plane.config_map(namespace, "a", {"a.yaml": "1"}, labels={"team": "a"})
    replace_file(pod / "/tell.sh", "/usr/bin/env ls /out >/out/.seen")
    assert pod.finish(sidecar("/out", LABEL="team", METHOD="LIST", SCRIPT="/tell.sh")) == 0
    assert lines(pod / "/out/.seen") == ["a.yaml"]


def test_an_agent_file_wins_over_a_sidecars_variables(pod):
    replace_file(pod / "/etc/hotconf/agent.yaml", "sources: [{file: /absent.yaml}]")
    assert pod.finish(Container(env={"LABEL": "team", "FOLDER": "/out"})) == 1
    assert "/absent.yaml" in pod.log()
