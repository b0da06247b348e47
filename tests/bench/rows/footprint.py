"""What an agent holds and spends when nothing happens, and after a long life."""

import time
from collections.abc import Iterator

from harness import Client, replace_file
from lab import Lab, row
from measure import Figure, cpu_seconds, memory_mib

IDLE_S = 120  # Each agent renews its watch at least twice in this time.


@row
def idle(lab: Lab) -> Iterator[Figure]:
    """Idle, watching one ConfigMap"""
    lab.plane.config_map("default", "app", {f"setting-{i}": f"value {i}" for i in range(20)})
    sources = [{"configMap": {"name": "app"}}]
    # In place of rounds, as many agents at once.
    settings = {"kubernetes": lab.plane.settings("default"), "sources": sources}
    agents = [lab.agent(settings) for _ in range(lab.rounds)]
    time.sleep(1)  # The watch opens just after the agent is ready.
    span = lab.size(IDLE_S, 1)
    before = [cpu_seconds(agent.pid) for agent in agents]
    time.sleep(span)
    spent = [cpu_seconds(agent.pid) - began for agent, began in zip(agents, before, strict=True)]
    yield Figure("Resident", "MiB", [memory_mib(agent.pid) for agent in agents], at_most=18)
    yield Figure("Anonymous", "MiB", [memory_mib(a.pid, "RssAnon") for a in agents], at_most=4)
    yield Figure("CPU", "% of a core", [100 * cpu / span for cpu in spent], at_most=0.01)

    lab.plane.config_map("default", "app", {"still": "watching"})
    for agent in agents:
        agent.wait_values({"still": "watching"})


@row
def long_life(lab: Lab) -> Iterator[Figure]:
    """Memory over 100,000 reloads of one agent"""
    file = lab.folder() / "app.yaml"

    def save(edit: int) -> None:  # One key is new each time, so that none can be kept for ever.
        notes = "x" * (9000 if edit % 4 == 0 else 9)  # Or no edit would be judged on the worker.
        text = f"server: {{port: 8080, name: edit-{edit}}}\nkey-{edit}: on\nnotes: {notes}\n"
        replace_file(file, text)

    save(0)
    agent = lab.agent({"sources": [{"file": file}]})
    reloads, marks = lab.size(100_000, 200), []
    with Client(agent.admin) as client:
        for edit in range(1, reloads + 1):
            save(edit)
            config = client.get(f"/v1/config?after={edit}").json()
            assert config["values"]["server.name"] == f"edit-{edit}"
            if edit % (reloads // 10) == 0:
                marks.append(memory_mib(agent.pid, "RssAnon"))
    first = (f"the first {reloads // 10:,}", marks[:1])
    yield Figure(f"Anonymous memory after {reloads:,}", "MiB", marks[-1:], first, at_most=1.05)
