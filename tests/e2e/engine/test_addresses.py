"""Content belongs to the whole address that it came from: the query, user, namespace and server."""

import http.server
import json
import shutil
import threading
from urllib.parse import parse_qs, urlsplit

import pytest

from harness import ROOT, free_address, free_port, replace_file
from harness.ports import HOST


@pytest.fixture
def site():
    """Serves site.documents[ENV] at site.url?env=ENV, and 404 for any other."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            body = server.documents.get(parse_qs(urlsplit(self.path).query)["env"][0])
            self.send_response(200 if body else 404)
            self.end_headers()
            self.wfile.write((body or "").encode())

        def log_message(self, *_):
            pass

    with http.server.HTTPServer((HOST, free_port()), Handler) as server:
        server.documents = {"staging": "db: staging"}
        server.url = f"http://{HOST}:{server.server_port}/c"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def reading(url, **options):
    source = {"url": url, "interval": "50ms", **options}
    return {"stateDir": "state", "sources": [source], "outputs": [{"directory": "out"}]}


def assert_waits(agent):
    agent.start("live")
    agent.wait_status(lambda s: s["problems"])
    agent.cli("wait", "--timeout", "300ms", code=1)
    assert agent.request("GET", "/v1/config").status == 503


def roll_back(agent, site):
    site.documents["staging"] = "db: broken"
    agent.wait_values({"db": "broken"})
    agent.cli("rollback", 1)


@pytest.mark.parametrize(
    ("before", "after", "rotating", "same"),
    [
        ("HOST?env=staging", "HOST?env=prod", [], False),
        ("HOST?env=staging&sig=canary", "HOST?env=staging&sig=2", [], False),
        ("HOST?env=staging&X-Sig=canary", "HOST?env=prod&X-Sig=2", ["X-*"], False),
        ("a:canary@HOST?env=staging", "b:canary@HOST?env=staging", [], False),
        ("HOST?env=staging&X-Sig=canary", "HOST?X-Sig=2&env=staging&X-Date=3", ["X-*"], True),
        ("a:canary@HOST?env=staging&v=1", "a:2@HOST?v=1&env=staging#x", [], True),
        ("canary@HOST?env=staging", "2@HOST?env=staging", [], True),
    ],
)
def test_saved_content_stands_in_only_for_its_own_url(start_agent, site, tmp_path, before, after, rotating, same):
    def settings(form):
        url = "http://" + form.replace("HOST", site.url.removeprefix("http://"))
        return reading(url, **({"rotatingParameters": rotating} if rotating else {}))

    agent = start_agent(settings(before))
    agent.stop()
    assert "canary" not in (tmp_path / "state/state.json").read_text()
    site.documents.clear()
    agent.configure(settings(after))
    if not same:
        assert_waits(agent)
        agent.configure(settings(before))
        agent.stop()
    assert agent.start().values() == {"db": "staging"}


def test_a_reload_takes_no_content_to_another_query(start_agent, site):
    agent = start_agent(reading(site.url + "?env=staging"))
    agent.configure(reading(site.url + "?env=prod"))
    assert "does not exist; create it" in agent.cli("reload", code=1).stderr
    assert agent.status()["sources"][0]["state"] == "current"


def test_a_rollback_is_neither_carried_to_another_query_nor_lost(start_agent, site):
    site.documents["prod"] = "db: prod"
    agent = start_agent(reading(site.url + "?env=staging"))
    roll_back(agent, site)
    agent.configure(reading(site.url + "?env=prod"))
    assert "hotconf resume" in agent.cli("reload", code=1).stderr
    agent.stop()
    assert_waits(agent)

    agent.configure(reading(site.url + "?env=staging"))
    agent.restart()
    assert (agent.values(), agent.status()["pin"]["generation"]) == ({"db": "staging"}, 1)

    agent.configure(reading(site.url + "?env=prod"))
    agent.restart(wait="live")
    agent.wait_status(lambda s: "`hotconf resume`" in s["waitingFor"] and s["sources"][0]["state"] == "current")
    agent.cli("resume")
    assert agent.values() == {"db": "prod"}


@pytest.mark.parametrize("by", ["restart", "reload"])
def test_no_rollback_goes_back_to_another_query(start_agent, site, by):
    site.documents["prod"] = "db: prod"
    agent = start_agent(reading(site.url + "?env=staging"))
    agent.configure(reading(site.url + "?env=prod"))
    agent.restart() if by == "restart" else agent.cli("reload")
    site.documents["prod"] = "db: broken"
    agent.wait_values({"db": "broken"})
    agent.restart()
    assert "another address" in agent.cli("rollback", 1, code=1).stderr
    agent.cli("rollback", 2)
    assert agent.values() == {"db": "prod"}


def nowhere(tmp_path, namespace):
    kubeconfig = {
        "current-context": "c",
        "contexts": [{"name": "c", "context": {"cluster": "c", "user": "c"}}],
        "clusters": [{"name": "c", "cluster": {"server": f"https://{free_address()}"}}],
        "users": [{"name": "c", "user": {"token": "t"}}],
    }
    return {"kubeconfig": replace_file(tmp_path / "nowhere", json.dumps(kubeconfig)), "namespace": namespace}


@pytest.mark.parametrize("other", ["namespace", "server"])
def test_saved_content_stands_in_only_for_its_own_cluster(start_agent, plane, namespace, tmp_path, other):
    stored = plane.config_map(namespace, "app", {"db": "staging"})
    settings = {"stateDir": "state", "kubernetes": plane.settings(namespace), "sources": [{"configMap": {"name": "app"}}]}
    agent = start_agent(settings)
    agent.stop()
    moved = plane.settings(plane.namespace()) if other == "namespace" else nowhere(tmp_path, namespace)
    agent.configure({**settings, "kubernetes": moved})
    assert_waits(agent)
    agent.stop()
    plane.delete(stored)
    agent.configure(settings)
    assert agent.start().values() == {"db": "staging"}


def test_a_state_without_addresses_is_still_known_by_its_namespace(start_agent, tmp_path):
    sample = ROOT / "tests/vectors/state-v1"
    shutil.copytree(sample / "state", tmp_path / "state")
    sources = [{"configMap": {"name": "app"}}, {"env": {"prefix": "APP_"}, "sensitive": True}]
    settings = {"stateDir": "state", "kubernetes": nowhere(tmp_path, "prod"), "sources": sources}
    agent = start_agent(settings, wait="live", env={"APP_password": "sample"})
    agent.stop()
    assert_waits(agent)


def test_a_url_in_a_state_without_addresses_opens_whole(start_agent, tmp_path):
    shutil.copytree(ROOT / "tests/vectors/state-v1-url", tmp_path / "state")
    source = {"url": "http://127.0.0.1:42907/c?env=staging", "tokenFile": "absent"}  # So no request is made.
    agent = start_agent({"stateDir": "state", "sources": [source]})
    assert (agent.values(), agent.status()["pin"]["generation"]) == ({"db": "staging"}, 1)
    agent.restart()
    agent.cli("rollback", 2)
    assert agent.values() == {"db": "broken"}
