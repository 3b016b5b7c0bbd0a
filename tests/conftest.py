import pytest

from support.hook import Hook
from support.mosquitto import Mosquitto


@pytest.fixture
def hook():
    with Hook() as running:
        yield running


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path) as running:
        yield running
