import pytest

from support.hook import Hook


@pytest.fixture
def hook():
    with Hook() as running:
        yield running
