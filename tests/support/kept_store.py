"""What the kept stores in tests/fixtures hold. Run this once for each new format, to add its own.

PYTHONPATH=tests python -m support.kept_store
"""

import gzip
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from stillwatch.config import load_config, parse_config
from stillwatch.model.status import Shelf
from stillwatch.store.database import FILE_NAME
from stillwatch.store.schema import FORMAT_VERSION
from support.site import Site, execute

FIXTURES = Path(__file__).parents[1] / "fixtures"
CONFIG = """
period: 30m
learn: 7d
groups:
  stills: {units: [a, b], sensors: [x, dp], wear: {dp: {limit: 100, clean: 10}}}
webhooks: [{url: "http://127.0.0.1:9/hook"}]
"""
START, PERIOD, ROWS = 1_780_272_000, 1800, 600
CLOCK = START + (ROWS - 1) * PERIOD


def readings(first, last):
    """Slow fouling, and a shift of b's x that lasts from row 560 to ROWS."""
    values = np.random.RandomState(0).normal(size=(last, 4))  # its stream never changes
    values[:, 1::2] = 10 + 0.2 * values[:, 1::2] + 0.02 * np.arange(last)[:, None]
    values[560:ROWS, 2] += 8
    return [
        (channel, (START + row * PERIOD) * 10**6, round(values[row, channel].item(), 2), False)
        for row in range(first, last)
        for channel in range(4)
    ]


def unpack(folder, name, config=CONFIG):
    """The config of a folder that holds this kept store."""
    (folder / "stillwatch.yaml").write_text(config)
    (folder / "state").mkdir()
    packed = (FIXTURES / f"store-{name}.db.gz").read_bytes()
    (folder / "state" / FILE_NAME).write_bytes(gzip.decompress(packed))
    return load_config(folder / "stillwatch.yaml")


if __name__ == "__main__":
    with TemporaryDirectory() as folder, chdir(folder):
        config = parse_config(CONFIG).model_copy(update={"state_dir": Path("state")})
        with Site(config) as site:
            site.alerts.shelve([Shelf(until=2.0**33, kind="wear")])
            site.store(readings(0, ROWS - 10))
            site.stop()
            site.store(readings(ROWS - 10, ROWS))  # these stay in the log
        execute(config.state_dir, "UPDATE cache SET engine = 'an earlier one'")
        with (FIXTURES / f"store-{FORMAT_VERSION}.db.gz").open("xb") as kept:
            kept.write(gzip.compress((config.state_dir / FILE_NAME).read_bytes(), mtime=0))
