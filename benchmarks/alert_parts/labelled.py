"""Public data with labelled faults: Tennessee Eastman and SKAB. Rows count as evenly spaced."""

from pathlib import Path

import numpy as np
import polars as pl

from alert_parts.cases import Case, make_case
from alert_parts.report import Run, heading, table
from stillwatch_engine.settings import Settings

_TEP_ONSET = 160
_TEP_INVISIBLE = ("03", "09", "15")
_SKAB_LEARN = 400


def _lone(path: Path, frame: pl.DataFrame, period: float, learn: int) -> Case:
    settings = Settings((path.stem,), tuple(frame.columns), period, learn)
    values = frame.cast(pl.Float64).to_numpy()[:, None]
    return make_case(f"{path.parent.name} {path.stem}", settings, values)


def tep(run: Run) -> None:
    heading(
        "Tennessee Eastman",
        "The share of faulty samples missed. Faults 3, 9 and 15 are nearly invisible, and are left "
        "out of the mean. False alarms are samples in alarm before a fault begins.",
    )
    paths = sorted((run.data / "tep").glob("fault*.csv"))
    numbers = [path.stem.removeprefix("fault") for path in paths]
    normal = pl.read_csv(run.data / "tep/normal.csv", infer_schema=False)
    onset = len(normal) + _TEP_ONSET
    missed: dict[str, list[float]] = {name: [] for name in run.lone_methods}
    false = dict.fromkeys(missed, 0)
    for path in paths:
        frame = pl.concat([normal, pl.read_csv(path, infer_schema=False)]).drop("time")
        case = _lone(path, frame, 180, len(normal))
        for name, method in run.lone_methods.items():
            outcome = method(case)
            standing = False if outcome.standing is None else outcome.standing
            missed[name].append(1 - (outcome.alarm | standing)[onset:].mean())
            false[name] += int(outcome.alarm[:onset].sum())
            run.note(name, case, outcome, (f"FALSE {a}" for a in outcome.alerts if a.row < onset))
    visible = ~np.isin(numbers, _TEP_INVISIBLE)
    means = {name: float(np.mean(shares, where=visible)) for name, shares in missed.items()}
    rows = [
        (name, false[name], f"{mean:.1%}", *(f"{share:.1%}" for share in missed[name]))
        for name, mean in means.items()
    ]
    table(("Method", "False alarms", "Mean missed", *numbers), rows)


def skab(run: Run) -> None:
    heading(
        "SKAB",
        f"`valve1`, pooled over the rows after the {_SKAB_LEARN} learned; and `anomaly-free.csv`, "
        "learning its first half.",
    )
    cases, labels = [], []
    for path in sorted((run.data / "skab/valve1").glob("*.csv")):
        frame = pl.read_csv(path, separator=";", infer_schema_length=None)
        cases.append(_lone(path, frame.drop("datetime", "anomaly", "changepoint"), 1, _SKAB_LEARN))
        labels.append(frame["anomaly"].to_numpy()[_SKAB_LEARN:] > 0)
    path = run.data / "skab/anomaly-free.csv"
    frame = pl.read_csv(path, separator=";", infer_schema_length=None).drop("datetime")
    free = _lone(path, frame, 1, len(frame) // 2)

    rows = []
    for name, method in run.lone_methods.items():
        alarms = []
        for case, label in zip(cases, labels, strict=True):
            outcome = method(case)
            alarms.append(outcome.alarm[_SKAB_LEARN:, 0])
            if np.mean(alarms[-1] != label) > 0.15:
                first, last = np.flatnonzero(label)[[0, -1]] + _SKAB_LEARN
                told = "\n    - ".join([f"anomaly {first}-{last}", *map(str, outcome.notices)])
                run.note(name, case, outcome, [told])
        alarm, truth = np.concatenate(alarms), np.concatenate(labels)
        f1, false = 2 * (alarm & truth).sum() / (alarm.sum() + truth.sum()), alarm[~truth].mean()
        quiet = method(free)
        run.note(name, free, quiet, quiet.notices)
        noise = f"{len(quiet.alerts)}, {quiet.alarm[free.learned :].mean():.0%} of the time"
        rows.append((name, f"{f1:.3f}", f"{false:.1%}", f"{1 - alarm[truth].mean():.1%}", noise))
    table(("Method", "F1", "False alarms", "Missed", "Alerts on anomaly-free"), rows)
