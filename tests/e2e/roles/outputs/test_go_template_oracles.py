"""Go templates, held against Go's own text/template and against Helm."""

import base64
import json
import os
import re
import subprocess

import pytest

from harness import ROOT, find_program, hotconf, replace_file
from support.random_templates import random_case
from support.templates import agent_file, go

FIRST_SEED = int(os.environ.get("HOTCONF_SEED", "0"))
BATCH = 500


def render(folder, cases, code):
    """Each case is the only member of a mapping, so that its tree is the dot."""
    files = {f"{seed}.tmpl": case["template"] for seed, case in cases.items()}
    files["trees.json"] = json.dumps({f"c{seed}": {str(seed): case["tree"]} for seed, case in cases.items()})
    folder.mkdir()
    for name, text in files.items():
        (folder / name).write_bytes(text.encode())
    items = [go(f"{seed}/{{key}}", f"{seed}.tmpl", each=f"c{seed}") for seed in cases]
    file = agent_file(folder, {}, [{"file": "trees.json"}], {"render": items})
    return hotconf("render", "-c", file, "--out", folder / "made", code=code).stderr


@pytest.mark.needs("go")
def test_random_templates_print_what_go_prints_or_fail_where_it_fails(tmp_path):
    cases = {seed: random_case(seed) for seed in range(FIRST_SEED, FIRST_SEED + 5000)}
    oracle = [find_program("go"), "run", ROOT / "tests/e2e/support/go_oracle.go"]
    answers = subprocess.run(oracle, input=json.dumps(list(cases.values())), stdout=subprocess.PIPE, text=True, check=True)
    by_go = dict(zip(cases, json.loads(answers.stdout)))

    for failed, least in (("", 2500), ("parse", 300), ("execute", 300)):
        seeds = [seed for seed in cases if by_go[seed]["failed"] == failed]
        assert len(seeds) >= least
        for start in range(0, len(seeds), BATCH):
            batch = {seed: cases[seed] for seed in seeds[start : start + BATCH]}
            folder = tmp_path / f"{failed}{start}"
            errors = render(folder, batch, code=1 if failed else 0)
            refused = set(map(int, re.findall(r"(\d+)\.tmpl:\d+: ", errors)))
            for seed, case in batch.items():
                if failed:
                    assert seed in refused, case
                else:
                    made = (folder / f"made/{seed}/{seed}").read_bytes()
                    assert made == base64.b64decode(by_go[seed]["output"] or ""), case


VALUES = {
    "name": " Wéb-1 ",
    "hosts": ["b", "a", "b", "B"],
    "db": {"user": "app", "tls": {"on": True, "ca": ""}, "pool": 4, "ratio": 0.5},
    "empty": "",
    "text": 'a "b"\n\tc\n',
}
EXPRESSIONS = r"""
default "d" .empty; default "d" .name; default 1 0; default 1 false; default 1 (list); default 1 nil; default 1
required "m" .name; required "m" 0; required "m" false; empty .empty; empty .db; empty 0.0; empty (dict); empty nil
hasKey .db "user"; hasKey .db.tls "ca"; hasKey .db "x"; get .db "user"; get .db "x"; get .db "x" | default 7
dig "tls" "on" "d" .db; dig "tls" "x" "d" .db; dig "x" "y" "d" .db; keys .db .db.tls | sortAlpha
list; list 1 "a" (list true nil); dict; dict "b" 1 "a" 2 "b" 3; dict "odd"; dict 1 2; until 3; until 0; until -2
join "," .hosts; join ", " (list 1 nil 2.5 true); join "," "a"; join "," (list); sortAlpha .hosts; sortAlpha (list 10 9)
splitList "," "a,,b," | toJson; splitList "" "aé" | toJson; splitList "," "" | len; splitList "ab" "aabab" | toJson
uniq .hosts; uniq (list 1 "1" 1 (list 1) (list 1) (dict "a" 1) (dict "a" 1) (dict "a" 2))
upper .name; lower "ÀÉΣ"; upper "ßÿ"; trim .name; trim .text; trimPrefix "a" "aab"; trimPrefix "x" "ab"; trimSuffix "b" "abb"
replace "a" "bb" "banana"; replace "" "-" "aé"; replace "" "-" ""; replace "aa" "a" "aaaaa"
contains "an" "banana"; contains "" ""; contains "x" ""; hasPrefix "ba" "banana"; hasSuffix "ba" "banana"
quote .text; quote 1 nil "a" true; quote; quote .hosts; squote "it's" 2; indent 2 .text; nindent 4 "a"; indent 0 ""
toJson .db; toJson .hosts; toJson .text; toJson nil; toJson (dict); toYaml (list); toYaml 1
fromJson "{\"b\": [1, null], \"a\": {\"c\": \"\\u00e9\"}}"; b64enc .name; b64enc ""; b64dec "aMOp"; sha256sum .text
add 1 2 3; add "4" .db.pool; sub 1 3; mul 2 3 -4; div 7 2; div -7 2; include "greeting" .db | upper
"""


@pytest.mark.needs("helm")
def test_helms_functions_give_what_helm_gives(tmp_path):
    expressions = re.split(r"; |\n", EXPRESSIONS.strip())
    define = '{{define "greeting"}}hello {{.user}}{{end}}'
    lines = "".join(f"e{i}: x{{{{{text} | print | b64enc}}}}\n" for i, text in enumerate(expressions))
    replace_file(tmp_path / "chart/Chart.yaml", "{apiVersion: v2, name: chart, version: 1.0.0}")
    replace_file(tmp_path / "chart/values.yaml", json.dumps(VALUES))
    replace_file(tmp_path / "chart/templates/t.yaml", f"{define}{{{{with .Values}}}}\n{lines}{{{{end}}}}")
    helm = subprocess.check_output([find_program("helm"), "template", tmp_path / "chart"], text=True)
    file = agent_file(tmp_path, {"t.tmpl": define + lines}, [{"file": "chart/values.yaml"}], {"render": [go("o")]})

    def results(text):
        found = re.findall(r"^e(\d+): x(.*)$", text, re.MULTILINE)
        return {expressions[int(i)]: base64.b64decode(value).decode() for i, value in found}

    assert len(results(helm)) == len(expressions)
    assert results(hotconf("render", "-c", file).stdout) == results(helm)
