from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from stillwatch.history.spacing import usual_period
from stillwatch.model.errors import UserError

START = datetime(2026, 5, 30, 21, 7, 9, tzinfo=UTC)
MOMENTS = [START + timedelta(hours=5 * step) for step in range(20)]
PARIS = ZoneInfo("Europe/Paris")


def micros(moments):
    return [round(moment.timestamp() * 1e6) for moment in moments]


def table(stamps, heading="time"):
    return f"{heading};x\n" + "".join(f"{stamp};{row}.5\n" for row, stamp in enumerate(stamps))


SPELLINGS = [
    "%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%d %H:%M:%S.%f", "%Y-%m-%d %H:%M:%S,000", "%Y/%m/%d %H:%M:%S",
    "%Y-%m-%dT%H:%M:%S.0000000+00:00", "%Y%m%dT%H%M%SZ", "%Y%m%d%H%M%S", "%Y%m%d %H:%M:%S",
    "%d/%m/%Y %H:%M:%S", "%-m/%-d/%Y %-I:%M:%S %p", "%m/%d/%y, %I:%M:%S%P", "%d.%m.%y %H.%M.%S",
    "%d-%b-%y %H:%M:%S", "%d%b%Y:%H:%M:%S", "%B %-d, %Y at %I:%M:%S %p", "%y-%m-%d %H:%M:%S",
    "%a, %d %b %Y %H:%M:%S GMT", " %Y-%m-%d  %H:%M:%S UTC ", "%Y-%m-%d_%H-%M-%S",
    "%Y-%m-%d %H:%M:%S:000", "%Y年%m月%d日 %H:%M:%S",
]  # fmt: skip
WRITERS = {
    spelling: lambda t, spelling=spelling: t.strftime(spelling) for spelling in SPELLINGS
} | {
    "seconds": lambda t: int(t.timestamp()),
    "seconds with comma": lambda t: f"{int(t.timestamp())},0",
    "milliseconds": lambda t: int(t.timestamp()) * 10**3,
    "microseconds": lambda t: int(t.timestamp()) * 10**6,
    "nanoseconds": lambda t: int(t.timestamp()) * 10**9,
    "excel": lambda t: f"{t.timestamp() / 86400 + 25569:.6f}",
    "india": lambda t: t.astimezone(ZoneInfo("Asia/Kolkata")).isoformat(),
    "new york": lambda t: t.astimezone(ZoneInfo("America/New_York")).strftime("%F %T%z"),
    "summer time": lambda t: t.astimezone(PARIS).strftime("%F %T %Z"),
    "german": lambda t: t.strftime("%d. %b %Y %T").replace("May", "Mai").replace("Jun", "Juni"),
    "a.m.": lambda t: t.strftime("%F %I:%M:%S %P").replace("m", ".m."),
    "mixed": lambda t: t.strftime("%F %T" if t.hour % 2 else "%FT%T.000Z"),
}


@pytest.mark.parametrize("spelling", WRITERS)
def test_spellings(read, spelling):
    history = read(table(map(WRITERS[spelling], MOMENTS)))
    assert history.units[0].times.tolist() == micros(MOMENTS)
    assert (history.timed, history.period) == (True, 5 * 3600)


@pytest.mark.parametrize(
    ("heading", "spelling"),
    [
        ("Date;Time", "%d/%m/%Y;%T"),
        ("Uhrzeit;Datum", "%T;%d.%m.%Y"),
        ("date;time", "%F 00:00:00;%I:%M:%S %p"),
        ("date;time", "%Y%m%d;%T"),
        ("day;when", "%F;%F %T"),
        ("Year;Month;Day;Hour;Minute;Second", "%Y;%-m;%-d;%-H;%-M;%-S"),
    ],
)
def test_dates_and_times_in_several_columns(read, heading, spelling):
    [unit] = read(table((moment.strftime(spelling) for moment in MOMENTS), heading)).units
    assert (unit.times.tolist(), unit.tags) == (micros(MOMENTS), ["x"])


def test_midnight_as_24_and_a_zone_in_the_heading(read):
    [unit] = read(table(["2026-06-01 23:00", "2026-06-01 24:00"], "Time (UTC+2)")).units
    assert unit.times.tolist() == micros(datetime(2026, 6, 1, h, tzinfo=UTC) for h in (21, 22))


@pytest.mark.parametrize("spelling", ["%d/%m/%y %H:%M", "%m/%d/%y %H:%M"])
def test_regular_steps_tell_day_from_month(read, spelling):
    moments = [datetime(2026, 3, 10, tzinfo=UTC) + timedelta(hours=n) for n in range(40)]
    assert read(table(t.strftime(spelling) for t in moments)).units[0].times.tolist() == micros(
        moments
    )


@pytest.mark.parametrize(
    "stamps", [["01/02/2024 10:00", "01/02/2024 10:01"], ["01/02/2024", "01/03/2024", "01/04/2024"]]
)
def test_an_open_date_order_is_asked_for(read, stamps):
    with pytest.raises(UserError, match=r"line 2.*--day-first or --month-first"):
        read(table(stamps))
    for order, day in ("dmy", "2024-02-01"), ("mdy", "2024-01-02"):
        first = read(table(stamps), date_order=order).units[0].times[0]
        assert str(first.astype("datetime64[us]")).startswith(day)


def test_dates_that_contradict_each_other_or_the_option_are_refused(read):
    with pytest.raises(UserError, match="different orders"):
        read(table(["13/01/2024", "01/14/2024"]))
    with pytest.raises(UserError, match=r"line 3.*not a date with the day first"):
        read(table(["01/12/2024", "01/13/2024"]), date_order="dmy")


@pytest.mark.parametrize("day", [(3, 28), (10, 24)])
@pytest.mark.parametrize("minutes", [10, 60])
@pytest.mark.parametrize("arrange", ["by time", "by unit", "newest first", "by the clock"])
def test_local_times_across_a_clock_change(read, day, minutes, arrange):
    start = datetime(2026, *day, 20, tzinfo=UTC)
    moments = [start + timedelta(minutes=minutes * step) for step in range(60)]
    rows = [f"{t.astimezone(PARIS):%F %R},{u},{n}.5\n" for n, t in enumerate(moments) for u in "AB"]
    rows = {
        "by time": rows,
        "by unit": rows[::2] + rows[1::2],
        "newest first": rows[::-1],
        "by the clock": sorted(rows, key=lambda row: row[:16]),
    }[arrange]
    units = read("time,unit,x\n" + "".join(rows), timezone="Europe/Paris").units
    assert [unit.times.tolist() for unit in units] == [micros(moments)] * 2
    assert units[0].values[:, 0].tolist() == [step + 0.5 for step in range(60)]


def test_a_clock_change_without_a_zone_is_pointed_out(read):
    moments = [
        datetime(2026, 10, 24, 20, tzinfo=UTC) + timedelta(minutes=10 * n) for n in range(60)
    ]
    notes = read(table(f"{moment.astimezone(PARIS):%F %R}" for moment in moments)).notes
    assert any("goes back an hour at line 32" in note and "--timezone" in note for note in notes)


def test_zones_that_are_unknown_or_vague_are_refused(read):
    with pytest.raises(UserError, match="not a time zone"):
        read(table(["2026-06-01 10:00"]), timezone="Mars/Olympus")
    with pytest.raises(UserError, match=r"'CST'.*--timezone"):
        read(table(["2026-06-01 10:00 CST"]))


@pytest.mark.parametrize("direction", [1, -1])
def test_rows_stamped_to_the_hour_are_spread(read, direction):
    moments = [
        datetime(2026, 6, 1, 1, 2, tzinfo=UTC) + timedelta(seconds=20 * n) for n in range(600)
    ]
    history = read(table(f"{moment:%F %H}:00" for moment in moments[::direction]))
    assert (history.units[0].times.tolist(), history.period) == (micros(moments), 20)
    assert any("spread evenly" in note for note in history.notes)


def test_of_doubled_rows_the_first_wins(read):
    stamps = [f"2026-06-01 00:0{minute}" for minute in (2, 0, 1, 0, 2)]
    history = read(table(stamps))
    assert history.units[0].values[:, 0].tolist() == [1.5, 2.5, 0.5]
    assert "Skipped 2 readings" in history.notes[-1]
    twice = read("time,x\n" + "".join(f"2026-06-01 00:{n:02},{n}.5\n" * 2 for n in range(30)))
    assert (len(twice.units[0].times), twice.period) == (30, 60)


def test_unreadable_and_stray_times_are_skipped_and_noted(read):
    stamps = [f"{moment:%F %T}" for moment in MOMENTS]
    history = read(table([*stamps[:5], "1970-01-01 00:00:00", "oops", *stamps[5:]]))
    assert history.units[0].times.tolist() == micros(MOMENTS)
    assert "years away from the rest (line 7)" in history.notes[1]
    assert "without a readable time (line 8)" in history.notes[2]


@pytest.mark.parametrize(
    ("text", "options", "seconds"),
    [
        ("x\n5\n7\n6\n", {}, [0, 60, 120]),
        ("x\n5\n7\n6\n", {"period": 2}, [0, 2, 4]),
        (table([0, 0.05, 0.1, 0.2], "Time [h]"), {}, [0, 180, 360, 720]),
        (table([10, 11, 12, 14]), {}, [0, 60, 120, 240]),
        (table(["23:59:50", "00:00:00", "00:00:10"]), {}, [0, 10, 20]),
    ],
)
def test_files_without_dates(read, text, options, seconds):
    history = read(text, **options)
    [unit] = history.units
    assert ((unit.times - unit.times[0]) / 1e6).tolist() == seconds
    assert (history.timed, history.period, unit.tags) == (False, seconds[1], ["x"])
    assert unit.times[0] > 946_684_800e6


@pytest.mark.parametrize(("period", "jitter"), [(60, 4), (1, 0.1), (0.1, 0), (55, 0), (3600, 200)])
def test_the_period_survives_jitter_and_gaps(period, jitter):
    random = np.random.default_rng(1)
    steps = np.flatnonzero(random.random(3000) > 0.2)
    seconds = steps * period + random.normal(0, jitter, len(steps)) + (steps > 1000) * 1e6
    assert usual_period([np.rint(seconds * 1e6).astype(np.int64)]) == period
