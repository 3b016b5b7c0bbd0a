"""Guesses which units are twins, what each tag is for, and how long a period should be."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import takewhile
from statistics import median

from stillwatch.config.groups import MAX_TAGS, MAX_UNITS
from stillwatch.mqtt.discovery.survey import TagSeries
from stillwatch.mqtt.discovery.twins import Guess
from stillwatch_engine.settings import DAY, HOUR

MOST = {"sensors": MAX_TAGS, "conditions": 50, "states": 50}
PERIODS = (60, 120, 300, 600, 900, 1800, HOUR, 2 * HOUR, 4 * HOUR, 8 * HOUR, 12 * HOUR, DAY)

_CONDITION = re.compile(r"feed|set.?point|ambient|(?<![a-z])sp(?![a-z])", re.I)


@dataclass
class GroupGuess:
    name: str
    units: dict[str, dict[str, list[TagSeries]]]  # the series heard for each tag of each unit
    roles: dict[str, list[str]] = field(default_factory=dict)  # sensors, conditions and states
    left_out: int = 0

    def heard(self, tag: str) -> list[TagSeries]:
        return [series for tags in self.units.values() for series in tags.get(tag, ())]

    @property
    def spacing(self) -> float | None:
        spacings = [s.spacing for tag in self.roles["sensors"] for s in self.heard(tag)]
        return median(known) if (known := [each for each in spacings if each]) else None

    @property
    def period(self) -> float:
        """A column moves over minutes, so faster readings are averaged."""
        return next((each for each in PERIODS if each >= 0.9 * (self.spacing or 0)), DAY)


def guess_groups(guesses: list[Guess]) -> list[GroupGuess]:
    """Twins are units that have most of their tags in common. Makes the guesses' names valid."""
    units: dict[str, dict[str, list[TagSeries]]] = defaultdict(lambda: defaultdict(list))
    for guess in guesses:
        guess.unit, guess.sensor = _valid(guess.unit), _valid(guess.sensor)
        units[guess.unit][guess.sensor].append(guess.address.series)
    groups: list[GroupGuess] = []
    by_tag: dict[str, list[GroupGuess]] = defaultdict(list)
    for unit in sorted(units, key=lambda name: (-len(units[name]), _natural(name))):
        tags = units[unit].keys()
        for group in (group for tag in tags for group in by_tag[tag][-10:]):
            first = next(iter(group.units.values())).keys()
            if len(group.units) < MAX_UNITS and 2 * len(first & tags) >= len(first | tags):
                break
        else:
            groups.append(group := GroupGuess("", {}))
            for tag in tags:
                by_tag[tag].append(group)
        group.units[unit] = dict(units[unit])
    taken: dict[str, int] = {}
    for group in groups:
        group.units = {unit: group.units[unit] for unit in sorted(group.units, key=_natural)}
        _assign_roles(group)
        shared = takewhile(lambda letters: len(set(letters)) == 1, zip(*group.units, strict=False))
        stem = "".join(letters[0] for letters in shared)
        stem = stem if len(group.units) == 1 else stem.rstrip("-_ /.0123456789")
        stem = stem if len(stem) > 1 or len(group.units) == 1 else "twins"
        group.name = stem
        while group.name in taken:
            taken[stem] += 1
            group.name = f"{stem}-{taken[stem]}"
        taken[group.name] = 1
    useful = [group for group in groups if group.roles["sensors"]]
    return sorted(useful, key=lambda group: len(group.units) == 1)


def _assign_roles(group: GroupGuess) -> None:
    roles: dict[str, list[str]] = {role: [] for role in MOST}
    switches = []
    for tag in dict.fromkeys(tag for tags in group.units.values() for tag in tags):
        kinds = {series.kind for series in group.heard(tag)} - {None}
        if "word" in kinds or kinds == {"switch"}:
            roles["states"].append(tag)
            switches += [tag] * ("word" not in kinds)
        else:
            roles["conditions" if _CONDITION.search(tag) else "sensors"].append(tag)
    if not roles["sensors"]:
        roles["sensors"], roles["conditions"] = roles["conditions"] or switches, []
        roles["states"] = [tag for tag in roles["states"] if tag not in roles["sensors"]]
    group.roles = {role: tags[: MOST[role]] for role, tags in roles.items()}
    group.left_out = sum(len(tags[MOST[role] :]) for role, tags in roles.items())


def _valid(name: str) -> str:
    """Unprintable characters are spelled out, which keeps different names different."""
    if not name.isprintable() or name != name.strip() or not name:
        name = ascii(name)
    return name if len(name) <= 190 else f"{name[:90]}…{name[-90:]}"


def _natural(name: str) -> list[str]:
    return [part.zfill(20) if part.isdecimal() else part for part in re.split(r"(\d+)", name)]
