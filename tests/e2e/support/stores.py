"""Real etcd, Consul and Vault servers on loopback, which keep their data when they are killed."""

import base64
import contextlib
import http.client
import json
import os
import signal
import subprocess
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

from harness import Agent, Authority, Client, Reply, find_program, free_port, replace_file, wait_for
from harness.ports import HOST

from .outputs import everything_said

LONG = bool(os.environ.get("HOTCONF_LONG"))


def b64(value: str | bytes) -> str:
    return base64.b64encode(value.encode() if isinstance(value, str) else value).decode()


def unb64(value: str | None) -> str:
    return base64.b64decode(value or "").decode()


class Server:
    """It runs within `with`. With `ca`, it speaks TLS."""

    def __init__(self, folder: Path, ca: Authority | None = None) -> None:
        self.folder, self.ca, self.port = folder, ca, free_port()
        self.url = f"{'https' if ca else 'http'}://{HOST}:{self.port}"
        self.headers: dict[str, str] = {}
        self._process: subprocess.Popen[bytes] | None = None
        folder.mkdir(parents=True, exist_ok=True)

    def command(self) -> list[str]:
        raise NotImplementedError

    def wait_ready(self) -> None:
        raise NotImplementedError

    def __enter__(self) -> Self:
        try:
            self.start()
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, *exc: object) -> None:
        self.kill()

    def start(self, wait: bool = True) -> None:
        env = {"CHECKPOINT_DISABLE": "1", "HOME": str(self.folder)}
        with (self.folder / "log").open("ab") as log:
            self._process = subprocess.Popen(self.command(), stdout=log, stderr=log, env=env, cwd=self.folder)
        if wait:
            self.wait_ready()

    def kill(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()
            self._process = None

    @contextlib.contextmanager
    def frozen(self) -> Iterator[None]:
        assert self._process
        self._process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._process.send_signal(signal.SIGCONT)

    def request(self, method: str, path: str, body: Any = None) -> Reply:
        with Client(f"{HOST}:{self.port}", self.ca and self.ca.client_context(self.ca.client)) as client:
            return client.request(method, path, body, self.headers)

    def call(self, method: str, path: str, body: Any = None) -> Any:
        reply = self.request(method, path, body)
        assert reply.status < 300, f"{method} {path}: {reply.status} {reply.text}"
        return reply.json() if reply.body else None

    def wait_answer(self, method: str, path: str, body: Any = None, statuses: tuple[int, ...] = (200,)) -> None:
        def answered() -> bool:
            try:
                return self.request(method, path, body).status in statuses
            except (OSError, http.client.HTTPException):
                return False

        wait_for(answered, f"{self.url}{path} to answer")


class Etcd(Server):
    def __init__(self, folder: Path, ca: Authority | None = None) -> None:
        super().__init__(folder, ca)
        self.peer = f"http://{HOST}:{free_port()}"
        self.cluster = [self]

    def command(self) -> list[str]:
        flags = {
            "name": self.port,
            "data-dir": "data",
            "listen-client-urls": self.url,
            "advertise-client-urls": self.url,
            "listen-peer-urls": self.peer,
            "initial-advertise-peer-urls": self.peer,
            "initial-cluster": ",".join(f"{member.port}={member.peer}" for member in self.cluster),
            "heartbeat-interval": 50,
            "election-timeout": 400,
            "bcrypt-cost": 4,
            "max-txn-ops": 5000,
        }
        if self.ca:
            flags |= {"cert-file": self.ca.server.cert, "key-file": self.ca.server.key}
        return [find_program("etcd"), *(f"--{name}={value}" for name, value in flags.items())]

    def wait_ready(self) -> None:
        self.wait_answer("POST", "/v3/kv/range", {"key": b64("x")}, statuses=(200, 400, 401))

    def source(self, prefix: str = "/app/", **more: Any) -> dict[str, Any]:
        return {"etcd": {"endpoints": [member.url for member in self.cluster], "prefix": prefix, **more}}

    def v3(self, path: str, **body: Any) -> Any:
        return self.call("POST", f"/v3/{path}", body)

    def write(self, values: Mapping[Any, Any]) -> None:
        """In one transaction. None deletes."""
        steps = [
            {"request_delete_range": {"key": b64(key)}}
            if value is None
            else {"request_put": {"key": b64(key), "value": b64(value)}}
            for key, value in values.items()
        ]
        self.v3("kv/txn", success=steps)

    def read(self, prefix: str) -> dict[str, str]:
        pairs = self.v3("kv/range", **self.range(prefix)).get("kvs", [])
        return {unb64(pair["key"]): unb64(pair.get("value")) for pair in pairs}

    def compact(self) -> None:
        self.v3("kv/compaction", revision=self.v3("kv/put", key=b64("/elsewhere"))["header"]["revision"])

    @staticmethod
    def range(prefix: str) -> dict[str, str]:
        return {"key": b64(prefix), "range_end": b64(prefix[:-1] + chr(ord(prefix[-1]) + 1))}

    def add_reader(self, name: str, password: str, prefix: str) -> None:
        """Turns authentication on, with a user and a role of that name."""
        for user, word in (("root", "root"), (name, password)):
            self.v3("auth/user/add", name=user, password=word)
            self.v3("auth/role/add", name=user)
            self.v3("auth/user/grant", user=user, role=user)
        self.v3("auth/role/grant", name=name, perm=self.range(prefix))
        self.v3("auth/enable")
        self.log_in()

    def log_in(self) -> None:
        self.headers = {}
        self.headers = {"Authorization": self.v3("auth/authenticate", name="root", password="root")["token"]}


@contextlib.contextmanager
def etcd_cluster(folder: Path, size: int) -> Iterator[list[Etcd]]:
    members = [Etcd(folder / f"etcd-{number}") for number in range(size)]
    with contextlib.ExitStack() as stack:
        for member in members:
            member.cluster = members
            stack.callback(member.kill)
            member.start(wait=False)
        for member in members:
            member.wait_ready()
        yield members


class Consul(Server):
    """With `acl`, nothing is open to those without a token."""

    def __init__(self, folder: Path, ca: Authority | None = None, acl: bool = False) -> None:
        super().__init__(folder, ca)
        ports = {"dns": -1, "grpc": -1, "serf_wan": -1, "serf_lan": free_port(), "server": free_port()}
        config: dict[str, Any] = {
            "server": True,
            "bootstrap": True,
            "node_name": "server",
            "data_dir": "data",
            "bind_addr": HOST,
            "client_addr": HOST,
            "disable_update_check": True,
            "performance": {"raft_multiplier": 1},
            "ports": ports | ({"http": -1, "https": self.port} if ca else {"http": self.port}),
        }
        if ca:
            files = {"cert_file": ca.server.cert, "key_file": ca.server.key, "ca_file": ca.cert}
            config |= {"verify_incoming_https": True, **files}
        if acl:
            config["acl"] = {"enabled": True, "default_policy": "deny", "tokens": {"master": "root"}}
            self.headers = {"X-Consul-Token": "root"}
        replace_file(folder / "consul.json", json.dumps(config, default=str))

    def command(self) -> list[str]:
        return [find_program("consul"), "agent", "-config-file=consul.json"]

    def wait_ready(self) -> None:
        self.wait_answer("PUT", "/v1/kv/ready", "yes")
        if self.headers:
            self.wait_answer("GET", "/v1/acl/policies")

    def source(self, **more: Any) -> dict[str, Any]:
        return {"consul": {"address": self.url, **more}}

    def write(self, values: Mapping[str, Any]) -> None:
        """In one transaction. None deletes."""
        steps = [
            {"Verb": "delete", "Key": key} if value is None else {"Verb": "set", "Key": key, "Value": b64(value)}
            for key, value in values.items()
        ]
        self.call("PUT", "/v1/txn", [{"KV": step} for step in steps])

    def read(self, prefix: str) -> dict[str, str]:
        return {pair["Key"]: unb64(pair["Value"]) for pair in self.call("GET", f"/v1/kv/{quote(prefix)}?recurse")}

    def register(self, name: str, instance: str, port: int, status: str = "passing", **more: Any) -> None:
        """On a node of its own, which has the instance's name."""
        service = {"ID": instance, "Service": name, "Port": port, **more}
        check = {"Name": "up", "Status": status, "ServiceID": instance}
        self.call("PUT", "/v1/catalog/register", {"Node": instance, "Address": HOST, "Service": service, "Check": check})

    def deregister(self, instance: str) -> None:
        self.call("PUT", "/v1/catalog/deregister", {"Node": instance})

    def token(self, rules: str) -> Any:
        policy = self.call("PUT", "/v1/acl/policy", {"Name": os.urandom(8).hex(), "Rules": rules})
        return self.call("PUT", "/v1/acl/token", {"Policies": [{"ID": policy["ID"]}]})


class Vault(Server):
    """With KV 2 at secret/, KV 1 at kv/, a CA with the role `web` at pki/, and AppRole."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self._key = self.authority = ""
        config = {
            "storage": {"file": {"path": "data"}},
            "listener": {"tcp": {"address": f"{HOST}:{self.port}", "tls_disable": True}},
            "disable_mlock": True,
            "disable_clustering": True,
            "api_addr": self.url,
        }
        replace_file(folder / "vault.json", json.dumps(config))

    def command(self) -> list[str]:
        return [find_program("vault"), "server", "-config=vault.json"]

    def wait_ready(self) -> None:
        self.wait_answer("GET", "/v1/sys/seal-status")
        if self._key:
            self.unseal()
            return
        made = self.post("sys/init", secret_shares=1, secret_threshold=1)
        self._key, self.headers = made["keys"][0], {"X-Vault-Token": made["root_token"]}
        self.unseal()
        self.post("sys/mounts/secret", type="kv-v2")
        self.post("sys/mounts/kv", type="kv")
        self.post("sys/mounts/pki", type="pki")
        self.post("sys/auth/approle", type="approle")
        root = self.post("pki/root/generate/internal", common_name="ca", key_type="ec")
        self.authority = root["data"]["certificate"]
        self.post("pki/roles/web", allow_any_name=True, key_type="ec")
        self.wait_answer("GET", "/v1/secret/config")

    def unseal(self) -> None:
        self.post("sys/unseal", key=self._key)

    @contextlib.contextmanager
    def sealed(self) -> Iterator[None]:
        self.post("sys/seal")
        try:
            yield
        finally:
            self.unseal()

    def source(self, path: str, **more: Any) -> dict[str, Any]:
        return {"vault": {"address": self.url, "path": path, "interval": "200ms", **more}}

    def post(self, path: str, /, **body: Any) -> Any:
        return self.call("POST", f"/v1/{path}", body)

    def listed(self, path: str) -> list[str]:
        reply = self.request("LIST", f"/v1/{path}")
        return [] if reply.status == 404 else list(reply.json()["data"]["keys"])

    def policy(self, *paths: str) -> str:
        """The name of a new one that may read and write these."""
        name = os.urandom(8).hex()
        rules = "".join(f'path "{path}" {{ capabilities = ["read", "update"] }}\n' for path in paths)
        self.post(f"sys/policy/{name}", policy=rules)
        return name

    def token_file(self, file: Path, *paths: str, **more: Any) -> str:
        """Puts a new token for `paths` in `file`, and returns it."""
        token = self.post("auth/token/create", policies=[self.policy(*paths)], **more)["auth"]["client_token"]
        replace_file(file, token + "\n")
        return str(token)

    def app_role(self, file: Path, *paths: str, **more: Any) -> dict[str, Any]:
        """The `appRole` setting of a new role, whose ID is its name and whose secret ID is in `file`."""
        name = self.policy(*paths)
        self.post(f"auth/approle/role/{name}", role_id=name, token_policies=[name], **more)
        replace_file(file, self.post(f"auth/approle/role/{name}/secret-id")["data"]["secret_id"] + "\n")
        return {"roleId": name, "secretIdFile": file}

    def tokens_of(self, role: Mapping[str, Any]) -> list[str]:
        """The accessors of an AppRole's live tokens."""
        found = {
            accessor: self.request("POST", "/v1/auth/token/lookup-accessor", {"accessor": accessor})
            for accessor in self.listed("auth/token/accessors")
        }
        return [accessor for accessor, reply in found.items() if role["roleId"] in reply.text]


def assert_nowhere(agent: Agent, *secrets: str) -> None:
    """In its log, status, history, values and metrics, or under `state`."""
    said = everything_said(agent) if agent.ready() else agent.log_text() + json.dumps(agent.status())
    said += agent.request("GET", "/metrics").text
    for path in (agent.dir / "state").rglob("*"):
        with contextlib.suppress(FileNotFoundError, IsADirectoryError):
            said += path.read_text(errors="replace")
    assert all(secrets)
    assert [secret for secret in secrets if secret in said or b64(secret) in said] == []
