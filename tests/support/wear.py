"""Simulated wear with known answers, and a way to drive a tracker with it."""

from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter

from stillwatch_engine.sampling.observations import Observations
from stillwatch_engine.settings import Indicator, Settings
from stillwatch_engine.wear.gamma import Increments
from stillwatch_engine.wear.paths import Paths

DAY = 1440  # rows
FIRST = 1_780_272_000 // 60  # the index of the first row


def paper_paths(rng, processes, count=100):
    """The paper's experiment for two (shape, rate) pairs; one or three share the square evenly.

    Gives the paths, the covariates and the true labels, 0 being the last process.
    """
    places = rng.uniform(0, 10, (count, 2))
    if len(processes) == 2:
        labels = (places[:, 0] < 8.25 - (places[:, 1] / 4) ** 3).astype(int)
    else:
        labels = (places[:, 0] * len(processes) / 10).astype(int)
    shape, rate = np.array(processes[::-1])[labels].T
    growths = rng.gamma(1.4 * shape[:, None], 1 / rate[:, None], (count, 4))
    levels = np.pad(growths.cumsum(1), ((0, 0), (1, 0))).ravel()
    paths = Paths(np.arange(count).repeat(5), np.tile(1.4 * np.arange(5), count), levels)
    return paths, places, labels


def paper_steps(rng, processes, count=100):
    paths, places, labels = paper_paths(rng, processes, count)
    return Increments.of(*paths.steps()), places, labels


@dataclass
class Unit:
    value: np.ndarray
    feed: np.ndarray
    running: np.ndarray
    life: np.ndarray  # true running seconds until the limit
    cleanings: list  # the first row after each
    fast: np.ndarray


def fouling(
    rng,
    cycles=8,
    *,
    days=30,
    shape=60,
    white=0.03,
    coloured=0.0,
    memory=360,
    bend=0.0,
    falling=False,
    load=0.0,
    fast=1.0,
    variety=0.0,
    stop=360,
    until=1.0,
    left=0.0,
):
    """Minute readings from 100 (clean) to 150, or to 50 if falling. Noises are shares of that span.

    Over one cycle the Gamma process has the given ``shape``. The feed switches between two levels
    every few days; the higher adds ``load`` to the reading and wears ``fast`` times as quickly.
    A cleaning comes at the share ``until``, takes ``stop`` rows and leaves the share ``left``.
    """
    parts, cleanings, rows = [], [], 0
    for cycle in range(cycles):
        tens = 6 * days * DAY // 10  # wear is drawn every ten minutes
        spells = rng.exponential(4 * DAY / 10, 4 * days + 50).astype(int) + 36
        high = ((np.arange(len(spells)) + rng.integers(2)) % 2).repeat(spells)[:tens]
        pace = np.exp(variety * rng.normal()) * (1 + (fast - 1) * high) * 2 / (1 + fast)
        wear = (rng.gamma(shape * 10 / (days * DAY), 1 / shape, len(high)) * pace).cumsum()
        wear += left * (cycle > 0)
        limit, end = wear.searchsorted([1.0, until])
        share = np.expm1(bend * wear[:end]) / np.expm1(bend) if bend else wear[:end]
        part = np.column_stack([share, high[:end], np.ones(end), np.ones(end)]).repeat(10, axis=0)
        part[:, 3] = 60.0 * (10 * limit - np.arange(10 * end))
        parts += [part, np.zeros((stop, 4))]
        rows += len(part) + stop
        cleanings.append(rows)
    share, high, running, life = np.concatenate(parts).T
    keep = np.exp(-1 / memory)
    noise = white * rng.normal(size=rows)
    if coloured:
        noise += lfilter([coloured * np.sqrt(1 - keep**2)], [1, -keep], rng.normal(size=rows))
    value = 100 + (-50 if falling else 50) * (share + load * (high - 0.5) + noise)
    feed = 20 + 4 * high + rng.uniform(-0.3, 0.3, rows)
    return Unit(value, feed, running > 0, life, cleanings[:-1], high > 0)


def settings_for(units=1, period=60.0, **indicator):
    indicator = {"limit": 150.0, "covariates": ("feed",)} | indicator
    names = tuple(f"column-{number + 1}" for number in range(units))
    wear = Indicator("drop", "drop", **indicator)
    return Settings(names, ("drop",), period, 1000, ("feed",), indicators=(wear,))


def observe(*units):
    rows = min(len(unit.value) for unit in units)
    value, feed, running = (
        np.column_stack([getattr(unit, name)[:rows] for unit in units])
        for name in ("value", "feed", "running")
    )
    value, present = value[..., None], np.ones_like(running)
    return Observations(
        FIRST + np.arange(rows), present, running, value, present[..., None], feed[..., None], value
    )


def row_of(time):
    return round(time / 60) - FIRST


def drain(tracker):
    """Run every waiting job, and give the verdicts."""
    verdicts = []
    while job := tracker.next_job():
        verdicts.append(tracker.finish(job.run()))
    return [verdict for verdict in verdicts if verdict]
