"""A ``Status`` in Prometheus's text format. docs/metrics.md is the reference."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import TypeAlias, get_args

from prometheus_client import ProcessCollector, generate_latest
from prometheus_client.core import Metric, Sample
from prometheus_client.registry import Collector

from stillwatch.model.status import EVERY_GROUP, GroupStatus, Status, UnitState, UnitStatus
from stillwatch.web.families import FAMILIES

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"

_UNIT_KINDS = ("drift", "operating_point", "sensor", "silent", "wear")
_GROUP_KINDS = ("shared_cause", "twins_differ", "operating_point", "silent")
_STATES = get_args(UnitState)
_PROCESS = ProcessCollector(registry=None)

_Row: TypeAlias = tuple[str, tuple[str, ...], float | None]  # family, label values, figure


def render_metrics(status: Status, *, process: bool = True) -> bytes:
    """``process`` adds the CPU time, memory and open files of this process."""
    own = generate_latest(_Scrape(status))  # type: ignore[arg-type, unused-ignore]
    return own + generate_latest(_PROCESS) if process else own


class _Scrape(Collector):
    def __init__(self, status: Status) -> None:
        self._status = status

    def collect(self) -> Iterator[Metric]:
        samples: dict[str, list[Sample]] = {name: [] for name in FAMILIES}
        for name, labels, value in _rows(self._status):
            if value is not None and math.isfinite(value):
                named = dict(zip(FAMILIES[name].labels, labels, strict=True))
                samples[name].append(Sample(f"stillwatch_{name}", named, value))
        for name, family in FAMILIES.items():
            metric = Metric(f"stillwatch_{name.removesuffix('_total')}", family.help, family.type)
            metric.samples = samples[name]
            yield metric


def _rows(status: Status) -> Iterator[_Row]:
    yield from _daemon(status)
    yield from _alerts(status)
    for group in status.groups:
        yield from _group(group)
        for unit in group.units:
            yield "unit_info", (unit.name, group.name, unit.label), 1
            yield from _unit(unit)
            yield from _wear(unit)


def _daemon(status: Status) -> Iterator[_Row]:
    broker, store = status.broker, status.store
    yield "build_info", (status.version,), 1
    yield "status_timestamp_seconds", (), status.time
    yield "config_last_reload_successful", (), status.config_problem is None
    yield "mqtt_connected", (), broker.connected
    yield "mqtt_subscribed", (), broker.subscribed
    yield "mqtt_messages_total", (), broker.messages
    yield "mqtt_sessions_lost_total", (), broker.sessions_lost
    for cause, count in broker.failures.items():
        yield "mqtt_failures_total", (cause,), count
        yield "mqtt_failing", (cause,), cause == broker.cause
    for reason, count in status.rejected.items():
        yield "rejected_total", (reason,), count
    yield "store_size_bytes", (), store.size
    yield "store_writable", (), store.problem is None
    yield "store_failures_total", (), store.failures
    yield "partition_refits_total", (), status.partition_refits
    yield "partition_refit_failures_total", (), status.partition_failures
    for receiver in status.receivers:
        name = (receiver.name,)
        yield "outbox_waiting", name, receiver.waiting
        yield "outbox_oldest_timestamp_seconds", name, receiver.oldest_waiting
        yield "deliveries_total", name, receiver.delivered
        yield "delivery_failures_total", name, receiver.failures


def _alerts(status: Status) -> Iterator[_Row]:
    firing: Counter[tuple[str, ...]] = Counter()
    shelved: Counter[tuple[str, ...]] = Counter()
    if len(status.groups) > 1:
        firing["silent", EVERY_GROUP, ""] = 0
    for group in status.groups:
        shelved[group.name,] = 0
        firing.update({(kind, group.name, ""): 0 for kind in _GROUP_KINDS})
        for unit in group.units:
            firing.update({(kind, group.name, unit.name): 0 for kind in _UNIT_KINDS})
    for alert in status.alerts:
        notice = alert.notice
        firing[notice.kind, notice.group, notice.unit or ""] += not alert.shelved
        shelved[notice.group,] += alert.shelved
    yield from (("alerts_firing", labels, count) for labels, count in firing.items())
    yield from (("alerts_shelved", labels, count) for labels, count in shelved.items())


def _group(group: GroupStatus) -> Iterator[_Row]:
    yield "analysis_failures_total", (group.name,), group.failures
    for unit in (None, *(it.name for it in group.units)):
        yield (
            "standing_changes",
            (group.name, unit or ""),
            sum(it.unit == unit for it in group.standing),
        )
    for tag in (*group.units[0].sensors, *group.units[0].conditions):
        yield "sensor_info", (group.name, tag.name, tag.label, tag.unit), 1
    for model in group.wear:
        labels = (group.name, model.indicator)
        for cluster, growth in enumerate(model.growth):
            yield "wear_growth_per_second", (*labels, str(cluster)), growth
        yield "wear_refits_total", labels, model.refits
        yield "wear_refit_failures_total", labels, model.failures
        yield "wear_last_refit_timestamp_seconds", labels, model.last_refit


def _unit(unit: UnitStatus) -> Iterator[_Row]:
    name = unit.name
    for state in _STATES:
        yield "unit_state", (name, state), state == unit.state
    yield "learning_progress_ratio", (name,), unit.progress
    yield "last_seen_timestamp_seconds", (name,), unit.last_seen
    yield "last_reading_timestamp_seconds", (name,), unit.clock
    yield "readings_total", (name,), unit.readings
    yield "late_readings_total", (name,), unit.late
    for against, score in unit.scores.items():
        yield "drift_score", (name, against), score
    for figure in unit.dissimilarities:
        yield "dissimilarity", (name, figure.against, figure.window, "pooled"), figure.pooled
        yield "dissimilarity", (name, figure.against, figure.window, "separate"), figure.separate
    for tag in (*unit.sensors, *unit.conditions):
        yield "sensor_value", (name, tag.name), tag.value
        yield "sensor_expected", (name, tag.name), tag.expected
        yield "sensor_normal", (name, tag.name, "low"), tag.low
        yield "sensor_normal", (name, tag.name, "high"), tag.high


def _wear(unit: UnitStatus) -> Iterator[_Row]:
    for wear in unit.wear:
        labels = (unit.name, wear.indicator)
        yield "wear_level", labels, wear.level
        yield "wear_limit", labels, wear.limit
        yield "wear_clean_level", labels, wear.clean
        yield "wear_cluster", labels, wear.cluster
        yield "last_cleaning_timestamp_seconds", labels, wear.last_cleaning
        if wear.life:
            for bound, seconds in vars(wear.life).items():
                yield "remaining_life_seconds", (*labels, bound), seconds
