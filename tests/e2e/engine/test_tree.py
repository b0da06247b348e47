"""The tree, documents that sources patch, and entries that miss the key which they were meant for."""

import concurrent.futures
import json

import pytest
import yaml

from harness import hotconf, replace_file
from support.tree import checked, lay_out, messages

PASSWORD = "keys: {db.password: {type: string, secret: true}}"


def test_the_tree_is_served_without_secrets(start_agent, tmp_path):
    files = {"a.yaml": "db: {port: 1, password: canary}\ndoc: {canary: 1}\nl: [True]"}
    schema = "keys: {db.password: {type: string, secret: true}, doc: {type: json, secret: true}}"
    agent = start_agent(lay_out(tmp_path, files, schema))
    tree = {"db": {"port": 1, "password": "<redacted>"}, "doc": "<redacted>", "l": [True]}
    wanted = {"generation": 1, "digest": agent.config()["digest"], "tree": tree}
    assert agent.get("/v1/tree") == json.loads(agent.cli("get", "--tree").stdout) == wanted
    with concurrent.futures.ThreadPoolExecutor() as pool:
        later = pool.submit(agent.get, "/v1/tree?after=1")
        replace_file(tmp_path / "a.yaml", files["a.yaml"].replace("port: 1", "port: '1'"))
        assert later.result()["tree"]["db"]["port"] == "1"


def test_keys_with_no_place_fail_only_the_tree(start_agent, tmp_path):
    agent = start_agent(lay_out(tmp_path, {"in/a": "1", "in/a.b": "2"}))
    assert agent.values() == {"a": "1", "a.b": "2"}
    assert agent.request("GET", "/v1/tree").status == 409
    assert '"a" is a value and so cannot also hold "a.b"' in agent.cli("get", "--tree", code=1).stderr


def test_another_spelling_is_no_generation_without_an_output(start_agent, tmp_path):
    agent = start_agent(lay_out(tmp_path, {"a.yaml": "t: 90s\ns: x"}, "keys: {t: {type: duration}}"))
    replace_file(tmp_path / "a.yaml", "t: 1m30s\ns: 'x'")
    agent.cli("reload")
    assert (agent.generation(), agent.get("/v1/tree")["tree"]["t"]) == (1, "1m30s")


def test_an_override_leaves_a_value_in_its_place(start_agent, tmp_path):
    files = {"a.yaml": "l: {a.b: 1}\ns: {port: 1, host: h}", "b.properties": "s.port=2", "in/l.a.b": "x"}
    agent = start_agent({**lay_out(tmp_path, files), "stateDir": "state"})
    tree = {"l": {"a.b": "x"}, "s": {"port": "2", "host": "h"}}
    assert agent.get("/v1/tree")["tree"] == tree
    replace_file(tmp_path / "a.yaml", "other: 1")
    agent.wait_values({"other": "1"})
    agent.cli("rollback", 1)
    agent.restart()
    assert agent.get("/v1/tree")["tree"] == tree


def test_saved_content_keeps_its_kinds(start_agent, tmp_path):
    text = "n: 1\nnone:\nl: [0x1F]\na.b: {c: true}\ne: {}"
    agent = start_agent({**lay_out(tmp_path, {"a.yaml": text}), "stateDir": "state"})
    agent.stop()
    (tmp_path / "a.yaml").unlink()
    agent.start()
    assert (agent.generation(), agent.get("/v1/tree")["tree"]) == (1, yaml.safe_load(text))


def test_later_sources_patch_a_merged_document(start_agent, tmp_path):
    files = {"base/app": "db: {host: a, port: 1}\nold: 1\nl: [1, 2]", "site.yaml": "app: {db: {port: 2}, old: ~, l: [3]}"}
    agent = start_agent({**lay_out(tmp_path, files, "keys: {app: {type: yaml, merge: true}}"), "stateDir": "state"})
    merged = {"db": {"host": "a", "port": 2}, "l": [3]}

    def givers():
        return {m["path"]: m["from"]["source"] for m in agent.get("/v1/explain?key=app")["members"]}

    assert yaml.safe_load(agent.values()["app"]) == agent.get("/v1/tree")["tree"]["app"] == merged
    assert givers() == {"/db/host": "base", "/db/port": "site.yaml", "/l": "site.yaml"}
    assert "/db/host from" in agent.cli("explain", "app").stdout

    replace_file(tmp_path / "base/app", "db: {host: [")
    assert agent.wait_status(lambda s: s["lastError"])["lastError"]["errors"][0]["source"].endswith("base")
    replace_file(tmp_path / "base/app", "db: {host: b}")
    agent.wait_status(lambda s: s["generation"] == 2)
    agent.restart()
    agent.cli("rollback", 1)
    assert yaml.safe_load(agent.values()["app"]) == merged
    assert givers()["/db/host"] == "base"


def test_a_merged_document_means_to_its_program_what_its_parts_did(start_agent, tmp_path):
    base = "mode: 0755\nl: [no, 'no', on, 1_000, 1e3, 12:30, 2020-01-02, '010', !!str 010, 0o17, 5 a, -x, 1.10]\nport: 1"
    files = {"base/app": base, "site.yaml": "app: {port: 2, umask: 022, tls: off}"}
    agent = start_agent(lay_out(tmp_path, files, "keys: {app: {type: yaml, merge: true}}"))
    merged = agent.values()["app"]
    assert yaml.safe_load(merged) == yaml.safe_load(base) | {"port": 2, "umask": 0o22, "tls": False}
    assert "0755" in merged and "1.10" in merged


def test_a_merged_document_is_secret_if_any_part_is(start_agent, tmp_path):
    settings = lay_out(tmp_path, {"one/app": '{"canary": 1}', "two/app": '{"b": 2}'}, "keys: {app: {type: json, merge: true}}")
    settings["sources"][0]["sensitive"] = True
    agent = start_agent({**settings, "stateDir": "state"})
    said = [agent.config(), agent.get("/v1/tree"), agent.get("/v1/explain?key=app")]
    agent.stop()
    assert "canary" not in json.dumps(said) + (tmp_path / "state/state.json").read_text()


SLIPS = {
    "mapping": ("keys: {db: {type: json, secret: true}}", "db: {password: canary}"),
    "mapping for a string": ("keys: {db: {type: string, secret: true}}", "db: {password: canary}"),
    "misspelt mapping": ("keys: {login: {type: json, secret: true}}", "lgoin: {password: canary}"),
    "no space": (PASSWORD, "db:\n  password:canary"),
    "braces": (PASSWORD, "db:\n  password: {canary}"),
    "braces and a colon": (PASSWORD, "db:\n  password: {canary: 1}"),
    "a colon on the next line": (PASSWORD, "db.password:\n  canary: {a: b}"),
    "braces under a pattern": ("patterns: {'*.token': {type: string, secret: true}}", "ci: {token: {canary}}"),
    "list": (PASSWORD, "db:\n  - password: canary"),
    "misspelt": (PASSWORD, "db: {passwrod: canary}"),
    "as a variable": (PASSWORD, "DB_PASSWORD: canary"),
    "letter case under a pattern": (PASSWORD + "\npatterns: {'*': {type: string}}", "db: {Password: canary}"),
    "misspelt under a pattern": (PASSWORD + "\npatterns: {'*': {type: string}}", "db: {pasword: canary}"),
    "letter case of a pattern": ("patterns: {'*.token': {type: string, secret: true}}", "ci: {Token: canary}"),
    "below a pattern": ("patterns: {'*.token': {type: string, secret: true}}", "ci: {token: {value: canary}}"),
    "above a pattern": ("patterns: {'db.*': {type: string, secret: true}}", "db:\n  password:canary"),
}


@pytest.mark.parametrize("case", SLIPS)
def test_a_slip_does_not_show_a_secret(start_agent, tmp_path, case):
    schema, text = SLIPS[case]
    agent = start_agent({**lay_out(tmp_path, {"a.yaml": "a: 1"}, schema), "stateDir": "state"})
    replace_file(tmp_path / "a.yaml", text)
    reload = agent.cli("reload", code=None)
    said = json.dumps([agent.config(), agent.status(), agent.get("/v1/history"), agent.get("/v1/diff")])
    agent.stop()
    said += reload.stdout + reload.stderr + agent.log_text() + (tmp_path / "state/state.json").read_text()
    assert "canary" not in said + json.dumps(checked(tmp_path, {"a.yaml": text}, schema))


PORT = "keys: {server.port: {type: int32, default: 80}, limit: {type: int32, default: 5}}"


@pytest.mark.parametrize(
    ("text", "severity", "cause"),
    [
        ("server:\n  port:8080", "errors", 'server: is one value, but the schema has "server.port"'),
        ("server:\n  - port: 8080", "errors", 'server: is one value, but the schema has "server.port"'),
        ("server: {port: {http: 1}}", "errors", 'server.port.http: is below "server.port"'),
        ("server: 8080", "warnings", '"server.port"'),
        ("limt: 9", "warnings", 'limt: unknown key; the nearest one in the schema is "limit"'),
    ],
)
def test_an_entry_that_misses_its_key_is_reported(tmp_path, text, severity, cause):
    assert cause in messages(checked(tmp_path, {"a.yaml": text}, PORT)[severity])


def test_neighbours_of_a_key_are_left_alone(tmp_path):
    text = "server:\ndb: {password: x, passwords: y, password2: z}\nlimit: 1\nlimits: 2"
    report = checked(tmp_path, {"a.yaml": text}, PORT.replace("{s", "{db.password: {type: string, secret: true}, s", 1))
    assert (report["errors"], report["warnings"]) == ([], [])
    assert [report["values"][key] for key in ("db.passwords", "db.password2", "server")] == ["y", "z", ""]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.yaml", "server: {port: 1}\n---\nspring: {config: {activate: {on-profile: dev}}}\nserver: {port: 2}"),
        ("a.yaml", "a: 1\n---\nspring.profiles: dev\ndebug: true"),
        ("a.properties", "a=1\n#---\nspring.config.activate.on-profile=dev\ndebug=true"),
    ],
)
def test_the_documents_of_spring_profiles_are_not_put_in_force(tmp_path, name, text):
    (error,) = checked(tmp_path, {name: text})["errors"]
    assert "Spring profile" in error["message"]


def test_each_item_of_a_list_is_a_pattern(tmp_path):
    schema = "{keys: {d: {type: regexList, default: [x, y]}}, patterns: {'*': {type: regexList}}}"
    files = {"a.yaml": "a: [^kube-system$]\nb: [^a$, '[bc]']", "in/c": "[abc]"}
    assert checked(tmp_path, files, schema)["values"] == {"a": "^kube-system$", "b": "^a$,[bc]", "c": "[abc]", "d": "x,y"}
    assert "has a comma" in messages(checked(tmp_path, {"a.yaml": "a: ['x{1,2}']"}, schema)["errors"])


@pytest.mark.parametrize(
    ("name", "text", "values"),
    [
        ("a.properties", "color: #ff0000\nmsg: caf\\u00e9", {"color": "#ff0000", "msg": "café"}),
        ("a.env", 'AUTH="Authorization: Bearer x"', {"AUTH": "Authorization: Bearer x"}),
        ("A.TOML", 'motd = "Note: down at 5"\n[db]\nport = 1', {"motd": "Note: down at 5", "db.port": "1"}),
        ("a.ini", "[db]\nhost = a: b", {"db.host": "a: b"}),
    ],
)
def test_a_file_is_read_in_the_format_of_its_name(tmp_path, name, text, values):
    assert checked(tmp_path, {name: text})["values"] == values


def test_a_format_that_is_not_read_is_refused_by_name(tmp_path):
    replace_file(tmp_path / "a.jsonc", '{"port": 8080 // http\n}')
    assert "jsonc" in hotconf("check", "a.jsonc", cwd=tmp_path, code=1).stderr.replace("a.jsonc", "").lower()


def test_a_toml_document_is_checked_and_parsed(start_agent, tmp_path):
    schema = "keys: {app.toml: {type: toml, restartOnly: [/s/port]}}"
    assert checked(tmp_path, {"in/app.toml": "a = 1\nb = "}, schema)["errors"][0]["line"] == 2
    agent = start_agent(lay_out(tmp_path, {"in/app.toml": "[s]\nport = 1"}, schema))
    replace_file(tmp_path / "in/app.toml", "[s]\nport = 2")
    agent.cli("reload", code=3)
    assert agent.get("/v1/tree")["tree"] == {"app.toml": {"s": {"port": 1}}}


def test_a_stated_format_wins_over_the_name(tmp_path):
    replace_file(tmp_path / "app.xml", "a = #1")
    assert checked(tmp_path, {}, sources=[{"file": "app.xml", "format": "properties"}])["values"] == {"a": "#1"}
    assert not checked(tmp_path, {}, sources=[{"directory": ".", "format": "ini"}])["ok"]


def test_a_source_takes_its_place_from_variables(tmp_path):
    sources = [
        {"configMap": {"name": "app-$(ZONE)", "namespace": "$(TEAM)"}},
        {"configMap": {"selector": "zone=$(ZONE)", "namespace": "*"}},
        {"env": {"prefix": "$(ZONE)_"}},
    ]
    objects = [
        {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "namespace": "t", **more}, "data": {name: "1"}}
        for name, more in [("app-a", {}), ("app-b", {}), ("picked", {"labels": {"zone": "a"}})]
    ]
    replace_file(tmp_path / "objects.yaml", yaml.safe_dump_all(objects))
    replace_file(tmp_path / "hotconf.yaml", json.dumps({"kubernetes": {}, "sources": sources}))

    def check(**env):
        arguments = ["check", "-c", "hotconf.yaml", "--objects", "objects.yaml", "-o", "json"]
        return json.loads(hotconf(*arguments, cwd=tmp_path, env=env, code=None).stdout)

    assert check(ZONE="a", TEAM="t", a_x="1")["values"] == {"app-a": "1", "picked": "1", "x": "1"}
    assert "namespace: uses $(TEAM), which is not set" in messages(check(ZONE="a")["errors"])
    assert "namespace: is $(TEAM), which is empty" in messages(check(ZONE="a", TEAM="")["errors"])
