"""examples/library as a project of its own, against an installed hotconf and a fetched one."""

import os
import re
import shutil
import socket

import pytest

from harness import ROOT, free_port, replace_file, wait_for
from harness.waiting import DEADLINE_S
from support.packages import BUILD, run, running


def build_example(folder, *options):
    project = shutil.copytree(ROOT / "examples/library", folder / "project")
    run("cmake", "-S", project, "-B", folder / "build", "-G", "Ninja", *options)
    run("cmake", "--build", folder / "build", "--parallel", "2")
    return folder / "build/greeter"


def try_greeter(greeter, folder):
    port, log = free_port(), folder / "log"
    first = (ROOT / "examples/library/greeter.yaml").read_text().replace("7007", str(port))
    file = replace_file(folder / "greeter.yaml", first)

    def greeting():
        with socket.create_connection(("127.0.0.1", port), DEADLINE_S) as connection:
            return connection.makefile().read()

    with running([greeter, file], log):
        wait_for(lambda: "generation 1 is in force" in log.read_text(), "the server")
        assert greeting() == "hello\n"
        replace_file(file, f"{{greeting: hi, repeat: 2, port: {port}}}")
        wait_for(lambda: "generation 2 is in force" in log.read_text(), "the subscriber")
        assert greeting() == "hi\nhi\n"
        replace_file(file, f"{{greeting: no, repeat: 11, port: {port}}}")
        wait_for(lambda: "above the maximum of 10" in log.read_text(), "the rejection")
        assert greeting() == "hi\nhi\n"


def precompiled_header(folder):
    """Much of an unoptimised build's time would go on parsing these again for each layer."""
    names = "algorithm chrono condition_variable deque filesystem functional map memory set thread"
    text = "".join(f"#include <{name}>\n" for name in [*names.split(), "nlohmann/json.hpp"])
    header = replace_file(folder / "common.h", text)
    # g++ ignores the result unless these two flags are those of the layers.
    run(os.environ.get("CXX", "c++"), "-std=c++20", "-Wpedantic", "-x", "c++-header", header)
    return header


def test_find_package(tmp_path):
    run("cmake", "--install", BUILD, "--prefix", tmp_path / "first", "--component", "library")
    prefix = (tmp_path / "first").rename(tmp_path / "moved")
    for file in prefix.rglob("*.cmake"):
        assert str(ROOT) not in file.read_text()
    try_greeter(build_example(tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}"), tmp_path)

    (archive,) = prefix.rglob("libhotconf.a")
    assert not re.search(r"hotconf::http::|CLI::|boost::", run("nm", "--demangle", archive))


@pytest.mark.needs("git")
def test_fetch_content(tmp_path):
    repository = tmp_path / "repository"
    shutil.copytree(ROOT, repository, ignore=shutil.ignore_patterns(".*", "build", "tests"))
    git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@example.org"]
    run(*git, "init", "--initial-branch", "main")
    run(*git, "add", ".")
    run(*git, "commit", "--no-gpg-sign", "--message", "All")
    greeter = build_example(
        tmp_path,
        f"-DHOTCONF_GIT_URL={repository.as_uri()}",
        f"-DCMAKE_CXX_FLAGS=-include {precompiled_header(tmp_path)}",
        *("-DCMAKE_UNITY_BUILD=ON", "-DCMAKE_UNITY_BUILD_BATCH_SIZE=0"),
        *(f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in ("Boost", "CLI11", "GTest")),
    )
    try_greeter(greeter, tmp_path)


def test_public_headers_include_only_each_other_and_the_standard_library():
    included = {
        name
        for header in (ROOT / "include/hotconf").iterdir()
        for name in re.findall(r"#include (\S+)", header.read_text())
    }
    assert '"hotconf/config.h"' in included
    assert [name for name in included if not re.fullmatch(r'<\w+>|"hotconf/\w+\.h"', name)] == []
