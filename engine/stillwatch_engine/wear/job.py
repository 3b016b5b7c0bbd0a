"""The tracker's slow work, cut loose from it so that another thread can do it."""

from dataclasses import dataclass, replace

from stillwatch_engine.wear.model import Model, Reading, Record, Scale
from stillwatch_engine.wear.survey import survey


@dataclass(frozen=True)
class Outcome:
    model: Model | None
    readings: tuple[Reading, ...]
    refitted: bool = False


@dataclass(frozen=True)
class Job:
    time: float
    record: Record
    last: Outcome
    refit: bool
    recluster: bool
    may_refit: bool  # unasked, when a level has jumped; not after a refit that failed

    def run(self) -> Outcome:
        """Depends on nothing but the job, and changes nothing."""
        record = self.record
        if not any(len(rows) for rows in record.rows):
            return replace(self.last, refitted=False)
        # SciPy is loaded only once there is work for it.
        from stillwatch_engine.wear.forecast import forecast, just_stepped
        from stillwatch_engine.wear.refit import refit

        model = self.last.model or Model(Scale.guess(record))
        refitting = self.refit or (self.may_refit and just_stepped(record, model))
        if refitting:
            model = refit(record, survey(record, model.scale), model.regimes, self.recluster)
        return Outcome(model, forecast(record, model, self.last.readings), refitting)
