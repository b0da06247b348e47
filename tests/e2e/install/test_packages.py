"""The .deb, the bundle and the image's files, made from the tested program's build tree."""

import os
import re
from pathlib import Path

import pytest

from harness import ROOT, find_program, hotconf, replace_file
from support.packages import BUILD, follow_quick_start, run, service_settings

EXAMPLE = "usr/share/doc/hotconf/examples/quickstart"
pytestmark = pytest.mark.needs("dpkg-shlibdeps")


def package(kind, folder):
    return Path(run(ROOT / "scripts/package", kind, BUILD, folder).splitlines()[-1])


@pytest.fixture(scope="module")
def deb(tmp_path_factory):
    return package("deb", tmp_path_factory.mktemp("deb"))


@pytest.fixture(scope="module")
def unpacked(deb):
    run("dpkg-deb", "--raw-extract", deb, deb.parent / "root")
    return deb.parent / "root"


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    return package("bundle", tmp_path_factory.mktemp("bundle"))


def inside(root):
    """Runs what follows with `root` as all of the file system."""
    return [
        find_program("unshare"),
        *(["--map-root-user"] if os.geteuid() else []),
        f"--root={root}",
    ]


def test_the_deb_runs_the_quick_start(unpacked, tmp_path_factory):
    copy = tmp_path_factory.mktemp("quick") / "start"
    follow_quick_start([unpacked / "usr/bin/hotconf"], unpacked / EXAMPLE, copy)


def test_the_deb_depends_on_each_library_and_keeps_its_agent_file(deb, unpacked):
    def names(field):
        return {item.split()[0] for item in field.split(",") if item.strip()}

    depends = names(run("dpkg-deb", "--field", deb, "Depends"))
    program = unpacked / "usr/bin/hotconf"
    needed = re.findall(r"NEEDED +(lib\S+)", run("objdump", "-p", program))
    found = dict(re.findall(r"(\S+) => (?:/usr)?(/\S+)", run("ldd", program)))
    assert "libuv.so.1" in needed
    for library in needed:
        owner = run("dpkg-query", "--search", f"*{found[library]}").split(": ")[0]
        offers = run("dpkg-query", "--show", "--showformat", "${Package},${Provides}", owner)
        assert names(offers) & depends, library

    start = service_settings(unpacked / "usr/lib/systemd/system/hotconf.service")["ExecStart"]
    assert start == "/usr/bin/hotconf run -c /etc/hotconf/agent.yaml"
    assert (unpacked / "DEBIAN/conffiles").read_text() == "/etc/hotconf/agent.yaml\n"
    hotconf("check", "-c", unpacked / "etc/hotconf/agent.yaml")


@pytest.mark.needs("systemd-sysusers")
def test_the_deb_makes_its_user_and_keeps_edits_and_state_until_purged(deb, tmp_path):
    def dpkg(*arguments):
        as_root = ["unshare", "--map-root-user"] if os.geteuid() else []
        apart = [f"--root={tmp_path}", "--log=/dev/null", "--force-script-chrootless,depends"]
        run(*as_root, "dpkg", *apart, *arguments, env={"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"})

    dpkg("--install", deb)
    user = service_settings(tmp_path / "usr/lib/systemd/system/hotconf.service")["User"]
    assert re.search(rf"(?m)^{user}:.*/nologin$", (tmp_path / "etc/passwd").read_text())

    own = [tmp_path / "etc/hotconf/agent.yaml", tmp_path / "var/lib/hotconf/state"]
    for file in own:
        replace_file(file, "mine")
    dpkg("--install", deb)
    dpkg("--remove", "hotconf")
    assert not (tmp_path / "usr/bin/hotconf").exists()
    assert [file.read_text() for file in own] == ["mine", "mine"]
    dpkg("--purge", "hotconf")
    assert not any(file.exists() for file in own)


@pytest.mark.needs("lintian")
def test_lintian_finds_no_error(deb):
    assert not re.search(r"(?m)^E:", run("lintian", "--allow-root", "--fail-on", "error", deb))


@pytest.mark.needs("man")
def test_the_man_page_has_every_command_and_flag(unpacked):
    file = unpacked / "usr/share/man/man1/hotconf.1.gz"
    page = run("man", "--warnings", "-l", file, env={"MANWIDTH": "100", "LC_ALL": "C"})
    assert "warning:" not in page
    commands = re.findall(
        r"(?m)^  (\w[\w-]+)  ", hotconf("--help").stdout.split("Subcommands:")[1].split("\n\n")[0]
    )
    assert {"run", "status", "manual"} <= set(commands)
    for command in commands:
        assert f"\n   hotconf {command}" in page
    for flag in set(re.findall(r"--[a-z-]+", hotconf("check", "--help").stdout)) - {"--help"}:
        assert flag in page


def complete_in_bash(root, line):
    script = """
        source "$1"; shift
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        _hotconf; echo "${COMPREPLY[@]}"
    """
    file = root / "usr/share/bash-completion/completions/hotconf"
    return run("bash", "-c", script, "bash", file, *line.split(" ")).split()


def complete_in_fish(root, line):
    file = root / "usr/share/fish/vendor_completions.d/hotconf.fish"
    said = run("fish", "--no-config", "-c", "source $argv[1]; complete -C $argv[2]", file, line)
    return [offer.split("\t")[0] for offer in said.splitlines()]


def complete_in_zsh(root, line):
    """zsh completes only on a terminal. This types the line and a tab, and reads the result."""
    script = """
        zmodload zsh/zpty
        zpty shell zsh -f -i
        zpty -w shell "fpath=($1 \\$fpath); autoload compinit; compinit -D -u; zstyle '*' menu yes"
        zpty -w shell 'show() { print "<"$BUFFER">"; exit }; zle -N show'
        zpty -w shell 'bindkey "^G" show; print re""ady'
        zpty -r shell screen '*ready*'
        zpty -w -n shell "$2"$'\\t\\a'
        zpty -r shell screen '*<hotconf*>*'
        print -r $screen
    """
    said = run("zsh", "-f", "-c", script, "zsh", root / "usr/share/zsh/vendor-completions", line)
    return [re.findall(r"<hotconf (.*)>", said)[-1].split()[-1].rstrip("=")]


@pytest.mark.needs("fish", "zsh")
@pytest.mark.parametrize("complete", [complete_in_bash, complete_in_fish, complete_in_zsh])
def test_shells_complete_commands_flags_and_choices(unpacked, complete):
    for line, word in {
        "hotconf hist": "history",
        "hotconf placement ex": "explain",
        "hotconf placement explain --pla": "--placement",
        "hotconf run -c agent.yaml --log-f": "--log-format",
        "hotconf status -o j": "json",
        "hotconf completion fi": "fish",
    }.items():
        assert complete(unpacked, line) == [word], line


def test_the_bundle_runs_the_quick_start_in_an_otherwise_empty_root(bundle, tmp_path_factory):
    root = tmp_path_factory.mktemp("root")
    (root / "any: where").mkdir()
    run("tar", "--extract", "--file", bundle, "--directory", root / "any: where")
    program = [*inside(root), "/any: where/hotconf/bin/hotconf"]
    follow_quick_start(program, ROOT / "examples/quickstart", root / "start", seen_as="/start")


@pytest.mark.needs("kubectl")
def test_kubectl_finds_the_plugin_in_each_package(unpacked, bundle, tmp_path):
    run("tar", "--extract", "--file", bundle, "--directory", tmp_path)
    for folder in (unpacked / "usr/bin", tmp_path / "hotconf/bin"):
        env = {"PATH": str(folder), "KUBECONFIG": os.devnull}
        said = run(find_program("kubectl"), "hotconf", "version", env=env)
        assert said == hotconf("version").stdout


def test_the_bundle_leaves_a_check_to_the_hosts_libraries(bundle, tmp_path):
    run("tar", "--extract", "--file", bundle, "--directory", tmp_path)
    (tmp_path / "link").symlink_to("hotconf/bin/hotconf")
    script = "cat /proc/$PPID/comm /proc/self/maps >seen; cp /proc/$PPID/maps own"
    settings = "sources: [{file: app.yaml}]\noutputs: [{directory: out, check: [sh, -c, '%s']}]"
    replace_file(tmp_path / "app.yaml", "a: 1")
    run(
        tmp_path / "link",
        "run",
        "--once",
        "-c",
        replace_file(tmp_path / "agent.yaml", settings % script),
    )

    def libraries(maps):
        return set(re.findall(r"(?m)(/\S*)/lib[^/]*\.so[^/]*$", (tmp_path / maps).read_text()))

    assert (tmp_path / "seen").read_text().startswith("hotconf\n")
    assert libraries("own") == {f"{tmp_path}/hotconf/lib/hotconf"}
    assert libraries("seen") and not libraries("seen") & libraries("own")


def test_the_images_files_run_its_entry_point(bundle, tmp_path):
    run(ROOT / "deploy/bundle/image-root", bundle, tmp_path)
    containerfile = (ROOT / "deploy/Containerfile").read_text()
    entry_point = re.search(r'ENTRYPOINT \["(.*)"\]', containerfile)[1]
    assert run(*inside(tmp_path), entry_point, "version") == hotconf("version").stdout
    for link in ("configmap-reload", "bin/prometheus-config-reloader"):
        assert (tmp_path / link).samefile(f"{tmp_path}{entry_point}")
    assert re.search(r"USER (\d+:\d+)", containerfile)[1] in (tmp_path / "etc/passwd").read_text()
