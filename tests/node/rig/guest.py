"""A qemu guest under software emulation, and commands in it."""

import json
import shlex
import subprocess
from pathlib import Path
from typing import Any, Self

from harness import find_program, free_port
from harness.files import as_bytes

from .patience import DEADLINE_S, eventually

# On a busy host the kernel would take its late timer for a broken one, and panic.
_SLOW_MACHINE = "mitigations=off no_timer_check"


class Guest:
    """Boots what guest/build-disk left in `image`, and changes none of it.

    It can reach nothing but the API server at `api_address`. `folder` gets its console.log.
    """

    def __init__(self, image: Path, api_address: str, folder: Path) -> None:
        self.image, self.api_address, self.folder = image, api_address, folder
        self._ssh_port = free_port()

    def __enter__(self) -> Self:
        network = [
            "user,id=net,restrict=on,ipv6=off",
            f"hostfwd=tcp:127.0.0.1:{self._ssh_port}-10.0.2.15:22",
            f"guestfwd=tcp:10.0.2.100:443-cmd:{find_program('socat')} - TCP:{self.api_address}",
        ]
        command = [
            find_program("qemu-system-x86_64"),
            *("-nodefaults", "-accel", "tcg", "-cpu", "max", "-smp", "1", "-m", "2048"),
            *("-display", "none", "-serial", f"file:{self.folder}/console.log", "-no-reboot"),
            *("-kernel", f"{self.image}/kernel", "-initrd", f"{self.image}/initrd"),
            *("-append", f"root=/dev/vda rw console=ttyS0 net.ifnames=0 panic=-1 {_SLOW_MACHINE}"),
            *("-drive", f"file={self.image}/disk,format=raw,if=virtio,cache=unsafe,snapshot=on"),
            *("-netdev", ",".join(network), "-device", "virtio-net-pci,netdev=net,romfile="),
            *("-device", "virtio-rng-pci"),
        ]
        self._qemu = subprocess.Popen(command, stdin=subprocess.DEVNULL)
        try:
            eventually(self._has_booted, f"the guest to boot; see {self.folder}/console.log")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exc: object) -> None:
        self._qemu.kill()  # The shared ssh connection ends with it.
        self._qemu.wait()

    def attempt(self, script: str, stdin: str | bytes = b"") -> tuple[int, str]:
        """Runs a shell script as root. Returns its exit code, and all that it printed."""
        options = {
            "BatchMode": "yes",
            "ConnectTimeout": "30",
            "ControlMaster": "auto",
            "ControlPath": f"{self.folder}/ssh",
            "ControlPersist": "yes",
            "IdentitiesOnly": "yes",
            "IdentityFile": f"{self.image}/key",
            "LogLevel": "QUIET",
            "Port": self._ssh_port,
            "StrictHostKeyChecking": "accept-new",
            "UserKnownHostsFile": f"{self.folder}/known_hosts",
        }
        flags = [f"-o{name}={value}" for name, value in options.items()]
        done = subprocess.run(
            [find_program("ssh"), "-F", "none", *flags, "root@127.0.0.1", f"set -e; {script}"],
            input=as_bytes(stdin),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=DEADLINE_S,
            check=False,
        )
        return done.returncode, done.stdout.decode(errors="replace")

    def run(self, script: str, stdin: str | bytes = b"") -> str:
        """The same for a script that must succeed."""
        code, said = self.attempt(script, stdin)
        assert code == 0, f"`{script}` exited {code}:\n{said}"
        return said

    def write(self, path: str, content: str | bytes) -> None:
        """In one rename, from a name that neither hotconf nor the kubelet reads."""
        folder, quoted = shlex.quote(str(Path(path).parent)), shlex.quote(path)
        self.run(f"mkdir -p {folder}; cat >/root/upload; mv /root/upload {quoted}", content)

    def fetch(self, url: str) -> str | None:
        """The body of a successful answer, as seen from inside."""
        code, body = self.attempt(f"curl --silent --fail --max-time 30 {shlex.quote(url)}")
        return None if code else body

    def ask_agent(self, folder: str, path: str) -> str | None:
        """The same from the hotconf whose admin.sock is in `folder`, which may be a long path."""
        curl = "curl --silent --fail --max-time 30 --unix-socket admin.sock"
        code, body = self.attempt(f"cd {shlex.quote(folder)}; {curl} http://localhost{path}")
        return None if code else body

    def agent_status(self, folder: str) -> Any:
        return json.loads(eventually(lambda: self.ask_agent(folder, "/v1/status"), "a status"))

    def logs(self) -> str:
        """The ends of the journal and of each container's log."""
        containers = "find /var/log/pods -name '*.log' -exec tail --verbose --lines 40 {} +"
        return self.attempt(f"journalctl --no-pager --lines 60; {containers}")[1]

    def _has_booted(self) -> bool:
        assert self._qemu.poll() is None, f"qemu exited; see {self.folder}/console.log"
        return self.attempt("true")[0] == 0
