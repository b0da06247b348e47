"""Seeded random documents, and one-line slips in them."""

import random
from typing import Any

WORDS = ["a", "port", "Host", "web-1", "x_y", "90s", "/etc/a.conf", "http://h:1/p"]
# What some format takes for another type, a comment, an escape or a line end.
TRAPS = [
    *" \t\n\\\"'#;=:!$`%[]{},&*-|>?@é€😀\x01\x1b\x7f\x85\xa0\u2028",
    *["\n\n", "true", "no", "null", "~", "010", "1e3", "0x1F", "1_000", "2020-01-01", "\\u0041", " #", ": ", "${A}", "---"],
]
NUMBERS = [0, -1, 8080, 2**53, -(2**53), 0.1, -2.5, 1e21, 1e-7, 3.0]


def text(rng: random.Random) -> str:
    pieces = rng.choices([WORDS, TRAPS], [3, 2], k=rng.choice([0, 1, 1, 1, 2, 3, 5]))
    return "".join(rng.choice(piece) for piece in pieces)


def name(rng: random.Random) -> str:
    return (text(rng) if rng.random() < 0.3 else rng.choice(WORDS[:5])) + str(rng.randrange(1000))


def value(rng: random.Random, depth: int) -> Any:
    choice = rng.randrange(10 if depth > 0 else 7)
    if choice < 5:
        return text(rng)
    if choice < 7:
        return rng.choice([True, False, *NUMBERS])
    if choice == 7:
        return [value(rng, depth - 1) for _ in range(rng.randrange(4))]
    return tree(rng, depth - 1)


def tree(rng: random.Random, depth: int = 3) -> dict[str, Any]:
    """Mappings, lists, strings, numbers and booleans, with no null."""
    return {name(rng): value(rng, depth) for _ in range(rng.randrange(1, 5))}


def slip(rng: random.Random, document: str) -> str:
    """`document` with one line edited by a careless hand."""
    lines = document.splitlines(keepends=True)
    index = rng.randrange(len(lines))
    line = lines[index]
    at = rng.randrange(len(line))
    marks = [i for i, c in enumerate(line) if not c.isalnum()] or [at]
    mark = rng.choice(marks)
    typed = rng.choice(" \t:,-\"'[]{}#&*!|>%@`?\\\x1b")
    lines[index] = rng.choice(
        [
            "",
            " " + line,
            "  " + line,
            "\t" + line,
            line.removeprefix(" "),
            line.removeprefix("  "),
            line.lstrip(" "),
            line[:at] + "\n",
            line[:at] + "\n" + line[at:],
            line.rstrip("\n"),
            line[:mark] + line[mark + 1 :],
            line[: mark + 1] + line[mark:],
            line[:at] + typed + line[at:],
            line[: mark + 1] + typed + line[mark + 1 :],
            line[:mark] + typed + line[mark + 1 :],
        ]
    )
    return "".join(lines)
