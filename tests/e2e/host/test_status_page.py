"""The status page, in headless Chromium. HOTCONF_SCREENSHOT=FILE saves a picture of it."""

import base64
import os
import subprocess
from pathlib import Path

import pytest

from harness import Client, find_program, free_address, replace_file, wait_for
from harness.client import answers

pytestmark = pytest.mark.needs("chromium", "chromedriver")
MARKUP = "<script>document.title = 'run'</script>"
FLAGS = [
    "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
    "--disable-component-update", "--disable-sync", "--window-size=1100,1000",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]  # fmt: skip
SCHEMA = """\
keys:
  server.port: {type: int32, reloadable: false}
  server.grace: {type: duration, default: 30s}
  db.password: {type: string, secret: true}
"""


@pytest.fixture
def browser(tmp_path):
    """browser(method, path, body) is one WebDriver command of a new session."""
    address = free_address()
    flags = [*FLAGS, f"--user-data-dir={tmp_path}/profile", *(["--no-sandbox"] if os.geteuid() == 0 else [])]
    options = {"goog:chromeOptions": {"binary": str(find_program("chromium")), "args": flags}}

    def command(method, path, body=None):
        with Client(address) as client:
            reply = client.request(method, path, body)
        assert reply.status == 200, reply.text
        return reply.json()["value"]

    port = f"--port={address.rpartition(':')[2]}"
    with subprocess.Popen([find_program("chromedriver"), port], stdout=subprocess.DEVNULL) as driver:
        try:
            wait_for(lambda: answers(address, "/status"), "chromedriver to start")
            session = "/session/" + command("POST", "/session", {"capabilities": {"alwaysMatch": options}})["sessionId"]
            yield lambda method, path, body=None: command(method, session + path, body)
            command("DELETE", session)
        finally:
            driver.terminate()


def test_the_page_follows_a_reload_and_shows_text_as_text_and_no_secret(start_agent, browser, tmp_path):
    def save(port, password, upstream, more=""):
        routes = f"routes.conf: |\n  listen 80;\n  upstream {upstream};\n"
        replace_file(tmp_path / "app.yaml", f"server.port: {port}\ndb.password: {password}\n{routes}{more}")

    def run(script):
        return browser("POST", "/execute/sync", {"script": script, "args": []})

    def wait_text(section, text):
        script = f"return document.getElementById('{section}')?.innerText ?? ''"
        wait_for(lambda: text in run(script), f"{text!r} in #{section}")

    replace_file(tmp_path / "schema.yaml", SCHEMA)
    save(8080, "canary-1", "blue")
    agent = start_agent({
        "schema": "schema.yaml", "sources": [{"file": "app.yaml", "name": "app"}], "admin": {"listen": free_address()},
        "outputs": [{"name": "proxy", "directory": "out", "keys": ["*.conf"]}],
    })  # fmt: skip
    browser("POST", "/url", {"url": f"http://{agent.admin}/"})
    wait_text("values", "server.port\t8080\tapp")

    save(9090, "canary-2", "green", f'banner: "{MARKUP}"\n')
    wait_text("values", MARKUP)
    wait_text("pending", "server.port\t8080\t9090")
    wait_text("outputs", "proxy\tdelivered\t2\t2")
    run("document.querySelector('#history summary').click()")
    wait_text("history", "-upstream blue;\n+upstream green;")
    if picture := os.environ.get("HOTCONF_SCREENSHOT"):
        Path(picture).write_bytes(base64.b64decode(browser("GET", "/screenshot")))

    save(9090, "canary-2", "green", f'server.grace: "{MARKUP}"\n')
    wait_text("attention", MARKUP)
    wait_text("history", "+db.password: <redacted>")
    assert run("return [document.title, document.scripts.length]") == ["hotconf", 1]
    assert "canary" not in run("return document.documentElement.outerHTML")
    agent.stop()
    wait_text("state", "no answer")
