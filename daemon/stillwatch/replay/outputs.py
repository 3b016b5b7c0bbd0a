"""The three files that a replay writes."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from stillwatch.config import Config
from stillwatch.model.notice import Notice
from stillwatch.model.times import MICRO
from stillwatch.replay.running import Run
from stillwatch.reports import tables
from stillwatch.reports.replay import ReplayGroup, render_replay
from stillwatch.service.describe import group_status, wear_trends, wear_views
from stillwatch.text.notices import alert_line
from stillwatch_engine.arrays import Floats, Ints
from stillwatch_engine.lifecycle import Event


def write_alerts(path: Path, notices: Sequence[Notice]) -> None:
    lines = (json.dumps(alert_line(notice), ensure_ascii=False) + "\n" for notice in notices)
    path.write_text("".join(lines), encoding="utf-8")


def write_scores(path: Path, runs: Sequence[Run]) -> None:
    """A line for each sample with a reading. The score is blank where none was given."""
    with path.open("wb") as out:
        tables.write_header(out, ["score", "alarm", "standing"])
        for run in runs:
            settings, seen = run.monitor.settings, run.observations
            row, unit = np.nonzero(seen.fresh.any(axis=2))
            starts = seen.index[row] * round(settings.period * MICRO)
            # Events fall on the ends of samples; half a period keeps rounding out of it.
            judged = starts / MICRO + 1.5 * settings.period
            alarm = np.zeros(len(row), np.int64)
            for at, name in enumerate(settings.units):
                alarm[unit == at] = _alarm(run.events, name, judged[unit == at])
            score = np.fmax(run.past[row, unit], run.twin[row, unit]).round(4)
            tables.write_rows(
                out,
                starts,
                settings.units,
                unit,
                [score, alarm, run.standing[row, unit].astype(np.int64)],
            )


def _alarm(events: Sequence[Event], unit: str, times: Floats) -> Ints:
    mine = [event for event in events if event.finding.unit in (unit, None) and not event.added]
    fired, resolved = (
        np.searchsorted(sorted(it.time for it in mine if it.status == status), times)
        for status in ("firing", "resolved")
    )
    return (fired > resolved).astype(np.int64)


def write_report(
    path: Path,
    config: Config,
    runs: Sequence[Run],
    notices: Sequence[Notice],
    notes: Sequence[str],
    files: Sequence[Path],
) -> None:
    page = render_replay(
        [_group(config, run) for run in runs],
        notices,
        notes=notes,
        timezone=config.timezone,
        files=[file.name for file in files],
    )
    path.write_text(page, encoding="utf-8")


def learned_at(run: Run) -> dict[str, float]:
    """When each unit's learning ended, for those where it did."""
    settings, seen = run.monitor.settings, run.observations
    ends = {}
    for at, unit in enumerate(settings.units):
        counted = seen.index[seen.active[:, at]]
        if len(counted) > settings.learn:
            ends[unit] = float(counted[settings.learn - 1] + 1) * settings.period
    return ends


def _group(config: Config, run: Run) -> ReplayGroup:
    seen, views = run.observations, wear_views(run.monitor)
    return ReplayGroup(
        status=group_status(config, run.monitor, run.latest, views),
        times=seen.index.astype(float) * run.monitor.settings.period,
        values=np.concatenate([seen.sensors, seen.conditions], axis=2),
        past=run.past,
        twin=run.twin,
        learned=learned_at(run),
        dissimilarities=run.dissimilarities,
        wear=wear_trends(views),
        running=seen.active | ~seen.present,
    )
