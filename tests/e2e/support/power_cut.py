"""A model of a disk, fed with the system calls that strace saw, that tells what a power cut can leave.

A file's bytes are safe once it has been synced; until then they can be anything. A folder's entries
are safe once it has been synced; of the changes since, any first few may have reached the disk.
Nothing orders one file or folder against another.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

CALLS = (
    "openat,write,pwrite64,ftruncate,fsync,fdatasync,mkdir,mkdirat,symlink,symlinkat,link,linkat,"
    "rename,renameat,renameat2,unlink,unlinkat,rmdir"
)
TORN = "(torn)"
_CALL = re.compile(r"\d+ +(\w+)\((.*)\) += \d+(?:<(.*)>)?")
_ARGUMENT = re.compile(r'(?:\d+|AT_FDCWD)<([^>]*)>|"([^"]*)"')


def tracer(log: Path) -> list[str]:
    """A wrapper for the program, which keeps its process id."""
    options = ["-D", "-f", "--seccomp-bpf", "-z", "-y", "-xx", "-s", "1000000", "-e", "signal=none"]
    return ["strace", *options, "-e", f"trace={CALLS}", "-o", str(log)]


@dataclass(eq=False)
class File:
    text: str = ""
    synced: bool = False


@dataclass(frozen=True)
class Link:
    target: str


@dataclass(eq=False)
class Folder:
    states: list[dict[str, "Inode"]] = field(default_factory=lambda: [{}])  # Since its last sync.

    def change(self, remove: str = "", **add: "Inode") -> None:
        self.states.append({n: i for n, i in self.states[-1].items() if n != remove} | add)


Inode = File | Link | Folder


def readings(folder: Folder, path: str) -> set[str | None]:
    """All that reading `path` can give after a power cut. None is a file that is not there."""
    name, _, rest = path.partition("/")
    found: set[str | None] = set()
    for state in folder.states:
        match state.get(name):
            case Link(target):
                found |= readings(Folder([state]), f"{target}/{rest}".rstrip("/"))
            case Folder() as below if rest:
                found |= readings(below, rest)
            case File(text, synced) if not rest:
                found.add(text if synced else TORN)
            case _:
                found.add(None)
    return found


def outcomes(folder: Folder) -> Iterator[Folder]:
    """The folder, with each state of its own entries that a power cut can leave."""
    return (Folder([state]) for state in folder.states)


class Disk:
    """Holds the folder `path`, which is empty at first, and passes over all else."""

    def __init__(self, path: Path) -> None:
        self._path, self.root = path.resolve(), Folder()

    def replay(self, log: Path) -> Iterator[str]:
        """Takes one step after another, and names each."""
        for line in log.read_text().splitlines():
            if not (call := _CALL.fullmatch(line)):
                continue
            words = [_unescape(a or b) for a, b in _ARGUMENT.findall(call[2])]
            if self._take(call[1], words, call[2], _unescape(call[3] or "")):
                yield f"{call[1]} {words!r:.300}"

    def _take(self, name: str, words: list[str], arguments: str, opened: str) -> bool:
        if name == "openat":
            return self._open(Path(opened), arguments)
        if name in ("write", "pwrite64", "ftruncate", "fsync", "fdatasync"):
            return self._use(name, words)
        target = words.pop(0) if name.startswith("symlink") else ""
        at = name.rstrip("2").endswith("at")
        paths = [Path(*words[i : i + 1 + at]) for i in range(0, len(words), 1 + at)]
        folder, leaf = self._find(paths[-1].parent), paths[-1].name
        if not isinstance(folder, Folder):
            return False
        if name.startswith("mkdir"):
            folder.change(**{leaf: Folder()})
        elif target:
            folder.change(**{leaf: Link(target)})
        elif len(paths) == 1:
            folder.change(leaf)
        else:
            origin, inode = self._find(paths[0].parent), self._find(paths[0])
            assert isinstance(origin, Folder) and inode, paths
            moved = paths[0].name if name.startswith("rename") else ""
            folder.change(moved if origin is folder else "", **{leaf: inode})
            if moved and origin is not folder:
                origin.change(moved)
        return True

    def _open(self, path: Path, arguments: str) -> bool:
        folder, file = self._find(path.parent), self._find(path)
        if isinstance(file, File) and "O_TRUNC" in arguments:
            file.text, file.synced = "", False
        elif isinstance(folder, Folder) and not file and "O_CREAT" in arguments:
            folder.change(**{path.name: File()})
        else:
            return False
        return True

    def _use(self, name: str, words: list[str]) -> bool:
        match self._find(Path(words[0])):
            case Folder() as folder:
                del folder.states[:-1]
            case File() as file:
                file.synced = name.endswith("sync")
                file.text += "".join(words[1:])
            case _:
                return False
        return True

    def _find(self, path: Path) -> Inode | None:
        if not path.is_relative_to(self._path):
            return None
        inode: Inode | None = self.root
        for name in path.relative_to(self._path).parts:
            inode = inode.states[-1].get(name) if isinstance(inode, Folder) else None
        return inode


def _unescape(text: str) -> str:
    return bytes.fromhex(text.replace("\\x", "")).decode(errors="replace")
