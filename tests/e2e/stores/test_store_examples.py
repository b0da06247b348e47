"""The set-ups that replace confd and consul-template, with real nginx and HAProxy."""

import contextlib
import os
import socket
from pathlib import Path

import pytest
import yaml

from harness import Client, find_program, free_port, hotconf, replace_file, wait_for
from support.outputs import Hook, example_text, mode_of, running, wait_delivered, wait_output
from support.programs import Nginx, fetch, wait_serving
from support.stores import assert_nowhere, b64


def adapted(name, folder, ports):
    """A file of examples/, with its paths under `folder` and its ports changed."""
    text = example_text(name, folder, ports)
    for usual, port in ports.items():
        text = text.replace(f"127.0.0.1:{usual}\n", f"127.0.0.1:{port}\n").replace(f':{usual}"', f':{port}"')
    replace_file(folder / Path(name).name, text)
    return text


@pytest.fixture
def backends():
    """Ports by name. Each answers with its name."""
    with contextlib.ExitStack() as stack:
        hooks = {name: stack.enter_context(Hook()) for name in "abc"}
        for name, hook in hooks.items():
            hook.reply = name.encode()
        yield {name: hook.port for name, hook in hooks.items()}


@pytest.mark.needs("etcd", "nginx")
def test_confds_template_drives_nginx_unchanged(start_agent, etcd, backends, tmp_path):
    nginx = Nginx(tmp_path / "etc/nginx")
    ports = {8080: nginx.port, 2379: etcd.port}
    adapted("from-confd/site.conf.tmpl", tmp_path, ports)
    settings = yaml.safe_load(adapted("from-confd/hotconf.yaml", tmp_path, ports))
    output = settings["outputs"][0]
    output["check"], output["notify"]["pidFile"] = [*nginx.command, "-t"], nginx.folder / "nginx.pid"
    etcd.write({"/myapp/subdomain": "app", "/myapp/upstream/a.example": f"127.0.0.1:{backends['a']}", "/myapp/x": ""})
    with nginx.running():
        agent = start_agent(settings)
        wait_serving(nginx.port, "a")
        assert f"  server 127.0.0.1:{backends['a']};  # a.example\n" in (nginx.folder / "conf.d/site.conf").read_text()
        hotconf("render", "-c", agent.file, "--diff")

        etcd.write({"/myapp/timeout": "never"})
        wait_output(agent, state="refused")
        assert "never" not in (nginx.folder / "conf.d/site.conf").read_text()
        etcd.write({"/myapp/timeout": "5s", "/myapp/upstream/a.example": None, "/myapp/upstream/b": f"127.0.0.1:{backends['b']}"})
        wait_serving(nginx.port, "b")


@pytest.mark.needs("consul", "vault", "haproxy")
def test_haproxy_follows_a_service_and_a_bad_value_is_undone(start_agent, consul, vault, backends, tmp_path):
    port, ports = free_port(), {8099: free_port(), 8500: consul.port, 8200: vault.port}
    adapted("from-consul-template/haproxy.cfg.tmpl", tmp_path, ports)
    settings = yaml.safe_load(adapted("from-consul-template/hotconf.yaml", tmp_path, ports))
    settings["outputs"][0]["verify"].update({"for": "0s", "interval": "50ms", "timeout": "4s"})
    consul.write({"haproxy/bind": f"127.0.0.1:{port}"})
    consul.register("web", "a", backends["a"])
    vault.post("secret/data/haproxy", data={"stats_password": "stats-secret"})
    token = vault.token_file(tmp_path / "run/vault-token", "secret/data/haproxy")
    haproxy, live = find_program("haproxy"), tmp_path / "etc/haproxy/haproxy.cfg"
    agent = start_agent(settings, env={"PATH": os.pathsep.join([os.path.dirname(haproxy), os.environ["PATH"]])})

    def wait_balancing(names):
        wait_for(lambda: {fetch(port) for _ in range(6)} == set(names), f"HAProxy to use {names}")
        wait_delivered(agent)

    wait_for(live.exists, "the first file")
    with running(haproxy, "-W", "-p", tmp_path / "run/haproxy.pid", "-f", live, log=tmp_path / "log"):
        wait_balancing("a")
        with Client(f"127.0.0.1:{port}") as client:
            assert client.get("/stats", {"Authorization": f"Basic {b64('admin:stats-secret')}"}).status == 200
        assert mode_of(live) == 0o600
        consul.register("web", "b", backends["b"])
        consul.register("web", "c", backends["c"])
        wait_balancing("abc")
        consul.register("web", "a", backends["a"], status="critical")
        wait_balancing("bc")
        consul.deregister("b")
        wait_balancing("c")

        good = live.read_text()
        with socket.create_server(("127.0.0.1", free_port())) as taken:
            consul.write({"haproxy/bind": f"127.0.0.1:{taken.getsockname()[1]}"})
            wait_output(agent, state="undone")
        assert live.read_text() == good
        wait_serving(port, "c")
        assert_nowhere(agent, token, "stats-secret")
