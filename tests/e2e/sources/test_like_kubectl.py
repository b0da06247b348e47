"""Given the same files and variables, hotconf goes where the real kubectl goes, as the same user."""

import base64
import json
import os
import pty
import re
import shutil
import subprocess

import pytest

from harness import find_program, hotconf_binary, replace_file, wait_for
from harness.waiting import DEADLINE_S
from support.witness import NAME, witnessing

pytestmark = pytest.mark.needs("kubectl", "unshare", "mount")

CA = "certificate-authority: <dir>/ca.crt"
PAIR = "client-certificate: <dir>/client.crt, client-key: <dir>/client.key"
V1 = "client.authentication.k8s.io/v1"
JWT = ".".join(
    base64.urlsafe_b64encode(part).decode().rstrip("=") for part in (b"{}", b'{"exp":9999999999}', b"x")
)
OIDC = (
    "auth-provider: {name: oidc, config: "
    f"{{idp-issuer-url: 'https://idp.invalid', client-id: c, id-token: {JWT}}}}}"
)
ISSUED = {"apiVersion": V1, "kind": "ExecCredential", "status": {"token": "issued"}}
PRINT = f"echo '{json.dumps(ISSUED)}'"
POD = {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": "<pod>"}
OWN = {"server": "pod", "auth": "Bearer account", "namespace": "ci"}
FAILS = None


def plugin(mode="Never"):
    return f"exec: {{apiVersion: {V1}, command: ./login, interactiveMode: {mode}}}"


def config(user="token: t", server="https://127.0.0.1:<a>", cluster=CA, ns="prod", name="c"):
    return f"""apiVersion: v1
kind: Config
current-context: {name}
contexts: [{{name: {name}, context: {{cluster: {name}, user: {name}, namespace: '{ns}'}}}}]
clusters: [{{name: {name}, cluster: {{server: '{server}', {cluster}}}}}]
users: [{{name: {name}, user: {{{user}}}}}]
"""


def one(text, **env):
    return {"k": text}, {"KUBECONFIG": "k", **env}


def far(server=f"https://{NAME}:6443", cluster=CA, **env):
    """A server that only a proxy can reach, so that going directly fails."""
    return one(config(server=server, cluster=cluster), **env)


def exempt(names, **env):
    return far(HTTPS_PROXY="http://127.0.0.1:<p>", NO_PROXY=names, **env)


A, B = config(), config("token: other", "https://127.0.0.1:<b>", ns="staging")
D = config("token: other", "https://127.0.0.1:<b>", ns="staging", name="d")
HOME = ".kube/config"
VIA_P = {"proxy": "p", "target": f"{NAME}:6443", "auth": "Bearer t"}
BASIC = "Basic " + base64.b64encode(b"ann:pw").decode()

# Files, variables and any flags; and what the server must see.
CASES = {
    "home": (({HOME: A}, {}), {"server": "a", "namespace": "prod", "auth": "Bearer t"}),
    "nothing": (({}, {}), FAILS),
    "variable before home": (({HOME: A, "k": B}, {"KUBECONFIG": "k"}), {"server": "b"}),
    "empty variable": (({HOME: A}, {"KUBECONFIG": ""}), {"server": "a"}),
    "variable of only a colon": (({HOME: A}, {"KUBECONFIG": ":"}), FAILS),
    "missing file hides home": (({HOME: A}, {"KUBECONFIG": "absent"}), FAILS),
    "flag before variable": (({"k": A, "l": B}, {"KUBECONFIG": "k"}, "--kubeconfig=l"), {"server": "b"}),
    "flag is no list": (({"k": A, "l": B}, {}, "--kubeconfig=k:l"), FAILS),
    "first name wins": (({"k": A, "l": B}, {"KUBECONFIG": "l:k"}), {"server": "b", "namespace": "staging"}),
    "gaps in a list": (({"k": A, "e": ""}, {"KUBECONFIG": ":absent:e:k:k:"}), {"server": "a"}),
    "broken file in a list": (({"k": A, "l": "{"}, {"KUBECONFIG": "k:l"}), FAILS),
    "folder in a list": (({"k": A, "d/x": ""}, {"KUBECONFIG": "k:d"}), FAILS),
    "other kind in a list": (({"k": A, "l": "{apiVersion: v1, kind: Secret}"}, {"KUBECONFIG": "k:l"}), FAILS),
    "current context from another file": (
        ({"k": A, "l": D, "c": "current-context: d"}, {"KUBECONFIG": "c:k:l"}), {"server": "b"}),
    "users are not merged": (
        ({"k": A, "u": f"users: [{{name: c, user: {{{PAIR}}}}}]"}, {"KUBECONFIG": "u:k"}),
        {"auth": None, "certificate": "test-client"}),
    "context flag": (({"k": A, "l": D}, {"KUBECONFIG": "k:l"}, "--context=d"), {"namespace": "staging"}),
    "unknown context flag": ((*one(A), "--context=x"), FAILS),
    "namespace flag": ((*one(A), "--namespace=x"), {"namespace": "x"}),
    "no namespace": (one(config(ns=""), POD_NAMESPACE="x"), {"namespace": "default"}),
    "paths start at their file": (
        ({"d/k": config("tokenFile: t", cluster="certificate-authority: ../ca.crt"), "d/t": "near\n", "t": "far"},
         {"KUBECONFIG": "d/k"}), {"auth": "Bearer near"}),
    "BOM and CRLF": (one("\ufeff" + A.replace("\n", "\r\n")), {"server": "a"}),
    "key given twice": (one(config("token: first, token: last")), {"auth": "Bearer last"}),
    "two files pasted together": (one(A + D), {"server": "b"}),
    "second document": (one(f"{A}---\n{D}"), {"server": "a"}),
    "name given twice": (one(A.replace("users: [", "users: [{name: c, user: {token: x}}, ")), FAILS),
    "unknown fields": (one(config("token: t, Token: x, colour: red")), {"auth": "Bearer t"}),

    "pod": (({}, POD), OWN),
    "pod: variable": (one(A, **POD), {"server": "a", "namespace": "prod", "auth": "Bearer t"}),
    "pod: home": (({HOME: A}, POD), {"server": "a", "namespace": "prod"}),
    "pod: flag": (({"k": A}, POD, "--kubeconfig=k"), {"server": "a", "namespace": "prod"}),
    "pod: context without namespace": (one(config(ns=""), **POD), {"server": "a", "namespace": "ci"}),
    "pod: context names default": (one(config(ns="default"), **POD), {"namespace": "default"}),
    "pod: its own variable": (({}, {**POD, "POD_NAMESPACE": "x"}), {**OWN, "namespace": "x"}),
    "pod: context before its variable": (one(A, **POD, POD_NAMESPACE="x"), {"namespace": "prod"}),
    "pod: missing file": (({}, {**POD, "KUBECONFIG": "absent"}), OWN),
    "pod: empty file": (one("", **POD), OWN),
    "pod: no current context": (one(A.replace("current-context: c", ""), **POD), OWN),
    "pod: context of only a namespace": (
        one("{current-context: c, contexts: [{name: c, context: {namespace: x}}]}", **POD),
        {**OWN, "namespace": "x"}),
    "pod: unknown current context": (one("current-context: x", **POD), FAILS),
    "pod: broken file": (one("{", **POD), FAILS),
    "pod: missing flag file": (({}, POD, "--kubeconfig=absent"), FAILS),
    "pod: unknown context flag": (({}, POD, "--context=x"), FAILS),
    "pod: no variables": (one(config(ns=""), KUBERNETES_SERVICE_HOST=""), {"namespace": "default"}),

    "server with a path": (one(config(server="https://127.0.0.1:<a>/k8s//c-1/?x=y")), {"prefix": "/k8s/c-1"}),
    "scheme in capitals": (one(config(server="HTTPS://127.0.0.1:<a>")), {"auth": "Bearer t"}),
    "no scheme": (one(config(server="127.0.0.1:<plain>")), {"server": "plain", "auth": None}),
    "http: token": (one(config(server="http://127.0.0.1:<plain>")), {"auth": None}),
    "http: password": (one(config("username: a, password: b", "http://127.0.0.1:<plain>")), {"auth": None}),
    "http: plugin": (one(config(plugin(), "http://127.0.0.1:<plain>")), {"auth": None}),
    "http: missing token file": (one(config("tokenFile: absent", "http://127.0.0.1:<plain>")), {"auth": None}),
    "http: impersonation": (one(config("as: ann", "http://127.0.0.1:<plain>")), {"impersonates": ["user=ann"]}),
    "http: unknown user": (
        one(config(server="http://127.0.0.1:<plain>").replace("user: c,", "user: x,")), {"auth": None}),

    "untrusted": (one(config(cluster="")), FAILS),
    "authority from the environment": (one(config(cluster=""), SSL_CERT_FILE="ca.crt"), {"server": "a"}),
    "skip verify: yes": (one(config(cluster="insecure-skip-tls-verify: yes")), {"server": "a"}),
    "skip verify: off": (one(config(cluster=f"{CA}, insecure-skip-tls-verify: off")), {"server": "a"}),
    "skip verify and authority": (one(config(cluster=f"{CA}, insecure-skip-tls-verify: true")), FAILS),
    "authority given both ways": (one(config(cluster=f"{CA}, certificate-authority-data: <ca>")), FAILS),
    "authority inline": (one(config(cluster="certificate-authority-data: <ca>")), {"server": "a"}),
    "server name": (one(config(cluster=f"{CA}, tls-server-name: {NAME}")), {"server": "a"}),
    "wrong server name": (one(config(cluster=f"{CA}, tls-server-name: other.invalid")), FAILS),

    "token file before token": (
        ({"k": config("token: t, tokenFile: f"), "f": "filed"}, {"KUBECONFIG": "k"}), {"auth": "Bearer filed"}),
    "token for a missing file": (one(config("token: t, tokenFile: absent")), {"auth": "Bearer t"}),
    "missing token file": (one(config("tokenFile: absent")), FAILS),
    "password": (one(config("username: ann, password: pw")), {"auth": BASIC}),
    "password and token": (one(config("token: t, username: ann, password: pw")), FAILS),
    "certificate and token": (one(config(f"token: t, {PAIR}")), {"auth": "Bearer t", "certificate": "test-client"}),
    "certificate without key": (one(config("client-certificate: client.crt")), FAILS),
    "key without certificate": (one(config("token: t, client-key: client.key")), {"certificate": None}),
    "plugin": (one(config(plugin())), {"auth": "Bearer issued"}),
    "plugin that needs a terminal": (one(config(plugin("Always"))), FAILS),
    "token before plugin": (one(config(f"token: t, {plugin()}")), {"auth": "Bearer t"}),
    "certificate before plugin": (one(config(f"{PAIR}, {plugin()}")), {"auth": None}),
    "oidc": (one(config(OIDC)), {"auth": f"Bearer {JWT}"}),
    "token before oidc": (one(config(f"token: t, {OIDC}")), {"auth": "Bearer t"}),
    "oidc and plugin": (one(config(f"{OIDC}, {plugin()}")), FAILS),
    "impersonation": (
        one(config("token: t, as: ann, as-uid: u, as-groups: [x, z], as-user-extra: {a.io/b: [c, d]}")),
        {"impersonates": ["extra-a.io/b=c", "extra-a.io/b=d", "group=x", "group=z", "uid=u", "user=ann"]}),
    "groups without a user": (one(config("token: t, as-groups: [x]")), FAILS),

    "proxy": (far(HTTPS_PROXY="http://127.0.0.1:<p>"), VIA_P),
    "proxy: small letters": (far(HTTPS_PROXY="", https_proxy="127.0.0.1:<p>"), VIA_P),
    "proxy: capitals first": (far(HTTPS_PROXY="localhost:<p>", https_proxy="127.0.0.1:<q>"), VIA_P),
    "proxy: password": (far(HTTPS_PROXY="http://ann:p%40w@127.0.0.1:<p>/"), {"proxy_login": "ann:p@w"}),
    "proxy: socks": (far(HTTPS_PROXY="socks5://127.0.0.1:<socks>"), {**VIA_P, "proxy": "socks"}),
    "proxy: TLS": (far(HTTPS_PROXY="https://127.0.0.1:<tls>"), {**VIA_P, "proxy": "tls"}),
    "proxy: ALL_PROXY": (far(ALL_PROXY="http://127.0.0.1:<p>", all_proxy="http://127.0.0.1:<p>"), FAILS),
    "proxy: for http only": (far(HTTP_PROXY="http://127.0.0.1:<p>"), FAILS),
    "proxy: for http": (far(f"http://{NAME}", HTTP_PROXY="127.0.0.1:<p>"), {"server": "p", "auth": None}),
    "proxy: not for loopback": (one(A, HTTPS_PROXY="http://127.0.0.1:<p>"), {"proxy": None}),
    "proxy: by the server, not its TLS name": (
        far("https://other.invalid", f"{CA}, tls-server-name: {NAME}", HTTPS_PROXY="127.0.0.1:<p>", NO_PROXY=NAME),
        {"target": "other.invalid:443"}),
    "proxy-url before variables": (
        far(cluster=f"{CA}, proxy-url: 'http://127.0.0.1:<p>'", HTTPS_PROXY="127.0.0.1:<q>", NO_PROXY="*"), VIA_P),
    "proxy-url for loopback": (one(config(cluster=f"{CA}, proxy-url: 'http://127.0.0.1:<p>'")), {"proxy": "p"}),
    "proxy-url without scheme": (far(cluster=f"{CA}, proxy-url: 'localhost:<p>'"), FAILS),
    "NO_PROXY: capitals first": (exempt("x", no_proxy=NAME), VIA_P),
    "NO_PROXY: small letters": (exempt("", no_proxy=NAME), FAILS),
    **{
        f"NO_PROXY={text}": (exempt(text), FAILS)
        for text in ("*.corp.invalid", ".corp.invalid", "corp.invalid", "x,*", f"x, {NAME.upper()} ", f"{NAME}:6443")
    },
    **{
        f"NO_PROXY={text}": (exempt(text), VIA_P)
        for text in (f".{NAME}", "orp.invalid", f"{NAME}:443", "api.*", f"x {NAME}", "0.0.0.0/0", f"{NAME}.", ",:6443")
    },
}  # fmt: skip


@pytest.fixture(scope="module")
def witness(ca):
    with witnessing(ca) as started:
        yield started


class Shell:
    """A home folder, and a way to run programs there that see a service account's files."""

    def __init__(self, folder, witness, ca):
        self.folder, self.witness = folder, witness
        self.words = {**witness.ports, "dir": folder}
        self.words["ca"] = base64.b64encode(ca.cert.read_bytes()).decode()
        account = {"token": "account", "namespace": "ci", "ca.crt": ca.cert.read_text()}
        self.write({f"run/secrets/kubernetes.io/serviceaccount/{k}": v for k, v in account.items()})
        self.write({"login": f"#!/bin/sh\n{PRINT}\n"})
        for file in (ca.cert, ca.client.cert, ca.client.key):
            shutil.copy(file, folder)
        self.wrapper = ["unshare", "-rm", "sh", "-c", 'mount --bind "$0" /var/run && exec "$@"']
        self.wrapper.append(folder / "run")

    def fill(self, text):
        return re.sub(r"<(\w+)>", lambda word: str(self.words[word[1]]), text)

    def write(self, files):
        for name, text in files.items():
            replace_file(self.folder / name, self.fill(text)).chmod(0o700)

    def environment(self, env):
        # With nothing to go by, kubectl would try whatever is on port 8080.
        usual = {"PATH": os.defpath, "HOME": "<dir>", "KUBERNETES_MASTER": "http://127.0.0.1:<closed>"}
        return {name: self.fill(value) for name, value in {**usual, **env}.items()}

    def run(self, env, *command, **streams):
        streams = streams or {"stdin": subprocess.DEVNULL, "capture_output": True}
        self.witness.take()
        return subprocess.run(
            [*self.wrapper, *command], env=self.environment(env), cwd=self.folder, text=True,
            timeout=2 * DEADLINE_S, check=False, **streams,
        )

    def check(self, env, kubernetes=None, **streams):
        settings = {"kubernetes": kubernetes or {}, "sources": [{"configMap": {"selector": "x"}}]}
        self.write({"agent.yaml": json.dumps(settings)})
        return self.run(env, hotconf_binary(), "check", "-c", "agent.yaml", **streams)


@pytest.fixture
def shell(tmp_path, witness, ca):
    return Shell(tmp_path, witness, ca)


@pytest.mark.parametrize("name", CASES)
def test_hotconf_and_kubectl_agree(shell, witness, name):
    (files, env, *flags), expected = CASES[name]
    shell.write(files)
    theirs = shell.run(env, find_program("kubectl"), "get", "configmaps", *flags)
    kubectl = witness.take()
    assert (kubectl and {key: kubectl.get(key) for key in expected or kubectl}) == expected, theirs.stderr
    ours = shell.check(env, dict(flag[2:].split("=") for flag in flags))
    assert witness.take() == kubectl, ours.stderr
    assert ours.returncode == (0 if expected else 1), ours.stderr


@pytest.mark.parametrize(
    "command",
    [
        "static-pods clear-halts",
        "rollout status",
        "rollout history --source app",
        "wait --pods app=x --source app --digest sha256:0 --timeout 1s",
    ],
)
def test_every_command_in_a_pod_follows_the_variable(shell, witness, command):
    shell.write({"k": A})
    done = shell.run({**POD, "KUBECONFIG": "k"}, hotconf_binary(), *command.split())
    seen = witness.take()
    assert seen and (seen["server"], seen["namespace"]) == ("a", "prod"), done.stderr


def test_the_agent_in_a_pod_follows_the_variable(shell, witness, start_agent):
    shell.write({"k": A})
    witness.take()
    settings = {"sources": [{"configMap": {"selector": "x"}}]}
    start_agent(settings, env=shell.environment({**POD, "KUBECONFIG": "<dir>/k"}), wrapper=shell.wrapper).stop()
    seen = witness.take()
    assert (seen["server"], seen["namespace"]) == ("a", "prod")


def test_a_kubeconfig_at_fault_never_leads_to_the_pods_own_cluster(shell, witness):
    shell.write({"empty": "", "k": A.replace("cluster: c,", "cluster: typo,")})
    assert "no current-context" in shell.check(POD, {"kubeconfig": "empty"}).stderr
    assert witness.take() is None
    assert 'no cluster named "typo"' in shell.check({**POD, "KUBECONFIG": "k"}).stderr
    assert witness.take() is None


@pytest.mark.parametrize(("port", "saying"), [("wall", "answered 407"), ("closed", "cannot connect")])
def test_an_error_names_the_proxy_but_not_its_password(shell, port, saying):
    files, env = far(HTTPS_PROXY=f"http://ann:canary@127.0.0.1:<{port}>")
    shell.write(files)
    said = shell.check(env).stderr
    assert shell.fill(f"through the proxy http://127.0.0.1:<{port}>") in said and saying in said
    assert "canary" not in said


@pytest.mark.parametrize("limit", ["execTimeout", "requestTimeout"])
def test_a_plugin_that_waits_is_quoted(shell, limit):
    shell.write({"k": config(plugin()), "login": "#!/bin/sh\necho Enter WDJB-MJHT >&2\nexec sleep 60\n"})
    assert "Enter WDJB-MJHT" in shell.check({"KUBECONFIG": "k"}, {limit: "2s"}).stderr


def test_a_command_lends_the_plugin_its_terminal(shell, witness):
    login = f'#!/bin/sh\necho Password: >&2\nread word\nsleep 3\n[ "$word" = sesame ] && {PRINT}\n'
    shell.write({"k": config(plugin("Always")), "login": login})
    user, terminal = pty.openpty()
    with open(user, "r+b", buffering=0) as screen, open(terminal):
        screen.write(b"sesame\n")
        done = shell.check({"KUBECONFIG": "k"}, {"requestTimeout": "2s"}, stdin=terminal, stderr=terminal)
        os.set_blocking(user, False)
        assert done.returncode == 0, screen.read()
        wait_for(lambda: b"Password:" in (screen.read() or b""), "the prompt")
    assert witness.take()["auth"] == "Bearer issued"
