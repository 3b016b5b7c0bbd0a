"""Pooled d_α over event time, for the status page."""

from collections.abc import Mapping, Sequence

from stillwatch.model.status import DissimilarityStatus
from stillwatch.store.database import Database

PERIODS_APART = 15  # a later figure within so many periods replaces the earlier one


def add(
    db: Database,
    results: Mapping[str, Sequence[DissimilarityStatus]],
    at: float,
    period: float,
) -> None:
    at -= at % (PERIODS_APART * period)
    db.executemany(
        "REPLACE INTO dissimilarities VALUES (?, ?, ?, ?, ?)",
        [(unit, at, d.against, d.window, d.pooled) for unit, each in results.items() for d in each],
    )


def between(
    db: Database, unit: str, start: float, end: float
) -> list[tuple[str, str, float, float]]:
    """What it is against, the window, the time and the figure, oldest first."""
    return db.execute(
        "SELECT against, span, time, pooled FROM dissimilarities"
        " WHERE unit = ? AND time BETWEEN ? AND ? ORDER BY time",
        (unit, start, end),
    ).fetchall()
