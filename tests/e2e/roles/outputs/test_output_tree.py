"""Outputs carry what the user wrote: its spelling, its kinds and its nesting."""

import configparser
import json
import tomllib

import pytest
import yaml

from harness import replace_file, wait_for
from support.outputs import lines, mode_of, noting, visible, wait_files
from support.tree import checked, delivered, filled, lay_out, messages, written

TIMES = "keys: {a: {type: duration}, b: {type: duration}, c: {type: duration, default: 5m}, d: {type: quantity}}"


def test_every_writer_keeps_the_spelling(tmp_path):
    replace_file(tmp_path / "t", "{{a}} {{b}} {{c}} {{d}}")
    render = [
        {"file": "conf", "template": "t"},
        {"file": "env", "format": "env"},
        {"file": "flat", "format": "json"},
        {"file": "tree", "format": "yaml", "nested": True},
    ]
    files = {"a.yaml": "a: 90s\nd: 0.5", "in/b": "1500ms\n"}
    out = visible(delivered(tmp_path, files, TIMES, render=render, copy=["a", "b"]))
    assert (out["conf"], out["a"], out["b"]) == ("90s 1500ms 5m 0.5", "90s", "1500ms")
    assert out["env"] == 'A="90s"\nB="1500ms"\nD="0.5"\n'
    assert json.loads(out["flat"]) == {"a": "90s", "b": "1500ms", "d": "0.5"}
    assert yaml.safe_load(out["tree"]) == {"a": "90s", "b": "1500ms", "c": "5m", "d": "0.5"}
    assert checked(tmp_path, files, TIMES)["values"] == {"a": "1m30s", "b": "1.5s", "c": "5m0s", "d": "500m"}


def test_a_string_keeps_the_space_that_was_meant(tmp_path):
    key = "-----BEGIN KEY-----\nabc\n-----END KEY-----\n"
    manifest = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {stored: ' x '}}"
    files = {"in/id": key, "in/mode": "fast\r\n", "a.yaml": 'pw: " s3cret "\nblock: |\n  x\n', "m.yaml": manifest}
    schema = "{keys: {sep: {type: string, default: ', '}}, patterns: {'*': {type: string}}}"
    wanted = {"id": key, "mode": "fast", "pw": " s3cret ", "block": "x\n", "sep": ", ", "stored": " x "}
    assert visible(delivered(tmp_path, files, schema, keys=["*"])) == wanted


TLS = "{{#tls?}}ssl {{tls.cert}} {{cert}};{{/tls?}}{{^tls?}}plain{{/tls?}}"
SECTIONS = {
    "mapping": (TLS, {"a.yaml": "tls:\n  cert: /c"}, "", "ssl /c /c;"),
    "mapping of files": (TLS, {"in/tls.cert": "/c"}, "", "ssl /c /c;"),
    "mapping over null": (TLS, {"a.yaml": "tls: {cert: /c}", "b.yaml": "tls:"}, "", "ssl /c /c;"),
    "no mapping": (TLS, {"a.yaml": "tlsx: {cert: /c}"}, "", "plain"),
    "empty mapping": ("{{#tls}}ssl{{/tls}}{{^tls}}plain{{/tls}}", {"a.yaml": "tls: {}"}, "", "plain"),
    "document is no mapping": (TLS, {"in/tls.yaml": "a: 1"}, "keys: {tls.yaml: {type: yaml}}", "plain"),
    "nested mappings": ("{{#a}}{{#b}}{{c}}{{d}}{{e}}{{/b}}{{/a}}", {"a.yaml": "{a: {b: {c: 1}, d: 2}, e: 3}"}, "", "123"),
    "brackets": ("{{#a}}{{.}}{{/a}} {{#b}}{{.}}{{/b}}", {"a.yaml": 'a: "[::1]"', "in/b": "[::]:80"}, "", "[::1] [::]:80"),
    "JSON list": ("{{#a}}{{.}};{{/a}}", {"in/a": '["x", "y"]\n'}, "", "x;y;"),
    "typed string": ("{{#a}}{{.}};{{/a}}", {"in/a": '["x"]'}, "keys: {a: {type: string}}", '["x"];'),
    "no and off": (
        "{{#a}}A{{/a}}{{#b}}B{{/b}}{{#c}}C{{/c}}{{#d}}D{{/d}}{{#e}}E{{/e}}{{#l}}{{#on}}{{n}}{{/on}}{{/l}}",
        {"a.yaml": "{a: no, b: Off, c: 'NO', l: [{n: 1, on: no}, {n: 2, on: yes}]}", "in/d": "off\n", "a.env": "e=no"},
        "",
        "C2",
    ),
    "typed boolean": ("{{#a}}on{{/a}}{{^a}}off {{a}}{{/a}}", {"in/a": "F"}, "keys: {a: {type: bool}}", "off F"),
    "items": ("{{#l}}{{.}} {{/l}}", {"a.yaml": "l: [0x1F, 0755, True, .5, 1.10]"}, "", "0x1F 0755 True .5 1.10 "),
    "member of a document": (
        "{{r.max}} {{#r}}{{max}}{{/r}}",
        {"a.yaml": "r:\n  max: 5"},
        "keys: {r: {type: yaml, default: 'max: 1'}}",
        "5 5",
    ),
    "keys with no tree": ("{{a}} {{a.b}}", {"in/a": "1", "in/a.b": "2"}, "", "1 2"),
}


@pytest.mark.parametrize("case", SECTIONS)
def test_a_template_goes_by_the_tree(tmp_path, case):
    template, files, schema, wanted = SECTIONS[case]
    assert filled(tmp_path, template, files, schema) == wanted


def test_a_file_is_private_only_if_a_secret_goes_into_it(tmp_path):
    replace_file(tmp_path / "host", "{{#db}}{{host}}{{/db}}")
    replace_file(tmp_path / "pw", "{{#db}}{{a}}{{/db}}")
    render = [{"file": name, "template": name} for name in ("host", "pw")] + [{"file": "all", "format": "toml"}]
    schema = "keys: {db.a: {type: string, secret: true}}"
    out = delivered(tmp_path, {"a.yaml": "db: {a: x, host: h}"}, schema, render=render)
    assert [mode_of(out / name) for name in ("host", "pw", "all")] == [0o644, 0o600, 0o600]


APP = {
    "a.yaml": "db: {port: 5432, tls: false, hosts: [a, b], zip: '01', id: 7}\nlabels: {a.b/c: d}\nsites: {}",
    "in/app.json": '{"n": 1.5}',
    "in/db.size": "5",
    "in/db.user": "10",
}
APP_SCHEMA = "keys: {app.json: {type: json}, db.size: {type: int32}, db.id: {type: string}, x.y: {type: bool, default: T}}"
APP_TREE = {
    "app.json": {"n": 1.5},
    "db": {"port": 5432, "tls": False, "hosts": ["a", "b"], "zip": "01", "id": "7", "size": 5, "user": "10"},
    "labels": {"a.b/c": "d"},
    "sites": {},
    "x": {"y": True},
}


@pytest.mark.parametrize("name", ["json", "yaml", "toml"])
def test_a_nested_file_has_the_kinds_and_names_of_its_sources(tmp_path, name):
    read = {"json": json.loads, "yaml": yaml.safe_load, "toml": tomllib.loads}[name]
    assert json.dumps(read(written(tmp_path, name, APP, APP_SCHEMA, nested=True)), sort_keys=True) == json.dumps(
        APP_TREE, sort_keys=True
    )


def test_ini_and_properties_are_written(tmp_path):
    files = {"a.yaml": "db: {port: 5432, wait: 90s}"}
    parser = configparser.ConfigParser()
    parser.read_string(written(tmp_path, "ini", files, "keys: {db.wait: {type: duration}}"))
    assert dict(parser["db"]) == {"port": "5432", "wait": "90s"}
    assert written(tmp_path, "properties", files).replace(" ", "") == "db.port=5432\ndb.wait=90s\n"


@pytest.mark.parametrize(
    ("render", "files", "cause"),
    [
        ({"format": "env"}, {"in/ok": "1", "in/bad": b"caf\xe9"}, "bad: is not UTF-8"),
        ({"format": "json", "nested": True}, {"in/bad": "1", "in/bad.b": "2"}, "bad: has no place in the tree"),
        ({"format": "toml"}, {"in/ok": "1", "a.yaml": "bad:"}, "bad: "),
    ],
    ids=["not UTF-8", "no place", "null"],
)
def test_what_a_file_cannot_hold_is_its_entrys_fault(tmp_path, render, files, cause):
    assert checked(tmp_path, files)["ok"]
    report = checked(tmp_path, files, outputs=[{"directory": "out", "render": [{"file": "o", **render}]}])
    assert cause in messages(report["errors"])
    assert report["errors"][0]["source"].endswith(list(files)[-1].split("/")[0])


def test_an_edit_of_only_spelling_or_kind_is_delivered_and_can_be_rolled_back(start_agent, tmp_path):
    settings = lay_out(tmp_path, {"a.yaml": 't: 90s\nn: "1"\nm: {}'}, "keys: {t: {type: duration}}")
    render = [{"file": "o", "format": "json", "nested": True}]
    outputs = [{"directory": "out", "render": render}, {"notify": noting("calls")}]
    agent = start_agent({**settings, "stateDir": "state", "outputs": outputs})

    def wait_tree(wanted):
        wait_for(lambda: json.loads(visible(tmp_path / "out").get("o", "0")) == wanted, f"the file to be {wanted}")

    first = {"t": "90s", "n": "1", "m": {}}
    wait_tree(first)
    digest = agent.config()["digest"]
    wait_for(lambda: lines(tmp_path / "calls"), "the first call")
    for calls, text in enumerate(['t: 1m30s\nn: "1"\nm: {}', "t: 1m30s\nn: 1\nm: {}"], 2):
        replace_file(tmp_path / "a.yaml", text)
        wait_tree(yaml.safe_load(text))
        wait_for(lambda: len(lines(tmp_path / "calls")) == calls, "a call for the edit")
    replace_file(tmp_path / "a.yaml", "t: 1m30s\nn: 1")
    wait_tree({"t": "1m30s", "n": 1})
    assert (agent.generation(), agent.config()["digest"]) == (4, digest)
    assert agent.cli("diff", 1, 3).stdout == 'n: "1" -> 1\nt: 90s -> 1m30s\n'

    agent.restart()
    assert agent.generation() == 4
    agent.cli("rollback", 1)
    wait_tree(first)
    agent.restart()
    assert (agent.generation(), agent.get("/v1/tree")["tree"]) == (5, first)


def test_a_held_value_keeps_its_spelling_over_a_restart(start_agent, tmp_path):
    settings = lay_out(tmp_path, {"a.yaml": "t: 90s"}, "keys: {t: {type: duration, reloadable: false}}")
    agent = start_agent({**settings, "stateDir": "state", "outputs": [{"directory": "out"}]})
    replace_file(tmp_path / "a.yaml", "t: 120s\nu: 1")
    wait_files(tmp_path / "out", {"t": "90s", "u": "1"})
    agent.stop()
    replace_file(tmp_path / "a.yaml", "t: 120s\nu: 2")
    agent.start()
    wait_files(tmp_path / "out", {"t": "90s", "u": "2"})
    agent.cli("release")
    wait_files(tmp_path / "out", {"t": "120s", "u": "2"})
