"""Pauses, schemas and windows, and workloads that cannot be restarted."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from harness import wait_for
from support.reloader import AUTO, R, env_from, env_key, markers, mount, pod

CM = pod(env_from("cm"))
PERIOD, PAUSED_AT = f"deployment.{R}/pause-period", f"deployment.{R}/paused-at"
WINDOW = "hotconf/restart-window"


def test_a_pause_always_ends_and_a_users_own_stays(site):
    site.put("cm", a="0")
    site.deploy("short", CM, {**AUTO, PERIOD: "2s"})
    site.deploy("unstamped", CM, {**AUTO, PERIOD: "2s"})
    site.deploy("stripped", CM, {**AUTO, PERIOD: "1h"})
    site.deploy("long", CM, {**AUTO, PERIOD: "1h"})
    site.deploy("users", CM, {**AUTO, PERIOD: "1ms"}, paused=True)
    site.deploy(
        "reloaders", CM, {**AUTO, PERIOD: "1h", PAUSED_AT: "2020-01-01T00:00:00Z"}, paused=True
    )
    reloader = site.start()
    site.catch_up()
    site.put("cm", a="1")
    site.wait_event("unstamped", "Reloaded")
    reloader.stop()
    for name in ("long", "stripped"):
        assert site.get(name)["spec"]["paused"] and markers(site.get(name))
        assert PAUSED_AT in site.get(name)["metadata"]["annotations"]
    site.annotate("unstamped", {PAUSED_AT: None})
    site.annotate("stripped", dict.fromkeys([*AUTO, PERIOD, PAUSED_AT]))
    reloader.start()
    for name in ("short", "unstamped", "stripped"):
        wait_for(lambda: not site.get(name)["spec"].get("paused"), f"the end of {name}'s pause")
        assert PAUSED_AT not in site.get(name)["metadata"].get("annotations", {})
    assert site.get("reloaders")["metadata"]["annotations"][PAUSED_AT] > "2021"
    assert site.get("long")["spec"]["paused"]
    assert site.get("users")["spec"]["paused"] and markers(site.get("users"))


SCHEMA = """
keys:
  level: {type: string, enum: [info, debug]}
  port: {type: int32, reloadable: false, required: true}
  app.yaml: {type: yaml, restartOnly: [/listen]}
  pin: {type: int32}
"""


@pytest.mark.sanitize
def test_a_schema_refuses_content_and_spares_live_keys(site):
    def put(level="info", port="80", listen=1, other=1):
        site.put("cm", level=level, port=port, **{"app.yaml": f"listen: {listen}\nother: {other}"})

    guarded = {**AUTO, "hotconf/schema": "schemas/app"}
    volume = {"configMap": {"name": "cm"}}
    site.put("schemas", app=SCHEMA)
    site.put_secret("s", pin="1")
    put()
    site.deploy("env", pod(env_from("cm"), env_from("s", "secret")), guarded)
    site.deploy("file", pod(mount(subPath="level"), volume=volume), guarded)
    reloader = site.start()
    site.deploy("whole", pod(mount(), volume=volume), guarded)

    put(level="debug", other=2)
    assert site.restarts() == {"env": 1, "file": 1}
    put(level="debug", other=2, listen=2)
    expected = {"env": 2, "file": 1, "whole": 1}
    assert site.restarts() == expected

    put(level="debug", other=2, listen=2, port="eighty")
    assert "eighty" in site.wait_event("whole", "ReloadRefused")
    site.put_secret("s", pin="2")  # Sound, but new pods would have the port too.
    assert site.restarts() == expected
    reloader.restart()
    site.put_secret("s", pin="hunter2")
    reloader.wait_log(": pin: ")
    put(level="debug", other=3, listen=2)
    assert site.restarts() == expected
    told = json.dumps(site.events("env", "ReloadRefused"))
    assert "pin" in told and "hunter2" not in told + reloader.log_text()

    site.put_secret("s", pin="3")
    assert site.restarts() == {**expected, "env": 3}
    site.put("cm", level="info")
    assert "port: is required" in site.wait_event("file", "ReloadRefused")


def test_a_pause_rolls_out_nothing_that_the_schema_refuses(site):
    site.put("schemas", app=SCHEMA)
    site.put("cm", port="80")
    before = site.deploy("web", CM, {**AUTO, PERIOD: "1h", "hotconf/schema": "schemas/app"})
    site.start()
    site.put("cm", port="81")
    wait_for(lambda: site.get("web")["spec"].get("paused"), "the pause")
    site.put("cm", port="eighty")
    site.wait_event("web", "ReloadRefused")
    site.annotate("web", {PERIOD: "1s"})
    site.catch_up()
    wait_for(lambda: not site.get("web")["spec"].get("paused"), "the end of the pause")
    assert site.get("web")["spec"] == before["spec"]

    site.put("cm", port="81")
    site.wait_event("web", "Reloaded")
    assert site.restarts() == {"web": 1}
    assert markers(site.get("web")) and not site.get("web")["spec"].get("paused")


@pytest.mark.parametrize("strategy", ["env-vars", "annotations"])
@pytest.mark.parametrize("lost", ["key", "source"])
def test_a_pause_does_not_end_in_pods_that_cannot_start(site, strategy, lost):
    site.put("cm", a="0")
    site.put("other", b="0")
    site.deploy("web", pod(env_key("cm", "a"), env_from("other")))
    reloader = site.start(f"--reload-strategy={strategy}")
    site.put("cm", a="1")
    site.wait_event("web", "Reloaded")
    site.annotate("web", {PERIOD: "1h"})
    before = site.get("web")["spec"]
    site.put("cm", a="2")
    site.put("other", b="1")
    site.catch_up()
    assert site.get("web")["spec"]["paused"] and site.get("web")["spec"]["template"] != before["template"]

    site.put("cm", unused="2") if lost == "key" else site.remove("configmaps", "cm")
    site.catch_up()
    reloader.restart()
    site.annotate("web", {PERIOD: None})
    wait_for(lambda: not site.get("web")["spec"].get("paused"), "the end of the pause")
    assert "no new pod can start" in site.wait_event("web", "ReloadHeld")
    site.catch_up()
    assert site.get("web")["spec"] == before

    site.put("cm", a="1")  # The other edit is still owed.
    wait_for(lambda: site.get("web")["spec"] != before, "the restart")


def test_with_a_schema_a_users_own_pause_holds_the_restart(site):
    site.put("schemas", app=SCHEMA)
    site.put("cm", port="80")
    before = site.deploy("web", CM, {**AUTO, "hotconf/schema": "schemas/app"}, paused=True)["spec"]
    site.start()
    site.put("cm", port="81")
    assert "resumed" in site.wait_event("web", "ReloadHeld")
    site.put("cm", port="eighty")
    site.wait_event("web", "ReloadRefused")
    site.plane.patch(site.path("web"), {"spec": {"paused": None}})
    site.catch_up()
    assert site.get("web")["spec"]["template"] == before["template"]
    site.put("cm", port="81")
    site.wait_event("web", "Reloaded")


def test_a_pause_ends_even_if_its_marker_is_refused(site, plane):
    site.put("cm", a="0")
    web = site.deploy("web", CM, {**AUTO, PERIOD: "100ms", WINDOW: "00:00-24:00"})
    binding = site.freeze(web, unless="object.spec.template == oldObject.spec.template")
    reloader = site.start()
    site.put("cm", a="1")
    assert "not now" in site.wait_event("web", "ReloadFail")
    reloader.wait_log("a pause has ended")
    site.catch_up()
    assert site.get("web")["spec"] == web["spec"]
    plane.delete(binding)
    site.wait_event("web", "Reloaded")


def test_a_window_holds_a_restart_across_a_restart_of_hotconf(site):
    def hours(start, end):
        now = datetime.now(UTC)
        begins = now + timedelta(hours=start)
        return f"{begins:%a %H:%M}-{now + timedelta(hours=end):%H:%M}"

    site.put("cm", a="0")
    site.deploy("open", CM, {**AUTO, WINDOW: hours(-22, 1).upper()})
    for name in ("shut", "rolled"):
        site.deploy(name, CM, {**AUTO, WINDOW: hours(2, 3)})
    reloader = site.start()
    site.put("cm", a="1")
    assert "waits for" in site.wait_event("shut", "ReloadHeld")
    assert site.restarts() == {"open": 1}
    reloader.restart(kill=True)
    site.roll("rolled")
    for name in ("rolled", "shut"):
        site.annotate(name, {WINDOW: hours(-1, 1)})
    site.wait_event("shut", "Reloaded")
    assert site.restarts() == {"open": 1, "shut": 1}


def test_a_workload_that_cannot_be_restarted_delays_no_other(site, plane):
    site.put("cm", a="0")
    bad = {
        "window": {WINDOW: "Mon-Fry 02:00-04:00"},
        "misspelt": {"hotconf/restart-windows": "Mon 02:00-04:00"},
        "period": {PERIOD: "5 minutes"},
        "place": {"hotconf/schema": "no-key"},
        "schema": {"hotconf/schema": "missing/key"},
    }
    for name, annotations in bad.items():
        site.deploy(name, CM, {**AUTO, **annotations})
    frozen = site.deploy("frozen", CM)
    site.deploy("sound", CM)
    binding = site.freeze(frozen)
    reloader = site.start()
    site.put("cm", a="1")
    assert site.restarts() == {"sound": 1}
    for name, annotations in bad.items():
        assert next(iter(annotations)) in site.wait_event(name, "ReloadFail")
    assert "not now" in site.wait_event("frozen", "ReloadFail")
    assert reloader.metric('reloader_reload_executed_total{success="false"}') >= 1

    plane.delete(binding)
    site.annotate("window", {WINDOW: None})
    for name in ("frozen", "window"):
        site.wait_event(name, "Reloaded")
