import pytest

from support.fleet import Fleet


@pytest.fixture
def make_fleet(start_agent, tmp_path):
    fleets = []
    yield lambda plane: fleets.append(Fleet(plane, start_agent, tmp_path)) or fleets[-1]
    for fleet in fleets:
        fleet.close()


@pytest.fixture
def fleet(plane, make_fleet):
    return make_fleet(plane)
