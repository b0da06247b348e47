"""The cost of reading the configuration from a program that embeds the library."""

import json
import subprocess
from collections.abc import Iterator

from lab import Lab, row
from measure import Figure


@row
def snapshot_read(lab: Lab) -> Iterator[Figure]:
    """A snapshot read on the library's hot path, beside Go's atomic.Value"""
    program = lab.go_program("atomic_value")

    def ours() -> float:
        flags = ["--benchmark_format=json", f"--benchmark_min_time={lab.size(0.7, 0.2)}"]
        output = subprocess.check_output([lab.benchmark_program("library_bench"), *flags])
        (result,) = json.loads(output)["benchmarks"]
        assert result["generation"] > 1, "the reader saw no change"
        return float(result["cpu_time"])

    def go() -> float:
        reads = lab.size(1_000_000_000, 200_000_000)
        nanoseconds, generation = subprocess.check_output([program, str(reads)]).split()
        assert int(generation) > 1, "the reader saw no change"
        return float(nanoseconds)

    library, baseline = lab.in_turns(ours, go)
    yield Figure("CPU for a read", "ns", library, ("atomic.Value", baseline), at_most=1)
