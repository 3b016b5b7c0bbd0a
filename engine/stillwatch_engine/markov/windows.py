"""Live d_α for one group: each unit's recent windows, against its own past and its twins."""

from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import combinations, pairwise

import numpy as np

from stillwatch_engine.arrays import Ints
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
        columns = self._choose() if self.columns is None else self.columns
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
        self.units[unit] = UnitCounts(learning, None, old.running, old.track, old.learning)
        if history is not None and (rows := history.active[:, unit]).any():
            learning.add(history.index[rows], history.sensors[rows, unit], self.settings.learn)
            self._freeze(self.units[unit])

    def undo_rebaseline(self, unit: int) -> None:
        """Go back to the state before the last rebaseline. The time since then becomes a gap."""
        now = self.units[unit]
        if now.replaced or now.interrupted:
            self.units[unit] = UnitCounts(now.interrupted, now.replaced, now.running)

    def reconfigured(self, settings: Settings) -> tuple["Windows", list[str]]:
        """Windows for new settings of the same period, and what they could not keep."""
        before = self.settings
        windows = Windows.create(settings)
        place = {name: column for column, name in enumerate(settings.sensors)}
        held = [] if self.columns is None else self.columns.tolist()
        kept = [place.get(before.sensors[column], -1) if column >= 0 else -1 for column in held]
        old = {n: u for n, u in zip(before.units, self.units, strict=True) if n in settings.units}
        learned = [name for name, unit in old.items() if unit.track]
        notes = []
        if max(kept, default=-1) < 0:
            notes = [
                f"{name} learns its d_α reference anew: its sensors changed." for name in learned
            ]
        elif any(unit.track or unit.replaced for unit in old.values()):
            added = [place[name] for name in settings.sensors if name not in before.sensors]
            waiting = iter(added)
            windows.columns = np.array([c if c >= 0 else next(waiting, -1) for c in kept])
            if learned and (late := [settings.sensors[c] for c in added if c in windows.columns]):
                notes = [
                    f"d_α leaves out {', '.join(late)} until {n} is rebaselined." for n in learned
                ]

        def learning(old: ReferenceRows | None) -> ReferenceRows | None:
            if old is None:
                return None
            source = [before.sensors.index(s) if s in before.sensors else -1 for s in place]
            values = old.columns(np.array(source, np.int64)).astype(np.float32)
            return replace(old, index=old.index[: old.kept].copy(), values=values)

        def track(old: Track | None) -> Track | None:
            if old is None or max(kept) < 0:
                return None
            same = {window.span: window for window in old.windows}
            resized = [
                deepcopy(same[span]) if span in same else same[max(same)].resized(span)
                for span in windows._spans()
            ]
            cuts = np.where(np.array(kept) >= 0, old.cuts, np.nan)
            return replace(old, cuts=cuts, windows=resized)

        for number, name in enumerate(settings.units):
            if was := old.get(name):
                unit = windows.units[number]
                unit.track, unit.replaced = track(was.track), track(was.replaced)
                unit.learning = None if unit.track else learning(was.learning) or unit.learning
                unit.running, unit.interrupted = was.running, learning(was.interrupted)
        return windows, notes

    def _update(self, observations: Observations) -> None:
        index, active, values = observations.index, observations.active, observations.sensors
        learn, later = self.settings.learn, {}
        for number, unit in enumerate(self.units):
            present = observations.present[:, number].nonzero()[0]
            if not len(present):
                continue
            unit.running = bool(active[present[-1], number])
            later[number] = 0
            if unit.learning:
                rows = active[:, number].nonzero()[0][: max(learn - unit.learning.seen, 1)]
                if len(rows):
                    unit.learning.add(index[rows], values[rows, number], learn)
                    later[number] = int(rows[-1]) + 1
        for number, start in later.items():
            unit = self.units[number]
            if start and unit.learning and unit.learning.seen >= learn:
                self._freeze(unit)
            if unit.track and self.columns is not None:
                rest = index[start:], active[start:], values[start:]
                marked = mark_rows(*rest, number, self.columns, unit.track.cuts)
                for window in unit.track.windows:
                    window.add(*marked)

    def _freeze(self, unit: UnitCounts) -> None:
        assert unit.learning
        if self.columns is None:
            self.columns = self._choose()
        unit.track, unit.learning = unit.learning.track(self.columns, self._spans()), None

    def _choose(self) -> Ints:
        """Sensors for the slots, judged by the units that are furthest into their learning."""
        learners = sorted((u.learning for u in self.units if u.learning), key=lambda it: -it.seen)
        every = np.arange(len(self.settings.sensors))
        ahead = [it.columns(every) for it in learners[:4] if 2 * it.seen >= learners[0].seen]
        return _slotted(choose_sensors(ahead, SLOTS)[0] or list(range(SLOTS)))

    def _spans(self) -> list[int]:
        rows = (round(seconds / self.settings.period) for seconds in self.settings.windows)
        return [min(max(span, 1), LONGEST_SPAN) for span in rows]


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
