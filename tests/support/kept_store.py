"""What the kept stores in tests/fixtures hold. Run this once for each new format, to add its own.

PYTHONPATH=tests python -m support.kept_store
"""

import gzip
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from stillwatch.config import parse_config
from stillwatch.model.status import Shelf
from stillwatch.service.alerts import Alerts
from stillwatch.service.site import Site
from stillwatch.store.database import FILE_NAME, own
from stillwatch.store.ledger import Ledger
from stillwatch.store.schema import FORMAT_VERSION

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


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        config = parse_config(CONFIG, Path(folder, "stillwatch.yaml"))
        with own(config.state_dir) as db:
            ledger = Ledger(db, config.state_dir)
            alerts = Alerts(config, ledger)
            site = Site(config, ledger, alerts)
            alerts.shelve([Shelf(until=2.0**33, kind="wear")])
            site.store(readings(0, ROWS - 10))
            site.watches["stills"].catch_up()
            site.watches["stills"].checkpoint()
            site.store(readings(ROWS - 10, ROWS))  # these stay in the log
        target = Path(__file__).parents[1] / f"fixtures/store-{FORMAT_VERSION}.db.gz"
        with target.open("xb") as kept:
            kept.write(gzip.compress((config.state_dir / FILE_NAME).read_bytes(), mtime=0))
