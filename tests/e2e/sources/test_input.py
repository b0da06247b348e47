"""Files as people save them, and files that are built to exhaust a parser."""

import json
import subprocess
import zlib

import pytest

from harness import Client, free_address, hotconf, hotconf_binary, replace_file

FILES = {
    "agent.yaml": """\
version: 1
schema: schema.yaml
sources:
  - file: données/app.yaml
    optional: false
  - directory: rôles
extender:
  listen: 127.0.0.1:0
  unsafe: true
""",
    "schema.yaml": """\
version: 1
keys:
  server.port:
    type: int32
    max: 65535
    reloadable: false
  debug:
    type: bool
""",
    "données/app.yaml": "server:\n  port: 8080\ndebug: true\ncity: Zürich\n",
    "rôles/extender.yaml": """\
apiVersion: hotconf/v1
kind: NodePolicy
metadata:
  name: a
spec:
  require:
    matchLabels:
      spot: true
  prefer:
    - weight: 3
      nodeSelector:
        matchLabels:
          zone: 1
""",
}
CLEAN = {"server.port": "8080", "debug": "true", "city": "Zürich"}


def quoted(text):
    lines = (line.rpartition(" ") for line in text.splitlines())
    plain = ("true", "false")
    return "".join(f'{a} "{b}"\n' if b.isdigit() or b in plain else f"{a}{gap}{b}\n" for a, gap, b in lines)


SAVED_AS = {
    "clean": lambda text: text,
    "bom": lambda text: "\ufeff" + text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "trailing-spaces": lambda text: text.replace("\n", "  \n"),
    "no-final-newline": lambda text: text.rstrip("\n"),
    "leading-marker": lambda text: "---\n" + text,
    "blank-lines": lambda text: "\n" + text.replace("\n", "\n\n"),
    "quoted": quoted,
}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(text.encode())


def node(name, **labels):
    return {"metadata": {"name": name, "labels": labels}}


@pytest.mark.parametrize("style", SAVED_AS)
def test_files_give_the_clean_result_however_they_were_saved(tmp_path, style):
    write(tmp_path, {name: SAVED_AS[style](text) for name, text in FILES.items()})
    report = json.loads(hotconf("check", "-c", tmp_path / "agent.yaml", "-o", "json").stdout)
    del report["values"]["extender.yaml"]
    assert (report["values"], report["warnings"]) == (CLEAN, [])


@pytest.mark.parametrize("style", SAVED_AS)
def test_a_policy_decides_the_same_however_it_was_saved(start_agent, tmp_path, style):
    write(tmp_path, {"p/extender.yaml": SAVED_AS[style](FILES["rôles/extender.yaml"])})
    address = free_address()
    start_agent({"sources": [{"directory": "p"}], "extender": {"listen": address, "unsafe": True}})
    body = {"Pod": node("p"), "Nodes": {"items": [node("a", spot="true", zone="1"), node("b")]}}
    with Client(address) as client:
        passed = client.request("POST", "/scheduler/filter", body).json()["Nodes"]["items"]
        scores = client.request("POST", "/scheduler/prioritize", body).json()
    assert [item["metadata"]["name"] for item in passed] == ["a"]
    assert {score["Host"]: score["Score"] for score in scores}["a"] == 10


@pytest.mark.parametrize(
    ("name", "key"),
    [("agent.yaml", "optional"), ("schema.yaml", "max"), ("données/app.yaml", "debug"), ("rôles/extender.yaml", "require")],
)
def test_tabs_and_wrong_letter_case_are_named(tmp_path, name, key):
    write(tmp_path, {**FILES, name: FILES[name].replace("\n  ", "\n\t")})
    assert "with a tab" in hotconf("check", "-c", tmp_path / "agent.yaml", code=1).stderr
    write(tmp_path, {**FILES, name: FILES[name].replace(key + ":", key.title() + ":")})
    assert "letter case" in hotconf("check", "-c", tmp_path / "agent.yaml", code=None).stderr


def gzip_bomb():
    """One member of 2 GB. A full flush makes each block stand alone, so one can be repeated."""
    packer = zlib.compressobj(9, wbits=31)
    zeros = bytes(10**7)
    first = packer.compress(zeros) + packer.flush(zlib.Z_FULL_FLUSH)
    again = packer.compress(zeros) + packer.flush(zlib.Z_FULL_FLUSH)
    checksum = 0
    for _ in range(200):
        checksum = zlib.crc32(zeros, checksum)
    trailer = checksum.to_bytes(4, "little") + (2 * 10**9).to_bytes(4, "little")
    return first + again * 199 + b"\x03\x00" + trailer


def alias_bomb():
    levels = "".join(f"a{i}: &a{i} [{', '.join([f'*a{i - 1}'] * 10)}]\n" for i in range(1, 12))
    return f"a0: &a0 x\n{levels}".encode()


BOMBS = {
    "gzip.yaml.gz": (gzip_bomb, "limits.unpackedBytes"),
    "aliases.yaml": (alias_bomb, "limits.aliasNodes"),
    "long-aliases.yaml": (lambda: b"a: &a " + b"x" * 10**6 + b"\nb: [" + b"*a, " * 5000 + b"]", "limits.entryBytes"),
    "cycle.yaml": (lambda: b"a: &a [*a]\n", "inside its own anchor"),
    "open-brackets.yaml": (lambda: b"a: " + b"[" * 10**6, "limits.depth"),
    "brackets.json": (lambda: b"[" * 10**6 + b"]" * 10**6, "limits.depth"),
    "deep.yaml": (lambda: b"{a: " * 10**4 + b"1" + b"}" * 10**4, "limits.depth"),
    "flow.yaml.gz": (lambda: zlib.compress(b"{k: [" + b"a," * 2**22 + b"]}", wbits=31), "limits.nodes"),
    "nested-flow.yaml": (lambda: b"k: |\n  it's\nl:\n- &a [[" + b"a," * 2**21 + b"]]", "limits.nodes"),
    "commas.yaml": (lambda: b"[a" + b"," * 2**22 + b"]", "limits.nodes"),
    "items.toml": (lambda: b"a = [" + b"1," * 2**21 + b"]", "limits.nodes"),
    "dots.toml": (lambda: b"a." * 10**6 + b"a = 1", "limits.depth"),
    "brackets.toml": (lambda: b"a = " + b"[" * 10**6, "limits.depth"),
    "dashes.yaml": (lambda: b"- " * 10**6, "limits.depth"),
}


@pytest.mark.parametrize("name", BOMBS)
def test_a_bomb_is_refused_within_bounds_and_the_last_good_stays(start_agent, tmp_path, name):
    make, cause = BOMBS[name]
    path = tmp_path / name
    good = b"a = 1" if name.endswith(".toml") else b'{"a": 1}'
    path.write_bytes(zlib.compress(good, wbits=31) if name.endswith(".gz") else good)
    agent = start_agent({"sources": [{"file": path}]})
    replace_file(path, make())
    message = agent.wait_status(lambda status: status["lastError"])["lastError"]["message"]
    assert name in message and cause in message
    assert agent.values() == {"a": "1"}

    # GNU time is a small parent: a child's peak memory starts from that of whoever forked it.
    limits = ["prlimit", f"--as={2 << 30}", "--cpu=2", "/usr/bin/time", "--format=%M"]
    done = subprocess.run([*limits, hotconf_binary(), "check", path], capture_output=True, text=True)
    assert done.returncode == 1 and cause in done.stderr
    assert int(done.stderr.split()[-1]) < 200 * 1024


def test_a_limit_can_be_raised(tmp_path):
    write(tmp_path, {"a.yaml": "{a: " * 150 + "1" + "}" * 150, "agent.yaml": "sources: [{file: a.yaml}]\n"})
    assert "limits.depth" in hotconf("check", "-c", tmp_path / "agent.yaml", code=1).stderr
    write(tmp_path, {"agent.yaml": "sources: [{file: a.yaml}]\nlimits: {depth: 200}\n"})
    hotconf("check", "-c", tmp_path / "agent.yaml")
