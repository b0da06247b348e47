"""What `hotconf reloader` holds in a large cluster."""

import secrets
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from harness import wait_for
from lab import Lab, row
from measure import Figure, memory_mib
from support.reloader import Account, Reloader, env_from, manifest, pod

RESTARTS = 'reloader_reload_executed_total{success="true"}'


@row
def reloader(lab: Lab) -> Iterator[Figure]:
    """The reloader, with 10,000 Secrets of 10 KB and 1,000 workloads"""
    plane, stored, workloads = lab.plane, lab.size(10_000, 50), lab.size(1000, 5)
    namespace = plane.namespace()
    plane.config_map(namespace, "shared", {"edit": "0"})

    def make(index: int) -> None:
        name = f"app-{index}"
        plane.secret(namespace, name, {key: secrets.token_hex(1280) for key in "abcd"})
        if index < workloads:
            pods = pod(env_from(name, "secret"), env_from("shared"))
            plane.create(manifest("Deployment", namespace, name, pods))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(make, range(stored)))
    env = {"KUBECONFIG": Account(plane, [""]).kubeconfig}
    peaks, spans = [], []
    for edit in range(1, lab.rounds + 1):  # After the first, each begins with the stored state.
        process = Reloader(lab.folder(), ["reloader", "--settle=100ms"], env)
        lab.callback(process.close)
        process.start().wait_surveyed()
        began = time.monotonic()
        plane.config_map(namespace, "shared", {"edit": str(edit)})
        wait_for(lambda: process.metric(RESTARTS) >= workloads, "every restart", timeout=600)
        spans.append(time.monotonic() - began)
        peaks.append(memory_mib(process.pid, "VmHWM"))
        assert process.metric(RESTARTS) == workloads
        process.stop()
    yield Figure("Peak resident", "MiB", peaks, at_most=50)
    yield Figure("From one edit to the last of its restarts", "s", spans)
