"""`goTemplate` and `each` in a running agent."""

import base64
import json
import subprocess

import pytest
import yaml

from harness import find_program, hotconf, hotconf_binary, replace_file
from support.outputs import NO_GATHERING, everything_said, mode_of, visible, wait_error, wait_files
from support.templates import agent_file, go

APP = [{"file": "app.yaml"}]
WITH_SECRET = [*APP, {"file": "secret.yaml", "sensitive": True}]


def started(start_agent, file):
    settings = json.loads(file.read_text())
    settings["outputs"][0]["gather"] = NO_GATHERING
    return start_agent(settings)


def wait_rejected(agent, containing):
    agent.wait_status(lambda status: containing in json.dumps(status))


@pytest.mark.sanitize
def test_edits_of_the_data_and_of_the_template_arrive_and_bad_ones_cost_nothing(start_agent, tmp_path):
    files = {"app.yaml": "grace: 90s\nversion: 1.10\nmode: 0755\n", "t.tmpl": "{{.grace}} {{.version}} {{.mode}}"}
    file = agent_file(tmp_path, files, APP, {"render": [go("o")]}, schema={"keys": {"grace": {"type": "duration"}}})
    agent = started(start_agent, file)
    wait_files(tmp_path / "out", {"o": "90s 1.10 0755"})

    replace_file(tmp_path / "t.tmpl", "{{.grace}}\n{{.version}}")
    wait_files(tmp_path / "out", {"o": "90s\n1.10"})
    replace_file(tmp_path / "app.yaml", "grace: 2m\n")
    wait_rejected(agent, "is missing")
    assert "t.tmpl:2: version: is missing" in hotconf("check", "-c", file, code=1).stderr
    assert visible(tmp_path / "out") == {"o": "90s\n1.10"}

    replace_file(tmp_path / "app.yaml", "grace: 2m\nversion: 2.0\n")
    wait_files(tmp_path / "out", {"o": "2m\n2.0"})
    for broken, said in (("{{if .grace}}", "has no {{end}}"), ('{{template "t.tmpl"}}', "depth limit")):
        replace_file(tmp_path / "t.tmpl", broken)
        wait_rejected(agent, said)
        assert visible(tmp_path / "out") == {"o": "2m\n2.0"}
    replace_file(tmp_path / "t.tmpl", "{{.version}}")
    wait_files(tmp_path / "out", {"o": "2.0"})


@pytest.mark.sanitize
def test_each_member_has_a_file_for_as_long_as_it_is_there(start_agent, tmp_path):
    files = {"app.yaml": "sites: {a.example: {port: 1}, b: {port: 2}}", "t.tmpl": "{{key}}:{{.port}}"}
    started(start_agent, agent_file(tmp_path, files, APP, {"render": [go("sites/{key}.conf", each="sites")]}))
    wait_files(tmp_path / "out", {"sites/a.example.conf": "a.example:1", "sites/b.conf": "b:2"})
    replace_file(tmp_path / "app.yaml", "sites: {b: {port: 3}}")
    wait_files(tmp_path / "out", {"sites/b.conf": "b:3"})
    replace_file(tmp_path / "app.yaml", "sites: {}")
    wait_files(tmp_path / "out", {})


@pytest.mark.parametrize("secret", [False, True])
@pytest.mark.parametrize(
    "pattern, name, said",
    [
        ("s/{key}", "../../hunter2", "it has a slash"),
        ("{key}", "/tmp/hunter2", "it has a slash"),
        ("{key}/conf", "..", '".." part'),
        ("{key}", "..hunter2", "hotconf's own"),
        ("{key}.conf", "", "it is empty"),
        ("{key}", "hunter2\n", "not printable"),
        ("{key}", "hunter2" * 40, "longer than"),
        ("{key}", "taken", "has that name"),
        ("taken/{key}", "hunter2", "is a f"),
    ],
)
def test_a_members_name_neither_leaves_the_folder_nor_collides(tmp_path, pattern, name, said, secret):
    files = {"in/sites": json.dumps({name: 1}), "t.tmpl": "x"}
    schema = {"keys": {"sites": {"type": "json", "secret": secret}}}
    render = [go(pattern, each="sites"), go("taken")]
    file = agent_file(tmp_path, files, [{"directory": "in"}], {"render": render}, schema=schema)
    errors = hotconf("check", "-c", file, code=1).stderr
    assert said in errors
    assert not secret or "hunter2" not in errors


@pytest.mark.parametrize(
    "item, said",
    [
        (go("o", each="sites"), "needs {key}"),
        (go("{key}"), "needs `each`"),
        (go("{key}", each="absent"), "absent: is missing"),
        (go("{key}", each="hosts"), "hosts: is not a mapping"),
        (go("o", template="absent.tmpl"), "absent.tmpl"),
        (go("o", template="blank.tmpl"), "is empty"),
        (go("o", format="json"), "exactly one of"),
    ],
)
def test_a_mistake_in_render_is_named(tmp_path, item, said):
    files = {"app.yaml": "sites: {a: 1}\nhosts: [a]", "t.tmpl": "x", "blank.tmpl": "\n"}
    assert said in hotconf("check", "-c", agent_file(tmp_path, files, APP, {"render": [item]}), code=1).stderr


@pytest.mark.parametrize("source", [{"sensitive": True}, {}], ids=["secret", "private"])
def test_only_a_file_that_draws_on_a_secret_is_closed(tmp_path, source):
    closed = ["{{.db.password}}", "{{b64enc .db.password}}", "{{toJson .db}}", "{{toYaml .}}", "{{.}}",
              '{{getvs "/db/*"}}', "{{keys .users}}", '{{if eq .db.password "x"}}{{end}}',
              '{{define "a"}}{{.password}}{{end}}{{include "a" .db | sha256sum}}']  # fmt: skip
    opened = ["{{.db.host}}", "{{with .db}}{{.host}}{{end}}", "{{if .db}}y{{end}}", "{{toJson .sites.a}}"]
    files = {f"{i}.tmpl": text for i, text in enumerate(closed + opened)}
    render = [go(str(i), f"{i}.tmpl") for i in range(len(files))] + [go("{key}", each="sites")]
    files |= {"t.tmpl": "{{.}}", "app.yaml": "db: {host: h}\nsites: {a: {x: 1}, b: {x: 2}}"}
    files["secret.yaml"] = "db: {password: hunter2}\nusers: {ann: {pin: 1}}\nsites: {b: {token: t}}"
    file = agent_file(tmp_path, files, [*APP, {"file": "secret.yaml", **source}], {"render": render})
    (tmp_path / "secret.yaml").chmod(0o644 if source else 0o600)
    hotconf("run", "--once", "-c", file)
    modes = {text: mode_of(tmp_path / f"out/{i}") for i, text in enumerate(closed + opened)}
    assert modes == dict.fromkeys(closed, 0o600) | dict.fromkeys(opened, 0o644)
    assert (mode_of(tmp_path / "out/a"), mode_of(tmp_path / "out/b")) == (0o644, 0o600)


def test_what_a_function_made_of_a_secret_is_masked_when_a_program_repeats_it(start_agent, tmp_path):
    files = {"app.yaml": "user: someone", "secret.yaml": "password: hunter2hunter2"}
    files["t.tmpl"] = "{{.user}} {{b64enc .password}}"
    output = {"render": [go("o")], "check": ["sh", "-c", 'cat "$0"; exit 1', "{dir}/o"]}
    settings = json.loads(agent_file(tmp_path, files, WITH_SECRET, output).read_text())
    agent = start_agent(settings, wait="live")
    wait_error(agent, "someone <redacted>")
    assert base64.b64encode(b"hunter2").decode()[:8] not in everything_said(agent)


def test_a_restart_only_key_is_held_only_for_the_template_that_uses_it(start_agent, tmp_path):
    files = {"app.yaml": "pool: {size: 1}\nlevel: a", "t.tmpl": "{{toJson .pool}} {{.level}}", "u.tmpl": "{{.level}}"}
    outputs = [{"render": [go("o")], "name": "user"}, {"directory": "other", "render": [go("o", "u.tmpl")]}]
    schema = {"keys": {"pool.size": {"type": "int32", "reloadable": False}}}
    agent = started(start_agent, agent_file(tmp_path, files, APP, *outputs, schema=schema))
    wait_files(tmp_path / "out", {"o": '{"size":1} a'})
    replace_file(tmp_path / "app.yaml", "pool: {size: 2}\nlevel: b")
    wait_files(tmp_path / "out", {"o": '{"size":1} b'})
    assert [hold["outputs"] for hold in agent.get("/v1/status")["pendingRestart"]] == [["user"]]


ENDLESS = {
    "recursion": ('{{define "a"}}{{template "a" .}}{{end}}{{template "a" .}}', "depth limit"),
    "loop": ("{{range 9223372036854775807}}{{end}}", "limits.nodes"),
    "output": ("{{range 9223372036854775807}}" + "x" * 1000 + "{{end}}", "limits.entryBytes"),
    "string": ('{{$s := "a"}}{{range 99}}{{$s = print $s $s}}{{end}}', "limits.nodes"),
    "list": ("{{$l := 0}}{{range 99}}{{$l = list $l $l}}{{end}}{{toYaml $l}}", "limits.nodes"),
    "until": ("{{until 9223372036854775807}}", "limits.nodes"),
    "escapes": ('{{indent 9000000 "" | replace " " "\\x01" | toJson}}', "limits.nodes"),
}


@pytest.mark.needs("time")
@pytest.mark.parametrize("name", ENDLESS)
def test_a_template_without_end_is_refused_in_bounded_memory(tmp_path, name):
    template, limit = ENDLESS[name]
    file = agent_file(tmp_path, {"app.yaml": "a: 1", "t.tmpl": template}, APP, {"render": [go("o")]})
    command = [find_program("time"), "--format", "%M", hotconf_binary(), "check", "-c", file]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert done.returncode == 1 and limit in done.stderr
    assert int(done.stderr.split()[-1]) < 200 * 1024


def test_to_yaml_can_be_indented_into_a_document(tmp_path):
    tree = {"db": {"hosts": ["a", {"b": None}], "note": "x\ny\n", "port": 5432, "word": "no", "none": {}}}
    files = {"app.yaml": json.dumps(tree), "t.tmpl": "db:{{toYaml .db | nindent 2}}\nlast: {{toYaml .db.word}}\n"}
    hotconf("run", "--once", "-c", agent_file(tmp_path, files, APP, {"render": [go("o")]}))
    assert yaml.safe_load((tmp_path / "out/o").read_text()) == {**tree, "last": "no"}


def test_a_member_with_a_restart_only_key_comes_and_goes(start_agent, tmp_path):
    files = {"app.yaml": "sites: {a: {root: /a, listen: 80}}", "t.tmpl": "{{.root}} {{.listen}}"}
    schema = {"patterns": {"sites.*.listen": {"type": "int32", "reloadable": False}}}
    output = {"render": [{**go("{key}"), "each": "sites"}]}
    agent = started(start_agent, agent_file(tmp_path, files, APP, output, schema=schema, stateDir="state"))
    replace_file(tmp_path / "app.yaml", "sites: {a: {root: /a2, listen: 88}, b: {root: /b, listen: 81}}")
    agent.cli("reload", "--delivered", code=3)
    agent.restart()
    agent.cli("wait", "--delivered", code=3)
    assert visible(tmp_path / "out") == {"a": "/a2 80", "b": "/b 81"}
    agent.cli("release")
    replace_file(tmp_path / "app.yaml", "sites: {a: {root: /a3, listen: 88}}")
    wait_files(tmp_path / "out", {"a": "/a3 88"})
