"""A canary secret is sent down every error path, and must turn up nowhere."""

import base64
import gzip
import json

import pytest

from harness import hotconf, replace_file, wait_for
from support.outputs import wait_delivered, wait_error, wait_files

CANARY = "canary-7f3a"
SCHEMA = """\
unknownKeys: warn
keys:
  number: {type: int32}
  mode: {type: string, enum: [fast]}
  rules: {type: regexList}
  fixed: {type: string, reloadable: false}
  app.yaml: {type: yaml, restartOnly: [/port]}
  app.json: {type: json}
"""
GOOD = {"fixed": f"{CANARY}-1", "app.yaml": f"port: {CANARY}-1\n", "long": CANARY * 500, "free": CANARY}
INVALID = [
    {"number": CANARY},
    {"mode": CANARY},
    {"rules": f"({CANARY}"},
    {"app.yaml": f"{CANARY}: 1\n{CANARY}: 2\n"},
    {"app.yaml": f"a: *{CANARY}\n"},
    {"app.json": f'{{"a": {CANARY}}}'},
    {"packed.gz": gzip.compress(CANARY.encode(), 0)[:-3]},
    {"kubernetes.qps": CANARY},
    {"extender.yaml": f"apiVersion: hotconf/v1\nkind: {CANARY}\n"},
]
VALID = [
    {"fixed": f"{CANARY}-2", "app.yaml": f"port: {CANARY}-2\n"},
    {"log.level": CANARY, "free": f"{CANARY}\n{CANARY}-2\n"},
]


def everything_shown(agent, keys):
    shown = [agent.log_text()]
    for command in (["status"], ["get"], ["history"], ["diff", 1], ["reload"], *(["explain", k] for k in keys)):
        for form in ("text", "json"):
            done = agent.cli(*command, "-o", form, code=None)
            shown += [done.stdout, done.stderr]
    return "\n".join(shown)


def stored(folder):
    return b"\n".join(path.read_bytes() for path in folder.rglob("*") if path.is_file()).decode()


def assert_no_canary(text):
    assert CANARY not in text and base64.b64encode(CANARY.encode()).decode()[:12] not in text


def test_a_secret_reaches_no_log_report_event_or_state(start_agent, plane, namespace, tmp_path):
    replace_file(tmp_path / "schema.yaml", SCHEMA)
    plane.secret(namespace, "app", GOOD)
    plane.config_map(namespace, "levels", {"log.kubernetes.level": "debug"})
    sources = [{"configMap": {"name": "levels"}}, {"secret": {"name": "app"}}]
    agent = start_agent({
        "schema": "schema.yaml", "stateDir": "state", "kubernetes": plane.settings(namespace), "sources": sources,
        "extender": {"listen": "127.0.0.1:0", "unsafe": True},
    })  # fmt: skip
    seen = []
    for edit in INVALID + VALID:
        version = plane.secret(namespace, "app", {**GOOD, **edit})["metadata"]["resourceVersion"]
        waited = agent.cli("wait", "--secret", "app", "--resource-version", version, code=None)
        assert (waited.returncode == 1) == (edit in INVALID), edit
        checked = hotconf("check", "-c", agent.file, code=None)
        seen += [waited.stdout, waited.stderr, checked.stdout, checked.stderr, json.dumps(agent.status())]
        if "fixed" in edit:
            seen.append(everything_shown(agent, ["fixed", "app.yaml"]))
    agent.cli("rollback", 1)
    seen.append(everything_shown(agent, ["free"]))

    def events():
        text = json.dumps(plane.call("GET", f"/api/v1/namespaces/{namespace}/events"))
        return "ConfigRejected" in text and "RestartRequired" in text and text

    seen.append(wait_for(events, "both kinds of Event"))
    agent.stop()
    assert "<redacted>" in "".join(seen)
    assert_no_canary("\n".join([*seen, stored(tmp_path / "state")]))


def test_a_misspelt_secret_key_is_named_but_not_shown(start_agent, tmp_path):
    replace_file(tmp_path / "schema.yaml", "unknownKeys: reject\nkeys: {password: {type: string, secret: true}}\n")
    replace_file(tmp_path / "app.yaml", "password: one\n")
    agent = start_agent({"schema": "schema.yaml", "sources": [{"file": "app.yaml"}]})
    replace_file(tmp_path / "app.yaml", f"pasword: {CANARY}\n")
    assert agent.wait_log("Unable to parse configmap entry")["key"] == "pasword"
    assert_no_canary(everything_shown(agent, ["password"]))


def test_a_secret_key_in_the_wrong_case_is_still_secret(start_agent, tmp_path):
    replace_file(tmp_path / "schema.yaml", "keys: {password: {type: string, secret: true}}\n")
    replace_file(tmp_path / "app.yaml", f"Password: {CANARY}\n")
    agent = start_agent({"schema": "schema.yaml", "sources": [{"file": "app.yaml"}]})
    assert agent.values() == {"Password": "<redacted>"}


@pytest.mark.parametrize("pinned", [False, True])
@pytest.mark.parametrize("marked_by", ["schema", "source"])
def test_marking_a_key_secret_also_hides_its_past(start_agent, tmp_path, marked_by, pinned):
    replace_file(tmp_path / "schema.yaml", "keys: {n: {type: int32}}\n")
    replace_file(tmp_path / "app.yaml", f"p: {CANARY}-1\ngone: {CANARY}\n")
    settings = {"schema": "schema.yaml", "stateDir": "state", "sources": [{"file": "app.yaml"}]}
    agent = start_agent(settings)
    replace_file(tmp_path / "app.yaml", f"n: {CANARY}\n")
    agent.wait_status(lambda s: s["lastError"])
    replace_file(tmp_path / "app.yaml", f"p: {CANARY}-2\n")
    agent.wait_values({"p": f"{CANARY}-2"})
    if pinned:
        agent.cli("rollback", 1)
    logged = agent.log_text()
    if marked_by == "schema":
        replace_file(tmp_path / "schema.yaml", "patterns: {'*': {type: text, secret: true}}\n")
    else:
        agent.configure({**settings, "sources": [{"file": "app.yaml", "sensitive": True}]})
    assert ("until `hotconf resume`" in agent.cli("reload").stderr) == pinned
    agent.cli("rollback", 1)
    assert_no_canary(everything_shown(agent, ["p"]).removeprefix(logged) + stored(tmp_path / "state"))


PLAIN = {"directory": "in", "recursive": True}


@pytest.mark.parametrize("by", ["reload", "restart"])
@pytest.mark.parametrize(
    ("sources", "rest_is_open"),
    [
        pytest.param([{**PLAIN, "sensitive": True, "name": "creds"}], False, id="renamed"),
        pytest.param([{"directory": "elsewhere", "sensitive": True}], False, id="moved"),
        pytest.param([{**PLAIN, "keys": ["size"]}, {**PLAIN, "keys": ["db/*"], "sensitive": True}], True, id="split by keys"),
        pytest.param([{"directory": "in"}, {"directory": "in/db", "sensitive": True}], True, id="split by folder"),
        pytest.param([{**PLAIN, "name": "rest"}, {"file": "in/db/pw", "optional": True, "sensitive": True}], True, id="one file"),
    ],
)
def test_the_past_of_a_source_is_secret_wherever_it_goes(start_agent, tmp_path, sources, rest_is_open, by):
    for name, text in {"in/db/pw": CANARY, "in/db/user": "u", "in/size": "open-1", "elsewhere/user": "u"}.items():
        replace_file(tmp_path / name, text)
    agent = start_agent({"stateDir": "state", "sources": [PLAIN]})
    replace_file(tmp_path / "in/size", "open-2")
    agent.wait_values({"size": "open-2"})
    agent.configure({"stateDir": "state", "sources": sources})
    if by == "reload":
        (tmp_path / "in/db/pw").unlink()
        agent.wait_values({"db/pw": None})
        agent.cli("reload")
    else:
        agent.stop()
        (tmp_path / "in/db/pw").unlink()
        agent.start()
    assert_no_canary(agent.cli("diff", 1).stdout)
    agent.cli("rollback", 1)
    assert_no_canary(agent.cli("get").stdout + stored(tmp_path / "state"))
    assert agent.values()["size"] == ("open-1" if rest_is_open else "<redacted>")


def test_the_past_of_a_config_map_is_secret_once_a_secret_takes_its_place(start_agent, plane, namespace, tmp_path):
    plane.config_map(namespace, "app", {"old": CANARY})
    plane.secret(namespace, "creds", {"new": "1"})
    settings = {"stateDir": "state", "kubernetes": plane.settings(namespace)}
    agent = start_agent({**settings, "sources": [{"configMap": {"name": "app"}}]})
    agent.configure({**settings, "sources": [{"secret": {"name": "creds"}}]})
    agent.cli("reload")
    assert_no_canary(agent.cli("diff", 1).stdout + stored(tmp_path / "state"))


@pytest.mark.parametrize("by", ["reload", "restart"])
def test_a_held_value_is_secret_once_its_source_is(start_agent, tmp_path, by):
    replace_file(tmp_path / "schema.yaml", "keys: {p: {type: string, reloadable: false}}")
    replace_file(tmp_path / "app.yaml", f"p: {CANARY}\n")
    settings = {"schema": "schema.yaml", "stateDir": "state", "release": "manual"}
    agent = start_agent({**settings, "sources": [{"file": "app.yaml"}]})
    replace_file(tmp_path / "app.yaml", "{}")
    agent.wait_status(lambda s: s["pendingRestart"])
    logged = agent.log_text()
    agent.configure({**settings, "sources": [{"file": "app.yaml", "sensitive": True, "name": "creds"}]})
    agent.restart() if by == "restart" else agent.cli("reload", code=3)
    assert_no_canary(everything_shown(agent, ["p"]).removeprefix(logged) + stored(tmp_path / "state"))


@pytest.mark.parametrize("persist", [False, True])
@pytest.mark.parametrize("kept_by", ["pin", "hold"])
def test_a_held_or_pinned_secret_outlives_a_restart_only_if_persisted(start_agent, tmp_path, kept_by, persist):
    reloadable = json.dumps(kept_by == "pin")
    replace_file(tmp_path / "schema.yaml", f"keys: {{p: {{type: string, secret: true, reloadable: {reloadable}}}}}")
    replace_file(tmp_path / "app.yaml", f"p: {CANARY}-1\n")
    agent = start_agent({
        "schema": "schema.yaml", "stateDir": "state", "release": "manual", "persistSecrets": persist,
        "sources": [{"file": "app.yaml"}], "outputs": [{"directory": "out"}],
    })  # fmt: skip
    replace_file(tmp_path / "app.yaml", f"p: {CANARY}-2\n")
    agent.cli("reload", code=None)
    if kept_by == "pin":
        agent.cli("rollback", 1)
    agent.restart()
    agent.cli("wait", "--delivered", code=3 if kept_by == "hold" else 0)
    assert (tmp_path / "out/p").read_text() == f"{CANARY}-{1 if persist else 2}"
    assert ("read afresh" in agent.cli("status").stdout) != persist
    assert ("rollback no longer covers" in str(agent.status()["problems"])) == (kept_by == "pin" and not persist)
    assert (CANARY in stored(tmp_path / "state")) == persist


@pytest.fixture
def with_secret(start_agent, tmp_path):
    """An agent that does not save the secret `p`, and a function that edits its file."""
    replace_file(tmp_path / "schema.yaml", "keys: {p: {type: string, secret: true}}")
    replace_file(tmp_path / "app.yaml", "{p: s1, a: a1}")
    settings = {"schema": "schema.yaml", "stateDir": "state", "sources": [{"file": "app.yaml"}]}
    agent = start_agent({**settings, "outputs": [{"directory": "out"}]})

    def edit(text):
        replace_file(tmp_path / "app.yaml", text)
        agent.cli("reload")

    return agent, edit


def test_a_rollback_to_a_secret_that_was_not_saved_is_refused_until_that_is_back(with_secret, tmp_path):
    agent, edit = with_secret
    edit("{p: s2, a: a2}")
    agent.restart()
    assert "another p" in agent.cli("rollback", 1, code=1).stderr
    edit("{p: s1, a: a2}")
    agent.cli("rollback", 1)
    wait_files(tmp_path / "out", {"p": "s1", "a": "a1"})


@pytest.mark.parametrize("restart_first", [False, True])
def test_a_rollback_keeps_out_an_edit_of_a_secret_after_a_restart(with_secret, restart_first):
    agent, edit = with_secret
    edit("{p: s1, a: a2}")
    steps = [lambda: agent.cli("rollback", 1), agent.restart]
    for step in reversed(steps) if restart_first else steps:
        step()
    generation = agent.generation()
    edit("{p: s2, a: a2}")
    assert agent.generation() == generation


def test_what_a_check_said_is_withheld_once_it_may_quote_a_secret(start_agent, tmp_path):
    check = ["sh", "-c", '! grep bad "$HOTCONF_DIR/p"']
    replace_file(tmp_path / "app.yaml", "p: first")
    settings = {"stateDir": "state", "outputs": [{"directory": "out", "check": check}]}
    agent = start_agent({**settings, "sources": [{"file": "app.yaml"}]})
    for text, code in ((f"p: bad {CANARY}", 1), ("p: last", 0)):
        replace_file(tmp_path / "app.yaml", text)
        agent.cli("reload", "--delivered", code=code)
    logged = agent.log_text()
    agent.configure({**settings, "sources": [{"file": "app.yaml", "sensitive": True}]})
    agent.cli("reload", "--delivered")
    assert_no_canary(everything_shown(agent, ["p"]).removeprefix(logged) + stored(tmp_path / "state"))


@pytest.mark.parametrize("state", [{"stateDir": "state"}, {}])
def test_a_program_that_kept_an_earlier_secret_is_not_quoted_after_a_restart(start_agent, tmp_path, state):
    load = "if [ -e deaf ]; then cat loaded; exit 1; fi; cp out/p loaded"
    replace_file(tmp_path / "app.yaml", f"p: {CANARY}")
    outputs = [{"directory": "out", "notify": {"exec": ["sh", "-c", load]}}]
    agent = start_agent({"sources": [{"file": "app.yaml", "sensitive": True}], "outputs": outputs, **state})
    wait_delivered(agent)
    (tmp_path / "deaf").touch()
    replace_file(tmp_path / "app.yaml", "p: successor")
    wait_error(agent, "<redacted>")
    agent.restart()
    wait_error(agent, "exited with status 1")
    assert_no_canary(everything_shown(agent, ["p"]))


def test_an_unchanged_secret_makes_no_generation_at_a_restart(start_agent, tmp_path):
    settings = {"stateDir": "state", "sources": [{"env": {"prefix": "APP_"}, "sensitive": True}]}
    agent = start_agent(settings, env={"APP_P": "1"})
    digest = agent.config()["digest"]
    agent.restart()
    assert agent.generation() == 1
    agent.env["APP_P"] = "2"
    agent.restart()
    assert (agent.generation(), agent.config()["digest"]) == (2, digest)


def check_secret_file(folder, name, text, marking, code):
    replace_file(folder / name, text)
    replace_file(folder / "schema.yaml", "keys: {key: {type: string, secret: true}}")
    settings = {"sources": [{"file": name, "sensitive": marking == "sensitive"}], **({"schema": "schema.yaml"} if marking == "schema" else {})}
    result = hotconf("check", "-o", "json", "-c", replace_file(folder / "agent.yaml", json.dumps(settings)), code=code)
    return result.stdout + result.stderr


@pytest.mark.parametrize("marking", ["sensitive", "schema"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.env", "key=c2VjcmV0IHRl\nZq9X7w==\n"),
        ("a.env", "\ufeffkey=c2VjcmV0IHRl\r\nZq9X7w4=\r\nb=1\r\n"),
        ("a.ini", "key = c2VjcmV0IHRl\nZq9X7w4=\n"),
        ("a.properties", "key=first-half\nZq9X\n"),
        ("a.properties", "key=correct horse\n  Zq9X staple\n"),
        ("a.properties", "key=postgres://app:half\nZq9X@db:5432/app\n"),
        ("a.properties", "key=-----BEGIN KEY-----\nZq9XZq9XZq9X\nZq9X+w4=\n-----END KEY-----\n"),
    ],
)
def test_the_rest_of_a_wrapped_secret_is_refused_and_not_shown(tmp_path, name, text, marking):
    said = check_secret_file(tmp_path, name, text, marking, code=1)
    assert "the rest of the secret above it" in said and "Zq9X" not in said


@pytest.mark.parametrize(
    ("name", "text", "marking"),
    [
        ("a.env", "key=c2VjcmV0IHRl\nDB_USER=\nb=c2VjcmV0IHRl\napiUser=\nc=x==\n", "sensitive"),
        ("a.env", 'key="c2VjcmV0IHRl\nZq9X7w=="\nb=1\n', "sensitive"),
        ("a.properties", "key=first\\\n  half\ndb.user=\nb : 1\nc\\ d=2\nme@example.org=3\n", "sensitive"),
        ("a.properties", "key one\nb two\n", "sensitive"),
        ("a.properties", "key=1\nplain=2\nflag\n", "schema"),
        ("a.properties", "key=1\nflag\n", "none"),
    ],
)
def test_a_setting_below_a_secret_is_not_taken_for_its_rest(tmp_path, name, text, marking):
    check_secret_file(tmp_path, name, text, marking, code=0)
