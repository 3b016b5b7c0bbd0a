"""Real recordings of a month and more, with seven days learned."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from alert_parts import quiet
from alert_parts.cases import Case, Outcome, sampled_case
from alert_parts.quiet import Quiet, added_steps
from alert_parts.report import PRODUCT, Run, heading, table
from stillwatch_engine.settings import DAY, Settings

# The first day of each known event, and the days within which an alert must begin.
EVENTS = {
    # It falters on 26 January and recovers, which is another alert.
    "heat-pump": [("2019-01-27T18:00", 3)],
    "machine-temperature": [
        (start, 2)
        for start in (
            "2013-12-10T06:25",
            "2013-12-15T17:50",
            "2014-01-27T14:20",
            "2014-02-07T14:55",
        )
    ],
}
_BATCH_FLAGS = ("phase1", "phase2", "mode1", "mode2", "mode4", "ambient")


def long_recordings(run: Run) -> None:
    heading(
        "Long recordings",
        "Seven days are learned. Steps are then added for a day, ten days apart, in sd of the past "
        f"week. Each must be named first by an alert of its own within {quiet.WITHIN} samples.",
    )
    rows, trials = [], range(100 * run.seed, 100 * run.seed + (2 if run.quick else 6))
    for case in cases(run.data):
        for name, method in (run.methods if case.settings.units[1:] else run.lone_methods).items():
            outcome, steps = method(case), ["", ""]
            if name == PRODUCT:
                run.note(name, case, outcome, outcome.notices)
                named = (
                    [hit for at in trials for hit in added_steps(method, case, size, at)]
                    for size in (3, 6)
                )
                steps = [f"{sum(hits)}/{len(hits)}" for hits in named]
            rows.append(
                (case.name, name, *Quiet.of(case, outcome).cells, *steps, _events(case, outcome))
            )
    table(("Recording", "Method", *quiet.HEADER, "3 sd", "6 sd", "Known events"), rows)


def cases(data: Path) -> Iterator[Case]:
    yield _case(data / "long/heat-pump.csv", 3600, ("outdoor",))
    yield _case(data / "long/machine-temperature.csv", 300)
    yield _case(data / "long/bioreactors.csv.gz", 60, _BATCH_FLAGS)
    flow = pl.read_csv(data / "plants/distillate-flowrate.csv").to_numpy().astype(float)
    settings = Settings(("column",), ("flow",), 60, round(7 * DAY / 60))
    yield sampled_case("distillate-flowrate", settings, np.arange(len(flow)) * 60_000_000, flow)


def _case(path: Path, period: float, conditions: tuple[str, ...] = ()) -> Case:
    name, frame = (
        path.name.split(".")[0],
        pl.read_csv(path, try_parse_dates=True, infer_schema_length=None),
    )
    if "unit" not in frame.columns:
        frame = frame.with_columns(unit=pl.lit(name))
    units, unit = np.unique(frame["unit"].to_numpy().astype(str), return_inverse=True)
    times, row = np.unique(frame["time"].dt.epoch("us").to_numpy(), return_inverse=True)
    sensors = tuple(it for it in frame.columns if it not in ("time", "unit", *conditions))
    settings = Settings(tuple(units.tolist()), sensors, period, round(7 * DAY / period), conditions)
    values = np.full((len(times), len(units), len(settings.channels)), np.nan)
    values[row, unit] = frame.select(settings.channels).to_numpy()
    return sampled_case(name, settings, times, values)


def _events(case: Case, outcome: Outcome) -> str:
    """How many had an alert of their own."""
    fired = (
        case.observations.index[[it.row for it in outcome.alerts if it.kind != "operating_point"]]
        * case.settings.period
    )
    starts = [
        (np.datetime64(start, "s").astype(float), days) for start, days in EVENTS.get(case.name, [])
    ]
    found = [((fired >= start) & (fired < start + days * DAY)).any() for start, days in starts]
    return f"{sum(found)}/{len(found)}" if found else ""
