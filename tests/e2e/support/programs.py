"""Programs for an output to deliver to, each with the settings that go with it."""

import contextlib
import http.client
import os
import pwd
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness import Client, find_program, free_port, replace_file, wait_for

from .outputs import NO_GATHERING, lines, running

BRISKLY = {"interval": "50ms", "probeTimeout": "1m"}


def fetch(port: int, path: str = "/", tls: Any = None) -> str:
    """On a new connection: the body of a 200, or else what went wrong."""
    try:
        with Client(f"127.0.0.1:{port}", tls) as client:
            reply = client.get(path)
            return reply.text if reply.status == 200 else f"status {reply.status}"
    except (OSError, http.client.HTTPException) as error:
        return repr(error)


def wait_serving(port: int, text: str, tls: Any = None) -> None:
    wait_for(lambda: fetch(port, tls=tls) == text, f"port {port} to serve {text!r}")


class Service:
    """service.py in `folder`, whose source is in/app.conf."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.port = folder, free_port()
        self.url = f"http://127.0.0.1:{self.port}/"
        self.save("good1")

    def settings(self, state: bool = True, **output: Any) -> dict[str, Any]:
        """A member of `output` that is None is left out."""
        usual = {
            "directory": "live",
            "gather": NO_GATHERING,
            "notify": {"signal": "HUP", "pidFile": "pid", "retry": {"longest": "100ms"}},
            "verify": self.verify(),
        }
        output = {key: value for key, value in (usual | output).items() if value is not None}
        saved = {"stateDir": "state"} if state else {}
        return {"sources": [{"directory": "in"}], "outputs": [output], **saved}

    def verify(self, **more: str) -> dict[str, str]:
        return {"url": self.url, "timeout": "2s", "for": "500ms", **BRISKLY, **more}

    def save(self, text: str) -> None:
        replace_file(self.folder / "in/app.conf", text)

    def loads(self) -> list[str]:
        return lines(self.folder / "loads")

    def wait_serving(self, text: str) -> None:
        wait_serving(self.port, text)

    @contextlib.contextmanager
    def running(self, file: str = "live/app.conf", delay: float = 0) -> Iterator[None]:
        command = [sys.executable, Path(__file__).with_name("service.py"), file, self.port, delay]
        with running("env", "-C", self.folder, *map(str, command), log=self.folder / "service.log"):
            wait_for(lambda: "Error" not in fetch(self.port), "the service to listen")
            wait_for((self.folder / "pid").exists, "its pid file")
            yield
        (self.folder / "pid").unlink()


class Nginx:
    """nginx with `include conf.d/*.conf`, whose source is the folder `in`."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.port = folder, free_port()
        self.command = [str(find_program("nginx")), "-e", "stderr", "-c", str(folder / "nginx.conf")]
        temps = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        paths = "".join(f"{name}_temp_path {folder}/{name};\n" for name in temps)
        replace_file(
            folder / "nginx.conf",
            f"pid {folder}/nginx.pid; error_log stderr notice; events {{}}\n"
            f"http {{ access_log off;\n{paths}include conf.d/*.conf; }}\n",
        )
        self.save("hello")

    def settings(self, **output: Any) -> dict[str, Any]:
        usual = {
            "directory": "conf.d",
            "gather": NO_GATHERING,
            "check": [*self.command, "-t"],
            "notify": {"signal": "HUP", "pidFile": "nginx.pid", "retry": {"longest": "100ms"}},
        }
        return {"stateDir": "state", "sources": [{"directory": "in"}], "outputs": [usual | output]}

    def save(self, answer: str, more: str = "", listen: str = "") -> None:
        server = f"listen 127.0.0.1:{self.port} {listen}; location / {{ return 200 {answer}; }}"
        replace_file(self.folder / "in/app.conf", f"server {{ {server} {more} }}\n")

    def log(self) -> str:
        return (self.folder / "nginx.log").read_text()

    def running(self) -> contextlib.AbstractContextManager[subprocess.Popen[bytes]]:
        return running(*self.command, "-g", "daemon off;", log=self.folder / "nginx.log")


class Postgres:
    """PostgreSQL, which includes the folder `live`, and whose source is pg.yaml beside the agent.

    It will not run as root, so its files lie apart from the test's.
    """

    SCHEMA = """version: 1
keys:
  max_connections: {type: int32, default: 100, reloadable: false}
  work_mem: {type: string, default: 4MB}
  web.port: {type: int32, default: 80, reloadable: false}
"""
    TEMPLATE = "max_connections = {{max_connections}}\nwork_mem = '{{work_mem}}'\n"

    def __init__(self, folder: Path) -> None:
        self.folder, self.port = folder, str(free_port())
        self.home = Path(tempfile.mkdtemp(prefix="hotconf-pg-"))
        self.live, self.data = self.home / "live", self.home / "data"
        self._as_user: list[str] = []
        if os.getuid() == 0:
            user = pwd.getpwnam("nobody")
            os.chown(self.home, user.pw_uid, user.pw_gid)
            ids = [f"--reuid={user.pw_uid}", f"--regid={user.pw_gid}", "--clear-groups"]
            self._as_user = ["setpriv", *ids]
        self._run(self._tool("initdb", "--no-sync", "-A", "trust", "-U", "test", "-D", self.data))
        with (self.data / "postgresql.conf").open("a") as conf:
            print(f"port = {self.port}\nlisten_addresses = '127.0.0.1'\nfsync = off", file=conf)
            print(f"unix_socket_directories = ''\ninclude_dir = '{self.live}'", file=conf)
        replace_file(folder / "schema.yaml", self.SCHEMA)
        replace_file(folder / "pg.mustache", self.TEMPLATE)
        self.save(max_connections=40)
        self.restart = self.ctl("restart")
        ready = self._tool("pg_isready", "-h", "127.0.0.1", "-p", self.port, "-U", "test")
        self.verify = {"exec": ready, "timeout": "3s", "for": "0s", **BRISKLY}

    def settings(self, restart: bool = True, verify: bool = True, **more: Any) -> dict[str, Any]:
        output = {
            "name": "pg",
            "directory": self.live,
            "gather": NO_GATHERING,
            "render": [{"file": "app.conf", "template": "pg.mustache"}],
            "notify": {"signal": "HUP", "pidFile": self.data / "postmaster.pid"},
        }
        if restart:
            output["restart"] = {"exec": self.restart}
        if verify:
            output["verify"] = self.verify
        sources = [{"file": "pg.yaml"}]
        return {"stateDir": "state", "schema": "schema.yaml", "sources": sources, "outputs": [output], **more}

    def ctl(self, action: str) -> list[str]:
        return self._tool("pg_ctl", action, "-D", self.data, "-l", self.home / "log", "-m", "fast")

    def start(self) -> None:
        self._run(self.ctl("start"))

    def stop(self) -> None:
        if (self.data / "postmaster.pid").exists():
            subprocess.run(self.ctl("stop"), cwd="/", capture_output=True, check=False)

    def close(self) -> None:
        self.stop()
        shutil.rmtree(self.home)

    def save(self, **values: object) -> None:
        text = "".join(f"{key.replace('web_', 'web.')}: {value}\n" for key, value in values.items())
        replace_file(self.folder / "pg.yaml", text)

    def show(self, name: str) -> str:
        """Empty if it is down."""
        return self.query(f"show {name}")

    def query(self, sql: str, user: str = "test", password: str = "") -> str:
        """Empty if it fails."""
        command = self._tool("psql", "-w", "-h", "127.0.0.1", "-p", self.port, "-U", user, "-Atc", sql, "postgres")
        env = os.environ | {"PGPASSWORD": password}
        return subprocess.run(command, cwd="/", env=env, capture_output=True, text=True, check=False).stdout.strip()

    def admits(self, user: str, password: str) -> bool:
        return self.query("select 1", user, password) == "1"

    def starts(self) -> int:
        """How often it has been started, whether or not it came up."""
        log = (self.home / "log").read_text()
        return log.count("starting PostgreSQL") + log.count("must be less than max_connections")

    def _tool(self, name: str, *arguments: str | Path) -> list[str]:
        return [*self._as_user, str(find_program(name)), *map(str, arguments)]

    def _run(self, command: list[str]) -> None:
        subprocess.run(command, cwd="/", stdout=subprocess.DEVNULL, check=True)
