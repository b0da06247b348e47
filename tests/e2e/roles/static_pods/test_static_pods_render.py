"""`static-pods render` against real kubeadm and kubectl.

STATIC_POD_CASES=200 gives the long form of the random comparisons.
"""

import json
import os
import shutil
import subprocess
from random import Random
from textwrap import dedent

import pytest
import yaml

from harness import ROOT, find_program, hotconf, replace_file, wait_for
from support import kubeadm
from support import static_pod_cases as cases
from support.kubeadm import cluster_configuration, read_pods

pytestmark = pytest.mark.needs("kubeadm", "kubectl")
CASES = int(os.environ.get("STATIC_POD_CASES", "12"))
EXAMPLE = ROOT / "examples/static-pods"
SCHEDULER = "kube-scheduler"


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    return kubeadm.manifests(tmp_path_factory.mktemp("base"))


def render(base, folder, *flags, code=0):
    inputs = ["--config", folder / "kubeadm.yaml", "--patches", folder / "patches"]
    return hotconf(
        "static-pods", "render", "--base", base, *inputs, "--out", folder / "out", *flags, code=code
    )


def same_as_kubeadm(base, folder, cluster, patches=None):
    kubeadm.write_input(folder, cluster, patches)
    said = render(base, folder).stderr
    assert read_pods(folder / "out") == read_pods(kubeadm.run_kubeadm(folder))
    return said


@pytest.mark.parametrize("seed", range(CASES))
def test_random_input_gives_what_kubeadm_gives(base, tmp_path, seed):
    rng = Random(seed)
    same_as_kubeadm(base, tmp_path, cases.random_configuration(rng), cases.random_patch_folder(rng))


@pytest.mark.parametrize("seed", range(CASES))
def test_random_kustomization_gives_what_kubectl_gives(base, tmp_path, seed):
    kubeadm.write_input(tmp_path, cluster_configuration(), cases.random_kustomization(Random(seed)))
    for file in base.glob("*.yaml"):
        shutil.copy(file, tmp_path / "patches")
    render(base, tmp_path)
    command = [find_program("kubectl"), "kustomize", tmp_path / "patches"]
    built = subprocess.run(command, env={}, capture_output=True, text=True, check=False)
    assert built.returncode == 0, built.stderr
    expected = {pod["metadata"]["name"]: pod for pod in yaml.safe_load_all(built.stdout)}
    assert read_pods(tmp_path / "out") == expected


def test_a_base_that_holds_everything_is_reported_and_left_as_it_is(tmp_path):
    rng = Random(1)
    container = "/spec/containers/0"
    operations = [
        {"op": "add", "path": f"{container}/command/-", "value": "--last=1"},
        {"op": "test", "path": f"{container}/command/0", "value": SCHEDULER},
        {"op": "add", "path": "/spec/volumes/-", "value": {"name": "extra", "emptyDir": {}}},
        {"op": "remove", "path": f"{container}/startupProbe"},
    ]
    sidecar = {"spec": {"containers": [{"name": "sidecar", "image": "s:1"}]}}
    patches = {
        f"{SCHEDULER}+json.json": json.dumps(operations),
        "etcd0+json.json": json.dumps(operations[:1]),
        "etcd1.json": json.dumps(sidecar),
        "kube-apiserver.json": json.dumps(cases.random_strategic(rng, "kube-apiserver")),
    }
    kubeadm.write_input(tmp_path, cases.random_configuration(rng), patches)
    patched = kubeadm.run_kubeadm(tmp_path)
    said = render(patched, tmp_path).stderr
    assert read_pods(tmp_path / "out") == read_pods(patched)
    assert "already holds add /spec/containers/0/command/-" in said
    assert "already holds --" in said
    assert render(patched, tmp_path, "--diff").stdout == ""


def test_files_that_are_no_patches_are_skipped_with_a_notice(base, tmp_path):
    label = "metadata: {labels: {a: b}}"
    patches = {"etcd.yml": label, "nothing.yaml": label, "etcd1.yaml": ""}
    said = same_as_kubeadm(base, tmp_path, cluster_configuration(), patches)
    assert all(f"{name}: skipped" in said for name in patches)


def test_bare_scalars_have_the_types_that_kubeadm_gives_them(base, tmp_path):
    patch = """
    metadata: {annotations: {date: 2001-01-01, time: 1:30}}
    spec: {hostPID: yes, hostNetwork: Off, priority: 0x10, activeDeadlineSeconds: 010,
           terminationGracePeriodSeconds: 1_0.0, overhead: {cpu: .5, memory: 1e3}, unknown: 1}
    """
    said = same_as_kubeadm(base, tmp_path, cluster_configuration(), {"etcd.yaml": dedent(patch)})
    assert 'unknown field "PodSpec.unknown"' in said


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("etcd+other.yaml", "{}", "strategic, merge or json"),
        ("etcd+json.yaml", "[{op: remove, path: /spec/hostPID}]", "does not apply"),
        ("etcd+json.yaml", "[{op: test, path: /kind, value: Job}]", "another value is there"),
        ("etcd.yaml", "metadata: {labels: {a: no}}", "put it in quotes"),
        ("etcd.yaml", "spec: {priority: high}", "spec.priority: must be a whole number"),
        ("etcd.yaml", "spec: {containers: [{image: a}]}", 'needs its "name"'),
    ],
)
def test_what_kubeadm_refuses_is_refused(base, tmp_path, name, text, message):
    kubeadm.write_input(tmp_path, cluster_configuration(), {name: text})
    with pytest.raises(kubeadm.KubeadmError):
        kubeadm.run_kubeadm(tmp_path, ("etcd local",))
    said = render(base, tmp_path, code=1).stderr
    assert message in said
    assert name in said
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("etcd+merge.yaml", "spec: {containers: [{name: etcd, command: [a]}]}", "has no image"),
        ("etcd.yaml", "spec: {volumes: [{name: etcd-data, $patch: delete}]}", "no such volume"),
        ("kustomization.yaml", "images: []", "images: is not supported"),
        ("kustomization.yaml", "resources: [other.yaml]", "is not the manifest of"),
        ("kustomization.yaml", "patches: [{path: ../kubeadm.yaml}]", "not a file in this folder"),
    ],
)
def test_what_gives_no_pod_is_refused(base, tmp_path, name, text, message):
    kubeadm.write_input(tmp_path, cluster_configuration(), {name: text})
    assert message in render(base, tmp_path, code=1).stderr


@pytest.mark.parametrize("address", ["192.0.2.10", "2001:db8::10"])
def test_etcd_falls_back_to_loopback_of_the_advertised_family(tmp_path, address):
    def with_urls(urls):
        args = [{"name": "listen-metrics-urls", "value": urls}]
        return cluster_configuration(etcd={"local": {"extraArgs": args}})

    kubeadm.write_input(tmp_path / "a", with_urls("https://h:1"), address=address)
    kubeadm.write_input(tmp_path / "b", with_urls("unix:///a"), address=address)
    render(kubeadm.run_kubeadm(tmp_path / "a", ("etcd local",)), tmp_path / "b")
    expected = read_pods(kubeadm.run_kubeadm(tmp_path / "b", ("etcd local",)))
    assert read_pods(tmp_path / "b/out") == expected


def test_diff_shows_the_change_and_writes_nothing(base, tmp_path):
    cluster = cluster_configuration(scheduler={"extraArgs": [{"name": "v", "value": "4"}]})
    kubeadm.write_input(tmp_path, {**cluster, "networking": {"dnsDomain": "a"}})
    done = render(base, tmp_path, "--diff")
    changed = [line.split() for line in done.stdout.splitlines() if line[0] in "+-"]
    assert changed == [
        ["---", f"base/{SCHEDULER}.yaml"],
        ["+++", f"rendered/{SCHEDULER}.yaml"],
        ["+", "-", "--v=4"],
    ]
    assert "networking: not applied" in done.stderr
    assert "kubernetesVersion: not applied" in done.stderr
    assert not (tmp_path / "out").exists()


def test_unknown_fields_of_the_base_pass_through_and_output_is_private(base, tmp_path):
    pod = read_pods(base)[SCHEDULER]
    pod["spec"]["future"] = {"mode": "0755", "list": [None, {}, "no"]}
    replace_file(tmp_path / f"base/{SCHEDULER}.yaml", json.dumps(pod))
    patch = {f"{SCHEDULER}.yaml": "\ufeffspec:\r\n  hostPID: true\r\n"}
    kubeadm.write_input(tmp_path, cluster_configuration(), patch)
    render(tmp_path / "base", tmp_path)
    pod["spec"]["hostPID"] = True
    assert read_pods(tmp_path / "out") == {SCHEDULER: pod}
    written = (tmp_path / f"out/{SCHEDULER}.yaml").stat()
    assert (written.st_mode & 0o777, (tmp_path / "out").stat().st_mode & 0o777) == (0o600, 0o700)
    render(tmp_path / "base", tmp_path)
    assert (tmp_path / f"out/{SCHEDULER}.yaml").stat().st_ino == written.st_ino


def test_the_api_server_accepts_every_manifest_of_the_example(base, tmp_path, plane):
    hotconf(
        *("static-pods", "render", "--base", base, "--out", tmp_path),
        *("--config", EXAMPLE / "entries/ClusterConfiguration", "--patches", EXAMPLE / "patches"),
        *("--static-pods", EXAMPLE / "entries/static-pods.yaml"),
        *("--files-directory", "/etc/kubernetes/hotconf"),
    )
    # The priority classes of system pods appear a moment after the API server is ready.
    classes = "/apis/scheduling.k8s.io/v1/priorityclasses/system-cluster-critical"
    wait_for(lambda: plane.request("GET", classes)[0] == 200, "the system priority classes")
    said = plane.kubectl("create", "--dry-run=server", "-f", tmp_path, "-f", EXAMPLE / "rbac.yaml")
    assert len([line for line in said.splitlines() if line.startswith("pod/")]) == 5
    hotconf("check", EXAMPLE / "entries")
