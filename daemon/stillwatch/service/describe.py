"""A monitor's state in the terms of ``status``, for the daemon and for a replay alike."""

import math
from collections import defaultdict
from collections.abc import Iterable

from stillwatch.config import Config
from stillwatch.model.status import (
    Curve,
    DissimilarityStatus,
    GroupStatus,
    SensorStatus,
    StandingChange,
    UnitState,
    UnitStatus,
    WearModel,
    WearStatus,
    WearTrend,
)
from stillwatch.model.times import duration_label
from stillwatch.text.alerts import AlertText
from stillwatch.text.reference import blind_spots
from stillwatch_engine import drift, wear
from stillwatch_engine.arrays import Floats
from stillwatch_engine.findings import Finding
from stillwatch_engine.lifecycle import Event
from stillwatch_engine.markov import PAST, Comparison
from stillwatch_engine.monitor import Monitor

Dissimilarities = dict[str, list[DissimilarityStatus]]  # by unit
WearViews = dict[str, wear.WearView]  # by indicator


def measure(comparisons: Iterable[Comparison], *, separate: bool = True) -> Dissimilarities:
    """This is the slow step. A pair of twins is fitted once, and listed under both."""
    results: Dissimilarities = defaultdict(list)
    for it in comparisons:
        found, window = it.measure() if separate else it.measure_pooled(), duration_label(it.window)
        sides = [(it.unit, it.against), (it.against, it.unit)]
        for unit, against in sides[:1] if it.against == PAST else sides:
            results[unit].append(
                DissimilarityStatus(
                    against=against, window=window, pooled=found.pooled, separate=found.separate
                )
            )
    return dict(results)


def wear_views(monitor: Monitor) -> WearViews:
    return {name: tracker.describe() for name, tracker in monitor.trackers.items()}


def group_status(
    config: Config, monitor: Monitor, dissimilarities: Dissimilarities, views: WearViews
) -> GroupStatus:
    """What only the daemon knows (counts of readings, silence) is left for it to fill in."""
    units = [_unit(config, monitor, at, views) for at in range(len(monitor.settings.units))]
    judged = {unit.name for unit in units if unit.state in ("learning", "watching")}
    for unit in units:
        if unit.name in judged:
            figures = dissimilarities.get(unit.name, ())
            unit.dissimilarities = [it for it in figures if it.against in (PAST, *judged)]
    models = [
        WearModel(
            indicator=name,
            growth=view.growth,
            refits=view.refits,
            failures=view.failures,
            last_refit=view.last_refit,
        )
        for name, view in views.items()
    ]
    return GroupStatus(
        name=monitor.name,
        period=monitor.settings.period,
        units=units,
        wear=models,
        standing=[
            _standing(config, monitor, it) for it in monitor.detector.changes.findings("standing")
        ],
    )


def wear_trends(views: WearViews) -> dict[str, dict[str, WearTrend]]:
    """By unit, then indicator."""
    trends: dict[str, dict[str, WearTrend]] = defaultdict(dict)
    for indicator, view in views.items():
        for unit, it in view.units.items():
            fan = {}
            if it.fan:
                courses = {"p05": it.fan.early, "p50": it.fan.middle, "p95": it.fan.late}
                fan = {bound: _line(it.fan.times, course) for bound, course in courses.items()}
            trends[unit][indicator] = WearTrend(
                level=_line(it.times, it.levels), cleanings=it.cleanings, fan=fan
            )
    return dict(trends)


def _unit(config: Config, monitor: Monitor, at: int, views: WearViews) -> UnitStatus:
    settings, group = monitor.settings, config.groups[monitor.name]
    name, view, clock = (
        settings.units[at],
        drift.describe(monitor.detector, at),
        monitor.grid.clock(at),
    )
    working: UnitState = "watching" if view.learned else "learning" if clock else "waiting"
    state = monitor.stops.state(at) or working
    twins = [other for other in settings.units if other != name]
    against = PAST, twins[0] if len(twins) == 1 else "twins"
    scores = zip(against, map(_known, monitor.scores[at].tolist()), strict=True)
    tags = [
        SensorStatus(
            name=it.name,
            label=shown.label or it.name,
            unit=shown.unit,
            state=it.state,
            value=_known(value),
            low=it.low,
            high=it.high,
            detectable=it.detectable,
            expected_low=low,
            expected=expected,
            expected_high=high,
        )
        for it, value in zip(
            view.sensors + view.conditions, monitor.values[at].tolist(), strict=True
        )
        for shown in [group.tag(it.name)]
        for low, expected, high in [(state == "watching" and it.expected) or (None, None, None)]
    ]
    wearing = []
    for indicator in settings.indicators:
        it, shown = views[indicator.name].units[name], group.tag(indicator.name)
        idle = state in ("stopped", "paused")
        wearing.append(
            WearStatus(
                indicator=indicator.name,
                label=shown.label or indicator.name,
                unit=shown.unit,
                limit=indicator.limit,
                clean=it.clean,
                level=None if idle else it.level,
                cluster=None if idle else it.cluster,
                life=None if idle else it.life,
                note=f"The unit is {state}." if idle else it.reason,
                last_cleaning=max(it.cleanings, default=None),
            )
        )
    return UnitStatus(
        name=name,
        label=config.unit_label(name),
        state=state,
        progress=view.progress,
        clock=clock,
        last_seen=None,
        readings=0,
        late=monitor.grid.late(at),
        scores={key: it for key, it in scores if it is not None and state == "watching"},
        dissimilarities=[],
        sensors=tags[: len(settings.sensors)],
        conditions=tags[len(settings.sensors) :],
        wear=wearing,
        blind=blind_spots(config, monitor.name, view),
    )


def _standing(config: Config, monitor: Monitor, it: Finding) -> StandingChange:
    event = Event(monitor.name, "firing", monitor.analysed, it.since, it, str(it.change))
    return StandingChange(
        id=event.alert_id,
        kind=it.kind,
        group=monitor.name,
        unit=it.unit,
        sensors=[item.sensor for item in it.evidence],
        since=it.since,
        summary=" ".join(f"{sentence}." for sentence in AlertText(event, config).figures()),
        evidence=it.evidence,
    )


def _known(value: float) -> float | None:
    return value if math.isfinite(value) else None


def _line(times: Floats, values: Floats) -> Curve:
    return Curve(time=times.tolist(), value=[_known(value) for value in values.tolist()])
