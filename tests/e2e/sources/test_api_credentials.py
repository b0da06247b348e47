"""The forms of a kubeconfig, and credentials that change under a running agent."""

import base64
import json
import shutil

import pytest
import yaml

from harness import Authority, replace_file, wait_for
from support.relay import QUICK, Relay, wait_fault, wait_healthy

SOURCES = [{"configMap": {"name": "app"}}]
READ = [{"resources": ["configmaps"], "verbs": ["list", "watch"]}]
V1 = "client.authentication.k8s.io/v1"


def inline(path):
    return base64.b64encode(path.read_bytes()).decode()


def plugin(folder, **status):
    """A credential plugin, named relative to the kubeconfig, that prints what is beside it."""
    credential = {"apiVersion": V1, "kind": "ExecCredential", "status": status}
    replace_file(folder / "credential.json", json.dumps(credential))
    if not (folder / "login").exists():
        (folder / "login").write_text('#!/bin/sh\nexec cat "$FOLDER/$1"\n')
        (folder / "login").chmod(0o700)
    env = [{"name": "FOLDER", "value": str(folder)}]
    return {"apiVersion": V1, "command": "./login", "args": ["credential.json"], "env": env}


@pytest.fixture(autouse=True)
def _app(plane, namespace):
    plane.config_map(namespace, "app", {"a": "1"})


@pytest.fixture
def relay(plane):
    with Relay(plane.ports["apiserver"]) as started:
        yield started


@pytest.fixture
def sign_in(plane, namespace, start_agent, tmp_path):
    def start(user, cluster=None, wait="ready"):
        plane.write_kubeconfig(tmp_path / "kubeconfig", user, namespace, **(cluster or {}))
        kubernetes = {"kubeconfig": "kubeconfig", **QUICK}
        return start_agent({"kubernetes": kubernetes, "sources": SOURCES}, wait)

    return start


def test_each_way_to_name_a_user(plane, sign_in, tmp_path):
    pair = plane.ca.issue_client("operator", "/CN=operator/O=system:masters")
    (tmp_path / "token").write_text(f"{plane.token}\r\n")
    pem = {"clientCertificateData": pair.cert.read_text(), "clientKeyData": pair.key.read_text()}
    for user in (
        {"tokenFile": "token"},
        {"client-certificate": str(pair.cert), "client-key": str(pair.key)},
        {"client-certificate-data": inline(pair.cert), "client-key-data": inline(pair.key)},
        {"exec": plugin(tmp_path, **pem)},
    ):
        assert sign_in(user).values()["a"] == "1"


def test_each_way_to_trust_a_server(plane, sign_in):
    for cluster in (
        {"certificate-authority": "", "certificate-authority-data": inline(plane.ca.cert)},
        {"certificate-authority": "", "insecure-skip-tls-verify": True},
        {"tls-server-name": "localhost"},
    ):
        assert sign_in({"token": plane.token}, cluster).values()["a"] == "1"


@pytest.mark.parametrize(
    ("user", "cluster", "saying"),
    [
        ({}, {"tls-server-name": "another.invalid"}, "another.invalid"),
        ({}, {"certificate-authority": ""}, "TLS failed"),
        ({"token": "canary"}, {}, "401"),
        ({"as": "nobody"}, {}, "nobody"),
    ],
)
def test_a_refusal_is_explained(plane, sign_in, user, cluster, saying):
    agent = sign_in({"token": plane.token, **user}, cluster, wait="live")
    status = agent.wait_status(lambda status: saying in str(status["sources"]))
    assert not agent.ready()
    assert "canary" not in agent.log_text() + str(status)


def test_a_proxy_with_a_password(plane, sign_in):
    with Relay(plane.ports["apiserver"], proxy=True) as proxy:
        cluster = {"proxy-url": f"http://ann:pw@{proxy.address}", "tls-server-name": "localhost"}
        assert sign_in({"token": plane.token}, cluster).values()["a"] == "1"
        assert proxy.tunnels[0].startswith(f"CONNECT {plane.address} ")
        assert base64.b64encode(b"ann:pw").decode() in proxy.tunnels[0]


def test_a_list_in_the_variable(plane, namespace, start_agent, tmp_path):
    context = {"cluster": "test", "user": "test", "namespace": namespace}
    first = {"current-context": "mine", "contexts": [{"name": "mine", "context": context}]}
    (tmp_path / "first").write_text(yaml.safe_dump(first))
    env = {"KUBECONFIG": f"{tmp_path}/first:{tmp_path}/absent:{plane.kubeconfig}"}
    assert start_agent({"sources": SOURCES}, env=env).values()["a"] == "1"


@pytest.mark.parametrize("kind", ["tokenFile", "exec", "token"])
def test_a_rotated_token_is_taken_up(plane, namespace, sign_in, relay, tmp_path, kind):
    old, new = (plane.service_account(namespace, name, READ) for name in ("old", "new"))
    cluster = {"server": f"https://{relay.address}"}

    def issue(token):
        replace_file(tmp_path / "token", token)
        forms = {"tokenFile": "token", "token": token}
        if kind == "exec":  # It has expired by the next request.
            forms[kind] = plugin(tmp_path, token=token, expirationTimestamp="2000-01-01T00:00:00Z")
        return {kind: forms[kind]}

    agent = sign_in(issue(old.token), cluster)
    user = issue(new.token)
    plane.write_kubeconfig(tmp_path / "kubeconfig", user, namespace, **cluster)
    plane.delete(old.role)
    plane.delete(f"/api/v1/namespaces/{namespace}/serviceaccounts/old")
    path = f"/api/v1/namespaces/{namespace}/configmaps"
    wait_for(lambda: plane.request("GET", path, token=old.token)[0] != 200, "the revocation")
    relay.silence()
    plane.config_map(namespace, "app", {"a": "2"})
    relay.restore()
    relay.cut()
    wait_healthy(agent, {"a": "2"})


def test_the_ca_file_is_read_again(plane, namespace, sign_in, relay, tmp_path):
    shutil.copy(plane.ca.cert, tmp_path / "ca.crt")
    cluster = {"server": f"https://{relay.address}", "certificate-authority": "ca.crt"}
    agent = sign_in({"token": plane.token}, cluster)
    replace_file(tmp_path / "ca.crt", Authority(tmp_path / "other", "other").cert.read_text())
    relay.cut()
    wait_fault(agent, "TLS failed")
    plane.config_map(namespace, "app", {"a": "2"})
    replace_file(tmp_path / "ca.crt", plane.ca.cert.read_text())
    wait_healthy(agent, {"a": "2"})
