"""The etcd source, against real members."""

import gzip
import shutil

import pytest

from harness import free_port, hotconf, replace_file
from support.outputs import NO_GATHERING, mode_of, wait_files
from support.relay import Relay, wait_fault, wait_healthy
from support.stores import Etcd, assert_nowhere, etcd_cluster

pytestmark = pytest.mark.needs("etcd")
BRISK = {"heartbeat": "200ms", "timeout": "2s"}


def wait_refusal(agent, saying):
    agent.wait_status(lambda status: status["degraded"] and saying in str(status))


@pytest.mark.sanitize
def test_keys_keep_their_nesting_and_their_bytes(start_agent, etcd, tmp_path):
    etcd.write(
        {
            "/shape/db/host": "db",
            "/shape/sites/a.example/port": "80",
            "/shape/empty": "",
            "/shape/folder/": "",
            "/shape/kind/gz": "plain",
            "/shape/blob": b"\xff\x00\x01",
            "/shape/packed.txt.gz": gzip.compress(b"unpacked"),
            "/shapes/other": "no",
        }
    )
    output = {"directory": "out", "gather": NO_GATHERING}
    agent = start_agent({"sources": [etcd.source("/shape")], "outputs": [output]})
    tree = agent.get("/v1/tree")["tree"]
    del tree["blob"]
    assert tree == {
        "db": {"host": "db"},
        "sites": {"a.example": {"port": "80"}},
        "empty": "",
        "kind": {"gz": "plain"},
        "packed.txt": "unpacked",
    }
    agent.cli("wait", "--delivered")
    assert (tmp_path / "out/blob").read_bytes() == b"\xff\x00\x01"

    etcd.write({"/shape/db.host": "twin"})
    wait_refusal(agent, "is set twice")
    etcd.write({"/shape/db/host": None})
    wait_healthy(agent, {"db.host": "twin"})
    assert agent.get("/v1/tree")["tree"]["db.host"] == "twin"


def test_a_transaction_is_never_torn(start_agent, etcd):
    def write(number):
        etcd.write({f"/whole/{key}": f"{number:01000}" for key in range(40)})

    write(0)
    agent = start_agent({"sources": [etcd.source("/whole/")]})
    for number in range(1, 30):
        write(number)
        assert len(set(agent.values().values())) == 1
    agent.wait_values({"0": f"{29:01000}"})
    generation = agent.generation()
    write(29)
    agent.cli("reload")
    assert agent.generation() == generation


def test_a_large_prefix_is_listed_in_pages_or_refused_by_its_limit(start_agent, etcd):
    etcd.write({f"/large/{number}": "x" for number in range(4500)})
    agent = start_agent({"sources": [etcd.source("/large/", **BRISK)], "limits": {"entries": 4500}})
    assert len(agent.values()) == 4500
    etcd.write({"/large/more": "x"})
    wait_refusal(agent, "limits.entries")
    assert "limits.entries" in hotconf("check", "-c", agent.file, code=1).stderr
    etcd.write({"/large/0": None})
    wait_healthy(agent, {"0": None, "more": "x"})


def test_a_transaction_of_many_megabytes_arrives(start_agent, etcd):
    for batch in range(4):
        etcd.write({f"/bulk/gone/{batch}-{number:010000}": "" for number in range(100)})
    etcd.write({"/bulk/kept": "1"})
    agent = start_agent({"sources": [etcd.source("/bulk/", heartbeat="1h") | {"keys": ["kept", "gone.3*99"]}]})
    assert len(agent.values()) == 2
    etcd.v3("kv/deleterange", **etcd.range("/bulk/gone/"))
    agent.wait_status(lambda _: agent.values() == {"kept": "1"})


def test_an_emptied_prefix_keeps_its_content_unless_that_is_allowed(start_agent, etcd):
    guarded = start_agent({"sources": [etcd.source("/emptied/")], "stateDir": "state"}, wait="live")
    allowing = start_agent({"sources": [etcd.source("/emptied/") | {"allowEmpty": True}]})
    guarded.wait_status(lambda status: "has no keys" in str(status["sources"][0]["error"]))
    assert not guarded.ready()
    etcd.write({"/emptied/a": "1"})
    wait_healthy(guarded, {"a": "1"})
    allowing.wait_values({"a": "1"})

    etcd.write({"/emptied/a": None})
    wait_healthy(allowing, {"a": None})
    wait_fault(guarded, "allowEmpty")
    guarded.restart()
    wait_fault(guarded, "allowEmpty")
    assert guarded.values() == {"a": "1"}


def test_a_watch_that_dies_in_silence_is_found_out(start_agent, etcd):
    etcd.write({"/silent/a": "1", "/silent/b": "1"})
    with Relay(etcd.port) as relay:
        agent = start_agent({"sources": [etcd.source("/silent/", endpoints=[f"http://{relay.address}"], **BRISK)]})
        for key, value in (("a", "2"), ("b", None)):
            relay.silence_one(b"create_request")
            etcd.write({f"/silent/{key}": value})
            wait_healthy(agent, {key: value})


def test_it_outlives_any_member_and_knows_when_there_is_no_quorum(start_agent, tmp_path):
    with etcd_cluster(tmp_path, 3) as (first, second, third):
        first.write({"/app/a": "1"})
        endpoints = [f"http://127.0.0.1:{free_port()}", first.url, second.url, third.url]
        agent = start_agent({"sources": [first.source(endpoints=endpoints, **BRISK)]})
        hotconf("check", "-c", agent.file)
        with first.frozen():
            second.wait_ready()
            second.write({"/app/a": "2"})
            wait_healthy(agent, {"a": "2"})

        first.kill()
        third.kill()
        assert wait_fault(agent, "no leader")["state"] == "stale"
        assert agent.values() == {"a": "2"}
        first.start()
        first.write({"/app/a": "3"})
        wait_healthy(agent, {"a": "3"})


def test_a_cluster_that_is_restored_to_an_older_revision_is_followed(start_agent, tmp_path):
    with Etcd(tmp_path / "etcd") as etcd:
        etcd.write({"/app/a": "old"})
        etcd.kill()
        shutil.copytree(etcd.folder / "data", tmp_path / "backup")
        etcd.start()
        for number in range(5):
            etcd.write({"/app/a": "new", "/app/b": str(number)})
        agent = start_agent({"sources": [etcd.source()], "stateDir": "state"})
        etcd.kill()
        wait_fault(agent, "cannot connect")
        agent.restart()
        assert agent.values() == {"a": "new", "b": "4"}

        shutil.rmtree(etcd.folder / "data")
        shutil.move(tmp_path / "backup", etcd.folder / "data")
        etcd.start()
        wait_healthy(agent, {"a": "old", "b": None})
        etcd.write({"/app/a": "next"})
        agent.wait_values({"a": "next"})


def test_a_user_logs_in_over_tls_and_again_when_it_must(start_agent, ca, tmp_path):
    with Etcd(tmp_path / "etcd", ca) as etcd:
        etcd.write({"/app/a": "1"})
        etcd.add_reader("ann", "first password", "/app/")
        replace_file(tmp_path / "password", "\ufefffirst password\r\n")
        source = etcd.source(username="ann", passwordFile="password", tls={"caFile": ca.cert}, **BRISK)
        agent = start_agent({"sources": [source], "outputs": [{"directory": "out"}], "stateDir": "state"})
        wait_files(tmp_path / "out", {"a": "1"})
        assert mode_of(tmp_path / "out/a") == 0o600

        etcd.v3("auth/user/changepw", name="ann", password="second password")
        wait_fault(agent, "password is wrong")
        replace_file(tmp_path / "password", "second password")
        etcd.write({"/app/a": "2"})
        wait_healthy(agent, {"a": "2"})

        etcd.v3("auth/user/revoke", name="ann", role="ann")
        wait_fault(agent, "permission denied")
        assert agent.values() == {"a": "2"}
        assert_nowhere(agent, "first password", "second password")


def test_saved_content_stays_while_any_endpoint_does(start_agent, etcd):
    etcd.write({"/members/a": "1"})
    down = [f"http://127.0.0.1:{free_port()}" for _ in range(3)]

    def with_endpoints(*endpoints):
        return {"stateDir": "state", "sources": [etcd.source("/members/", endpoints=endpoints, **BRISK)]}

    agent = start_agent(with_endpoints(etcd.url))
    agent.stop()
    agent.configure(with_endpoints(etcd.url, down[0]))
    agent.start()
    assert "saved content is not used" not in agent.log_text()
    agent.configure(with_endpoints(down[0], down[1]))
    agent.cli("reload", code=1)
    agent.stop()
    agent.configure(with_endpoints(down[1]))
    agent.start()
    assert agent.values() == {"a": "1"}
    agent.stop()
    agent.configure(with_endpoints(down[2]))
    agent.start(wait="live")
    agent.wait_status(lambda status: status["sources"][0]["error"])
    assert not agent.ready()
