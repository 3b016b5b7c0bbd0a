import pytest

from stillwatch.history import ReadOptions, read_history


@pytest.fixture
def write(tmp_path):
    def write(content, name="plant.csv"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def read(write):
    def read(content, layout=None, **options):
        return read_history([write(content)], ReadOptions(**options), layout)

    return read
