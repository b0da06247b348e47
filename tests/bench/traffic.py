"""Requests to a server on loopback: from wrk, or from a thread in the background."""

import contextlib
import json
import os
import ssl
import subprocess
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from harness import Client, find_program, wait_for


@dataclass(frozen=True)
class Run:
    requests: int
    micros: int
    p99_micros: int


def wrk(url: str, body: Path, seconds: int, connections: int, pause_ms: int = 0) -> Run:
    """POSTs the file `body` again and again. Every request must succeed."""
    script = Path(__file__).with_name("post.lua")
    command = [find_program("wrk"), "-t1", f"-c{connections}", f"-d{seconds}s", f"-s{script}", url]
    arguments = [str(body), str(pause_ms)] if pause_ms else [str(body)]
    done = subprocess.run([*command, *arguments], capture_output=True, text=True, check=True)
    summary = json.loads(done.stdout.splitlines()[-1])
    assert summary.pop("errors") == 0 and summary["requests"] > 0, done.stdout
    return Run(**summary)


def wait_listening(address: str, tls: ssl.SSLContext | None) -> None:
    """Until there is a reply of any status."""

    def replies() -> bool:
        with contextlib.suppress(ConnectionRefusedError), Client(address, tls) as client:
            client.get("/")
            return True
        return False

    wait_for(replies, f"a server at {address}")


def threads(pid: int) -> list[int]:
    return [int(name) for name in os.listdir(f"/proc/{pid}/task")]


def give_way(thread: int) -> None:
    os.sched_setscheduler(thread, os.SCHED_IDLE, os.sched_param(0))


def pin(pid: int, cpus: set[int]) -> None:
    """What the process starts later inherits it."""
    for thread in threads(pid):
        with contextlib.suppress(ProcessLookupError):
            os.sched_setaffinity(thread, cpus)


@contextlib.contextmanager
def meanwhile(step: Callable[[], object]) -> Iterator[None]:
    """Repeats `step` until the block ends, on a thread that yields its CPU to any other."""
    ended = threading.Event()

    def repeat() -> None:
        give_way(threading.get_native_id())
        while not ended.is_set():
            step()

    with ThreadPoolExecutor(1) as pool:
        repeating = pool.submit(repeat)
        try:
            yield
        finally:
            ended.set()
        repeating.result()
