"""The references of all the units of a group: who is learning, and which rows are kept for whom."""

from copy import deepcopy
from dataclasses import dataclass

import numpy as np

from stillwatch_engine.arrays import Bools, Floats, Ints
from stillwatch_engine.drift.layout import layout_of
from stillwatch_engine.drift.profile import FEWEST_READINGS
from stillwatch_engine.drift.reference import Reference
from stillwatch_engine.sampling.observations import Observations
from stillwatch_engine.settings import Settings


@dataclass
class References:
    units: list[Reference]

    @classmethod
    def create(cls, settings: Settings) -> "References":
        sizes = len(settings.sensors), layout_of(settings).channels
        return cls([Reference.create(*sizes) for _ in settings.units])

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
        self, settings: Settings, index: Ints, active: Bools, live: Bools, values: Floats
    ) -> None:
        """Keep each unit's rows in which it or one of its twins is learning."""
        learners, twins = self.learners(), layout_of(settings).twins
        for unit, reference in enumerate(self.units):
            taught = [u for u in learners if u == unit or u in twins[unit]]
            rows = live[:, unit] & active[:, taught].any(axis=1)
            reference.record(index[rows], values[rows, unit], settings.learn)
            if unit in learners:
                reference.stretches.extend(~reference.stretches.done, index[active[:, unit]])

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
    ) -> None:
        reference = self.units[unit]
        if history is not None:
            history = history[history.active[:, unit]][-settings.learn :]
            found = int(history.fresh[:, unit, sensors].any(axis=1).sum())
            needed = max(settings.learn // 10, min(settings.learn, 100))
            if len(history) < needed or found < FEWEST_READINGS:
                raise ValueError(
                    f"that time holds {found} running samples of {settings.units[unit]}, "
                    f"and a reference needs at least {needed}"
                )
        reference.undo = [deepcopy(reference.stretches)]
        reference.stretches.restart(sensors)
        if history is None:
            return
        fresh = np.where(history.fresh, history.sensors, np.nan)
        values = np.concatenate([fresh, history.conditions, history.indicators], axis=2)
        live = history.active & history.fresh.any(axis=2)
        for other in unit, *layout_of(settings).twins[unit]:
            rows = live[:, other]
            self.units[other].record(history.index[rows], values[rows, other], settings.learn)
        reference.stretches.extend(sensors, history.index)
        reference.stretches.done[sensors] = True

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
        every = [s for ref in self.units for s in (ref.stretches, *ref.undo)]
        spans = set().union(*(stretches.spans() for stretches in every))
        for reference in self.units:
            reference.tidy(spans)
