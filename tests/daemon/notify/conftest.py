import pytest

from support.delivery import PostOffice
from support.hook import Hook


@pytest.fixture
def office(tmp_path):
    with PostOffice(tmp_path / "state") as office:
        yield office


@pytest.fixture
def other():
    with Hook() as hook:
        yield hook
