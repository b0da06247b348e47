"""Seeded random Go templates and trees. Most are sound; the rest have a wrong type, key or character.

They stay clear of what docs/templates.md lists as different from Go.
"""

import json
import random
from typing import Any

NAMES = ["a", "b", "c", "host", "Port", "_x", "é", "n1"]
STRINGS = ["", "a", "web", "B c", "<a href='x'>&\"=", "é世😀", "{{.a}}", "x\ty\n", "%d", "`", "\\",
           "\x01\x7f", "\u00a0\u200b", "10", "true", "a+b/c?~"]  # fmt: skip
INTEGERS = [0, 1, 2, 3, -1, 7, 42, 255, 233, -300, -(2**63)]
LARGE = [65536, 0x1F600, 2**53 + 1, 2**63 - 1]
# Python and Go write these alike.
FLOATS = [0.5, -1.25, 3.14159, 0.001, 1e-05, 123456.789, 1e21, 2.5e-07, 0.1, 99.995, -1.5e300]
LITERALS = {
    int: ["0", "1", "2", "3", "-1", "+2", "0x1F", "0XfE", "0o17", "017", "0b101", "1_000", "0x_f", "-0",
          "'a'", r"'\n'", r"'\''", r"'\x41'", r"'\u00e9'", r"'\377'"],
    float: ["1.0", "0.0", "-0.0", ".5", "1.", "1e3", "1E-2", "1e6", "100000.0", "2.5e+10", "0x1p-2",
            "0x1.8p1", "1_0.2_5", "08.5", "0.0001", "1.99999", "-7.75", "5e-324"],
    str: ['""', '"a"', '"web"', r'"\t\"\\"', r'"\u4e16\x41\101"', "`r\\n\r\n\"`", r'"\xff\xe4\xb8"',
          '"}}"', '"{{"', r'"\U0001F600\a\000"', '"é"', r'"\ufffd\ufeff"'],
    bool: ["true", "false"],
}  # fmt: skip
TEXTS = ["x", " ", "\n", " a \n\t", "\r\n", "}}", "{ ", "é", "-", ", "]
SLIPS = ["", "", " ", "(", ")", "|", ".", "$", '"', "'", "`", ",", "=", ":", "-", "}", "{", "\\", "_",
         "\n", "e", "{{end}}", "{{else}}", "{{break}}", " nil ", "/*"]  # fmt: skip
SCALARS = [int, float, str, bool]


class Generator:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        # Go would take for ever over a range of a large integer, so a case has only one of the two.
        self.large = self.chance(0.25)
        self.integers = INTEGERS + LARGE if self.large else INTEGERS
        self.tree = {name: self.value(2) for name in self.random.sample(NAMES, 6)}
        # A sample of what the dot and each variable hold, so that most expressions fit their use.
        self.known: dict[str, Any] = {".": self.tree, "$": self.tree}
        self.loops = 0
        self.defined: list[str] = []
        self.exact = True  # Whether `$` is the tree.

    def chance(self, share: float) -> bool:
        return self.random.random() < share

    def pick(self, choices: Any) -> Any:
        return self.random.choice(choices)

    def value(self, depth: int) -> Any:
        count = self.random.randrange(4)
        if depth > 0 and self.chance(0.25):
            return {name: self.value(depth - 1) for name in self.random.sample(NAMES, count)}
        if depth > 0 and self.chance(0.3):
            return [self.value(depth - 1) for _ in range(count)]
        return self.pick(self.pick([STRINGS, STRINGS, self.integers, self.integers, FLOATS, [True, False, None]]))

    def paths(self) -> list[tuple[str, Any]]:
        found = list(self.known.items())
        for path, value in found:
            if isinstance(value, dict):
                found += [(f"{path.rstrip('.')}.{name}", member) for name, member in value.items()]
        return found

    def operand(self, kind: type | None, depth: int) -> str:
        if self.chance(0.01):
            return self.pick([".absent", "$.a.b.c", "nil", "$v0", "(.).a", ".", "1", '"s"', "len"])
        kind = kind or self.pick([*SCALARS, list, dict, type(None)])
        fitting = [path for path, value in self.paths() if type(value) is kind]
        if depth > 0 and kind in SCALARS and self.chance(0.4):
            return f"({self.call(kind, depth - 1)})"
        if fitting and self.chance(0.7):
            return str(self.pick(fitting))
        if kind is int and self.large and self.chance(0.3):
            return str(self.pick([*LARGE, "'世'"]))
        return str(self.pick(LITERALS.get(kind, LITERALS[str])))

    def verb(self) -> str:
        flags = "".join(flag for flag in "#0+- " if self.chance(0.15))
        index = self.pick([""] * 20 + ["[1]", "[2]", "[0]", "[x]", "["])
        width = self.pick([""] * 6 + ["1", "5", "12", "*"])
        precision = self.pick([""] * 12 + [".", ".0", ".1", ".2", ".3", ".7", ".20", ".*"])
        letter = self.pick("vvvvssddqqxXcUboOteEfFgGTwz%é")
        return "%" + flags + (index + width + precision if self.chance(0.3) else width + precision + index) + letter

    def lookup(self) -> list[str]:
        """`index` or `slice`, with only such names as are there."""
        words, value = ["index", "$"], self.tree
        while self.exact and value and isinstance(value, (dict, list, str)) and self.chance(0.8):
            if isinstance(value, dict):
                name = self.pick(list(value))
                words, value = [*words, json.dumps(name)], value[name]
            elif self.chance(0.4):
                bounds = sorted(self.random.randrange(len(value) + 2) for _ in range(self.pick([0, 1, 2, 2, 3])))
                return ["slice", f"({' '.join(words)})", *map(str, bounds)]
            else:
                at = self.random.randrange(len(value))
                words, value = [*words, str(at)], value[at] if isinstance(value, list) else None
        return words

    def call(self, kind: type | None, depth: int) -> str:
        def some(of: type | None, least: int, most: int) -> list[str]:
            return [self.operand(of, depth) for _ in range(self.random.randint(least, most))]

        if kind is bool and self.chance(0.2):
            words = ["not", *some(None, 1, 1)]
        elif kind is bool and self.chance(0.4):
            words = ["eq", *some(self.pick([*SCALARS, *SCALARS, None]), 2, 3)]
        elif kind is bool:
            words = [self.pick(["ne", "lt", "le", "gt", "ge"]), *some(self.pick([int, float, str]), 2, 2)]
        elif kind is int:
            words = ["len", *some(self.pick([str, list, dict]), 1, 1)]
        elif kind is str and self.chance(0.6):
            values = some(None, 0, 3)
            verbs = [self.verb() for _ in range(len(values) + self.pick([0, 0, 0, 0, 1, -1]))]
            words = ["printf", json.dumps("|".join(verbs)), *values]
        elif kind is str:
            words = [self.pick(["print", "println", "html", "js", "urlquery"]), *some(None, 0, 3)]
        elif kind is None and self.chance(0.6):
            return " ".join(self.lookup())
        else:
            words = [self.pick(["and", "or"]), *some(kind, 1, 3)]
        if len(words) > 1 and self.chance(0.3):
            return words[-1] + self.pick([" | ", "|"]) + " ".join(words[:-1])
        return self.pick([" ", " ", "  ", "\n"]).join(words)

    def pipeline(self) -> tuple[str, Any]:
        """With a sample of its value."""
        if self.chance(0.35):
            return self.pick(self.paths())  # type: ignore[no-any-return]
        kind = self.pick([str, str, str, bool, int, None, None])
        return self.call(kind, 2), kind and kind()

    def action(self, inside: str) -> str:
        return "{{" + self.pick(["", "", " ", "- ", "-\n"]) + inside + self.pick(["", "", " ", " -", "  -"]) + "}}"

    def declare(self, sample: Any) -> str:
        name = f"$v{self.random.randrange(3)}"
        sign = " = " if name in self.known and self.chance(0.5) else self.pick([" := ", ":="])
        self.known[name] = sample
        return name + sign

    def body(self, depth: int, dot: Any) -> str:
        outside = self.known
        self.known = {**outside, ".": dot}
        text = "".join(self.statement(depth) for _ in range(self.random.randint(1, 3)))
        self.known = outside
        return text

    def choice(self, depth: int) -> str:
        keyword, text = self.pick(["if", "with"]), ""
        for prefix in ["", "else ", "else "][: self.pick([1, 1, 2, 3])]:
            pipeline, sample = self.pipeline()
            text += self.action(f"{prefix}{keyword} {self.declare(sample) if self.chance(0.2) else ''}{pipeline}")
            text += self.body(depth, sample if keyword == "with" else self.known["."])
        return text

    def loop(self, depth: int) -> str:
        lists = [(path, value) for path, value in self.paths() if isinstance(value, (list, dict))]
        counts = [(str(count), [0]) for count in (0, 3, -1)] + [("(len $)", [0]), ('"s"', [])]
        path, over = self.pick(lists if lists and self.chance(0.8) else counts)
        item = next(iter(over.values() if isinstance(over, dict) else over), None)
        names = self.pick(["", "one", "two"])
        if names == "two":
            self.known["$i"] = "" if isinstance(over, dict) else 0
        head = ("$i, " if names == "two" else "") + (self.declare(item) if names else "")
        self.loops += 1
        text = self.action(f"range {head}{path}") + self.body(depth, item)
        self.loops -= 1
        return text

    def definition(self, keyword: str, argument: str, sample: Any) -> str:
        name, outside = f'"t{len(self.defined)}"', (self.known, self.loops, self.exact)
        self.defined.append("")
        slot = len(self.defined) - 1
        self.known, self.loops, self.exact = {"$": sample}, 0, False
        text = self.action(f"{keyword} {name} {argument}") + self.body(1, sample) + self.action("end")
        self.known, self.loops, self.exact = outside
        self.defined[slot] = name
        return text

    def statement(self, depth: int) -> str:
        roll = self.random.random()
        if roll < 0.3 and depth > 0:
            outside = dict(self.known)
            text = self.choice(depth - 1) if roll < 0.17 or self.large else self.loop(depth - 1)
            if self.chance(0.4):
                text += self.action("else") + self.body(depth - 1, self.known["."])
            self.known = outside
            return text + self.action("end")
        pipeline, sample = self.pipeline()
        if roll < 0.33 and depth > 0:
            return self.definition("block", pipeline, sample)
        if self.loops and self.chance(0.15):
            return self.action(f"if {pipeline}") + self.action(self.pick(["break", "continue"])) + self.action("end")
        if any(self.defined) and self.chance(0.1):
            name = self.pick([name for name in self.defined if name])
            return self.action(f"template {name} {self.pick(['$', '$', pipeline, ''])}")
        if self.chance(0.15):
            return self.action(self.declare(sample) + pipeline)
        if self.chance(0.05):
            return self.pick(["{{/* }} */}}", "{{- /*\n*/ -}}", "{{/**/ -}}"])  # type: ignore[no-any-return]
        return str(self.pick(TEXTS)) if self.chance(0.3) else self.action(pipeline)

    def template(self) -> str:
        text = self.definition("define", "", self.tree) if self.chance(0.2) else ""
        text += self.body(3, self.tree) + "."
        if "index" not in text and self.chance(0.2):
            at = self.random.randrange(len(text) - 1)
            text = text[:at] + self.pick(SLIPS) + text[at + self.random.randrange(2) :]
        return text


def random_case(seed: int) -> dict[str, Any]:
    generator = Generator(seed)
    return {"template": generator.template(), "tree": generator.tree}
