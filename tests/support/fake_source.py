"""A made-up daemon for the server, the metrics and the pages: the simulated plant, with alerts."""

import html
import json
import re
import time
from contextlib import closing, contextmanager
from functools import cache

import numpy as np
from msgspec.structs import replace

from stillwatch.demo.plant import CHANNELS, SENSORS, TAGS, Fault, Scenario, simulate
from stillwatch.model import status as st
from stillwatch.model.notice import Notice
from stillwatch.reports.replay import ReplayGroup
from stillwatch.reports.thinning import thin
from stillwatch.web.server import Server
from stillwatch_engine.findings import Evidence, Life

DAY = 86_400
START = 1_780_272_000  # 2026-06-01T00:00:00Z
ONSET = START + 9.75 * DAY
CLOCK = START + 10 * DAY
UNITS = ("column-1", "column-2")
MARKUP = "<b>x</b> %{y} </script>"


@cache
def plant():
    """Times, and values by sample, unit and channel. column-2's t_out is high from ONSET."""
    fault = Fault("bias", "column-2", "t_out", start=9.75, end=10, size=2.5)
    values = simulate(Scenario(days=10, seed=1, faults=(fault,))).values
    return START + 60.0 * np.arange(len(values)), values


def notice(alert_id="a1", since=ONSET, sensor="t_out", **changes):
    fields = {
        "id": f"{alert_id}-firing",
        "alert_id": alert_id,
        "status": "firing",
        "kind": "drift",
        "severity": "warning",
        "group": "stills",
        "unit": "column-2",
        "sensors": (sensor,),
        "time": since + 1200,
        "started": since + 1200,
        "since": since,
        "title": "Column 2 has changed",
        "summary": "Outlet temperature is 1.5 °C above normal. Its twin has not moved.",
        "advice": "Check the instrument against a local gauge, then the column's steam supply.",
        "link": f"http://127.0.0.1/?group=stills&alert={alert_id}",
        "evidence": (Evidence(sensor, "high", since, 106.0, 104.5),),
    }
    return Notice(**fields | changes)


def resolved(firing, after=7200):
    return replace(firing, id=f"{firing.alert_id}-end", status="resolved", time=firing.time + after)


def _tag(name, learned):
    tag = TAGS[name]
    low, high = (tag.nominal - 3 * tag.sd, tag.nominal + 3 * tag.sd) if learned else (None, None)
    return st.SensorStatus(
        name=name,
        label=tag.label,
        unit=tag.unit,
        state="watched" if learned else "learning",
        value=tag.nominal,
        low=low and round(low, 2),
        high=high and round(high, 2),
        detectable=tag.sd if learned else None,
        expected=tag.nominal if learned else None,
    )


def _unit(name, twin, learned, now):
    wear = st.WearStatus(
        indicator="fouling",
        label="Vapour pressure",
        unit="kPa",
        limit=165.0,
        clean=135.0,
        level=147.0,
        cluster=1 if learned else None,
        life=Life(9.0 * DAY, 12.0 * DAY, 17.0 * DAY) if learned else None,
        note=None if learned else "too little history",
        last_cleaning=START + 2.0 * DAY,
    )
    return st.UnitStatus(
        name=name,
        label=name.replace("column-", "Column "),
        state="watching" if learned else "learning",
        progress=1.0 if learned else 0.43,
        clock=float(CLOCK),
        last_seen=now - 2,
        readings=72_000,
        late=3,
        scores={"past": 0.3, twin: 0.4} if learned else {},
        dissimilarities=[
            st.DissimilarityStatus(against=against, window=window, pooled=0.125, separate=separate)
            for against in (("past", twin) if learned else (twin,))
            for window, separate in (("1d", None), ("7d", 0.25))
        ],
        sensors=[_tag(tag, learned) for tag in SENSORS],
        conditions=[_tag("feed_flow", learned)],
        wear=[wear],
    )


def group(name="stills", units=UNITS, learned=True, now=0.0):
    model = st.WearModel(
        indicator="fouling", growth=[2e-7, 4e-7], refits=4, failures=0, last_refit=CLOCK - 3600.0
    )
    twins = [_unit(unit, units[at - 1], learned, now) for at, unit in enumerate(units)]
    return st.GroupStatus(name=name, period=60.0, units=twins, wear=[model])


def status(groups=1, learned=True, now=None):
    now = now or time.time()
    more = [(f"line {at}", (f"c{at}a", f"c{at}b")) for at in range(1, groups)]
    return st.Status(
        version="1.2.3",
        time=now,
        started=now - 3 * DAY,
        timezone="Europe/Paris",
        groups=[group(name, units, learned, now) for name, units in [("stills", UNITS), *more]],
        alerts=[],
        shelves=[],
        broker=st.BrokerStatus(
            url="mqtt://127.0.0.1:1883",
            connected=True,
            subscribed=True,
            cause=None,
            detail=None,
            failures={"refused": 1, "password": 0},
            sessions_lost=0,
            messages=28_800,
        ),
        store=st.StoreStatus(size=12_000_000, problem=None, failures=0),
        receivers=[
            st.ReceiverStatus(
                name="shift", waiting=0, delivered=2, failures=1, oldest_waiting=None, problem=None
            )
        ],
        rejected={"malformed": 2, "time": 0},
        config_problem=None,
        partition_refits=40,
        partition_failures=0,
    )


def wear_trend():
    days = np.linspace(-20, 10, 121)
    level = 135 + 1.5 * np.where(days < 2, (days + 20) * 0.85, days - 2)
    ends = {"p05": 17, "p50": 12, "p95": 9}
    return st.WearTrend(
        level=thin(START + days * DAY, level)[0],
        cleanings=[START + 2.0 * DAY],
        fan={b: st.Curve(time=[CLOCK, CLOCK + d * DAY], value=[147, 165]) for b, d in ends.items()},
    )


def dissimilarities(unit, times):
    lines = {}
    for item in unit.dissimilarities:
        value = (0.15 if item.window == "1d" else 0.09) + 0.01 * np.sin(times / 3e4)
        lines.setdefault(item.against, {})[item.window] = thin(times, value, buckets=100)[0]
    return lines


def history(days, sensors=None):
    """White noise as a replay's input; with ``sensors``, that many called s0, s1 and so on."""
    times = START + 60.0 * np.arange(days * 1440)
    twins = group()
    for unit in twins.units if sensors else ():
        first, unit.conditions = unit.sensors[0], []
        unit.sensors = [replace(first, name=f"s{at}", label=f"s{at}") for at in range(sensors)]
    random = np.random.default_rng(0)
    scores = random.uniform(0, 0.6, (len(times), 2))
    return ReplayGroup(
        status=twins,
        times=times,
        values=random.normal(95, 0.2, (len(times), 2, sensors or 6)),
        past=scores,
        twin=scores,
        learned=dict.fromkeys(UNITS, START + 2.0 * DAY),
        dissimilarities={u.name: dissimilarities(u, times[::60]) for u in twins.units},
        wear={unit: {"fouling": wear_trend()} for unit in UNITS},
    )


class FakeSource:
    """Tests change ``now``, ``events`` (oldest first) and ``well``, and read ``asked``."""

    def __init__(self, **options):
        self.now = status(**options)
        self.times, self.values = plant()
        self.events, self.asked, self.well = [], [], True

    def fire(self, firing, shelved=False):
        self.events.append(firing)
        self.now.alerts.append(st.AlertStatus(notice=firing, shelved=shelved))

    def status(self):
        return self.now

    def trends(self, group, sensors, start, end):
        if sensors:
            self.asked.append((group, sensors, start, end))
        units = {each.name: each for each in self.now.groups}[group].units
        times, values = self.times, self.values
        rows = (times >= start) & (times <= end)
        columns = [CHANNELS.index(name) if name in CHANNELS else 3 for name in sensors]
        return st.Trends(
            sensors={
                unit.name: dict(
                    zip(sensors, thin(times[rows], values[rows, at][:, columns]), strict=True)
                )
                for at, unit in enumerate(units)
            },
            dissimilarities={unit.name: dissimilarities(unit, times[rows]) for unit in units},
            wear={unit.name: {"fouling": wear_trend()} for unit in units},
        )

    def past_alerts(self, count):
        return self.events[::-1][:count]

    def healthy(self):
        return self.well

    def ready(self):
        return self.now.broker.subscribed


@contextmanager
def serving(source, port=0):
    """The address of a real server on loopback."""
    with closing(Server(("127.0.0.1", port), source)) as server:
        server.start()
        yield f"http://127.0.0.1:{server.port}/"


def figures(page):
    """The figures in a page's HTML, by caption."""
    found = re.findall(
        r'role="img" aria-label="(.*?)".*?application/json">(.*?)</script>', page, re.S
    )
    return {html.unescape(caption): json.loads(figure) for caption, figure in found}
