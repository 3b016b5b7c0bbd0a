"""Works out from one cell how a time is spelled, so that Polars can parse all cells like it."""

import re
from dataclasses import dataclass

from stillwatch.history.model import DateOrder

_WEEKDAY = r"(?i)^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s+"
_YEAR = r"(?P<Y>\d{4}|\d\d)"
_NAME = r"(?P<B>[^\W\d_]{3,10})\.?"
_DAY = r"(?P<d>\d\d?)(?:st|nd|rd|th)?"
_DATES = [
    re.compile(pattern + r"(?!\d)")
    for pattern in (
        r"(?P<Y>\d{4})[-/.年] ?(?P<m>\d\d?)[-/.月] ?(?P<d>\d\d?)日?",
        rf"(?P<first>\d\d?)(?P<mark>[-/.]) ?(?P<second>\d\d?)(?P=mark) ?{_YEAR}",
        r"(?P<Y>(?:19|20)\d\d)(?P<m>\d\d)(?P<d>\d\d)(?=[T _-]\d)",
        rf"{_DAY}[-/. ]{{0,2}}{_NAME}[-/, ]{{0,2}}{_YEAR}",
        rf"{_NAME}[-/ ]{{1,2}}{_DAY},?[-/ ]{{1,2}}{_YEAR}",
        rf"(?P<Y>\d{{4}})[-/ ]{_NAME}[-/ ]{_DAY}",
    )
]
_OFFSET = r"(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?"
_CLOCK = re.compile(
    r"(?:[-T_,:@ ]{1,3}|\s+at\s+|\s+|^)"
    r"(?P<H>\d\d?)(?P<colon>[:.h-]?)(?P<M>\d\d|(?<=:)\d)"
    r"(?:(?P=colon)(?P<S>\d\d?)(?P<f>[.,:]\d+)?)?\s*(?P<p>[ap]\.?m\.?)?"
    rf"\s*(?P<zone>[a-z]{{1,5}})?(?:{_OFFSET})?(?: ?[\[(]?[a-z][\w/ ]+[\])]?)?",
    re.IGNORECASE,
)
# Abbreviations that mean one thing worldwide; CST, IST and BST do not.
_ZONE_HOURS = {
    "Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "MEZ": 1, "MESZ": 2,
    "EET": 2, "EEST": 3, "EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8,
    "PDT": -7, "JST": 9, "AEST": 10, "AEDT": 11,
}  # fmt: skip
_MONTHS = {  # how each month's name begins in the main European languages
    "Jan": "jan jän ene gen", "Feb": "feb fév fev", "Mar": "mar mär mrz mrt maa",
    "Apr": "apr avr abr", "May": "may mai mag mei", "Jun": "jun juin giu", "Jul": "jul juil lug",
    "Aug": "aug aoû aou ago", "Sep": "sep set", "Oct": "oct okt out ott", "Nov": "nov",
    "Dec": "dec dez déc dic",
}  # fmt: skip
_PLACES = {"dmy": ("%d", "%m"), "mdy": ("%m", "%d"), "ymd": ("%y", "%m")}


@dataclass(frozen=True)
class Spelling:
    format: str  # for strptime; a zone is literal text in it, which is several times faster
    offset: int | None  # seconds ahead of UTC, or None for local time
    repairs: tuple[tuple[str, str], ...]  # patterns that cells must hold, and their replacements
    dated: bool
    clocked: bool
    mark: str  # between day and month where both are numbers in an open order, else empty
    vague_zone: str  # an abbreviation that names no single offset
    extra_days: int  # 24:00 is the next day's 00:00


def spell(cell: str, order: DateOrder = "dmy") -> Spelling | None:
    """
    >>> found = spell("1/2/24 3:04 PM +01:00", "mdy")
    >>> found.format, found.offset
    ('%m/%d/%y %I:%M %p +01:00', 3600)
    """
    if not 3 <= len(cell) <= 80:
        return None
    repairs = []
    if weekday := re.match(_WEEKDAY, cell):
        cell = cell[weekday.end() :]
        repairs.append((_WEEKDAY, ""))
    date = next((found for pattern in _DATES if (found := pattern.match(cell))), None)
    rest = cell[date.end() :] if date else cell
    clock = _CLOCK.fullmatch(rest)
    if (rest and not clock) or not (date or (clock and clock["colon"] == ":")):
        return None

    text, parts = "", date.groupdict() if date else {}
    if date:
        fields = {"Y": "%Y" if len(date["Y"]) == 4 else "%y", "m": "%m", "d": "%d", "B": "%b"}
        if "first" in parts:
            if order == "ymd" and len(date["Y"]) == 4:
                return None
            fields["first"], fields["second"] = _PLACES[order]
            fields["Y"] = "%d" if order == "ymd" else fields["Y"]
        if name := parts.get("B"):
            month = _english_month(name)
            if month is None:
                return None
            if month.casefold() != name.casefold():
                repairs.append((name, month))
        text = _with_fields(date, fields)
    else:
        repairs.append(("^", "2001-01-01 "))
        text = "%Y-%m-%d "

    offset, vague_zone, extra_days = None, "", 0
    if clock:
        digits = len(clock["f"] or ".") - 1
        fraction = f"%.{digits}f" if digits in (3, 6, 9) else "%.f"
        hour = "%I" if clock["p"] else "%H"
        text += _with_fields(clock, {"H": hour, "M": "%M", "S": "%S", "f": fraction, "p": "%p"})
        if clock["f"] and clock["f"][0] != ".":
            repairs.append((r"(\d:\d\d:\d\d)[,:]", "${1}."))
        if "." in (clock["p"] or ""):
            repairs.append((r"(?i)([ap])\.m\.?", "${1}m"))
        if clock["H"] == "24":
            repairs.append((r"([ T])24:00", "${1}00:00"))
            extra_days = 1
        offset = _offset(clock)
        vague_zone = clock["zone"] or "" if offset is None else ""
    mark = parts.get("mark", "")
    return Spelling(
        text, offset, tuple(repairs), bool(date), bool(clock), mark, vague_zone, extra_days
    )


def heading_offset(heading: str) -> int | None:
    """Seconds ahead of UTC, if a column's name says so.

    >>> heading_offset("Date Time, GMT-05:00"), heading_offset("time_utc"), heading_offset("time")
    (-18000, 0, None)
    """
    found = re.search(rf"(?i)(?<![a-z])(?P<zone>UTC|GMT)(?![a-z]) ?(?:{_OFFSET})?", heading)
    return _offset(found) if found else None


def _offset(found: re.Match[str]) -> int | None:
    if found["sign"]:
        seconds = int(found["hours"]) * 3600 + int(found["minutes"] or 0) * 60
        return -seconds if found["sign"] == "-" else seconds
    hours = _ZONE_HOURS.get((found["zone"] or "").upper())
    return None if hours is None else hours * 3600


def _english_month(name: str) -> str | None:
    folded = name.casefold()
    starts = _MONTHS.items()
    return next((month for month, text in starts if folded.startswith(tuple(text.split()))), None)


def _with_fields(found: re.Match[str], fields: dict[str, str]) -> str:
    text = found[0]
    groups = [group for group, held in found.groupdict().items() if held and group in fields]
    for group in sorted(groups, key=found.start, reverse=True):
        text = text[: found.start(group)] + fields[group] + text[found.end(group) :]
    return text
