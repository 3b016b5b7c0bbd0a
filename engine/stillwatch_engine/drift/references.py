"""The references of all the units of a group: who is learning, and which rows are kept for whom."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass

import numpy as np

from stillwatch_engine.arrays import Bools, Floats
from stillwatch_engine.drift.layout import layout_of
from stillwatch_engine.drift.profile import FEWEST_READINGS
from stillwatch_engine.drift.reference import Reference, Stretches, survives_thinning
from stillwatch_engine.errors import Refusal
from stillwatch_engine.facts import ReferenceSamples, Stretch
from stillwatch_engine.sampling.observations import Observations
from stillwatch_engine.settings import Settings


@dataclass
class References:
    units: list[Reference]

    @classmethod
    def create(cls, settings: Settings, stretches: Sequence[Stretch] = ()) -> "References":
        """With any stretches that are known, but not yet their samples: see `restore`."""
        units = []
        for unit in settings.units:
            reference = Reference.create(len(settings.sensors), layout_of(settings).channels)
            own = [it for it in stretches if it.unit == unit]
            current = [it for it in own if not it.replaced]
            reference.stretches = Stretches.of(settings.sensors, current)
            if replaced := [it for it in own if it.replaced]:
                reference.undo = [Stretches.of(settings.sensors, current + replaced)]
            units.append(reference)
        return cls(units)

    def restore(self, settings: Settings, samples: ReferenceSamples, indicators: Floats) -> None:
        kept = np.zeros(len(samples.index), bool)
        for (first, last), length in self._lengths(settings).items():
            within = (samples.index >= first) & (samples.index <= last)
            kept |= within & survives_thinning(samples.index, length)
        self.units[settings.units.index(samples.unit)].add(samples, indicators, kept)

    def stretches(self, settings: Settings) -> Iterator[Stretch]:
        for unit, reference in zip(settings.units, self.units, strict=True):
            yield from reference.stretches.each(unit, settings.sensors, replaced=False)
            for older in reference.undo:
                yield from older.each(unit, settings.sensors, replaced=True)

    def learners(self) -> list[int]:
        return [u for u, ref in enumerate(self.units) if not ref.stretches.done.all()]

    def begin(self, settings: Settings, rows: Observations, unheard: Bools) -> int:
        """How many of ``rows`` can be taken before a reference is complete or must be begun.

        A sensor that was ``unheard`` [U, S] in its stretch begins another at its first reading.
        """
        count = len(rows)
        for unit, reference in enumerate(self.units):
            stretches = reference.stretches
            if (waiting := unheard[unit] & stretches.done).any():
                heard = rows.fresh[:, unit] & rows.active[:, unit, None] & waiting
                stretches.restart(heard[0])
                later = np.flatnonzero(heard[:, ~heard[0]].any(axis=1))
                count = min(count, *later[:1].tolist(), count)
            if not stretches.done.all():
                left = max(settings.learn - stretches.rows[~stretches.done].max(), 1)
                count = min(count, int(np.searchsorted(rows.active[:, unit].cumsum(), left)) + 1)
        return count

    def record(
        self, settings: Settings, rows: Observations, suspect: Bools
    ) -> list[ReferenceSamples]:
        """Keep each unit's rows in which it or one of its twins is learning, and return them."""
        learners, twins, recorded = self.learners(), layout_of(settings).twins, []
        for unit, reference in enumerate(self.units):
            taught = [u for u in learners if u == unit or u in twins[unit]]
            wanted = rows.active[:, unit] & rows.active[:, taught].any(axis=1)
            recorded += self._keep(settings, unit, rows, suspect, wanted, settings.learn)
            if unit in learners:
                stretches = reference.stretches
                stretches.extend(~stretches.done, rows.index[rows.active[:, unit]])
        return recorded

    def finish(self, settings: Settings) -> bool:
        """Close the stretches that are long enough. True if there were any."""
        finished = False
        for reference in self.units:
            complete = ~reference.stretches.done & (reference.stretches.rows >= settings.learn)
            reference.stretches.done |= complete
            finished |= bool(complete.any())
        return finished

    def relearn(
        self, settings: Settings, unit: int, sensors: Bools, history: Observations | None
    ) -> list[ReferenceSamples]:
        reference = self.units[unit]
        if history is not None:
            history = history[history.active[:, unit]][-settings.learn :]
            found = int(history.fresh[:, unit, sensors].any(axis=1).sum())
            needed = max(settings.learn // 10, min(settings.learn, 100))
            if len(history) < needed or found < FEWEST_READINGS:
                raise Refusal(
                    f"that time holds {found} running samples of {settings.units[unit]}, "
                    f"and a reference needs at least {needed}"
                )
        reference.undo = [deepcopy(reference.stretches)]
        reference.stretches.restart(sensors)
        reference.stretches.rebaseline[sensors] = reference.stretches.rebaseline.max() + 1
        if history is None:
            return []
        reference.stretches.extend(sensors, history.index)
        reference.stretches.done[sensors] = True
        trusted, recorded = np.zeros_like(history.fresh), []
        for other in unit, *layout_of(settings).twins[unit]:
            wanted = history.active[:, other]
            recorded += self._keep(settings, other, history, trusted, wanted, len(history))
        return recorded

    def undo(self, unit: int) -> Bools | None:
        """Go back to before the last `relearn`. Returns the sensors that this changes."""
        reference = self.units[unit]
        if not reference.undo:
            return None
        newer, older = reference.stretches, reference.undo.pop()
        reference.stretches = older
        changed: Bools = (newer.first != older.first) | (newer.last != older.last)
        return changed

    def tidy(self) -> None:
        """Drop the rows that no stretch needs any more."""
        spans = {span for stretches in self._every() for span in stretches.spans()}
        for reference in self.units:
            reference.tidy(spans)

    def _every(self) -> list[Stretches]:
        return [it for ref in self.units for it in (ref.stretches, *ref.undo)]

    def _lengths(self, settings: Settings) -> dict[tuple[int, int], int]:
        """For each span, the samples that its stretch has, or will have once it is complete."""
        return {
            (first, last): rows if done else settings.learn
            for it in self._every()
            for first, last, rows, done in zip(it.first, it.last, it.rows, it.done, strict=True)
        }

    def _keep(
        self,
        settings: Settings,
        unit: int,
        rows: Observations,
        suspect: Bools,
        wanted: Bools,
        length: int,
    ) -> list[ReferenceSamples]:
        if not wanted.any():
            return []
        samples = ReferenceSamples(
            settings.units[unit],
            rows.index[wanted],
            rows.sensors[wanted, unit],
            rows.fresh[wanted, unit],
            suspect[wanted, unit],
            rows.conditions[wanted, unit],
        )
        kept = survives_thinning(samples.index, length)
        self.units[unit].add(samples, rows.indicators[wanted, unit], kept)
        return [samples]
