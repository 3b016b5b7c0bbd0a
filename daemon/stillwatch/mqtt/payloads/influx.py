"""InfluxDB's line protocol: ``measurement,tag=text field=1.5,count=61i nanoseconds``."""

import re

from stillwatch.mqtt.payloads.points import MAX_POINTS, Parsed, Rejected, check_count

# Every repeat is possessive, so that the time to match is linear in the line's length.
_KEY = r"(?:[^\\,= ]++|\\.)++"
_WORD = r"(?:[^\\, ]++|\\.)++"
_VALUE = r'(?:"(?:[^\\"]++|\\.)*+"|[^", ]*+)'
_TAG = re.compile(f"({_KEY})=({_WORD})")
_FIELD = re.compile(f"({_KEY})=({_VALUE})")
_LINE = re.compile(
    f"({_WORD})((?:,{_KEY}={_WORD})*+) ++({_KEY}={_VALUE}(?:,{_KEY}={_VALUE})*+)(?: ++([^ ]++))?"
)
_INTEGER = re.compile(r"-?\d++[iu]")
_FLAGS = {"t": True, "T": True, "f": False, "F": False}


def read_lines(text: str) -> Parsed:
    """The measurement becomes the label ``name``, as it is in Telegraf's JSON.

    >>> read_lines("column,unit=col1 level=61i 1780272000").points
    [(({'unit': 'col1'}, {'name': 'column'}), 'level', '1780272000', '61')]
    """
    parsed = Parsed("influx", [])
    lines = text.split("\n", MAX_POINTS + 1)
    check_count(len(lines) - 1)
    for at, line in enumerate(map(str.strip, lines), 1):
        if not line or line[0] == "#":
            continue
        if not (match := _LINE.fullmatch(line)):
            parsed.lost = Rejected("malformed", f"line {at} is not JSON, a value or line protocol")
            continue
        measurement, tags, fields, time = match.groups()
        labels = {_plain(key): _plain(value) for key, value in _TAG.findall(tags)}
        scopes = labels, {"name": _plain(measurement)}
        for field in _FIELD.finditer(fields):
            parsed.points.append((scopes, _plain(field[1]), time, _value(field[2])))
            check_count(len(parsed.points))
    return parsed


def _plain(name: str) -> str:
    return re.sub(r"\\([,= \\])", r"\1", name) if "\\" in name else name


def _value(text: str) -> str | bool:
    if text.startswith('"'):
        return re.sub(r'\\(["\\])', r"\1", text[1:-1])
    return text[:-1] if _INTEGER.fullmatch(text) else _FLAGS.get(text, text)
