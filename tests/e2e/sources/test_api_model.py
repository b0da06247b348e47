"""Random writes under random faults: when the faults stop, the snapshot equals a fresh list.

HOTCONF_LONG=1 runs the long form, and HOTCONF_SEED another sequence.
"""

import os
import random
import signal
import time
from collections import Counter

from support.relay import Relay, wait_healthy

LONG = bool(os.environ.get("HOTCONF_LONG"))
ROUNDS = 40 if LONG else 4
FAULTS_A_ROUND = 3
WRITES_A_STEP = 40 if LONG else 10
NAMES = ["base", *(f"member-{number}" for number in range(12))]
KEYS = [f"key-{number}" for number in range(30)]
CONFIG_MAPS = "/api/v1/namespaces/default/configmaps"
SOURCES = [
    {"configMap": {"name": "base"}, "optional": True},
    {"configMap": {"selector": "member=yes"}},
]


class Model:
    def __init__(self, cluster, relay, agent, seed):
        self.cluster, self.relay, self.agent = cluster, relay, agent
        self.random = random.Random(seed)
        self.done = Counter()
        self.existing = set()
        self.deck = []

    def write(self):
        name = self.random.choice(NAMES)
        action = self.random.choices(["edit", "delete", "recreate"], [8, 1, 1])[0]
        if name not in self.existing:
            action = "create"
        if action in ("delete", "recreate"):
            self.cluster.delete(f"{CONFIG_MAPS}/{name}")
            self.existing.remove(name)
        if action != "delete":
            keys = self.random.sample(KEYS, self.random.randrange(4))
            data = dict.fromkeys([*keys, f"key-of-{name}"], str(self.random.random()))
            member = name != "base" and self.random.random() < 0.85
            labels = {"member": "yes"} if member else {}
            self.cluster.config_map("default", name, data, labels=labels)
            self.existing.add(name)
        self.done[action] += 1

    def write_some(self):
        for _ in range(self.random.randint(1, 2 * WRITES_A_STEP)):
            self.write()

    def fault(self):
        """From a shuffled deck, so that a short run has every kind."""
        if not self.deck:
            kinds = {self.cut: 4, self.silence: 2, self.kill_agent: 3, self.pause_agent: 2}
            self.deck = [*Counter(kinds).elements(), self.kill_api_server]
            self.random.shuffle(self.deck)
        chosen = self.deck.pop()
        chosen()
        self.done[chosen.__name__] += 1

    def cut(self):
        self.relay.cut()

    def silence(self):
        self.relay.silence()
        self.write_some()
        self.relay.restore()

    def kill_agent(self):
        self.agent.kill()
        self.write_some()
        self.agent.start("live")

    def pause_agent(self):
        self.agent.signal(signal.SIGSTOP)
        self.write_some()
        self.agent.signal(signal.SIGCONT)

    def kill_api_server(self):
        self.cluster.stop_apiserver(kill=True)
        self.cluster.start_apiserver()

    def check(self):
        expected = {}
        items = self.cluster.get(CONFIG_MAPS)["items"]
        for item in sorted(items, key=lambda i: i["metadata"]["name"]):
            metadata = item["metadata"]
            if metadata["name"] == "base" or metadata.get("labels"):
                expected.update(item["data"])
        self.agent.wait_ready()
        possible = [*KEYS, *(f"key-of-{name}" for name in NAMES)]
        wait_healthy(self.agent, {key: expected.get(key) for key in possible})


def test_the_snapshot_converges(make_plane, start_agent, tmp_path):
    seed = int(os.environ.get("HOTCONF_SEED", "1"))
    cluster = make_plane()
    with Relay(cluster.ports["apiserver"]) as relay:
        kubernetes = relay.settings(cluster, "default", tmp_path / "kubeconfig")
        kubernetes.update(watchTimeout="2s", watchGrace="1s", requestTimeout="3s", pageSize=5)
        agent = start_agent({"kubernetes": kubernetes, "stateDir": "state", "sources": SOURCES})
        model = Model(cluster, relay, agent, seed)
        slowest = 0.0
        for _ in range(ROUNDS):
            for _ in range(FAULTS_A_ROUND):
                model.write_some()
                model.fault()
            started = time.monotonic()
            model.check()
            slowest = max(slowest, time.monotonic() - started)
        print(f"seed {seed}: {dict(model.done)}; {ROUNDS} checks, the slowest {slowest:.1f} s")
