"""What the extender's tests share: policies, requests, and small servers for it to call."""

import contextlib
import http.server
import json
import ssl
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from harness import Agent, Authority, Client, Cluster, replace_file, wait_for

Object = dict[str, Any]
Labels = Mapping[str, str]
# Gets the method and the path. Gives a status and a body, or None to drop the connection.
Responder = Callable[[str, str], tuple[int, Any] | None]

COOL = {"telemetry-policy": "cool"}
PLAIN = {"listen": "127.0.0.1:0", "unsafe": True}


def node_policy(name: str, require: Labels | None = None, **spec: Any) -> Object:
    if require:
        spec["require"] = {"matchLabels": dict(require)}
    metadata = {"name": name}
    return {"apiVersion": "hotconf/v1", "kind": "NodePolicy", "metadata": metadata, "spec": spec}


def rule(metric: str, operator: str, target: int = 0, **more: Any) -> Object:
    return {"metricname": metric, "operator": operator, "target": target, **more}


def tas_policy(name: str, namespace: str = "default", **strategies: Sequence[Object]) -> Object:
    return {
        "apiVersion": "telemetry.intel.com/v1alpha1",
        "kind": "TASPolicy",
        "metadata": {"name": name, "namespace": namespace},
        "spec": {"strategies": {key: {"rules": list(rules)} for key, rules in strategies.items()}},
    }


def write_policies(folder: Path, *policies: Object) -> str:
    text = yaml.safe_dump_all(policies)
    replace_file(folder / "policies/extender.yaml", text)
    return text


def set_policies(agent: Agent, *policies: Object) -> None:
    agent.wait_values({"extender.yaml": write_policies(agent.dir, *policies)})


def agent_settings(kubernetes: Mapping[str, str] | None = None, **extender: Any) -> Object:
    """For an agent that reads what `write_policies` writes."""
    settings = {"sources": [{"directory": "policies"}], "extender": {**PLAIN, **extender}}
    return {**settings, "kubernetes": kubernetes} if kubernetes else settings


def address(agent: Agent) -> str:
    return str(agent.status()["extender"]["listen"])


def pod(labels: Labels | None = None, namespace: str = "default") -> Object:
    return {"metadata": {"name": "p", "namespace": namespace, "labels": labels}}


def whole_nodes(nodes: Mapping[str, Labels]) -> Object:
    return {"items": [{"metadata": {"name": k, "labels": v}} for k, v in nodes.items()]}


def call(agent: Agent, verb: str, **body: Any) -> Any:
    with Client(address(agent)) as client:
        reply = client.post(f"/scheduler/{verb}", body)
    assert (reply.status, reply.headers["Content-Type"]) == (200, "application/json"), reply.text
    return reply.json()


def extender_config(agent: Agent, **settings: Any) -> Object:
    """An entry of the scheduler's `extenders`, over plain HTTP."""
    return {
        "urlPrefix": f"http://{address(agent)}/scheduler",
        "filterVerb": "filter",
        "prioritizeVerb": "prioritize",
        "preemptVerb": "preempt",
        "weight": 10,
        "nodeCacheCapable": True,
        "httpTimeout": "60s",
        **settings,
    }


def wait_unschedulable(plane: Cluster, waiting: Object, reason: str) -> str:
    """Returns the message of the pod's condition, once it holds `reason`."""

    def message() -> str:
        conditions = plane.get(waiting)["status"].get("conditions", [])
        return next((c["message"] for c in conditions if reason in c.get("message", "")), "")

    return wait_for(message, f"the pod to be refused with {reason!r}")


@contextlib.contextmanager
def serve(respond: Responder, ca: Authority | None = None) -> Iterator[str]:
    """Yields the address of a loopback server, with TLS if there is a `ca`."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def answer(self) -> None:
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if reply := respond(self.command, self.path):
                status, body = reply
                data = (body if isinstance(body, str) else json.dumps(body)).encode()
                self.send_response(status)
                self.send_header("Content-Length", str(len(data)))
                self.end_headers()
                self.wfile.write(data)

        do_GET = do_POST = answer

        def log_message(self, *_: Any) -> None:
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if ca:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(ca.server.cert, ca.server.key)
            server.socket = context.wrap_socket(
                server.socket, server_side=True, do_handshake_on_connect=False
            )
        thread = threading.Thread(target=server.serve_forever, args=(0.02,))
        thread.start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
            thread.join()


@contextlib.contextmanager
def stand_in_api(respond: Responder, ca: Authority, folder: Path) -> Iterator[dict[str, str]]:
    """Yields the `kubernetes` setting for an API server that `respond` plays."""
    with serve(respond, ca) as listening:
        cluster = {"server": f"https://{listening}", "certificate-authority": str(ca.cert)}
        config = {
            "current-context": "c",
            "contexts": [{"name": "c", "context": {"cluster": "c", "user": "u"}}],
            "clusters": [{"name": "c", "cluster": cluster}],
            "users": [{"name": "u", "user": {"token": "stand-in"}}],
        }
        yield {"kubeconfig": str(replace_file(folder / "kubeconfig", yaml.safe_dump(config)))}
