"""What a wear study found, in a process engineer's words."""

import numpy as np
from scipy.special import ndtri

from stillwatch.history.wear_table import PathTable
from stillwatch.model.formatting import number
from stillwatch_engine.arrays import Bools, Floats
from stillwatch_engine.wear.study import WearStudy

_FEW_PATHS = 3


def headline(found: WearStudy) -> str:
    pace, count = found.clustering.pace, len(found.level)
    if len(pace) == 1:
        return (
            "One path, so one rate of wear"
            if count == 1
            else f"The {count:,} paths form one cluster"
        )
    ratio = pace[-1] / pace[0]
    faster = (
        f"{number(ratio, 2)} times as fast as" if ratio >= 1.5 else f"{ratio - 1:.0%} faster than"
    )
    which = ("one", "other") if len(pace) == 2 else ("the fastest", "slowest")
    return f"{len(pace)} clusters: {which[0]} wears {faster} the {which[1]}"


def conditions(table: PathTable, found: WearStudy) -> list[str]:
    """Which covariates go with the faster clusters, the strongest first."""
    labels, names = found.clustering.labels, table.covariate_names
    if not names or len(labels) == 1:
        return []
    said = []
    # One false claim in fifty studies, however many covariates there are.
    least = -ndtri(0.01 / len(names)) / np.sqrt(len(labels) - 1)
    for name, choice, values in zip(names, table.choices, table.covariates.T, strict=True):
        link = _rank_correlation(values, labels.astype(float))
        if choice and link > least:
            said.append((link, f"Wear is faster when {name}."))
        elif not choice and abs(link) > least:
            slow, fast = (
                np.median(values[labels == label]) for label in (labels.min(), labels.max())
            )
            sentence = (
                f"Wear is faster at {'higher' if link > 0 else 'lower'} {name}: typically"
                f" {number(fast)} in the fastest cluster, against {number(slow)} in the slowest."
            )
            said.append((abs(link), sentence))
    if said:
        return [sentence for _, sentence in sorted(said, reverse=True)]
    foreseen = np.mean(found.clustering.expected.argmax(0) == labels)
    if foreseen > np.bincount(labels).max() / len(labels) + 0.15:
        return [f"The clusters follow {' and '.join(names)}, but not in one direction."]
    return [f"These paths show no clear link between the rate of wear and {' or '.join(names)}."]


def lives(table: PathTable, found: WearStudy, limit: float | None, ended: Bools) -> list[str]:
    if limit is None:
        return ["Give --limit to learn how long each path has left."]
    if found.reason:
        return [f"No forecast: {found.reason}."]
    assert found.lives is not None
    count, running = len(found.lives), np.flatnonzero(found.lives[:, 1] > 0)
    said = []
    if done := count - len(running):
        who = f"{done:,} of {count:,} paths" if count > 1 else "It"
        said.append(f"{who} {'has' if done == 1 else 'have'} reached the limit of {limit:g}.")
    if len(running := running[~ended[running]]):
        ends = table.paths.time[table.paths.last[running]] * table.dated
        first = running[(ends + found.lives[running, 1]).argmin()]
        soon, likely, late = (number(bound, 3) for bound in found.lives[first])
        who = f"Next is path {table.names[first]}, which" if count > 1 else "It"
        said.append(
            f"{who} should reach the limit about {likely} {'days' if table.dated else 'time units'}"
            f" after its last reading ({soon} to {late}, 9 times in 10)."
        )
    return said


def cautions(found: WearStudy) -> list[str]:
    said = []
    if bend := found.warp.bend:
        way = "speeds up" if bend > 0 else "slows down"
        said.append(
            f"The wear {way} about {number(np.exp(abs(bend)), 2)}-fold along a path. Forecasts"
            " allow for that; shape and rate are averages over the paths."
        )
    if found.noisy:
        said.append("The readings are noisy or rounded, so growth was taken over longer steps.")
    if found.lives is not None and len(found.lives) < _FEW_PATHS:
        said.append(
            "With so few paths, the forecast assumes that the wear goes on as it has so far."
        )
    return said


def _rank_correlation(left: Floats, right: Floats) -> float:
    if not (np.ptp(left) and np.ptp(right)):
        return 0.0
    ranks = [
        np.sort(each).searchsorted(each) + np.sort(each).searchsorted(each, "right")
        for each in (left, right)
    ]
    return float(np.corrcoef(ranks)[0, 1])
