"""/metrics, the alert rules and the dashboard, against the real promtool and Prometheus."""

import json
import os
import re
import subprocess
from urllib.parse import quote

import pytest

from harness import ROOT, Client, find_program, free_address, hotconf_binary, replace_file, wait_for
from harness.client import answers
from support.fleet import paced
from support.outputs import running

pytestmark = pytest.mark.needs("promtool", "prometheus")
MONITORING = ROOT / "deploy/monitoring"


def promtool(*arguments, stdin=""):
    done = subprocess.run([find_program("promtool"), *arguments], input=stdin, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture
def agent(start_agent, tmp_path, ca):
    replace_file(tmp_path / "app.yaml", "a: 1\n")
    return start_agent({
        "schema": "builtin:yunikorn",
        "sources": [{"file": "app.yaml", "name": 'a "b"\n'}],
        "metrics": {"listen": free_address()},
        "extender": {"listen": "127.0.0.1:0", "unsafe": True},
        "outputs": [{"directory": "out", "notify": {"exec": ["true"]}}],
    })  # fmt: skip


def scrape(agent):
    with Client(agent.settings["metrics"]["listen"]) as client:
        return client.request("GET", "/metrics").text


def test_metrics_follow_the_conventions_and_the_agent(agent, tmp_path):
    replace_file(tmp_path / "app.yaml", "a: 2\nservice.clusterId: x\n")
    digest = agent.wait_values({"a": "2"})["digest"]
    replace_file(tmp_path / "app.yaml", "a: [")
    agent.wait_status(lambda s: s["lastError"])
    agent.request("GET", "/any/path/at/all")
    text = scrape(agent)
    promtool("check", "metrics", stdin=text)
    samples = {name: float(value) for name, value in re.findall(r"(?m)^(hotconf.*) (\S+)$", text)}
    wanted = {
        'hotconf_reloads_total{result="applied"}': 2,
        'hotconf_reloads_total{result="rejected"}': 1,
        "hotconf_last_reload_successful": 0,
        "hotconf_generation": 2,
        f'hotconf_config_info{{digest="{digest}"}}': 1,
        "hotconf_pending_restart_keys": 1,
        'hotconf_source_objects{source="a \\"b\\"\\n",state="rejected"}': 1,
        'hotconf_http_requests_total{listener="admin",route="other",code="404"}': 1,
    }
    assert {name: samples.get(name) for name in wanted} == wanted


def test_paths_that_are_not_utf8_spoil_no_scrape(tmp_path):
    paths = [replace_file(tmp_path / os.fsdecode(name), "{}") for name in (b"caf\xe8", b"caf\xe9")]
    address = free_address()
    with running(hotconf_binary(), "run", *paths, "--admin", address, log=tmp_path / "log"), Client(address) as client:
        wait_for(lambda: answers(address, "/readyz"), "the agent")
        text = client.get("/metrics").text
        assert len(client.get("/v1/status").json()["sources"]) == 2
    promtool("check", "metrics", stdin=text)
    assert re.findall(r'hotconf_source_age_seconds{source=".*/(.*)"}', text) == [r"caf\\xe8", r"caf\\xe9"]


def test_the_alerts_fire_when_they_should():
    promtool("test", "rules", ROOT / "tests/e2e/host/alerts_test.yaml")


def test_prometheus_has_data_for_every_query_of_the_dashboard(agent, start_agent, plane, namespace, tmp_path):
    plane.config_map(namespace, "app", {"a": "1"})
    cluster = {**plane.settings(namespace), "nodeName": "node"}
    node = start_agent({"kubernetes": cluster, "sources": [paced([{}])], "metrics": {"listen": free_address()}})
    targets = [one.settings["metrics"]["listen"] for one in (agent, node)]
    job = {"job_name": "hotconf", "static_configs": [{"targets": targets}]}
    settings = {"global": {"scrape_interval": "200ms"}, "scrape_configs": [job], "rule_files": [str(MONITORING / "alerts.yaml")]}
    replace_file(tmp_path / "prometheus.yaml", json.dumps(settings))
    address = free_address()
    flags = ["--config.file=prometheus.yaml", "--storage.tsdb.path=data", f"--web.listen-address={address}"]
    panels = json.loads((MONITORING / "dashboard.json").read_text())["panels"]
    queries = [target["expr"] for panel in panels for target in panel["targets"]]
    assert queries

    def result(query):
        query = query.replace("$job", "hotconf").replace("$__rate_interval", "1m")
        with Client(address) as client:
            reply = client.request("GET", f"/api/v1/query?query={quote(query)}")
        assert reply.status == 200, reply.text
        return reply.json()["data"]["result"]

    with subprocess.Popen([find_program("prometheus"), *flags], cwd=tmp_path, stderr=subprocess.DEVNULL) as server:
        try:
            wait_for(lambda: answers(address, "/-/ready"), "Prometheus to start")
            for query in queries:
                wait_for(lambda: result(query), f"data for {query}")
        finally:
            server.kill()
