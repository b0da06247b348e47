"""A fleet of real agents on one API server, under the rights that deploy/daemonset grants."""

import http.server
import json
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from harness import Agent, Cluster, free_port, hotconf, replace_file, wait_for
from harness.cluster import Object
from support.deploy import daemon_set_objects, of_kind
from support.outputs import NO_GATHERING, visible

CANARY = {"nodeSelector": {"matchLabels": {"canary": "true"}}}
SOON = [CANARY, {"after": "1s"}]
NEVER = [CANARY, {"after": "1h"}]


class Program:
    """Loads its files on /reload, and fails /health while one of them says `bad`."""

    def __init__(self, folder: Path) -> None:
        self.loaded: dict[str, str] = {}
        self.had: list[dict[str, str]] = []
        self.refuses = False  # It answers a reload of bad files with 500, and keeps what it has.
        self.falls_ill_on = ""  # For good, whatever it loads afterwards.
        program = self

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_POST(self) -> None:  # noqa: N802
                files = visible(folder)
                program.had.append(files)
                refused = program.refuses and "bad" in files.values()
                program.loaded = program.loaded if refused else files
                self.answer(refused)

            def do_GET(self) -> None:  # noqa: N802
                self.answer(program.ever_had(program.falls_ill_on) or "bad" in program.loaded.values())

            def answer(self, failing: bool) -> None:
                self.send_response(500 if failing else 200)
                self.send_header("Content-Length", "0")
                self.end_headers()

            def log_message(self, *_: object) -> None:
                pass

        self._server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.2,)).start()

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()

    def ever_had(self, text: str) -> bool:
        return any(text in files.values() for files in self.had)


def shipped_rights(namespace: str) -> list[Object]:
    """For ConfigMaps and Secrets of any name."""
    rules = [rule for role in of_kind(daemon_set_objects(namespace), "Role") for rule in role["rules"]]
    return [{"resources": ["configmaps", "secrets"], "verbs": ["list", "watch"]}, *rules]


def paced(waves: Sequence[Object], name: str = "app", kind: str = "configMap") -> Object:
    return {"name": name, kind: {"name": name}, "rollout": {"waves": list(waves)}}


def rollout(agent: Agent, index: int = 0) -> Any:
    return agent.status()["sources"][index]["rollout"]


def wait_rollout(agent: Agent, state: str, note: str = "", index: int = 0) -> Any:
    def reached(status: Any) -> bool:
        source = status["sources"][index]
        return source["rollout"]["state"] == state and note in json.dumps([source["notes"], status["problems"]])

    return agent.wait_status(reached)["sources"][index]["rollout"]


def wait_problem(agent: Agent, containing: str) -> None:
    assert agent.wait_status(lambda status: containing in json.dumps(status["problems"]))["degraded"]


class Fleet:
    """Agents that follow `app`, which starts as `a: v1`. Each has a Node, a Pod and a Program."""

    def __init__(self, plane: Cluster, start_agent: Callable[..., Agent], folder: Path) -> None:
        self.plane, self.start_agent, self.folder = plane, start_agent, folder
        self.namespace = plane.namespace()
        self.account = self.account_with("agent", shipped_rights(self.namespace))
        self.port = free_port()
        self.sources: list[Object] = [paced(SOON)]
        self.output: Object | None = {}  # Laid over the usual one. None: no output.
        self.settings: Object = {"rollouts": {"grace": "1s"}}
        self.nodes: set[str] = set()
        self.programs: list[Program] = []
        self.leases = f"/apis/coordination.k8s.io/v1/namespaces/{self.namespace}/leases"
        self.revisions = f"/apis/apps/v1/namespaces/{self.namespace}/controllerrevisions"
        self.first = self.edit(a="v1")

    def account_with(self, name: str, rules: Sequence[Object]) -> Any:
        return self.plane.service_account(self.namespace, name, rules, cluster_wide=True)

    def edit(self, name: str = "app", **data: str) -> str:
        """Returns the content's digest, as a pipeline would learn it."""
        self.plane.config_map(self.namespace, name, data)
        replace_file(self.folder / "content.json", json.dumps(data))
        return str(json.loads(hotconf("check", self.folder / "content.json", "-o", "json").stdout)["sources"][0]["digest"])

    def add(self, name: str, wait: str = "delivered", **more: Any) -> Any:
        """A new pod on the node `name`, which is a canary if its name starts so."""
        node, number = f"{self.namespace}-{name}", len(self.programs) + 1
        if node not in self.nodes:
            self.nodes.add(node)
            self.plane.node(node, {"canary": "true"} if name.startswith("canary") else {})
        address, home = f"127.0.1.{number}", self.folder / f"pod-{number}"
        containers = [{"name": "hotconf", "image": "never-pulled", "ports": [{"name": "metrics", "containerPort": self.port}]}]
        pod = self.plane.pod(self.namespace, home.name, {"app": "proxy"}, nodeName=node, containers=containers)
        self.plane.patch(f"/api/v1/namespaces/{self.namespace}/pods/{home.name}/status", {"status": {"podIP": address}})
        program = Program(home / "live")
        self.programs.append(program)
        output = {
            "directory": home / "live",
            "gather": NO_GATHERING,
            "notify": {"url": f"{program.url}/reload"},
            "verify": {"url": f"{program.url}/health", "timeout": "1s", "interval": "100ms", "probeTimeout": "1m"},
            **(self.output or {}),
        }
        cluster = self.plane.settings(self.namespace, self.account)
        settings = {
            "stateDir": home / "state",
            "kubernetes": {**cluster, "nodeName": node, "retryDelay": "100ms", "maxRetryDelay": "500ms"},
            "metrics": {"listen": f"{address}:{self.port}"},
            "sources": self.sources,
            **({} if self.output is None else {"outputs": [{k: v for k, v in output.items() if v}]}),
            **self.settings,
            **more,
        }
        env = {"POD_NAME": home.name, "POD_UID": pod["metadata"]["uid"]}
        agent: Any = self.start_agent(settings, wait="ready" if wait == "delivered" else wait, env=env)
        agent.node, agent.program, agent.live, agent.pod = node, program, home / "live", pod
        if wait == "delivered":
            agent.wait_status(lambda status: all(output["state"] == "delivered" for output in status["outputs"]))
        return agent

    def start(self, *names: str) -> list[Any]:
        """Returns once the first content is on record, and each agent has reported."""
        agents = [self.add(name) for name in names]
        self.wait_good(*(rollout(agents[0], index)["digest"] for index, s in enumerate(self.sources) if "rollout" in s))
        if any("rollout" in source for source in self.sources):
            wait_for(lambda: {a.node for a in agents} <= {a["node"] for a in self.report()["agents"]}, "the reports")
        return agents

    def remove(self, agent: Any) -> None:
        """Kills it, and stands in for the garbage collector."""
        agent.kill()
        self.plane.delete(f"/api/v1/namespaces/{self.namespace}/pods/{agent.pod['metadata']['name']}")
        for lease in self.plane.get(self.leases)["items"]:
            if [owner["uid"] for owner in lease["metadata"].get("ownerReferences", [])] == [agent.pod["metadata"]["uid"]]:
                self.plane.delete(f"{self.leases}/{lease['metadata']['name']}")

    def command(self, *arguments: Any, code: int | None = 0) -> Any:
        return hotconf(*arguments, "--kubeconfig", self.plane.kubeconfig, "-n", self.namespace, code=code)

    def report(self, command: str = "status") -> Any:
        return json.loads(self.command("rollout", command, "-o", "json", code=None).stdout or "{}")

    def halted(self) -> set[str]:
        return {halt["digest"] for halt in self.report().get("halts", [])}

    def wait_halt(self, digest: str) -> None:
        wait_for(lambda: digest in self.halted(), "the halt")

    def wait_good(self, *digests: str) -> None:
        def recorded() -> bool:
            made = {item["metadata"]["name"] for item in self.plane.get(self.revisions)["items"]}
            history = self.report("history").get("revisions", [])
            return set(digests) <= {good["digest"] for good in history if good["revision"] in {None, *made}}

        wait_for(recorded, "the content to be on record")

    def wait(self, digest: str, *more: Any, code: int = 0) -> Any:
        goal = ("--pods", "app=proxy", "--source", "app", "--digest", digest, "--interval", "100ms")
        return self.command("wait", *goal, *more, code=code)

    def close(self) -> None:
        for program in self.programs:
            program.close()


def wait_running(*agents: Any, **files: str) -> None:
    for agent in agents:
        wait_for(lambda: agent.program.loaded == files == visible(agent.live), f"{agent.node} to run {files}")  # noqa: B023
