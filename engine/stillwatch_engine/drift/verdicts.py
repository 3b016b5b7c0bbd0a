"""What operators say of a change, or of a stretch of time."""

from dataclasses import replace

import numpy as np

from stillwatch_engine.drift.changes import ACUTE, DRIFTS, Outcome
from stillwatch_engine.drift.detector import Detector
from stillwatch_engine.drift.review import Review
from stillwatch_engine.drift.tuning import TUNING
from stillwatch_engine.errors import Refusal
from stillwatch_engine.facts import Change, Mark, ReferenceSamples
from stillwatch_engine.sampling.observations import Observations

ACCEPTED = "it was accepted as normal"


def accept(
    detector: Detector, change: Change, history: Observations | None
) -> list[ReferenceSamples]:
    """The unit is judged around it from now on, and the same again will be no news."""
    if change.state == "accepted":
        raise Refusal("it has been accepted already")
    outcome, now = Outcome(), detector.moment()
    if change.state in ACUTE and now and change.kind in DRIFTS:
        Review(detector.changes, detector.reference, now, outcome).settle(change, ACCEPTED)
    change.state, change.confirmed = "accepted", False
    detector.conclude(outcome)
    if change.kind == "operating_point":  # no sensor is named, and the whole time is normal
        first, last = change.symptoms[0].since, detector.index
        units = [change.symptoms[0].unit]
        return mark(
            detector,
            [Mark(it, None, first, last, "accepted", True, change=change.id) for it in units],
            history,
        )
    return mark(detector, [], history)


def withdraw(detector: Detector, change_id: str) -> None:
    """Take back an acceptance. A change that is still there stands again."""
    change, marks = detector.changes.find(change_id), detector.reference.marks
    its = [it for it in marks if it.change == change_id and it.source == "accepted"]
    if not its and (change is None or change.state != "accepted"):
        raise Refusal("it has not been accepted")
    if change:
        change.state = "standing"
    # The time is kept out again, as its alert had done.
    detector.reference.marks = [it for it in marks if it not in its]
    detector.conclude(
        Outcome(marks=[replace(it, source="alert", normal=False) for it in its if it.sensor])
    )
    detector.request_fit()


def confirm(detector: Detector, change: Change) -> Change:
    """It keeps firing until the unit is back. One that had settled fires again, under a new id."""
    if change.state in ACUTE:
        change.confirmed = True
        return change
    changes, outcome = detector.changes, Outcome()
    changes.open.remove(change)
    for it in change.symptoms:
        outcome.restart |= {it.unit} if it.offset else set()
        it.offset = 0.0
    again = changes.begin(change.kind, change.unit, change.symptoms, detector.index)
    again.confirmed, again.twin_absent = True, change.twin_absent
    detector.conclude(outcome)
    return again


def mark(
    detector: Detector, marks: list[Mark], history: Observations | None
) -> list[ReferenceSamples]:
    """Put times into the reference or take them out. ``history`` has the rows that are to count."""
    settings, reference = detector.settings, detector.reference
    for it in marks:
        if not reference.stretches[settings.units.index(it.unit)].done.any():
            raise Refusal(
                "it is still learning; to learn from stored readings, use rebaseline --from"
            )
        if not it.normal and it.last < min(reference.pages.kept) * reference.pages.rows:
            raise Refusal("that time lies before all that its reference holds")
    accepted = {it.change for it in marks if it.source == "accepted"}
    if any(it.source == "accepted" and it.change in accepted for it in reference.marks):
        raise Refusal("it has been accepted already")
    reference.marks = [it for it in reference.marks if it.change not in accepted] + marks
    for it in (it for it in marks if not it.normal):
        left = reference.training(settings, []).counts[settings.units.index(it.unit)]
        if left.any(axis=0).sum() < max(
            min(settings.learn, TUNING.first_rows) // 10, TUNING.fewest_readings
        ):
            del reference.marks[-len(marks) :]
            raise Refusal("that would leave too little of its reference; use rebaseline instead")
    learned = [] if history is None else reference.add(settings, history)
    detector.request_fit()
    return learned


def unmark(detector: Detector, unit: str) -> Mark:
    """Take back the last time that was added or excluded."""
    marks = detector.reference.marks
    told = [
        at for at, it in enumerate(marks) if it.unit == unit and it.source in ("added", "excluded")
    ]
    if not told:
        raise Refusal("no time has been added to its reference or excluded from it")
    undone = marks.pop(told[-1])
    detector.request_fit()
    return undone


def rebaseline(
    detector: Detector, unit: int, sensor: int | None, history: Observations | None
) -> list[ReferenceSamples]:
    """Accept a new normal for a unit or a sensor, from the coming rows or from ``history``."""
    chosen = np.full(len(detector.settings.sensors), sensor is None)
    chosen[sensor or 0] = True
    learned = detector.reference.relearn(detector.settings, unit, chosen, history, detector.index)
    detector.forget(unit, chosen)
    detector.request_fit()
    return learned


def undo_rebaseline(detector: Detector, unit: int) -> None:
    if (changed := detector.reference.unlearn(detector.settings, unit, detector.index)) is None:
        raise Refusal("it has no rebaseline to undo")
    detector.forget(unit, changed)
    detector.request_fit()
