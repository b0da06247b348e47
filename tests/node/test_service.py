"""The .deb's service, in its sandbox, under a real systemd."""

import pytest

from harness import ROOT
from rig.patience import eventually

AGENT_FILE = "/etc/hotconf/agent.yaml"


def unit(guest, name):
    return guest.run(f"systemctl show --value --property {name} hotconf").strip()


def value(guest, key):
    code, said = guest.attempt(f"hotconf get {key}")
    return None if code else said.strip()


@pytest.fixture
def shipped(deb, guest):
    """The service runs, on the agent file that this gives."""
    text = guest.run(f"cat {AGENT_FILE}")
    guest.run("systemctl enable --now hotconf")
    yield text
    guest.run("systemctl disable --now hotconf; rm -rf /var/lib/hotconf /etc/hotconf/config/*")
    guest.write(AGENT_FILE, text)


def test_it_starts_and_follows_its_folder(shipped, guest):
    assert guest.run(f"ps -o user= -p {unit(guest, 'MainPID')}").strip() == "hotconf"
    guest.run("echo 30s >/etc/hotconf/config/grace")
    eventually(lambda: value(guest, "grace") == "30s", "the entry")


def test_a_reload_takes_a_good_agent_file_and_fails_on_a_bad_one(shipped, guest):
    pid = unit(guest, "MainPID")
    guest.write("/etc/hotconf/overrides.yaml", "mode: fast")
    guest.write(AGENT_FILE, shipped.replace("#- file:", "- file:"))
    guest.run("systemctl reload hotconf")
    assert value(guest, "mode") == "fast"

    guest.write(AGENT_FILE, shipped.replace("sources:", "sorces:"))
    assert guest.attempt("systemctl reload hotconf")[0] != 0
    assert (value(guest, "mode"), unit(guest, "MainPID")) == ("fast", pid)


def test_it_comes_back_after_kill_9(shipped, guest):
    guest.run("echo kept >/etc/hotconf/config/mode")
    eventually(lambda: value(guest, "mode") == "kept", "the entry")
    old = unit(guest, "MainPID")
    guest.run(f"kill -9 {old}")
    eventually(lambda: unit(guest, "MainPID") not in (old, "0"), "a new process")
    eventually(lambda: unit(guest, "ActiveState") == "active", "it to be ready")
    assert value(guest, "mode") == "kept"


def test_with_the_drop_in_it_reloads_debians_nginx_in_place(shipped, guest):
    drop_in = "/etc/systemd/system/hotconf.service.d/nginx.conf"
    guest.write(drop_in, guest.run("cat /usr/share/doc/hotconf/examples/systemd/nginx.conf"))
    guest.write(AGENT_FILE, (ROOT / "examples/nginx-in-place/hotconf.yaml").read_text())
    guest.write("/etc/letsencrypt/live/README", "certbot's")
    guest.run("systemctl daemon-reload; systemctl start nginx; systemctl restart hotconf")

    site = 'server { listen 127.0.0.1:8081; return 200 "added"; }'
    guest.write("/etc/nginx/conf.d/added.conf", site)
    eventually(lambda: guest.fetch("http://127.0.0.1:8081/") == "added", "nginx to reload")
    guest.run(f"rm {drop_in}; systemctl daemon-reload; systemctl stop nginx")
