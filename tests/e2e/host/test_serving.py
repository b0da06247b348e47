"""Listeners under rotation, stalled clients, a shortage of descriptors and SIGTERM."""

import contextlib
import http.client
import json
import resource
import signal
import socket
import ssl
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness import Authority, Client, free_address, hotconf, replace_file, swap_volume, wait_for
from harness.waiting import DEADLINE_S
from support.admission import MUTATE, ask, pod, review

KIB, MIB = 1024, 1024 * 1024
BODY = json.dumps(review(pod())).encode()


@pytest.fixture
def address():
    return free_address()


@pytest.fixture
def settings(tmp_path, address):
    """settings(role, **section) is an agent file with that one listener."""
    replace_file(tmp_path / "conf/key", "1")
    sources = [{"directory": "conf"}]
    return lambda role, **section: {"sources": sources, role: {"listen": address, **section}}


def connect(address, tls=None, session=None):
    host, port = address.split(":")
    plain = socket.create_connection((host, int(port)), DEADLINE_S)
    return tls.wrap_socket(plain, server_hostname=host, session=session) if tls else plain


def head(length=None):
    framing = f"Content-Length: {length}" if length else "Transfer-Encoding: chunked"
    return f"POST {MUTATE} HTTP/1.1\r\nHost: h\r\n{framing}\r\n\r\n".encode()


def status_of(connection, sending=head(len(BODY)) + BODY):
    connection.sendall(sending)
    with http.client.HTTPResponse(connection) as reply:
        reply.begin()
        reply.read()
        return reply.status


def is_served(address, tls):
    try:
        with connect(address, tls) as connection:
            return status_of(connection) == 200
    except (ssl.SSLError, ConnectionError):
        return False


def presented(address, tls):
    with connect(address, tls) as connection:
        assert status_of(connection) == 200
        return connection.getpeercert(binary_form=True)


def der(pair):
    return ssl.PEM_cert_to_DER_cert(pair.cert.read_text())


def pem_files(pair):
    return {"tls.crt": pair.cert.read_bytes(), "tls.key": pair.key.read_bytes()}


def memory(agent, field):
    lines = Path(f"/proc/{agent.pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) * KIB for line in lines if line.startswith(field))


@pytest.mark.sanitize
def test_20_rotations_under_load_fail_no_request(start_agent, settings, address, ca, tmp_path):
    volume = swap_volume(tmp_path / "tls", pem_files(ca.server))
    start_agent(settings("admission", tls={"certFile": "tls/tls.crt", "keyFile": "tls/tls.key"}))
    tls = ca.client_context()
    done = threading.Event()

    def load(reconnecting):
        count = 0
        with Client(address, tls) as client:
            while not done.is_set() or count == 0:
                assert ask(client, MUTATE, review(pod()))["allowed"]
                count += 1
                if reconnecting:
                    client.close()
        return count

    with ThreadPoolExecutor() as pool, connect(address, tls) as oldest:
        loads = [pool.submit(load, reconnecting) for reconnecting in (True, True, False)]
        try:
            current = der(ca.server)
            for rotation in range(20):
                pair = ca.issue_server("rotated")
                if rotation % 2:
                    swap_volume(volume, pem_files(pair))
                else:  # In place, and with a handshake while the two do not fit.
                    (volume / "tls.key").write_bytes(pair.key.read_bytes())
                    assert presented(address, tls) == current
                    (volume / "tls.crt").write_bytes(pair.cert.read_bytes())
                current = der(pair)
                assert presented(address, tls) == current
                assert status_of(oldest) == 200
        finally:
            done.set()
        print("requests:", [each.result() for each in loads])


def test_tls_files_change_only_as_a_set_that_fits(start_agent, settings, address, ca, tmp_path):
    other = Authority(tmp_path / "other", "other-ca")
    volume = swap_volume(tmp_path / "tls", {**pem_files(ca.server), "ca.crt": ca.cert.read_bytes()})
    files = {"certFile": "tls/tls.crt", "keyFile": "tls/tls.key", "clientCAFile": "tls/ca.crt"}
    agent = start_agent(settings("admission", tls={**files, "checkInterval": "20ms"}))
    ours, theirs = ca.client_context(ca.client), ca.client_context(other.client)
    assert not is_served(address, ca.client_context())
    assert not is_served(address, theirs)
    agent.wait_log("a TLS handshake failed")
    with connect(address, ours) as first:
        assert status_of(first) == 200
        session = first.session
    with connect(address, ours, session) as resumed:
        assert status_of(resumed) == 200
        assert resumed.session_reused

    renewed = pem_files(ca.issue_server("renewed"))
    from_windows = b"\xef\xbb\xbf" + other.cert.read_bytes().replace(b"\n", b"\r\n")
    wanted = {**renewed, "ca.crt": from_windows}
    for name, content in [("tls.key", ca.server.key.read_bytes()), ("ca.crt", from_windows[:200])]:
        swap_volume(volume, {**wanted, name: content})
        agent.wait_status(lambda status, name=name: status["degraded"] and name in str(status))
        assert presented(address, ours) == der(ca.server)
        assert not is_served(address, theirs)

    swap_volume(volume, wanted)
    agent.wait_status(lambda status: not status["degraded"])
    assert presented(address, theirs) == ssl.PEM_cert_to_DER_cert(renewed["tls.crt"].decode())
    with pytest.raises((ssl.SSLError, ConnectionError)), connect(address, ours, session) as stale:
        status_of(stale)

    agent.configure(settings("admission", tls=ca.listener_tls()))
    agent.signal(signal.SIGHUP)
    wait_for(lambda: is_served(address, ca.client_context()), "the new TLS settings")


@pytest.mark.parametrize(
    ("key", "file", "message"),
    [
        ("certFile", "absent.crt", "No such file"),
        ("certFile", "server.key", "holds no certificate"),
        ("keyFile", "client.key", "is not the key of"),
        ("clientCAFile", "absent.crt", "No such file"),
    ],
)
def test_unusable_tls_files_stop_the_start(settings, ca, tmp_path, key, file, message):
    tls = {**ca.listener_tls(), key: str(ca.folder / file)}
    whole = {**settings("admission", tls=tls), "admin": {"listen": free_address()}}
    said = hotconf("run", "-c", replace_file(tmp_path / "a.yaml", json.dumps(whole)), code=1).stderr
    assert file in said
    assert message in said


def test_the_extender_speaks_only_its_tls_profile(start_agent, settings, address, ca):
    start_agent(settings("extender", tls=ca.listener_tls(mutual=True)))

    def agrees(*flags):
        command = ["openssl", "s_client", "-connect", address, "-alpn", "h2,http/1.1", *flags]
        command += ["-cert", ca.client.cert, "-key", ca.client.key]
        done = subprocess.run(command, input=b"", capture_output=True, check=False)
        return done.returncode == 0 and b"ALPN protocol: http/1.1" in done.stdout

    assert agrees("-tls1_2", "-cipher", "ECDHE-ECDSA-AES256-GCM-SHA384")
    assert not agrees("-tls1_2", "-cipher", "ECDHE-ECDSA-AES128-GCM-SHA256")
    assert agrees("-tls1_3", "-groups", "P-521")
    assert not agrees("-tls1_3", "-groups", "X25519")


def test_plain_http_to_a_tls_port_is_told_so(start_agent, settings, address, ca):
    start_agent(settings("admission", tls=ca.listener_tls()))
    with Client(address) as client:
        reply = client.get("/")
    assert (reply.status, reply.text) == (400, "this port speaks TLS; use https\n")


@pytest.mark.parametrize(("target", "host", "status"), [("other.example", "localhost", 403), ("localhost", "other.example", 200)])
def test_the_host_of_a_target_counts_in_place_of_the_header(start_agent, settings, address, target, host, status):
    start_agent(settings("admin"))
    with connect(address) as connection:
        assert status_of(connection, f"GET http://{target}/v1/config HTTP/1.1\r\nHost: {host}\r\n\r\n".encode()) == status


def test_a_stalled_handshake_is_closed(start_agent, settings, address, ca):
    limits = {"handshakeTimeout": "50ms", "headTimeout": "1h"}
    start_agent(settings("admission", tls=ca.listener_tls(), limits=limits))
    with connect(address) as connection:
        assert connection.recv(1) == b""


def test_stalled_and_oversized_requests_leave_room_for_an_ordinary_one(
    start_agent, settings, address, ca
):
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    buffered = 16 * MIB
    patient = dict.fromkeys(["handshakeTimeout", "headTimeout", "bodyTimeout"], "1h")
    limits = {"bufferedBytes": buffered, "bodyBytes": 8 * MIB, **patient}
    agent = start_agent(settings("admission", tls=ca.listener_tls(), limits=limits))
    tls = ca.client_context()
    assert is_served(address, tls)
    before = memory(agent, "VmRSS")

    def stall(context, start, piece=b"", count=0):
        connection = connect(address, context)
        connection.sendall(start)
        for _ in range(count):
            connection.sendall(piece)
        return connection

    with contextlib.ExitStack() as stack, ThreadPoolExecutor(10) as pool:
        stalls = (
            [(None, b"")] * 400
            + [(None, bytes.fromhex("1603010004 01000200"))] * 400  # The start of a ClientHello.
            + [(tls, b"POST / HTTP/1.1\r\nX: " + b"x" * 8 * KIB)] * 100
            + [(tls, head(MIB) + b" " * 8 * KIB)] * 100
        )
        for connection in pool.map(lambda how: stall(*how), stalls):
            stack.enter_context(connection)

        block = b" " * MIB
        declared = [(head(100 * MIB), block, 5)] * 2
        chunked = [(head(), b"100000\r\n%s\r\n" % block, 9)] * 2
        unfinished = [(head(8 * MIB), block, 7)] * 10
        uploads = [pool.submit(stall, tls, *how) for how in declared + chunked + unfinished]
        for each in uploads:
            assert is_served(address, tls)
            stack.enter_context(each.result())
        assert [status_of(each.result(), b"") for each in uploads[:2]] == [413, 413]
        assert {status_of(each.result(), b"") for each in uploads[2:4]} <= {413, 503}
        assert is_served(address, tls)
        assert len(list(Path(f"/proc/{agent.pid}/fd").iterdir())) > 1000

        grown = memory(agent, "VmHWM") - before
        print(f"grew by {grown / MIB:.1f} MiB")
        # Well within the bound of docs/serving.md, and less than the unfinished uploads alone.
        assert grown < buffered + len(stalls) * 48 * KIB


def test_connections_leave_descriptors_for_reloads(start_agent, settings, address, tmp_path):
    agent = start_agent(settings("admission", unsafe=True, limits={"headTimeout": "1h"}))
    resource.prlimit(agent.pid, resource.RLIMIT_NOFILE, (128, 128))
    with contextlib.ExitStack() as stack:
        for _ in range(200):
            stack.enter_context(connect(address))
        assert is_served(address, None)
        replace_file(tmp_path / "conf/key", "2")
        agent.wait_values({"key": "2"})


def test_running_out_of_descriptors_degrades_and_recovers(start_agent, settings, address):
    agent = start_agent(settings("admission", unsafe=True))
    usual = resource.prlimit(agent.pid, resource.RLIMIT_NOFILE)
    with Client(agent.admin) as admin, connect(address) as earlier:
        assert status_of(earlier) == 200
        assert not admin.get("/v1/status").json()["degraded"]
        resource.prlimit(agent.pid, resource.RLIMIT_NOFILE, (4, usual[1]))
        with connect(address) as queued:
            agent.wait_log("Too many open files")
            wait_for(lambda: admin.get("/v1/status").json()["degraded"], "the agent to say so")
            resource.prlimit(agent.pid, resource.RLIMIT_NOFILE, usual)
            assert status_of(queued) == 200
    agent.wait_status(lambda status: not status["degraded"])


def test_sigterm_finishes_the_requests_in_flight(start_agent, settings, address, ca):
    limits = {"stopTimeout": "1m", "bodyTimeout": "1m"}
    agent = start_agent(settings("admission", tls=ca.listener_tls(), limits=limits))
    tls = ca.client_context()
    with connect(address, tls) as idle, connect(address, tls) as uploading:
        assert status_of(idle) == 200
        uploading.sendall(head(len(BODY))[:-2] + b"Expect: 100-continue\r\n\r\n")
        assert uploading.recv(KIB) == b"HTTP/1.1 100 Continue\r\n\r\n"
        agent.signal(signal.SIGTERM)
        assert idle.recv(1) == b""
        with pytest.raises(ConnectionRefusedError):
            connect(address)
        assert status_of(uploading, BODY) == 200
    assert agent.wait_exit() == 0
