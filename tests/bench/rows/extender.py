"""The scheduler extender: beside one in Go, under the real scheduler, and as its input grows."""

import http.client
import json
import os
import random
import signal
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import objects
from extenders import (
    Call,
    Caller,
    Cost,
    Extender,
    by_name,
    extender_of,
    hotconf_settings,
    policies,
    start_baseline,
    whole_nodes,
)
from harness import replace_file
from lab import Lab, row
from measure import MOST_GROWTH, Figure, cpu_seconds, memory_mib
from objects import Object


@dataclass(frozen=True)
class Life:
    """Of a new process that filters a few times, so the cost of a first request is part of it."""

    cost: Cost
    idle_mib: float
    peak_mib: float

    @classmethod
    def of(cls, extender: Extender, body: Path, times: int) -> "Life":
        caller = Caller(extender)
        idle = memory_mib(extender.pid)
        cost = caller.cost([("filter", body)], times)
        caller.process.terminate()
        return cls(cost, idle, memory_mib(extender.pid, "VmHWM"))


def life_of_hotconf(
    lab: Lab,
    body: Path,
    times: int,
    policy_count: int = 1,
    tls: bool = True,
    node_cache: bool = False,
) -> Life:
    cluster = {"kubernetes": lab.plane.settings("default")} if node_cache else {}
    agent = lab.agent({**hotconf_settings(lab, policy_count, tls), **cluster})
    life = Life.of(extender_of(lab, agent), body, times)
    agent.stop()
    return life


def policies_flag(lab: Lab) -> str:
    return f"-policies={replace_file(lab.folder() / 'policies.json', json.dumps(policies()))}"


def speed_beside_go(ours: Sequence[Cost], go: Sequence[Cost], times: int) -> Iterator[Figure]:
    """The target is to be `times` faster."""
    wall, go_wall = ([cost.wall_ms for cost in side] for side in (ours, go))
    cpu, go_cpu = ([cost.cpu_ms for cost in side] for side in (ours, go))
    yield Figure("wall time", "ms", wall, ("Go", go_wall), at_most=1 / times)
    yield Figure("server CPU", "ms", cpu, ("Go", go_cpu), at_most=1 / times)


def create_all(lab: Lab, path: str, manifests: Sequence[Object]) -> None:
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(partial(lab.plane.call, "POST", path), manifests))


def register_nodes(lab: Lab, count: int) -> list[Object]:
    """Nodes with labels and room, and nothing else."""
    room = {"cpu": "64", "memory": "256Gi", "pods": "110"}
    nodes = [
        {
            "metadata": {"name": objects.node_name(i), "labels": objects.node_labels(i)},
            "status": {"capacity": room, "allocatable": room},
        }
        for i in range(count)
    ]
    create_all(lab, "/api/v1/nodes", nodes)
    return nodes


def start_with_node_cache(lab: Lab) -> Extender:
    settings = {**hotconf_settings(lab), "kubernetes": lab.plane.settings("default")}
    return extender_of(lab, lab.agent(settings))


def whole_nodes_beside_go(lab: Lab, tls: bool) -> Iterator[Figure]:
    count, times = lab.size(5000, 50), lab.size(8, 1)
    calls: list[Call] = [("filter", whole_nodes(lab, count))]
    start_go = partial(start_baseline, lab, lab.go_program("extender"), policies_flag(lab), tls=tls)
    answers = extender_of(lab, lab.agent(hotconf_settings(lab, tls=tls))).answers(calls)
    assert answers == start_go().answers(calls), "the answers differ"
    assert len(answers[0]["Nodes"]["items"]) == count * 2 // 5

    def life_of_go() -> Life:
        extender = start_go()
        life = Life.of(extender, calls[0][1], times)
        os.kill(extender.pid, signal.SIGTERM)
        return life

    ours, go = lab.in_turns(partial(life_of_hotconf, lab, calls[0][1], times, tls=tls), life_of_go)
    yield from speed_beside_go([life.cost for life in ours], [life.cost for life in go], 10)
    peaks, go_peaks = ([life.peak_mib for life in side] for side in (ours, go))
    yield Figure("peak memory", "MiB", peaks, ("Go", go_peaks), at_most=0.5)


@row
def filter_nodes(lab: Lab) -> Iterator[Figure]:
    """The filter of 5,000 whole Nodes over mutual TLS, beside an extender in Go"""
    yield from whole_nodes_beside_go(lab, tls=True)


@row
def filter_nodes_plain(lab: Lab) -> Iterator[Figure]:
    """The same filter over plain HTTP, to show what is not the cost of TLS"""
    yield from whole_nodes_beside_go(lab, tls=False)


@row
def filter_names(lab: Lab) -> Iterator[Figure]:
    """Filter and prioritize of 5,000 names over mutual TLS, beside an extender in Go"""
    nodes = register_nodes(lab, lab.size(5000, 50))
    cache = replace_file(lab.folder() / "nodes.json", json.dumps({"items": nodes}))
    ours = start_with_node_cache(lab)
    go = start_baseline(lab, lab.go_program("extender"), policies_flag(lab), f"-nodes={cache}")
    # The scheduler's order is not the one in which a cache lies in memory.
    names = random.Random(0).sample([node["metadata"]["name"] for node in nodes], len(nodes))
    body = by_name(lab, names)
    calls = [("filter", body), ("prioritize", body)]
    answers = ours.answers(calls)
    assert answers == go.answers(calls), "the answers differ"
    assert len(answers[0]["NodeNames"]) == len(nodes) * 2 // 5

    sides = (partial(Caller(side).cost, calls, lab.size(100, 1)) for side in (ours, go))
    our_costs, go_costs = lab.in_turns(*sides)
    yield from speed_beside_go(our_costs, go_costs, 3)


@dataclass(frozen=True)
class Pace:
    pods_per_second: float
    cpu_micros: float  # The extender's, for each pod.


def bindings(lab: Lab, pods: str) -> Iterator[tuple[float, str]]:
    """Opens a watch at once. Then gives the time and the node of each pod that is bound."""
    plane = lab.plane
    tls = plane.ca.client_context()
    connection = http.client.HTTPSConnection(plane.address, timeout=60, context=tls)
    lab.callback(connection.close)
    path = f"{pods}?watch=true&fieldSelector=spec.nodeName!%3D"
    connection.request("GET", path, headers={"Authorization": f"Bearer {plane.token}"})
    events = map(json.loads, connection.getresponse())
    return ((time.perf_counter(), event["object"]["spec"]["nodeName"]) for event in events)


def schedule(lab: Lab, extender: Extender, allowed: set[str]) -> Pace:
    """Starts a scheduler on a backlog of pods, and times it from its first binding to its last."""
    count, ca = lab.size(400, 10), lab.ca
    pods = f"/api/v1/namespaces/{lab.plane.namespace()}/pods"
    pod = {
        "metadata": {"generateName": "job-", "labels": {"tier": "batch"}},
        "spec": {"containers": [{"name": "main", "image": "never-pulled"}]},
    }
    create_all(lab, pods, [pod] * count)
    entry = {
        "urlPrefix": f"https://{extender.address}/scheduler",
        "filterVerb": "filter",
        "prioritizeVerb": "prioritize",
        "weight": 1,
        "nodeCacheCapable": True,
        "enableHTTPS": True,
        "tlsConfig": {"caFile": ca.cert, "certFile": ca.client.cert, "keyFile": ca.client.key},
    }
    events, before = bindings(lab, pods), cpu_seconds(extender.pid)
    with ThreadPoolExecutor(1) as pool:
        watching = pool.submit(lambda: [next(events) for _ in range(count)])
        lab.plane.start_scheduler(
            extenders=[entry],
            percentageOfNodesToScore=100,  # So that one canned answer fits every request.
            clientConnection={"kubeconfig": lab.plane.kubeconfig, "qps": 10_000, "burst": 10_000},
        )
        bound = watching.result()
    used = cpu_seconds(extender.pid) - before
    lab.plane.stop_scheduler()
    lab.plane.call("DELETE", f"{pods}?gracePeriodSeconds=0")  # Each turn starts on empty nodes.
    assert {node for _, node in bound} <= allowed
    return Pace((count - 1) / (bound[-1][0] - bound[0][0]), 1e6 * used / count)


@row
def scheduler(lab: Lab) -> Iterator[Figure]:
    """kube-scheduler's pods per second on 500 nodes, beside an extender with canned answers"""
    nodes = register_nodes(lab, lab.size(500, 10))
    names = [node["metadata"]["name"] for node in nodes]
    ours, answers = start_with_node_cache(lab), lab.folder()
    filtered = ours.send("filter", by_name(lab, names))
    passed = json.loads(filtered)["NodeNames"]
    assert len(passed) == len(names) * 2 // 5
    replace_file(answers / "filter", filtered)
    replace_file(answers / "prioritize", ours.send("prioritize", by_name(lab, passed)))
    canned = start_baseline(lab, lab.go_program("canned_extender"), f"-answers={answers}")
    cache = replace_file(lab.folder() / "nodes.json", json.dumps({"items": nodes}))
    go = start_baseline(lab, lab.go_program("extender"), policies_flag(lab), f"-nodes={cache}")

    paces = lab.in_turns(*(partial(schedule, lab, s, set(passed)) for s in (ours, canned, go)))
    rate, canned_rate, go_rate = ([pace.pods_per_second for pace in side] for side in paces)
    cpu, canned_cpu, go_cpu = ([pace.cpu_micros for pace in side] for side in paces)
    yield Figure("pods", "a second", rate, ("canned answers", canned_rate), at_least=0.9)
    yield Figure("pods", "a second", rate, ("Go", go_rate))
    yield Figure("the extender's CPU", "µs a pod", cpu, ("canned answers", canned_cpu))
    yield Figure("the extender's CPU", "µs a pod", cpu, ("Go", go_cpu))


def growth(what: str, smaller: str, large: list[Life], small: list[Life]) -> Iterator[Figure]:
    def figure(title: str, unit: str, value: Callable[[Life], float]) -> Figure:
        ours, theirs = ([value(life) for life in side] for side in (large, small))
        return Figure(f"{what}, {title}", unit, ours, (smaller, theirs), at_most=MOST_GROWTH)

    yield figure("wall time", "ms", lambda life: life.cost.wall_ms)
    yield figure("server CPU", "ms", lambda life: life.cost.cpu_ms)
    yield figure("peak memory above idle", "MiB", lambda life: life.peak_mib - life.idle_mib)


@row
def growth_extender(lab: Lab) -> Iterator[Figure]:
    """The filter at 500 and 5,000 whole Nodes, and of 500 names under 10 and 100 policies"""
    few, many = (whole_nodes(lab, count) for count in lab.size((500, 5000), (5, 50)))
    life = partial(life_of_hotconf, lab, times=lab.size(10, 1))
    large, small = lab.in_turns(partial(life, many), partial(life, few))
    yield from growth("5,000 Nodes", "500", large, small)
    # By name, because reading whole Nodes would hide what the policies cost.
    names = [node["metadata"]["name"] for node in register_nodes(lab, lab.size(500, 5))]
    life = partial(life_of_hotconf, lab, by_name(lab, names), lab.size(200, 1), node_cache=True)
    large, small = lab.in_turns(*(partial(life, policy_count=count) for count in (100, 10)))
    yield from growth("100 policies", "10", large, small)


@row
def extender_memory(lab: Lab) -> Iterator[Figure]:
    """Peak memory of the extender, with 5,000 Nodes of a usual size in its cache"""
    count = lab.size(5000, 5)
    nodes = [objects.node(i) for i in range(count)]
    for node in nodes:
        del node["metadata"]["resourceVersion"]  # The server refuses a new object that has one.
    create_all(lab, "/api/v1/nodes", nodes)
    bodies = by_name(lab, [node["metadata"]["name"] for node in nodes]), whole_nodes(lab, count)
    life = partial(life_of_hotconf, lab, times=lab.size(8, 1), node_cache=True)
    named, whole = lab.in_turns(*(partial(life, body) for body in bodies))
    yield Figure("filtering names", "MiB", [life.peak_mib for life in named])
    yield Figure("filtering whole Nodes", "MiB", [life.peak_mib for life in whole])


@row
def memory_returns(lab: Lab) -> Iterator[Figure]:
    """Resident memory after a filter of 30,000 whole Nodes, some 200 MB"""
    body = whole_nodes(lab, lab.size(30_000, 50))
    idle, peak, after = [], [], []
    for _ in range(lab.rounds):
        agent = lab.agent(hotconf_settings(lab))
        life = Life.of(extender_of(lab, agent), body, times=1)
        time.sleep(lab.size(5, 0))  # Buffers are dropped after four idle seconds at most.
        idle.append(life.idle_mib)
        peak.append(life.peak_mib)
        after.append(memory_mib(agent.pid))
        agent.stop()
    yield Figure("at the peak", "MiB", peak)
    yield Figure("5 s later", "MiB", after, ("before", idle))
    kept = [100 * (end - start) / (top - start or 1) for start, top, end in zip(idle, peak, after)]
    yield Figure("of the rise, still held", "%", kept, at_most=2)
