"""An HTTP client for loopback ports and Unix sockets."""

import http.client
import json
import select
import socket
import ssl
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from .waiting import DEADLINE_S


@dataclass(frozen=True)
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def text(self) -> str:
        return self.body.decode()

    def json(self) -> Any:
        return json.loads(self.body)


class _UnixConnection(http.client.HTTPConnection):
    def __init__(self, path: str, timeout: float) -> None:
        super().__init__("localhost", timeout=timeout)
        self._path = path

    def connect(self) -> None:
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.settimeout(self.timeout)
        self.sock.connect(self._path)


class Client:
    """One kept-alive connection to "HOST:PORT" or "unix:PATH", for one thread. Never retries."""

    def __init__(
        self, address: str, tls: ssl.SSLContext | None = None, timeout: float = DEADLINE_S
    ) -> None:
        self._connection: http.client.HTTPConnection
        if address.startswith("unix:"):
            self._connection = _UnixConnection(address.removeprefix("unix:"), timeout)
        elif tls:
            self._connection = http.client.HTTPSConnection(address, timeout=timeout, context=tls)
        else:
            self._connection = http.client.HTTPConnection(address, timeout=timeout)

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *exc: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    def request(
        self, method: str, path: str, body: Any = None, headers: Mapping[str, str] | None = None
    ) -> Reply:
        """A body that is not text or bytes is sent as JSON."""
        if body is not None:
            headers = {"Content-Type": "application/json", **(headers or {})}
            if not isinstance(body, bytes):
                body = (body if isinstance(body, str) else json.dumps(body)).encode()
        self._drop_if_closed()
        try:
            self._connection.request(method, path, body, dict(headers or {}))
            reply = self._connection.getresponse()
            return Reply(reply.status, reply.headers, reply.read())
        except BaseException:
            self.close()
            raise

    def get(self, path: str, headers: Mapping[str, str] | None = None) -> Reply:
        return self.request("GET", path, None, headers)

    def post(self, path: str, body: Any = None, headers: Mapping[str, str] | None = None) -> Reply:
        return self.request("POST", path, body, headers)

    def _drop_if_closed(self) -> None:
        if self._connection.sock:
            idle = select.poll()
            idle.register(self._connection.sock, select.POLLIN)
            if idle.poll(0):
                self.close()


def answers(
    address: str,
    path: str,
    tls: ssl.SSLContext | None = None,
    headers: Mapping[str, str] | None = None,
) -> bool:
    """Whether a server, which may not be listening yet, answers 200."""
    try:
        with Client(address, tls, timeout=10) as client:
            return client.get(path, headers).status == 200
    except (OSError, http.client.HTTPException):
        return False
