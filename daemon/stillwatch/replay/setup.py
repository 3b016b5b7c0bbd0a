"""The config and settings of a replay, which its files and options may stand in for."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pydantic import ValidationError

from stillwatch.config import Config
from stillwatch.config.model import FEWEST_LEARNED, MOST_SAMPLES
from stillwatch.history import History
from stillwatch.history.archive import in_time_order
from stillwatch.model.errors import UserError, blaming, suggest
from stillwatch.model.times import duration_label, parse_duration
from stillwatch_engine.sampling.grid import NO_READINGS, Grid
from stillwatch_engine.settings import Settings


def implied_config(
    history: History, timezone: str | None, conditions: Sequence[str], stopped_when: str | None
) -> Config:
    """The files' units are twins, and their numeric columns are the sensors."""
    units, tags = [unit.name for unit in history.units], history.units[0].tags
    for name in conditions:
        if name not in tags:
            raise UserError(f"--conditions: there is no column {name!r}; {suggest(name, tags)}")
    group: dict[str, Any] = {
        "units": units,
        "sensors": [tag for tag in tags if tag not in conditions],
        "conditions": list(conditions),
        "stopped_when": stopped_when,
    }
    given = {
        "period": f"{history.period:f}s",
        "learn": f"{FEWEST_LEARNED * history.period:f}s",  # settings_for sets the real one
        "timezone": timezone or "UTC",
        "groups": {units[0] if len(units) == 1 else "twins": group},
    }
    try:
        return Config.model_validate(given)
    except ValidationError as error:
        first = error.errors()[0]
        place = first["loc"][2] if len(first["loc"]) > 2 else "the files"
        raise UserError(f"{place}: {first['msg'].removeprefix('Value error, ')}") from None


def settings_for(config: Config, group: str, history: History, learn: str | None) -> Settings:
    """``learn`` is a duration or a count of rows; None leaves it to the config."""
    settings = config.settings(group)
    if learn is None:
        return settings
    if learn.strip().isdecimal():
        samples = _samples_in_rows(int(learn), history, settings)
    else:
        with blaming("--learn takes a count of rows or a duration"):
            samples = round(parse_duration(learn) / settings.period)
    if not FEWEST_LEARNED <= samples <= MOST_SAMPLES:
        raise UserError(
            f"--learn {learn} is {samples:,} samples of {duration_label(settings.period)}; "
            f"it must be from {FEWEST_LEARNED} to {MOST_SAMPLES:,}"
        )
    return replace(settings, learn=samples)


def _samples_in_rows(rows: int, history: History, settings: Settings) -> int:
    """Rows can be closer than the period, or so far apart that held values come between them."""
    counts = [0]
    for unit in history.units:
        start = replace(unit, times=unit.times[:rows], values=unit.values[:rows])
        grid, count = Grid.create(settings), 0
        parts = in_time_order(replace(history, units=[start]), settings.units, settings.channels)
        for part in (*parts, NO_READINGS):
            count += sum(len(it.index) for it in grid.add(part, finish=part is NO_READINGS))
        counts.append(count)
    return max(counts)
