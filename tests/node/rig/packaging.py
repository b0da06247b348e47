"""Packages of the program under test."""

import shutil
from pathlib import Path

from harness import ROOT, hotconf_binary
from support.packages import run


def build_tree(spare: Path) -> Path:
    """The program's own, or for one that lies alone, a tree in `spare` with it in its place."""
    program = hotconf_binary()
    if program.name == "hotconf" and (program.parent / "CMakeCache.txt").exists():
        return program.parent
    run("cmake", "-S", ROOT, "-B", spare, "-G", "Ninja", "-DHOTCONF_TESTS=OFF")
    shutil.copy(program, spare / "hotconf")
    return spare


def package(kind: str, build: Path, folder: Path) -> Path:
    return Path(run(ROOT / "scripts/package", kind, build, folder).splitlines()[-1])
