"""Splits names such as "Still 2 Level" into a unit and a sensor."""

import re
from collections import defaultdict
from collections.abc import Sequence

from stillwatch.model.errors import UserError


class UnitPattern:
    """
    >>> UnitPattern("Flotation Column {unit} {sensor}").split("Flotation Column 01 Air Flow")
    ('Column 01', 'Air Flow')
    """

    def __init__(self, text: str) -> None:
        parts = re.split(r"(\{unit\}|\{sensor\})", text)
        if sorted(parts[1::2]) != ["{sensor}", "{unit}"]:
            raise UserError(
                f"--unit-pattern needs {{unit}} and {{sensor}} once each, as in"
                f" 'Still {{unit}} {{sensor}}', but is {text!r}"
            )
        # The unit is the shorter part, since sensor names tend to hold spaces and underscores.
        fields = {"{unit}": "(?P<unit>.+?)", "{sensor}": "(?P<sensor>.+)"}
        spelled = "".join(fields.get(part) or re.escape(part) for part in parts)
        self._pattern = re.compile(spelled, re.IGNORECASE)
        before = re.search(r"[^\W\d_]+[ _-]?$", parts[parts.index("{unit}") - 1])
        self._word = before[0] if before else ""

    def split(self, name: str) -> tuple[str, str] | None:
        found = self._pattern.fullmatch(name)
        return (self._word + found["unit"], found["sensor"]) if found else None


def suggest_pattern(names: Sequence[str]) -> tuple[str, int] | None:
    """A pattern under which most names are the same sensors of several units, and how many.

    >>> suggest_pattern(["Still 1 abv", "Still 2 abv", "Still 1 level", "Still 2 level"])
    ('Still {unit} {sensor}', 2)
    """
    texts = ["{unit}/{sensor}", "{unit}.{sensor}", "{unit}:{sensor}"]
    for name in names[:: len(names) // 5 + 1]:
        if found := re.match(r"([^\d{}]*)\d+([ _./-])", name):
            texts.append(f"{found[1]}{{unit}}{found[2]}{{sensor}}")
        if found := re.search(r"([ _.-])(?:\d+|[A-Za-z])$", name):
            texts.append(f"{{sensor}}{found[1]}{{unit}}")
    for text in dict.fromkeys(texts):
        sensors = defaultdict(set)
        for unit, sensor in filter(None, map(UnitPattern(text).split, names)):
            sensors[unit].add(sensor)
        shared = set.intersection(*sensors.values()) if len(sensors) > 1 else set()
        if len(shared) > 1 and 2 * len(shared) * len(sensors) > len(names):
            return text, len(sensors)
    return None
