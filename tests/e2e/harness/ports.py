"""Loopback ports that stay free until a test's server binds them, and across its restarts."""

import random
import socket

HOST = "127.0.0.1"
# Below the range from which the kernel gives ports to outgoing connections.
_CANDIDATES = range(12000, 32000)
_claims: list[socket.socket] = []


def free_port() -> int:
    """A port that no other test process is given for as long as this one lives."""
    for port in random.SystemRandom().sample(_CANDIDATES, 200):
        claim = socket.socket(socket.AF_UNIX)
        try:
            claim.bind(f"\0hotconf-test-port-{port}")
            socket.create_server((HOST, port)).close()
        except OSError:
            claim.close()
            continue
        _claims.append(claim)
        return port
    raise RuntimeError("no free loopback port")


def free_address() -> str:
    """HOST:PORT, for a `listen` setting."""
    return f"{HOST}:{free_port()}"
