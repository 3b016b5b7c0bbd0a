"""From a copy of the reference to the model of a group. It touches nothing else."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from stillwatch_engine.arrays import Bools, Singles, joined, mean_of, some
from stillwatch_engine.drift.calibration import ordinary_peak
from stillwatch_engine.drift.expected import Regressions, Residuals
from stillwatch_engine.drift.inputs import Lags
from stillwatch_engine.drift.interpolation import with_noise
from stillwatch_engine.drift.learning_limits import Panel, learn_limits
from stillwatch_engine.drift.limits import Limits
from stillwatch_engine.drift.profile import Profile, wear_levels
from stillwatch_engine.drift.reference import Training
from stillwatch_engine.drift.statistics import Smoother
from stillwatch_engine.drift.tuning import TUNING, page_rows, rows
from stillwatch_engine.drift.validation import Validator, without_wild
from stillwatch_engine.sampling.expression import Expression
from stillwatch_engine.settings import Settings


@dataclass
class Model:
    profile: Profile
    regressions: Regressions
    limits: Limits
    upsets: Bools  # [U, S] its first stretch holds some, which were set aside
    lags: Lags  # at the end of the reference, which the first model goes on from

    def is_new(self, settings: Settings, values: Singles) -> bool:
        """Whether rows [U, channels, n] were mostly at operating points that it does not know."""
        profile, sensors = self.profile, len(settings.sensors)
        worn = (wear_levels(settings, values) - profile.clean[..., None]) / profile.wear_span[
            ..., None
        ]
        points = np.hstack(
            [profile.in_ranges(values[:, sensors:]), worn.clip(-9, 9) * TUNING.wear_scale]
        )
        distance = self.regressions.domain.distance(mean_of(points)[..., None].astype(np.float32))
        return bool(
            (distance[some(~np.isnan(values[:, :sensors]), axis=(1, 2))] > TUNING.novel).any()
        )


@dataclass(frozen=True)
class Fit:
    """A job that may run anywhere."""

    settings: Settings
    training: Training

    @property
    def size(self) -> int:
        """In values, which its time is about proportional to."""
        return self.training.values.size

    def run(self) -> Model | None:
        """None if there is nothing to learn from."""
        if len(self.training.index) < TUNING.folds:
            return None
        with np.errstate(under="ignore"):
            return _fit(self.settings, self.training)


def _fit(settings: Settings, training: Training) -> Model:
    sensors, units, index = len(settings.sensors), len(settings.units), training.index
    values = np.apply_along_axis(without_wild, 2, training.values)
    live = some(training.counts, axis=1)
    if settings.stopped_when:
        live &= ~_running_down(settings, training, live)
    values = np.where(live[:, None], values, np.nan)
    values[:, :sensors] = np.apply_along_axis(
        with_noise, 2, values[:, :sensors], TUNING.longest_page
    )
    profile = Profile.of(settings, values, training.counts)
    for unit in range(units):
        readings = values[unit, None, :sensors].astype(float)
        values[unit, :sensors] = Validator.create(1, sensors).apply(
            index, live[unit, None], readings, ~np.isnan(readings), profile.habits[unit, None]
        )[0]

    regressions, residuals, lags = _regress(settings, profile, training, live, values)
    unvetted = _unvetted(training, profile)
    upsets = _upsets(residuals.values[:units], unvetted)
    if upsets.mean(axis=2).max() > 0.003:
        values[:, :sensors][upsets] = np.nan
        regressions, residuals, lags = _regress(settings, profile, training, live, values)

    limits = Limits.joined(
        [learn_limits(it) for it in _panels(settings, profile, training, residuals, unvetted)]
    )
    limits.limit /= settings.sensitivity
    limits.leap_limit /= settings.sensitivity
    limits.scatter_limit /= settings.sensitivity
    return Model(profile, regressions, limits, some(upsets, axis=2), lags)


def _regress(
    settings: Settings, profile: Profile, training: Training, live: Bools, values: Singles
) -> tuple[Regressions, Residuals, Lags]:
    """Pages that were dropped are no stop."""
    index, parts, levels = training.index, [], wear_levels(settings, values)
    none_alerted = np.zeros(profile.resolution.shape, bool)  # their times are left out
    jumps = np.flatnonzero(np.diff(index // page_rows(settings)) > 1) + 1
    for first, end in pairwise([0, *jumps.tolist(), len(index)]):
        lags, rows = Lags.create(settings), slice(first, end)
        given = values[..., rows].astype(float), levels[..., rows], none_alerted
        parts.append(lags.inputs(profile, index[rows], live[:, rows], *given))
    inputs = joined(parts)
    bounds = (profile.extremes - profile.centre)[..., : len(settings.sensors)]
    bounds += bool(settings.indicators) * (bounds - bounds[::-1])  # fouling takes a sensor further
    bounds = np.where(np.isnan(bounds), [[[-np.inf]], [[np.inf]]], bounds)
    return *Regressions.fitted(inputs, bounds.astype(np.float32)), lags


def _running_down(settings: Settings, training: Training, live: Bools) -> Bools:
    """[U, n] the last rows before each stop."""
    before, down = rows(settings, TUNING.run_down), np.zeros_like(live)
    for unit, running in enumerate(live):
        places = np.flatnonzero(running)
        for last in np.flatnonzero(np.diff(training.index[places]) > max(settings.settle, before)):
            down[unit, places[max(last + 1 - before, 0) : last + 1]] = True
    return down


def _unvetted(training: Training, profile: Profile) -> Bools:
    """[U, S, n]. All that a standby pump ever does is rare, and none of it is an upset."""
    sensors = training.values[:, : training.counts.shape[1]]
    resting = (
        mean_of(
            np.where(
                np.isnan(sensors), np.nan, sensors == profile.centre[:, : sensors.shape[1], None]
            )
        )
        > 0.9
    )
    return training.unvetted & ~resting[..., None]


def _upsets(residuals: Singles, unvetted: Bools) -> Bools:
    """[U, S, n] where a residual is far outside all that it did otherwise, and just after."""
    sizes = np.abs(residuals)
    gross = (sizes > ordinary_peak(sizes, unvetted)[..., None]) & unvetted
    for shift in 1, 2, 4:
        gross[..., shift:] |= gross[..., :-shift].copy()
    gross[..., :-2] |= gross[..., 2:].copy()
    return gross


def _panels(
    settings: Settings, profile: Profile, training: Training, residuals: Residuals, unvetted: Bools
) -> Iterator[Panel]:
    units, spread = len(settings.units), profile.spread[:, : len(settings.sensors)]
    unworn = spread.copy()
    worn = [name for it in settings.indicators for name in Expression(it.expression).names]
    for sensor in np.flatnonzero(np.isin(settings.sensors, worn)):  # whose spread is mostly wear
        first = np.where(training.first[:, sensor], training.values[:, sensor], np.nan)
        week = np.sqrt(mean_of((first - mean_of(first)[:, None]) ** 2))
        unworn[:, sensor] = np.minimum(spread[:, sensor], np.where(week > 0, week, np.inf))
    readings = np.count_nonzero(~np.isnan(residuals.values[:units]), axis=2)
    sparse = readings < TUNING.seldom * training.counts.sum(axis=2)
    least = np.maximum(
        TUNING.least_shift, sparse * TUNING.lab_shift * (1 - readings / TUNING.lab_readings)
    )
    resolution = np.fmax(profile.resolution, least * unworn)
    for panel in range(len(residuals.values)):
        own = Residuals(*(it[panel, None] for it in vars(residuals).values()))
        about = slice(panel, panel + 1) if panel < units else slice(None)
        first = training.first if units == 2 else training.first[panel % units, None]
        # Twins are anchored where the later of them learned.
        latest = first.argmax(axis=2).max(axis=0)[:, None] <= np.arange(first.shape[2])
        yield Panel(
            settings,
            panel >= units,
            training.index,
            Smoother.create(settings, 1).add(own),
            ~some(~unvetted[about], axis=0),
            some(first, axis=0) & latest,
            np.fmax.reduce(spread[about]),
            np.fmax.reduce(resolution[about]),
        )
