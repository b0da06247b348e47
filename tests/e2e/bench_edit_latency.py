"""Times ConfigMap edits to a snapshot beside a bare watch, and reports an idle agent's memory.

Run it by name with pytest -s. docs/performance.md has the method.
"""

import json
import re
import select
import socket
import statistics
import time
from pathlib import Path

EDITS = 500


def test_edit_to_snapshot(start_agent, plane, namespace):
    stored = plane.config_map(namespace, "app", {"n": "0"})
    agent = start_agent({"kubernetes": plane.settings(namespace), "sources": [{"configMap": {"name": "app"}}]})
    status = Path(f"/proc/{agent.pid}/status").read_text()
    print("\nidle:", re.findall(r"(VmRSS|RssAnon):\s+(\d+ kB)", status))

    def connect():
        plain = socket.create_connection(("127.0.0.1", plane.ports["apiserver"]))
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return plane.ca.client_context().wrap_socket(plain, server_hostname="127.0.0.1")

    def request(method, target, body=""):
        head = f"{method} {target} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {plane.token}\r\n"
        return f"{head}Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()

    def read_until(stream, text):
        received = b""
        while text.encode() not in received:
            received += stream.recv(65536)

    path = f"/api/v1/namespaces/{namespace}/configmaps"
    times = {"bare watch": [], "hotconf": []}
    with connect() as writer, connect() as watch, socket.socket(socket.AF_UNIX) as poll:
        version = stored["metadata"]["resourceVersion"]
        watch.sendall(request("GET", f"{path}?watch=1&fieldSelector=metadata.name%3Dapp&resourceVersion={version}"))
        read_until(watch, "\r\n\r\n")
        poll.connect(agent.admin.removeprefix("unix:"))
        for n in range(1, EDITS + 1):
            poll.sendall(request("GET", f"/v1/config?after={n}"))
            began = time.perf_counter()
            writer.sendall(request("PUT", f"{path}/app", json.dumps({"metadata": {"name": "app"}, "data": {"n": str(n)}})))
            waiting = {watch: "bare watch", poll: "hotconf"}
            while waiting:
                ready = select.select(waiting, [], [], 30)[0]
                took = time.perf_counter() - began
                assert ready, "an edit did not arrive"
                for stream in ready:
                    if f'"n":"{n}"'.encode() in stream.recv(65536):
                        times[waiting.pop(stream)].append(1000 * took)
            read_until(writer, f'"n":"{n}"')
    for name, samples in times.items():
        print(f"{name}: p50 {statistics.median(samples):.2f} ms, p99 {statistics.quantiles(samples, n=100)[98]:.2f} ms")
