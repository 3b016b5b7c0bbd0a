import shutil

import pytest

from support import stills
from support.site import Site, config_in


@pytest.fixture(scope="session")
def _learned(tmp_path_factory):
    folder = tmp_path_factory.mktemp("learned")
    with Site(config_in(folder, stills.groups())) as site:
        site.feed(stills.PLANT, stills.PAST)
        site.stop()
    return folder


@pytest.fixture
def folder(_learned, tmp_path):
    """A store with references, wear history, a cleaning, and a drift alert on column-2."""
    return shutil.copytree(_learned, tmp_path / "state")
