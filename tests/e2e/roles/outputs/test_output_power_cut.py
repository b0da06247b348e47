"""The power is cut after each system call of a real run, in a model of the disk."""

import json

import pytest

from harness import wait_for
from support.outputs import from_volume, publish, wait_delivered, wait_files, wait_output
from support.power_cut import TORN, Disk, outcomes, readings, tracer

pytestmark = pytest.mark.needs("strace")

FIRST = {"app.conf": "one", "sub/site.conf": "site one", "same.conf": "same"}
GOOD = [
    FIRST,
    {**FIRST, "app.conf": "two"},
    {**FIRST, "app.conf": "three"},
    {**FIRST, "app.conf": "four", "sub/site.conf": "site four"},
    {**FIRST, "app.conf": "five", "new/deep/more.conf": "more"},
    {**FIRST, "app.conf": "six"},
    {**FIRST, "app.conf": "last"},  # The same names, so its folder is synced only later.
]
BAD = {**FIRST, "app.conf": "poison", "sub/site.conf": "site of poison"}
NAMES = sorted({name for files in GOOD for name in files})
VERIFY = {"exec": ["sh", "-c", "! grep -q poison disk/out/app.conf"], "timeout": "1s", "for": "0s"}


def run(start_agent, tmp_path, **output):
    """Delivers each content, and yields the disk and the name of each step."""
    (tmp_path / "disk/out").mkdir(parents=True)
    settings = from_volume(tmp_path, FIRST, directory="disk/out", **output)
    settings["sources"][0]["recursive"] = True
    log = tmp_path / "calls"
    agent = start_agent(settings, wrapper=tracer(log))
    pid = agent.pid
    for files in GOOD:
        if files is not FIRST:
            publish(agent, files)
        wait_delivered(agent)
        if "verify" in output and files is GOOD[2]:
            publish(agent, BAD)
            wait_output(agent, state="undone")
            wait_files(tmp_path / "disk/out", files)
    agent.stop()
    wait_for(lambda: f"{pid} +++ exited" in " ".join(log.read_text().split()), "strace to end")
    disk = Disk(tmp_path / "disk/out")
    for step in disk.replay(log):
        yield disk.root, step
    assert readings(disk.root, "app.conf") == {"last"}, "an agent that has stopped owes nothing"


def whole_set(folder, prefix):
    """The files there, which must not depend on what else has reached the disk."""
    found = {name: readings(folder, prefix + name) for name in NAMES}
    assert all(len(texts) == 1 for texts in found.values()), found
    return {name: text for name, (text,) in found.items() if text is not None}


def assert_nothing_torn(root, step):
    for name in NAMES:
        allowed = {files.get(name) for files in [*GOOD, BAD]} | {None}
        assert readings(root, name) <= allowed, f"{name} after {step}"


@pytest.mark.parametrize("gate", [{}, {"verify": VERIFY}], ids=["ungated", "verified"])
@pytest.mark.parametrize("layout", ["linked", "plain"])
def test_no_file_is_torn_lost_or_disowned(start_agent, tmp_path, layout, gate):
    begun = False
    for root, step in run(start_agent, tmp_path, layout=layout, **gate):
        assert_nothing_torn(root, step)
        lasting = all(None not in readings(root, name) for name in FIRST)
        assert lasting or not begun, f"a file is lost after {step}"
        begun = lasting
        for folder in outcomes(root) if begun else ():
            (manifest,) = readings(folder, "..hotconf")
            present = {name for name in NAMES if readings(folder, name) != {None}}
            assert present <= set(json.loads(manifest.lstrip("#"))["files"]), step
            if layout == "linked":
                assert whole_set(folder, "..data/") in [*GOOD, BAD], step
    assert begun


@pytest.mark.parametrize("layout", ["linked", "plain"])
def test_the_verified_files_are_never_lost(start_agent, tmp_path, layout):
    oldest, at_risk = -1, 0
    for root, step in run(start_agent, tmp_path, layout=layout, verify=VERIFY):
        copies = [whole_set(folder, "..verified/") for folder in outcomes(root)]
        assert all(copy in [{}, *GOOD] for copy in copies), step
        now = min(GOOD.index(copy) if copy else -1 for copy in copies)
        assert now >= oldest, step
        oldest = now
        if "poison" in readings(root, "app.conf"):
            at_risk += 1
            assert copies == [GOOD[2]] * len(copies), step
            assert TORN not in readings(root, "..delivery"), step
    assert at_risk > 0


def test_the_model_finds_torn_files_without_sync(start_agent, tmp_path):
    with pytest.raises(AssertionError, match=r"\.conf after"):
        for root, step in run(start_agent, tmp_path, layout="plain", sync=False):
            assert_nothing_torn(root, step)
