"""A `url` source, served by nginx over TLS behind a bearer token."""

import gzip
import itertools
import os
import subprocess

import pytest

from harness import find_program, free_address, replace_file, wait_for
from harness.client import answers
from support.relay import wait_fault, wait_healthy

pytestmark = pytest.mark.needs("nginx")

NGINX = """
daemon off; master_process off; pid nginx.pid;
events {{}}
http {{
  access_log access.log;
  client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp;
  uwsgi_temp_path temp; scgi_temp_path temp;
  server {{
    listen {address} ssl;
    ssl_certificate {pair.cert}; ssl_certificate_key {pair.key};
    root .;
    location = /up {{ return 200; }}
    location = /moved.yaml {{ return 302 /app.yaml; }}
    location = /by-query {{ try_files /$arg_t.yaml =404; }}
    location / {{ if ($http_authorization != "Bearer right") {{ return 401; }} }}
  }}
}}
"""
_past = itertools.count(1_000_000_000)


def publish(path, content):
    """With a time of its own, long past, so that nginx's ETag is new and can be trusted."""
    draft = path.with_name("draft")
    replace_file(draft, content)
    os.utime(draft, (next(_past),) * 2)
    draft.rename(path)


@pytest.fixture
def poll(ca, start_agent, tmp_path):
    address = free_address()
    (tmp_path / "nginx.conf").write_text(NGINX.format(address=address, pair=ca.server))
    (tmp_path / "token").write_text("right\n")
    publish(tmp_path / "app.yaml", "a: {b: 1}\n")

    def start(*paths, options=None, **settings):
        source = {"interval": "50ms", "caFile": ca.cert, "tokenFile": "token", **(options or {})}
        sources = [{**source, "url": f"https://{address}/{path}"} for path in paths]
        return start_agent({"sources": sources, **settings})

    command = [find_program("nginx"), "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]
    with subprocess.Popen(command) as nginx:
        try:
            wait_for(lambda: answers(address, "/up", ca.client_context()), "nginx")
            yield start
        finally:
            nginx.kill()


def test_it_is_polled_conditionally_and_follows_a_redirect(poll, tmp_path):
    agent = poll("moved.yaml")
    generation = agent.wait_values({"a.b": "1"})["generation"]
    wait_for(lambda: (tmp_path / "access.log").read_text().count('" 304 ') >= 3, "three 304s")
    publish(tmp_path / "app.yaml", "a: {b: 2}\n")
    assert agent.wait_values({"a.b": "2"})["generation"] == generation + 1


def test_a_gz_is_unpacked(poll, tmp_path):
    publish(tmp_path / "app.yaml.gz", gzip.compress(b"packed: yes\n"))
    assert poll("app.yaml.gz?version=1").values()["packed"] == "yes"


def test_no_fault_costs_the_last_content_or_shows_the_query(poll, tmp_path):
    agent = poll("app.yaml?signature=canary", limits={"entryBytes": 1000})
    replace_file(tmp_path / "token", "wrong")
    wait_fault(agent, "401")
    replace_file(tmp_path / "token", "right")
    wait_healthy(agent, {"a.b": "1"})

    publish(tmp_path / "app.yaml", "a: " + "x" * 1000)
    status = agent.wait_status(lambda status: "limits.entryBytes" in str(status))
    assert agent.values()["a.b"] == "1"
    publish(tmp_path / "app.yaml", "a: {b: 2}\n")
    wait_healthy(agent, {"a.b": "2"})
    assert "canary" not in agent.log_text() + str(status)


def test_a_fault_sets_aside_only_its_own_source_though_two_urls_look_alike(poll, tmp_path):
    publish(tmp_path / "a.yaml", "a: 1\n")
    publish(tmp_path / "b.yaml", "b: 1\n")
    agent = poll("by-query?t=a", "by-query?t=b", options={"onInvalid": "isolate"})
    agent.wait_values({"a": "1", "b": "1"})
    publish(tmp_path / "a.yaml", "a: [\n")
    wait_for(lambda: agent.status()["problems"], "the fault")
    publish(tmp_path / "b.yaml", "b: 2\n")
    wait_for(lambda: agent.values().get("b") != "1", "the edit")
    assert agent.values() == {"a": "1", "b": "2"}
    states = [source["objects"][0]["state"] for source in agent.status()["sources"]]
    assert states == ["rejected", "inForce"]
