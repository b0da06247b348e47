"""A TCP relay on loopback that a test can cut or silence, and an agent that talks through one."""

import contextlib
import socket
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from harness import Agent, Cluster, free_port, wait_for
from harness.ports import HOST

# Quick retries, and no periodic list to hide a lost event.
QUICK = {"retryDelay": "20ms", "maxRetryDelay": "200ms", "relistInterval": "1h", "eventDelay": "0s"}
DEBUG = {"log.kubernetes.level": "debug"}


@dataclass
class _Link:
    client: socket.socket
    server: socket.socket
    silent: bool
    asked: bytes = b""  # The last bytes that the client has sent.


class Relay:
    """Forwards to one port. As a `proxy` it first takes a CONNECT, whatever host that names."""

    def __init__(self, port: int, proxy: bool = False) -> None:
        self._port, self._proxy = port, proxy
        self._listener = socket.create_server((HOST, free_port()))
        self.address = f"{HOST}:{self._listener.getsockname()[1]}"
        self.tunnels: list[str] = []  # The heads of CONNECT requests.
        self.downloaded = 0
        self._links: list[_Link] = []
        self._silent = False
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *exc: object) -> None:
        _close(self._listener)
        self.cut()

    def cut(self) -> None:
        """Closes every open connection."""
        with self._lock:
            links, self._links = self._links, []
        for link in links:
            _close(link.client)
            _close(link.server)

    def silence(self) -> None:
        """Drops all bytes from now on, and closes nothing."""
        with self._lock:
            self._silent = True
            for link in self._links:
                link.silent = True

    def silence_one(self, asking: bytes) -> None:
        """The same for only the next connection whose latest request has these bytes."""
        link = wait_for(lambda: next((x for x in self._links if asking in x.asked and not x.silent), None))
        link.silent = True

    def restore(self) -> None:
        """New connections work again. The silenced ones stay half open."""
        self._silent = False

    def settings(self, plane: Cluster, namespace: str, path: Path, **user: Any) -> dict[str, str]:
        """The `kubernetes` setting, with a kubeconfig at `path` that leads through this relay."""
        user = user or {"token": plane.token}
        plane.write_kubeconfig(path, user, namespace, server=f"https://{self.address}")
        return {"kubeconfig": str(path), **QUICK}

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=(client,), daemon=True).start()

    def _serve(self, client: socket.socket) -> None:
        try:
            if self._proxy:
                self.tunnels.append(client.recv(65536).decode())
                client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            server = socket.create_connection((HOST, self._port))
        except OSError:
            client.close()
            return
        for end in (client, server):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with self._lock:
            link = _Link(client, server, self._silent)
            self._links.append(link)
        threading.Thread(target=self._pump, args=(link, client, server), daemon=True).start()
        self._pump(link, server, client)

    def _pump(self, link: _Link, source: socket.socket, sink: socket.socket) -> None:
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                if source is link.server:
                    self.downloaded += len(data)
                else:
                    link.asked = (link.asked + data)[-1000:]
                if not link.silent:
                    sink.sendall(data)
        if not link.silent:
            with contextlib.suppress(OSError):
                sink.shutdown(socket.SHUT_RDWR)


def _close(end: socket.socket) -> None:
    with contextlib.suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)  # Wakes the thread that is blocked on it.
    end.close()


def answered(agent: Agent, status: int = 200) -> int:
    """How many API requests have ended with `status`, by the agent's debug log."""
    return sum(line.get("status") == status for line in agent.log_lines('"kubernetes"'))


def wait_fault(agent: Agent, saying: str = "") -> Any:
    """Returns the status of the first source, once it has a fault. Both probes must still pass."""
    status = agent.wait_status(lambda s: s["degraded"] and saying in str(s["sources"][0]["error"]))
    assert agent.request("GET", "/livez").status == 200
    assert agent.ready()
    return status["sources"][0]


def wait_healthy(agent: Agent, values: dict[str, str | None]) -> None:
    agent.wait_values(values)
    agent.wait_status(lambda status: not status["degraded"])
