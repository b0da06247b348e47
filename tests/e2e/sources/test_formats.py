"""A file source reads what each format's real writer writes, however the file was then saved."""

import gzip
import json
import random
import shlex

import pytest
import tomli_w
import tomllib
import yaml

from harness import hotconf
from support import formats, trees


@pytest.fixture
def read(tmp_path):
    """The tree of a file."""

    def run(name, text):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        output = {"directory": "out", "render": [{"file": "f", "format": "json", "nested": True}]}
        (tmp_path / "agent.yaml").write_text(json.dumps({"sources": [{"file": name}], "outputs": [output]}))
        hotconf("run", "-c", tmp_path / "agent.yaml", "--once")
        return json.loads((tmp_path / "out/f").read_bytes())

    return run


def test_what_pyyaml_json_and_toml_write_is_read(read):
    rng = random.Random(1)
    tree = {f"t{number}": trees.tree(rng) for number in range(200)}
    assert read("a.json", json.dumps(tree, indent=2, ensure_ascii=False)) == tree
    assert read("a.yaml", yaml.safe_dump(tree, default_style='"')) == tree
    for flow in (False, None):
        assert read("a.yaml", yaml.dump(tree, Dumper=formats.CoreDumper, default_flow_style=flow, width=30)) == tree
    assert read("a.toml", tomli_w.dumps(tree, multiline_strings=True)) == tree


def test_what_configparser_writes_is_read(read):
    rng = random.Random(2)
    text = formats.write_ini({f"s {number}": {rng.choice(trees.WORDS[:5]): trees.text(rng)} for number in range(500)})
    assert read("a.ini", text) == formats.read_ini(text)


@pytest.mark.needs("java")
def test_what_java_stores_is_read(read, tmp_path):
    rng = random.Random(3)
    pairs = {f"{trees.name(rng)}_{number}": trees.text(rng) for number in range(500)}
    formats.java_properties("store", tmp_path / "stored", pairs)
    assert dict(formats.leaves(read("a.properties", (tmp_path / "stored").read_bytes()))) == pairs


def test_what_is_quoted_for_a_shell_is_read(read):
    rng = random.Random(4)
    variables = {f"V_{number}": trees.text(rng) for number in range(500)}
    assert read(".env", "".join(f"export {name}={shlex.quote(text)}\n" for name, text in variables.items())) == variables


def test_toml_with_a_slip_is_refused_where_tomllib_refuses_it(tmp_path):
    rng = random.Random(5)
    refused = set()
    for number in range(300):
        text = trees.slip(rng, tomli_w.dumps(trees.tree(rng)))
        (tmp_path / f"{number}.toml").write_text(text)
        try:
            tomllib.loads(text)
        except tomllib.TOMLDecodeError:
            refused.add(f"{number}.toml")
    done = hotconf("check", *(f"{number}.toml" for number in range(300)), "-o", "json", cwd=tmp_path, code=1)
    errors = json.loads(done.stdout)["errors"]
    assert {error["source"].rpartition("/")[2] for error in errors if error["line"]} == refused


FILES = {
    "yaml": "# c\ns:\n  a: é x\n  b: '1'\n",
    "json": '{\n"s": {\n"a": "é x",\n"b": "1"\n}\n}\n',
    "toml": '# c\n[s]\na = "é x"\nb = "1"\n',
    "ini": "; c\n[s]\na = é x\nb: 1\n",
    "env": "# c\ns.a=é x\ns.b='1'\n",
    "properties": "! c\ns.a = é x\ns.b 1\n",
}


@pytest.mark.parametrize("ending", FILES)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, ending):
    text = FILES[ending]
    crlf = text.replace("\n", "\r\n")
    saved = {
        f"clean.{ending}": text.encode(),
        f"bom.{ending}": text.encode("utf-8-sig"),
        f"crlf.{ending}": crlf.encode(),
        f"blank-lines.{ending}": ("\n" + text.replace("\n", "\n\n  \n")).encode(),
        f"no-final-line-end.{ending}": text.rstrip().encode(),
        f"powershell.{ending}": crlf.encode("utf-16"),
        f"PACKED.{ending.upper()}.GZ": gzip.compress(text.encode()),
    }
    for name, content in saved.items():
        (tmp_path / name).write_bytes(content)
        report = json.loads(hotconf("check", tmp_path / name, "-o", "json").stdout)
        assert report["values"] == {"s.a": "é x", "s.b": "1"}, name


@pytest.mark.parametrize("value", ["7" * 30, "1.7777e7777", "t7777", "0x" + "7" * 17, "7777-77-77", '"7777\\7"'])
def test_an_error_in_toml_quotes_no_value(tmp_path, value):
    (tmp_path / "a.toml").write_text(f"a = 1\npin = {value}\n")
    [error] = json.loads(hotconf("check", tmp_path / "a.toml", "-o", "json", code=1).stdout)["errors"]
    assert error["line"] == 2 and "7" not in error["message"]


def test_a_comment_in_json_is_named(tmp_path):
    (tmp_path / "appsettings.json").write_text('{\n// http\n"port": 8080}')
    assert "JSON has no comments" in hotconf("check", tmp_path / "appsettings.json", code=1).stderr
