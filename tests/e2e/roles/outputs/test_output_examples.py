"""The set-ups in examples/, with the real programs."""

import contextlib
import gzip
import http.client
import os
import shutil
import socket
import ssl
import threading
from pathlib import Path

import pytest
import yaml

from harness import ROOT, Client, find_program, free_port, replace_file, wait_for
from support.outputs import (
    NO_GATHERING,
    Hook,
    example,
    example_text,
    run_prometheus,
    running,
    visible,
    wait_delivered,
    wait_error,
    wait_files,
    wait_output,
)


def fetch(port, path="/", tls=None):
    """On a new connection: the body of a 200, or else what went wrong."""
    try:
        with Client(f"127.0.0.1:{port}", tls) as client:
            reply = client.get(path)
            return reply.text if reply.status == 200 else f"status {reply.status}"
    except (OSError, http.client.HTTPException) as error:
        return repr(error)


def path_with(program):
    return {"PATH": os.pathsep.join([str(Path(find_program(program)).parent), os.environ["PATH"]])}


def run_nginx(root, conf):
    (root / "run/nginx").mkdir(parents=True, exist_ok=True)
    return running(find_program("nginx"), "-c", conf, "-g", "daemon off;", log=root / "nginx.log")


def count_children(pid):
    count = 0
    for name in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError):
            count += f"\nPPid:\t{pid}\n".encode() in Path(f"/proc/{name}/status").read_bytes()
    return count


@contextlib.contextmanager
def load(port):
    """Asks without pause from two threads, and yields the answers so far."""
    answers, done = [], threading.Event()

    def ask():
        while not done.is_set() and len(answers) < 1_000_000:
            answers.append(fetch(port))

    threads = [threading.Thread(target=ask) for _ in range(2)]
    for thread in threads:
        thread.start()
    try:
        yield answers
    finally:
        done.set()
        for thread in threads:
            thread.join()


class Site:
    """The nginx example, whose ConfigMap can be edited."""

    def __init__(self, plane, namespace, root):
        self.plane, self.namespace, self.port = plane, namespace, free_port()
        self.data = example("nginx/configmap.yaml", root, {8080: self.port})["data"]
        self.settings = example("nginx/hotconf.yaml", root, {8080: self.port})
        shutil.copy(ROOT / "examples/nginx/mark.conf.mustache", root)
        self.settings["kubernetes"] = plane.settings(namespace)
        self.settings["outputs"][0]["gather"] = NO_GATHERING
        self.settings["outputs"][0]["verify"].update({"for": "0s", "interval": "50ms"})

    def edit(self, old="", new=""):
        site = self.data["site.conf"].replace(old, new)
        self.plane.config_map(self.namespace, "nginx", {**self.data, "site.conf": site})

    def wait_serving(self, text):
        wait_for(lambda: fetch(self.port) == text, f"nginx to serve {text!r}")


@pytest.fixture
def site(plane, namespace, tmp_path):
    (tmp_path / "run/nginx").mkdir(parents=True)
    site = Site(plane, namespace, tmp_path)
    site.edit()
    return site


@pytest.mark.needs("nginx")
def test_nginx_follows_a_hundred_edits_under_load(start_agent, site, tmp_path):
    site.settings["outputs"][0]["verify"]["probeTimeout"] = "1m"
    agent = start_agent(site.settings, env=path_with("nginx"))
    live = tmp_path / "etc/nginx/live"
    with run_nginx(tmp_path, live / "nginx.conf"):
        wait_delivered(agent)
        with load(site.port) as answers:
            for number in range(100):
                site.edit("hello", f"hello {number}")
                site.wait_serving(f"hello {number}")
            wait_delivered(agent)

            site.edit("listen", "lissen")
            wait_error(agent, f'unknown directive "lissen" in {live}/site.conf:2')
            assert "hello 99" in visible(live)["site.conf"]
            site.edit("hello", "hello again")
            site.wait_serving("hello again")
        wait_delivered(agent)
    print(f"{len(answers)} requests")
    assert len(answers) > 100
    assert [answer for answer in answers if not answer.startswith("hello")] == []
    assert "lissen" not in (tmp_path / "nginx.log").read_text()


@pytest.mark.needs("nginx")
def test_an_edit_that_breaks_nginx_is_undone(start_agent, site, tmp_path):
    verify = {"timeout": "3s", "interval": "1s", "for": "1h", "probeTimeout": "1m"}
    site.settings["outputs"][0]["verify"].update(verify)
    agent = start_agent(site.settings, env=path_with("nginx"))
    live = tmp_path / "etc/nginx/live"
    with run_nginx(tmp_path, live / "nginx.conf") as nginx:
        site.wait_serving("hello")
        wait_output(agent, state="verifying")
        good = visible(live)
        site.edit("include hotconf-mark*.conf", "return 500")
        assert wait_error(agent, "answered 500")["state"] == "undone"
        wait_files(live, good)
        wait_for(lambda: fetch(site.port, "/healthz").startswith("ok"), "nginx to recover")
        wait_for(lambda: count_children(nginx.pid) == 1, "the broken worker to end")

        site.edit("hello", "mended")
        site.wait_serving("mended")
        wait_output(agent, state="verifying", lastError=None)


@pytest.mark.needs("prometheus", "promtool")
def test_prometheus_follows_a_gzipped_configuration(start_agent, plane, namespace, tmp_path):
    port = free_port()
    config = example("prometheus/prometheus.yml", tmp_path)
    config["scrape_configs"][0]["static_configs"][0]["targets"] = [f"127.0.0.1:{port}"]

    def edit(cluster, **more):
        changed = {**config["global"], "external_labels": {"cluster": cluster}, **more}
        packed = gzip.compress(yaml.safe_dump({**config, "global": changed}).encode())
        plane.config_map(namespace, "prometheus", {"prometheus.yml.gz": packed})

    def loaded(cluster):
        return f"cluster: {cluster}" in fetch(port, "/api/v1/status/config")

    edit("first")
    settings = example("prometheus/hotconf.yaml", tmp_path, {9090: port})
    settings["outputs"][0]["notify"]["retry"] = {"longest": "200ms"}
    agent = start_agent({**settings, "kubernetes": plane.settings(namespace)})
    edit("early")
    wait_output(agent, written=2, acknowledged=0, state="failing")
    live = tmp_path / "etc/prometheus/live/prometheus.yml"
    with run_prometheus(tmp_path, live, f"127.0.0.1:{port}"):
        wait_output(agent, acknowledged=2)
        wait_for(lambda: loaded("early"), "the edit made before the start")
        edit("second")
        wait_output(agent, acknowledged=3)
        assert loaded("second")
        edit("refused", scrape_intervall="1s")
        wait_error(agent, "scrape_intervall not found")
        assert loaded("second")
        edit("third")
        wait_output(agent, acknowledged=5, lastError=None)
        assert loaded("third")


def served_certificate(port, ca):
    with socket.create_connection(("127.0.0.1", port), timeout=60) as connection:
        with ca.client_context().wrap_socket(connection, server_hostname="localhost") as tls:
            return tls.getpeercert(binary_form=True)


@pytest.mark.needs("nginx")
def test_nginx_in_place_follows_sites_and_renewals(start_agent, ca, tmp_path):
    port = free_port()
    etc, certbot = tmp_path / "etc/nginx", tmp_path / "etc/letsencrypt"
    for name in ("nginx.conf", "sites-available/example.conf"):
        text = example_text(f"nginx-in-place/nginx/{name}", tmp_path, {8443: port})
        replace_file(etc / name, text)
    site = etc / "sites-available/example.conf"
    good = site.read_text()
    for folder in (etc / "sites-enabled", certbot / "live/example.com", certbot / "archive"):
        folder.mkdir(parents=True)
    (etc / "sites-enabled/example.conf").symlink_to("../sites-available/example.conf")

    def renew(number):
        pair = ca.issue_server(f"renewal{number}")
        for name, file in (("fullchain", pair.cert), ("privkey", pair.key)):
            shutil.copy(file, certbot / f"archive/{name}{number}.pem")
            link = certbot / f"live/example.com/{name}.pem"
            link.unlink(missing_ok=True)
            link.symlink_to(f"../../archive/{name}{number}.pem")
        return ssl.PEM_cert_to_DER_cert(pair.cert.read_text())

    def wait_serving(text):
        wait_for(lambda: fetch(port, tls=ca.client_context()) == text, f"nginx to serve {text!r}")

    renew(1)
    settings = example("nginx-in-place/hotconf.yaml", tmp_path)
    for source in settings["sources"]:
        source["settle"] = "100ms"
    with run_nginx(tmp_path, etc / "nginx.conf"):
        wait_serving("hello")
        agent = start_agent(settings, env=path_with("nginx"))
        site.write_text(good.replace("hello", "edited"))
        wait_serving("edited")
        renewed = renew(2)
        wait_for(lambda: served_certificate(port, ca) == renewed, "the new certificate")
        wait_delivered(agent)

        site.write_text(good.replace("location", "lokation"))
        wait_error(agent, 'unknown directive "lokation"')
        site.write_text(good.replace("hello", "mended"))
        wait_serving("mended")
    assert "lokation" not in (tmp_path / "nginx.log").read_text()


def test_grafana_gets_dashboards_from_labelled_config_maps(start_agent, plane, tmp_path):
    """Grafana is not packaged for the tests' system, so a hook stands in for its reload route."""
    shop, other = plane.namespace(), plane.namespace()
    dashboard = example("grafana/dashboard.yaml", tmp_path)
    dashboard["metadata"]["namespace"] = shop
    plane.create(dashboard)
    replace_file(tmp_path / "etc/grafana-admin/admin-user", "admin")
    replace_file(tmp_path / "etc/grafana-admin/admin-password", "sesame")
    shutil.copy(ROOT / "examples/grafana/schema.yaml", tmp_path)
    folder = Path(example("grafana/provider.yaml", tmp_path)["providers"][0]["options"]["path"])
    files = {f"Shop/{shop}_checkout_overview.json": dashboard["data"]["overview.json"]}
    with Hook() as grafana:
        settings = example("grafana/hotconf.yaml", tmp_path, {3000: grafana.port})
        agent = start_agent({**settings, "kubernetes": plane.settings(shop)})
        assert visible(folder) == files

        labels = dashboard["metadata"]["labels"]
        plane.config_map(other, "broken", {"overview.json": "{"}, labels=labels)
        plane.config_map(other, "checkout", {"overview.json": "{}", "notes": "x"}, labels=labels)
        wait_files(folder, {**files, f"General/{other}_checkout_overview.json": "{}"})
        wait_delivered(agent)
    assert not any(path.is_symlink() for path in folder.rglob("*"))
    call = grafana.calls[-1]
    assert (call.method, call.path) == ("POST", "/api/admin/provisioning/dashboards/reload")
    assert call.credentials == "admin:sesame"
