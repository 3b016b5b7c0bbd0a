"""Stage 5: who moved? One unit, all of them, or one of two that cannot yet be told apart.

Between twins that have parted it is a likelihood ratio (Willsky and Jones, 1976): the one whose
own charts are the less likely in health has moved. Steps at different horizons are nearly
independent, so their evidence adds up.
"""

from collections.abc import Iterator
from dataclasses import astuple, dataclass, replace

import numpy as np

from stillwatch_engine.arrays import Bools, crossings, mean_of, some
from stillwatch_engine.drift import panels
from stillwatch_engine.drift.moment import Moment, Series
from stillwatch_engine.drift.relations import ALONE
from stillwatch_engine.drift.stages import SCATTER, STEP
from stillwatch_engine.drift.tuning import TUNING
from stillwatch_engine.findings import Kind

_LIMIT = 5  # deviations at which a limit lies, about


@dataclass(frozen=True)
class Excursion:
    series: Series
    family: int
    chart: int  # the fastest that is over its limit; for scatter, the second step


@dataclass(frozen=True)
class Hypothesis:
    kind: Kind
    units: tuple[int, ...]  # that moved; the first shows it best
    twin_absent: bool = False


def strongest(now: Moment, began: Bools, blamed: Bools) -> Excursion | None:
    """The series that is furthest out, in the panels where an excursion [families, P, S] began."""
    return next((it for it in _ranked(now, began) if not _is_refuted(now, it, blamed)), None)


def _ranked(now: Moment, began: Bools) -> Iterator[Excursion]:
    steps = np.array([it.is_change for it in now.charts])
    sizes = np.nan_to_num(np.abs(now.recent.shift))
    scores = np.stack(
        [sizes[steps].max(axis=0), sizes[~steps].max(axis=0), np.nan_to_num(now.recent.scatter)]
    )
    rivals = some(began, axis=(0, 2))[:, None] & now.known.trusted
    rivals = np.stack([rivals, rivals & (now.known.slack == 0), rivals])
    scores = np.where((began | rivals)[:, None], scores, -1)
    least = min(scores.max(), 1)
    for at in np.argsort(-scores, axis=None, kind="stable")[: np.count_nonzero(scores >= least)]:
        family, view, panel, sensor = map(int, np.unravel_index(at, scores.shape))
        own, series = sizes[:, view, panel, sensor], Series(panel, sensor, view)
        if family == SCATTER:
            yield Excursion(series, STEP if _is_one_move(now, series) else family, 1)
            continue
        family = STEP if (own * steps).max() >= 1 else family
        own = own * (steps if family == STEP else ~steps)
        yield Excursion(series, family, int((own >= min(1, own.max())).argmax()))


def _is_one_move(now: Moment, series: Series) -> bool:
    """A steep ramp lifts the charts of scatter too."""
    values = now.trace(series)[1][-2 * TUNING.scatter_horizons[0] :]
    return len(values) >= TUNING.scatter_horizons[0] and crossings(values, values.std() / 2) == 1


def _is_refuted(now: Moment, it: Excursion, blamed: Bools) -> bool:
    """A sensor may seem off beside the others when it is they that moved. A twin can tell."""
    units, (panel, sensor, view) = len(now.live), astuple(it.series)
    if panel >= units or view == ALONE or it.family == SCATTER or blamed[:, sensor].any():
        return False
    twins = now.running_twins(panel)
    if not twins or any(_moved_alike(now, it, (panel, u), twin_blamed=False) for u in twins):
        return False
    gap, sign = now.series(panel, sensor, twin=True, given=False)
    own, apart = (_move(now, it, series, it.family == STEP) for series in (it.series, gap))
    plain = abs(own) > _LIMIT * now.deviation[it.chart, ALONE, gap.panel, sensor]
    return bool(plain and sign * apart / own < TUNING.unshared)


def isolate(now: Moment, it: Excursion, blamed: Bools) -> Hypothesis:
    """``blamed`` [U, S] are named by alerts already, and are no witnesses."""
    units, panel, sensor = len(now.live), it.series.panel, it.series.sensor
    unit, heard = (
        panel % units,
        now.live & ~np.isnan(now.recent.deviations[1, ALONE, :units, sensor]),
    )
    if not (twins := [u for u in np.flatnonzero(heard).tolist() if u != unit]):
        return Hypothesis("drift", (unit,), twin_absent=True)
    scores = np.nan_to_num(np.abs(now.recent.shift[:, :, :units, sensor])).max(axis=(0, 1))
    alike = [u for u in twins if _moved_alike(now, it, (unit, u), blamed[u, sensor])]
    if 2 * len(alike) <= len(twins):  # among many, a few may have wandered that way by chance
        alike = [u for u in alike if scores[u] >= TUNING.release]
    if alike and (panel < units or scores.max() >= 1):
        return Hypothesis("shared_cause", (unit, *alike))
    if panel < units:
        return Hypothesis("drift", (unit,))
    if (named := blamed[:, sensor]).any():  # the gap moves with those, unless another shows a move
        return Hypothesis("drift", (int((2 * ((scores >= 1) & ~named) + named).argmax()),))
    if len(twins) > 1:
        return Hypothesis("drift", (unit,))
    odds = log_odds(now, it, (unit, twins[0]), blamed)
    # A standing change that goes on growing is likelier than a new one on its twin.
    ways = np.array([1, -1]) * now.recent.deviations[it.chart, it.series.view, panel, sensor]
    grows = (now.known.own[[unit, twins[0]], sensor] * ways > 0) & (it.family != SCATTER)
    odds += 2 * TUNING.sure * float(grows @ [1, -1])
    if abs(odds) >= TUNING.sure:
        return Hypothesis("drift", (unit if odds > 0 else twins[0],))
    return Hypothesis("twins_differ", (unit, twins[0]))


def plainest(now: Moment, it: Excursion, unit: int, blamed: Bools) -> Excursion:
    """The series by which one unit's change is best followed.

    That is the gap to its twins, which a change of feed leaves alone, if the gap shows it at all
    and no twin is off as well.
    """
    own, sensor = replace(it, series=replace(it.series, panel=unit)), it.series.sensor
    if len(now.live) == 1 or np.delete(blamed[:, sensor], unit).any():
        return own
    gap = replace(it.series, panel=panels.gap_panel(len(now.live), unit)[0])
    shown = (
        it.family != SCATTER
        and abs(now.recent.shift[it.chart, gap.view, gap.panel, sensor]) >= TUNING.release
    )
    return replace(it, series=gap) if shown or it.series.panel >= len(now.live) else own


def log_odds(
    now: Moment, it: Excursion, pair: tuple[int, int], blamed: Bools, age: int = 0
) -> float:
    """That the first of a pair moved, and not the second.

    Whoever asks again and again gives the change's ``age`` in rows. Charts that have forgotten its
    onset would otherwise decide by chance in the end.
    """
    recent, panel, sensor = now.recent, it.series.panel, it.series.sensor
    if it.family == SCATTER:
        scores = np.nan_to_num(np.fmax.reduce(recent.scatter[:, pair, sensor])).clip(0)
        return float(-np.diff((_LIMIT * scores) ** 2)[0] / 2)
    # The steps that share no band of horizons, and the slowest level that is known.
    steps = [
        at
        for at, it in enumerate(now.charts)
        if it.baseline == it.place + 1 and age <= TUNING.lingering * it.horizon
    ]
    known = ~some(np.isnan(recent.deviations[:, ALONE, [*pair, panel], sensor]), axis=1)
    known &= now.model.limits.limit[:, ALONE, panel, sensor] < np.inf
    levels = [at for at, it in enumerate(now.charts) if not it.is_change and known[at]]
    deviations = np.nan_to_num(recent.deviations[steps + levels[-1:]])
    gap = deviations[:, :, panel]
    # A chart counts as far as the gap stands out in it, from 2 deviations on, and in its direction.
    shown = np.clip((gap**2 - 4) / 8, 0, 1) * ~blamed[list(pair)].any(axis=0)
    ours, theirs = (deviations[:, :, unit] * np.sign(gap) for unit in pair)
    evidence = shown * (ours - theirs).clip(0) * (ours + theirs) / 2
    return float((evidence.sum(axis=2) / np.maximum(shown.sum(axis=2), 1)).sum())


def _moved_alike(now: Moment, it: Excursion, pair: tuple[int, int], twin_blamed: bool) -> bool:
    sensor, own_panel = it.series.sensor, it.series.panel < len(now.live)
    if it.family == SCATTER:
        scores = np.fmax.reduce(now.recent.scatter[:, pair, sensor])
        return bool(scores.min() >= TUNING.alike * max(scores.max(), 1) and not twin_blamed)
    view, from_before = it.series.view if own_panel else ALONE, it.family == STEP or twin_blamed
    moves = [_move(now, it, Series(unit, sensor, view), from_before) for unit in pair]
    if not moves[0] * moves[1] > 0:
        return False
    share = moves[1] / moves[0]
    if own_panel and not twin_blamed:
        return share >= TUNING.alike
    # Where it is the gap that has moved, they must be more alike than that.
    return min(share, 1 / share) >= TUNING.alike ** (1 if own_panel else 0.6)


def _move(now: Moment, it: Excursion, series: Series, from_before: bool) -> float:
    """Where another series has been since the excursion's onset; NaN if it has not been seen."""
    horizon = max(now.charts[it.chart].horizon, 2)
    since, (index, values) = now.step(it.series, horizon).since, now.trace(series)
    after, before = values[index >= since][-2 * horizon :], values[index < since][-8 * horizon :]
    return float(mean_of(after) - from_before * mean_of(before)) if len(after) else np.nan
