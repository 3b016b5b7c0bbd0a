"""Reads quality flags: words, or the codes of OPC DA and OPC UA."""

import re
from collections.abc import Callable

import numpy as np

from stillwatch.history.table import Table
from stillwatch.history.vocabulary import QUALITY_NAMES, find_name, fold, plain
from stillwatch.model.errors import UserError
from stillwatch.model.formatting import quoted
from stillwatch_engine.arrays import Bools

_GOOD = re.compile(r"good.*|g|ok|okay|valid|normal|true|yes|gut")
_BAD = re.compile(r"(?:bad|uncertain|questionable).*")
_OF_A_TAG = re.compile(r"(?i)(.+?)[\s._:/(\[-]+(?:quality|status|q)[)\]]?")
_UA_UNCERTAIN = 2**30


def find_flags(
    table: Table, free: list[str], long: bool, is_channel: Callable[[str], bool]
) -> dict[str, tuple[str | None, Bools]]:
    """For each quality column: the column that it is about, or None for all, and the bad rows."""
    told = table.options.quality_column
    if told is not None:
        if told.casefold() == "none":
            return {}
        name = table.require(told)
        return {name: (None, _bad_rows(table, name))}
    flags: dict[str, tuple[str | None, Bools]] = {}
    for name in free:
        about = _OF_A_TAG.fullmatch(name)
        tag = about and (find_name(about[1], free) or find_name(f"{about[1]} value", free))
        general = plain(name) in QUALITY_NAMES
        # In a wide file "quality" may be a lab value, and "status" the state of the plant.
        if (general and long) or ((general or tag) and not is_channel(name) and _sure(table, name)):
            flags[name] = (tag, _bad_rows(table, name))
    return flags


def _code(flag: str) -> int | None:
    found = re.fullmatch(r"(\d{1,10})(?:[.,]0+)?|0x([0-9a-f]{1,8})", flag)
    return None if not found else int(found[1]) if found[1] else int(found[2], 16)


def _sure(table: Table, name: str) -> bool:
    if table.cells(name).n_unique() > 30:
        return False
    flags = [flag.casefold() for flag in table.groups(name)[1][1:]]
    if table.options.good_quality:
        return any(good.casefold() in flags for good in table.options.good_quality)
    codes = [_code(flag) for flag in flags]
    opc = all(code is not None and code % 4 == 0 and (code < 96 or code >= 192) for code in codes)
    worded = any(flag.startswith("good") for flag in flags) or {"ok", "bad"} <= set(flags)
    return worded or (opc and 192 in codes)


def _bad_rows(table: Table, name: str) -> Bools:
    rows, labels = table.groups(name)
    flags = [fold(flag) for flag in labels[1:]]
    codes = [_code(flag) for flag in flags]
    numbers = [code for code in codes if code is not None]
    if told := {flag.casefold() for flag in table.options.good_quality}:
        good = [flag in told or str(code) in told for flag, code in zip(flags, codes, strict=True)]
    elif any(map(_GOOD.fullmatch, flags)) or (flags and all(map(_BAD.match, flags))):
        good = [bool(_GOOD.fullmatch(flag)) for flag in flags]
    elif any(code >= _UA_UNCERTAIN for code in numbers):
        good = [code is not None and code < _UA_UNCERTAIN for code in codes]
    elif any(code & 0xC0 == 0xC0 for code in numbers):
        good = [code is not None and code & 0xC0 == 0xC0 for code in codes]
    elif len(flags) <= 1:
        good = [True] * len(flags)
    else:  # 0 is good in OPC UA and bad in OPC DA
        raise UserError(
            f"{table.label}: which of {quoted(labels[1:])} in {name!r} means a good reading?"
            " Give --good-quality FLAG, or --quality-column none"
        )
    bad: Bools = ~np.array([True, *good])[rows]
    return bad
