"""However fast a source is saved, each generation is one whole save, and the last one wins."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import Client, replace_file, swap_volume

SAVES = 10_000
BURST = 250
PADDING = "# " + "-" * 5000 + "\n"  # So that a file spans two pages.


def save_in_place(folder, n):
    with (folder / "app.yaml").open("wb", buffering=0) as file:
        file.write(f"first: {n}\n{PADDING}".encode())
        file.write(f"last: {n}\n".encode())


def save_by_rename(folder, n):
    replace_file(folder / "app.yaml", f"first: {n}\n{PADDING}last: {n}\n")


def save_by_swap(folder, n):
    swap_volume(folder, {"first": str(n), "last": str(n)})


def follow(agent):
    """The values of each generation that a long poll catches, up to the last save."""
    seen, generation = [], 0
    with Client(agent.admin) as client:
        while not seen or seen[-1].get("last") != str(SAVES):
            config = client.get(f"/v1/config?after={generation}").json()
            generation = config["generation"]
            seen.append(config["values"])
    return seen


@pytest.mark.parametrize("save", [save_in_place, save_by_rename, save_by_swap])
def test_rapid_saves_are_never_torn(start_agent, tmp_path, save):
    folder = tmp_path / "conf"
    folder.mkdir()
    save(folder, 0)
    source = {"directory": folder} if save is save_by_swap else {"file": folder / "app.yaml"}
    # On a busy machine the writer can be stalled for longer than the default.
    sources = [{**source, "confirmDelay": "1m", "rescanInterval": "1h"}]
    agent = start_agent({"sources": sources, "limits": {"history": 2 * SAVES}})

    with ThreadPoolExecutor(1) as pool:
        following = pool.submit(follow, agent)
        for n in range(1, SAVES + 1):
            save(folder, n)
            if n % BURST == 0:
                agent.wait_values({"first": str(n), "last": str(n)})
        seen = following.result()
    assert [values for values in seen if values.get("first", "") != values.get("last")] == []

    # The history has every generation, even those that the poll missed.
    attempts = sorted(agent.get("/v1/history")["attempts"], key=lambda a: a["generation"])
    assert [attempt["generation"] for attempt in attempts] == [*range(1, agent.generation() + 1)]
    both = [{"key": key, "change": "changed"} for key in ("first", "last")]
    assert [attempt for attempt in attempts[1:] if attempt["changes"] != both] == []
    print(f"{SAVES} saves made {len(attempts)} generations, of which the poll saw {len(seen)}")
