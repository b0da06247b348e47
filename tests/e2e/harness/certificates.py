"""Throwaway certificates, made by the openssl command."""

import os
import ssl
import subprocess
from dataclasses import dataclass
from pathlib import Path

from .ports import HOST


@dataclass(frozen=True)
class KeyPair:
    cert: Path
    key: Path


class Authority:
    """A CA in `folder`, with a loopback `server` pair and a `client` pair ("test-client")."""

    def __init__(self, folder: Path, name: str = "test-ca") -> None:
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)
        own = self._create(
            "ca",
            f"/CN={name}",
            ["basicConstraints=critical,CA:TRUE", "keyUsage=critical,keyCertSign"],
        )
        self.cert, self.key = own.cert, own.key
        self.server = self.issue_server("server")
        self.client = self.issue_client("client", "/CN=test-client")

    def issue_server(self, name: str, hosts: str = f"IP:{HOST},DNS:localhost") -> KeyPair:
        """Writes NAME.crt and NAME.key, with a new serial number each time."""
        return self._issue(name, f"/CN={name}", "serverAuth", f"subjectAltName={hosts}")

    def issue_client(self, name: str, subject: str) -> KeyPair:
        """To Kubernetes, the subject "/CN=ann/O=ops" is user ann in group ops."""
        return self._issue(name, subject, "clientAuth")

    def listener_tls(self, mutual: bool = False) -> dict[str, str]:
        """The `tls` setting of a listener in the agent file."""
        tls = {"certFile": str(self.server.cert), "keyFile": str(self.server.key)}
        return {**tls, "clientCAFile": str(self.cert)} if mutual else tls

    def client_context(self, identity: KeyPair | None = None) -> ssl.SSLContext:
        """Trusts this CA alone, and presents `identity` if there is one."""
        context = ssl.create_default_context(cafile=self.cert)
        if identity:
            context.load_cert_chain(identity.cert, identity.key)
        return context

    def _issue(self, name: str, subject: str, purpose: str, *more: str) -> KeyPair:
        extensions = [
            "keyUsage=critical,digitalSignature",
            "authorityKeyIdentifier=keyid",
            f"extendedKeyUsage={purpose}",
            *more,
        ]
        return self._create(name, subject, extensions, "-CA", self.cert, "-CAkey", self.key)

    def _create(
        self, name: str, subject: str, extensions: list[str], *signer: str | Path
    ) -> KeyPair:
        pair = KeyPair(self.folder / f"{name}.crt", self.folder / f"{name}.key")
        openssl(
            *("req", "-x509", "-config", os.devnull, "-days", "365", "-nodes", "-subj", subject),
            *("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"),
            *("-keyout", pair.key, "-out", pair.cert, "-addext", "subjectKeyIdentifier=hash"),
            *(word for extension in extensions for word in ("-addext", extension)),
            *signer,
        )
        return pair


def openssl(*args: str | Path) -> None:
    done = subprocess.run(["openssl", *args], capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(f"openssl {args[0]} failed: {done.stderr}")
