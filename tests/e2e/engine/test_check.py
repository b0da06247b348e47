"""`hotconf check`, and the command line as a whole."""

import base64
import gzip
import json
import subprocess

import pytest
import yaml

from harness import hotconf, hotconf_binary

SCHEMA = """\
keys:
  port: {type: int32, default: 80, reloadable: false}
  grace: {type: duration, default: 30s}
  debug: {type: bool}
"""


@pytest.fixture
def check(tmp_path):
    """check(files, *arguments) writes the files, and returns the exit code and the report."""

    def run(files, *arguments, stdin=""):
        for name, text in {"schema.yaml": SCHEMA, **files}.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        done = hotconf("check", "-o", "json", *arguments, cwd=tmp_path, code=None, stdin=stdin)
        return done.returncode, json.loads(done.stdout)

    return run


def config_map(name, data, **metadata):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, **metadata}, "data": data}


def test_later_paths_win_and_values_are_canonical(check):
    files = {"a.yaml.gz": gzip.compress(b"grace: 1s\ndebug: T\n"), "d/grace": "90s\n"}
    code, report = check(files, "a.yaml.gz", "d/", "--schema", "schema.yaml")
    assert code == 0
    assert report.pop("digest").startswith("sha256:")
    assert [source["name"] for source in report.pop("sources")] == ["a.yaml.gz", "d"]
    values = {"port": "80", "grace": "1m30s", "debug": "true"}
    assert report == {"ok": True, "values": values, "errors": [], "warnings": [], "pendingRestart": []}


def test_every_error_names_its_source_key_and_line(check):
    code, report = check({"a.yaml": "port: x\n\ngrace: 5\n"}, "a.yaml", "gone", "--schema", "schema.yaml")
    assert (code, report["ok"]) == (1, False)
    assert [(e["source"], e["key"], e.get("line")) for e in report["errors"]] == [
        ("gone", "", None),
        ("a.yaml", "grace", 3),
        ("a.yaml", "port", 1),
    ]


def test_against_tells_what_needs_a_restart(check):
    files = {"old.yaml": "port: 1\n", "new.yaml": "port: 2\ngrace: 1s\n"}
    code, report = check(files, "new.yaml", "--against", "old.yaml", "--schema", "schema.yaml")
    assert (code, report["ok"]) == (3, True)
    assert report["values"] == {"port": "1", "grace": "1s"}
    assert [(h["key"], h["running"], h["wanted"]) for h in report["pendingRestart"]] == [("port", "1", "2")]


@pytest.mark.parametrize("paths", [("new/app.yaml", "old/app.yaml"), ("new", "old")], ids=["file", "folder"])
def test_against_refuses_what_an_agent_would_keep_back(check, paths):
    arguments = (paths[0], "--against", paths[1])
    code, report = check({"old/app.yaml": "a: 1\n", "new/app.yaml": "\n"}, *arguments)
    assert code == 1 and "has become empty" in report["errors"][0]["message"]
    assert check({"new/app.yaml": "{}\n"}, *arguments)[0] == 0
    assert check({"old/app.yaml": "", "new/app.yaml": ""}, *arguments)[0] == 0


def test_paths_have_their_role_entries_checked(check):
    policy = "apiVersion: hotconf/v1\nkind: NodePolicy\nmetadata: {name: a}\nspec: {requier: {}}\n"
    code, report = check({"d/extender.yaml": policy}, "d")
    assert code == 1
    assert [(e["key"], e["line"]) for e in report["errors"]] == [("extender.yaml", 4)]
    assert "name its folder" in check({}, "d/extender.yaml")[1]["warnings"][0]["message"]


def test_a_misspelt_role_entry_is_warned_of(check):
    _, report = check({"d/extender.yml": "x", "d/toleration.yaml": "x", "d/other.yaml": "x"}, "d")
    assert [w["key"] for w in report["warnings"]] == ["extender.yml", "toleration.yaml"]


def test_a_misspelt_entry_that_would_lose_a_whitelist_is_refused(check):
    code, report = check({"d/toleration.yaml": "whitelist: [{key: a}]"}, "d")
    assert (code, [e["key"] for e in report["errors"]]) == (1, ["toleration.yaml"])


@pytest.mark.parametrize("text", ['{"a":1 "b":2}', '{"a":1,"b"}', '{"l":[1 2]}'])
def test_a_json_file_must_be_json(check, text):
    code, report = check({"a.json": text}, "a.json")
    assert code == 1 and "not valid JSON" in report["errors"][0]["message"]


def test_a_bad_own_key_is_reported_once(check):
    _, report = check({"a.yaml": "kubernetes.qps: x"}, "a.yaml", "--schema", "builtin:yunikorn")
    assert len(report["errors"]) == 1


@pytest.mark.parametrize("schema", ["{keys: {}}", '""'])
def test_a_schema_that_is_no_file_name_is_one_error(check, schema):
    code, report = check({"a.yaml": "a: 1", "agent.yaml": f"schema: {schema}\nsources: [{{file: a.yaml}}]"}, "-c", "agent.yaml")
    assert (code, [error["key"] for error in report["errors"]]) == (1, ["schema"])


def test_objects_stand_in_for_the_cluster(check):
    agent = {
        "schema": "schema.yaml",
        "kubernetes": {"namespace": "prod"},
        "sources": [
            {"configMap": {"name": "app"}},
            {"configMap": {"selector": "team=a", "namespace": "*"}, "keyTemplate": "{namespace}/{key}"},
            {"secret": {"name": "app"}},
        ],
    }
    secret = {**config_map("app", {"password": base64.b64encode(b"x").decode()}), "kind": "Secret"}
    rest = [
        config_map("app", {"port": "x"}, namespace="staging"),
        config_map("board", {"b": "1"}, namespace="t", labels={"team": "a"}),
        config_map("unlabelled", {"c": "1"}),
        {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "app"}},
        secret,
    ]

    def rendered(name, port):
        return yaml.safe_dump_all([config_map(name, {"port": port}), *rest])

    files = {"agent.yaml": yaml.safe_dump(agent), "old.yaml": rendered("app", "1")}
    arguments = ("-c", "agent.yaml", "--objects", "-")
    code, report = check(files, *arguments, stdin=rendered("app", "2"))
    assert (code, report["values"]) == (0, {"port": "2", "grace": "30s", "t/b": "1", "password": "<redacted>"})
    assert check({}, *arguments, "--against", "old.yaml", stdin=rendered("app", "2"))[0] == 3
    assert check({}, *arguments, stdin="")[1]["errors"][0]["message"] == "holds no manifest"
    code, report = check({}, *arguments, stdin=rendered("app", "z"))
    assert (code, report["errors"][0]["source"]) == (1, "configMap prod/app")
    code, report = check({}, *arguments, stdin=rendered("app-5h9k2", "2"))
    assert code == 1 and "disableNameSuffixHash" in report["errors"][0]["message"]


def test_an_answer_that_cannot_be_written_is_a_failure():
    with open("/dev/full", "w") as full:
        done = subprocess.run([hotconf_binary(), "version"], stdout=full, stderr=subprocess.PIPE)
    assert done.returncode == 1 and b"cannot write to standard output" in done.stderr


def test_wait_warns_of_a_flag_that_only_a_fleet_has(start_agent):
    agent = start_agent({"sources": [{"env": {"prefix": "NONE_"}}]})
    assert "--namespace has no effect without --pods" in agent.cli("wait", "-n", "shop").stderr
    assert agent.cli("wait").stderr == ""


def test_without_objects_the_cluster_is_read(check, plane, namespace):
    plane.config_map(namespace, "app", {"a": "1"})
    agent = {"kubernetes": plane.settings(namespace), "sources": [{"configMap": {"name": "app"}}]}
    assert check({"agent.yaml": json.dumps(agent, default=str)}, "-c", "agent.yaml")[1]["values"] == {"a": "1"}


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("sources: [{file: a}]\nstateDri: x\n", 2, 'nearest known one is "stateDir"'),
        ("sources:\n- file: a\n  Optional: true\n", 3, "letter case"),
        ("sources:\n- configmap: {name: a}\n", 2, "letter case"),
        ("sources:\n\t- file: a\n", 2, "tab"),
        ("version: 1\n", 1, "is required"),
        ("sources: [{file: a, url: b}]\n", 1, "exactly one of"),
        ("sources: [{configMap: app}]\n", 1, "must be a mapping"),
        ("sources: [{configMap: {name: a, selector: b}}]\n", 1, "either a name or a selector"),
        ("sources: [{file: a, name: n}, {file: b, name: n}]\n", 1, "already the name"),
        ("sources: [{file: a, keyTemplate: '../{key}'}]\n", 1, "must be relative"),
        ("sources: [{file: a, settle: 2}]\n", 1, "not a duration"),
        ("sources: [{file: a}]\nadmin: {listen: '0.0.0.0:1'}\n", 2, "loopback"),
        ("sources: [{file: a}]\nadmin: {listen: ':0'}\n", 2, "loopback"),
        ("sources: [{file: a}]\nrelease: manual\n", 2, "needs a stateDir"),
        ("sources: [{directory: .}]\nstateDir: .\n", 2, "inside the source"),
    ],
)
def test_a_mistake_in_the_agent_file_names_its_line_and_cause(check, text, line, cause):
    code, report = check({"agent.yaml": text}, "-c", "agent.yaml")
    assert code == 1
    found = [(e["source"], e["line"]) for e in report["errors"] if cause in e["message"]]
    assert found == [("agent.yaml", line)], report


@pytest.mark.parametrize(
    "arguments",
    [[], ["chek"], ["check"], ["check", "-c", "a", "b"], ["get", "-o", "xml"], ["rollback", "x"],
     ["wait", "--configmap", "a"], ["status", "--admin", "192.0.2.1:80"], ["run", "a", "--timeout", "1s"]],
)  # fmt: skip
def test_wrong_usage_exits_2_with_a_reason(arguments):
    assert hotconf(*arguments, code=2).stderr


def test_version_gives_the_build():
    assert set(json.loads(hotconf("version", "-o", "json").stdout)) == {"version", "date", "compiler", "arch", "commit"}
