"""The stored readings as CSV, averaged into one sample per period."""

from collections.abc import Sequence
from typing import BinaryIO

import numpy as np

from stillwatch.config import Config
from stillwatch.model.times import MICRO
from stillwatch.reports import tables
from stillwatch.store import readings
from stillwatch.store.database import Database

CELLS_AT_ONCE = 500_000


def write_samples(
    db: Database,
    config: Config,
    units: Sequence[str],
    span: tuple[float, float],
    out: BinaryIO,
) -> None:
    """Group by group, in time order. A cell is blank where its tag was not read in that period."""
    groups: dict[str, list[str]] = {}
    for unit in units:
        groups.setdefault(config.group_of[unit], []).append(unit)
    tags = list(dict.fromkeys(tag for name in groups for tag in config.groups[name].channels))
    tables.write_header(out, tags)
    whole = round(span[0] * MICRO), round(span[1] * MICRO)
    for name, members in groups.items():
        period = round(config.tuned(name, "period") * MICRO)
        samples = max(1, CELLS_AT_ONCE // (len(members) * len(tags)))
        for piece in readings.pieces(db, members, whole, period, samples):
            times, values = zip(
                *(readings.means(db, unit, tags, piece, period) for unit in members), strict=True
            )
            owner = np.repeat(np.arange(len(members)), [len(each) for each in times])
            columns = list(np.concatenate(values).T)
            tables.write_rows(out, np.concatenate(times), members, owner, columns)
