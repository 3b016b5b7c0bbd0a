"""History files as the readings that a live plant would have sent."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from stillwatch.config import Config
from stillwatch.history import ConfiguredNames, History, ReadOptions, read_history
from stillwatch.model.readings import LARGEST
from stillwatch.mqtt.payloads import tag_map
from stillwatch_engine.sampling.grid import Readings

CELLS_AT_ONCE = 500_000


def read_configured(files: Sequence[Path], options: ReadOptions, config: Config) -> History:
    """Reads files under the config's names, tag mappings and time zone."""
    groups = config.groups.values()
    layout = ConfiguredNames(
        units={unit: group.channels for group in groups for unit in group.units},
        states={state for group in groups for state in group.states},
        tags=tag_map(config),
        timezone=config.timezone,
    )
    return read_history(files, options, layout)


def in_time_order(
    history: History, units: Sequence[str], channels: Sequence[str], pieces: int = 1
) -> Iterator[Readings]:
    """One group's readings, in at least ``pieces`` parts if it has that many rows."""
    found = [unit for unit in history.units if unit.name in units]
    if not found:
        return
    times = np.concatenate([unit.times for unit in found])
    owner = np.repeat([units.index(unit.name) for unit in found], [len(it.times) for it in found])
    values = np.concatenate(
        [unit.values.take([unit.tags.index(name) for name in channels], axis=1) for unit in found]
    )
    numbers = np.arange(len(units) * len(channels)).reshape(len(units), -1)
    order = np.argsort(times, kind="stable")
    size = max(1, min(CELLS_AT_ONCE // len(channels), -(-len(order) // pieces)))
    for start in range(0, len(order), size):
        rows = order[start : start + size]
        block = Readings(
            channel=numbers.take(owner[rows], axis=0).ravel(),
            time=times[rows].repeat(len(channels)),
            value=values.take(rows, axis=0).ravel(),
            lasting=np.zeros(len(rows) * len(channels), bool),
        )
        known = np.abs(block.value) <= LARGEST
        yield block if known.all() else block[known]
