"""Types the `console` blocks of a page into one shell, as their reader would."""

import contextlib
import os
import re
import signal
import subprocess
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from harness import wait_for
from harness.waiting import DEADLINE_S


@dataclass
class Step:
    command: str
    shown: list[str]  # Lines that it prints, in this order. In them, … is any text.

    @property
    def code(self) -> int:
        found = re.search(r"# exits (\d+)$", self.command)
        return int(found[1]) if found else 0


def steps_of(markdown: str) -> list[Step]:
    steps: list[Step] = []
    for block in re.findall(r"```console\n(.*?)```", markdown, re.DOTALL):
        for line in block.splitlines():
            if line.startswith("$ "):
                steps.append(Step(line[2:], []))
            else:
                steps[-1].shown.append(line)
    return steps


class Terminal:
    def __init__(self, shell: subprocess.Popen[str], screen: Path) -> None:
        self._shell, self._screen = shell, screen

    def follow(self, step: Step) -> None:
        start = len(self._screen.read_text())
        assert self._shell.stdin is not None
        print(f'{step.command}\necho "[exit $?]"', file=self._shell.stdin, flush=True)
        ending = re.compile(r"(.*)\[exit (\d+)\]\n", re.DOTALL)
        done = wait_for(lambda: ending.match(self._screen.read_text(), start), step.command)
        printed = re.sub(" +", " ", done[1])
        print(f"$ {step.command}\n{done[1]}", end="")
        assert int(done[2]) == step.code, step.command
        lines = (".*".join(map(re.escape, re.split(" ?… ?", re.sub(" +", " ", line)))) for line in step.shown)
        assert re.search("(?s:.*)".join(f"^{line}$" for line in lines), printed, re.MULTILINE), step


@contextlib.contextmanager
def terminal(folder: Path, env: Mapping[str, str]) -> Iterator[Terminal]:
    """Ends whatever the commands have left running."""
    screen = folder / "screen"
    with screen.open("a") as out, subprocess.Popen(
        ["bash"], cwd=folder, env=env, stdin=subprocess.PIPE, stdout=out, stderr=out, text=True, start_new_session=True
    ) as shell:
        try:
            yield Terminal(shell, screen)
        finally:
            os.killpg(shell.pid, signal.SIGTERM)
            shell.wait(DEADLINE_S)
