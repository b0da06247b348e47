"""What a failed writer leaves behind does not replace content; deliberate emptiness does."""

import gzip

import pytest

from harness import hotconf, replace_file, swap_volume, wait_for
from support.documents import serve
from support.outputs import visible, wait_error, wait_files

QUICK = {"confirmDelay": "50ms"}


def wait_kept(agent):
    status = agent.wait_status(lambda status: "allowEmpty" in str(status["problems"]))
    assert status["degraded"]
    assert status["sources"][0]["objects"][0]["state"] == "rejected"


def wait_well(agent, values):
    wait_for(lambda: agent.values() == values, f"{values}")
    agent.wait_status(lambda status: not status["degraded"])


@pytest.mark.parametrize(
    ("name", "nothing"),
    [
        ("app.yaml", b""),
        ("app.yaml", b"\xef\xbb\xbf \n"),
        ("app.yaml", b"# generated\n---\n"),
        ("app.json", b"\n"),
        ("app.yaml.gz", b""),
    ],
)
def test_an_emptied_file_keeps_its_content(start_agent, tmp_path, name, nothing):
    pack = gzip.compress if name.endswith(".gz") else bytes
    file = replace_file(tmp_path / name, pack(b'{"a": 1}'))
    agent = start_agent({"sources": [{"file": file, **QUICK}]})
    file.write_bytes(pack(nothing))
    wait_kept(agent)
    assert "allowEmpty" in str(agent.get("/v1/history")["attempts"][-1]["errors"])
    agent.cli("reload", code=1)
    assert agent.values() == {"a": "1"}
    file.write_bytes(pack(b"{}"))
    wait_well(agent, {})


@pytest.mark.parametrize(
    ("name", "nothing"),
    [("a", b""), ("a", b"\n"), ("a.gz", b""), ("a.gz", gzip.compress(b""))],
    ids=["no bytes", "a line end", "no gzip", "a gzip of nothing"],
)
def test_one_emptied_file_holds_up_no_other(start_agent, tmp_path, name, nothing):
    file = replace_file(tmp_path / "in" / name, gzip.compress(b"1") if name == "a.gz" else "1")
    replace_file(tmp_path / "in/always", "")
    agent = start_agent({"sources": [{"directory": "in", **QUICK}]})
    file.write_bytes(nothing)
    wait_kept(agent)
    replace_file(tmp_path / "in/b", "2")
    assert agent.wait_values({"b": "2"})["values"]["a"] == "1"
    file.unlink()
    wait_well(agent, {"always": "", "b": "2"})


@pytest.mark.parametrize("unread", [".hidden", "README"])
def test_a_folder_whose_files_go_one_by_one_keeps_them_all(start_agent, tmp_path, unread):
    files = [replace_file(tmp_path / "in" / name, "1") for name in "abc"]
    replace_file(tmp_path / "in" / unread, "1")
    agent = start_agent({"sources": [{"directory": "in", "keys": ["?"]}]})
    for file in files:
        file.unlink()
        agent.status()
    wait_kept(agent)
    assert agent.values() == dict.fromkeys("abc", "1")


def test_an_optional_folder_and_a_volume_may_be_emptied(start_agent, tmp_path):
    file = replace_file(tmp_path / "in/a", "1")
    volume = swap_volume(tmp_path / "volume", {"b": "1"})
    optional = {"directory": "in", "optional": True, **QUICK}
    agent = start_agent({"sources": [optional, {"directory": volume}]})
    file.unlink()
    swap_volume(volume, {"b": ""})
    wait_well(agent, {"b": ""})
    swap_volume(volume, {})
    wait_well(agent, {})
    agent.wait_log("have gone")
    assert "have gone" in agent.status()["sources"][0]["notes"][0]


@pytest.mark.parametrize("kind", ["file", "directory"])
def test_a_start_without_state_keeps_the_files_of_one_emptied_source_of_two(
    start_agent, tmp_path, kind
):
    file = replace_file(tmp_path / "in/app.yaml", "a: 1\n")
    other = replace_file(tmp_path / "other.yaml", "b: 1\n")
    source = {kind: file if kind == "file" else file.parent}
    agent = start_agent({"sources": [source, {"file": other}], "outputs": [{"directory": "out"}]})
    agent.cli("wait", "--delivered")
    delivered = visible(tmp_path / "out")
    agent.stop()
    file.write_text("") if kind == "file" else file.unlink()
    agent.start()
    wait_error(agent, "allowEmpty")
    assert visible(tmp_path / "out") == delivered

    replace_file(file, "a: 1\n")
    replace_file(other, "b: 2\n")
    wait_files(tmp_path / "out", {**delivered, "b": "2"})


@pytest.mark.parametrize("kind", ["file", "directory"])
def test_it_outlasts_restarts_and_edits_of_the_agent_file(start_agent, tmp_path, kind):
    file = replace_file(tmp_path / "in/app.yaml", "a: 1\n")
    source = {kind: file if kind == "file" else file.parent}
    agent = start_agent({"sources": [source], "stateDir": "state"})
    values = agent.values()
    agent.stop()
    file.write_text("")
    hotconf("run", "--once", "-c", agent.file, code=1)
    agent.start()
    wait_kept(agent)
    for more in ({"settle": "1ms"}, {"name": "other"}, {"name": "other", "onInvalid": "isolate"}):
        agent.configure({**agent.settings, "sources": [{**source, **more}]})
        agent.cli("reload", code=1)
        assert agent.values() == values
    agent.stop()
    assert "allowEmpty" in hotconf("run", "--once", "-c", agent.file, code=1).stderr

    agent.configure({**agent.settings, "sources": [source]})
    agent.start()
    assert agent.values() == values
    agent.configure({**agent.settings, "sources": [{**source, "allowEmpty": True}]})
    agent.cli("reload")
    wait_well(agent, {} if kind == "file" else {"app.yaml": ""})


@pytest.mark.parametrize("kind", ["file", "directory"])
def test_an_emptied_secret_that_was_not_saved_stops_the_start(start_agent, tmp_path, kind):
    file = replace_file(tmp_path / "in/app.yaml", "a: 1\n")
    replace_file(tmp_path / "in/always", "")
    source = {kind: file if kind == "file" else file.parent, "sensitive": True}
    agent = start_agent({"sources": [source], "stateDir": "state"})
    agent.stop()
    hotconf("run", "--once", "-c", agent.file)
    file.write_text("")
    agent.start(wait=None)
    assert agent.wait_exit() == 1
    assert "allowEmpty" in agent.log_text()


def test_once_fails_when_saved_state_stands_in_for_a_missing_file(start_agent, tmp_path):
    file = replace_file(tmp_path / "app.yaml", "a: 1\n")
    agent = start_agent({"sources": [{"file": file}], "stateDir": "state"})
    agent.stop()
    hotconf("run", "--once", "-c", agent.file)
    file.unlink()
    assert "does not exist" in hotconf("run", "--once", "-c", agent.file, code=1).stderr


def test_an_empty_answer_or_a_page_is_not_the_document(start_agent):
    with serve(b"<html><body>Sign in: please</body></html>") as document:
        agent = start_agent({"sources": [{"url": document.url, "interval": "50ms"}]}, wait="live")
        assert not agent.wait_status(lambda status: "HTML" in str(status["problems"]))["ready"]
        document.body, document.content_type = b"limit: 5", "text/html"
        agent.wait_values({"limit": "5"})
        document.body = b"\n<center>Sign in: please</center>"
        agent.wait_status(lambda status: "HTML" in str(status["problems"]))
        document.body = b""
        wait_kept(agent)
        assert agent.values() == {"limit": "5"}
        document.body = b"{}"
        wait_well(agent, {})


@pytest.mark.parametrize("place", [{"name": "over"}, {"selector": "team=a"}])
def test_replacing_an_object_delivers_no_absence(plane, namespace, start_agent, place):
    def make(data):
        return plane.config_map(namespace, "over", data, labels={"team": "a"})

    over = make({"a": "1"})
    source = {"configMap": place, "optional": True}
    agent = start_agent({"kubernetes": plane.settings(namespace), "sources": [source]})
    plane.delete(over)
    over = make({"a": "2"})
    assert agent.wait_values({"a": "2"})["generation"] == 2
    plane.delete(over)
    agent.cli("reload")
    assert agent.values() == {}
    agent.wait_log("have gone")
