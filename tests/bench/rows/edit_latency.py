"""How much later than a bare watch an agent has an edit in force."""

import time
from collections.abc import Iterator

from lab import Lab, row
from measure import Figure, percentile
from watchers import Agents, BareWatches, ConfigMap

PAUSE_S = 0.002  # Before and after that wait, so that it disturbs no edit.


@row
def edit_to_snapshot(lab: Lab) -> Iterator[Figure]:
    """From a ConfigMap write to the snapshot in force, beside a bare watch of the same event"""
    config_map = ConfigMap(lab.plane, "app")
    sides = Agents(lab, lab, config_map, 1), BareWatches(lab, config_map, 1)
    edits, began = lab.size(1000, 3), []
    for _ in range(lab.rounds * edits):
        began.append(config_map.edit())
        time.sleep(PAUSE_S)
        sides[0].await_newest()  # Or two edits could make one generation.
        time.sleep(PAUSE_S)
    ours, bare = (
        [1000 * (arrival - start) for start, arrival in zip(began, side.arrivals(), strict=True)]
        for side in sides
    )
    for side in sides:
        side.check()

    def by_round(times: list[float], percent: int) -> list[float]:
        return [percentile(times[i : i + edits], percent) for i in range(0, len(times), edits)]

    for percent, bound in ((50, 1.1), (99, 1.25)):
        baseline = ("a bare watch", by_round(bare, percent))
        yield Figure(f"p{percent}", "ms", by_round(ours, percent), baseline, at_most=bound)
