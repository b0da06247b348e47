"""The Vault source, against a real server."""

import json
import signal
import ssl
import threading
import time

import pytest

from harness import free_port, hotconf, replace_file, wait_for
from support.fleet import wait_rollout
from support.outputs import NO_GATHERING, mode_of, visible, wait_delivered, wait_files
from support.programs import Nginx, Postgres, fetch, wait_serving
from support.relay import wait_fault, wait_healthy
from support.stores import LONG, assert_nowhere

pytestmark = pytest.mark.needs("vault")
DELIVERED = {"outputs": [{"directory": "out", "gather": NO_GATHERING}], "stateDir": "state"}
needs_postgres = pytest.mark.needs("initdb", "pg_ctl", "psql")


class Database:
    """PostgreSQL, which takes the passwords that the engine at db/ makes."""

    def __init__(self, vault, postgres):
        self.vault, self.postgres = vault, postgres
        (postgres.data / "pg_hba.conf").write_text("host all test all trust\nhost all all all scram-sha-256\n")
        postgres.live.mkdir()
        postgres.start()
        vault.post("sys/mounts/db", type="database")
        url = f"postgresql://test@127.0.0.1:{postgres.port}/postgres?sslmode=disable"
        vault.post("db/config/pg", plugin_name="postgresql-database-plugin", connection_url=url, allowed_roles="*")

    def role(self, name, ttl="1h", max_ttl="1h"):
        create = """CREATE ROLE "{{name}}" LOGIN PASSWORD '{{password}}' VALID UNTIL '{{expiration}}'"""
        self.vault.post(f"db/roles/{name}", db_name="pg", creation_statements=create, default_ttl=ttl, max_ttl=max_ttl)
        return f"db/creds/{name}"

    def leases(self, path):
        return self.vault.listed(f"sys/leases/lookup/{path}")

    def admits(self, out):
        files = visible((out / "..data").resolve())
        return bool(files) and self.postgres.admits(files["username"], files["password"])


@pytest.fixture(scope="module")
def database(vault, tmp_path_factory):
    postgres = Postgres(tmp_path_factory.mktemp("postgres"))
    try:
        yield Database(vault, postgres)
    finally:
        postgres.close()


def agent_file(folder, source):
    replace_file(folder / "once.yaml", json.dumps({"sources": [source], **DELIVERED}, default=str))
    return folder / "once.yaml"


@pytest.mark.sanitize
def test_stored_secrets_of_both_versions_are_followed_and_never_shown(start_agent, vault, tmp_path):
    vault.post("secret/data/my%20app", data={"tls.key": "first-secret", "port": 5432, "more": {"on": True}})
    vault.post("kv/app", old="other-secret", ttl="1s")
    token = vault.token_file(tmp_path / "token", "secret/data/my app", "kv/app", no_default_policy=True)
    replace_file(tmp_path / "token", f"\ufeff{token}\r\n")
    sources = [vault.source(path, tokenFile="token") for path in ("/secret/my app/", "kv/app")]
    agent = start_agent({"sources": sources, **DELIVERED})
    of_kv1 = {"old": "other-secret", "ttl": "1s"}
    wait_files(tmp_path / "out", {"tls.key": "first-secret", "port": "5432", "more": '{"on":true}', **of_kv1})
    assert mode_of(tmp_path / "out/port") == 0o600
    assert "tls.key" in agent.get("/v1/tree")["tree"]

    vault.call("DELETE", "/v1/secret/data/my%20app")
    assert wait_fault(agent, "does not exist")["state"] == "missing"
    with vault.sealed():
        assert wait_fault(agent, "sealed")["state"] == "stale"
    assert visible(tmp_path / "out")["tls.key"] == "first-secret"
    vault.post("secret/data/my%20app", data={"tls.key": "second-secret"})
    wait_files(tmp_path / "out", {"tls.key": "second-secret", **of_kv1})

    vault.post("auth/token/revoke", token=token)
    wait_fault(agent, "revoked")
    assert_nowhere(agent, token, "first-secret", "second-secret", "other-secret")


def test_data_never_overwrites_a_stored_secret(vault, tmp_path):
    vault.post("kv/kept", a="1")
    vault.token_file(tmp_path / "token", "kv/kept")
    file = agent_file(tmp_path, vault.source("kv/kept", tokenFile="token", data={"a": "2"}))
    assert "would overwrite" in hotconf("check", "-c", file, code=1).stderr
    assert vault.call("GET", "/v1/kv/kept")["data"] == {"a": "1"}


def test_a_wrong_secret_id_does_not_lock_the_role_out(start_agent, vault, tmp_path):
    vault.post("kv/locked", a="1")
    role = vault.app_role(tmp_path / "right", "kv/locked") | {"secretIdFile": "id"}
    replace_file(tmp_path / "id", "a-wrong-secret-id")
    agent = start_agent({"sources": [vault.source("kv/locked", appRole=role)], **DELIVERED}, wait="live")
    agent.wait_status(lambda status: "secret ID is wrong" in str(status["sources"][0]["error"]))
    assert_nowhere(agent, "a-wrong-secret-id")
    (tmp_path / "right").rename(tmp_path / "id")
    wait_files(tmp_path / "out", {"a": "1"})


def test_a_pod_logs_in_with_its_service_account(start_agent, vault, plane, namespace, tmp_path):
    vault.post("kv/pod", a="1")
    vault.post("sys/auth/kubernetes", type="kubernetes")
    cluster = {"kubernetes_host": plane.url, "kubernetes_ca_cert": plane.ca.cert.read_text()}
    vault.post("auth/kubernetes/config", **cluster, token_reviewer_jwt=plane.token, disable_local_ca_jwt=True)
    bound = {"bound_service_account_names": "app", "bound_service_account_namespaces": namespace}
    vault.post("auth/kubernetes/role/app", **bound, token_policies=[vault.policy("kv/pod")])
    account = plane.service_account(namespace, "app")
    replace_file(tmp_path / "jwt", account.token)
    agent = start_agent({"sources": [vault.source("kv/pod", kubernetes={"role": "app", "tokenFile": "jwt"})], **DELIVERED})
    wait_files(tmp_path / "out", {"a": "1"})
    assert_nowhere(agent, account.token)


@needs_postgres
@pytest.mark.sanitize
def test_only_a_lost_lease_or_token_issues_anything_new(start_agent, vault, database, tmp_path):
    path, out = database.role("steady"), tmp_path / "out"
    role = vault.app_role(tmp_path / "id", path)
    agent = start_agent({"sources": [vault.source(path, appRole=role)], **DELIVERED})
    wait_delivered(agent)
    first, (lease,) = visible(out), database.leases(path)
    agent.signal(signal.SIGHUP)
    agent.cli("reload")
    with vault.sealed():
        wait_fault(agent, "sealed")
    agent.cli("reload", "--delivered")
    wait_healthy(agent, {})
    assert (visible(out), database.leases(path)) == (first, [lease])

    vault.post("sys/leases/revoke", lease_id=f"{path}/{lease}", sync=True)
    wait_for(lambda: database.admits(out), "credentials in place of the revoked ones")
    second, (accessor,) = visible(out), vault.tokens_of(role)
    vault.post("auth/token/revoke-accessor", accessor=accessor)
    wait_for(lambda: visible(out)["password"] != second["password"], "credentials of a new token")
    assert_nowhere(agent, first["password"], second["password"], lease, (tmp_path / "id").read_text().strip())
    agent.stop()
    assert database.admits(out)


@needs_postgres
@pytest.mark.parametrize("login", ["appRole", "token", "token that may revoke"])
def test_check_and_render_revoke_what_they_issue(vault, database, tmp_path, login):
    path = database.role(login.replace(" ", "-"))
    if login == "appRole":
        access = {"appRole": vault.app_role(tmp_path / "id", path)}
    else:
        vault.token_file(tmp_path / "token", path, *(["sys/leases/revoke"] if "revoke" in login else []))
        access = {"tokenFile": "token"}
    for command in ("check", "render"):
        assert "stays" not in hotconf(command, "-c", agent_file(tmp_path, vault.source(path, **access))).stderr
    wait_for(lambda: not database.leases(path), "the leases to end")
    assert login != "appRole" or not vault.tokens_of(access["appRole"])


def test_check_revokes_a_certificate_or_says_that_it_cannot(vault, tmp_path):
    file = agent_file(tmp_path, vault.source("pki/issue/web", tokenFile="token", data={"common_name": "a", "ttl": "1h"}))
    vault.token_file(tmp_path / "token", "pki/issue/web")
    assert "stays until it expires: pki/revoke" in hotconf("check", "-c", file).stderr
    assert not vault.listed("pki/certs/revoked")
    vault.token_file(tmp_path / "token", "pki/issue/web", "pki/revoke")
    assert "stays" not in hotconf("check", "-c", file).stderr
    assert len(vault.listed("pki/certs/revoked")) == 1


@needs_postgres
def test_a_static_role_changes_only_when_it_is_rotated(start_agent, vault, database, tmp_path):
    database.postgres.query("CREATE ROLE fixed LOGIN")
    vault.post("db/static-roles/fixed", db_name="pg", username="fixed", rotation_period="1h")
    vault.token_file(tmp_path / "token", "db/static-creds/fixed")
    start_agent({"sources": [vault.source("db/static-creds/fixed", tokenFile="token")], **DELIVERED})
    vault.post("db/rotate-role/fixed")
    wait_for(lambda: database.admits(tmp_path / "out"), "the rotated password")
    assert "ttl" not in visible(tmp_path / "out")


class Tries(threading.Thread):
    """Makes an attempt again and again within `with`, and notes each result."""

    def __init__(self, attempt):
        super().__init__()
        self.attempt, self.results, self.over = attempt, [], threading.Event()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *exc):
        self.over.set()
        self.join()

    def run(self):
        while not self.over.wait(0.1):
            try:
                self.results.append(self.attempt())
            except (OSError, KeyError) as error:
                self.results.append(repr(error))


def follow(file, changes, at_least):
    """Until `file` has changed that often, and that many seconds have passed. Returns its contents."""
    seen, end = set(), time.monotonic() + at_least

    def enough():
        seen.add(file.read_text())
        return len(seen) > changes and time.monotonic() > end

    wait_for(enough, f"{file.name} to be replaced", timeout=at_least + 120)
    return seen


@needs_postgres
@pytest.mark.needs("nginx")
def test_nginx_and_a_database_client_are_never_left_with_a_secret_that_has_ended(start_agent, vault, database, tmp_path):
    """Both at once, since each takes as long as its secrets last."""
    life, span = (30, 180) if LONG else (10, 0)
    path = database.role("brief", ttl=life - 2, max_ttl=life + 2)
    role = vault.app_role(tmp_path / "id", path, token_ttl=life - 2, token_max_ttl=2 * life)
    client = start_agent({"sources": [vault.source(path, appRole=role, interval="1m")], **DELIVERED})

    nginx, live, port = Nginx(tmp_path / "nginx"), tmp_path / "nginx/conf.d", free_port()
    site = f"listen 127.0.0.1:{port} ssl; ssl_certificate {live}/certificate; ssl_certificate_key {live}/private_key;"
    replace_file(tmp_path / "site/app.conf", f"server {{ {site} return 200 secure; }}")
    vault.token_file(tmp_path / "token", "pki/issue/web", ttl=life - 2)
    data = {"common_name": "web", "ip_sans": "127.0.0.1", "ttl": life}
    sources = [{"directory": "site"}, vault.source("pki/issue/web", tokenFile="token", data=data, interval="1m")]
    notify = {"signal": "HUP", "pidFile": nginx.folder / "nginx.pid"}
    server = start_agent({"sources": sources, "outputs": [{"directory": live, "check": [*nginx.command, "-t"], "notify": notify}]})
    trust = ssl.create_default_context(cadata=vault.authority)

    wait_delivered(client)
    wait_for((live / "app.conf").exists, "nginx's files")
    with nginx.running():
        wait_serving(port, "secure", trust)
        with Tries(lambda: fetch(port, tls=trust)) as handshakes, Tries(lambda: database.admits(tmp_path / "out")) as logins:
            keys = follow(live / "private_key", 2, span)
            client.wait_status(lambda status: status["generation"] >= 3)
            wait_delivered(client)
            count = len(logins.results)
            wait_for(lambda: len(logins.results) > count + 1, "a login after the second replacement")
    print(f"{len(handshakes.results)} handshakes on {len(keys)} certificates; {len(logins.results)} logins on {client.generation()} leases")
    assert set(handshakes.results) == {"secure"}
    assert set(logins.results) == {True}
    assert_nowhere(client, visible(tmp_path / "out")["password"])
    assert_nowhere(server, *(key.splitlines()[1] for key in keys))


@pytest.mark.parametrize("persist", [False, True])
def test_a_rollback_takes_back_stored_secrets_and_not_issued_ones(start_agent, vault, tmp_path, persist):
    out, stored = tmp_path / "out", f"kv/pinned{persist}"
    vault.post(stored, a="good")
    vault.token_file(tmp_path / "token", "pki/issue/web", stored)
    issued = vault.source("pki/issue/web", tokenFile="token", data={"common_name": "a", "ttl": "6s"})
    sources = [issued, vault.source(stored, tokenFile="token")]
    agent = start_agent({"sources": sources, "persistSecrets": persist, **DELIVERED})
    wait_delivered(agent)
    seen = set()

    def wait_new_certificate():
        seen.add((out / "certificate").read_text())
        wait_for(lambda: (out / "certificate").read_text() not in seen, "a new certificate")

    wait_new_certificate()
    vault.post(stored, a="bad")
    wait_for(lambda: (out / "a").read_text() == "bad", "the bad edit")
    agent.cli("rollback", 1)
    wait_delivered(agent)
    assert (out / "a").read_text() == "good"
    assert (out / "certificate").read_text() not in seen
    wait_new_certificate()
    status = agent.get("/v1/status")
    assert not status["pin"]["overtaken"]
    assert [source["objects"][0]["state"] for source in status["sources"]] == ["inForce", "pinned"]
    if persist:
        with vault.sealed():
            agent.restart()
            wait_delivered(agent)
            assert (out / "certificate").read_text() not in seen
            assert "may have ended" in agent.cli("status").stdout
    else:
        vault.post(stored, a="good")
        agent.restart()
    wait_new_certificate()
    wait_healthy(agent, {})
    assert (out / "a").read_text() == "good"


@needs_postgres
@pytest.mark.parametrize("obstacle", ["check", "notify", "manual", "other settings"])
def test_an_earlier_lease_is_renewed_for_as_long_as_a_program_has_it(start_agent, vault, database, tmp_path, obstacle):
    path = database.role("kept-" + obstacle.replace(" ", "-"), ttl=4)
    vault.token_file(tmp_path / "token", path, ttl=4)
    gate = ["test", "!", "-e", tmp_path / "stuck"]
    gates = {"manual": {}, "notify": {"notify": {"exec": gate}}}.get(obstacle, {"check": gate})
    source = vault.source(path, tokenFile="token") | ({"trigger": "manual"} if obstacle == "manual" else {})
    settings = {"sources": [source], "outputs": [{"directory": "out", "gather": NO_GATHERING, **gates}]}
    agent = start_agent(settings)
    wait_delivered(agent)
    first, (lease,) = visible(tmp_path / "out"), database.leases(path)

    (tmp_path / "stuck").touch()
    if obstacle == "other settings":
        source["vault"]["timeout"] = "9s"
        settings["outputs"][0]["check"] = [*gate, "-a", "x"]
        agent.configure(settings)
        agent.cli("reload", code=1)
    else:
        vault.token_file(tmp_path / "token", path, ttl=60)
    wait_for(lambda: len(database.leases(path)) == 2, "a successor")
    ends = set()

    def renewed_past_its_term():
        ends.add(vault.post("sys/leases/lookup", lease_id=f"{path}/{lease}")["data"]["expire_time"])
        return len(ends) > 4

    wait_for(renewed_past_its_term, "four more renewals")
    assert database.postgres.admits(first["username"], first["password"])
    if obstacle == "manual":
        vault.post("sys/leases/revoke", lease_id=f"{path}/{lease}", sync=True)
        agent.wait_status(lambda status: status["degraded"] and "earlier secret has ended" in str(status["problems"]))
    (tmp_path / "stuck").unlink()
    agent.cli("reload")
    wait_delivered(agent)
    wait_healthy(agent, {})
    if obstacle == "notify":
        wait_for(lambda: lease not in database.leases(path), "the earlier lease to expire")


def test_a_rejected_edit_does_not_hold_up_an_issued_secret(start_agent, vault, tmp_path):
    out, app = tmp_path / "out", replace_file(tmp_path / "app.yaml", "a: good")
    vault.token_file(tmp_path / "token", "pki/issue/web")
    issued = vault.source("pki/issue/web", tokenFile="token", data={"common_name": "a", "ttl": "6s"})
    agent = start_agent({"sources": [{"file": app}, issued], "persistSecrets": True, **DELIVERED})
    wait_delivered(agent)
    replace_file(app, "a: [")
    agent.wait_status(lambda status: status["lastError"])
    follow(out / "certificate", 1, 0)
    assert agent.status()["lastError"] and (out / "a").read_text() == "good"
    agent.stop()
    saved = (out / "certificate").read_text()
    agent.start()
    wait_delivered(agent)
    assert (out / "certificate").read_text() != saved


@needs_postgres
def test_check_commands_and_rendered_files_get_credentials_that_work(vault, database, tmp_path):
    path = database.role("lent")
    source = vault.source(path, appRole=vault.app_role(tmp_path / "id", path))
    log_in = f'PGPASSWORD=$(cat "$HOTCONF_DIR/password") psql -h 127.0.0.1 -p {database.postgres.port} -U "$(cat "$HOTCONF_DIR/username")" -c "" postgres'
    output = {"directory": "out", "check": ["sh", "-c", log_in]}
    file = replace_file(tmp_path / "once.yaml", json.dumps({"sources": [source], "outputs": [output]}, default=str))
    hotconf("check", "-c", file, "--exec")
    hotconf("render", "-c", file, "--out", tmp_path / "out", code=1)
    wait_for(lambda: not database.leases(path), "the leases to end")
    assert "is not renewed" in hotconf("render", "-c", file, "--out", tmp_path / "files").stderr
    files = visible(tmp_path / "files")
    assert database.postgres.admits(files["username"], files["password"])


def test_a_new_version_of_a_stored_secret_waits_for_its_wave(start_agent, vault, plane, namespace, tmp_path):
    vault.post("secret/data/paced", data={"a": "first"})
    vault.token_file(tmp_path / "token", "secret/data/paced")
    source = vault.source("secret/paced", tokenFile="token") | {"rollout": {"waves": [{"after": "1h"}]}}
    agent = start_agent({"kubernetes": {**plane.settings(namespace), "nodeName": "a"}, "sources": [source], **DELIVERED})
    wait_delivered(agent)
    vault.post("secret/data/paced", data={"a": "second"})
    wait_rollout(agent, "waiting")
    assert visible(tmp_path / "out") == {"a": "first"}


@needs_postgres
@pytest.mark.parametrize("obstacle", ["hold", "saved hold", "check"])
def test_a_lease_from_before_a_restart_is_said_not_to_be_renewed(start_agent, vault, database, tmp_path, obstacle):
    path = database.role("orphan-" + obstacle.replace(" ", "-"))
    vault.token_file(tmp_path / "token", path)
    replace_file(tmp_path / "schema.yaml", json.dumps({"patterns": {"*": {"type": "string", "reloadable": obstacle == "check"}}}))
    output = {"directory": "out", "check": ["test", "!", "-e", "stuck"]}
    saved = {"stateDir": "state", "persistSecrets": obstacle == "saved hold"}
    agent = start_agent({"schema": "schema.yaml", "sources": [vault.source(path, tokenFile="token")], "outputs": [output], **saved})
    wait_delivered(agent)
    agent.stop()
    if obstacle == "check":
        (tmp_path / "stuck").touch()
    agent.start()
    wait_for(lambda: obstacle != "check" or agent.status()["outputs"][0]["state"] == "refused", "the check")
    status = agent.wait_status(lambda status: "not renewed" in str(status["problems"]))
    assert status["degraded"] and str(status["problems"]).count("not renewed") == 1
    (tmp_path / "stuck").unlink(missing_ok=True)
    agent.cli("reload" if obstacle == "check" else "release")
    wait_delivered(agent)
    wait_healthy(agent, {})
    assert database.admits(tmp_path / "out")
