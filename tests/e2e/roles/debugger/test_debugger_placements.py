"""/debug/placements/, on a real API server that this module has to itself."""

import contextlib
import copy
import json
import socket
import uuid
from concurrent.futures import ThreadPoolExecutor, as_completed
from datetime import UTC, datetime, timedelta

import pytest

from harness import Agent, Cluster, hotconf, wait_for
from harness.cluster import object_path
from support.debugger import (
    EXAMPLES,
    GROUP,
    KINDS,
    VECTORS,
    Debugger,
    agent_account,
    debugger_settings,
    define_hub_kinds,
    example,
    expected_reply,
    refusal,
    without_reasons,
)

AUDIT_POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "rules": [
        {"level": "Request", "resources": [{"group": "authorization.k8s.io"}]},
    ],
}
WEB = example("clusters/web.yaml")[0]
NO_USER = (401, "user information not found in request context")
MIB = 1024 * 1024


def placements_rule(*verbs):
    return {"apiGroups": [GROUP], "resources": ["placements"], "verbs": list(verbs)}


class Hub:
    """A control plane, and an agent that was started before the definitions were installed."""

    def __init__(self, folder, stack):
        (folder / "audit.json").write_text(json.dumps(AUDIT_POLICY))
        self.audit_log = folder / "audit.log"
        flags = [f"--audit-policy-file={folder}/audit.json", f"--audit-log-path={self.audit_log}"]
        self.plane = plane = stack.enter_context(Cluster(folder, flags))
        self.namespaces = {plane.namespace("shop")}
        self.admin_token = plane.service_account(
            "default", "admin", [placements_rule("get", "create")], cluster_wide=True
        ).token

        account = agent_account(plane, "default")
        settings = debugger_settings(plane.ca, account.kubeconfig, pods=False)
        settings["kubernetes"].update(retryDelay="100ms", maxRetryDelay="500ms")
        self.agent = Agent(folder / "agent.yaml", settings)
        stack.callback(self.agent.close)
        self.agent.start()
        self.admin = self.debugger(self.admin_token)
        self.before_installation = (self.admin.get("placements/shop/web"), self.agent.status())

        define_hub_kinds(plane)
        wait_for(lambda: self.admin.get("placements/shop/web").status == 404, "the caches")

    def debugger(self, token):
        return Debugger(self.agent, self.plane.ca, token)

    def store(self, objects):
        for obj in objects:
            metadata = obj["metadata"]
            if metadata.get("namespace", "shop") not in self.namespaces:
                self.namespaces.add(self.plane.namespace(metadata["namespace"]))
            self.plane.create(obj)
            if "deletionTimestamp" in metadata:
                self.plane.delete(obj)  # Its finalizer keeps it.

    def clear(self, keep):
        for path in self.plane.created[keep:]:
            if "/managedclusters/" in path:
                self.plane.patch(path, {"metadata": {"finalizers": None}})
        self.plane.clean_up(keep)

    def store_example(self):
        """Returns the reply, once the caches have caught up."""
        # The mark tells this copy from an earlier test's, which the caches may still hold.
        web = {**WEB, "metadata": {**WEB["metadata"], "labels": {"copy": str(uuid.uuid4())}}}
        self.store([*example("clusters/hub.yaml"), web])
        files = ("--placement", "-", "--objects", EXAMPLES / "clusters/hub.yaml")
        offline = hotconf("placement", "explain", *files, "-o", "json", stdin=json.dumps(web))
        return self.wait_reply("shop/web", lambda reply: reply == json.loads(offline.stdout))

    def wait_reply(self, key, condition):
        last = None

        def check():
            nonlocal last
            last = self.admin.get(f"placements/{key}").json()
            return condition(last)

        try:
            wait_for(check, "the caches to catch up")
        except AssertionError as error:
            raise AssertionError(f"{error}; the last reply was {last}") from None
        return last


@pytest.fixture(scope="module")
def shared_hub(tmp_path_factory):
    with contextlib.ExitStack() as stack:
        yield Hub(tmp_path_factory.mktemp("hub"), stack)


@pytest.fixture
def hub(shared_hub):
    before = len(shared_hub.plane.created)
    yield shared_hub
    shared_hub.clear(before)


pytestmark = pytest.mark.kubernetes


def at_the_present(vector):
    """The same case for a clock that runs: each second of it lasts ten minutes."""
    then, now, stretch = datetime.fromisoformat(vector["now"]), datetime.now(UTC), 600

    def moved(text, slack=0):
        time = now + (datetime.fromisoformat(text) - then) * stretch + timedelta(seconds=slack)
        return time.strftime("%Y-%m-%dT%H:%M:%SZ")

    vector = copy.deepcopy(vector)
    for toleration in vector["placement"]["spec"].get("tolerations", []):
        if "tolerationSeconds" in toleration:
            toleration["tolerationSeconds"] *= stretch
    for obj in vector["objects"]:
        for taint in obj.get("spec", {}).get("taints", []):
            if "timeAdded" in taint:
                taint["timeAdded"] = moved(taint["timeAdded"])
        if "validUntil" in (status := obj.get("status", {})):
            # A score is still valid in its last second.
            status["validUntil"] = moved(status["validUntil"], slack=stretch - 1)
    return vector


@pytest.mark.parametrize("vector", VECTORS, ids=lambda vector: vector["name"])
def test_vector(hub, vector):
    vector = at_the_present(vector)
    placement, expected = vector["placement"], expected_reply(vector)
    hub.store([*vector["objects"], placement])
    key = "{namespace}/{name}".format(**placement["metadata"])

    def both_agree(stored):
        posted = hub.admin.post("placements/", placement)
        same = posted.status == 200 and posted.json() == stored
        return same and without_reasons(stored) == expected

    hub.wait_reply(key, both_agree)


def test_without_the_definitions_the_route_says_so_and_the_agent_is_ready(hub):
    reply, status = hub.before_installation
    assert refusal(reply) == (501, status["debugger"]["placements"])
    assert "not installed" in reply.text
    assert status["ready"]
    assert not status["degraded"]
    assert hub.agent.status()["debugger"]["placements"] == "on"


def test_what_kubectl_prints_gives_the_routes_reply_offline(hub, tmp_path):
    reply = hub.store_example()
    kinds = ",".join(f"{kind.lower()}s" for kind, _, _ in KINDS)
    for form in ("yaml", "json"):
        dump = tmp_path / form
        dump.write_text(hub.plane.kubectl("get", kinds, "-A", "-o", form))
        done = hotconf("placement", "explain", "--placement", dump, "--objects", dump, "-o", "json")
        assert json.loads(done.stdout) == reply


def test_the_placement_is_echoed_without_status_or_server_metadata(hub):
    metadata = {"name": "web", "namespace": "shop", "labels": {"a": "b"}, "annotations": {"c": "d"}}
    given = {**WEB, "metadata": metadata}
    hub.store([{**given, "status": {"numberOfSelectedClusters": 7}}])
    hub.wait_reply("shop/web", lambda reply: reply.get("placement") == given)


def test_a_post_ignores_its_path_and_type_gets_the_defaults_and_writes_nothing(hub):
    hub.store_example()
    policy = {"mode": "Exact", "configurations": [{"scoreCoordinate": {"builtIn": "Steady"}}]}
    body = {"metadata": {"name": "new", "namespace": "shop"}, "spec": {"prioritizerPolicy": policy}}
    caller = hub.debugger(hub.admin_token)
    caller.headers["Content-Type"] = "text/plain"
    reply = caller.post("placements/a/b/c", body).json()
    assert reply["placement"] == body
    assert [(r["name"], r["weight"]) for r in reply["prioritizeResults"]] == [("Steady", 1)]
    assert hub.plane.request("GET", object_path({**WEB, **body}))[0] == 404


def test_cel_is_reported_as_unsupported(hub):
    hub.store_example()
    predicate = {"requiredClusterSelector": {"celSelector": {"celExpressions": ["true"]}}}
    reply = hub.admin.post("placements/", {**WEB, "spec": {"predicates": [predicate]}})
    assert reply.status == 200
    assert "celSelector is unsupported" in reply.json()["error"]
    assert "aggregatedScores" not in reply.json()


UNMARSHAL = "failed to unmarshal placement JSON: "
NO_NAME = "invalid debug path: namespace and name required"


@pytest.mark.parametrize(
    ("method", "rest", "body", "status", "text"),
    [
        ("PUT", "shop/web", "{}", 405, "method PUT not allowed"),
        ("DELETE", "shop/web", None, 405, "method DELETE not allowed"),
        ("POST", "", "{", 400, UNMARSHAL + "not valid JSON at byte 2"),
        (
            *("POST", "", "[" * 999, 400),
            UNMARSHAL + "JSON is nested deeper than the limit of 200 levels",
        ),
        (
            *("POST", "", {**WEB, "spec": {"numberOfClusters": "2"}}, 400),
            UNMARSHAL + "spec.numberOfClusters: must be a number, not a string",
        ),
        (
            *("POST", "", {**WEB, "spec": {"numberOfClusters": -1}}, 400),
            UNMARSHAL + "spec.numberOfClusters: must be at least 0",
        ),
        ("POST", "shop/web", {"spec": {}}, 400, UNMARSHAL + "metadata.namespace: is required"),
        ("GET", "a/b/c", None, 400, 'unexpected key format: "a/b/c"'),
        ("GET", "shop", None, 400, NO_NAME),
        ("GET", "shop/", None, 400, NO_NAME),
        ("GET", "", None, 400, NO_NAME),
        ("GET", "shop/absent", None, 404, "placement 'absent' not found"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_errors(hub, method, rest, body, status, text):
    assert refusal(hub.admin.request(method, f"placements/{rest}", body)) == (status, text)


@pytest.mark.parametrize(
    ("framing", "text"),
    [
        (
            f"Content-Length: {MIB + 1}\r\n\r\n",
            "request body too large: 1048577 bytes exceeds maximum of 1048576 bytes",
        ),
        (
            f"Transfer-Encoding: chunked\r\n\r\n{MIB:x}\r\n{' ' * MIB}\r\n1\r\n \r\n0\r\n\r\n",
            "request body too large: exceeds maximum of 1048576 bytes",
        ),
        ("Transfer-Encoding: chunked\r\n\r\nzz\r\n", "failed to read request body: "),
    ],
    ids=["declared", "chunked", "broken"],
)
def test_bodies_that_cannot_be_read(hub, framing, text):
    host, port = hub.admin.address.split(":")
    raw = socket.create_connection((host, int(port)), timeout=60)
    with hub.admin.tls.wrap_socket(raw, server_hostname=host) as stream:
        stream.sendall(f"POST /debug/placements/ HTTP/1.1\r\nHost: {host}\r\n{framing}".encode())
        head, body = stream.makefile("rb").read().split(b"\r\n\r\n", 1)
    assert head.startswith(b"HTTP/1.1 400 ")
    assert json.loads(body)["error"].startswith(text)


def test_a_body_of_exactly_the_limit_is_read(hub):
    assert hub.admin.post("placements/", json.dumps(WEB).ljust(MIB)).status == 200


def test_a_bad_cluster_set_is_a_500(hub):
    fleet, binding = example("clusters/hub.yaml")[:2]
    hub.store([{**fleet, "spec": {"clusterSelector": {"selectorType": "Dice"}}}, binding, WEB])
    text = 'failed to get clusters from ClusterSet "fleet": selectorType is not right: Dice'
    hub.wait_reply("shop/web", lambda reply: reply == {"error": text})
    assert hub.admin.get("placements/shop/web").status == 500


def test_no_token_or_a_dead_one_is_a_401(hub):
    for token in (None, "not-a-real-token"):
        caller = hub.debugger(token)
        for reply in (caller.get("placements/shop/web"), caller.post("placements/", WEB)):
            assert refusal(reply) == NO_USER
            assert reply.headers["WWW-Authenticate"] == "Bearer"
    assert "not-a-real-token" not in hub.agent.log_text()


def test_a_user_without_the_right_cannot_tell_what_exists(hub):
    hub.store_example()
    stranger = hub.debugger(hub.plane.service_account("shop", "stranger").token)
    text = "user does not have permission to get placements in namespace shop: "
    assert refusal(stranger.get("placements/shop/web")) == (403, text)
    assert refusal(stranger.get("placements/shop/absent")) == (403, text)


def test_a_right_covers_one_verb_in_one_namespace_and_ends_when_revoked(hub):
    hub.store_example()
    account = hub.plane.service_account("shop", "reader", [placements_rule("get")])
    reader = hub.debugger(account.token)
    assert reader.get("placements/shop/web").status == 200
    assert reader.get("placements/default/web").status == 403
    assert refusal(reader.post("placements/", WEB)) == (
        403,
        "user does not have permission to create placements in namespace shop: ",
    )

    token = hub.plane.service_account("shop", "writer", [placements_rule("create")]).token
    writer = hub.debugger(token)
    assert writer.post("placements/", WEB).status == 200
    elsewhere = {**WEB, "metadata": {"name": "web", "namespace": "default"}}
    assert writer.post("placements/shop/web", elsewhere).status == 403

    hub.plane.delete(account.role)
    wait_for(lambda: reader.get("placements/shop/web").status == 403, "the right to end")
    assert account.token not in hub.agent.log_text()


def test_each_request_makes_one_review_of_the_whole_user(hub):
    account = hub.plane.service_account("shop", "audited")
    caller = hub.debugger(account.token)
    for _ in range(2):
        assert caller.get("placements/shop/web").status == 403

    def reviews():
        events = map(json.loads, hub.audit_log.read_text().split("\n")[:-1])
        specs = [event["requestObject"]["spec"] for event in events if "requestObject" in event]
        return [spec for spec in specs if spec["user"] == account.user]

    wait_for(lambda: len(reviews()) >= 2, "the audit log")
    first, second = reviews()
    assert first == second
    assert sorted(first) == ["extra", "groups", "resourceAttributes", "user"]
    assert "system:serviceaccounts:shop" in first["groups"]
    assert first["resourceAttributes"] == {
        "group": GROUP,
        "version": "v1beta1",
        "resource": "placements",
        "namespace": "shop",
        "verb": "get",
    }


def start_debugger(hub, start_agent, without="", wait="ready", **more):
    """Another agent, with an account of its own."""
    account = agent_account(hub.plane, hub.plane.namespace(), without)
    settings = debugger_settings(hub.plane.ca, account.kubeconfig, pods=False, **more)
    settings["kubernetes"].update(retryDelay="100ms", maxRetryDelay="500ms")
    agent = start_agent(settings, wait=wait)
    agent.wait_status(lambda status: "debugger" in status)
    return agent, account, Debugger(agent, hub.plane.ca, hub.admin_token)


@pytest.mark.parametrize("review", ["tokenreviews", "subjectaccessreviews"])
def test_a_failed_review_refuses_the_request(hub, start_agent, review):
    agent, _, admin = start_debugger(hub, start_agent, without=review)
    status, text = refusal(admin.post("placements/", WEB))
    assert status == 500
    assert text.startswith("failed to check permissions: ")
    assert review in text
    agent.wait_log("an access review failed")
    assert hub.admin_token not in agent.log_text() + text


@pytest.mark.sanitize
def test_requests_get_a_503_until_the_caches_have_synced(hub, start_agent):
    agent, account, admin = start_debugger(hub, start_agent, without="placements", wait="live")
    agent.wait_status(lambda status: status["degraded"])
    assert not agent.ready()
    assert admin.post("placements/", WEB).status == 503
    assert admin.get("placements/shop/absent").status == 503

    hub.plane.patch(account.role, {"rules": example("rbac.yaml")[0]["rules"]})
    agent.wait_ready()
    assert admin.post("placements/", WEB).status == 200


def test_settings_narrow_what_is_served_and_follow_a_reload(hub, start_agent):
    hub.store_example()
    agent, _, admin = start_debugger(hub, start_agent, limits={"explanationBytes": 100})
    status, text = refusal(admin.get("placements/shop/web"))
    assert status == 400
    assert "debugger.limits.explanationBytes" in text

    del agent.settings["debugger"]["limits"]
    agent.settings["debugger"]["audiences"] = ["hotconf"]
    agent.configure(agent.settings)
    agent.cli("reload")
    assert refusal(admin.get("placements/shop/web")) == NO_USER
    minted = hub.plane.kubectl("create", "token", "admin", "-n", "default", "--audience=hotconf")
    assert Debugger(agent, hub.plane.ca, minted.strip()).get("placements/shop/web").status == 200


def test_requests_past_the_limit_are_turned_away_at_once(hub, start_agent, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent, ThreadPoolExecutor(2) as pool:
        server = f"https://127.0.0.1:{silent.getsockname()[1]}"
        kubeconfig = hub.plane.write_kubeconfig(tmp_path / "config", {"token": "t"}, server=server)
        limits = {"requests": 1, "apiTimeout": "1m", "replyTimeout": "1m"}
        settings = debugger_settings(
            hub.plane.ca, kubeconfig, pods=False, placements=False, limits=limits
        )
        caller = Debugger(start_agent(settings), hub.plane.ca, "any")
        replies = as_completed([pool.submit(caller.get, "placements/a/b") for _ in range(2)])
        assert next(replies).result().status == 429
        silent.close()
        assert next(replies).result().status == 500
