"""Stage 6: from excursions to changes, and the life of each.

========  ======================================================  =============================
state     when                                                    then
========  ======================================================  =============================
(none)    an excursion begins that no change explains             pending
pending   see `probation`                                         firing, accepted, or gone
firing    an excursion moves together with it                     it gains a symptom
firing    all its symptoms are back                               gone
firing    it has not grown for ``standing_after``                 standing
standing  an excursion takes it further                           a new change, which takes it
                                                                  in when that settles
standing  it is back, or has long been within the normal range    gone
========  ======================================================  =============================
"""

from dataclasses import dataclass, replace

import numpy as np

from stillwatch_engine.arrays import Bools, some
from stillwatch_engine.drift import isolation, probation, symptoms
from stillwatch_engine.drift.changes import ACUTE, DRIFTS, Changes, Outcome
from stillwatch_engine.drift.isolation import Excursion, Hypothesis
from stillwatch_engine.drift.moment import Moment
from stillwatch_engine.drift.reference import Reference
from stillwatch_engine.drift.stages import LEVEL, SCATTER, STEP, on_delay
from stillwatch_engine.drift.symptoms import SCATTERS, SHIFTS
from stillwatch_engine.drift.tuning import TUNING, page_rows, rows
from stillwatch_engine.facts import Change, Symptom
from stillwatch_engine.findings import SETTLED, Ending

REPLACED = "replaced by a drift alert that names the unit"


@dataclass
class Review:
    changes: Changes
    reference: Reference
    now: Moment
    outcome: Outcome

    def follow(self, change: Change) -> None:
        """Measure a change again, over as many readings as suit its age."""
        now, settings = self.now, self.now.settings
        age, delay = now.index - change.fired, rows(settings, TUNING.off_delay, 3)
        page = page_rows(settings)
        pause = min(max(age // 4, 4), max(page // (12 if change.state in ACUTE else 4), 2))
        back = self._measure(change, min(age // 4, rows(settings, TUNING.off_delay)), grows=True)
        if change.state in ACUTE and change.back is not None:
            pause = min(pause, max(delay // 3, 1))
            if now.index - change.back >= delay:
                self._end(change, change.symptoms)
        elif change.kind == "twins_differ" and change.state in ACUTE and self._decide(change):
            return
        elif self.changes.may_settle(change, now.index) and self._is_well_seen(change):
            gone = [it for it in change.symptoms if it in back or symptoms.has_arrived(now, it)]
            self._end(change, gone)
            if change.symptoms:
                self.settle(change, SETTLED)
        elif (
            change.back is not None and (now.index - change.back) * settings.period >= TUNING.faded
        ):
            self._end(change, change.symptoms)
        change.due = now.index + pause
        if change.state == "pending" and change in self.changes.open:
            self._try(change)

    def settle(self, change: Change, reason: str) -> None:
        now = self.now
        if change.kind == "drift" and change.unit and now.live.sum() > 1:
            named = {
                it.tag
                for other, it, _, _ in self.changes.each()
                if other.state in ACUTE or it.pattern not in SHIFTS
            }
            change.symptoms += symptoms.unnamed_shifts(now, change.unit, named)
        if change.kind == "twins_differ":  # it is taken off the readings of the likelier one
            change.symptoms = self._likelier(change)[1]
        shifts = [it for it in change.symptoms if it.pattern in SHIFTS and not it.offset]
        for it in shifts:
            symptoms.settle(now, it, alone=change.kind != "shared_cause")
        if change.kind == "shared_cause":  # the gap between the twins stays as it is
            for it in shifts:
                it.offset = float(np.mean([other.size for other in shifts if other.tag == it.tag]))
        for it in shifts if change.kind == "twins_differ" else ():
            symptoms.as_gap(now, it)
        self.changes.stand(change, now.index, self.outcome, reason)

    def take(self, began: Bools) -> None:
        """Make what it can of new excursions [families, P, S]."""
        now, settings, blamed = self.now, self.now.settings, self.changes.blamed()
        if (excursion := isolation.strongest(now, began, blamed)) is None:
            return
        hypothesis = isolation.isolate(now, excursion, blamed)
        names = [settings.units[unit] for unit in hypothesis.units]
        if hypothesis.kind == "shared_cause":
            own = replace(excursion, series=replace(excursion.series, panel=hypothesis.units[0]))
            found = [symptoms.found(now, own, unit) for unit in hypothesis.units]
        else:
            excursion = isolation.plainest(now, excursion, hypothesis.units[0], blamed)
            found = [symptoms.found(now, excursion, hypothesis.units[0])]
        lead = found[0]
        if symptoms.is_slight(now, lead, step=excursion.family == STEP):
            self.outcome.look_again = True
            return

        # It may be the repair of another change, or what that does to the other sensors.
        related = [
            it for it in self.changes.open if it.kind in DRIFTS and it.unit in (None, *names)
        ]
        for change in related:
            self._measure(change, min(now.index - lead.since + 1, 2 * lead.horizon), grows=False)
        if self.outcome.restart:
            return
        sharp = lead.horizon <= TUNING.abrupt and lead.pattern in SHIFTS
        sharp &= now.index - lead.since <= on_delay(settings) + 3 * lead.horizon
        abrupt = sharp and excursion.family == STEP
        for change in related:
            if hypothesis.kind == "shared_cause" != change.kind:
                continue
            for old in (it for it in change.symptoms if it.tag == lead.tag and it.unit in names):
                new = next((it for it in found if it.unit == old.unit), None) or symptoms.of_twin(
                    lead, old.unit
                )
                if not self._is_further(change, old, new, excursion if abrupt else None):
                    return
        for change, it, _, _ in self.changes.each():
            rival = change.kind == hypothesis.kind == "drift" and change.state in ACUTE
            if rival and it.against_twin and it.tag == lead.tag and it.unit != lead.unit:
                it.against_twin, it.before = False, 0.0  # that twin is no yardstick any more
        if not self._joins(related, hypothesis, found, abrupt):
            about = lead.unit if hypothesis.kind == "drift" else None
            change = self.changes.begin(hypothesis.kind, about, found, now.index)
            change.twin_absent = hypothesis.twin_absent
            lead.bias = lead.size if sharp and about else 0.0
            self._try(change)

    def _try(self, change: Change) -> None:
        """Put a new change on probation, or see how a pending one has done."""
        now, changes, lead = self.now, self.changes, change.symptoms[0]
        older = [
            it
            for other, it, _, _ in changes.each()
            if other is not change
            and it.pattern in SHIFTS
            and (it.unit == lead.unit or change.unit is None)
        ]
        level = sum(it.offset for it in older if (it.unit, it.tag) == (lead.unit, lead.tag))
        levels = self.reference.accepted_levels(now.settings, lead.unit, lead.tag)
        ruling = probation.decide(now, change, older, [it - level for it in levels if it != level])
        change.state = "firing" if ruling == "fire" else "pending"
        if ruling == "wait":
            change.due = min(change.due, now.index + 4)
        elif ruling == "faded":  # it stays in the reference, as a part of the tail
            changes.open.remove(change)
            self.outcome.look_again = True
        elif ruling == "repair":
            self._end(change, change.symptoms)
        elif ruling != "fire":
            self.settle(change, "")
            change.state = "accepted"
            for it in (it for it in change.symptoms if it.tag == lead.tag):
                it.offset = it.peak = ruling

    def _is_well_seen(self, change: Change) -> bool:
        """Whether there are readings enough to settle on, which a stop may have cut short."""
        now, settings = self.now, self.now.settings
        running = all(now.live[settings.units.index(it.unit)] for it in change.symptoms)
        panel = symptoms.series_of(now, change.symptoms[0])[0].panel
        held = some(~np.isnan(now.recent.residuals[panel]), axis=0)
        held &= now.recent.index >= change.moved
        overdue = (now.index - change.moved) * settings.period > 2 * (settings.standing_after or 0)
        enough = min(TUNING.memory, page_rows(settings)) // 4
        return bool(held.sum() >= enough or (running and overdue))

    def _measure(self, change: Change, count: int, *, grows: bool) -> list[Symptom]:
        """Returns the symptoms that are back. Those of a standing change end once undone."""
        now, back = self.now, []
        for it in change.symptoms:
            window, pattern, size = max(count, 2 * it.horizon * grows, 1), it.pattern, it.size
            seen = symptoms.measure(now, it, window)
            if seen and change.kind == "twins_differ":
                symptoms.as_gap(now, it)
            if seen and symptoms.is_back(now, it, window):
                back.append(it)
            if seen and change.state in ACUTE:
                it.episode += it is change.symptoms[0] and pattern != it.pattern
                if grows and symptoms.has_grown(now, it, window):
                    it.peak, change.moved = it.size, now.index
                elif not grows and symptoms.has_stepped_back(now, it, size, window):
                    change.moved = now.index  # its other symptoms will follow, and may overshoot
        change.back = (change.back or now.index) if len(back) == len(change.symptoms) else None
        if change.state not in ACUTE:
            self._end(
                change,
                [
                    it
                    for it in back
                    if it.pattern in SCATTERS or it.size / it.offset < TUNING.undone
                ],
            )
        elif change.back == now.index:
            change.due = min(change.due, now.index + rows(now.settings, TUNING.off_delay, 3))
        return back

    def _end(self, change: Change, gone: list[Symptom]) -> None:
        self.outcome.disturbed |= {it.unit for it in gone}
        self.changes.drop(change, gone, self.now.index, self.outcome)

    def _is_further(
        self, change: Change, old: Symptom, new: Symptom, abrupt: Excursion | None
    ) -> bool:
        """Whether an excursion of a sensor that a change names is another change."""
        now, shift = self.now, new.pattern in SHIFTS and old.pattern in SHIFTS
        if old.offset:
            if not (shift and -TUNING.regrown < new.size / old.offset < 0):
                return True
            if (old.offset + new.size) / old.peak < TUNING.undone:
                self._end(change, [old])
            elif change.state == "accepted":  # a level between two normal ones is neither
                return True
            else:  # it has shrunk
                self.outcome.marks += self.changes.marks(change, old, now.index, over=True)
                old.bias *= 1 + new.size / old.offset
                old.size = old.offset = old.offset + new.size
                old.since, change.settled = min(old.since, now.index), now.index
                self.outcome.restart.add(old.unit)
            return False
        calm = new.since > max(old.stirred, change.moved) + rows(now.settings, TUNING.together, 3)
        old.stirred = now.index
        if abrupt and calm and (not shift or not -2 < new.size / (old.peak or np.inf) < 0):
            scatter = now.step(abrupt.series, TUNING.horizons[2]).scatter_before
            if abs(new.size) > TUNING.distinct * max(
                scatter, old.observed * (old.pattern in SCATTERS)
            ):
                return True
        return False

    def _joins(
        self, related: list[Change], hypothesis: Hypothesis, found: list[Symptom], abrupt: bool
    ) -> bool:
        """Add the symptoms to a change that they belong to, if there is one.

        A sharp onset must lie near one of its own. What comes gradually may follow within a day.
        """
        lead, settings = found[0], self.now.settings
        for change in (it for it in reversed(related) if it.state in ACUTE):
            first = change.symptoms[0]
            sharp = abrupt or (lead.pattern in SCATTERS and first.pattern in SHIFTS)
            reach = rows(settings, TUNING.together if sharp else TUNING.following, 3)
            if any((it.tag, it.unit) == (lead.tag, lead.unit) for it in change.symptoms):
                continue
            if change.back is not None and abs(lead.since - change.back) <= rows(
                settings, TUNING.together, 3
            ):
                return True  # part of the repair
            unclear = change.kind == "twins_differ" and hypothesis.kind != "twins_differ"
            echo = lead.since <= change.moved + rows(settings, TUNING.together, 3)
            if change.back is None and not unclear and lead.since <= change.moved + reach:
                if hypothesis.kind == "twins_differ" and change.unit not in (None, lead.unit):
                    change.symptoms.append(symptoms.of_twin(lead, str(change.unit)))
                elif hypothesis.kind in (change.kind, "twins_differ") or (
                    change.kind == "shared_cause" and echo
                ):
                    change.symptoms += found
                    if change.kind == "twins_differ":
                        symptoms.as_gap(self.now, lead)
                else:
                    continue
                return True
        return False

    def _likelier(self, change: Change) -> tuple[float, list[Symptom]]:
        """The log odds on the twin that is likelier to have moved, and the symptoms as its own."""
        now, lead, units = self.now, change.symptoms[0], self.now.settings.units
        series, unit = symptoms.series_of(now, lead)[0], units.index(lead.unit)
        twin = next(iter(now.running_twins(unit)), unit)
        excursion = Excursion(series, SCATTER if lead.pattern in SCATTERS else LEVEL, chart=1)
        nobody, age = np.zeros_like(self.changes.blamed()), now.index - lead.since
        odds = isolation.log_odds(now, excursion, (unit, twin), nobody, age)
        moved = units[unit if odds >= 0 else twin]
        return abs(odds), [
            it if it.unit == moved else symptoms.of_twin(it, moved) for it in change.symptoms
        ]

    def _decide(self, change: Change) -> bool:
        """Which twin it was may have become clear."""
        now, (odds, found) = self.now, self._likelier(change)
        # Each further look is a chance to be wrong, but the last has its time fixed beforehand.
        looks = (now.index - change.fired) / TUNING.fresh_look
        if odds < TUNING.sure + np.log1p(looks * (not self.changes.may_settle(change, now.index))):
            return False
        if change.state == "firing":
            self.outcome.endings.append(Ending(self.changes.finding(change), REPLACED))
        self.changes.open.remove(change)
        for it in found:
            symptoms.measure(now, it, 2 * it.horizon)
        moved = found[0].unit
        related = [it for it in self.changes.open if (it.kind, it.unit) == ("drift", moved)]
        hypothesis = Hypothesis("drift", (now.settings.units.index(moved),))
        if change.confirmed or not self._joins(related, hypothesis, found, abrupt=False):
            drift = self.changes.begin("drift", moved, found, now.index)
            drift.confirmed = change.confirmed
            if change.state == "pending":
                self._try(drift)
        return True
