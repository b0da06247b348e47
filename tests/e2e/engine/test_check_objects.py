"""`hotconf check --objects` judges manifests as a cluster would take them."""

import json

import pytest
import yaml

from harness import hotconf

APP = {"configMap": {"name": "app"}}


@pytest.fixture
def check(tmp_path):
    """The errors, as one text, and the values."""

    def run(*files, sources=(APP,), **settings):
        (tmp_path / "agent.yaml").write_text(json.dumps({"sources": sources, **settings}))
        flags = []
        for number, text in enumerate(files):
            (tmp_path / str(number)).write_bytes(text if isinstance(text, bytes) else text.encode())
            flags += ["--objects", number]
        done = hotconf("check", "-c", "agent.yaml", *flags, "-o", "json", cwd=tmp_path, code=None)
        report = json.loads(done.stdout)
        return "".join(json.dumps(error) for error in report["errors"]), report["values"]

    return run


def manifest(rest="", kind="ConfigMap", metadata="", name="app"):
    return f"---\n{{apiVersion: v1, kind: {kind}, metadata: {{name: {name}, {metadata}}}, {rest}}}\n"


def listed(item):
    return f"---\n{{apiVersion: v1, kind: List, items: [{item.removeprefix('---')}]}}\n"


def test_objects_are_refused_where_kubectl_and_the_api_server_refuse_them(check, plane):
    words = "{a: '80', b: 30s, c: 1.2.3, d: 2026-01-01, e: yEs, f: !!str 5, g: , .h-_: 1:20}"
    half = "x" * 512 * 1024
    taken = [
        manifest(f"data: {words}", metadata="labels: {a: '1', x.io/b: }"),
        manifest(f"data: {{a: {half}, b: {half}}}"),
        listed(manifest("stringData: {a: '31337'}, data: {a: eA==}", "Secret")),
        manifest("immutable: yes", metadata="creationTimestamp: null, annotations: {X.io/Y: a+b}"),
        manifest('data: {a: "eHh4\\neA=="}', "Secret"),
        manifest("type: kubernetes.io/tls, stringData: {tls.crt: a, tls.key: b}", "Secret"),
    ]
    refused = [
        *(manifest(f"data: {{a: {plain}}}") for plain in ("80", "1.5", "0x1F", "true", "off", "y", ".inf")),
        *(manifest(f"data: {{{key}: x}}") for key in ("a/b", "..a", "k" * 254)),
        manifest("data: {a: x}, binaryData: {a: eA==}"),
        manifest(f"data: {{a: {half}, b: {half}x}}"),
        *(manifest(metadata=f"labels: {{{label}}}") for label in ("a: 1", "a: x-1.0+abc", "a: " + "x" * 64, "a b: c")),
        *(manifest(metadata=f"annotations: {{{note}}}") for note in ("a: true", "a/b/c: d", f"a: {half[::2]}")),
        *(manifest(metadata=field) for field in ("data: {a: b}", "lables: {a: b}", "namespace: A", "finalizers: a")),
        *(manifest(name=name) for name in ("App", "a_b", "123", "''")),
        *(manifest(rest) for rest in ("immutable: 'true'", "type: Opaque", "binaryData: {a: eHh4 eA==}")),
        manifest("stringData: {a: 31337}", "Secret"),
        manifest("data: {a: MzEzMzc3\n  eA==}", "Secret"),
        manifest("type: kubernetes.io/tls, stringData: {tls.crt: a}", "Secret"),
        manifest("type: kubernetes.io/dockerconfigjson, stringData: {.dockerconfigjson: x31337}", "Secret"),
        listed(manifest("binaryData: {a: 1234}")),
    ]
    for text in taken + refused:
        try:
            plane.kubectl("create", "--dry-run=server", "-f", "-", stdin=text)
            stored = True
        except AssertionError:
            stored = False
        errors, values = check(text, sources=[{**APP, "optional": True}])
        assert stored == (text in taken) == (not errors), f"{text:.200}: {errors}"
        assert "31337" not in errors + json.dumps(values)


def test_data_under_metadata_is_refused_in_a_file_source_too(tmp_path):
    (tmp_path / "a.yaml").write_text(manifest(metadata="data: {a: b}"))
    assert "metadata.data" in hotconf("check", tmp_path / "a.yaml", code=1).stderr


def test_a_repeated_key_or_a_tag_matters_only_in_an_object_that_a_source_takes(check):
    good = manifest("data: {a: b}", metadata="labels: {app: a, app: a}")
    service = manifest("spec: {x: !Ref y}", "Service", "labels: {app: a, app: b}")
    for other in (service, listed(service), manifest("data: {a: b, a: c}", name="other")):
        assert check(other + good) == ("", {"a": "b"})
    for data, cause in (("{a: b, a: c}", "given twice"), ("{a: !x y}", "in quotes")):
        errors, _ = check(service + manifest(f"data: {data}"))
        assert cause in errors and "not among" not in errors


def test_a_file_that_cannot_be_read_is_not_said_to_lack_the_object(check):
    service, app = (yaml.safe_dump(yaml.safe_load(text)) for text in (manifest(kind="Service"), manifest()))
    for text, cause in ((service + app, "put ---"), (app + "a: [", "not valid YAML")):
        errors, _ = check(text)
        assert cause in errors and "not among" not in errors


def test_a_stream_of_json_objects_and_utf16_are_read(check):
    objects = [yaml.safe_load(text) for text in (manifest(kind="Service"), manifest("data: {a: é}"))]
    for text in ("\n".join(json.dumps(one, indent=1) for one in objects), yaml.safe_dump_all(objects)):
        assert check(text) == check(text.encode("utf-16")) == ("", {"a": "é"})


def test_objects_of_two_namespaces_are_never_merged(check):
    def app(namespace, name="app"):
        return manifest(f"data: {{{namespace}: x}}", metadata=f"namespace: {namespace}, labels: {{l: v}}", name=name)

    by_label = {"configMap": {"selector": "l=v"}}
    for text, sources in (
        (app("prod") + app("staging"), [APP]),
        (app("prod") + app("staging", "other"), [by_label]),
        (app("prod") + app("staging", "other"), [APP, {"configMap": {"name": "other"}}]),
    ):
        errors, _ = check(text, sources=sources)
        assert "prod, staging" in errors and "kubernetes.namespace" in errors
    both = app("prod") + app("staging")
    assert check(both, kubernetes={"namespace": "prod"}) == ("", {"prod": "x"})
    assert check(app("prod") + app("staging", "other")) == ("", {"prod": "x"})
    everywhere = {"configMap": {"selector": "l=v", "namespace": "*"}}
    assert check(both, sources=[everywhere]) == ("", {"prod": "x", "staging": "x"})


def test_twins_are_an_error(check):
    first, second = manifest("data: {port: x}", metadata="labels: {l: v}"), manifest("data: {port: '1'}")
    for files in ([first + second], [first, second], [first, manifest(metadata="namespace: prod")]):
        assert "more than once" in check(*files)[0]
    assert "more than once" in check(first + second, sources=[{"configMap": {"selector": "l=v"}}])[0]
