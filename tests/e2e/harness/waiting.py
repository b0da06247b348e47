"""Tests wait for conditions, under deadlines that only a fault should reach."""

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")
DEADLINE_S = 60.0


def wait_for(
    condition: Callable[[], T | None], what: str = "the condition", timeout: float = DEADLINE_S
) -> T:
    """Returns the first true result of `condition`, or fails the test."""
    deadline = time.monotonic() + timeout
    pause = 0.005
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {timeout:g} s for {what}; last saw {result!r}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.1)
    return result
