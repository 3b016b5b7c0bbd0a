"""A small plant, and alert events in it."""

import json
from hashlib import sha256

from stillwatch.config import parse_config
from stillwatch.text.notices import notice_for
from stillwatch_engine.findings import Evidence, Finding
from stillwatch_engine.lifecycle import Event

JUNE = 1_780_272_000.0  # 2026-06-01T00:00:00Z
STILLS = {
    "units": {"column-1": {"label": "Column 1"}, "column-2": {"label": "Column 2"}},
    "sensors": {
        "t_out": {"label": "Outlet temperature", "unit": "°C"},
        "p_vapor": {"label": "Vapour pressure", "unit": "kPa"},
        "level": {},
    },
    "conditions": {"feed_flow": {"label": "Feed flow", "unit": "m³/h"}},
    "wear": {"fouling": {"value": "p_vapor", "limit": 165}},
}
HOT = Evidence("t_out", "high", JUNE - 1800, 105.7312, 104.5)


def config_with(**keys):
    return parse_config(json.dumps({"groups": {"stills": STILLS}, **keys}, default=str))


def event(kind="drift", unit="column-2", evidence=(HOT,), finding=None, **fields):
    found = Finding(kind, unit, JUNE - 1800, tuple(evidence), **(finding or {}))
    blamed = tuple(item.sensor for item in evidence)
    usual = {"group": "stills", "status": "firing", "time": JUNE, "started": JUNE, "blamed": blamed}
    fields = usual | fields
    return Event(
        finding=found,
        alert_id=sha256(f"{found.key} {fields['started']}".encode()).hexdigest()[:24],
        **fields,
    )


def notice(number=0, **fields):
    """An event of the alert with this number."""
    fields = {"started": JUNE + number, "time": JUNE + number} | fields
    return notice_for(event(**fields), config_with())
