"""Control limits, from how a statistic behaved on reference rows that its model had not seen.

A limit is the higher of two. One is the level that a t process would cross as seldom as false
alerts are wanted (Rice, 1945; Worsley, 1994), so it tightens as the reference holds more
independent values. The other clears the tail of the peaks in blocks of time (Gumbel, 1958), and
decides where tails are heavy. The last axis of every array is of rows.
"""

import numpy as np

from stillwatch_engine.arrays import Bools, Floats, Ints, Singles, filled, mean_of
from stillwatch_engine.drift.tuning import TUNING


def ordinary_peaks(sizes: Singles, unvetted: Bools) -> Singles:
    """[..., blocks] the highest of ``sizes`` in each block of time, or NaN for an upset.

    Only ``unvetted`` rows can be one, as no alert could have kept them out.
    """
    starts = np.unique(np.arange(TUNING.blocks) * sizes.shape[-1] // TUNING.blocks)
    peaks = np.fmax.reduceat(sizes, starts, axis=-1)
    usual = np.sort(filled(peaks), axis=-1)[..., -min(TUNING.upsets + 1, len(starts)), None]
    passed = np.zeros(peaks.shape, bool)  # what lasts to the end is the plant as it now is
    passed[..., :-1] = unvetted[..., starts[1:]]
    return np.where(passed & (usual > 0) & (peaks > TUNING.upset_ratio * usual), np.nan, peaks)


def ordinary_peak(sizes: Singles, unvetted: Bools) -> Singles:
    highest: Singles = np.fmax.reduce(ordinary_peaks(sizes, unvetted), axis=-1, initial=0)
    return highest


def variance_function(errors: Singles, doubt: Singles, unvetted: Bools) -> tuple[Floats, Floats]:
    """The errors' variance as ``steady + doubted * doubt**2`` (Davidian and Carroll, 1987)."""
    prior = 1 + (TUNING.least_doubt * doubt) ** 2
    sizes = np.abs(errors) / np.sqrt(prior, dtype=np.float32)
    places, sizes = _thinned(sizes, sizes <= ordinary_peak(sizes, unvetted)[..., None])
    calm, busy = np.quantile(doubt[:: 1 + len(doubt) // TUNING.points], [0.5, 0.85])
    power, doubt = sizes**2, np.where(np.isnan(sizes), np.nan, doubt[places])
    steady = np.maximum(mean_of(np.where(doubt <= calm, power, np.nan)), mean_of(power) / 4)
    excess = mean_of(np.where(doubt > busy, power * prior[places], np.nan)) - steady
    doubted = excess / np.maximum(mean_of(np.where(doubt > busy, doubt**2, np.nan)), 1e-4)
    return steady, np.maximum(doubted, TUNING.least_doubt**2 * steady)


def gaussian_limit(values: Singles, ordinary: Bools, chances: float, *, brief: bool) -> Floats:
    """In deviations of ``values``, of which there will be ``chances`` for each false alert.

    A ``brief`` reference, of less than a day, has not shown how its plant wanders.
    """
    places, some = _thinned(values, ordinary)
    variance = np.maximum(mean_of(some**2), 1e-12)
    steps = some - np.take_along_axis(values, places - 1, axis=-1)
    crossings = np.sqrt(np.minimum(mean_of(steps**2) / variance, 4)) / np.pi
    independent = _independent(some, variance)
    freedom = (
        np.maximum(independent / 2, 3) if brief else np.maximum(independent, TUNING.fewest_freedom)
    )
    odds = np.maximum(crossings * chances, 1000)
    limit: Floats = np.sqrt(freedom * (odds ** (2 / (freedom - 1)) - 1) * variance)
    return limit


def control_limit(
    values: Singles,
    sizes: Singles,
    unvetted: Bools,
    chances: float,
    tail: tuple[float, float],
    *,
    brief: bool,
) -> Floats:
    """For ``values`` about 0, whose ``sizes`` are what alerts. See `Tuning.fast_tail`."""
    peaks = ordinary_peaks(sizes, unvetted)
    highest, typical = np.fmax.reduce(peaks, axis=-1, initial=0), mean_of(peaks)
    scatter = np.sqrt(mean_of((peaks - typical[..., None]) ** 2))
    gaussian = gaussian_limit(values, sizes <= highest[..., None], chances, brief=brief)
    limit: Floats = np.max([gaussian, tail[0] * highest, typical + tail[1] * scatter], axis=0)
    return limit


def _thinned(values: Singles, chosen: Bools) -> tuple[Ints, Singles]:
    """Evenly spaced places among those ``chosen`` of each series, and the values there or NaN."""
    points = min(chosen.shape[-1], TUNING.points // 2)
    places = np.zeros((*chosen.shape[:-1], points), np.int64)
    some = np.full(places.shape, np.nan, np.float32)
    for series in np.ndindex(chosen.shape[:-1]):
        found = chosen[series].nonzero()[0]
        found = found[:: max(-(-len(found) // points), 1)]
        places[series][: len(found)], some[series][: len(found)] = found, values[series][found]
    return places, some


def _independent(values: Singles, variance: Floats) -> Floats:
    """How many independent values a variance rests on (Bartlett, 1946), by doubling lags."""
    count, values = np.count_nonzero(~np.isnan(values), axis=-1), filled(values)
    weight, lag = np.ones(variance.shape), 1
    while lag <= values.shape[-1] // 6:
        products = np.einsum("...i,...i", values[..., lag:], values[..., :-lag])
        weight += (2 if lag == 1 else 1.5 * lag) * (products / np.maximum(count, 1) / variance) ** 2
        lag *= 2
    independent: Floats = count / weight
    return independent
