"""Fixtures for tests that work at a `Desk`."""

import itertools

import pytest

from tests.support.desk import Desk

_numbers = itertools.count(1)


@pytest.fixture(scope="session")
def shared_home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("desk")
    yield folder / "home"
    Desk(folder / "home", folder / "repo").close_with_hub()


@pytest.fixture
def desk(shared_home, tmp_path):
    """A new project on a local hub that other tests share."""
    desk = Desk(shared_home, tmp_path / f"shop{next(_numbers)}")
    yield desk
    desk.close()


@pytest.fixture
def own_desk(tmp_path):
    """A machine on which Tieline has never run."""
    desk = Desk(tmp_path / "home", tmp_path / "shop")
    yield desk
    desk.close_with_hub()
