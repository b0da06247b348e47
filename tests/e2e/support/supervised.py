"""`hotconf exec` and `hotconf run PATH`, and a program that notes what happens to it."""

import contextlib
import json
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from harness import Agent, hotconf_binary, wait_for

from .outputs import lines

# It reads live/mode, or else $MODE, at its start and on SIGHUP, and dies of "bad".
_PROGRAM = """
import json, os, signal, sys, time
folder, options = sys.argv[1], sys.argv[2:]
def note(event):
    with open(folder + "/events", "a") as file:
        file.write(json.dumps({"event": event, "pid": os.getpid(), "env": dict(os.environ)}) + "\\n")
def load(how):
    path = folder + "/live/mode"
    mode = open(path).read() if os.path.exists(path) else os.environ.get("MODE")
    dies = mode == "bad" or "fragile" in options and os.path.exists(folder + "/broken")
    note(f"{how} {mode}")
    if dies:
        os._exit(9)
def stop(*_):
    note("TERM")
    if "stubborn" not in options:
        os._exit(int(os.environ.get("TERM_CODE", 0)))
if "slow" in options:
    note("loading")
    while not os.path.exists(folder + "/go"):
        time.sleep(0.01)
wanted = {signal.SIGTERM: stop, signal.SIGUSR2: lambda *_: os._exit(5)}
for number in (signal.SIGINT, signal.SIGUSR1):
    wanted[number] = lambda number, _: note(signal.Signals(number).name)
if "deaf" not in options:
    wanted[signal.SIGHUP] = lambda *_: load("reload")
signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
for number, handler in wanted.items():
    signal.signal(number, handler)
load("start")
signal.pthread_sigmask(signal.SIG_UNBLOCK, wanted)
while True:
    time.sleep(0.05)
"""


class Program:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def command(self, *options: str) -> list[str]:
        return [sys.executable, "-S", "-c", _PROGRAM, str(self.folder), *options]

    def notes(self) -> list[Any]:
        return [json.loads(line) for line in lines(self.folder / "events")]

    def events(self) -> list[str]:
        return [note["event"] for note in self.notes()]

    def wait(self, *events: str) -> Any:
        """Returns the last note, once exactly these have happened."""
        wait_for(lambda: len(self.events()) >= len(events), f"{events}")
        assert self.events() == list(events)
        return self.notes()[-1]


class Launched(Agent):
    """hotconf with any `words`, in a session of its own. FILE stands for the agent file."""

    words: Sequence[str | Path] = ()

    def command(self) -> Sequence[str | Path]:
        first, *rest = (self.file if word == "FILE" else word for word in self.words)
        return [hotconf_binary(), first, "--admin", self.admin, "--log-format", "json", *rest]


def is_gone(pid: int) -> bool:
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return ") Z" in Path(f"/proc/{pid}/stat").read_text()
    return True


def children_of(pid: int) -> list[int]:
    return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


@contextlib.contextmanager
def launcher(folder: Path) -> Iterator[Callable[..., Launched]]:
    """Yields launch(words, settings, wait="ready", wrapper=..., env=...)."""
    with contextlib.ExitStack() as stack:

        def launch(
            words: Sequence[str | Path],
            settings: Any = None,
            wait: str | None = "ready",
            wrapper: Sequence[str] = (),
            env: Any = None,
        ) -> Launched:
            agent = Launched(folder / "agent.yaml", settings or {}, env, ["setsid", *wrapper])
            agent.words = words
            stack.callback(agent.close)
            stack.callback(lambda: print(agent.log_tail()))
            return agent.start(wait)

        yield launch
