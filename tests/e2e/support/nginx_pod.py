"""The pod of deploy/daemonset/nginx.yaml, with the test as its kubelet."""

import contextlib
from collections.abc import Callable, Iterator

from harness import Agent, Client, find_program, wait_for
from support.deploy import Pod
from support.packages import running


class NginxPod(Pod):
    def start(self, start_agent: Callable[..., Agent], node: str, wait: str = "ready") -> Agent:
        sooner = {"timeout": "3s", "interval": "100ms", "for": "0s"}
        return self.start_hotconf(start_agent, wait, node, sooner)

    @contextlib.contextmanager
    def nginx(self) -> Iterator[None]:
        _, *arguments = (self.localise(w, "nginx") for w in self.containers["nginx"]["command"])
        with running([find_program("nginx"), *arguments], self.folder / "nginx.log"):
            wait_for(lambda: self.passes("readinessProbe", "nginx"), "nginx")
            yield

    def greeting(self) -> str:
        with Client(self.addresses["http"]) as client:
            return client.get("/").text
