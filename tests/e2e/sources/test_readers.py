"""What others could not read at its source stays out of the log and off TCP."""

import gzip
import hashlib
import json

import pytest

from harness import free_address, replace_file, wait_for
from support.documents import serve

CANARY = "Zq9canary"
REDACTED = "<redacted>"
SCHEMA = "schema.yaml"


def write(path, content, mode=0o600):
    staged = replace_file(path.with_name(".staged"), content)
    staged.chmod(mode)
    return staged.replace(path)


@pytest.fixture(autouse=True)
def _schema(tmp_path):
    keys = {"port": {"type": "int32"}, "held": {"type": "string", "reloadable": False}}
    replace_file(tmp_path / SCHEMA, json.dumps({"keys": keys}))


@pytest.fixture
def on_tcp(start_agent):
    def start(*sources, env=None, **settings):
        admin = {"listen": free_address()}
        return start_agent({"sources": list(sources), "admin": admin, **settings}, env=env)

    return start


def all_that_shows(agent):
    routes = ("config", "status", "history", "diff?from=1", "explain?key=held", "explain?key=a")
    texts = [agent.request("GET", f"/v1/{route}").text for route in routes]
    return "".join([*texts, agent.request("GET", "/metrics").text, agent.log_text()])


def test_each_kind_of_source_says_who_may_read(on_tcp, start_agent, tmp_path):
    write(tmp_path / "in/open", "1", 0o644)
    write(tmp_path / "in/group", "1", 0o640)
    write(tmp_path / "in/packed.gz", gzip.compress(b"1"))
    (tmp_path / "in/link").symlink_to(write(tmp_path / "target", "1"))
    write(tmp_path / "app.yaml", "file: 1\n")
    write(tmp_path / "token", "t")
    with serve(b"u: 1") as document:
        urls = {
            "plain": {"url": document.url + "?env=prod"},
            "token": {"url": document.url, "tokenFile": "token"},
            "user": {"url": document.url.replace("//", "//me:pw@")},
            "signed": {"url": document.url + "?X-Amz-Signature=1"},
        }
        sources = [
            {"directory": "in"},
            {"file": "app.yaml"},
            {"file": "app.yaml", "keyTemplate": "declared", "sensitive": False},
            {"env": {"prefix": "APP_"}},
            *({**url, "keyTemplate": key} for key, url in urls.items()),
        ]
        public = on_tcp(*sources, env={"APP_E": "1"}).config()
        private = start_agent({"sources": sources}, env={"APP_E": "1"}).config()
    shown = {key for key, value in public["values"].items() if value != REDACTED}
    assert shown == {"open", "declared", "plain"}
    assert list(private["values"].values()) == ["1"] * 11
    assert public["digest"] == private["digest"]


def test_a_chmod_alone_counts_and_makes_no_generation(on_tcp, tmp_path):
    file = write(tmp_path / "app.yaml", "a: 1\nheld: 1\n", 0o644)
    agent = on_tcp({"file": file}, schema=SCHEMA)
    write(file, "a: 1\nheld: 2\n", 0o644)
    agent.wait_status(lambda status: status["pendingRestart"])
    file.chmod(0o600)
    agent.wait_values({"a": REDACTED, "held": REDACTED})
    file.chmod(0o644)
    assert agent.wait_values({"a": "1"})["generation"] == 1


def test_holds_errors_and_saved_state_give_nothing_away(on_tcp, tmp_path):
    file = write(tmp_path / "app.yaml", f"a: {CANARY}1\nheld: {CANARY}1\n")
    agent = on_tcp({"file": file}, schema=SCHEMA, stateDir="state")
    write(file, f"a: {CANARY}2\nheld: {CANARY}2\n")
    agent.wait_status(lambda status: status["pendingRestart"])
    write(file, f"port: {CANARY}\n")
    agent.wait_status(lambda status: status["lastError"])
    assert CANARY not in all_that_shows(agent)
    agent.stop()
    file.unlink()
    agent.start()
    assert agent.values()["a"] == REDACTED
    assert CANARY not in all_that_shows(agent)


def test_the_socket_quotes_what_the_log_does_not(start_agent, tmp_path):
    file = write(tmp_path / "app.yaml", "port: 1\n")
    agent = start_agent({"sources": [{"file": file}], "schema": SCHEMA})
    write(file, f"port: {CANARY}\n")
    assert CANARY in str(agent.wait_status(lambda status: status["lastError"]))
    wait_for(lambda: agent.log_lines("failed to load"), "the rejection in the log")
    assert CANARY not in agent.log_text()


def test_a_pin_keeps_its_readers(start_agent, tmp_path):
    file = write(tmp_path / "app.yaml", f"a: {CANARY}\n")
    agent = start_agent({"sources": [{"file": file}], "stateDir": "state"})
    write(file, "a: 2\n", 0o644)
    agent.wait_values({"a": "2"})
    agent.cli("rollback", 1)
    agent.stop()
    agent.configure({**agent.settings, "admin": {"listen": free_address()}})
    assert agent.start().values() == {"a": REDACTED}


def without_readers(node):
    if isinstance(node, dict):
        return {key: without_readers(value) for key, value in node.items() if key != "readers"}
    return [without_readers(item) for item in node] if isinstance(node, list) else node


def test_state_that_names_no_readers_opens_no_private_file(on_tcp, tmp_path):
    gone = write(tmp_path / "gone.yaml", f"a: {CANARY}\n")
    broken = write(tmp_path / "broken.yaml", "b: 1\n", 0o644)
    agent = on_tcp({"file": gone}, {"file": broken}, stateDir="state")
    agent.stop()
    index = tmp_path / "state/state.json"
    state = without_readers(json.loads(index.read_text())["state"])
    compact = json.dumps(state, sort_keys=True, separators=(",", ":"))
    checksum = hashlib.sha256(compact.encode()).hexdigest()
    index.write_text(json.dumps({"version": 1, "checksum": checksum, "state": state}))
    gone.unlink()
    broken.write_text("b: [")
    assert agent.start().values() == {"a": REDACTED, "b": "1"}
