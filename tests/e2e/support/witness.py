"""API servers and proxies on loopback that note who came, which a real one would not tell."""

import base64
import contextlib
import json
import select
import socket
import ssl
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import unquote, urlsplit

from harness import Authority

NAME = "api.corp.invalid"  # In the servers' certificate. Only the proxies can reach it.
_RESOURCE = {"name": "configmaps", "namespaced": True, "kind": "ConfigMap", "verbs": ["list"]}
_DISCOVERY = {
    "/api": {"kind": "APIVersions", "versions": ["v1"]},
    "/apis": {"kind": "APIGroupList", "groups": []},
    "/api/v1": {"kind": "APIResourceList", "groupVersion": "v1", "resources": [_RESOURCE]},
}
_EMPTY_LIST = {"kind": "ConfigMapList", "apiVersion": "v1", "metadata": {"resourceVersion": "1"}}


class _Server(ThreadingHTTPServer):
    name: str
    witness: "Witness"

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Clients that do not trust the certificate hang up."""


class _Handler(BaseHTTPRequestHandler):
    server: _Server

    def log_message(self, *_: Any) -> None:
        pass

    def handle(self) -> None:
        if self.server.name != "socks":
            return super().handle()
        self.rfile.read(self.rfile.read(2)[1])
        self.wfile.write(b"\5\0")
        by_name = self.rfile.read(4)[3] == 3
        host = self.rfile.read(self.rfile.read(1)[0] if by_name else 4)
        port = int.from_bytes(self.rfile.read(2))
        self.wfile.write(b"\5\0\0\1" + bytes(6))
        self._tunnel(f"{host.decode() if by_name else socket.inet_ntoa(host)}:{port}")

    def do_CONNECT(self) -> None:
        refuses = self.server.name == "wall"
        self.send_response(407 if refuses else 200)
        self.end_headers()
        if login := self.headers["Proxy-Authorization"]:
            self.server.witness.seen["proxy_login"] = base64.b64decode(login.split()[1]).decode()
        if not refuses:
            self._tunnel(self.path)

    def _tunnel(self, target: str) -> None:
        """Wherever the client wants to go, it gets to the server `a`."""
        self.server.witness.seen.update(proxy=self.server.name, target=target)
        with socket.create_connection(("127.0.0.1", self.server.witness.ports["a"])) as far:
            other = {far: self.connection, self.connection: far}
            while ready := select.select(list(other), [], [], 30)[0]:
                if not (data := ready[0].recv(1 << 16)):
                    return
                other[ready[0]].sendall(data)

    def do_GET(self) -> None:
        path = urlsplit(self.path).path
        known = [body for end, body in _DISCOVERY.items() if path.endswith(end)]
        if "/namespaces/" in path:
            self._note(path)
        self.send_response(200 if known or path.endswith("/configmaps") else 404)
        body = json.dumps(known[0] if known else {**_EMPTY_LIST, "items": []}).encode()
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def _note(self, path: str) -> None:
        secure = isinstance(self.connection, ssl.SSLSocket)
        certificate = self.connection.getpeercert() if secure else None
        self.server.witness.seen.update(
            server=self.server.name,
            prefix=path.split("/api")[0],
            namespace=path.split("/namespaces/")[1].split("/")[0],
            auth=self.headers["Authorization"],
            certificate=certificate and certificate["subject"][0][0][1],
            impersonates=sorted(
                f"{unquote(name).lower().removeprefix('impersonate-')}={value}"
                for name, value in self.headers.items()
                if name.lower().startswith("impersonate-")
            ),
        )


class Witness:
    """The TLS servers `a`, `b` and `pod`; `plain`; and the proxies `p`, `q`, `tls`, `socks`, `wall`.

    `seen` describes the latest request for an object. Nothing answers on the port `closed`.
    """

    def __init__(self) -> None:
        self.ports: dict[str, int] = {}
        self.seen: dict[str, Any] = {}

    def take(self) -> dict[str, Any] | None:
        """None if no such request has come since the last call."""
        seen, self.seen = self.seen, {}
        return {"proxy": None, **seen} if "server" in seen else None


@contextlib.contextmanager
def witnessing(ca: Authority) -> Iterator[Witness]:
    pair = ca.issue_server("witness", f"IP:127.0.0.1,DNS:localhost,DNS:{NAME}")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(pair.cert, pair.key)
    tls.load_verify_locations(ca.cert)
    tls.verify_mode = ssl.CERT_OPTIONAL
    witness = Witness()
    with contextlib.ExitStack() as stack:
        closed = stack.enter_context(socket.socket())
        closed.bind(("127.0.0.1", 0))
        witness.ports["closed"] = closed.getsockname()[1]
        for name in ("a", "b", "pod", "plain", "p", "q", "tls", "socks", "wall"):
            server = stack.enter_context(_Server(("127.0.0.1", 0), _Handler))
            if name in ("a", "b", "pod", "tls"):
                server.socket = tls.wrap_socket(
                    server.socket, server_side=True, do_handshake_on_connect=False
                )
            server.name, server.witness, witness.ports[name] = name, witness, server.server_port
            threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
            stack.callback(server.shutdown)
        yield witness
