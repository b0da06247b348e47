"""Waiting for an emulated machine, which is slow, and which each question slows further."""

import time
from collections.abc import Callable
from typing import TypeVar

from harness import wait_for

T = TypeVar("T")
DEADLINE_S = 900.0
PAUSE_S = 2.0


def eventually(condition: Callable[[], T | None], what: str) -> T:
    """Returns the first true result of `condition`, or fails the test."""

    def ask() -> T | None:
        if not (result := condition()):
            time.sleep(PAUSE_S)
        return result

    return wait_for(ask, what, DEADLINE_S)
