"""A multi-grade methanol and water plant: two tray columns on one feed, by the minute.

Each is Skogestad's column A cut to 12 lumped stages: constant relative volatility and molar flows,
a tray efficiency, a dry and wet pressure drop with a flooding term, and a steam reboiler. PI loops
hold the two levels, the reflux, and a tray temperature that is cascaded to the steam flow.
"""

from dataclasses import dataclass, replace

import numpy as np

from alert_parts.tray_schedule import (
    DAY,
    DAYS,
    RUN,
    STOP,
    T_PER_H,
    UNITS,
    Harm,
    Schedule,
    harm,
    lag,
    plan,
    wander,
)
from stillwatch_engine.arrays import Floats
from stillwatch_engine.settings import Indicator, Settings

_STAGES, _FEED, _CONTROL, _UPPER = 12, 5, 3, 8  # stage 0 is the reboiler, and the last the drum
_VOLATILITY = 3.2
_NOISE = {  # of the transmitters; a historian's compression deviation is twice this
    "feed": 0.04,
    "reflux": 0.04,
    "reflux_op": 0.0,
    "t_ctl": 0.04,
    "steam": 0.03,
    "steam_op": 0.0,
    "t_top": 0.03,
    "t_bot": 0.03,
    "t_upper": 0.04,
    "dp": 0.3,
    "chest": 0.008,
    "sump": 0.3,
    "dist": 0.04,
}
_SENSORS = (*list(_NOISE)[1:], "lab", "header")
SETTINGS = Settings(
    UNITS,
    _SENSORS,
    period=60.0,
    learn=7 * DAY,
    conditions=("feed", "reflux_sp", "t_sp", "grade"),
    states=("mode",),
    indicators=(Indicator("fouling", "(100 * (chest + 1) ** 0.25 - t_bot) / steam", 3.4),),
    stopped_when=f"mode != {RUN}",
    holds=tuple(480 if name == "lab" else 15 for name in _SENSORS),
)
WITH_AMBIENT = replace(SETTINGS, conditions=(*SETTINGS.conditions, "ambient"))


@dataclass(frozen=True)
class Recording:
    """Each tag is [n, 4]: both columns with faults and fouling, then the same run without."""

    tags: dict[str, Floats]

    def values(self, settings: Settings, *, healthy: bool) -> Floats:
        """[n, U, channels]"""
        every = np.stack([self.tags[name] for name in settings.channels], axis=2).round(3)
        return every[:, 2:] if healthy else every[:, :2]

    def compressed(self, rows: int) -> "Recording":
        """The first rows as a historian's export gives them."""
        tags = {name: values.copy() for name, values in self.tags.items()}
        for name, sd in _NOISE.items():
            for column in tags[name].T:
                column[:rows] = swinging_door(column[:rows], 2 * sd or 0.2)
        return Recording(tags)


def simulate(seed: int, days: int = DAYS, *, shuffled: bool = False) -> Recording:
    """A shorter run is the start of a longer one. The whole takes about half a minute."""
    rng = np.random.default_rng(seed)
    schedule = plan(rng, shuffled)
    faults, rows = harm(rng, schedule), days * DAY
    noise = {tag: _four(rng.standard_normal((DAYS * DAY, 2))) * sd for tag, sd in _NOISE.items()}
    plant = _Columns(rng, schedule, faults, noise)
    for _ in range(DAY):  # to settle
        plant.step(0)
    flows, temperatures = map(np.array, zip(*map(plant.step, range(rows)), strict=True))

    running = plant.running[:rows] * 1.0
    hot = np.maximum(np.minimum(lag(running, 12), 1), lag(running, 600))  # it cools slowly
    ambient = schedule.ambient[:rows, None, None]
    temperatures = ambient + (temperatures - ambient) * hot[:, :, None]
    reflux, reflux_op, steam, steam_op, dp, chest, sump, dist, purity = flows.transpose(1, 0, 2)
    true = {
        "feed": plant.feed[:rows] * T_PER_H,
        "reflux": reflux * T_PER_H,
        "reflux_op": reflux_op,
        "t_ctl": temperatures[:, :, _CONTROL] + faults.bias[:rows],
        "steam": steam * 6,
        "steam_op": steam_op,
        "t_top": temperatures[:, :, -2],
        "t_bot": temperatures[:, :, 0],
        "t_upper": temperatures[:, :, _UPPER],
        "dp": dp + faults.recalibration[:rows],
        "chest": chest,
        "sump": sump,
        "dist": dist * T_PER_H,
    }
    tags = {tag: values + noise[tag][:rows] for tag, values in true.items()}
    for tag in "reflux_sp", "t_sp", "mode":
        tags[tag] = _four(getattr(schedule, tag))[:rows] * 1.0
    for tag in "grade", "ambient":
        tags[tag] = np.tile(getattr(schedule, tag)[:rows, None], 4) * 1.0
    sampled = (np.arange(rows) % 360 == 300)[:, None] & (tags["mode"] == RUN)
    water = 100 * (1 - purity) * (1 + 0.03 * _four(rng.standard_normal((rows, 2))))
    return Recording(
        tags | {"lab": np.where(sampled, water, np.nan), "header": plant.header[:rows]}
    )


def swinging_door(values: Floats, deviation: float, longest: int = 480) -> Floats:
    """A historian's compression, and its interpolation back to every row."""
    given, kept, start, low, high = values.tolist(), [0], 0, -np.inf, np.inf
    for row in range(1, len(given)):
        if not low <= (given[row] - given[start]) / (row - start) <= high or row - start > longest:
            start, low, high = row - 1, -np.inf, np.inf
            kept.append(start)
        rise, steps = given[row] - given[start], row - start
        low, high = max(low, (rise - deviation) / steps), min(high, (rise + deviation) / steps)
    kept.append(len(given) - 1)
    return np.interp(np.arange(len(given)), kept, values[kept])


def _four(pair: Floats) -> Floats:
    return np.tile(pair, 2)


def _within(x: Floats, low: float, high: float) -> Floats:
    return np.minimum(np.maximum(x, low), high)  # several times quicker than np.clip


class _Columns:
    """Four columns side by side, as in `Recording`."""

    def __init__(
        self, rng: np.random.Generator, schedule: Schedule, faults: Harm, noise: dict[str, Floats]
    ) -> None:
        self.schedule, self.faults, self.noise = schedule, faults, noise
        self.feed = _four(schedule.feed * (1 + wander(rng, 0.004, 8, 2)))
        self.pump, self.churn = _four(1 + wander(rng, 0.004, 20, 2)), _four(wander(rng, 1, 4, 2))
        self.reflux_sp, self.t_sp = _four(schedule.reflux_sp) / T_PER_H, _four(schedule.t_sp)
        self.running = _four(schedule.mode != STOP)
        self.header = schedule.header[:, None] - faults.header_loss
        self.quality = 1 + (72 - schedule.t_feed) * 0.003  # cold feed and reflux condense vapour
        self.subcooling = 1 + (30 - lag(schedule.ambient, 60)) * 0.0015
        self.resistance = _four(np.array([14.0, 14.8])) * (1 + faults.fouling)
        self.efficiency = _four(np.array([0.80, 0.78]))[:, None] * np.ones(_STAGES - 1)
        self.broken = np.isin(np.arange(_STAGES - 1), (7, 8)) * 0.75
        self.holdup = np.r_[25.0, np.full(_STAGES - 2, 9.0), 25.0]
        self.depth = np.linspace(1, 0, _STAGES)

        self.methanol = np.tile(np.linspace(0.02, 0.98, _STAGES), (4, 1))
        self.sump = self.drum = self.reflux_op = self.reflux_valve = np.full(4, 50.0)
        self.sump_sum = self.drum_sum = np.full(4, 0.5)
        self.steam = self.tray_sum = np.full(4, 1.55)
        self.steam_op, self.chest = np.full(4, 45.0), np.full(4, 2.0)
        self.tray, self.reflux = np.full(4, 86.0), np.full(4, 0.95)

    def step(self, row: int) -> tuple[Floats, Floats]:
        """One minute. Returns flows [9, 4] and temperatures [4, stages]."""
        run, feed, churn = self.running[row], self.feed[row], self.churn[row]
        self._control(row)
        boilup = np.maximum(self.steam - (90 - self.schedule.ambient[row]) * 0.0006, 0) * run
        flood = np.maximum(boilup / (2.6 - self.faults.foam[row]) - 0.85, 0)
        lost, damage = np.minimum(flood, 0.3), self.faults.damage[row]
        dp = (20 * boilup**2 + 30 * (self.reflux + feed) ** 0.67 * (boilup > 0)) * (
            1 - 0.13 * damage
        )
        dp = dp * (1 + 0.004 * churn + lost * (1.2 + 0.15 * churn))
        efficiency = self.efficiency * (1 - lost)[:, None] * (1 - damage[:, None] * self.broken)
        down, up = self._separate(row, boilup, efficiency)

        bottoms = np.maximum(self.sump_sum + 0.02 * (self.sump - 50), 0) * run
        distillate = np.maximum(self.drum_sum + 0.02 * (self.drum - 50), 0) * run
        self.sump = _within(self.sump + 3 * (down - boilup - bottoms - 0.2 * flood * churn), 0, 100)
        self.drum = _within(self.drum + 3 * (up - distillate), 0, 100)
        self.sump_sum = np.maximum(self.sump_sum + 0.0004 * (self.sump - 50) * run, 0)
        self.drum_sum = np.maximum(self.drum_sum + 0.0004 * (self.drum - 50) * run, 0)

        x, pressure = self.methanol, dp[:, None] * self.depth + self.schedule.barometer[row]
        boiling = 100 - 35.3 * x * 1.9 / (1 + 0.9 * x) + 0.027 * pressure
        read = boiling[:, _CONTROL] + self.faults.bias[row] + self.noise["t_ctl"][row]
        self.tray = 0.5 * self.tray + 0.5 * read
        chest = ((boiling[:, 0] + self.steam * self.resistance[row]) / 100) ** 4 - 1
        self.chest = 0.7 * self.chest + 0.3 * np.maximum(chest, 0) * run
        loops = self.reflux, self.reflux_op, self.steam, self.steam_op
        return np.array([*loops, dp, self.chest, self.sump, distillate, x[:, -1]]), boiling

    def _control(self, row: int) -> None:
        """The reflux loop with its stick-slip valve, and tray temperature to steam to valve."""
        run = self.running[row]
        error = self.reflux_sp[row] - self.reflux - self.noise["reflux"][row] / T_PER_H
        self.reflux_op = _within(self.reflux_op + 18 * error, 0, 100)
        slips = np.abs(self.reflux_op - self.reflux_valve) >= self.faults.stiction[row]
        self.reflux_valve = np.where(slips, self.reflux_op, self.reflux_valve)
        self.reflux = self.reflux_valve / 52 * self.pump[row] * run

        error = self.t_sp[row] - self.tray
        summed = _within(self.tray_sum + 0.0004 * error, -0.5, 0.5)
        self.tray_sum = np.where(run & (self.steam_op < 100), summed, self.tray_sum * run)
        ahead = self.reflux * self.subcooling[row] + 0.55 * self.feed[row]
        wanted = (ahead + self.tray_sum + _within(0.018 * error, -0.3, 0.3)) * run
        error = wanted - self.steam - self.noise["steam"][row] / 6
        self.steam_op = _within(self.steam_op + 14 * error, 0, 100) * run
        drive = np.sqrt(np.maximum(self.header[row] - self.chest, 0.02))
        self.steam = 0.5 * self.steam + 0.5 * 0.0165 * self.steam_op * drive

    def _separate(self, row: int, boilup: Floats, efficiency: Floats) -> tuple[Floats, Floats]:
        """The stage balances. Returns the net flows into the sump and into the drum."""
        x, feed, quality = self.methanol, self.feed[row], self.quality[row]
        internal = self.reflux * self.subcooling[row]
        liquid, vapour = (flow[:, None].repeat(_STAGES - 1, axis=1) for flow in (internal, boilup))
        liquid[:, :_FEED] += (quality * feed)[:, None]
        vapour[:, _FEED:] -= np.minimum((quality - 1) * feed, boilup)[:, None]
        below = x[:, :-1]
        y = below + efficiency * (_VOLATILITY * below / (1 + (_VOLATILITY - 1) * below) - below)
        change = np.zeros((4, _STAGES))
        change[:, :-1] = liquid * (x[:, 1:] - below) - vapour * (y - below)
        change[:, 1:] += vapour * (y - x[:, 1:])
        change[:, _FEED] += feed * (self.schedule.methanol[row] - x[:, _FEED])
        self.methanol = _within(x + change / self.holdup, 0, 1)
        return liquid[:, 0], vapour[:, -1] - internal
