"""Runs the program under test, which is $HOTCONF or else the release preset's."""

import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import yaml

from .client import Client, Reply, answers
from .files import ROOT, replace_file
from .waiting import DEADLINE_S, wait_for

Settings = Mapping[str, Any]
_SANITIZER_REPORT = re.compile(r"(ERROR|WARNING|FATAL): \w+Sanitizer|:\d+:\d+: runtime error: ")
# Whatever could lead hotconf to a developer's own cluster, proxy or agent.
_NOT_INHERITED = re.compile(r"(?i)KUBE.*|.*_proxy|NAMESPACE|NODE_NAME|RUNTIME_DIRECTORY")


def hotconf_binary() -> Path:
    return Path(os.environ.get("HOTCONF", ROOT / "build/release/hotconf")).absolute()


def _environment(extra: Mapping[str, str | Path] | None) -> dict[str, str]:
    env = {key: value for key, value in os.environ.items() if not _NOT_INHERITED.fullmatch(key)}
    return {**env, "KUBECONFIG": os.devnull, **{k: str(v) for k, v in (extra or {}).items()}}


def hotconf(
    *args: str | int | Path,
    code: int | None = 0,
    env: Mapping[str, str | Path] | None = None,
    cwd: Path | None = None,
    stdin: str = "",
) -> subprocess.CompletedProcess[str]:
    """Runs one command to its end, which must be exit `code` unless that is None."""
    done = subprocess.run(
        [hotconf_binary(), *map(str, args)],
        input=stdin,
        env=_environment(env),
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=2 * DEADLINE_S,
        check=False,
    )
    said = f"hotconf {args} exited {done.returncode}:\n{done.stdout}{done.stderr}"
    assert not _SANITIZER_REPORT.search(done.stderr), said
    assert code in (None, done.returncode), said
    return done


class Agent:
    """`hotconf run` on the agent file `file`, which is in `dir`, with a private admin socket.

    `wrapper` is a command that ends by exec-ing its arguments, such as prlimit.
    """

    def __init__(
        self,
        file: Path,
        settings: Settings,
        env: Mapping[str, str | Path] | None = None,
        wrapper: Sequence[str | Path] = (),
    ) -> None:
        self.file, self.dir = file, file.parent
        self.env, self.wrapper = dict(env or {}), wrapper
        # Apart from the test's files: a socket's path must be short, and the log is not a source.
        self._private = Path(tempfile.mkdtemp(prefix="hotconf-"))
        self._log = self._private / "log"
        self._log.touch()
        self._process: subprocess.Popen[bytes] | None = None
        self.configure(settings)

    def configure(self, settings: Settings) -> None:
        """Writes the agent file, for the next start or reload. Paths may be Path objects."""
        admin = {"listen": f"unix:{self._private}/admin.sock", **settings.get("admin", {})}
        self.admin: str = admin["listen"]
        self.settings = json.loads(json.dumps({**settings, "admin": admin}, default=str))
        replace_file(self.file, yaml.safe_dump(self.settings, sort_keys=False))

    def command(self) -> Sequence[str | Path]:
        return [hotconf_binary(), "run", "-c", self.file, "--log-format", "json"]

    def start(self, wait: str | None = "ready") -> Self:
        """Waits until the agent is "ready" or "live", or with None for nothing."""
        assert self._process is None, "the agent is already running"
        with self._log.open("ab") as log:
            self._process = subprocess.Popen(
                [*map(str, self.wrapper), *map(str, self.command())],
                env=_environment(self.env),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        if wait:
            self._wait(lambda: answers(self.admin, f"/{wait}z"), f"the agent to be {wait}")
        return self

    @property
    def pid(self) -> int:
        return self._running().pid

    def signal(self, number: int) -> None:
        self._running().send_signal(number)

    def wait_exit(self) -> int:
        """Returns the exit code of an agent that is expected to end."""
        code = self._running().wait(DEADLINE_S)
        self._process = None
        return code

    def stop(self) -> None:
        """SIGTERM, which must end in exit 0."""
        self.signal(signal.SIGTERM)
        self.signal(signal.SIGCONT)
        code = self.wait_exit()
        assert code == 0, f"the agent exited {code}"

    def kill(self) -> None:
        self.signal(signal.SIGKILL)
        self.wait_exit()

    def restart(self, kill: bool = False, wait: str | None = "ready") -> None:
        (self.kill if kill else self.stop)()
        self.start(wait)

    def close(self) -> None:
        """Stops the agent, and fails unless it ended well and no sanitizer complained."""
        try:
            if self._process:
                self.stop()
            assert not _SANITIZER_REPORT.search(self.log_text()), "a sanitizer found a fault"
        except (AssertionError, subprocess.TimeoutExpired) as error:
            raise AssertionError(f"{error}; its log:\n{self.log_tail()}") from None
        finally:
            if self._process:
                self.kill()
            shutil.rmtree(self._private)

    def request(self, method: str, path: str, body: Any = None) -> Reply:
        """To the admin listener."""
        with Client(self.admin) as client:
            return client.request(method, path, body)

    def get(self, path: str) -> Any:
        reply = self.request("GET", path)
        assert reply.status == 200, f"GET {path}: {reply.status} {reply.text}"
        return reply.json()

    def status(self) -> Any:
        return self.get("/v1/status")

    def config(self) -> Any:
        return self.get("/v1/config")

    def values(self) -> Any:
        return self.config()["values"]

    def generation(self) -> int:
        return int(self.config()["generation"])

    def ready(self) -> bool:
        return answers(self.admin, "/readyz")

    def cli(
        self, command: str, *args: str | int | Path, code: int | None = 0
    ) -> subprocess.CompletedProcess[str]:
        """Runs a client command against this agent, as `hotconf` does."""
        return hotconf(command, "--admin", self.admin, *args, code=code)

    def log_text(self) -> str:
        """Of every run so far."""
        return self._log.read_text(errors="replace")

    def log_end(self, size: int = 4096) -> str:
        """Its last bytes, at a cost that does not grow with the log."""
        with self._log.open("rb") as log:
            log.seek(max(0, self._log.stat().st_size - size))
            return log.read().decode(errors="replace")

    def log_tail(self) -> str:
        return "\n".join(line[:1000] for line in self.log_text().splitlines()[-150:])

    def log_lines(self, containing: str = "") -> list[Any]:
        """The parsed events whose line holds that text."""
        whole = self.log_text().split("\n")[:-1]
        return [json.loads(line) for line in whole if line.startswith("{") and containing in line]

    def wait_ready(self) -> None:
        self._wait(self.ready, "the agent to be ready")

    def wait_log(self, containing: str) -> Any:
        """Returns the first event whose line holds that text."""
        return self._wait(lambda: self.log_lines(containing), f"{containing!r} in the log")[0]

    def wait_status(self, condition: Callable[[Any], object]) -> Any:
        """Returns the first status that satisfies `condition`."""
        return self._wait_reply("/v1/status", condition, "a status")

    def wait_values(self, wanted: Mapping[str, str | None]) -> Any:
        """Returns /v1/config once these values are in force. None stands for no such key."""

        def in_force(config: Any) -> bool:
            return all(config["values"].get(key) == value for key, value in wanted.items())

        return self._wait_reply("/v1/config", in_force, f"{wanted!r:.1000}")

    def _running(self) -> subprocess.Popen[bytes]:
        assert self._process, "the agent is not running"
        return self._process

    def _wait(self, condition: Callable[[], Any], what: str) -> Any:
        def check() -> Any:
            code = self._running().poll()
            result = condition()
            assert result or code is None, f"the agent exited {code} while waiting for {what}"
            return result

        return wait_for(check, what)

    def _wait_reply(self, path: str, condition: Callable[[Any], object], what: str) -> Any:
        last = None

        def check() -> Any:
            nonlocal last
            reply = self.request("GET", path)
            last = reply.text
            return reply.status == 200 and condition(body := reply.json()) and body

        try:
            return self._wait(check, what)
        except AssertionError as error:
            raise AssertionError(f"{error}\n{path} last gave {last!s:.4000}") from None
