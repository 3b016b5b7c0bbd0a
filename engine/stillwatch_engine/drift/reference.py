"""What counts as normal for a group. Every model is a function of this alone.

Each sensor has a first stretch, which stays as its anchor. Later pages join after a quarantine,
less the times that are marked: by an alert, or by an operator.
"""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from stillwatch_engine.arrays import Bools, Ints, Singles, some
from stillwatch_engine.drift.pages import Pages
from stillwatch_engine.drift.stretches import Stretches
from stillwatch_engine.drift.tuning import TUNING, page_rows, quarantine_pages
from stillwatch_engine.errors import Refusal
from stillwatch_engine.facts import Growth, Mark, ReferenceSamples, Stretch
from stillwatch_engine.sampling.observations import Observations
from stillwatch_engine.settings import Settings

# Marks of a higher rank prevail. To accept one change is not to vouch for another at that time.
_RANKS = {"accepted": 0, "alert": 1, "standing": 1}


@dataclass(frozen=True)
class Training:
    """A copy of the reference, for a fit to be made from."""

    index: Ints  # [n]
    values: Singles  # [U, S + C, n] less any standing change; NaN where they do not count
    counts: Bools  # [U, S, n] where a reading would count
    first: Bools  # [U, S, n] within the sensor's first stretch
    unvetted: Bools  # [n] neither watched nor vouched for, so it may hold upsets


@dataclass
class Reference:
    stretches: list[Stretches]  # by unit
    undo: list[Stretches | None]  # as before the unit's last rebaseline
    pages: Pages
    marks: list[Mark] = field(default_factory=list)
    admitted: int = 0  # pages from this index on are in quarantine
    seen: int = 0  # rows of the pages that have left it

    @classmethod
    def create(cls, settings: Settings, known: Sequence[Stretch] = ()) -> Self:
        """With any stretches that are known, but not yet their samples: see `restore`."""
        stretches, undo = [], list[Stretches | None]()
        for unit in settings.units:
            current = [it for it in known if it.unit == unit and not it.replaced]
            replaced = [it for it in known if it.unit == unit and it.replaced]
            stretches.append(Stretches.of(settings.sensors, current))
            undo.append(Stretches.of(settings.sensors, current + replaced) if replaced else None)
        channels = len(settings.sensors) + len(settings.conditions)
        return cls(stretches, undo, Pages(page_rows(settings), len(settings.units), channels))

    def restore(self, settings: Settings, samples: ReferenceSamples, growth: Growth) -> None:
        edges = np.ravel([(first, last + 1) for first, last in sorted(growth.pages)])
        kept = edges.searchsorted(samples.index, "right") % 2 == 1
        for (first, last), length in self._lengths(settings).items():
            kept |= (
                (samples.index >= first)
                & (samples.index <= last)
                & self._sampled(samples.index, length)
            )
        self._write(settings, samples, kept)

    def each_stretch(self, settings: Settings) -> Iterator[Stretch]:
        for unit, current, older in zip(settings.units, self.stretches, self.undo, strict=True):
            yield from current.each(unit, settings.sensors, replaced=False)
            if older:
                yield from older.each(unit, settings.sensors, replaced=True)

    def spans(self) -> tuple[tuple[int, int], ...]:
        """Of the pages that are kept. Neighbours share one."""
        kept, rows = self.pages.kept, self.pages.rows
        firsts = sorted(it for it in kept if it - 1 not in kept)
        lasts = sorted(it for it in kept if it + 1 not in kept)
        return tuple((a * rows, (b + 1) * rows - 1) for a, b in zip(firsts, lasts, strict=True))

    @property
    def done(self) -> Bools:
        """[U, S]"""
        return np.array([it.done for it in self.stretches])

    def rows_to_learn(self, settings: Settings) -> int:
        """No stretch is complete in fewer."""
        return min(it.left(settings.learn) for it in self.stretches)

    def begin(self, settings: Settings, rows: Observations, unheard: Bools) -> int:
        """How many of ``rows`` can be taken before a stretch is complete or must be begun.

        A sensor that was ``unheard`` [U, S] in its stretch begins another at its first reading.
        """
        count = len(rows)
        for unit, stretches in enumerate(self.stretches):
            if (waiting := unheard[unit] & stretches.done).any():
                heard = rows.fresh[:, unit] & rows.active[:, unit, None] & waiting
                stretches.restart(heard[0])
                later = np.flatnonzero(heard[:, ~heard[0]].any(axis=1))
                count = min(count, *later[:1].tolist(), count)
            if not stretches.done.all():
                left = stretches.left(settings.learn)
                count = min(count, int(np.searchsorted(rows.active[:, unit].cumsum(), left)) + 1)
        return count

    def record(self, settings: Settings, rows: Observations) -> list[ReferenceSamples]:
        """Keep the rows that are or may become normal, and return them."""
        learning = ~self.done.all(axis=1)
        wanted, sampled = (
            (rows.active & learning).any(axis=1),
            self._sampled(rows.index, settings.learn),
        )
        for unit in np.flatnonzero(learning):
            stretches = self.stretches[unit]
            stretches.extend(~stretches.done, rows.index[rows.active[:, unit]])
        return self._keep(settings, rows, wanted | (sampled & settings.growing), sampled)

    def finish(self, settings: Settings) -> bool:
        """Close the stretches that are long enough. True if there were any."""
        finished = False
        for stretches in self.stretches:
            complete = ~stretches.done & (stretches.rows >= settings.learn)
            stretches.done |= complete
            finished |= bool(complete.any())
        return finished

    def matured(self, settings: Settings, index: int) -> list[int]:
        """The pages whose quarantine is over at ``index``, and that have yet to be admitted."""
        rows, anchors = self.pages.rows, self._anchored(whole=True)
        end = index // rows - quarantine_pages(settings)
        return sorted(
            it for it in self.pages.kept if self.admitted // rows <= it < end and it not in anchors
        )

    def admit(self, settings: Settings, index: int) -> None:
        """End the quarantine of the pages that have served it, and keep to the budget."""
        rows = self.pages.rows
        self.seen += len(self.matured(settings, index)) * rows
        self.admitted = max(self.admitted, (index // rows - quarantine_pages(settings)) * rows)
        most = TUNING.grown_values // (self.pages.units * self.pages.channels)
        budget, anchors = max(min(TUNING.grown_rows, most) // rows, 2), self._anchored()
        grown = sorted(
            it for it in self.pages.kept if it * rows < self.admitted and it not in anchors
        )
        vouched = {
            it
            for it in grown
            for mark in self.marks
            if _vouches(mark) and mark.first // rows <= it <= mark.last // rows
        }
        recent = max(round(budget * TUNING.recent_share), 1)
        self.pages.condense(grown[:-recent], budget - recent, vouched)
        self.prune(self.admitted)

    def prune(self, before: int) -> None:
        """Forget the marks of changes that touch no page, and that ended ``before`` an index."""
        rows = self.pages.rows
        kept = np.array(sorted(self.pages.kept)) * rows
        self.marks = [
            mark
            for mark in self.marks
            if mark.source not in ("alert", "standing")
            or mark.last >= before
            or ((kept <= mark.last) & (kept + rows > mark.first)).any()
        ]

    def accepted_levels(self, settings: Settings, unit: str, sensor: str) -> set[float]:
        """The shifts of a sensor that were accepted as normal, and have ended."""
        learned = self.stretches[settings.units.index(unit)].first[settings.sensors.index(sensor)]
        return {
            it.offset
            for it in self.marks
            if (it.source, it.unit, it.sensor) == ("accepted", unit, sensor)
            and it.offset
            and it.first >= learned
        }

    def add(self, settings: Settings, history: Observations) -> list[ReferenceSamples]:
        """Keep stored rows, which a mark or a stretch is about to make normal."""
        every = np.ones(len(history), bool)
        return self._keep(settings, history, every, self._sampled(history.index, len(history)))

    def relearn(
        self, settings: Settings, unit: int, sensors: Bools, history: Observations | None, now: int
    ) -> list[ReferenceSamples]:
        stretches, name = self.stretches[unit], settings.units[unit]
        if history is not None:
            history = history[history.active[:, unit]][-settings.learn :]
            found = int(history.fresh[:, unit, sensors].any(axis=1).sum())
            needed = max(settings.learn // 10, min(settings.learn, 100))
            if len(history) < needed or found < TUNING.fewest_readings:
                raise Refusal(
                    f"that time holds {found} running samples of {name}, "
                    f"and a reference needs at least {needed}"
                )
        self.undo[unit] = deepcopy(stretches)
        stretches.restart(sensors)
        stretches.rebaseline[sensors] = number = stretches.rebaseline.max() + 1
        if history is None:
            return []
        stretches.extend(sensors, history.index)
        stretches.done[sensors] = True
        first, last = history.index[[0, -1]].tolist()
        for sensor in [None] if sensors.all() else np.array(settings.sensors)[sensors].tolist():
            self.marks += [  # what came after that time was judged by another normal
                Mark(name, sensor, first, last, "rebaseline", True, change=str(number)),
                Mark(name, sensor, last + 1, now, "rebaseline", False, change=str(number)),
            ]
        return self.add(settings, history)

    def unlearn(self, settings: Settings, unit: int, now: int) -> Bools | None:
        """Go back to before the last `relearn`. Returns the sensors that this changes."""
        newer, older = self.stretches[unit], self.undo[unit]
        if older is None:
            return None
        self.stretches[unit], self.undo[unit] = older, None
        undone = settings.units[unit], "rebaseline", str(newer.rebaseline.max())
        changed: Bools = newer.rebaseline != older.rebaseline
        its = [it for it in self.marks if (it.unit, it.source, it.change) == undone]
        self.marks = [it for it in self.marks if it not in its]
        for at in np.flatnonzero(changed & (newer.rows > 0)).tolist():
            # The older normal has not judged the time since the command.
            given = max((it.last + 1 for it in its), default=int(newer.first[at]))
            self.marks.append(
                Mark(undone[0], settings.sensors[at], given, now, "rebaseline", False)
            )
        return changed

    def training(self, settings: Settings, open_marks: Sequence[Mark]) -> Training:
        """``open_marks`` are those of the changes that are not over."""
        index, values = self.pages.table(sorted(self.pages.kept))
        first = np.array([it.holds(index) for it in self.stretches])
        begun = np.array([(index >= it.first[:, None]) & it.done[:, None] for it in self.stretches])
        counts = begun & (first.any(axis=0) | ((index < self.admitted) & settings.growing))
        offsets, unvetted = np.zeros(counts.shape, np.float32), some(first, axis=(0, 1))
        for mark in sorted([*self.marks, *open_marks], key=lambda it: _RANKS.get(it.source, 2)):
            unit, rows = (
                settings.units.index(mark.unit),
                slice(*index.searchsorted([mark.first, mark.last + 1])),
            )
            sensor = slice(None) if mark.sensor is None else settings.sensors.index(mark.sensor)
            offsets[unit, sensor, rows] += mark.offset
            if mark.source == "rebaseline" and mark.normal:
                offsets[unit, sensor, rows] = 0
            if _vouches(mark) or not mark.normal:
                counts[unit, sensor, rows] = mark.normal & self.done[unit, sensor, None]
                unvetted[rows] &= not mark.normal or mark.source == "rebaseline"
        sensors = len(settings.sensors)
        values[:, :sensors] = np.where(counts, values[:, :sensors] - offsets, np.nan)
        live = some(~np.isnan(values[:, :sensors]), axis=1)
        values[:, sensors:] = np.where(live[:, None], values[:, sensors:], np.nan)
        arrays = index, values, counts & live[:, None], first, unvetted
        return Training(*(it.compress(live.any(axis=0), axis=-1) for it in arrays))

    def _lengths(self, settings: Settings) -> dict[tuple[int, int], int]:
        """For each stretch's span, the samples that it has, or will have once it is complete."""
        return {
            (first, last): rows if done else settings.learn
            for it in (*self.stretches, *self.undo)
            if it
            for first, last, rows, done in zip(
                *(a.tolist() for a in (it.first, it.last, it.rows, it.done)), strict=True
            )
        }

    def _anchored(self, *, whole: bool = False) -> set[int]:
        """The pages that a stretch reaches into, or with ``whole`` those that it fills."""
        rows = self.pages.rows
        spans = {
            span
            for it in (*self.stretches, *self.undo)
            if it
            for span in zip(it.first.tolist(), it.last.tolist(), strict=True)
        }
        return {
            it
            for it in self.pages.kept
            for first, last in spans
            if first // rows <= it <= last // rows - whole
        }

    def _sampled(self, index: Ints, length: int) -> Bools:
        sampled: Bools = index // self.pages.rows % -(-length // TUNING.first_rows) == 0
        return sampled

    def _keep(
        self, settings: Settings, rows: Observations, stored: Bools, held: Bools
    ) -> list[ReferenceSamples]:
        """Rows that are ``stored`` are returned, and those of them that are ``held`` stay here."""
        recorded = []
        for unit, name in enumerate(settings.units):
            if (its := stored & rows.active[:, unit]).any():
                parts = rows.sensors[its, unit], rows.fresh[its, unit], rows.conditions[its, unit]
                recorded.append(ReferenceSamples(name, rows.index[its], *parts))
                self._write(settings, recorded[-1], held[its])
        return recorded

    def _write(self, settings: Settings, samples: ReferenceSamples, kept: Bools) -> None:
        usable = np.where(samples.fresh, samples.sensors, np.nan)
        kept = kept & samples.fresh.any(axis=1)
        values = np.hstack([usable, samples.conditions])[kept]
        self.pages.write(settings.units.index(samples.unit), samples.index[kept], values)


def _vouches(mark: Mark) -> bool:
    return mark.normal and not mark.offset
