"""Each format's real reader and writer."""

import configparser
import ctypes
import glob
import io
import json
import os
import re
import subprocess
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml

from harness import find_program

# `load FILE` prints the keys and values, and `store FILE` takes them: all in UTF-8, a zero byte after each.
JAVA = """\
import static java.nio.charset.StandardCharsets.UTF_8;
import java.io.*;

class Main {
  public static void main(String[] args) throws IOException {
    var properties = new java.util.Properties();
    if (args[0].equals("load")) {
      properties.load(new FileReader(args[1], UTF_8));
      for (var pair : properties.entrySet()) {
        System.out.write((pair.getKey() + "\\0" + pair.getValue() + "\\0").getBytes(UTF_8));
      }
      System.out.flush();
    } else {
      String[] words = new String(System.in.readAllBytes(), UTF_8).split("\\0", -1);
      for (int i = 0; i + 1 < words.length; i += 2) properties.setProperty(words[i], words[i + 1]);
      properties.store(new FileOutputStream(args[1]), "Stored by Java");
    }
  }
}
"""


def java_properties(verb: str, path: Path, pairs: Mapping[str, str] | None = None) -> dict[str, str]:
    source = path.parent / "Main.java"
    source.write_text(JAVA)
    given = "".join(f"{key}\0{value}\0" for key, value in (pairs or {}).items())
    command = [find_program("java"), "-XX:TieredStopAtLevel=1", str(source), verb, str(path)]
    words = subprocess.run(command, input=given.encode(), capture_output=True, check=True).stdout.decode().split("\0")
    return dict(zip(words[0::2], words[1::2]))


class CoreDumper(yaml.SafeDumper):
    """PyYAML writes YAML 1.1. This also quotes the strings, such as 1e3, that only 1.2 takes for numbers."""


CoreDumper.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?[0-9.]+([eE][-+]?[0-9]+)?$|0o[0-7]+$"), list("-+.0123456789")
)


def _ini_parser() -> configparser.ConfigParser:
    parser = configparser.ConfigParser(interpolation=None)
    parser.optionxform = str  # type: ignore[assignment]
    return parser


def read_ini(text: str) -> dict[str, dict[str, str]]:
    parser = _ini_parser()
    parser.read_string(text)
    return {section: dict(parser[section]) for section in parser.sections()}


def write_ini(sections: Mapping[str, Mapping[str, str]]) -> str:
    parser, out = _ini_parser(), io.StringIO()
    parser.read_dict(sections)
    parser.write(out)
    return out.getvalue()


def _variables(assignments: list[bytes]) -> dict[str, str]:
    pairs = (assignment.decode().partition("=") for assignment in assignments)
    return {name: value for name, _, value in pairs if name.startswith("V_")}


def sourced_by_sh(path: Path) -> dict[str, str]:
    """The variables whose names start with V_."""
    command = ["sh", "-ac", '. "$0" && exec env -0', str(path)]
    done = subprocess.run(command, env={"PATH": os.defpath}, capture_output=True, check=True)
    return _variables(done.stdout.split(b"\0"))


def loaded_by_systemd(path: Path) -> dict[str, str]:
    """The same, by the function behind EnvironmentFile=."""
    library = ctypes.CDLL(glob.glob("/usr/lib/*/systemd/libsystemd-shared-*.so")[0])
    assignments = ctypes.POINTER(ctypes.c_char_p)()
    assert library.load_env_file(None, bytes(path), ctypes.byref(assignments)) >= 0
    found: list[bytes] = []
    while assignments[len(found)] is not None:
        found.append(assignments[len(found)])
    return _variables(found)


def read_by_jq(path: Path) -> Any:
    return json.loads(subprocess.run([find_program("jq"), ".", path], capture_output=True, check=True).stdout)


def leaves(tree: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Under dotted keys."""
    for name, member in tree.items():
        if isinstance(member, dict):
            yield from leaves(member, f"{prefix}{name}.")
        else:
            yield prefix + name, member
