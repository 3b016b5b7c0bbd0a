"""Guesses which part of a series' address names its unit, and which its sensor.

An address is a row of slots: the topic's levels, the message's labels, and the parts of the tag's
name. The unit is the slot whose values look like equipment and have the same sensors under them.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from stillwatch.mqtt.discovery.survey import SINGLE, TagSeries

Slot = tuple[str, Any]  # ("topic", 1), ("label", "unit") or ("part", 0)
SEPARATOR = re.compile(r"([./\\:]+)")
LONE_UNIT = "unit-1"
MOST_ROUNDS = 20

_EQUIPMENT = re.compile(
    r"(?i:col|column|colonne|kolonne|still|unit|tower|train|reactor|turbine|pump)"
    r"([-_ ]?\d+\w?|[-_ ]\w{1,2}|[A-Z]|[-_ ]?(?i:east|west|north|south))$"
)
_SHORT_FOR_COLUMN = re.compile(r"([CKck]-?\d+|[AB])$")
_FILLER = re.compile(
    r"(values?|val|v|pv|state|data|telemetry|tele|sensors?|tags|metrics|readings|default|json|raw"
    r"|_\w+|\+|)$",
    re.I,
)
_MEASURE = re.compile(
    r".*[°%/].*|(deg\w*|percent|celsius|[mk]?(bar|pa|w|g|m|l)|psig?|rpm|hz|[cfkv])$", re.I
)
_UNIT_KEYS = re.compile(r"unit|column|still|device|asset|equipment|machine|group", re.I)
# Twins that show only inside a name: col1_abv and col2_abv, or TT-101 and TT-201.
_INSIDE = (
    (re.compile(r"(.*?(?:\d+|[-_ ][A-Za-z]))[-_ ](.+)"), r"\1", r"\2"),
    (re.compile(r"([^-_ ]+)[-_ ](.+)"), r"\1", r"\2"),
    (re.compile(r"(.+)[-_ ]([A-Za-z]*\d+|[A-Z])"), r"\2", r"\1"),
    (re.compile(r"([A-Z]{1,4}[-_]?)(\d)(\d{2,3}\w*)"), r"unit-\2", r"\1x\3"),
)


class Address:
    def __init__(self, series: TagSeries) -> None:
        self.series = series
        self.pieces = SEPARATOR.split(series.name) if series.name else []
        topic = [(("topic", at), level) for at, level in enumerate(series.topic.split("/"))]
        parts = [(("part", at), part) for at, part in enumerate(self.pieces[::2])]
        labels = [(("label", key), text) for key, text in series.labels]
        self.slots: dict[Slot, str] = dict([*topic, *labels, *parts])
        # The slots that can name the sensor; the last that says anything is the leaf.
        self.own: list[Slot] = [slot for slot, _ in parts or topic]
        telling = [slot for slot, text in [*topic, *parts] if not _FILLER.match(text)]
        self.leaf = telling[-1] if telling else self.own[-1]

    def sensor_slots(self, unit: Slot | None) -> list[Slot]:
        """What names the sensor, if that slot names the unit."""
        own = self.own if self.pieces else self.own[: self.leaf[1] + 1]
        if unit not in own:
            return own if self.pieces else own[-1:]
        at = own.index(unit)
        after = own[at + 1 :]
        while len(after) > 1 and _FILLER.match(self.slots[after[0]]):
            del after[0]
        return after or own[:at][-1:]

    def span(self, parts: Sequence[Slot]) -> slice:
        return slice(2 * parts[0][1], 2 * parts[-1][1] + 1)

    def text(self, slots: Sequence[Slot]) -> str:
        """Parts of the tag's name keep their own separators."""
        words = [self.slots[slot] for slot in slots if slot[0] != "part"]
        if parts := [slot for slot in slots if slot[0] == "part"]:
            words.append("".join(self.pieces[self.span(parts)]))
        return "/".join(words)


@dataclass
class Guess:
    address: Address
    unit: str
    sensor: str
    unit_slots: list[Slot]
    sensor_slots: list[Slot]  # empty if no pattern can say it
    varied: frozenset[Slot]  # the slots that differ among its relatives


def guess_names(heard: Sequence[TagSeries]) -> list[Guess]:
    guesses: list[Guess] = []
    for family in _families(heard):
        for attempt in range(MOST_ROUNDS):
            taken, unit = _choose(family, last=attempt == MOST_ROUNDS - 1)
            guesses += _look_inside(_name(taken, unit))
            done = set(taken)
            if not (family := [address for address in family if address not in done]):
                break
    order = {series: at for at, series in enumerate(heard)}
    return sorted(guesses, key=lambda guess: order[guess.address.series])


def _families(heard: Sequence[TagSeries]) -> Iterator[list[Address]]:
    """Series of one shape under one root, or under roots with the same things below them."""
    by_root: dict[tuple[Any, ...], list[TagSeries]] = defaultdict(list)
    for series in heard:
        shape = "single" if series.format in SINGLE else series.format
        by_root[shape, series.topic.partition("/")[0]].append(series)
    owners: dict[tuple[Any, ...], list[Address]] = {}
    families = []
    for (shape, _), members in by_root.items():
        below = [(shape, series.topic.partition("/")[2], series.name) for series in members]
        family = next((owners[key] for key in below if key in owners), [])
        if not family:
            families.append(family)
        family += map(Address, members)
        owners.update(dict.fromkeys(below, family))
    yield from families


def _choose(family: list[Address], last: bool) -> tuple[list[Address], Slot | None]:
    """The likeliest unit slot, and the series that it suits. The rest get another round."""
    best: tuple[float, list[Address], Slot | None] = (-1.0, family, None)
    slots = Counter(slot for address in family for slot in address.slots)
    for slot, _ in [] if last else slots.most_common(40):
        names = {
            address: (address.slots[slot], address.text(sensor))
            for address in family
            if address.slots.get(slot, "+").strip() not in ("", "+")
            and (sensor := address.sensor_slots(slot))
            and _can_be_unit(address, slot)
        }
        if names:
            paired = _paired(list(names.values()))
            score = _score(slot, list(names.values()), paired) * (len(names) / len(family)) ** 0.5
            twins = {unit for unit, _ in paired}
            if score > best[0]:
                best = score, [a for a, n in names.items() if n[0] in twins or not twins], slot
    return best[1:]


def _can_be_unit(address: Address, slot: Slot) -> bool:
    """The leaf names the sensor, unless it is plainly equipment, as in plant/abv/col1."""
    if slot == address.leaf:
        return bool(_EQUIPMENT.match(address.slots[slot]))
    return slot[0] != address.leaf[0] or slot[0] == "label" or slot[1] < address.leaf[1]


def _paired(names: Sequence[tuple[str, str]]) -> list[tuple[str, str]]:
    """The (unit, sensor) pairs whose sensor another unit has too."""
    owners = Counter(sensor for _, sensor in set(names))
    return [name for name in names if owners[name[1]] > 1]


def _alike(values: set[str]) -> bool:
    """Like col1 and col2, or Still A and Still B."""
    stems = {re.sub(r"\d+|(?<![A-Za-z])[A-Za-z]$|[A-Z]$", "", value) for value in values}
    return len(stems) <= len(values) / 2


def _score(slot: Slot, names: list[tuple[str, str]], paired: list[tuple[str, str]]) -> float:
    units = {unit for unit, _ in names}

    def share(pattern: re.Pattern[str]) -> float:
        return sum(bool(pattern.match(unit)) for unit in units) / len(units)

    score = len(paired) / len(names) * (1.0 if len({sensor for _, sensor in paired}) > 1 else 0.4)
    score += 0.3 * (len(units) > 1) + 0.4 * _alike(units) + 1.2 * share(_EQUIPMENT)
    score += 0.2 * share(re.compile(r".*\d")) - 0.5 * share(_FILLER)
    if slot[0] == "label":
        if _UNIT_KEYS.match(slot[1]):
            score += -1.5 if share(_MEASURE) > 0.5 else 0.75  # "unit" may be kPa
        return score
    return float(score + 0.01 * slot[1] + 0.1 * (slot[0] == "part"))


def _name(family: list[Address], unit: Slot | None) -> list[Guess]:
    """Further slots join the unit's name or the sensor's only if they tell series apart."""
    values: dict[Slot, set[str]] = defaultdict(set)
    for address in family:
        for slot, text in address.slots.items():
            values[slot].add(text)
    varied = frozenset(slot for slot in values if len(values[slot]) > 1)

    def guesses(for_unit: list[Slot], for_sensor: list[Slot]) -> list[Guess]:
        made = []
        for address in family:
            own = address.sensor_slots(unit)
            units = [s for s in address.slots if s == unit or s in for_unit]
            sensors = [s for s in address.slots if s in own or s in for_sensor]
            name = address.text(units) or LONE_UNIT
            made.append(Guess(address, name, address.text(sensors), units, sensors, varied))
        return made

    def distinct(made: list[Guess]) -> int:
        return len({(guess.unit, guess.sensor) for guess in made})

    extra: tuple[list[Slot], list[Slot]] = ([], [])
    best = guesses(*extra)
    for slot in reversed([slot for slot in values if slot in varied and slot != unit][:40]):
        if distinct(best) == len(family):
            break
        several = len({guess.sensor for guess in best}) > 2
        before = slot[0] == "label" or (unit is not None and (slot[0] != unit[0] or slot < unit))
        side = extra[0] if before and (several or _alike(values[slot])) else extra[1]
        side.append(slot)
        if distinct(tried := guesses(*extra)) > distinct(best):
            best = tried
        else:
            side.pop()
    return best


def _look_inside(guesses: list[Guess]) -> list[Guess]:
    if len({guess.unit for guess in guesses}) > 1:
        return guesses
    for pattern, unit, sensor in _INSIDE:
        found = {
            at: (match.expand(unit), match.expand(sensor))
            for at, guess in enumerate(guesses)
            if (match := pattern.fullmatch(guess.sensor))
        }
        paired = _paired(list(found.values()))
        twins = {name for name, _ in paired}
        if (
            len(paired) >= max(4, 0.6 * len(guesses))
            and len({name for _, name in paired}) > 1
            and all(_EQUIPMENT.match(name) or _SHORT_FOR_COLUMN.match(name) for name in twins)
            and not _EQUIPMENT.match(guesses[0].unit)
        ):
            for at, names in found.items():
                if names[0] in twins:
                    guesses[at].unit, guesses[at].sensor = names
                    guesses[at].sensor_slots = []
            break
    return guesses
