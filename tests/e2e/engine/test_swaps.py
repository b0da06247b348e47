"""Every answer comes from one generation, however fast they follow each other."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import Client, free_address, replace_file
from support.admission import MUTATE, ask, configuration, pod, review

SWAPS = 1000
COLOURS = 4
NODES = [
    {"metadata": {"name": f"{a}-{b}", "labels": {"a": str(a), "b": str(b)}}}
    for a in range(COLOURS)
    for b in range(COLOURS)
]
LARGE_BODY = 8192


def generation(number):
    """Both policies ask for one colour, and the whitelist allows only this generation's default."""
    policies = [
        {
            "apiVersion": "hotconf/v1",
            "kind": "NodePolicy",
            "metadata": {"name": label},
            "spec": {"require": {"matchLabels": {label: str(number % COLOURS)}}},
        }
        for label in "ab"
    ]
    own = [{"key": "generation", "operator": "Equal", "value": str(number)}]
    data = {
        "extender.yaml": "\n---\n".join(map(json.dumps, policies)),
        "tolerations.yaml": configuration(default=own, whitelist=own),
    }
    header = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings"}}
    return json.dumps({**header, "data": data})


def filtered_colour(client, obj):
    reply = client.post("/scheduler/filter", {"Pod": obj, "Nodes": {"items": NODES}})
    assert reply.status == 200, reply.text
    (node,) = reply.json()["Nodes"]["items"]
    labels = node["metadata"]["labels"]
    assert labels["a"] == labels["b"], "the policies were of two generations"
    return labels["a"]


def admitted_generation(client, obj):
    response = ask(client, MUTATE, review(obj))
    assert response["allowed"], "the defaults and the whitelist were of two generations"
    (added,) = response["added"]
    return int(added["value"])


def keep_asking(question, address, padding, done):
    obj = pod(hostname="x" * padding)
    answers = []
    with Client(address) as client:
        while not done.is_set():
            answers.append(question(client, obj))
    return answers


@pytest.mark.sanitize
def test_1000_swaps_fail_no_request_and_mix_no_generations(start_agent, tmp_path):
    file = replace_file(tmp_path / "conf/settings.json", generation(0))
    extender, admission = free_address(), free_address()
    common = {"unsafe": True, "limits": {"largeBodyBytes": LARGE_BODY}}
    agent = start_agent(
        {
            "sources": [{"file": file}],
            "extender": {"listen": extender, **common},
            "admission": {"listen": admission, **common},
        }
    )
    first = agent.generation()
    done = threading.Event()
    with ThreadPoolExecutor(4) as pool, Client(agent.admin) as admin:
        # Each listener has a second thread for large bodies, with a snapshot of its own.
        filters, admissions = (
            [pool.submit(keep_asking, question, address, size, done) for size in (1, LARGE_BODY)]
            for question, address in [(filtered_colour, extender), (admitted_generation, admission)]
        )
        try:
            for number in range(1, SWAPS + 1):
                replace_file(file, generation(number))
                config = admin.get(f"/v1/config?after={first + number - 1}").json()
                assert config["generation"] == first + number
        finally:
            done.set()

    for colours in (asker.result() for asker in filters):
        assert len(set(colours)) == COLOURS
    for numbers in (asker.result() for asker in admissions):
        assert numbers == sorted(numbers), "an older generation came back"
        assert len(set(numbers)) > SWAPS / 50
    print("requests:", [len(asker.result()) for asker in filters + admissions])
    with Client(admission) as client:
        assert admitted_generation(client, pod()) == SWAPS
