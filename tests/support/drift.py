"""A small plant for the drift detector's tests, and the means to feed and read a detector."""

import numpy as np
from scipy.signal import lfilter

from stillwatch_engine.drift import Detector
from stillwatch_engine.findings import SETTLED
from stillwatch_engine.sampling.observations import Observations
from stillwatch_engine.settings import Settings

LEARN = 3000
FIRST = 29_671_200  # the index of the first row
NAMES = ("a", "b", "c", "d")


def wander(rng, shape, memory):
    keep = np.exp(-1 / memory)
    return lfilter([np.sqrt(1 - keep**2)], [1, -keep], rng.normal(size=shape), axis=0)


def plant(rows=6000, units=2, sensors=4, seed=0):
    """Sensors [rows, units, sensors] with a deviation near 1, most of it from a shared feed."""
    rng = np.random.default_rng(seed)
    angles = 0.9 * np.arange(sensors)
    feed = wander(rng, (rows, 2), 30) @ [np.cos(angles), np.sin(angles)]
    shape = rows, units, sensors
    own = 0.1 * wander(rng, shape, 8) + 0.08 * rng.normal(size=shape)
    return 50 + rng.normal(size=shape[1:]) + feed[:, None] + own


def settings_for(sensors, **changes):
    """Alerts never settle unless a test asks for that."""
    _, units, count = sensors.shape
    names = NAMES[:count] if count <= len(NAMES) else tuple(f"s{n}" for n in range(count))
    usual = {"units": tuple(f"u{n}" for n in range(units)), "sensors": names, "learn": LEARN}
    return Settings(**{**usual, "period": 60.0, "standing_after": None, **changes})


def observe(sensors, conditions=None, active=None, fresh=None, indicators=None):
    present, nothing = ~np.isnan(sensors).all(axis=2), sensors[:, :, :0]
    arrays = (
        FIRST + np.arange(len(sensors)),
        present,
        present if active is None else present & active,
        sensors,
        ~np.isnan(sensors) if fresh is None else fresh,
        nothing if conditions is None else conditions,
        nothing if indicators is None else indicators,
    )
    return Observations(*map(np.ascontiguousarray, arrays))


def row_of(time):
    return round(time / 60) - FIRST


def story(verdicts):
    """(row, kind, unit, sensors) whenever an alert begins or gains a sensor.

    One that ends has no sensors, and one that settles has the word for that in their place.
    """
    told, firing = [], {}
    for verdict in verdicts:
        row, now = row_of(verdict.time) - 1, {it.key: it for it in verdict.findings}
        settled = {it.finding.key for it in verdict.endings if it.reason == SETTLED}
        for key, it in firing.items():
            if key not in now:
                told.append((row, it.kind, it.unit, "settled" if key in settled else ()))
        for key, it in now.items():
            known = {e.sensor for e in firing[key].evidence} if key in firing else ()
            if new := tuple(e.sensor for e in it.evidence if e.sensor not in known):
                told.append((row, it.kind, it.unit, new))
        firing = now
    return told


def raised(verdicts):
    """Each alert as it was first told."""
    first = {}
    for verdict in verdicts:
        for it in verdict.findings:
            first.setdefault(it.key, it)
    return list(first.values())


def said(verdicts):
    """The story without its rows."""
    return [entry[1:] for entry in story(verdicts)]


def judge(sensors, settings=None, **columns):
    detector = Detector.create(settings or settings_for(sensors))
    return detector, detector.update(observe(sensors, **columns))
