"""A stand-in for the kubelet: it reads a manifest folder by the kubelet's rules and runs the pods.

There are no containers. A path in a command is followed through the pod's mounts to the host.
"""

import subprocess
import threading
from collections.abc import Callable, Mapping
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any, Self

import yaml

from harness import find_program

Stop = Callable[[], None]
# Starts a command, and returns what stops it.
Launch = Callable[[list[str]], Stop]


def load_folder(folder: Path) -> dict[str, tuple[Path, Any]]:
    """Every name but dot files, in order; the later of two files for one pod wins."""
    pods = {}
    for file in sorted(folder.iterdir()):
        if file.name.startswith(".") or not file.is_file():
            continue
        try:
            pod = yaml.load(file.read_text(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
            pods[f"{pod['metadata'].get('namespace')}/{pod['metadata']['name']}"] = (file, pod)
        except (OSError, yaml.YAMLError, KeyError, TypeError):
            continue  # Left out, which stops its pod.
    return pods


def host_command(pod: Any, stand_ins: Mapping[str, Path]) -> list[str]:
    """`stand_ins` replaces host paths that are the machine's own."""
    container = pod["spec"]["containers"][0]
    volumes = {v["name"]: v["hostPath"]["path"] for v in pod["spec"].get("volumes", [])}
    words = container["command"]
    for mount in container.get("volumeMounts", []):
        path = volumes[mount["name"]]
        inside, outside = f"={mount['mountPath']}", f"={stand_ins.get(path, path)}"
        words = [word.replace(inside, outside) for word in words]
    return words


def run_program(command: list[str]) -> Stop:
    process = subprocess.Popen(
        [find_program(command[0]), *command[1:]],
        env={},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )

    def stop() -> None:
        process.kill()
        process.wait()

    return stop


def run_toy(command: list[str], broken: Callable[[], bool] = lambda: False) -> Stop:
    """Answers on --port with --status, or 500 while `broken`. With --bad it does not start."""
    flags = dict(word[2:].split("=", 1) for word in command[1:])
    if "bad" in flags:
        return lambda: None

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.send_response(500 if broken() else int(flags.get("status", 200)))
            self.send_header("Content-Length", "0")
            self.end_headers()

        def log_message(self, *_: Any) -> None:
            pass

    server = HTTPServer(("127.0.0.1", int(flags["port"])), Handler)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()

    def stop() -> None:
        server.shutdown()
        server.server_close()

    return stop


class Kubelet:
    """Restarts a pod when its decoded manifest or its file's name changes, unless `paused`."""

    def __init__(
        self, folder: Path, launch: Launch, stand_ins: Mapping[str, Path] | None = None
    ) -> None:
        self.folder, self.launch, self.stand_ins = folder, launch, stand_ins or {}
        self.paused = False
        self.started: list[list[str]] = []  # Every command so far.
        self._running: dict[str, tuple[tuple[Path, Any], Stop]] = {}
        self._lock = threading.Lock()
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._run)

    def __enter__(self) -> Self:
        self.sync()
        self._thread.start()
        return self

    def __exit__(self, *exc: object) -> None:
        self._done.set()
        self._thread.join()
        for _, stop in self._running.values():
            stop()

    def _run(self) -> None:
        while not self._done.wait(0.05):
            if not self.paused:
                self.sync()

    def sync(self) -> None:
        """Returns once what runs is what the folder holds."""
        with self._lock:
            self._sync()

    def _sync(self) -> None:
        wanted = load_folder(self.folder)
        for name in [name for name, (was, _) in self._running.items() if wanted.get(name) != was]:
            self._running.pop(name)[1]()
        for name in wanted.keys() - self._running.keys():
            command = host_command(wanted[name][1], self.stand_ins)
            self.started.append(command)
            self._running[name] = (wanted[name], self.launch(command))
