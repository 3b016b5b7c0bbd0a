"""Averages readings into one sample per period, and lines the twins' samples up.

Invariants. Only a valid sensor reading moves its unit's clock, so a shared feed meter cannot make
a unit's backlog late. A sample closes when the clock reaches its end plus ``lateness``; a reading
for a closed sample is late and changes no sample. A closed sample waits until the twins have closed
theirs, unless they are more than ``twin_wait`` behind. Readings are taken strictly one at a time,
so batching cannot change the outcome.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from stillwatch_engine.arrays import Bools, Floats, Ints
from stillwatch_engine.compiled import compiled
from stillwatch_engine.facts import HeldValue
from stillwatch_engine.settings import DEFAULT_HOLD, FOREVER, Settings

UNSET = -(2**60)
FARTHEST_FILL = 1440  # samples after a unit's last reading that held values alone can make
CELLS_AT_ONCE = 2**17  # values in one yield, so that the analyses work within the cache

# Columns of Grid.units.
CLOCK = 0  # the time of the newest valid sensor reading
CLOSED = 1  # the first sample that is still open
REACH = 2  # CLOSED before its last move: one jump over a gap does not leave the twin behind
FILLED = 3  # the last sample that the closed readings make or hold
LATE = 4  # a count of late readings
HEAD, WAITING = 5, 6  # the ring of closed samples that wait for a twin
# The last axis of Grid.open; a HOLD of -1 ends an earlier value's hold.
TOTAL, COUNT, LAST, HOLD = range(4)
# The last axis of Grid.held: the value, the sample it came from, and the last in which it holds.
VALUE, FROM, TO = range(3)


@dataclass(frozen=True)
class Readings:
    """Readings of one group in arrival order, no two with the same channel and time."""

    channel: Ints  # unit * len(settings.channels) + the tag's position
    time: Ints  # Unix microseconds
    value: Floats  # NaN has bad quality, and ends the hold of the value before it
    lasting: Bools  # holds until the next reading, however long that takes

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, rows: slice | Bools | Ints) -> "Readings":
        return Readings(**{name: array[rows] for name, array in vars(self).items()})


NO_READINGS = Readings(np.empty(0, int), np.empty(0, int), np.empty(0), np.empty(0, bool))


@dataclass(frozen=True)
class Samples:
    """Closed samples of all channels, in the row order that ``Observations`` describes."""

    index: Ints  # [n]
    present: Bools  # [n, U]
    values: Floats  # [n, U, C]
    fresh: Bools  # [n, U, C]

    def __len__(self) -> int:
        return len(self.index)

    def __getitem__(self, rows: slice) -> "Samples":
        return Samples(**{name: array[rows] for name, array in vars(self).items()})

    def tags(self, names: tuple[str, ...]) -> dict[str, Floats]:
        """Each channel's [n, U] values by name, for an ``Expression``."""
        return {name: self.values[:, :, at] for at, name in enumerate(names)}


@dataclass
class Grid:
    period: int  # microseconds
    twin_wait: int
    sensors: int  # how many of the channels, from the first, are sensors
    first_state: int  # channels from here on keep their last value, not their mean
    fill: int  # samples after a unit's last reading that held values alone still make
    holds: Ints  # [C]
    units: Ints  # [U, 7]
    open: Floats  # [U, lateness + 2, C, 4] by index modulo the length
    held: Floats  # [U, C, 3]
    queue_index: Ints  # [U, Q]
    queue_values: Floats  # [U, Q, C]
    queue_fresh: Bools  # [U, Q, C]

    @classmethod
    def create(cls, settings: Settings) -> Self:
        count, channels = len(settings.units), len(settings.channels)
        holds = settings.holds or (DEFAULT_HOLD,) * len(settings.sensors)
        fill = min(max(holds), FARTHEST_FILL)
        # What waits is the twin's lead, the unit's last move, and the move that releases them.
        queue = count, settings.twin_wait + 2 * (settings.lateness + 2 + fill) + 1, channels
        units = np.zeros((count, 7), np.int64)
        units[:, :LATE] = UNSET
        return cls(
            period=round(settings.period * 1e6),
            twin_wait=settings.twin_wait,
            sensors=len(holds),
            first_state=channels - len(settings.states),
            fill=fill,
            holds=np.array(holds + (FOREVER,) * (channels - len(holds))),
            units=units,
            open=np.zeros((count, settings.lateness + 2, channels, 4)),
            held=np.full((count, channels, 3), float(UNSET)),
            queue_index=np.zeros(queue[:2], np.int64),
            queue_values=np.zeros(queue),
            queue_fresh=np.zeros(queue, np.bool_),
        )

    def held_values(self, settings: Settings) -> list[HeldValue]:
        """The latest value of each tag, unless it has been withdrawn."""
        value, since, until = np.moveaxis(self.held, -1, 0)
        lasting = (until >= FOREVER) & (self.holds < FOREVER)
        return [
            HeldValue(
                settings.units[u],
                settings.channels[c],
                float(since[u, c]) * settings.period,
                float(value[u, c]),
                bool(lasting[u, c]),
            )
            for u, c in np.argwhere((until > UNSET) & ~np.isnan(value)).tolist()
        ]

    def clock(self, unit: int) -> float | None:
        """The time of the unit's newest valid sensor reading, in seconds."""
        time = int(self.units[unit, CLOCK])
        return None if time == UNSET else time / 1e6

    def late(self, unit: int) -> int:
        return int(self.units[unit, LATE])

    def add(self, readings: Readings, *, finish: bool = False) -> Iterator[Samples]:
        """Yields the samples that become ready. ``finish`` closes the rest, as at a file's end."""
        count, depth, channels = self.queue_values.shape
        taken, done = 0, False
        while not done:
            wanted = min(len(readings) - taken, CELLS_AT_ONCE // (count * channels))
            room = wanted + 2 * count * depth + 1
            index, present = np.empty(room, np.int64), np.empty((room, count), np.bool_)
            values = np.empty((room, count, channels))
            fresh = np.empty((room, count, channels), np.bool_)
            taken, rows, done = _sample(
                self.period,
                self.twin_wait,
                self.sensors,
                self.first_state,
                self.fill,
                self.holds,
                self.units,
                self.open,
                self.held,
                self.queue_index,
                self.queue_values,
                self.queue_fresh,
                readings.channel,
                readings.time,
                readings.value,
                readings.lasting,
                taken,
                finish,
                index,
                present,
                values,
                fresh,
            )
            if rows:
                yield Samples(index[:rows], present[:rows], values[:rows], fresh[:rows])


@compiled
def _sample(
    period: int,
    twin_wait: int,
    sensors: int,
    first_state: int,
    fill: int,
    holds: Ints,
    units: Ints,
    slots: Floats,
    held: Floats,
    queue_index: Ints,
    queue_values: Floats,
    queue_fresh: Bools,
    channel: Ints,
    time: Ints,
    value: Floats,
    lasting: Bools,
    taken: int,
    finish: bool,
    index: Ints,
    present: Bools,
    values: Floats,
    fresh: Bools,
) -> tuple[int, int, bool]:
    """Goes on from reading ``taken``. Returns where it got to, the rows made, and if it is done."""
    count, depth, channels = queue_values.shape
    ring = slots.shape[1]

    def close(u: int, until: int) -> None:
        """Moves the unit's samples before ``until`` into its queue. A gap is skipped whole."""
        first = k = units[u, CLOSED]
        while first != UNSET and k < until and (k < first + ring or k <= units[u, FILLED]):
            slot, place = k % ring, (units[u, HEAD] + units[u, WAITING]) % depth
            for c in range(channels):
                n = slots[u, slot, c, COUNT]
                if n > 0:
                    held[u, c, VALUE] = level = slots[u, slot, c, LAST]
                    held[u, c, FROM], held[u, c, TO] = k, k + slots[u, slot, c, HOLD]
                    if c < first_state:
                        level = slots[u, slot, c, TOTAL] / n
                    if c < sensors:
                        units[u, FILLED] = k + fill
                else:
                    if slots[u, slot, c, HOLD] < 0:
                        held[u, c, TO] = UNSET
                    level = held[u, c, VALUE] if k <= held[u, c, TO] else np.nan
                queue_values[u, place, c], queue_fresh[u, place, c] = level, n > 0
                slots[u, slot, c, TOTAL] = slots[u, slot, c, COUNT] = slots[u, slot, c, HOLD] = 0
            if k <= units[u, FILLED]:
                queue_index[u, place] = k
                units[u, WAITING] += 1
            k += 1
        units[u, REACH], units[u, CLOSED] = first, until

    def release(rows: int, everything: bool) -> int:
        """Makes a row of each waiting sample that no twin can still join, oldest first."""
        while True:
            oldest = -UNSET
            for u in range(count):
                k = queue_index[u, units[u, HEAD]]
                ready = units[u, WAITING] > 0 and k < oldest
                for v in range(count if ready and not everything else 0):
                    if units[v, CLOSED] <= k and units[u, REACH] - units[v, CLOSED] < twin_wait:
                        ready = False
                if ready:
                    oldest = k
            if oldest == -UNSET:
                return rows
            index[rows] = oldest
            for u in range(count):
                head = units[u, HEAD]
                here = present[rows, u] = units[u, WAITING] > 0 and queue_index[u, head] == oldest
                for c in range(channels):
                    values[rows, u, c] = queue_values[u, head, c] if here else np.nan
                    fresh[rows, u, c] = here and queue_fresh[u, head, c]
                if here:
                    units[u, HEAD] = head + 1 if head + 1 < depth else 0
                    units[u, WAITING] -= 1
            rows += 1

    rows, now, sample, slot = 0, UNSET, 0, 0
    for i in range(taken, len(time) + (count if finish else 0)):
        if rows + count * depth > len(index):
            return i, rows, False
        ending = i >= len(time)
        if ending:
            u, c, moves = i - len(time), 0, False
            until = units[u, CLOCK] // period + 1 if units[u, CLOCK] != UNSET else UNSET
        else:
            u, c = divmod(channel[i], channels)
            if time[i] != now:
                now, sample = time[i], time[i] // period
                slot = sample % ring
            moves = c < sensors and not np.isnan(value[i])
            until = sample - (ring - 2) if moves else UNSET
        if until > units[u, CLOSED] or ending:
            close(u, max(until, units[u, CLOSED]))
            rows = release(rows, i == len(time) + count - 1)
        if ending:
            continue
        if moves:
            units[u, CLOCK] = max(units[u, CLOCK], now)
        first = units[u, CLOSED]
        if first == UNSET or sample < first:
            units[u, LATE] += first != UNSET and not np.isnan(value[i])
            if c >= sensors and sample >= held[u, c, FROM]:  # a late set-point stands from now on
                held[u, c, VALUE], held[u, c, FROM], held[u, c, TO] = value[i], sample, FOREVER
            continue
        # What cannot move the clock may lie beyond the ring, and then takes its newest slot.
        at = slot if sample < first + ring else (first + ring - 1) % ring
        if np.isnan(value[i]):
            slots[u, at, c, HOLD] = -1
        else:
            slots[u, at, c, TOTAL] += value[i]
            slots[u, at, c, COUNT] += 1
            slots[u, at, c, LAST] = value[i]
            slots[u, at, c, HOLD] = FOREVER if lasting[i] else holds[c]
    return len(time), rows, True
