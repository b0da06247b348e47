"""What the tests of Go templates and of `hotconf render` share."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from harness import replace_file


def agent_file(folder: Path, files: Mapping[str, str], sources: Any, *outputs: Any, schema: Any = None, **more: Any) -> Path:
    """Writes the files, and beside them an agent file. An output's folder is `out` unless it says."""
    for name, text in files.items():
        replace_file(folder / name, text)
    if schema:
        more["schema"] = replace_file(folder / "schema.yaml", json.dumps({"version": 1, **schema})).name
    settings = {"sources": sources, "outputs": [{"directory": "out", **output} for output in outputs], **more}
    return replace_file(folder / "hotconf.yaml", json.dumps(settings))


def go(file: str, template: str = "t.tmpl", **more: Any) -> dict[str, Any]:
    """An item of `render`."""
    return {"file": file, "goTemplate": template, **more}
