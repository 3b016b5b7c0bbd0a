"""Gives a new detector the reference and the changes of the facts, for any settings."""

from collections.abc import Sequence
from copy import deepcopy

from stillwatch_engine.drift import failures
from stillwatch_engine.drift.changes import Outcome
from stillwatch_engine.drift.detector import Detector
from stillwatch_engine.drift.reference import Reference
from stillwatch_engine.drift.symptoms import SCATTERS
from stillwatch_engine.facts import Change, Facts, Symptom
from stillwatch_engine.findings import Finding
from stillwatch_engine.settings import Settings


def begin(detector: Detector, facts: Facts, firing: Sequence[tuple[Finding, float]]) -> Reference:
    """``firing`` are the alerts that people know of, and when each began.

    Returns the reference, which has yet to be given its samples.
    """
    settings, now = detector.settings, round(facts.analysed / detector.settings.period)
    reference = detector.reference = Reference.create(settings, facts.stretches)
    reference.marks = list(facts.marks)
    reference.admitted, reference.seen = facts.growth.admitted, facts.growth.seen
    changes, known = list(facts.changes), {it.id for it in facts.changes}
    for finding, started in firing:  # such as those from a store that kept no changes
        if finding.change and finding.change not in known and started <= facts.analysed:
            changes.append(_adopted(settings, finding, now))
    detector.changes.open = fitting(settings, changes)
    detector.index = now - 1
    detector.conclude(Outcome())
    return reference


def resume(detector: Detector, facts: Facts) -> None:
    """The stages have been through the readings that the facts cover."""
    detector.fitted = facts.growth.fitted or detector.fitted
    detector.restarted[: len(facts.growth.restarted)] = facts.growth.restarted
    for excursions in detector.stages.excursions, detector.stages.outside:
        excursions.streaks.clip(0, out=excursions.streaks)  # what is still out is news again
    if detector.reference.finish(detector.settings):  # as `learn` has been shortened
        detector.request_fit()


def reconcile(
    detector: Detector, facts: Facts, firing: Sequence[Finding], told_until: float
) -> None:
    """Give each firing change the id of the alert that people know it by, or else a new one."""
    settings, changes, outcome = detector.settings, detector.changes, Outcome()
    for unit, sensor in facts.unwatched:  # it was not listened to, so its silence is no fault
        detector.stages.validator.memory[
            settings.units.index(unit), settings.sensors.index(sensor)
        ] = 0
    failures.review_sensors(
        changes, detector.stages.validator, detector.model, detector.index, outcome
    )
    detector.conclude(outcome)
    told, found = {it.change for it in firing}, {it.id for it in changes.open}
    unmatched = [it for it in firing if it.change and it.change not in found]
    for change in (it for it in changes.open if it.state == "firing" and it.id not in told):
        tags = {it.tag for it in change.symptoms}
        same = [
            it
            for it in unmatched
            if (it.kind, it.unit) == (change.kind, change.unit)
            and tags & {each.sensor for each in it.evidence}
        ]
        if same:
            unmatched.remove(same[0])
            change.id = str(same[0].change)
        else:
            changes.name(change, (change.id, told_until))


def fitting(settings: Settings, changes: Sequence[Change]) -> list[Change]:
    """Copies, without what the settings have no place for."""
    copies = deepcopy(list(changes))
    for change in copies:
        change.symptoms = [it for it in change.symptoms if _fits(settings, change, it)]
    return [it for it in copies if it.symptoms]


def _fits(settings: Settings, change: Change, it: Symptom) -> bool:
    tags = settings.conditions if change.kind == "operating_point" else settings.sensors
    needs_twin = it.against_twin or change.unit is None
    return (
        it.unit in settings.units and it.tag in tags and (len(settings.units) > 1 or not needs_twin)
    )


def _adopted(settings: Settings, finding: Finding, now: int) -> Change:
    """A change for an alert of which only the evidence is known."""
    units = (
        [finding.unit]
        if finding.unit
        else settings.units[: 1 if finding.kind == "twins_differ" else None]
    )
    found = []
    for it in finding.evidence:
        observed, expected = it.observed or 0.0, it.expected or 0.0
        size = observed / (expected or 1) if it.pattern in SCATTERS else observed - expected
        for unit in units:
            found.append(
                Symptom(
                    unit,
                    it.sensor,
                    it.pattern,
                    round(it.since / settings.period),
                    observed,
                    expected,
                    size,
                    size,
                    episode=it.episode,
                )
            )
            found[-1].against_twin = (
                finding.kind in ("drift", "twins_differ") and len(settings.units) > 1
            )
    return Change(
        str(finding.change),
        finding.kind,
        finding.unit,
        found,
        now,
        now,
        now,
        twin_absent=finding.twin_absent,
    )
