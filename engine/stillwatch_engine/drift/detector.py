"""The drift detector of one group of twins: it takes rows through the stages, and keeps the model.

What it finds depends only on the rows and commands that it is given, and never on their batches.
"""

from copy import deepcopy
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from stillwatch_engine.arrays import Bools, Floats, Ints
from stillwatch_engine.drift import failures, panels
from stillwatch_engine.drift.changes import ACUTE, Changes, Outcome
from stillwatch_engine.drift.fit import Fit, Model
from stillwatch_engine.drift.inputs import NEVER
from stillwatch_engine.drift.moment import Moment, Recent
from stillwatch_engine.drift.reference import Reference
from stillwatch_engine.drift.relations import Weights
from stillwatch_engine.drift.review import Review
from stillwatch_engine.drift.stages import Judged, Known, Stages
from stillwatch_engine.drift.tuning import TUNING, page_rows, rows
from stillwatch_engine.facts import Growth, ReferenceSamples
from stillwatch_engine.findings import Finding, Verdict
from stillwatch_engine.sampling.observations import Observations
from stillwatch_engine.settings import Settings

CELLS = 16_384  # readings at a time, so that the work stays in the processor's cache


@dataclass(frozen=True)
class Judgement:
    """Scores [n, U], where 1 is the control limit and NaN is unknown, and changes of findings."""

    past: Floats
    twin: Floats
    standing: Bools  # [n, U] the unit or its group has a standing change
    verdicts: list[Verdict] = field(default_factory=list)
    learned: list[ReferenceSamples] = field(default_factory=list)  # rows that may become normal

    @classmethod
    def blank(cls, shape: tuple[int, ...]) -> Self:
        return cls(np.full(shape, np.nan), np.full(shape, np.nan), np.zeros(shape, bool))

    @classmethod
    def joined(cls, parts: list[tuple[slice, "Judgement"]], shape: tuple[int, ...]) -> "Judgement":
        """Of some of the rows each. The rest have no score."""
        if parts and parts[0][1].past.shape == shape:
            return parts[0][1]
        whole = cls.blank(shape)
        for some, part in parts:
            whole.past[some], whole.twin[some] = part.past, part.twin
            whole.standing[some] = part.standing
            whole.verdicts.extend(part.verdicts)
            whole.learned.extend(part.learned)
        return whole


@dataclass
class Refit:
    """A fit that takes effect at the first row from ``due`` on."""

    job: Fit | None  # None once it has been run
    due: int
    model: Model | None = None


@dataclass
class Detector:
    settings: Settings
    reference: Reference
    changes: Changes
    stages: Stages
    recent: Recent
    known: Known
    ran: Ints  # [U] index of each unit's last running row
    restarted: Ints  # [U] index at which its charts last began afresh
    conditions: Floats  # [U, C] at that last row
    model: Model | None = None
    weights: Weights | None = None
    refit: Refit | None = None
    index: int = NEVER  # the highest so far
    fitted: int = 0  # index at which the model took effect

    @classmethod
    def create(cls, settings: Settings) -> Self:
        changes, units = Changes(settings), len(settings.units)
        state = Stages.create(settings), Recent.create(settings), changes.known()
        return cls(
            settings,
            Reference.create(settings),
            changes,
            *state,
            np.full(units, NEVER),
            np.zeros(units, np.int64),
            np.full((units, len(settings.conditions)), np.nan),
        )

    @property
    def findings(self) -> tuple[Finding, ...]:
        return self.changes.findings()

    def update(self, seen: Observations, *, learns: bool = True) -> Judgement:
        """Without ``learns`` the rows only bring the stages up to date."""
        settings, start = self.settings, 0
        judgement = Judgement.blank(seen.present.shape)
        most = size = (
            int(np.clip(CELLS // seen.sensors[:1].size, 64, TUNING.memory)) if len(seen) else 0
        )
        while start < len(seen):
            if self.refit and seen.index[start] >= self.refit.due:
                self.use_fit()
            part = self._until_due(seen[start : start + size], learns)
            before = self.stages.copy() if len(part) > 1 else self.stages
            judged = self.stages.run(settings, self.model, self.weights, self.known, part)
            news = judged.first_news() if learns else None
            if news is not None and news + 1 < len(part):
                self.stages, part = before, part[: news + 1]
                judged = self.stages.run(settings, self.model, self.weights, self.known, part)
            self._note(part, judged, judgement, slice(start, start + len(part)))
            if learns:
                self._learn(part, judged, judgement)
            self.index = max(self.index, int(part.index.max()))
            start, size = start + len(part), min(2 * size, most) if news is None else 64
        return judgement

    def request_fit(self, delay: int = 0) -> None:
        """From the reference as it is now. It takes effect so many rows after the next.

        One with a ``delay`` is the routine one, which also admits what has left the quarantine.
        """
        if delay:
            self.reference.admit(self.settings, self.index)
        marks = self.changes.open_marks(self.index)
        job = Fit(self.settings, self.reference.training(self.settings, marks))
        self.refit = Refit(job, self.index + 1 + delay if delay else NEVER)

    def run_fit(self) -> None:
        """Here and now, if one is waiting."""
        if self.refit and self.refit.job:
            self.finish_fit(self.refit.job.run())

    def finish_fit(self, model: Model | None) -> None:
        assert self.refit
        self.refit = Refit(None, self.refit.due, model)
        if self.refit.due == NEVER:  # no row can come between
            self.use_fit()

    def conclude(self, outcome: Outcome) -> None:
        """Tell the stages and the reference what has become of the changes."""
        known, units = self.changes.known(), self.settings.units
        self.reference.marks += outcome.marks
        if outcome.restart:
            self.restart(np.isin(units, list(outcome.restart)))
            self.stages.lags.disturb(np.isin(units, list(outcome.disturbed)))
        if self.model and not np.array_equal(known.trusted, self.known.trusted):
            self.weights = self.model.limits.weights(known.trusted)
        self.known = known

    def restart(self, units: Bools) -> None:
        """Forget the charts that these units have a part in."""
        chosen = panels.highest(units)
        self.stages.restart(chosen)
        self.recent.forget(chosen)
        self.restarted[units] = self.index + 1

    def forget(self, unit: int, sensors: Bools | None = None, *, only_alerts: bool = False) -> None:
        """End the changes of some sensors, or of the whole unit."""
        settings, outcome = self.settings, Outcome(restart={self.settings.units[unit]})
        whole = sensors is None or sensors.all()
        chosen = np.ones(len(settings.sensors), bool) if sensors is None else sensors
        tags = {*np.array(settings.sensors)[chosen].tolist(), *settings.conditions * bool(whole)}
        for change in [it for it in self.changes.open if it.state in ACUTE or not only_alerts]:
            gone = [
                it for it in change.symptoms if it.unit == settings.units[unit] and it.tag in tags
            ]
            if only_alerts and change.confirmed:  # it will fire again, as another alert
                if change.unit == settings.units[unit]:
                    self.changes.name(change, change.id)
            elif change.unit == settings.units[unit] or not only_alerts:
                self.changes.drop(change, gone, self.index, outcome)
        self.stages.validator.memory[unit, chosen] = 0
        self.conclude(outcome)

    def use_fit(self) -> None:
        """Let the waiting fit take effect now."""
        self.run_fit()
        if self.refit is None:
            return
        first, self.model = self.model is None, self.refit.model
        self.weights = self.model.limits.weights(self.known.trusted) if self.model else None
        self.refit, self.fitted = None, self.index + 1
        if first and self.model:
            self.stages.lags = deepcopy(self.model.lags)
        self.stages.lags.common.counts[:] = 0
        self.restart(np.ones(len(self.ran), bool))

    def rows_before_fit(self, index: Ints) -> int:
        """How many of these rows can be taken before a fit may be needed that has not been run."""
        reached = np.maximum.accumulate(index)
        if self.refit and self.refit.job and reached[-1] >= self.refit.due:
            return min(
                int((reached < self.refit.due).sum()), self.reference.rows_to_learn(self.settings)
            )
        page = page_rows(self.settings)
        same_page = int((reached // page <= self.index // page).sum())
        return min(same_page + 1, self.reference.rows_to_learn(self.settings))

    def growth(self) -> Growth:
        reference = self.reference
        return Growth(
            reference.spans(),
            reference.admitted,
            reference.seen,
            self.fitted,
            (*self.restarted.tolist(),),
        )

    def _until_due(self, seen: Observations, learns: bool) -> Observations:
        """The rows up to the next one after which something is to be done."""
        count = len(seen)
        if self.refit:
            count = max(int((np.maximum.accumulate(seen.index) < self.refit.due).sum()), 1)
        if learns:
            page = page_rows(self.settings)
            due = min([(self.index // page + 1) * page, *(it.due for it in self.changes.open)])
            count = min(count, int((np.maximum.accumulate(seen.index) < due).sum()) + 1)
            unheard = (
                np.isnan(self.model.profile.resolution)
                if self.model and not self.refit
                else np.zeros_like(self.known.offsets, bool)
            )
            count = self.reference.begin(self.settings, seen[:count], unheard)
        return seen[:count]

    def _note(self, seen: Observations, judged: Judged, judgement: Judgement, some: slice) -> None:
        units = len(self.settings.units)
        self.ran = np.maximum(self.ran, np.where(judged.live, seen.index, NEVER).max(axis=1))
        ran, last = judged.live.any(axis=1), len(seen) - 1 - judged.live[:, ::-1].argmax(axis=1)
        self.conditions[ran] = seen.conditions[last[ran], ran]
        for change in self.changes.open:
            if change.state == "standing":
                judgement.standing[
                    some,
                    slice(None) if change.unit is None else self.settings.units.index(change.unit),
                ] = True
        if judged.residuals is None or judged.scores is None or judged.families is None:
            return
        self.recent.add(seen.index, judged.residuals, judged.usable)
        scores, fresh = judged.scores, ~np.isnan(judged.residuals.values)
        after = (
            judged.residuals.restart[:, ::-1].cumsum(axis=1)[:, ::-1] == judged.residuals.restart
        )
        self.recent.note(scores.shift, scores.deviations, scores.scatter, fresh & after[:, None])
        highest = np.fmax.reduce(judged.families, axis=(0, 2), initial=0)
        highest = np.where(fresh.any(axis=1), highest, np.nan).T
        judgement.past[some] = highest[:, :units]
        if units > 1:
            judgement.twin[some] = highest[:, units:]

    def _learn(self, seen: Observations, judged: Judged, judgement: Judgement) -> None:
        settings, index = self.settings, int(seen.index[-1])
        judgement.learned.extend(self.reference.record(settings, seen))
        turned_page = index // page_rows(settings) > self.index // page_rows(settings)
        self.index = max(self.index, int(seen.index.max()))
        if judged.first_news() is not None or any(it.due <= index for it in self.changes.open):
            told = _told(self.findings)
            outcome = self._review(seen, judged)
            if _told(self.findings) != told:
                judgement.verdicts.append(
                    Verdict((index + 1) * settings.period, self.findings, (*outcome.endings,))
                )
        if turned_page and not settings.growing:
            self.reference.prune(self.index)
        if self.reference.finish(settings):
            self.request_fit()
        elif turned_page and self.model and not self.refit and self._refit_is_due(self.model):
            self.request_fit(rows(settings, TUNING.fit_time))

    def _review(self, seen: Observations, judged: Judged) -> Outcome:
        changes, outcome, index = self.changes, Outcome(), int(seen.index[-1])
        if judged.turned[-1]:
            failures.review_sensors(changes, self.stages.validator, self.model, index, outcome)
        now, named = self.moment(index), changes.blamed()
        for change in [it for it in changes.open if it.due <= index]:
            if change not in changes.open:
                continue
            change.due = index + page_rows(self.settings)
            if change.kind == "sensor":
                failures.follow_sensor(changes, change, index, outcome)
            elif now and change.kind == "operating_point":
                failures.follow_operating_point(changes, change, now, outcome)
            elif now:
                Review(changes, self.reference, now, outcome).follow(change)
        if now and judged.began is not None and judged.left is not None:
            failures.new_operating_point(changes, now, judged.left[..., -1])
            if (began := judged.began[..., -1]).any():
                if not outcome.restart:
                    Review(changes, self.reference, now, outcome).take(began)
                outcome.look_again |= bool(outcome.restart or (named != changes.blamed()).any())
        trusted = self.known.trusted
        self.conclude(outcome)
        if outcome.look_again:  # what is still out, once that has been allowed for, begins again
            self.stages.excursions.streaks[:, trusted | self.known.trusted] = 0
        return outcome

    def moment(self, index: int | None = None) -> Moment | None:
        """At a row that has just been taken; by default, the newest."""
        if self.model is None or self.weights is None:
            return None
        index = self.index if index is None else index
        live = index - self.ran <= TUNING.longest_gap
        about = self.settings, self.model, self.weights, self.recent
        return Moment(*about, index, live, self.conditions, self.known)

    def _refit_is_due(self, model: Model) -> bool:
        settings, reference = self.settings, self.reference
        matured = reference.matured(settings, self.index) if settings.growing else []
        if not matured:
            return False
        grown = len(matured) * reference.pages.rows
        waited = (self.index - self.fitted) * settings.period
        if (
            grown >= TUNING.refit_growth * (min(settings.learn, TUNING.first_rows) + reference.seen)
            or waited >= TUNING.refit_every
        ):
            return True
        values = reference.pages.table(matured[-1:])[1]
        return model.is_new(settings, values)


def _told(findings: tuple[Finding, ...]) -> list[object]:
    return [(it.change, [(each.sensor, each.episode) for each in it.evidence]) for it in findings]
