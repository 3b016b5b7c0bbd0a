"""A wear study as the JSON of ``stillwatch wear --json``. The table and report show the same."""

from datetime import UTC, datetime, timedelta

import numpy as np
from msgspec import UNSET, Struct, UnsetType

from stillwatch.history.wear_table import PathTable
from stillwatch.text import wear as words
from stillwatch_engine.findings import Life
from stillwatch_engine.wear.study import WearStudy

_FARTHEST = 365_000  # days; no calendar date is given beyond


class Cluster(Struct):
    shape: float  # per unit of time
    rate: float
    growth: float  # shape / rate
    paths: int
    covariates: dict[str, float]  # the medians of its paths


class WearPath(Struct):
    path: str
    cluster: int
    probability: float
    level: float
    ended: bool  # by a cleaning, or so long before the table does that no forecast matters
    remaining_life: Life | UnsetType | None = UNSET  # with a limit; None if it cannot be told
    due: datetime | UnsetType = UNSET  # with dates: the last time plus the median life


class Curves(Struct):
    parameter: str
    chosen: float
    values: list[float]
    homogeneity: list[float]
    normalised_likelihood: list[float]


class WearSummary(Struct):
    clusters: list[Cluster]
    paths: list[WearPath]
    limit: float | None
    direction: str
    time_unit: str | None  # "day" for dates; None for the file's own numbers
    headline: str
    findings: list[str]
    cautions: list[str]
    tuning: Curves | UnsetType = UNSET


def summarise(table: PathTable, found: WearStudy, limit: float | None) -> WearSummary:
    clustering, labels = found.clustering, found.clustering.labels
    clusters = []
    for label, (shape, pace) in enumerate(
        zip(clustering.shape.tolist(), clustering.pace.tolist(), strict=True)
    ):
        own = table.covariates[labels == label]
        typical = (
            zip(table.covariate_names, np.median(own, axis=0).tolist(), strict=True)
            if len(own)
            else ()
        )
        clusters.append(Cluster(shape, shape / pace, pace, len(own), dict(typical)))
    sure = np.minimum(clustering.membership.max(0), 1)
    ends, ended = table.paths.time[table.paths.last], table.cleaned
    if table.dated and found.lives is not None:
        ended = ended | (ends + found.lives[:, 2] + table.paths.typical_duration / 4 < ends.max())
    columns = table.names, labels.tolist(), sure.tolist(), found.level.tolist(), ended.tolist()
    paths = [WearPath(*row) for row in zip(*columns, strict=True)]
    if limit is not None:
        lives = [None] * len(paths) if found.lives is None else found.lives.tolist()
        for path, life, end in zip(paths, lives, ends.tolist(), strict=True):
            path.remaining_life = Life(*life) if life else None
            if (
                table.dated
                and life
                and life[1] > 0
                and not path.ended
                and end + life[1] < _FARTHEST
            ):
                due = datetime.fromtimestamp(0, UTC) + timedelta(days=end + life[1])
                path.due = due.replace(microsecond=0)
    tuning = found.tuning
    return WearSummary(
        clusters,
        paths,
        limit,
        direction="falling" if found.falling else "rising",
        time_unit="day" if table.dated else None,
        headline=words.headline(found),
        findings=words.conditions(table, found) + words.lives(table, found, limit, ended),
        cautions=words.cautions(found),
        tuning=Curves(
            tuning.reach,
            tuning.chosen,
            tuning.values.tolist(),
            tuning.homogeneity.tolist(),
            tuning.likelihood.tolist(),
        )
        if tuning
        else UNSET,
    )


def most_urgent(summary: WearSummary, most: int) -> list[int]:
    """Positions of paths: those still running by their time left, then the others."""

    def urgency(at: int) -> float:
        path = summary.paths[at]
        life = path.remaining_life
        return life.p50 if life and life.p50 > 0 and not path.ended else np.inf

    return sorted(range(len(summary.paths)), key=urgency)[:most]
