"""A comparison as plain data. Encoded as it stands, this is the output of ``compare --json``."""

from dataclasses import dataclass
from datetime import UTC, datetime

from stillwatch.history.model import History
from stillwatch.text.conclusion import Conclusion, differs, judge
from stillwatch.text.differences import crossing_words
from stillwatch_engine.markov.dendrogram import Branch
from stillwatch_engine.markov.study import Pair, Portion, Study

_REASONS = {
    "constant": "Left out as constant",
    "missing": "Left out for too many missing values",
    "surplus": "Left out to keep the model small (choose others with --columns)",
}


@dataclass(frozen=True)
class SensorSummary:
    median: float  # of this sample; NaN, or null in JSON, where a figure is unknown
    above: float  # share of rows above the whole unit's median
    crossings: float  # of that median, a step


@dataclass(frozen=True)
class SampleSummary:
    name: str
    unit: str
    start: datetime | None
    end: datetime | None
    n: int
    transitions: int
    order: int
    contexts: int
    parts: int
    bic: float
    predictive_ability: float
    sensors: dict[str, SensorSummary]


@dataclass(frozen=True)
class PairSummary:
    a: str
    b: str
    d_pooled: float
    d_separate: float | None
    p_value: float
    p_adjusted: float | None
    differs: bool


@dataclass(frozen=True)
class CompareSummary:
    verdict: Conclusion
    sensors: list[str]  # that form the symbols
    left_out: dict[str, str]
    alpha: float
    period: float | None
    samples: list[SampleSummary]
    pairs: list[PairSummary]
    dendrogram: Branch

    def matrix(self) -> list[list[PairSummary | None]]:
        """The pairs as a symmetric table, with None on its diagonal."""
        pairs = {names: p for p in self.pairs for names in ((p.a, p.b), (p.b, p.a))}
        return [[pairs.get((a.name, b.name)) for b in self.samples] for a in self.samples]

    def model_notes(self) -> list[str]:
        notes = [
            f"Sensors: {', '.join(self.sensors)}. Alphabet of {2 ** len(self.sensors)}, "
            f"order {self.samples[0].order}, α = {self.alpha:g}."
        ]
        for reason, words in _REASONS.items():
            if names := [name for name, why in self.left_out.items() if why == reason]:
                more = f" and {len(names) - 8} more" if len(names) > 8 else ""
                notes.append(f"{words}: {', '.join(names[:8])}{more}.")
        return notes

    def crossing_words(self, sensor: SensorSummary) -> str:
        return crossing_words(sensor.crossings, self.period)


def summarise(study: Study, history: History) -> CompareSummary:
    tags, period = history.units[0].tags, history.period if history.timed else None
    return CompareSummary(
        verdict=judge(study, tags, period),
        sensors=[tags[sensor] for sensor in study.sensors],
        left_out={tags[sensor]: reason for sensor, reason in study.left_out.items()},
        alpha=study.alpha,
        period=period,
        samples=[_sample(portion, study.order, tags, period) for portion in study.portions],
        pairs=list(map(_pair, study.pairs)),
        dendrogram=study.tree,
    )


def _sample(portion: Portion, order: int, tags: list[str], period: float | None) -> SampleSummary:
    model, habits = portion.model, portion.habits
    columns = habits.medians, habits.above.value, habits.crossings.value
    start, end = (
        None if period is None else datetime.fromtimestamp(index * period, UTC)
        for index in (portion.start, portion.end)
    )
    return SampleSummary(
        name=portion.name,
        unit=portion.unit,
        start=start,
        end=end,
        n=portion.rows,
        transitions=model.n,
        order=order,
        contexts=len(model.contexts),
        parts=model.parts,
        bic=model.bic,
        predictive_ability=model.predictive_ability,
        sensors={
            tag: SensorSummary(*(float(column[sensor]) for column in columns))
            for sensor, tag in enumerate(tags)
        },
    )


def _pair(pair: Pair) -> PairSummary:
    figures = pair.pooled, pair.separate, pair.p_value, pair.p_adjusted
    return PairSummary(pair.a.name, pair.b.name, *figures, differs(pair))
