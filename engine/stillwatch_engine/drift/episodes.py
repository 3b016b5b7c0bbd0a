"""A second fault on a sensor that is blamed already: a large step to another level, which lasts."""

from dataclasses import dataclass, field

import numpy as np

from stillwatch_engine.drift.chart_state import ChartState
from stillwatch_engine.drift.ewma import FAST, MEDIUM, RELEASE, STEADY
from stillwatch_engine.drift.layout import LEVEL, NOISE, STEP
from stillwatch_engine.drift.open_findings import OpenFindings
from stillwatch_engine.findings import Evidence

HALFWAY, SETTLED = 5, 20  # rows after a step at which the level is looked at
# Share of the step by which the level may still move between those two. A fault that is going
# away also moves towards normal, but gradually.
RESTLESS_OUTWARDS, RESTLESS_INWARDS = 0.3, 0.15


@dataclass
class Jump:
    unit: str
    sensor: str
    clock: int
    time: float
    before: list[float]  # the level's residual, and those against the twins
    halfway: float | None = None


@dataclass
class Episodes:
    steps: list[Jump] = field(default_factory=list)

    def review(self, now: ChartState, open_findings: OpenFindings, clock: int) -> int | None:
        """Raise the episode of the sensors whose step has lasted. Returns when to look again."""
        settings, smooth = now.settings, now.charts.smooth
        pending = {(step.unit, step.sensor): step for step in self.steps}
        self.steps = []
        for unit, label in enumerate(settings.units):
            for name, told in list(open_findings.named("drift", label).items()):
                sensor = settings.sensors.index(name)
                if step := pending.get((label, name)):
                    level = float(smooth[FAST, now.layout.own[unit, LEVEL, sensor]])
                    if clock == step.clock + HALFWAY:
                        step.halfway = level
                    if clock < step.clock + SETTLED:
                        self.steps.append(step)
                    elif _distinct(now, unit, sensor, step):
                        reading = float(now.taps[unit, sensor, :3].mean())
                        told = Evidence(
                            name,
                            "high" if level > 0 else "low",
                            step.time,
                            reading,
                            reading - level,
                            told.episode + 1,
                        )
                        open_findings.name("drift", label, told, clock)
                elif smooth[STEADY, now.layout.own[unit, LEVEL, sensor]] < 0:
                    before = smooth[MEDIUM, now.plain_series(unit, sensor)].tolist()
                    self.steps.append(Jump(label, name, clock, now.index * settings.period, before))
        wakes = [s.clock + (HALFWAY if clock < s.clock + HALFWAY else SETTLED) for s in self.steps]
        return min(wakes, default=None)


def _distinct(now: ChartState, unit: int, sensor: int, step: Jump) -> bool:
    series, limits = now.plain_series(unit, sensor), now.model.limits
    if not now.running[unit, sensor] or step.halfway is None or len(series) != len(step.before):
        return False
    levels = now.charts.smooth[FAST, series]
    noise = max(now.sizes(series[0])[:, NOISE].max() - 1, 0)
    moves = np.abs(levels - step.before)
    large = (
        moves[0] >= 0.8 * (1 + noise) * limits.band[series[0]]
        and (moves >= 0.95 * limits.limit[0, STEP, series]).any()
    )
    alone = (moves >= moves[0] / 2).all()  # the twins did not move with it
    inwards = 0 < levels[0] / (step.before[0] or np.inf) < 1
    restless = RESTLESS_INWARDS if inwards else RESTLESS_OUTWARDS
    settled = abs(levels[0] - step.halfway) <= restless * moves[0]
    still_out = (np.abs(levels) > limits.band[series]).all() and now.abrupt(unit, sensor) >= RELEASE
    lasted = abs(now.charts.smooth[MEDIUM, series[0]] - step.before[0]) >= 0.45 * moves[0]
    return bool(large and lasted and alone and settled and still_out)
