"""Container images, made with no engine: archives that `ctr images import` reads."""

import hashlib
import io
import json
import re
import shutil
import tarfile
from pathlib import Path
from typing import Any

from harness import ROOT, find_program, replace_file
from support.image import image_config
from support.packages import run

BUSYBOX = "localhost/busybox:test"  # Also the sandbox image, in the guest's containerd settings.


def hotconf_image(bundle: Path, root: Path) -> bytes:
    """What deploy/Containerfile's last stage makes."""
    run(ROOT / "deploy/bundle/image-root", bundle, root)
    words = image_config()
    config = {
        "Env": [words["ENV"]],
        "User": words["USER"],
        "Entrypoint": json.loads(words["ENTRYPOINT"]),
        "Cmd": json.loads(words["CMD"]),
    }
    return _archive(shipped_name("hotconf"), root, config)


def nginx_image(root: Path) -> bytes:
    """Debian's nginx, under the name that the DaemonSet asks for."""
    program = find_program("nginx")
    for file in [program, *re.findall(r"(/\S+) \(0x", run("ldd", program))]:
        _copy(file, root / file.lstrip("/"))
    # Started as root, it runs its workers as these.
    replace_file(root / "etc/passwd", "root:x:0:0::/:\nnobody:x:65534:65534::/:\n")
    replace_file(root / "etc/group", "root:x:0:\nnogroup:x:65534:\n")
    return _archive(shipped_name("nginx"), root, {"Env": [f"PATH={Path(program).parent}"]})


def busybox_image(root: Path) -> bytes:
    _copy(find_program("busybox"), root / "bin/busybox")
    for name in ("sh", "sleep", "httpd", "cat"):
        (root / "bin" / name).symlink_to("busybox")
    # As a pod's first process it must reap orphans, which a shell does while it waits.
    command = ["sh", "-c", "while sleep 86400; do :; done"]
    return _archive(BUSYBOX, root, {"Env": ["PATH=/bin"], "Cmd": command})


def shipped_name(program: str) -> str:
    manifests = (ROOT / "deploy/daemonset/nginx.yaml").read_text()
    (name,) = re.findall(rf"image: (\S*{program}:\S+)", manifests)
    return str(name)


def _copy(file: str, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(file, target)


def _as_root(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid = member.gid = 0
    member.mode |= 0o755 if member.isdir() else 0
    return member


def _archive(name: str, root: Path, config: dict[str, Any]) -> bytes:
    layer, archive = io.BytesIO(), io.BytesIO()
    with tarfile.open(fileobj=layer, mode="w") as tar:
        tar.add(root, ".", filter=_as_root)
    digest = f"sha256:{hashlib.sha256(layer.getvalue()).hexdigest()}"
    image = {
        "architecture": "amd64",
        "os": "linux",
        "config": config,
        "rootfs": {"type": "layers", "diff_ids": [digest]},
    }
    manifest = [{"Config": "config.json", "RepoTags": [name], "Layers": ["layer.tar"]}]
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for file, content in {
            "layer.tar": layer.getvalue(),
            "config.json": json.dumps(image).encode(),
            "manifest.json": json.dumps(manifest).encode(),
        }.items():
            member = tarfile.TarInfo(file)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    return archive.getvalue()
