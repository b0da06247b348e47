"""What a row measures with, and the figures that it yields."""

import ctypes
import math
import re
import statistics
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

MOST_GROWTH = 13  # For ten times the size.


def cpu_seconds(pid: int) -> float:
    """User and system time of all the threads that a process has had."""
    clock = ctypes.c_int()
    if ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)):
        raise ProcessLookupError(pid)
    return time.clock_gettime(clock.value)


def memory_mib(pid: int, field: str = "VmRSS") -> float:
    """`field` is from /proc/PID/status: VmHWM is the peak, and RssAnon the anonymous part."""
    found = re.search(rf"{field}:\s+(\d+) kB", Path(f"/proc/{pid}/status").read_text())
    assert found, f"process {pid} has ended"
    return int(found[1]) / 1024


def percentile(samples: Sequence[float], percent: float) -> float:
    """By nearest rank."""
    return sorted(samples)[math.ceil(len(samples) * percent / 100) - 1]


@dataclass(frozen=True)
class Figure:
    """One quantity, with a value for each round.

    With a `baseline`, which is a name and its value in the same rounds, the target bounds the
    ratio of ours to the baseline's. Without one, it bounds the value.
    """

    title: str
    unit: str
    ours: Sequence[float]
    baseline: tuple[str, Sequence[float]] | None = None
    at_most: float | None = None
    at_least: float | None = None

    def judged(self) -> Sequence[float]:
        if self.baseline is None:
            return self.ours
        return [a / b if b else math.inf for a, b in zip(self.ours, self.baseline[1], strict=True)]

    def missed(self) -> bool:
        median = statistics.median(self.judged())
        too_high = self.at_most is not None and median > self.at_most
        return too_high or (self.at_least is not None and median < self.at_least)

    def __str__(self) -> str:
        if self.baseline is None:
            parts = [_spread(self.ours, self.unit)]
        else:
            name, theirs = self.baseline
            parts = [
                f"{_number(statistics.median(self.ours))} {self.unit} against "
                f"{_number(statistics.median(theirs))} for {name}",
                f"ratio {_spread(self.judged())}",
            ]
        for words, bound in (("at most", self.at_most), ("at least", self.at_least)):
            if bound is not None:
                parts.append(f"target {words} {bound:.3g}: {'MISSED' if self.missed() else 'met'}")
        return f"{self.title}: {'; '.join(parts)}"


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _spread(values: Sequence[float], unit: str = "") -> str:
    median = f"{_number(statistics.median(values))} {unit}".rstrip()
    if len(values) == 1:
        return median
    return f"{median} ({_number(min(values))} to {_number(max(values))})"
