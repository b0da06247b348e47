"""What filling a Go template costs."""

import json
import subprocess
from collections.abc import Iterator

from lab import Lab, row
from measure import Figure


@row
def render(lab: Lab) -> Iterator[Figure]:
    """A template of 10,000 backends, beside Go's text/template"""
    program, sums = lab.go_program("render"), set()

    def ours() -> float:
        flags = ["--benchmark_format=json", f"--benchmark_min_time={lab.size(0.5, 0)}"]
        output = subprocess.check_output([lab.benchmark_program("template_bench"), *flags])
        (result,) = json.loads(output)["benchmarks"]
        sums.add(result["label"])
        return float(result["cpu_time"])

    def go() -> float:
        command = [str(program), str(lab.size(30, 1))]
        took, digest = subprocess.check_output(command, env={"GOMAXPROCS": "1"}, text=True).split()
        sums.add(digest)
        return float(took)

    library, baseline = lab.in_turns(ours, go)
    assert len(sums) == 1, "the results differ"
    yield Figure("CPU for one file", "ms", library, ("text/template", baseline), at_most=0.5)
