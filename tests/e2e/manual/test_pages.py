"""The pages' links, and that they leave out no key, alert or example."""

import os
import re

import yaml

from harness import ROOT

DOCS = sorted((ROOT / "docs").glob("*.md"))
PAGES = [*ROOT.glob("*.md"), *DOCS, *ROOT.glob("examples/**/*.md"), *ROOT.glob("tests/**/README.md")]
# These read entries, schemas, kubeconfigs or requests. All other uses of Reader read the agent file.
OTHER_READERS = re.compile(
    "config/|agent/cli/|base/kube/(kubeconfig|selector)|agent/roles/(admission/(cluster_lists|toleration)"
    "|debugger/(placement|role/(?!options))|scheduling/(?!telemetry_options)|static_pods/(manifests|patch))"
)
KEY = r'"([a-z][A-Za-z]*)"'


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    found = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page)))
    return [link for link in found if not link.startswith("https://")]


def leads_somewhere(link, page):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    return target.exists() and (not anchor or anchor in anchors(target))


def keys_read_in(source):
    """Each word in a list of words, in a table of members, or read with one of Reader's methods."""
    lists = re.findall(r'\{((?:\s*"\w+",?)+)\s*\}', source)
    read = r"\.(?:Text|Texts|TextMap|OneOf|Bool|Int|Time|PositiveTime|Size|Path|Items|Members|present)\("
    return {
        *re.findall(KEY, " ".join(lists)),
        *re.findall(rf"\[{KEY}\]{read}", source),
        *re.findall(rf"Required\({KEY}\)", source),
        *re.findall(rf"[{{(]{KEY}, &", source),
    }


def test_every_link_leads_to_a_file_and_a_heading():
    assert len([link for page in PAGES for link in links(page)]) > 100
    broken = [(str(page.relative_to(ROOT)), link) for page in PAGES for link in links(page) if not leads_somewhere(link, page)]
    assert broken == []


def test_the_readme_links_to_every_page():
    assert {f"docs/{page.name}" for page in DOCS} - set(links(ROOT / "README.md")) == set()


def test_every_example_has_a_readme_with_a_command():
    readmes = [folder / "README.md" for folder in (ROOT / "examples").iterdir()]
    assert [file.parent.name for file in readmes if not file.exists() or "```sh" not in file.read_text()] == []


def test_every_alert_links_to_its_section_of_the_runbook():
    (group,) = yaml.safe_load((ROOT / "deploy/monitoring/alerts.yaml").read_text())["groups"]
    for rule in group["rules"]:
        link = rule["annotations"]["runbook_url"]
        assert link == f"docs/runbook.md#{rule['alert'].lower()}" and leads_somewhere(link, ROOT / "README.md")


def test_every_key_of_the_agent_file_is_in_the_docs():
    keys = {}
    for file in (file for top in ("agent", "base", "watchers") for file in (ROOT / top).rglob("*.cc")):
        name, source = os.path.relpath(file, ROOT), file.read_text()
        if re.search(r"\bReader\b", source) and not OTHER_READERS.match(name):
            keys.update(dict.fromkeys(keys_read_in(source), name))
    assert {"stateDir", "keyTemplate", "rescanInterval", "watchGrace", "headBytes", "pidFile", "forgetAfter"} <= set(keys)
    code = " ".join(span for page in DOCS for span in re.findall(r"```.*?```|`[^`\n]+`", page.read_text(), re.DOTALL))
    documented = set(re.findall(r"\w+", code))
    assert {key: file for key, file in keys.items() if key not in documented} == {}
