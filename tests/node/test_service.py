"""The .deb's service, in its sandbox, under a real systemd."""

import re

import pytest

from harness import ROOT
from rig.patience import eventually

AGENT_FILE = "/etc/hotconf/agent.yaml"
RECIPES = (ROOT / "docs/install.md").read_text().split("### A checked reload of nginx")[1]
IN_PLACE, UNDOING = re.findall(r"```sh\n(.*?)```", RECIPES.split("\n## ")[0], re.DOTALL)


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


def follow(guest, recipe):
    """Runs the manual's commands beside the files that they name. The guest has only root."""
    for path in re.findall(r"\b(?:deploy|examples)/\S+", recipe):
        guest.write(f"/root/clone/{path}", (ROOT / path).read_text())
    guest.run(f'cd /root/clone; sudo() {{ "$@"; }}; {recipe}')


def site(answer, more=""):
    return f'server {{ listen 127.0.0.1:8081; {more} return 200 "{answer}"; }}'


def wait_served(guest, answer):
    eventually(lambda: guest.fetch("http://127.0.0.1:8081/") == answer, f"nginx to say {answer}")


def wait_output(guest, state, error=""):
    def reached():
        [output] = guest.agent_status("/run/hotconf")["outputs"]
        return output["state"] == state and error in (output["lastError"] or "")

    eventually(reached, f"the output to be {state}")


@pytest.fixture
def nginx(shipped, guest):
    """Debian's runs, under the first recipe."""
    guest.run("cp -a /etc/nginx /root/nginx; systemctl start nginx")
    follow(guest, IN_PLACE)
    yield
    guest.run(
        "systemctl stop hotconf nginx; cd /etc;"
        "rm -rf nginx nginx-sites systemd/system/hotconf.service.d;"
        "mv /root/nginx nginx; systemctl daemon-reload"
    )


def test_in_place_nginx_is_reloaded_only_for_what_passes_its_check(nginx, guest):
    file = "/etc/nginx/conf.d/site.conf"
    guest.write(file, site("good"))
    wait_served(guest, "good")

    guest.write(file, site("bad", "lisen;"))
    wait_output(guest, "refused", "lisen")
    assert guest.attempt("systemctl reload hotconf")[0] != 0

    # Only a check by root looks at this directive.
    guest.run("sed -i 's/^user www-data/user www-dta/' /etc/nginx/nginx.conf")
    guest.write(file, site("mended"))
    wait_output(guest, "refused", "www-dta")
    wait_served(guest, "good")

    guest.run("sed -i 's/www-dta/www-data/' /etc/nginx/nginx.conf")
    wait_served(guest, "mended")


def test_a_check_while_nginx_is_down_leaves_files_as_nginx_would(nginx, guest):
    guest.run("systemctl stop nginx")
    guest.write("/etc/nginx/conf.d/site.conf", site("late", "access_log /var/log/nginx/late.log;"))
    wait_output(guest, "failing", "pid file")
    guest.run("systemctl start nginx")
    wait_output(guest, "delivered")
    wait_served(guest, "late")
    made = guest.run("stat --format %U:%a /run/nginx.pid /var/log/nginx/late.log")
    assert made.split() == ["root:644", "root:644"]


def test_written_sites_are_undone_and_are_put_right_before_nginx_starts(nginx, guest):
    follow(guest, UNDOING)
    source, live = "/etc/nginx-sites/site.conf", "/etc/nginx/conf.d/site.conf"
    guest.write(source, site("good"))
    guest.run("hotconf reload --delivered")
    wait_served(guest, "good")

    guest.write(source, site("bad", "listen 22;"))  # sshd has that port, which the check allows.
    wait_output(guest, "undone")
    assert guest.run(f"cat {live}") == site("good")

    # As a boot finds it after a power cut during the check.
    guest.write(source, site("good"))
    wait_output(guest, "delivered")
    guest.run("systemctl stop nginx hotconf")
    guest.run(f"echo lisen >{live}; systemctl start hotconf nginx")
    wait_served(guest, "good")
