"""One page in headless Chromium, through WebDriver."""

import base64
import contextlib
import os
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import Client, find_program, free_address, wait_for
from harness.client import answers

FLAGS = [
    "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
    "--disable-component-update", "--disable-sync", "--window-size=1100,1000",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]  # fmt: skip


@dataclass
class Page:
    driver: str
    session: str = ""

    def command(self, method: str, path: str, body: Any = None) -> Any:
        with Client(self.driver) as client:
            reply = client.request(method, self.session + path, body)
        assert reply.status == 200, reply.text
        return reply.json()["value"]

    def run(self, script: str) -> Any:
        return self.command("POST", "/execute/sync", {"script": script, "args": []})

    def wait_text(self, element: str, text: str) -> None:
        script = f"return document.getElementById('{element}')?.innerText ?? ''"
        wait_for(lambda: text in self.run(script), f"{text!r} in #{element}")

    def resize(self, width: int) -> None:
        """Makes the screen that wide, and as high as the page."""

        def emulate(height: int) -> None:
            screen = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
            command = {"cmd": "Emulation.setDeviceMetricsOverride", "params": screen}
            self.command("POST", "/goog/cdp/execute", command)

        emulate(10000)  # With no scroll bar, which would narrow the page.
        emulate(self.run("return Math.ceil(document.documentElement.getBoundingClientRect().height)"))

    def picture(self) -> bytes:
        return base64.b64decode(self.command("GET", "/screenshot"))


@contextlib.contextmanager
def browse(url: str, folder: Path) -> Iterator[Page]:
    page = Page(free_address())
    flags = [*FLAGS, f"--user-data-dir={folder}/profile", *(["--no-sandbox"] if os.geteuid() == 0 else [])]
    options = {"goog:chromeOptions": {"binary": find_program("chromium"), "args": flags}}
    port = f"--port={page.driver.rpartition(':')[2]}"
    with contextlib.ExitStack() as stack:
        driver = stack.enter_context(subprocess.Popen([find_program("chromedriver"), port], stdout=subprocess.DEVNULL))
        stack.callback(driver.terminate)
        wait_for(lambda: answers(page.driver, "/status"), "chromedriver to start")
        session = page.command("POST", "/session", {"capabilities": {"alwaysMatch": options}})
        page.session = f"/session/{session['sessionId']}"
        stack.callback(page.command, "DELETE", "")
        page.command("POST", "/url", {"url": url})
        yield page
