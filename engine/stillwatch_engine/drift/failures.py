"""The changes that need no chart: a sensor that has failed, and a new operating point."""

import numpy as np

from stillwatch_engine.arrays import Bools
from stillwatch_engine.drift.changes import ACUTE, DRIFTS, Changes, Outcome
from stillwatch_engine.drift.fit import Model
from stillwatch_engine.drift.moment import Moment
from stillwatch_engine.drift.tuning import TUNING, page_rows, rows
from stillwatch_engine.drift.validation import FINE, PATCHY, STUCK, Validator
from stillwatch_engine.facts import Change, Symptom
from stillwatch_engine.findings import SETTLED

LEARNING = "the new operating point is being learned"
FAILED = "the sensor has failed"


def review_sensors(
    changes: Changes, validator: Validator, model: Model | None, now: int, outcome: Outcome
) -> None:
    """Bring the changes of kind ``sensor`` into line with what validation sees."""
    settings, troubles = changes.settings, validator.sensors["trouble"].copy()
    for change, it, unit, sensor in list(changes.each()):
        if change.kind == "sensor":
            if troubles[unit, sensor] == FINE:
                changes.drop(change, [it], now, outcome)
            troubles[unit, sensor] = FINE
    for unit, sensor in np.argwhere(troubles != FINE).tolist():
        name, memory = settings.units[unit], validator.sensors[unit, sensor]
        found = Symptom(name, settings.sensors[sensor], "missing", validator.onset(unit, sensor))
        if memory["trouble"] == STUCK:
            found.pattern, found.observed = "stuck", float(memory["last"])
        elif memory["trouble"] == PATCHY and model:
            found.observed = 1 - float(memory["lost"])
            found.expected = float(model.profile.share[unit, sensor])
        for change, it, *place in list(changes.each()):
            if (
                change.kind in DRIFTS
                and place == [unit, sensor]
                and change.state in ACUTE
                and it.since >= found.since - 2
            ):
                changes.drop(change, [it], now, outcome, FAILED)
        reach = found.since - rows(settings, TUNING.together, 3)
        earlier = [
            it
            for it in changes.open
            if (it.kind, it.unit, it.state) == ("sensor", name, "firing") and it.fired >= reach
        ]
        if earlier:
            earlier[-1].symptoms.append(found)
        else:
            changes.begin("sensor", name, [found], now)


def follow_sensor(changes: Changes, change: Change, now: int, outcome: Outcome) -> None:
    if changes.may_settle(change, now):
        changes.stand(change, now, outcome, SETTLED)
    change.due = now + max(page_rows(changes.settings) // 24, 1)


def new_operating_point(changes: Changes, now: Moment, left: Bools) -> None:
    """``left`` [U, C] have just left their range."""
    settings = changes.settings
    for unit, condition in np.argwhere(left).tolist():
        name, since = (
            settings.units[unit],
            now.index + 1 - rows(settings, TUNING.operating_delay, 2),
        )
        found = Symptom(name, settings.conditions[condition], "high", since)
        _measure(now, found)
        found.peak = found.observed
        earlier = [
            it
            for it in changes.open
            if (it.kind, it.unit) == ("operating_point", name)
            and now.index - it.fired <= rows(settings, TUNING.following)
            and it.state != "standing"
        ]
        if earlier:
            earlier[-1].symptoms.append(found)
        else:
            changes.begin("operating_point", name, [found], now.index)


def follow_operating_point(changes: Changes, change: Change, now: Moment, outcome: Outcome) -> None:
    """A growing reference says it once, and is then quiet about it until it has been learned."""
    settings, age = changes.settings, now.index - change.fired
    outside = [_measure(now, it) for it in change.symptoms]
    change.due = now.index + max(page_rows(settings) // (96 if change.state == "firing" else 6), 1)
    if not settings.growing:
        if not any(outside):
            changes.drop(change, change.symptoms, now.index, outcome)
        elif changes.may_settle(change, now.index):
            changes.stand(change, now.index, outcome, SETTLED)
    elif change.state == "firing":
        if (
            any(outside)
            and age >= rows(settings, TUNING.operating_alert, 3)
            and not change.confirmed
        ):
            changes.stand(change, now.index, outcome, LEARNING)
            change.state = "accepted"
        elif not any(outside):
            change.state = "accepted"
    elif (not any(outside) and age * settings.period > TUNING.refit_every + TUNING.faded) or all(
        _beyond(now, it, it.peak) <= 0 for it in change.symptoms
    ):
        changes.drop(change, change.symptoms, now.index, outcome)


def _measure(now: Moment, it: Symptom) -> bool:
    """Returns whether it is outside its range. One that is not known stays as it was."""
    unit, condition = now.settings.units.index(it.unit), now.settings.conditions.index(it.tag)
    value = float(now.conditions[unit, condition])
    if np.isnan(value) or not now.live[unit]:
        return True
    low, high = now.model.profile.known_range[:, condition].tolist()
    if outside := _beyond(now, it, value) > TUNING.operating_margin * TUNING.release:
        it.pattern, it.observed = "high" if value > high else "low", value
        it.expected = high if value > high else low
    return outside


def _beyond(now: Moment, it: Symptom, value: float) -> float:
    values = np.full((1, len(now.settings.conditions), 1), value)
    return float(now.model.profile.beyond(values)[0, now.settings.conditions.index(it.tag), 0])
