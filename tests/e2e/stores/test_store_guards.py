"""What all three stores share: their settings, and answers that no real server gives."""

import json

import pytest

from harness import hotconf, replace_file
from support.outputs import Hook

TOKEN = "a-secret-token"
KINDS = {
    "etcd": lambda url: {"endpoints": [url], "prefix": "/app/", "username": "ann", "passwordFile": "token"},
    "consul": lambda url: {"address": url, "prefix": "app/", "tokenFile": "token"},
    "vault": lambda url: {"address": url, "path": "secret/app", "tokenFile": "token"},
}


def check(folder, source):
    replace_file(folder / "token", TOKEN)
    replace_file(folder / "agent.yaml", json.dumps({"sources": [source | {"optional": True, "allowEmpty": True}]}))
    done = hotconf("check", "-c", folder / "agent.yaml", code=None)
    assert done.returncode != 0
    assert TOKEN not in done.stdout + done.stderr
    return done.stderr


@pytest.mark.sanitize
@pytest.mark.parametrize("kind", KINDS)
def test_a_strangers_answer_is_no_empty_store_and_is_never_repeated(tmp_path, kind):
    echo = json.dumps({"errors": [TOKEN], "error": TOKEN, "message": TOKEN}).encode()
    answers = [(200, b""), (200, b"{}"), (200, b"[]"), (200, b"<html>"), (200, echo), (404, b"gone"), (500, echo)]
    with Hook() as stranger:
        for stranger.status, stranger.reply in answers:
            said = check(tmp_path, {kind: KINDS[kind](f"http://127.0.0.1:{stranger.port}")})
            assert ("is not one of" if stranger.status == 200 else f"answered {stranger.status}") in said


@pytest.mark.parametrize("kind", KINDS)
def test_a_redirect_takes_no_token_elsewhere(tmp_path, kind):
    with Hook() as server, Hook() as elsewhere:
        source = {kind: KINDS[kind](f"http://127.0.0.1:{server.port}")}
        check(tmp_path, source)
        server.redirects[server.calls[0].path] = (307, elsewhere.url)
        assert "redirect is not followed" in check(tmp_path, source)
        assert not elsewhere.calls


@pytest.mark.parametrize(
    ("source", "saying"),
    [
        ({"etcd": {"endpoints": [], "prefix": "/"}}, "at least one"),
        ({"etcd": {"endpoints": ["127.0.0.1:1"], "prefix": "/"}}, "starts with http://"),
        ({"etcd": {"endpoints": ["http://127.0.0.1:1"], "prefix": "/", "username": "a"}}, "go together"),
        ({"consul": {"address": f"http://a:{TOKEN}@127.0.0.1:1", "prefix": "a"}}, "no user"),
        ({"consul": {"address": "http://127.0.0.1:1", "prefix": "a", "service": "b"}}, "either a prefix or"),
        ({"consul": {"address": "http://127.0.0.1:1", "prefix": "a", "tls": {"caFile": "ca"}}}, "write https://"),
        ({"consul": {"address": "http://127.0.0.1:1", "service": "blue.web@dc2"}}, "is only a name"),
        ({"vault": {"address": "http://127.0.0.1:1", "path": "a"}}, "exactly one of tokenFile"),
        ({"vault": {"address": "http://127.0.0.1:1", "path": "a", "token": TOKEN}}, "tokenFile"),
        ({"vault": None}, "vault"),
    ],
)
def test_a_mistaken_setting_is_named(tmp_path, source, saying):
    assert saying in check(tmp_path, source)
