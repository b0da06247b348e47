"""A rollout on the status page. HOTCONF_SCREENSHOTS=FOLDER saves pictures of it."""

import os
from pathlib import Path

import pytest

from harness import free_address, replace_file
from support.browser import browse
from support.fleet import NEVER, paced, rollout

pytestmark = pytest.mark.needs("chromium", "chromedriver")


def test_the_page_shows_a_halt_and_its_reason_on_any_screen(fleet, tmp_path):
    def edit(port, mode, upstream):
        fleet.edit(port=port, mode=mode, **{"routes.conf": f"listen 80;\nupstream {upstream};\n"})

    schema = replace_file(tmp_path / "schema.yaml", "keys: {port: {type: int32, reloadable: false}}")
    fleet.sources, fleet.output = [paced(NEVER)], {"name": "proxy"}
    edit("8080", "safe", "blue")
    canary = fleet.add("canary", schema=schema, admin={"listen": free_address()})
    with browse(f"http://{canary.admin}/", tmp_path) as page:
        edit("9090", "safe", "green")
        canary.wait_status(lambda status: status["outputs"][0]["acknowledged"] == 2)
        good = rollout(canary)["inForce"][:19]
        page.wait_text("rollouts", f"app\tcurrent\t1\t{good}\t{good}")

        edit("9090", "bad", "green")
        page.wait_text("rollouts", "app\thalted\t1")
        page.wait_text("rollouts", f"{good}\t{canary.node}: ")
        page.wait_text("rollouts", "verify failed")
        page.wait_text("outputs", "proxy\tdelivered")
        page.run("document.querySelectorAll('#history details').forEach(d => d.open = d.firstChild.textContent === 'routes.conf')")
        page.wait_text("history", "+upstream green;")

        for name, width in {"wide": 1100, "narrow": 360}.items():
            page.resize(width)
            assert page.run("return document.documentElement.scrollWidth") <= width
            if folder := os.environ.get("HOTCONF_SCREENSHOTS"):
                replace_file(Path(folder, f"{name}.png"), page.picture())
