"""Real plant recordings: the alerts that they raise, and a shift added to each live sensor."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import polars.selectors as cs
from numpy.lib.stride_tricks import sliding_window_view

from alert_parts import quiet
from alert_parts.cases import Case, Outcome, by_kind, make_case
from alert_parts.quiet import Quiet
from alert_parts.report import PRODUCT, Run, heading, table
from stillwatch_engine.settings import Settings

_SHIFT = 6
_WITHIN = 30


def recordings(run: Run) -> None:
    heading(
        "Short recordings",
        f"The first half is learned. Then {_SHIFT} sd are added to one live sensor at a time, "
        f"which must be named within {_WITHIN} samples. A sensor that an alert already names is "
        "left out.",
    )
    rows, listed = [], []
    for case in _cases(run.data / "plants"):
        for name, method in (run.methods if case.settings.units[1:] else run.lone_methods).items():
            outcome = method(case)
            shifts = _shifts(run, case, outcome) if name == PRODUCT else ""
            alerts = by_kind(outcome.alerts) or len(outcome.alerts)
            rows.append((case.name, name, alerts, *Quiet.of(case, outcome).cells[1:], shifts))
            if name == PRODUCT:
                shown = outcome.notices if run.verbose else outcome.alerts
                listed += [f"- {case.name}, {alert}" for alert in shown]
                run.draw(case, outcome)
    table(("Recording", "Method", "Alerts", *quiet.HEADER[1:], "Shifts named"), rows)
    print(*listed, sep="\n")


def _cases(folder: Path) -> Iterator[Case]:
    def read(name: str) -> pl.DataFrame:
        return pl.read_csv(folder / f"{name}.csv", infer_schema_length=None)

    yield _case("distillate-flowrate", 60, {"column": read("distillate-flowrate")})
    yield _case("flotation-cell", 30, {"cell": read("flotation-cell").select(cs.numeric())})
    yield _case("petrobras", 300, {"plant": read("petrobras").select(cs.starts_with("tag"))})
    turbines = read("wind-twins").partition_by("TurbineName", as_dict=True)
    wind = {str(name): frame.select(cs.numeric()) for (name,), frame in turbines.items()}
    yield _case("wind-twins", 600, wind)
    wide = read("flotation-columns")
    columns = {
        f"column-{number}": wide.select(
            air_flow=f"Flotation Column {number:02} Air Flow",
            level=f"Flotation Column {number:02} Level",
        )
        for number in range(1, 8)
    }
    yield _case("flotation-columns", 20, columns)


def _case(name: str, period: float, units: dict[str, pl.DataFrame]) -> Case:
    frames = list(units.values())
    values = np.stack([frame.cast(pl.Float64, strict=False).to_numpy() for frame in frames], axis=1)
    learn = int(np.isfinite(values[: len(values) // 2]).any(axis=2).sum(axis=0).min())
    return make_case(name, Settings(tuple(units), tuple(frames[0].columns), period, learn), values)


def _shifts(run: Run, case: Case, unshifted: Outcome) -> str:
    seen = case.observations
    reference = np.ma.masked_invalid(seen.sensors[: case.learned])
    sd = reference.std(axis=0).filled(0)
    live = np.argwhere((sd > 1e-9) & (reference.count(axis=0) > case.learned / 2))
    earliest = case.learned + (len(case) - case.learned) * (1 + run.seed % 8) // 10
    hits = []
    for place, column in live[:: max(len(live) // 12, 1) if run.quick else 1]:
        unit, sensor = case.settings.units[place], case.settings.sensors[column]
        unbroken = sliding_window_view(seen.fresh[earliest:, place, column], _WITHIN).all(axis=1)
        start = earliest + int(unbroken.argmax())
        if not unbroken.any() or _named(unshifted, unit, sensor, start, standing=True):
            continue
        shifted = seen[: start + _WITHIN]
        sensors = shifted.sensors.copy()
        sensors[start:, place, column] += _SHIFT * sd[place, column]
        label = f"{case.name} {unit} {sensor} shifted"
        trial = replace(case, name=label, observations=replace(shifted, sensors=sensors))
        outcome = run.methods[PRODUCT](trial)
        hits.append(_named(outcome, unit, sensor, start, standing=False))
        if not hits[-1]:
            late = (str(alert) for alert in outcome.notices if alert.end > start)
            run.note(PRODUCT, trial, outcome, ["\n    - ".join([f"NOT NAMED from {start}", *late])])
    return f"{sum(hits)}/{len(hits)}"


def _named(outcome: Outcome, unit: str, sensor: str, start: int, standing: bool) -> bool:
    """Whether a new alert names the sensor; or with ``standing``, any alert names it."""
    return any(
        alert.unit in (unit, None)
        and alert.row < start + _WITHIN
        and (
            alert.end > start and sensor in alert.sensors
            if standing
            else alert.row >= start and sensor in alert.sensors
        )
        for alert in outcome.notices
    )
