"""Which way a sensor departs from normal, how far in its own units, and since when."""

import numpy as np

from stillwatch_engine.arrays import Floats
from stillwatch_engine.drift.chart_state import ChartState
from stillwatch_engine.drift.ewma import BASELINE, FAST, MEDIUM, ONSET, PREVIOUS
from stillwatch_engine.drift.layout import INNOVATION, NOISE, STEP, SWING, TIME_CONSTANTS
from stillwatch_engine.findings import Evidence


def of_unit(now: ChartState, unit: int, sensor: int, with_twins: bool) -> Evidence:
    own = now.layout.own[unit, :, sensor].tolist()
    signs, changes = dict.fromkeys(own[:INNOVATION], 1), [own[INNOVATION]]
    if with_twins:
        for twin, block in now.twins(unit, sensor).items():
            signs |= dict.fromkeys(block[:INNOVATION].tolist(), 1 if unit < twin else -1)
            changes.append(int(block[INNOVATION]))
    return _tell(now, sensor, signs, now.taps[unit, sensor], changes)


def of_pair(now: ChartState, pair: int, sensor: int) -> Evidence:
    first, second = now.layout.pairs[pair]
    gap = now.taps[first, sensor] - now.taps[second, sensor]
    block = now.layout.between[pair, :, sensor].tolist()
    return _tell(now, sensor, dict.fromkeys(block[:INNOVATION], 1), gap, [block[INNOVATION]])


def of_condition(now: ChartState, unit: int, condition: int) -> Evidence:
    series, channel = now.layout.conditions[unit, condition], len(now.settings.sensors) + condition
    high = bool(now.charts.smooth[FAST, series] > 0)
    value, edge = now.taps[unit, channel, 0], now.model.profile.ranges[unit, channel, int(high)]
    name, since = now.settings.conditions[condition], _since(now, [series])
    return Evidence(name, "high" if high else "low", since, float(value), float(edge))


def _tell(
    now: ChartState, sensor: int, signs: dict[int, int], taps: Floats, changes: list[int]
) -> Evidence:
    """From the strongest of some series, each of which rises or falls with the sensor."""
    series, limits = np.array(list(signs)), now.model.limits
    name, since, sizes = (
        now.settings.sensors[sensor],
        _since(now, [*signs, *changes]),
        now.sizes(series),
    )
    moved = np.abs(sizes[:, :NOISE])
    # Noise trips the shortest chart of shift too, but seldom fills it.
    noisy, swinging = now.sizes(np.r_[series, changes])[:, NOISE:].max(axis=(0, 2))
    swinging *= 1 if swinging >= 1 else 0.5  # the start of a shift swings a little too
    if moved[0].max() > 1.25 or max(noisy, swinging) <= max(moved[1:].max(), moved[0].max() / 2):
        chart, statistic, which = np.unravel_index(moved.argmax(), moved.shape)
        smooth, limit = (
            now.charts.smooth[:, series[which]],
            limits.limit[chart, statistic, series[which]],
        )
        mean = sizes[chart, statistic, which] * np.nan_to_num(limit, posinf=0)
        # A chart that has only just reached its limit understates the move.
        lately = (
            smooth[(PREVIOUS, FAST, MEDIUM)[min(int(chart), 2)]]
            - (statistic == STEP) * smooth[BASELINE]
        )
        shift = float(lately if lately * mean >= mean**2 else mean) * signs[series[which]]
        level = float(taps[: 1 + 2 * chart].mean())
        return Evidence(name, "high" if shift > 0 else "low", since, level, level - shift)

    # The size is that of the clearest series, as a chart would show it after a long time.
    kind = NOISE if noisy > swinging else SWING
    chart, which = np.unravel_index(sizes[:, kind].argmax(), sizes[:, kind].shape)
    rows = max(now.index - since / now.settings.period, TIME_CONSTANTS[1])
    limit = np.nan_to_num(limits.limit[chart, kind, series[which]], posinf=0)
    rise = float(sizes[chart, kind, which] * limit / -np.expm1(-rows / TIME_CONSTANTS[chart]))
    usual = float(limits.usual[kind, series[which]])
    # From a mean size to a normal's deviation. A change holds the noise of two readings.
    sd = (np.pi / (4 if kind == NOISE else 2)) ** 0.5
    return Evidence(
        name, "noisy" if kind == NOISE else "oscillating", since, (usual + rise) * sd, usual * sd
    )


def _since(now: ChartState, series: list[int]) -> float:
    strongest = max(series, key=lambda one: float(now.charts.score[one]))
    return (
        min(float(now.charts.clocks[ONSET, strongest]) or now.index, now.index)
        * now.settings.period
    )
