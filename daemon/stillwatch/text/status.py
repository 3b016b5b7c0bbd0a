"""The status in a process engineer's words."""

from collections import Counter
from collections.abc import Sequence
from datetime import tzinfo
from typing import NamedTuple

from stillwatch.model.formatting import counted, number
from stillwatch.model.status import Status, UnitStatus, WearStatus
from stillwatch.model.times import duration_words, plant_time

STALE_SECONDS = 60
_FAR = 5 * 365 * 86_400

STATES = {
    "waiting": "Waiting for data",
    "learning": "Learning",
    "watching": "Watching",
    "stopped": "Stopped",
    "settling": "Settling after a stop",
    "paused": "Paused",
    "silent": "No data",
    "rebuilding": "Rebuilding its models",
}
KINDS = {
    "drift": "changed",
    "shared_cause": "common cause upstream",
    "twins_differ": "twins moved apart",
    "operating_point": "outside the learned conditions",
    "sensor": "sensor fault",
    "silent": "no data",
    "wear": "cleaning due",
}
NOT_REBUILT = (
    "Its models cannot be rebuilt, so it is not being watched. Its readings are stored, and are "
    "analysed once a rebuild succeeds. The log says why."
)


class Message(NamedTuple):
    tone: str
    title: str
    text: str


def states(units: Sequence[UnitStatus]) -> str:
    """Such as ``Watching``, or ``1 watching, 1 stopped``."""
    tally = Counter(STATES[unit.state] for unit in units)
    if len(tally) == 1:
        return next(iter(tally))
    return ", ".join(f"{count:,} {words.lower()}" for words, count in tally.most_common())


def calm(units: Sequence[UnitStatus]) -> Message:
    """The headline while no alert needs attention. It claims no more than is being watched."""
    present = {unit.state for unit in units}
    if present == {"watching"}:
        who = " and ".join(unit.label for unit in units)
        who = who if len(units) <= 2 else f"All {len(units):,} units"
        return Message(
            "", "No alerts", f"{who} {'is' if len(units) == 1 else 'are'} being watched."
        )
    if present == {"waiting"}:
        text = "No reading has arrived yet. Data health, below, shows what the broker has sent."
        return Message("", "Waiting for data", text)
    if present == {"learning"}:
        return Message(
            "",
            f"Learning what is normal: {int(100 * min(unit.progress for unit in units))}%",
            "Drift alerts begin when learning ends. Faulty sensors and lost data alert already.",
        )
    return Message("", "No alerts", f"{states(units)}.")


def problems(status: Status, healthy: bool, now: float) -> list[Message]:
    """What keeps the daemon itself from doing its job."""
    found = []
    if not healthy or now - status.time > STALE_SECONDS:
        age = duration_words(max(0, now - status.time))
        text = f"This page shows what was known {age} ago. Look at the daemon's log."
        found.append(Message("critical", "The daemon is not keeping up", text))
    if not status.broker.subscribed:
        if detail := status.broker.detail:
            found.append(Message("critical", "No readings from the broker", detail))
        else:
            found.append(Message("", "Connecting to the broker", status.broker.url))
    if status.store.problem:
        found.append(Message("critical", "Readings cannot be stored", status.store.problem))
    for receiver in status.receivers:
        if receiver.problem and receiver.waiting:
            text = f"{counted(receiver.waiting, 'notification')} waiting: {receiver.problem}"
            found.append(Message("warning", f"Alerts are not reaching {receiver.name}", text))
    found += [
        Message("warning", "Some data cannot be read", it) for it in status.source_problems[:5]
    ]
    failing = [(group.name, group.problem) for group in status.groups if group.problem]
    found += [
        Message("critical", f"The analysis of {name} has failed", it) for name, it in failing[:5]
    ]
    if status.config_problem:
        title = "The new config was refused, and the old one is still running"
        found.append(Message("warning", title, status.config_problem))
    return found


def skipped_samples(analysis: str, count: int, start: float, end: float, zone: tzinfo) -> str:
    span = f"between {plant_time(start, zone)} and {plant_time(end, zone)}"
    return f"The analysis of {analysis} could not take {counted(count, 'sample')} {span}."


def forecast(wear: WearStatus) -> str:
    if not (life := wear.life):
        why = wear.note or "too little history"
        return f"No cleaning forecast: {why[0].lower()}{why[1:]}"
    if life.p50 <= 0:
        return "At the limit: cleaning is due now"
    likely = f"about {_time_left(life.p50)}" if life.p50 < _FAR else _time_left(life.p50)
    soon, late = _time_left(life.p05), _time_left(life.p95)
    soon = soon.removesuffix(late[late.rindex(" ") :])  # 9 to 17 days
    return f"Cleaning due in {likely} of running ({soon} to {late})"


def reading(value: float | None, low: float | None, high: float | None) -> str:
    """With enough digits to tell values within the normal range apart.

    >>> reading(101325.26, 101325.0, 101326.0), reading(94.61234, None, None)
    ('101,325.26', '94.61')
    """
    if value is None or low is None or high is None or not 1e-9 < high - low < 1e12:
        return number(value)
    exponent = int(f"{high - low:e}".partition("e")[2])
    return f"{value:,.{max(0, 2 - exponent)}f}"


def _time_left(seconds: float) -> str:
    return duration_words(max(0, seconds)) if seconds < _FAR else "over 5 years"
