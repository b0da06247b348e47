"""What the tests of outputs share."""

import base64
import contextlib
import http.server
import json
import os
import re
import signal
import ssl
import subprocess
import threading
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from email.message import Message
from pathlib import Path
from typing import Any

import yaml

from harness import ROOT, Agent, find_program, free_port, swap_volume, wait_for
from harness.certificates import KeyPair

NO_GATHERING = {"quiet": "0s"}


@dataclass(frozen=True)
class Call:
    method: str
    path: str
    headers: Message
    body: bytes

    @property
    def credentials(self) -> str:
        """USER:PASSWORD, of basic authentication."""
        return base64.b64decode(self.headers["Authorization"].split()[1]).decode("latin1")


class Hook:
    """A program's reload URL. It listens within `with`, and answers only while `gate` is set."""

    def __init__(self, tls: KeyPair | None = None) -> None:
        self.port = free_port()
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}/reload"
        self.calls: list[Call] = []
        self.status, self.reply = 200, b""
        self.redirects: dict[str, tuple[int, str]] = {}  # By path: a status and a location.
        self.gate = threading.Event()
        self.gate.set()
        self._tls = tls

    def __enter__(self) -> "Hook":
        hook = self

        class Handler(http.server.BaseHTTPRequestHandler):
            def answer(self) -> None:
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                hook.calls.append(Call(self.command, self.path, self.headers, body))
                hook.gate.wait()
                with contextlib.suppress(OSError):
                    status, location = hook.redirects.get(self.path, (hook.status, ""))
                    self.send_response(status)
                    if location:
                        self.send_header("Location", location)
                    self.send_header("Content-Length", str(len(hook.reply)))
                    self.end_headers()
                    self.wfile.write(hook.reply)

            do_GET = do_POST = do_PUT = do_PURGE = answer  # noqa: N815

            def log_message(self, *_: object) -> None:
                pass

        self._server = http.server.ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        if self._tls:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(self._tls.cert, self._tls.key)
            self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        threading.Thread(target=self._server.serve_forever, args=(0.05,)).start()
        return self

    def __exit__(self, *exc: object) -> None:
        self.gate.set()
        self._server.shutdown()
        self._server.server_close()

    def wait_calls(self, count: int) -> None:
        wait_for(lambda: len(self.calls) >= count, f"call {count} of the hook")


def visible(folder: Path) -> dict[str, str]:
    """The files that a program sees there, through links, without hotconf's own."""
    files: dict[str, str] = {}
    names: list[str] = []
    with contextlib.suppress(FileNotFoundError):
        names = os.listdir(folder)
    for name in names:
        if name.startswith(".."):
            continue
        if (folder / name).is_dir():
            files |= {f"{name}/{below}": text for below, text in visible(folder / name).items()}
        else:
            with contextlib.suppress(FileNotFoundError):
                files[name] = (folder / name).read_text()
    return files


def wait_files(folder: Path, wanted: Mapping[str, str]) -> None:
    wait_for(lambda: visible(folder) == wanted, f"{folder} to hold {wanted!r:.500}")


def wait_output(agent: Agent, index: int = 0, **wanted: object) -> Any:
    """Returns an output's status once it has these members."""
    status = agent.wait_status(lambda s: wanted.items() <= s["outputs"][index].items())
    return status["outputs"][index]


def wait_error(agent: Agent, containing: str, index: int = 0) -> Any:
    status = agent.wait_status(lambda s: containing in (s["outputs"][index]["lastError"] or ""))
    assert status["degraded"]
    return status["outputs"][index]


def wait_delivered(agent: Agent, index: int = 0) -> None:
    """Until an output has delivered the generation that is in force."""

    def delivered(status: Any) -> bool:
        output = status["outputs"][index]
        return (output["state"], output["acknowledged"]) == ("delivered", status["generation"])

    agent.wait_status(delivered)


def publish(agent: Agent, files: Mapping[str, str]) -> int:
    """Changes the volume `in` beside the agent file. Returns the generation that comes of it."""
    before = agent.generation()
    swap_volume(agent.dir / "in", files)
    return int(agent.wait_status(lambda status: status["generation"] > before)["generation"])


def from_volume(
    folder: Path, files: Mapping[str, str | bytes], more: Any = None, **output: Any
) -> dict[str, Any]:
    """Settings for one output, `out`, of a new volume, `in`. `more` are other settings."""
    swap_volume(folder / "in", files)
    output = {"directory": "out", "gather": NO_GATHERING, **output}
    return {"sources": [{"directory": "in"}], "outputs": [output], **(more or {})}


def noting(name: str, then: str = "true") -> dict[str, Any]:
    """An action that adds a line to the file `name`, beside the agent file."""
    return {"exec": ["sh", "-c", f'echo "$HOTCONF_GENERATION" >>{name}; {then}']}


def lines(path: Path) -> list[str]:
    return path.read_text().splitlines() if path.exists() else []


def example_text(name: str, root: Path, ports: Mapping[int, int] | None = None) -> str:
    """A file of examples/, with its system paths moved under `root` and its ports changed."""
    text = (ROOT / "examples" / name).read_text()
    text = re.sub(r"(?<= )/(etc|run|var)/", lambda path: f"{root}{path[0]}", text)
    for usual, port in (ports or {}).items():
        text = text.replace(f"listen {usual}", f"listen 127.0.0.1:{port}")
        text = text.replace(f"127.0.0.1:{usual}/", f"127.0.0.1:{port}/")
    return text


def example(name: str, root: Path, ports: Mapping[int, int] | None = None) -> Any:
    return yaml.safe_load(example_text(name, root, ports))


def everything_said(agent: Agent) -> str:
    paths = ("/v1/status", "/v1/history", "/v1/config")
    return agent.log_text() + json.dumps([agent.get(path) for path in paths])


@contextlib.contextmanager
def running(*command: str | Path, log: Path) -> Iterator[subprocess.Popen[bytes]]:
    """A program in a process group of its own, all of which ends with the block."""
    with log.open("ab") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output, start_new_session=True)
    try:
        yield process
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def run_prometheus(
    folder: Path, config: Path, address: str, program: Path | None = None
) -> contextlib.AbstractContextManager[subprocess.Popen[bytes]]:
    """With its reload route open, and its data and log in `folder`."""
    return running(
        program or find_program("prometheus"),
        f"--config.file={config}",
        "--web.enable-lifecycle",
        f"--web.listen-address={address}",
        f"--storage.tsdb.path={folder}/data",
        log=folder / "prometheus.log",
    )


def on_small_disk(folder: Path, size: str = "256k") -> list[str | Path]:
    """An agent's `wrapper`, with which it finds a tmpfs at `folder`. See as_seen_by()."""
    folder.mkdir(exist_ok=True)
    mount = f'mount -t tmpfs -o size={size} tmpfs "$0" && exec "$@"'
    return ["unshare", "-rm", "sh", "-c", mount, folder]


def as_seen_by(pid: int, path: Path) -> Path:
    return Path(f"/proc/{pid}/root{path}")


def fill(disk: Path) -> None:
    with contextlib.suppress(OSError), (disk / "ballast").open("ab", buffering=0) as ballast:
        while ballast.write(bytes(4096)):
            pass


def mode_of(path: Path) -> int:
    return path.stat().st_mode & 0o777


def outcomes(agent: Agent) -> list[str]:
    return [attempt["outcome"] for attempt in agent.get("/v1/history")["attempts"]]
