"""Measures hotconf beside its baselines, in turns and on the same input.

Each figure is the median of its rounds, with their range. The exit code is 1 if a row cannot run or
the answers disagree; a missed target is only reported, because it depends on the machine.
"""

import argparse
import importlib
import os
import pkgutil
import sys
import time
import traceback
from pathlib import Path

from harness import hotconf_binary
from lab import ROWS, Lab


def title(name: str) -> str:
    return (ROWS[name].__doc__ or "").partition("\n")[0]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="scripts/bench",
        description=__doc__,
        epilog="rows:\n" + "\n".join(f"  {name:<22}{title(name)}" for name in ROWS),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("rows", metavar="ROW", nargs="*", help="by default, all of them")
    parser.add_argument("--rounds", type=int, default=5, metavar="N", help="default: 5")
    parser.add_argument("--quick", action="store_true", help="only check that the rows still run")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.rows if name not in ROWS]:
        parser.error(f"no row is named {', '.join(unknown)}; the rows are {', '.join(ROWS)}")
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    if not hotconf_binary().is_file():
        parser.error(f"there is no program at {hotconf_binary()}; correct HOTCONF, or unset it")
    return arguments


def main() -> int:
    for module in pkgutil.iter_modules([str(Path(__file__).parent / "rows")]):
        importlib.import_module(f"rows.{module.name}")
    arguments = parse_arguments()
    print(f"Linux {os.uname().release}, {len(os.sched_getaffinity(0))} cores")
    failed, missed = [], []
    for name in arguments.rows or ROWS:
        print(f"{name}: {title(name)}", flush=True)
        began = time.monotonic()
        try:
            with Lab(1 if arguments.quick else arguments.rounds, arguments.quick) as lab:
                for figure in ROWS[name](lab):
                    line = str(figure)
                    print(f"  {figure.title}: ran" if arguments.quick else f"  {line}", flush=True)
                    if figure.missed() and not arguments.quick:
                        missed.append(f"{name}: {figure.title}")
        except Exception:  # The other rows are still worth running.
            traceback.print_exc()
            failed.append(name)
        print(f"  ({time.monotonic() - began:.0f} s)")
    for heading, names in (("Missed", missed), ("Failed", failed)):
        if names:
            print(f"{heading}:", *names, sep="\n  ")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
