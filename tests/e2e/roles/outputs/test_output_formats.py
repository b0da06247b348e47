"""Seeded random trees survive each writer and the format's real reader."""

import json
import random

import pytest
import tomllib
import yaml

from harness import hotconf
from support import formats, trees


@pytest.fixture
def render(tmp_path):
    """Writes a tree in a format, and returns the file, or else the keys of the errors."""

    def run(tree, **file):
        (tmp_path / "in.json").write_text(json.dumps(tree))
        output = {"directory": "out", "render": [{"file": "f", **file}]}
        (tmp_path / "agent.yaml").write_text(json.dumps({"sources": [{"file": "in.json"}], "outputs": [output]}))
        report = json.loads(hotconf("check", "-c", tmp_path / "agent.yaml", "-o", "json", code=None).stdout)
        if report["errors"]:
            return {error["key"] for error in report["errors"]}
        hotconf("run", "-c", tmp_path / "agent.yaml", "--once")
        return tmp_path / "out/f"

    return run


def forest(rng):
    return {f"t{number}": trees.tree(rng) for number in range(300)}


def with_types(tree):
    """To Python itself, 1, 1.0 and True are equal."""
    return json.dumps(tree, sort_keys=True, indent=1)


@pytest.mark.parametrize(
    ("name", "read"),
    [("toml", tomllib.loads), ("json", json.loads), ("yaml", yaml.safe_load)],
    ids=["toml", "json", "yaml"],
)
def test_a_typed_format_keeps_every_tree(render, name, read):
    tree = forest(random.Random(1))
    assert with_types(read(render(tree, format=name, nested=True).read_text())) == with_types(tree)


@pytest.mark.needs("jq")
def test_jq_reads_the_json(render):
    tree = forest(random.Random(2))
    assert formats.read_by_jq(render(tree, format="json", nested=True)) == tree


def survives_configparser(section, pairs):
    if any(key.startswith("[") for key in pairs):  # Other readers take it for a section.
        return False
    try:
        return formats.read_ini(formats.write_ini({section: pairs})) == {section: pairs}
    except Exception:
        return False


def test_ini_keeps_a_value_or_names_its_key(render):
    rng = random.Random(3)
    tree = {f"s{number}": {trees.name(rng): trees.text(rng)} for number in range(1000)}
    refused = {key.partition(".")[0] for key in render(tree, format="ini")}
    assert 0 < len(refused) < 250
    assert not any(survives_configparser(section, tree[section]) for section in refused)
    rest = {section: pairs for section, pairs in tree.items() if section not in refused}
    assert formats.read_ini(render(rest, format="ini").read_text()) == rest


@pytest.mark.needs("java")
def test_properties_keep_every_text_and_refuse_lists(render):
    tree = {key: value for key, value in formats.leaves(forest(random.Random(4))) if isinstance(value, str | list)}
    tree.update({trees.text(random.Random(number)) + f"_{number}": "" for number in range(300)})
    lists = {key for key, value in tree.items() if isinstance(value, list)}
    assert render(tree, format="properties") == lists
    rest = {key: value for key, value in tree.items() if key not in lists}
    assert formats.java_properties("load", render(rest, format="properties")) == rest


@pytest.mark.needs("systemd-analyze")
def test_sh_and_systemd_read_the_env_file_alike(render):
    rng = random.Random(5)
    tree = {f"V_{number}": trees.text(rng) for number in range(1000)} | {"V_CR": "a\r\nb\r"}
    path = render(tree, format="env")
    assert formats.sourced_by_sh(path) == formats.loaded_by_systemd(path) == tree


@pytest.mark.parametrize(
    ("name", "tree", "key"),
    [
        ("toml", {"a": {"b": None}}, "a.b"),
        ("toml", {"a": [2**63]}, "a"),
        ("ini", {"a": "outside a section"}, "a"),
        ("ini", {"a": {"b": [1]}}, "a.b"),
        ("env", {"a": "\0"}, "a"),
        ("env", {"a": "\uffff"}, "a"),
    ],
)
def test_what_a_format_cannot_hold_is_an_error(render, name, tree, key):
    assert render(tree, format=name) == {key}
