"""The volumes, configuration files and web settings that the original reloaders start with."""

import base64
import gzip

import pytest
import yaml

from harness import Client, free_address, hotconf, replace_file, swap_volume, wait_for
from harness.client import answers
from support.drop_ins import series, wait_sample
from support.outputs import Hook, wait_delivered

RELOADER = "prometheus-config-reloader"
SUCCESSFUL = "reloader_last_reload_successful"
SESAME = "$2b$04$5hbmydMpl/Pjx5lqB08.cOl1YaFetKSNy/oHIwlT2kxY46.o0qiBm"  # bcrypt of "sesame"


@pytest.fixture
def hook():
    with Hook() as listening:
        yield listening


def copy_once(file, copy, code=0, **env):
    flags = (f"--config-file={file}", f"--config-envsubst-file={copy}", "--watch-interval=0")
    return hotconf(RELOADER, *flags, code=code, env=env)


@pytest.mark.parametrize("name", ["p.yaml", "p.yaml.gz", ".p.yaml", "p[1].tmp"])
@pytest.mark.parametrize("pack", [gzip.compress, bytes], ids=["packed", "plain"])
def test_the_config_file_is_told_by_its_bytes(tmp_path, name, pack):
    file = replace_file(tmp_path / "in" / name, pack(b"a: $(SET)\nb: $(hostname) $(1) $(EMPTY)."))
    done = copy_once(file, tmp_path / "out/p.yaml", SET="1", EMPTY="")
    assert (tmp_path / "out/p.yaml").read_text() == "a: 1\nb: $(hostname) $(1) ."
    assert "line 2 uses" in done.stderr


def test_a_config_file_that_is_not_there_stops_the_start(tmp_path):
    volume = swap_volume(tmp_path / "in", {"other.yaml": "1"})
    assert "does not exist" in copy_once(volume / "p.yaml", tmp_path / "out/p.yaml", code=1).stderr


def test_the_copy_may_lie_beside_its_source_but_not_replace_it(start, hook, tmp_path):
    file, copy = replace_file(tmp_path / "etc/p.tmpl", "$(A) 1"), tmp_path / "etc/p.yaml"
    assert "is the file of a source" in copy_once(file, file, code=1, A="a").stderr
    flags = (f"--config-file={file}", f"--config-envsubst-file={copy}", "--delay-interval=0s")
    agent = start(RELOADER, *flags, f"--watched-dir={copy.parent}", f"--reload-url={hook.url}", A="a")
    hook.wait_calls(1)
    file.write_text("$(A) 2")
    hook.wait_calls(2)
    agent.cli("reload", "--delivered")
    assert (copy.read_text(), len(hook.calls)) == ("a 2", 2)


def test_an_edit_of_several_files_brings_one_reload_after_the_copy(start, hook, tmp_path):
    volume = swap_volume(tmp_path / "config", {"a.yaml": "0", "page.tmpl": "0"})
    rules, copy = swap_volume(tmp_path / "rules", {"r": "0"}), tmp_path / "out/a.yaml"
    agent = start(
        RELOADER,
        *(f"--config-file={volume}/a.yaml", f"--config-envsubst-file={copy}"),
        *(f"--watched-dir={volume}", f"--watched-dir={rules}", f"--reload-url={hook.url}"),
    )
    hook.wait_calls(1)
    for calls, (config, page, rule) in enumerate(["100", "210", "220", "331"], start=2):
        swap_volume(rules, {"r": rule})
        swap_volume(volume, {"a.yaml": config, "page.tmpl": page})
        hook.wait_calls(calls)
        assert copy.read_text() == config
        agent.cli("reload", "--delivered")
        assert len(hook.calls) == calls


@pytest.mark.parametrize("files", [{"p.gz": gzip.compress(b"2")[:-3]}, {}], ids=["cut", "gone"])
def test_the_metrics_fail_while_a_change_cannot_be_copied(start, hook, tmp_path, files):
    volume = swap_volume(tmp_path / "in", {"p.gz": gzip.compress(b"$(UNSET)")})
    address, copy = free_address(), tmp_path / "out/p.yaml"
    flags = (f"--config-file={volume}/p.gz", f"--config-envsubst-file={copy}")
    start(RELOADER, *flags, f"--reload-url={hook.url}", f"--listen-address={address}")
    wait_sample(address, SUCCESSFUL, 1)
    assert series(address)["reloader_config_environment_variable_expansion_errors"] == 1
    assert series(address)["reloader_config_apply_operations_failed_total"] == 0
    swap_volume(volume, files)
    wait_sample(address, SUCCESSFUL, 0)
    assert series(address)["reloader_config_apply_operations_failed_total"] > 0
    assert copy.read_text() == "$(UNSET)"
    swap_volume(volume, {"p.gz": gzip.compress(b"3")})
    wait_for(lambda: copy.read_text() == "3", "the copy")
    wait_sample(address, SUCCESSFUL, 1)


def test_every_file_of_a_folder_counts_and_none_is_an_obstacle(start, hook, tmp_path):
    folder, lone = tmp_path / "in", replace_file(tmp_path / "lone.yaml", "1")
    folder.mkdir()
    (folder / "loop").symlink_to("loop")
    (folder / "up").symlink_to(".")
    with (folder / "large.db").open("wb") as large:
        large.truncate(1 << 30)
    flags = (f"--watched-dir={folder}", f"--watched-dir={lone}", "--delay-interval=0s")
    agent = start(RELOADER, *flags, f"--reload-url={hook.url}")
    hook.wait_calls(1)
    for file in (folder / ".env", folder / "a.bak", folder / "large.db", lone):
        calls = len(hook.calls)
        with file.open("a") as out:
            out.write("more")
        hook.wait_calls(calls + 1)
        wait_delivered(agent)
    assert not agent.status()["degraded"]


@pytest.fixture
def serve(start, hook, tmp_path):
    """serve(text) starts a reloader with that web configuration. Returns it and its address."""

    def run(text):
        address, web = free_address(), replace_file(tmp_path / "web/web.yaml", text)
        flags = (f"--watched-dir={swap_volume(tmp_path / 'in', {})}", f"--reload-url={hook.url}")
        agent = start(RELOADER, *flags, f"--listen-address={address}", f"--web-config-file={web}")
        return agent, address

    return run


@pytest.mark.parametrize(
    "text", ["# none\n", "\ufeff{}\r\n", "http_server_config: {http2: false}", "tls_server_config:"]
)
def test_a_web_configuration_without_a_certificate_leaves_plain_http(serve, text):
    agent, address = serve(text)
    assert answers(address, "/healthz")
    assert ("is ignored" in agent.log_text()) == ("http2" in text)


@pytest.mark.parametrize("inline", [False, True])
def test_the_web_configurations_certificate_is_served(serve, ca, tmp_path, inline):
    tls = {"client_auth_type": "VerifyClientCertIfGiven", "min_version": "TLS12"}
    for name, file in (("cert", ca.server.cert), ("key", ca.server.key)):
        replace_file(tmp_path / "web" / file.name, file.read_text())
        tls |= {name: file.read_text()} if inline else {f"{name}_file": file.name}
    _, address = serve(yaml.safe_dump({"tls_server_config": tls}))
    for path in ("/healthz", "/metrics"):
        assert answers(address, path, ca.client_context())
        assert not answers(address, path)


def test_the_web_configuration_can_ask_for_a_clients_certificate(serve, ca):
    tls = {"cert_file": ca.server.cert, "key_file": ca.server.key, "client_ca_file": ca.cert}
    tls = {name: str(file) for name, file in tls.items()}
    tls["client_auth_type"] = "RequireAndVerifyClientCert"
    _, address = serve(yaml.safe_dump({"tls_server_config": tls}))
    assert answers(address, "/metrics", ca.client_context(ca.client))
    assert not answers(address, "/metrics", ca.client_context())


def test_the_web_configurations_passwords_are_asked_for(serve, tmp_path):
    def status(login):
        token = base64.b64encode(login.encode()).decode()
        with Client(address) as client:
            return client.get("/metrics", {"Authorization": f"Basic {token}"} if login else {}).status

    _, address = serve(f"basic_auth_users: {{ann: '{SESAME}', plain: sesame}}")
    logins = ["ann:sesame", "", "ann:wrong", "bob:sesame", "plain:sesame", "ann", "ann:sesame"]
    assert [status(login) for login in logins] == [200, 401, 401, 401, 401, 401, 200]
    replace_file(tmp_path / "web/web.yaml", f"basic_auth_users: {{bob: '{SESAME}'}}")
    assert (status("ann:sesame"), status("bob:sesame")) == (401, 200)
