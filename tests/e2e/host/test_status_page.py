"""The status page, in headless Chromium."""

import pytest

from harness import free_address, replace_file
from support.browser import browse

pytestmark = pytest.mark.needs("chromium", "chromedriver")
MARKUP = "<script>document.title = 'run'</script>"
SCHEMA = """\
keys:
  server.port: {type: int32, reloadable: false}
  server.grace: {type: duration, default: 30s}
  db.password: {type: string, secret: true}
"""


def test_the_page_follows_a_reload_and_shows_text_as_text_and_no_secret(start_agent, tmp_path):
    def save(port, password, upstream, more=""):
        routes = f"routes.conf: |\n  listen 80;\n  upstream {upstream};\n"
        replace_file(tmp_path / "app.yaml", f"server.port: {port}\ndb.password: {password}\n{routes}{more}")

    replace_file(tmp_path / "schema.yaml", SCHEMA)
    save(8080, "canary-1", "blue")
    agent = start_agent({
        "schema": "schema.yaml", "sources": [{"file": "app.yaml", "name": "app"}], "admin": {"listen": free_address()},
        "outputs": [{"name": "proxy", "directory": "out", "keys": ["*.conf"]},
                    {"name": "picky", "directory": "picky", "keys": ["*.conf"], "check": ["grep", "blue", "{dir}/routes.conf"]}],
    })  # fmt: skip
    with browse(f"http://{agent.admin}/", tmp_path) as page:
        page.wait_text("values", "server.port\t8080\tapp")
        page.wait_text("outputs", "picky\tdelivered\t1\t1\tchecked")

        save(9090, "canary-2", "green", f'banner: "{MARKUP}"\n')
        page.wait_text("values", MARKUP)
        page.wait_text("pending", "server.port\t8080\t9090")
        page.wait_text("outputs", "proxy\tdelivered\t2\t2\tnone\tNothing shows that its program has these files")
        page.wait_text("outputs", "picky\trefused\t1\t1\tchecked\tcheck failed")
        page.run("document.querySelector('#history summary').click()")
        page.wait_text("history", "-upstream blue;\n+upstream green;")

        save(9090, "canary-2", "green", f'server.grace: "{MARKUP}"\n')
        page.wait_text("attention", MARKUP)
        page.wait_text("history", "+db.password: <redacted>")
        assert page.run("return [document.title, document.scripts.length]") == ["hotconf", 1]
        assert "canary" not in page.run("return document.documentElement.outerHTML")
        agent.stop()
        page.wait_text("state", "no answer")
