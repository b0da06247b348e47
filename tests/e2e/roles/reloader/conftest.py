import pytest

from support.reloader import Site


@pytest.fixture
def site(plane, tmp_path):
    with Site(plane, tmp_path) as made:
        yield made


@pytest.fixture
def controllers(plane):
    plane.start_controllers("deployment", "replicaset", "daemonset", "statefulset", "job")
    yield
    plane.stop("kube-controller-manager", kill=True)
