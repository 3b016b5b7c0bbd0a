"""Who moved? The rules that turn series over their limits into hypotheses.

=====================  =====================  ==============  =========================
unit against its past  twin against its past  the two twins   finding
=====================  =====================  ==============  =========================
moved                  steady, or absent      any             drift
moved                  moved alike            agree           shared_cause
unclear                unclear                apart           twins_differ, until clear
=====================  =====================  ==============  =========================
"""

from dataclasses import dataclass, field

import numpy as np

from stillwatch_engine.arrays import Ints
from stillwatch_engine.drift.chart_state import ChartState
from stillwatch_engine.drift.layout import LEVEL, NOISE, RESIDUALS, SHIFT
from stillwatch_engine.drift.open_findings import OpenFindings
from stillwatch_engine.findings import Kind

CLEAR_LEAD = 0.25  # limits by which one twin must be further from its past than the other
ALIKE = 0.4  # share of a unit's move that its twin must show for the cause to be common
SUPPORT = 0.7  # score from which a series bears out another that is over its limit
PLAIN = 1.3  # score that needs no support


@dataclass
class Hypotheses:
    # For each finding that is due, the unit and rank of each sensor.
    ranked: dict[tuple[Kind, int | None], dict[int, tuple[float, int]]] = field(
        default_factory=dict
    )
    apart: list[tuple[int, int]] = field(default_factory=list)  # pair and sensor; no culprit yet
    unclear: bool = False  # some unit has left its past, and it is not yet known why

    def add(self, now: ChartState, kind: Kind, unit: int, sensor: int) -> None:
        sensors = self.ranked.setdefault((kind, unit if kind == "drift" else None), {})
        sensors[sensor] = max(sensors.get(sensor, (0, 0)), (now.rank(unit, sensor), unit))


def find_hypotheses(now: ChartState, open_findings: OpenFindings, waited: bool) -> Hypotheses:
    """``waited``: a common cause has had the time to reach every twin."""
    layout, over, found = now.layout, now.charts.over, Hypotheses()
    own, between = over[layout.own].any(axis=1) & now.running, over[layout.between].max(axis=1)
    for sensor in np.flatnonzero(own.any(axis=0) | between.any(axis=0)).tolist():
        name = now.settings.sensors[sensor]
        for number, pair in enumerate(layout.pairs):
            if between[number, sensor] and not now.blamed[list(pair), sensor].any():
                history = int(now.blamed[pair[0]].any()) - int(now.blamed[pair[1]].any())
                if (lead := _lead(now, number, sensor, history)) and abs(lead) >= CLEAR_LEAD:
                    found.add(now, "drift", pair[0] if lead > 0 else pair[1], sensor)
                else:
                    found.apart.append((number, sensor))
        shared = name in open_findings.named("shared_cause", None)
        for unit in np.flatnonzero(own[:, sensor]).tolist():
            if now.blamed[unit, sensor]:
                continue
            twins = now.twins(unit, sensor)
            sound = {twin: series for twin, series in twins.items() if not now.blamed[twin, sensor]}
            # A twin that is out already may only happen to agree, so ask who has just stepped.
            step = now.step(unit, sensor)
            alone = step >= SUPPORT and all(now.step(twin, sensor) < ALIKE * step for twin in twins)
            if alone and twins and not sound:
                found.add(now, "drift", unit, sensor)
            elif kind := _cause(now, unit, sensor, sound or twins, shared, waited):
                found.add(now, kind, unit, sensor)
            else:
                found.unclear = True
    return found


def _lead(now: ChartState, pair: int, sensor: int, history: int) -> float:
    """Of twins that differ: positive if it is the first that moved, negative if the second."""
    units, scores = list(now.layout.pairs[pair]), now.charts.score[now.layout.between].max(axis=1)
    if not now.running[units, sensor].all():
        return 0
    others = [
        [now.layout.twins[u][t] for t in now.twins(u, sensor) if t not in units] for u in units
    ]
    if all(others):  # the odd one out differs from the rest too
        odd = float(np.median(scores[others[0], sensor]) - np.median(scores[others[1], sensor]))
        if abs(odd) > ALIKE * max(scores[pair, sensor], 1):
            return odd
    if abs(lead := now.lead(pair, sensor)) >= CLEAR_LEAD:
        return lead
    # One fault may show more clearly in another sensor, or have been found already.
    leads = [now.lead(pair, s) for s in np.flatnonzero(scores[pair] >= SUPPORT).tolist()]
    return float(sum(leads) / max(len(leads), 1) ** 0.5 + 1.5 * CLEAR_LEAD * history)


def _cause(
    now: ChartState,
    unit: int,
    sensor: int,
    twins: dict[int, Ints],
    shared: bool,
    waited: bool,
) -> Kind | None:
    """Why a unit has left its past, or None if that is not clear yet."""
    if not twins:
        return "shared_cause" if shared else "drift"
    own = now.layout.own[unit, :, sensor]
    if (strength := now.strength(own)) < SUPPORT:
        return None
    theirs, echo = np.median([now.echo(unit, twin, sensor) for twin in twins], axis=0).tolist()
    apart = float(np.median(now.charts.score[np.array([*twins.values()])].max(axis=1)))
    sizes = np.abs(now.sizes(own))
    if max(theirs, echo) >= ALIKE * strength:
        together = sizes.max() >= 1 and theirs >= SUPPORT and apart < max(1, theirs)
        return "shared_cause" if together else None
    refuted = apart < SUPPORT and any(now.would_show(unit, sensor, s) for s in twins.values())
    if strength < 1 or refuted:
        return None
    # Twins can feel one cause in different sensors.
    steady = np.median([now.unrest(twin) for twin in twins]) < SUPPORT
    plain = sizes[:3, SHIFT, LEVEL].max() >= 1 or (
        steady and (strength >= PLAIN or sizes[3:, NOISE:].max() >= 1)
    )
    return (
        "drift"
        if (steady and now.apart(unit, sensor, RESIDUALS) >= SUPPORT) or (waited and plain)
        else None
    )
