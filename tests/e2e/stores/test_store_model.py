"""Seeded random edits between faults must end in the snapshot that a fresh read gives.

HOTCONF_LONG=1 runs the long form, and HOTCONF_SEED another sequence.
"""

import contextlib
import os
import random
import signal

import pytest

from harness import replace_file
from support.outputs import NO_GATHERING, wait_files
from support.relay import wait_fault, wait_healthy
from support.stores import LONG, Consul, assert_nowhere

ROUNDS = 8 if LONG else 1
KEYS = [f"{folder}key-{number}" for folder in ("", "a/", "a/b/") for number in range(4)]
BRISK = {"timeout": "1s"}


class Model:
    """A store, its edits and its faults. Each fault is over when its function returns."""

    def __init__(self, server, folder):
        self.server, self.folder, self.agent, self.secrets = server, folder, None, []
        self.random = random.Random(int(os.environ.get("HOTCONF_SEED", "1")))

    def changes(self):
        keys = self.random.sample(KEYS, self.random.randint(1, 5))
        return {key: self.random.choice([None, "", f"value-{self.random.random()}"]) for key in keys} | {"kept": "1"}

    def edit(self):
        for _ in range(self.random.randint(1, 5)):
            self.server.write({f"app/{key}": value for key, value in self.changes().items()})

    def fresh(self):
        return {key.removeprefix("app/").replace("/", "."): value for key, value in self.server.read("app/").items()}

    def faults(self):
        return [self.killed, self.frozen, self.agent_killed]

    def killed(self):
        self.server.kill()
        wait_fault(self.agent)
        self.server.start()

    def frozen(self):
        with self.server.frozen():
            wait_fault(self.agent, "timed out")

    def agent_killed(self):
        self.agent.kill()
        self.edit()
        self.agent.start()


class EtcdModel(Model):
    def source(self):
        self.server.add_reader("ann", "anns-password", "app/")
        self.secrets.append("anns-password")
        replace_file(self.folder / "password", "anns-password")
        return self.server.source("app/", username="ann", passwordFile="password", heartbeat="200ms", **BRISK)

    def faults(self):
        return [*super().faults(), self.compacted, self.revoked]

    def killed(self):
        super().killed()
        self.server.log_in()

    def compacted(self):
        self.agent.signal(signal.SIGSTOP)
        self.server.kill()
        self.server.start()
        self.server.log_in()
        self.edit()
        self.server.compact()
        self.agent.signal(signal.SIGCONT)

    def revoked(self):
        self.server.v3("auth/user/changepw", name="ann", password="anns-password")


class ConsulModel(Model):
    def source(self):
        self.new_token()
        return self.server.source(prefix="app/", tokenFile="token", heartbeat="200ms", **BRISK)

    def faults(self):
        return [*super().faults(), self.revoked]

    def new_token(self):
        self.token = self.server.token('key_prefix "app/" {policy = "read"}')
        self.secrets.append(self.token["SecretID"])
        replace_file(self.folder / "token", self.token["SecretID"])

    def revoked(self):
        self.server.call("DELETE", f"/v1/acl/token/{self.token['AccessorID']}")
        self.edit()
        wait_fault(self.agent, "token")
        self.new_token()


class VaultModel(Model):
    def source(self):
        self.role = self.server.app_role(self.folder / "id", "secret/data/app")
        self.secrets += [(self.folder / "id").read_text().strip(), "hvs."]  # Each token starts so.
        return self.server.source("secret/app", appRole=self.role, **BRISK)

    def faults(self):
        return [*super().faults(), self.sealed, self.revoked]

    def edit(self):
        fields = {key.replace("/", "."): value for key, value in self.changes().items() if value is not None}
        self.secrets += [value for value in fields.values() if value.startswith("value")]
        self.server.post("secret/data/app", data=fields)

    def fresh(self):
        return self.server.call("GET", "/v1/secret/data/app")["data"]["data"]

    def sealed(self):
        with self.server.sealed():
            wait_fault(self.agent, "sealed")

    def revoked(self):
        for accessor in self.server.tokens_of(self.role):
            self.server.post("auth/token/revoke-accessor", accessor=accessor)


@pytest.mark.parametrize("kind", [pytest.param(kind, marks=pytest.mark.needs(kind)) for kind in ("etcd", "consul", "vault")])
def test_the_snapshot_converges(request, start_agent, tmp_path, kind):
    with contextlib.ExitStack() as stack:
        if kind == "consul":
            model = ConsulModel(stack.enter_context(Consul(tmp_path / "consul", acl=True)), tmp_path)
        else:
            model = (EtcdModel if kind == "etcd" else VaultModel)(request.getfixturevalue(kind), tmp_path)
        model.edit()
        output = {"directory": "out", "gather": NO_GATHERING}
        model.agent = start_agent({"sources": [model.source()], "outputs": [output], "stateDir": "state"})
        for _ in range(ROUNDS):
            for fault in model.random.sample(model.faults(), len(model.faults())):
                model.edit()
                fault()
                model.edit()
                fresh = model.fresh()
                wait_files(tmp_path / "out", fresh)
                wait_healthy(model.agent, {})
                assert model.agent.values().keys() == fresh.keys()
        assert_nowhere(model.agent, *model.secrets)
