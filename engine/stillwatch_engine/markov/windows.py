"""Live d_α for one group: each unit's recent windows, against its own past and its twins."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise

import numpy as np

from stillwatch_engine.arrays import Ints
from stillwatch_engine.facts import ReferenceSamples, Stretch
from stillwatch_engine.markov.comparison import PAST, Comparison, common_ground
from stillwatch_engine.markov.learning import ReferenceRows, Track
from stillwatch_engine.markov.sliding import LONGEST_SPAN, SLOTS, after_reference, mark_rows
from stillwatch_engine.markov.symbols import choose_sensors
from stillwatch_engine.sampling.observations import Observations
from stillwatch_engine.settings import Settings

ALL_PAIRS_UP_TO = 8  # units; in a larger group, each is compared with its two neighbours
_ENOUGH = 60  # transitions, or half of a window or reference that is shorter than twice this
_FEWEST = 8


@dataclass
class UnitCounts:
    learning: ReferenceRows | None  # exactly one of these two is set
    track: Track | None = None
    running: bool = False
    replaced: Track | None = None  # by the last rebaseline
    interrupted: ReferenceRows | None = None  # likewise

    def note_running(self, observations: Observations, number: int) -> bool:
        """Returns whether any of the rows is this unit's."""
        present = observations.present[:, number].nonzero()[0]
        if len(present):
            self.running = bool(observations.active[present[-1], number])
        return bool(len(present))


@dataclass
class Windows:
    settings: Settings
    units: list[UnitCounts]
    # For each slot of the symbols, a sensor's place in the settings or -1, the same for all units.
    # If there are more sensors than slots, it is None until the first unit has learned.
    columns: Ints | None

    @classmethod
    def create(cls, settings: Settings) -> "Windows":
        sensors = len(settings.sensors)
        columns = _slotted(list(range(sensors))) if sensors <= SLOTS else None
        return cls(
            settings, [UnitCounts(ReferenceRows.create(sensors)) for _ in settings.units], columns
        )

    def update(self, observations: Observations) -> None:
        if self.columns is None:
            # The sensors are chosen at one particular row, however the rows are batched.
            seen = [unit.learning.seen if unit.learning else 0 for unit in self.units]
            done = (np.cumsum(observations.active, axis=0) + seen >= self.settings.learn).any(1)
            if done.any():
                end = int(done.argmax()) + 1
                self._update(observations[:end])
                observations = observations[end:]
        self._update(observations)

    def comparisons(self) -> list[Comparison]:
        """Every comparison that is known now. A pair of twins appears once."""
        settings, spans = self.settings, self._spans()
        columns = _choose(self._learning()) if self.columns is None else self.columns
        tracks: dict[int, Track] = {}
        for number, unit in enumerate(self.units):
            if unit.running and unit.track:
                tracks[number] = unit.track
            elif unit.running and unit.learning and len(self.units) > 1:
                tracks[number] = unit.learning.track(columns, spans)

        found = []
        for w, (seconds, span) in enumerate(zip(settings.windows, spans, strict=True)):
            entries = {number: track.windows[w].entries() for number, track in tracks.items()}
            fewest = max(_FEWEST, min(_ENOUGH, span // 2, settings.learn // 2))
            # Rows of the reference are no evidence of how the unit compares with it.
            sides = [
                (a, a, after_reference(entries[a]), track.reference.copy())
                for a, track in tracks.items()
                if self.units[a].track
            ] + [
                (a, b, entries[a], entries[b])
                for a, b in _pairs(list(tracks), len(self.units))
                if _overlap(tracks[a], tracks[b], w) >= fewest
            ]
            for a, b, ours, theirs in sides:
                slots = tracks[a].slots & tracks[b].slots
                slots = slots & (tracks[a].moving | tracks[b].moving) or slots
                if ground := common_ground(ours, theirs, slots, fewest):
                    used = [c for slot, c in enumerate(columns) if ground[0] >> slot & 1]
                    who = settings.units[a], PAST if a == b else settings.units[b]
                    sensors = tuple(settings.sensors[column] for column in used)
                    found.append(
                        Comparison(*who, seconds, sensors, *ground, settings.alpha, ours, theirs)
                    )
        return found

    def rebaseline(self, unit: int, history: Observations | None) -> None:
        """Make the active rows of ``history`` the unit's reference, or else learn one anew."""
        old = self.units[unit]
        learning = ReferenceRows.create(len(self.settings.sensors))
        new = self.units[unit] = UnitCounts(learning, None, old.running, old.track, old.learning)
        if history is not None and (rows := history.active[:, unit]).any():
            learning.add(history.index[rows], history.sensors[rows, unit], self.settings.learn)
            new.track, new.learning = self._track(learning), None

    def undo_rebaseline(self, unit: int) -> None:
        """Go back to the state before the last rebaseline. The time since then becomes a gap."""
        now = self.units[unit]
        if now.replaced or now.interrupted:
            self.units[unit] = UnitCounts(now.interrupted, now.replaced, now.running)

    @classmethod
    def restored(
        cls, settings: Settings, stretches: Sequence[Stretch], samples: Iterable[ReferenceSamples]
    ) -> "Windows":
        """A unit's reference is the stretch of its latest rebaseline, or else its first."""
        windows = cls.create(settings)
        chosen: dict[tuple[str, bool], Stretch] = {}
        for it in sorted(stretches, key=lambda it: (-it.rebaseline, it.span is None, it.span)):
            chosen.setdefault((it.unit, it.replaced), it)
        rows = {key: ReferenceRows.create(len(settings.sensors)) for key in chosen}
        for part in samples:
            for key in (part.unit, False), (part.unit, True):
                if key in chosen and (span := chosen[key].span):
                    own = (part.index >= span[0]) & (part.index <= span[1])
                    rows[key].add(part.index[own], part.sensors[own], settings.learn)
        for (name, replaced), it in chosen.items():
            unit, learned = windows.units[settings.units.index(name)], rows[name, replaced]
            learned.seen = it.samples
            if replaced:
                unit.interrupted = learned
            else:
                unit.learning = learned
        complete = [key for key, it in chosen.items() if it.complete]
        if complete and windows.columns is None:
            oldest = min(chosen[key].rebaseline for key in complete)
            first = [rows[key] for key in sorted(complete) if chosen[key].rebaseline == oldest]
            windows.columns = _choose(first)
        for name, replaced in complete:
            unit = windows.units[settings.units.index(name)]
            if replaced:
                unit.replaced, unit.interrupted = windows._track(rows[name, True]), None
            else:
                unit.track, unit.learning = windows._track(rows[name, False]), None
        return windows

    def warm_up(self, observations: Observations) -> None:
        """Fill the windows with what came after each unit's reference, and learn nothing."""
        for number, unit in enumerate(self.units):
            unit.note_running(observations, number)
            if unit.track:
                later = observations.index > (unit.track.windows[0].last or 0)
                self._slide(number, observations[later])

    def _update(self, observations: Observations) -> None:
        index, active, values = observations.index, observations.active, observations.sensors
        learn, later = self.settings.learn, {}
        for number, unit in enumerate(self.units):
            if not unit.note_running(observations, number):
                continue
            later[number] = 0
            if unit.learning:
                rows = active[:, number].nonzero()[0][: max(learn - unit.learning.seen, 1)]
                if len(rows):
                    unit.learning.add(index[rows], values[rows, number], learn)
                    later[number] = int(rows[-1]) + 1
        for number, start in later.items():
            unit = self.units[number]
            if start and unit.learning and unit.learning.seen >= learn:
                unit.track, unit.learning = self._track(unit.learning), None
            self._slide(number, observations[start:] if start else observations)

    def _slide(self, number: int, rows: Observations) -> None:
        if (track := self.units[number].track) and self.columns is not None:
            taken = rows.index, rows.active, rows.sensors
            marked = mark_rows(*taken, number, self.columns, track.cuts)
            for window in track.windows:
                window.add(*marked)

    def _track(self, rows: ReferenceRows) -> Track:
        if self.columns is None:
            self.columns = _choose(self._learning())
        return rows.track(self.columns, self._spans())

    def _learning(self) -> list[ReferenceRows]:
        return [unit.learning for unit in self.units if unit.learning]

    def _spans(self) -> list[int]:
        rows = (round(seconds / self.settings.period) for seconds in self.settings.windows)
        return [min(max(span, 1), LONGEST_SPAN) for span in rows]


def _choose(references: list[ReferenceRows]) -> Ints:
    """Sensors for the slots, judged by the units that are furthest into their learning."""
    longest = sorted(references, key=lambda it: -it.seen)[:4]
    every = np.arange(longest[0].values.shape[1])
    ahead = [it.columns(every) for it in longest if 2 * it.seen >= longest[0].seen]
    return _slotted(choose_sensors(ahead, SLOTS)[0] or list(range(SLOTS)))


def _slotted(columns: list[int]) -> Ints:
    return np.array(columns + [-1] * (SLOTS - len(columns)))


def _pairs(running: list[int], units: int) -> list[tuple[int, int]]:
    if units <= ALL_PAIRS_UP_TO or len(running) < 3:
        return list(combinations(running, 2))
    return [*pairwise(running), (running[0], running[-1])]


def _overlap(a: Track, b: Track, w: int) -> int:
    """The number of periods that both units' windows cover."""
    ends = [end for track in (a, b) if (end := track.windows[w].last) is not None]
    if len(ends) < 2:
        return 0
    return min(ends) + 1 - max(a.first, b.first, max(ends) + 1 - a.windows[w].span)
