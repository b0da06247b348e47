"""Many agents without waves on one API server, and from that an estimate for a large cluster."""

import bisect
import json
import re
import statistics
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from harness import Cluster, replace_file, wait_for
from lab import Lab, row
from measure import Figure, cpu_seconds
from watchers import Agents, BareWatches, ConfigMap, Watchers, unix_time

NODES = 5000
ESTIMATE = f"Estimate for {NODES:,} nodes"
RELIST_INTERVAL_S = 600  # The default.
UNDISTURBED_S = 0.15  # Longer than an edit takes to reach everyone.


class Nobody(Watchers):
    def __init__(self, config_map: ConfigMap) -> None:
        self.config_map, self.pids = config_map, []

    def arrivals(self) -> list[float]:
        return [time.time()]

    def check(self) -> None:
        pass


def bytes_written(pid: int) -> int:
    found = re.search(r"wchar: (\d+)", Path(f"/proc/{pid}/io").read_text())
    assert found
    return int(found[1])


@dataclass(frozen=True)
class EditCost:
    wall_ms: float
    watchers_cpu_ms: float
    server_cpu_ms: float
    server_bytes: float


def edit_cost(group: Watchers, edits: int) -> EditCost:
    """The median of each quantity over that many edits."""
    server = group.config_map.plane.pid("kube-apiserver")

    def counters() -> list[float]:
        watchers = sum(map(cpu_seconds, group.pids))
        return [1000 * watchers, 1000 * cpu_seconds(server), bytes_written(server)]

    samples = []
    for _ in range(edits):
        before = counters()
        began = group.config_map.edit()
        time.sleep(UNDISTURBED_S)
        wall_ms = 1000 * (group.arrivals()[-1] - began)
        samples.append([wall_ms, *(b - a for a, b in zip(before, counters(), strict=True))])
    return EditCost(*(statistics.median(column) for column in zip(*samples, strict=True)))


@row
def fleet_edit(lab: Lab) -> Iterator[Figure]:
    """One edit reaches 200 agents, beside 200 bare watches"""
    count = lab.size(200, 3)
    groups = [
        Agents(lab, lab, ConfigMap(lab.plane, "agents"), count),
        BareWatches(lab, ConfigMap(lab.plane, "spread"), processes=count),
        BareWatches(lab, ConfigMap(lab.plane, "shared"), processes=1, each=count),
        Nobody(ConfigMap(lab.plane, "nobody")),
    ]
    for group in groups:
        edit_cost(group, lab.size(2, 1))  # To warm up.
    ours, spread, shared, nobody = lab.in_turns(
        *(partial(edit_cost, group, lab.size(9, 1)) for group in groups)
    )
    for group in groups:
        group.check()

    title, wall = f"Until all {count} have it", [cost.wall_ms for cost in ours]
    processes = f"{count} processes with a bare watch each"
    yield Figure(title, "ms", wall, (processes, [cost.wall_ms for cost in spread]), at_most=1.5)
    yield Figure(title, "ms", wall, ("one process with them all", [c.wall_ms for c in shared]))
    yield Figure(
        "CPU of one agent for an edit",
        "µs",
        [1000 * cost.watchers_cpu_ms / count for cost in ours],
        ("a process with a bare watch", [1000 * cost.watchers_cpu_ms / count for cost in spread]),
    )
    # What an edit costs with no watcher does not grow with the fleet.
    pairs = list(zip(ours, nobody, strict=True))
    cpu = [b.server_cpu_ms + (a.server_cpu_ms - b.server_cpu_ms) * NODES / count for a, b in pairs]
    sent = [(a.server_bytes - b.server_bytes) * NODES / count / 1e6 for a, b in pairs]
    yield Figure(f"{ESTIMATE}, API server CPU for an edit", "ms", cpu)
    yield Figure(f"{ESTIMATE}, sent for an edit", "MB", sent)


@dataclass(frozen=True)
class Restart:
    outage_s: float
    recovery_s: float
    requests: int
    busiest_second: int
    watches: int
    watch_length_s: float


def audited_plane(lab: Lab, log: Path) -> Cluster:
    rules = [{"level": "None", "users": ["system:apiserver"]}, {"level": "Metadata"}]
    policy = {"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": rules}
    policy_file = replace_file(log.with_name("policy.json"), json.dumps(policy))
    flags = [f"--audit-policy-file={policy_file}", f"--audit-log-path={log}"]
    return lab.enter_context(Cluster(lab.folder(), flags))


def agents_requests(log: Path, since: float) -> list[Any]:
    """The newest audit event of each request, refused ones too."""
    events = map(json.loads, log.read_text().split("\n")[:-1])
    ours = {event["auditID"]: event for event in events if event.get("userAgent") == "hotconf"}
    return [e for e in ours.values() if unix_time(e["requestReceivedTimestamp"]) >= since]


def most_in_a_second(times: Sequence[float]) -> int:
    times = sorted(times)
    return max(bisect.bisect_left(times, start + 1) - i for i, start in enumerate(times))


def restart_under(group: Agents, audit_log: Path) -> Restart:
    def open_watches() -> list[Any]:
        events = [e for e in agents_requests(audit_log, killed) if e["stage"] == "ResponseStarted"]
        watches = [e for e in events if e["verb"] == "watch" and e["responseStatus"]["code"] == 200]
        return watches if len(watches) >= len(group.pids) else []

    group.config_map.plane.stop_apiserver(kill=True)
    killed = time.time()
    group.config_map.plane.start_apiserver()
    ready = time.time()
    group.config_map.edit()
    recovered = group.arrivals()[-1]
    watches = wait_for(open_watches, "every agent to watch again")
    group.check()
    times = [unix_time(e["requestReceivedTimestamp"]) for e in agents_requests(audit_log, killed)]
    lengths = re.findall(r"timeoutSeconds=(\d+)", " ".join(e["requestURI"] for e in watches))
    return Restart(
        outage_s=ready - killed,
        recovery_s=recovered - ready,
        requests=len(times),
        busiest_second=most_in_a_second(times),
        watches=len(watches),
        watch_length_s=statistics.mean(map(int, lengths)),
    )


@row
def fleet_restart(lab: Lab) -> Iterator[Figure]:
    """The API server is killed under 200 agents, and started again at once

    This gives the highest peak. A starting server accepts connections for seconds before it
    answers, so after a short outage all the agents are waiting there, whatever their jitter.
    """
    count, audit_log = lab.size(200, 3), lab.folder() / "audit.log"
    plane = audited_plane(lab, audit_log)
    restarts = []
    for number in range(lab.rounds):
        # New agents each time: those of the last round would begin with longer pauses.
        with ExitStack() as stack:
            group = Agents(lab, stack, ConfigMap(plane, f"agents-{number}"), count)
            restarts.append(restart_under(group, audit_log))

    yield Figure("The server was away for", "s", [r.outage_s for r in restarts])
    yield Figure("From then until all have a new edit", "s", [r.recovery_s for r in restarts])
    yield Figure("Requests of one agent", "", [r.requests / count for r in restarts])
    yield Figure("Requests in the busiest second", "", [r.busiest_second for r in restarts])
    scale = NODES / count
    steady = [r.watches * scale * (1 / r.watch_length_s + 1 / RELIST_INTERVAL_S) for r in restarts]
    yield Figure(f"{ESTIMATE}, watches", "", [r.watches * scale for r in restarts])
    yield Figure(f"{ESTIMATE}, requests when steady", "a second", steady)
    peaks = [r.busiest_second * scale for r in restarts]
    yield Figure(f"{ESTIMATE}, requests at the peak after a restart", "a second", peaks)
