"""Which way a sensor departs from normal, how far in its own units, and since when."""

import numpy as np

from stillwatch_engine.arrays import Floats
from stillwatch_engine.drift.layout import INNOVATION, LEVEL, NOISE, RELATION, STEP, SWING, WINDOWS
from stillwatch_engine.drift.moment import Moment
from stillwatch_engine.drift.windows import BASELINE, FAST, MEDIUM, ONSET, PREVIOUS
from stillwatch_engine.findings import Evidence

WHITE = 0.7  # white noise adds less than this to swing, for each unit that it adds to noise


def of_unit(now: Moment, unit: int, sensor: int, with_twins: bool) -> Evidence:
    own = now.layout.own[unit, :, sensor].tolist()
    signs = {own[LEVEL]: 1, own[RELATION]: 1}
    if with_twins:
        signs |= {s: 1 if unit < twin else -1 for twin, s in now.twins(unit, sensor).items()}
    return _tell(now, sensor, signs, now.taps[unit, sensor], own[INNOVATION])


def of_pair(now: Moment, pair: int, sensor: int) -> Evidence:
    first, second = now.layout.pairs[pair]
    gap = now.taps[first, sensor] - now.taps[second, sensor]
    return _tell(now, sensor, {int(now.layout.between[pair, sensor]): 1}, gap)


def of_condition(now: Moment, unit: int, condition: int) -> Evidence:
    series, channel = now.layout.conditions[unit, condition], len(now.settings.sensors) + condition
    high = bool(now.windows.smooth[FAST, series] > 0)
    value, edge = now.taps[unit, channel, 0], now.model.profile.ranges[unit, channel, int(high)]
    name, since = now.settings.conditions[condition], _since(now, [series])
    return Evidence(name, "high" if high else "low", since, float(value), float(edge))


def _tell(now: Moment, sensor: int, signs: dict[int, int], taps: Floats, *also: int) -> Evidence:
    """From the strongest of some series, each of which rises or falls with the sensor."""
    series, lines = np.array(list(signs)), now.model.lines
    name, since, sizes = (
        now.settings.sensors[sensor],
        _since(now, [*signs, *also]),
        now.sizes(series),
    )
    moved, scattered = np.abs(sizes[:, :NOISE]), sizes[:, NOISE:]
    # Noise trips the shortest window of shift too, but seldom fills it.
    if moved[0].max() > 1.25 or scattered.max() <= max(moved[1:].max(), moved[0].max() / 2):
        window, aspect, which = np.unravel_index(moved.argmax(), moved.shape)
        smooth, line = (
            now.windows.smooth[:, series[which]],
            lines.line[window, aspect, series[which]],
        )
        mean = sizes[window, aspect, which] * np.nan_to_num(line, posinf=0)
        # A window that has only just reached its line understates the move.
        lately = (
            smooth[(PREVIOUS, FAST, MEDIUM)[min(window, 2)]] - (aspect == STEP) * smooth[BASELINE]
        )
        shift = float(lately if lately * mean >= mean**2 else mean) * signs[series[which]]
        level = float(taps[: 1 + 2 * window].mean())
        return Evidence(name, "high" if shift > 0 else "low", since, level, level - shift)

    # What each window would show if it had seen nothing but the fault.
    window, aspect, which = np.unravel_index(scattered.argmax(), scattered.shape)
    rows = max(now.index - since / now.settings.period, WINDOWS[1])
    rises = scattered[..., which] * np.nan_to_num(lines.line[:, NOISE:, series[which]], posinf=0)
    rises /= -np.expm1(-rows / np.array(WINDOWS))[:, None]
    noise, swing = rises[window, 0], rises[3, 1]
    usual = lines.usual[:, series[which]].tolist()
    # From mean sizes to a normal's deviation. A change holds the noise of two readings.
    if NOISE + aspect == SWING or swing > WHITE * noise:
        sd = (np.pi / 2) ** 0.5
        return Evidence(
            name, "oscillating", since, float(usual[SWING] + swing) * sd, usual[SWING] * sd
        )
    sd = (np.pi / 4) ** 0.5
    return Evidence(name, "noisy", since, float(usual[NOISE] + noise) * sd, usual[NOISE] * sd)


def _since(now: Moment, series: list[int]) -> float:
    strongest = max(series, key=lambda one: float(now.windows.score[one]))
    return (
        min(float(now.windows.clocks[ONSET, strongest]) or now.index, now.index)
        * now.settings.period
    )
