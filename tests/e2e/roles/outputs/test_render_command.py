"""`hotconf render`, and the HAProxy example."""

import base64
import os
import subprocess

import pytest

from harness import ROOT, Client, find_program, free_port, hotconf, replace_file, wait_for
from support.outputs import Hook, example, example_text, mode_of, running, visible, wait_output
from support.templates import agent_file, go

SOURCES = [{"file": "app.yaml"}, {"directory": "secret", "sensitive": True}]
FILES = {
    "app.yaml": "port: 80",
    "secret/password": 'old"hunter2',
    "secret/pem": "BEGIN\nhunter2 line\nEND\n",
    "t.tmpl": "port {{.port}}\nauth {{b64enc .password}};\n{{indent 2 .pem}}\nmark {{mark}}\n",
    "t.mustache": "port {{port}}\n{{pem}}\nlast\nauth {{password | json}};\n{{hotconf.mark}}\n",
    "open.tmpl": "port {{.port}}\n",
}
EVERY_KIND = {
    "render": [
        go("go"),
        go("open", "open.tmpl"),
        {"file": "mustache", "template": "t.mustache"},
        {"file": "json", "format": "json"},
        {"file": "yaml", "format": "yaml", "nested": True},
    ],
    "copy": ["pem", "port"],
}


def assert_no_secret(text):
    for secret in (b'old"hunter2', b'new"hunter2'):
        assert base64.b64encode(secret).decode() not in text
    assert "hunter2" not in text


def test_it_shows_every_kind_of_file_without_its_secrets_and_delivers_nothing(tmp_path):
    output = {**EVERY_KIND, "check": ["touch", "checked"], "notify": {"exec": ["touch", "told"]}}
    file = agent_file(tmp_path, FILES, SOURCES, output, stateDir="state")
    before = sorted(tmp_path.rglob("*"))
    shown = hotconf("render", "-c", file).stdout
    assert_no_secret(shown)
    assert f"==> {tmp_path}/out/go <==\nport 80\nauth <redacted>;\n<redacted>\nmark " in shown
    assert 'mustache <==\nport 80\n<redacted>\nlast\nauth "<redacted>";\n' in shown
    assert '"password": "<redacted>"' in shown and '"port": "80"' in shown
    assert "pem <==\n<redacted>\n" in shown and "port <==\n80\n" in shown
    assert sorted(tmp_path.rglob("*")) == before


def test_out_has_what_is_delivered(tmp_path):
    files = {**FILES, "t.tmpl": "{{.password}}", "t.mustache": "{{pem}}"}
    file = agent_file(tmp_path, files, SOURCES, EVERY_KIND)
    for _ in range(2):
        assert hotconf("render", "-c", file, "--out", tmp_path / "made").stdout == ""
    assert not (tmp_path / "out").exists()
    assert (mode_of(tmp_path / "made/go"), mode_of(tmp_path / "made/open")) == (0o600, 0o644)
    hotconf("run", "--once", "-c", file)
    assert visible(tmp_path / "made") == visible(tmp_path / "out")


def test_out_keeps_outputs_apart_and_spares_what_the_agent_uses(tmp_path):
    outputs = [{"name": "../a", "keys": ["port"]}, {"name": "b", "directory": "live/b", "keys": ["port"]}]
    file = agent_file(tmp_path, FILES, SOURCES, *outputs)
    hotconf("render", "-c", file, "--out", tmp_path / "made")
    assert visible(tmp_path / "made") == {"a/port": "80", "b/port": "80"}
    for out in ("out", "secret", "live"):
        assert "which the agent uses" in hotconf("render", "-c", file, "--out", tmp_path / out, code=1).stderr
    assert not (tmp_path / "out").exists() and not (tmp_path / "live/b").exists()


@pytest.mark.parametrize("options", [{}, {"layout": "plain", "mode": "0644"}], ids=["usual", "opened"])
def test_diff_shows_neither_the_old_secret_nor_the_new(tmp_path, options):
    file = agent_file(tmp_path, FILES, SOURCES, {**EVERY_KIND, **options})
    assert_no_secret(hotconf("render", "-c", file, "--diff", code=1).stdout)
    hotconf("run", "--once", "-c", file)
    assert hotconf("render", "-c", file, "--diff").stdout == ""

    replace_file(tmp_path / "secret/password", 'new"hunter2')
    diff = hotconf("render", "-c", file, "--diff", code=1).stdout
    assert_no_secret(diff)
    assert " port 80\n-<redacted>\n+auth <redacted>;\n" in diff and "out/open" not in diff

    # What is to come has no secret, but what is in place still has.
    replace_file(tmp_path / "t.tmpl", "port {{.port}}\n")
    (tmp_path / "secret/pem").unlink()
    replace_file(tmp_path / "t.mustache", "{{port}}")
    diff = hotconf("render", "-c", file, "--diff", code=1).stdout
    assert_no_secret(diff)
    assert f"--- {tmp_path}/out/pem\n+++ /dev/null\n" in diff


def test_diff_is_a_patch_from_the_files_in_place_and_leaves_out_those_of_others(tmp_path):
    files = {"app.yaml": "sites: {a: 1, b: 2, c: 3}", "t.tmpl": "{{key}}\n{{.}}", "out/theirs": "x"}
    output = {"layout": "plain", "render": [go("{key}", each="sites")]}
    file = agent_file(tmp_path, files, [{"file": "app.yaml"}], output)
    hotconf("run", "--once", "-c", file)
    replace_file(tmp_path / "app.yaml", "sites: {b: 5, c: 3, d: 4}")
    diff = hotconf("render", "-c", file, "--diff", code=1).stdout
    assert visible(tmp_path / "out") == {"a": "a\n1", "b": "b\n2", "c": "c\n3", "theirs": "x"}
    strip = f"-p{len((tmp_path / 'out').parts)}"
    subprocess.run(["patch", strip], input=diff, text=True, cwd=tmp_path / "out", check=True)
    assert visible(tmp_path / "out") == {"b": "b\n5", "c": "c\n3", "d": "d\n4", "theirs": "x"}


def test_the_names_within_a_secret_are_not_shown(tmp_path):
    files = {"secret/users": '{"hunter2": 1}', "t.tmpl": "{{key}}\n"}
    schema = {"keys": {"users": {"type": "json"}}}
    file = agent_file(tmp_path, files, SOURCES[1:], {"render": [go("u/{key}.conf", each="users")]}, schema=schema)
    assert hotconf("render", "-c", file).stdout == f"==> {tmp_path}/out/u/<redacted>.conf <==\n<redacted>\n"
    hotconf("run", "--once", "-c", file)
    replace_file(tmp_path / "secret/users", '{"other": 1}')
    assert_no_secret(hotconf("render", "-c", file, "--diff", code=1).stdout)


def test_an_invalid_configuration_renders_nothing(tmp_path):
    file = agent_file(tmp_path, {**FILES, "open.tmpl": "{{.absent}}"}, SOURCES, EVERY_KIND)
    done = hotconf("render", "-c", file, "--out", tmp_path / "made", code=1)
    assert "open.tmpl:1: absent: is missing" in done.stderr
    assert done.stdout == "" and not (tmp_path / "made").exists()


@pytest.mark.needs("haproxy")
def test_haproxy_gets_its_backends_from_a_mapping_and_the_diff_comes_first(start_agent, tmp_path):
    port, mark_port = free_port(), free_port()
    with Hook() as api, Hook() as web, Hook() as spare:
        api.reply, web.reply, spare.reply = b"api", b"web", b"spare"
        backends = (ROOT / "examples/haproxy/backends.yaml").read_text()
        for usual, actual in ((8080, port), (9001, api.port), (9002, web.port)):
            backends = backends.replace(f":{usual}\n", f":{actual}\n")
        replace_file(tmp_path / "backends.yaml", backends)
        template = example_text("haproxy/haproxy.cfg.tmpl", tmp_path)
        replace_file(tmp_path / "haproxy.cfg.tmpl", template.replace(":8099", f":{mark_port}"))
        settings = example("haproxy/hotconf.yaml", tmp_path, {8099: mark_port})
        settings["outputs"][0]["verify"].update({"for": "0s", "interval": "50ms"})
        haproxy, live = find_program("haproxy"), tmp_path / "etc/haproxy/haproxy.cfg"
        env = {"PATH": os.pathsep.join([os.path.dirname(haproxy), os.environ["PATH"]])}
        (tmp_path / "run").mkdir()
        agent = start_agent(settings, env=env)

        def serves(path):
            with Client(f"127.0.0.1:{port}") as client:
                return client.get(path).text

        with running(haproxy, "-W", "-p", tmp_path / "run/haproxy.pid", "-f", live, log=tmp_path / "log"):
            wait_output(agent, state="delivered")
            assert (serves("/api/x"), serves("/")) == ("api", "web")
            assert "timeout server 90s\n" in live.read_text()
            assert hotconf("render", "-c", agent.file, "--diff").stdout == ""

            replace_file(tmp_path / "backends.yaml", backends.replace(f":{web.port}\n", f":{spare.port}\n"))
            diff = hotconf("render", "-c", agent.file, "--diff", code=1).stdout
            assert f"-  server web1 127.0.0.1:{web.port}\n+  server web1 127.0.0.1:{spare.port}\n" in diff
            assert serves("/") == "web"

            agent.cli("reload", "--delivered")
            assert {"checked", "confirmed"} <= set(wait_output(agent, state="delivered")["evidence"])
            wait_for(lambda: serves("/") == "spare", "the old worker to stop listening")
            assert hotconf("render", "-c", agent.file, "--diff").stdout == ""


def test_a_diff_hides_the_last_secret_as_it_leaves_an_open_file(tmp_path):
    files = {"app.yaml": "password: hunter2", "t.tmpl": "{{range .}}{{.}}{{end}}\n"}
    file = agent_file(tmp_path, files, [{"file": "app.yaml", "sensitive": True}], {"render": [go("o")], "mode": "0644"})
    hotconf("run", "-c", file, "--once")
    replace_file(tmp_path / "app.yaml", "{}")
    assert_no_secret(hotconf("render", "-c", file, "--diff", code=1).stdout)
