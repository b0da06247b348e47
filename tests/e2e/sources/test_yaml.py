"""YAML is read as libyaml reads it, and refused where libyaml refuses it."""

import json
import random

import pytest
import yaml

from harness import ROOT, hotconf
from support import trees


@pytest.fixture
def check(tmp_path):
    """The report on a text as a file source, or with `passed_on` as an entry of `type: yaml`."""

    def run(text, passed_on=False):
        (tmp_path / "d").mkdir(exist_ok=True)
        (tmp_path / "d/a.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
        (tmp_path / "schema.yaml").write_text("keys: {a.yaml: {type: yaml}}")
        paths = ["d", "--schema", "schema.yaml"] if passed_on else ["d/a.yaml"]
        return json.loads(hotconf("check", *paths, "-o", "json", cwd=tmp_path, code=None).stdout)

    return run


READ = {
    "kinds-in-a-list": ("a: [False, TRUE, .5, +1, 0x1F, 0o17, 2., no, 0755, 1234e567]", '[false,true,0.5,1,31,15,2.0,"no","0755","1234e567"]'),
    "standard-tags": ("a: !!seq [!!str 1, !!int '2', !!bool true, !!null '', ! '3']", '["1",2,true,null,"3"]'),
    "binary": ("a: !!binary |\n  aGVs\n  bG8=\n", "hello"),
    "binary-in-a-manifest": ("{apiVersion: v1, kind: ConfigMap, data: {a: !!binary aGVsbG8=}}", "hello"),
    "final-line-ends": (yaml.safe_dump({"a": "hello\n\n"}), "hello\n\n"),
    "only-line-ends": ('a: &x "\n\n\n  "', "\n\n"),
    "kept-folded-block": ("a: >+\n  one\n  two\n\n# c\n", "one two\n\n"),
    "cr-alone": ("# settings\ra: |\r  x\r  y\r", "x\ny\n"),
    "no-break-space": (yaml.safe_dump({"a": "5\xa0€\x85à"}), "5\xa0€\x85à"),
    "tab-before-a-comment": ("a\t: x\t\t# c\n\t\n", "x"),
    "utf-16le": ("\ufeffa: é😀\r\n".encode("utf-16le"), "é😀"),
    "utf-16be": ("\ufeffa: é😀\n".encode("utf-16be"), "é😀"),
}


@pytest.mark.parametrize("name", READ)
def test_a_value_is_what_its_author_wrote(check, name):
    text, value = READ[name]
    report = check(text)
    assert (report["errors"], report["values"]) == ([], {"a": value})


@pytest.mark.parametrize(
    "line",
    [
        "password: !Xy7pq",
        "ignore: [a, !Xy7pq.txt ]",
        "filter: !Xy7pq and !trace",
        "filter: ! Xy7pq",
        "key: !vault |\n  Xy7pq",
        "map: !Xy7pq {a: 1}",
        "list: !Xy7pq [a]",
        "!Xy7pq key: 1",
        "<<: !Xy7pq {a: 1}",
        "port: !!int Xy7pq",
        "bytes: !!binary /w==",
    ],
)
def test_an_unknown_tag_is_refused_unless_the_text_is_only_passed_on(check, line):
    text = f"first: 1\n{line}\nlast: 1\n"
    [error] = check(text)["errors"]
    assert error["line"] == 2 and "in quotes" in error["message"] and "Xy7pq" not in error["message"]
    assert check(text, passed_on=True)["values"] == {"a.yaml": text}


BROKEN = {
    "two-commas": 'a: 1\ntargets: ["a:1",, "b:1"]',
    "leading-comma": "a: 1\nb: [, c]",
    "first-key-indented": " global: {}\nscrape_configs: []",
    "text-after-the-document": "{a: 1}\n{b: 2}",
    "escape-character": "a: 1\nb: \x1b[0m",
    "delete-character-in-a-comment": "a: 1\n# \x7f",
    "line-taken-for-a-directive": "\n%b: 2\na: 1",
    "percent-sign": "a: 1\nb: %d",
    "password-taken-for-an-anchor": "a: 1\nb: &x$y",
    "value-not-indented": "a:\n[b]\n",
    "value-after-a-tab": "a:\n\t[b]\n",
    "key-in-quotes-with-its-value": 'a: 1\n"b: 2"',
    "joined-files": "a: 1\n\ufeffb: 2",
}


@pytest.mark.parametrize("passed_on", [False, True])
@pytest.mark.parametrize("name", BROKEN)
def test_broken_yaml_is_refused_with_its_line(check, name, passed_on):
    assert [error["line"] for error in check(BROKEN[name], passed_on)["errors"]] == [2]


def test_json_objects_may_follow_one_another_only_where_hotconf_is_the_reader(check):
    text = '{"a": 1}\n{"b": 2}\n'
    assert check(text)["values"] == {"a": "1", "b": "2"}
    assert [error["line"] for error in check(text, passed_on=True)["errors"]] == [2]


def test_brackets_and_commas_in_text_count_against_no_limit(tmp_path):
    marks = "a,[{" * 200
    text = f"a: '{marks}'\nb: |\n  {marks}\nc: {marks}\n  {marks}\n# {marks}\nd: [\"\\\"{marks}\"]\n"
    (tmp_path / "a.yaml").write_text(text)
    (tmp_path / "agent.yaml").write_text("{sources: [{file: a.yaml}], limits: {nodes: 10, depth: 2}}")
    hotconf("check", "-c", tmp_path / "agent.yaml")


def is_json(text):
    try:
        return json.loads(text) is not None
    except ValueError:
        return False


def is_valid_all_the_same(text, error):
    """Where libyaml, which follows YAML 1.1, is stricter than YAML 1.2."""
    at = text[error.problem_mark.index :]
    return (
        # JSON is YAML, also after a tab or with a line end before a colon.
        is_json(text)
        # In brackets a plain scalar may start with a colon, as in [::1], and `a:` may precede a comma.
        or (error.context == "while parsing a flow node" and at.startswith(":"))
        or error.problem == "found unexpected ':'"
        # In braces a key may be on another line than its colon.
        or (error.context == "while parsing a flow mapping" and at.startswith(":"))
        # The text of a block may start with a tab.
        or (error.context == "while scanning a block scalar" and at.startswith("\t"))
    )


def test_no_slip_passes_that_libyaml_refuses(tmp_path):
    rng = random.Random(1)
    examples = [path.read_text() for path in sorted(ROOT.glob("examples/**/*.yaml"))]
    refused = {}
    while len(refused) < 3000:
        dumped = yaml.dump(trees.tree(rng, 2), Dumper=yaml.CSafeDumper, default_flow_style=rng.choice([False, None]))
        text = trees.slip(rng, rng.choice([dumped, rng.choice(examples)]))
        try:
            list(yaml.parse(text, yaml.CSafeLoader))
        except yaml.YAMLError as error:
            if not (isinstance(error, yaml.MarkedYAMLError) and is_valid_all_the_same(text, error)):
                refused[f"{len(refused)}.yaml"] = text
    (tmp_path / "d").mkdir()
    for name, text in refused.items():
        (tmp_path / "d" / name).write_text(text)
    (tmp_path / "schema.json").write_text(json.dumps({"keys": {name: {"type": "yaml"} for name in refused}}))
    done = hotconf("check", "d", "--schema", "schema.json", "-o", "json", cwd=tmp_path, code=1)
    with_a_line = {error["key"] for error in json.loads(done.stdout)["errors"] if error.get("line")}
    assert [text for name, text in refused.items() if name not in with_a_line] == []
