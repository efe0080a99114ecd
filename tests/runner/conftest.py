import pytest

from tests.runner.support import Machine, StandIn


@pytest.fixture
def runner(hub):
    """The test itself as the runner of `backend`."""
    runner = StandIn(hub)
    assert runner.take() is None
    return runner


@pytest.fixture
def machine(tmp_path):
    machine = Machine(tmp_path)
    yield machine
    machine.close()
