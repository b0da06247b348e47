"""The toleration webhooks: what a review costs, and what other work does to its latency."""

import itertools
import json
import os
import string
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import extenders
import objects
from harness import Agent, Client, find_program, free_address, replace_file
from lab import BASELINES, Lab, row
from measure import Figure, cpu_seconds, memory_mib
from objects import Object
from support.admission import MUTATE, VALIDATE, configuration
from traffic import give_way, meanwhile, pin, threads, wait_listening, wrk

DEFAULTS: list[Object] = [{"key": "team", "operator": "Equal", "value": "shop"}]
WHITELIST: list[Object] = [
    *DEFAULTS,
    {"key": "pool", "operator": "Equal", "value": "spot", "effect": "NoSchedule"},
    {"key": "node.kubernetes.io/memory-pressure", "operator": "Exists", "effect": "NoSchedule"},
    *(
        {"key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 600}
        for key in ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")
    ),
]
# What is changed in one toleration of the pod, by its place, and whether the pod is then allowed.
VARIANTS: list[tuple[int, Object, bool]] = [
    (0, {}, True),
    (0, {"key": "gpu"}, False),
    (0, {"value": "general"}, False),
    (0, {"effect": "NoExecute"}, False),
    (1, {"tolerationSeconds": 600}, True),
    (1, {"tolerationSeconds": 601}, False),
]


def review(place: int = 0, change: Object | None = None) -> bytes:
    question = objects.captured("admission-request")
    pod = question["request"]["object"] = objects.pod()
    pod["spec"]["tolerations"][place].update(change or {})
    return objects.encode(question)


@dataclass(frozen=True)
class Webhook:
    pid: int
    address: str
    path: str

    @property
    def url(self) -> str:
        return f"https://{self.address}{self.path}"

    def ask(self, lab: Lab, body: bytes) -> Any:
        with Client(self.address, lab.ca.client_context()) as client:
            return client.post(self.path, body).json()


def start_hotconf(lab: Lab, more: Object | None = None) -> tuple[Agent, Path]:
    """Returns the agent, and the file of its tolerations."""
    file = replace_file(lab.folder() / "tolerations.yaml", configuration(DEFAULTS, WHITELIST))
    section = {"listen": "127.0.0.1:0", "tls": lab.ca.listener_tls()}
    settings = {"admission": section, **(more or {})}
    settings["sources"] = [*settings.get("sources", []), {"directory": file.parent}]
    return lab.agent(settings), file


def webhook_of(agent: Agent, path: str) -> Webhook:
    return Webhook(agent.pid, agent.status()["admission"]["listen"], path)


def start_opa(lab: Lab) -> Webhook:
    address = free_address()
    data = replace_file(lab.folder() / "data.json", json.dumps({"whitelist": WHITELIST}))
    flags = [
        f"--addr=https://{address}",
        f"--tls-cert-file={lab.ca.server.cert}",
        f"--tls-private-key-file={lab.ca.server.key}",
        "--skip-version-check",  # It would report to the network.
        "--log-level=error",  # Or each request is logged.
        "--optimize-store-for-read-speed",
    ]
    files = [BASELINES / "tolerations.rego", data]
    command = [find_program("opa"), "run", "--server", *flags, *files]
    log = lab.enter_context((data.parent / "log").open("wb"))  # wrk's hang-ups are errors to it.
    process = lab.start(command, env={}, stderr=log)
    wait_listening(address, lab.ca.client_context())
    return Webhook(process.pid, address, "/")


def start_nginx(lab: Lab, reply: Object) -> Webhook:
    address, folder = free_address(), lab.folder()
    text = string.Template((BASELINES / "fixed_reply.conf").read_text()).substitute(
        listen=address,
        cert=lab.ca.server.cert,
        key=lab.ca.server.key,
        reply=objects.encode(reply).decode(),
    )
    file = replace_file(folder / "nginx.conf", text)
    process = lab.start([find_program("nginx"), "-p", folder, "-c", file, "-e", "stderr"])
    wait_listening(address, lab.ca.client_context())
    return Webhook(process.pid, address, VALIDATE)


@dataclass(frozen=True)
class Load:
    cpu_micros: float
    per_second: float


def saturate(lab: Lab, webhook: Webhook, body: Path) -> Load:
    before = cpu_seconds(webhook.pid)
    run = wrk(webhook.url, body, seconds=lab.size(2, 1), connections=16)
    used = cpu_seconds(webhook.pid) - before
    return Load(1e6 * used / run.requests, 1e6 * run.requests / run.micros)


@row
def admission(lab: Lab) -> Iterator[Figure]:
    """The toleration review of a 5 KB pod over TLS, beside OPA and nginx's fixed reply"""
    # With a cluster, each review also looks up its Namespace's own lists.
    agent, _ = start_hotconf(lab, {"kubernetes": lab.plane.settings("default")})
    validate, mutate, opa = webhook_of(agent, VALIDATE), webhook_of(agent, MUTATE), start_opa(lab)
    for place, change, allowed in VARIANTS:
        for webhook in (validate, opa):
            answer = webhook.ask(lab, review(place, change))
            assert answer["response"]["allowed"] == allowed, (webhook, change, answer)
    reply = validate.ask(lab, review())
    nginx = start_nginx(lab, reply)
    assert opa.ask(lab, review()) == nginx.ask(lab, review()) == reply
    assert "patch" in mutate.ask(lab, review())["response"]

    body = replace_file(lab.folder() / "review.json", review())
    sides = [partial(saturate, lab, webhook, body) for webhook in (validate, nginx, mutate, opa)]
    loads = lab.in_turns(*sides)
    ours, floor, patching, peer = ([1e6 / run.cpu_micros for run in side] for side in loads)
    unit = "requests per CPU second"
    yield Figure("validate, beside OPA", unit, ours, ("OPA", peer), at_least=10)
    yield Figure("validate, beside nginx", unit, ours, ("nginx", floor), at_least=1)
    yield Figure("mutate, beside nginx", unit, patching, ("nginx", floor), at_least=0.7)
    ours, floor, _, peer = ([run.per_second for run in side] for side in loads)
    yield Figure("wall time, beside OPA", "requests a second", ours, ("OPA", peer))
    yield Figure("wall time, beside nginx", "requests a second", ours, ("nginx", floor))


@row
def admission_memory(lab: Lab) -> Iterator[Figure]:
    """Peak memory of admission under load, with 5,000 Namespaces in its cache"""
    for _ in range(lab.size(5000, 5)):
        lab.plane.namespace()
    body, peaks = replace_file(lab.folder() / "review.json", review()), []
    for _ in range(lab.rounds):
        agent, _ = start_hotconf(lab, {"kubernetes": lab.plane.settings("default")})
        saturate(lab, webhook_of(agent, MUTATE), body)
        peaks.append(memory_mib(agent.pid, "VmHWM"))
        agent.stop()
    yield Figure("at the peak", "MiB", peaks)


def keep_clients_apart(lab: Lab, agent: Agent, caller: extenders.Caller) -> None:
    """The clients would be on other machines, and their own waits for a CPU are not hotconf's.

    So all of hotconf gets one CPU, and the clients get another, on which wrk comes first.
    """
    cpus = os.sched_getaffinity(0)
    lab.callback(pin, os.getpid(), cpus)
    pin(agent.pid, {min(cpus)})
    for pid in (os.getpid(), caller.process.pid):
        pin(pid, {max(cpus)})
    for thread in threads(caller.process.pid):
        give_way(thread)


@row
def admission_latency(lab: Lab) -> Iterator[Figure]:
    """Admission's p99 during 100 reloads a second, and while 5,000-Node filters run"""
    agent, file = start_hotconf(lab, extenders.hotconf_settings(lab))
    webhook = webhook_of(agent, MUTATE)
    caller = extenders.Caller(extenders.extender_of(lab, agent))
    body = replace_file(lab.folder() / "review.json", review())
    nodes = extenders.whole_nodes(lab, lab.size(5000, 50))
    keep_clients_apart(lab, agent, caller)
    edits = itertools.count()
    reloads: list[float] = []
    filters: list[float] = []

    def p99() -> float:
        return wrk(webhook.url, body, lab.size(3, 1), connections=1, pause_ms=1).p99_micros

    def edit() -> None:
        time.sleep(-time.monotonic() % 0.01)
        extra = {"key": f"edit-{next(edits)}", "operator": "Exists"}
        replace_file(file, configuration(DEFAULTS, [*WHITELIST, extra]))

    def p99_during_reloads() -> float:
        generation, began = agent.generation(), time.monotonic()
        with meanwhile(edit):
            result = p99()
        reloads.append((agent.generation() - generation) / (time.monotonic() - began))
        return result

    def filter_rate(during: Callable[[], object]) -> float:
        costs, began = [], time.monotonic()
        with meanwhile(lambda: costs.append(caller.cost([("filter", nodes)], 1))):
            during()
        return len(costs) / (time.monotonic() - began)

    def p99_during_filters() -> float:
        results: list[float] = []
        filters.append(filter_rate(lambda: results.append(p99())))
        return results[0]

    calm, reloading, filtering, filters_alone = lab.in_turns(
        p99, p99_during_reloads, p99_during_filters, lambda: filter_rate(lambda: time.sleep(1))
    )
    yield Figure("p99 during reloads", "µs", reloading, ("none", calm), at_most=1.5)
    yield Figure("reloads that came into force", "a second", reloads, at_least=95)
    yield Figure("p99 during filters", "µs", filtering, ("none", calm), at_most=3)
    # Starving the filters would be a cheap way to the figure above.
    yield Figure("filters that ran", "a second", filters, ("no reviews", filters_alone), at_least=0.5)
