"""Saves files as the programs around hotconf do."""

import os
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]


def as_bytes(content: str | bytes) -> bytes:
    return content.encode() if isinstance(content, str) else content


def replace_file(path: Path, content: str | bytes) -> Path:
    """Writes a dot file and renames it to `path`, making the folders on the way."""
    path.parent.mkdir(parents=True, exist_ok=True)
    staged = path.with_name(f".{path.name}.new")
    staged.write_bytes(as_bytes(content))
    return staged.replace(path)


def swap_volume(volume: Path, files: Mapping[str, str | bytes]) -> Path:
    """Makes or updates a ConfigMap volume, with the kubelet's steps in the kubelet's order."""
    volume.mkdir(parents=True, exist_ok=True)
    link = volume / "..data"
    old = link.resolve() if link.is_symlink() else None
    new = Path(tempfile.mkdtemp(prefix="..version.", dir=volume))
    for key, content in files.items():
        (new / key).parent.mkdir(parents=True, exist_ok=True)
        (new / key).write_bytes(as_bytes(content))
    (volume / "..data_tmp").symlink_to(new.name)
    (volume / "..data_tmp").replace(link)
    before, after = set(os.listdir(old) if old else ()), set(os.listdir(new))
    for name in after - before:
        (volume / name).symlink_to(f"..data/{name}")
    for name in before - after:
        (volume / name).unlink()
    if old:
        shutil.rmtree(old)
    return volume
