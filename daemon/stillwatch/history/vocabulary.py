"""The words that historians and people use in files, and how names are compared."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache


def _set(text: str) -> frozenset[str]:
    return frozenset(word.strip() for word in text.split(","))


# Column names, as plain() gives them.
TIME_NAMES = _set(
    "time, timestamp, time stamp, datetime, date time, date, ts, epoch, unix, unix time, unixtime,"
    "utc, time utc, timestamp utc, date and time, last changed, zeit, zeitstempel, datum, uhrzeit,"
    "fecha, hora, heure, horodatage, event time, sample time, source timestamp"
)
TAG_NAMES = _set(
    "tag, tagname, tag name, tag id, tagid, tagpath, tag path, sensor, sensor name, sensor id,"
    "variable, variable name, varname, point, point name, pointname, signal, channel, metric,"
    "parameter, entity id, field, item, item id, node id, nodeid, attribute, topic, key"
)
LOOSE_TAG_NAMES = _set("name, id, measurement, series, path")
VALUE_NAMES = _set("value, val, v, reading, varvalue, tag value, state, wert, valeur, valor")
UNIT_NAME = re.compile(
    r"(?:unit|asset|equipment|machine|device|turbine|column|still|tower|train)"
    r" ?(?:name|id|no|number)?"
)
QUALITY_NAMES = _set(
    "quality, qual, q, opc quality, opcquality, quality code, status, status code, statuscode"
)
LABEL_NAMES = _set(
    "anomaly, is anomaly, changepoint, change point, label, labels, class, target, outlier, attack,"
    "fault, is fault, faulty, failure, ground truth"
)
ROW_NUMBER_NAME = re.compile(
    r"(?:|index|idx|id|row|record|sample|obs|observation|line|n|no|nr|num|number|seq|unnamed 0"
    r"|index level 0) ?(?:no|number|id|index)?"
)

# What stands in a cell in place of a reading, in lower case.
NO_READING = _set(
    "bad, bad input, bad data, bad quality, no data, nodata, no sample, no result, i/o timeout,"
    "scan timeout, scan off, inp outrange, comm fail, calc failed, not connect, intf shut,"
    "pt created, configure, over range, under range, unavailable, unknown, undefined, nan, null,"
    "none, na, n/a, #n/a, #value!, #div/0!, #num!, #ref!, inf, -inf, -, --, ---, ?, ???"
)
NO_SENSOR_CODES = (888.8, -888.8, -88.8, 999.9, -999.9, -999, 9999, -9999, 9999.9, -9999.9, 99999,
                   -99999, -999.25, 32767, -32767, -32768, 3276.7, -3276.8, 65535)  # fmt: skip

_UNSEEN = re.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x9f\u200b\ufeff]")
_MEASURE = re.compile(
    r"[\[(].*[\])]|.*[°%℃].*|-|deg ?[cf]?|[cfkvas]|[mk]?(?:bar|pa|psi)[ag]?|mpa|rpm|ppm|ph|hz|pct"
    r"|[kmc]?m[23²³]?|[km]?(?:g|wh?|v|a)|l|h|min|sec|utc|percent|celsius|units?|[\w³²]{1,4}/\w{1,3}"
    r"|[ymdhs]{2,4}[-/.:][ymdhs/.: -]+",
    re.IGNORECASE,
)


def is_measure(text: str) -> bool:
    """Whether this is a unit of measure, such as °C or kg/h."""
    return len(text) < 40 and bool(_MEASURE.fullmatch(text))


@lru_cache(maxsize=2**15)
def fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


@lru_cache(maxsize=2**15)
def key(name: str) -> str:
    """A name without its letter case and punctuation.

    >>> key("Column-1/T_in")
    'column 1 t in'
    """
    return " ".join(re.findall(r"[^\W_]+", fold(name)))


@lru_cache(maxsize=2**15)
def plain(name: str) -> str:
    """The key of a name, less a unit of measure in brackets.

    >>> plain("Feed rate [kg/h]")
    'feed rate'
    """
    return key(re.sub(r"[\[(][^\[\]()]*[\])]$", "", name))


def find_name(name: str, known: Iterable[str]) -> str | None:
    """The one of the known names that is meant: the same one, or else the only close one."""
    names = list(known)
    if name in names:
        return name
    for loosen in (fold, key, plain):
        wanted = loosen(name)
        close = [other for other in names if loosen(other) == wanted] if wanted else []
        if close:
            return close[0] if len(close) == 1 else None
    return None


def clean_name(cell: str) -> str:
    """A name on one line, without the apostrophe that keeps a spreadsheet from running it."""
    name = " ".join(_UNSEEN.sub("", unicodedata.normalize("NFC", cell)).split())
    return name[1:] if re.match(r"'[=+\-@]", name) else name
