"""One run of hotconf over a few files, for the tests of the tree and what is made from it."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from harness import hotconf, replace_file
from harness.files import as_bytes

Files = Mapping[str, str | bytes]


def lay_out(folder: Path, files: Files, schema: str = "") -> dict[str, Any]:
    """Writes the files. Each top-level name is a source, in order; returns those settings."""
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(as_bytes(content))
    tops = dict.fromkeys(name.split("/")[0] for name in files)
    settings: dict[str, Any] = {
        "sources": [{"directory" if (folder / top).is_dir() else "file": top, "name": top} for top in tops]
    }
    if schema:
        settings["schema"] = replace_file(folder / "schema.yaml", schema).name
    return settings


def checked(folder: Path, files: Files, schema: str = "", **more: object) -> Any:
    """The report of `check`."""
    replace_file(folder / "hotconf.yaml", json.dumps({**lay_out(folder, files, schema), **more}))
    return json.loads(hotconf("check", "-c", "hotconf.yaml", "-o", "json", cwd=folder, code=None).stdout)


def delivered(folder: Path, files: Files, schema: str = "", **output: object) -> Path:
    """Runs once with one output, and returns its folder."""
    settings = {**lay_out(folder, files, schema), "outputs": [{"directory": "out", **output}]}
    hotconf("run", "--once", "-c", replace_file(folder / "hotconf.yaml", json.dumps(settings)))
    return folder / "out"


def filled(folder: Path, template: str, files: Files, schema: str = "") -> str:
    replace_file(folder / "t.mustache", template)
    return (delivered(folder, files, schema, render=[{"file": "o", "template": "t.mustache"}]) / "o").read_text()


def written(folder: Path, format_name: str, files: Files, schema: str = "", **options: object) -> str:
    render = [{"file": "o", "format": format_name, **options}]
    return (delivered(folder, files, schema, render=render) / "o").read_text()


def messages(findings: list[Any]) -> str:
    return "\n".join(f"{finding['key']}: {finding['message']}" for finding in findings)
