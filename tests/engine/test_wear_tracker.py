import subprocess
import sys
from dataclasses import replace
from itertools import pairwise

import msgspec
import numpy as np
import pytest

from stillwatch_engine.sampling.observations import Observations
from stillwatch_engine.wear import Tracker, history
from support.wear import DAY, FIRST, drain, fouling, observe, row_of, settings_for

NAME = "column-1"


def simulate(seed=0, cycles=2, **case):
    return fouling(np.random.default_rng(seed), cycles, **{"days": 15, "shape": 150} | case)


def follow(*units, rows=None, **indicator):
    tracker = Tracker.create(settings_for(len(units), **indicator), 0)
    tracker.update(observe(*units)[:rows])
    return tracker, drain(tracker)


def cleanings(tracker, name=NAME):
    return [row_of(time) for time in tracker.describe().units[name].cleanings]


def encode(tracker):
    return msgspec.msgpack.encode(tracker, enc_hook=lambda a: (a.dtype.str, a.shape, a.tobytes()))


def decode(state):
    def array(_, packed):
        return np.frombuffer(packed[2], packed[0]).reshape(packed[1]).copy()

    return msgspec.msgpack.decode(state, type=Tracker, dec_hook=array)


def time_of(row):
    return 60.0 * (FIRST + row)


def test_the_tracker_does_not_import_scipy():
    code = "import sys, stillwatch_engine.wear; sys.exit('scipy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize(
    "case", [{}, {"falling": True}, {"bend": 1.5}, {"load": 0.3, "until": 0.9}]
)
def test_one_alert_a_cycle_comes_before_the_limit_and_ends_with_the_cleaning(case):
    unit, limit = simulate(1, 3, coloured=0.01, **case), 50.0 if "falling" in case else 150.0
    tracker, verdicts = follow(unit, limit=limit, horizon=3 * 86400)
    assert [len(verdict.findings) for verdict in verdicts] == [1, 0, 1, 0, 1]
    assert cleanings(tracker) == pytest.approx(unit.cleanings, abs=60)
    for verdict in verdicts[::2]:
        (finding,) = verdict.findings
        assert 86400 < unit.life[row_of(verdict.time)] < 14 * 86400
        assert (finding.kind, finding.unit, finding.indicator) == ("wear", NAME, "drop")
        assert finding.life.p05 <= 3 * 86400 and finding.evidence[0].expected == limit
        assert finding.evidence[0].pattern == ("low" if "falling" in case else "high")
    for verdict, cleaned in zip(verdicts[1::2], unit.cleanings, strict=True):
        assert 0 < row_of(verdict.time) - cleaned <= 13 * 60


def test_intervals_from_noisy_minutes_are_honest():
    covered = []
    for seed in range(4):
        unit = simulate(seed, 9, days=8, shape=60, coloured=0.015, memory=120)
        tracker = Tracker.create(settings_for(), 0)
        tracker.update(observe(unit))
        while job := tracker.next_job():
            tracker.finish(outcome := job.run())
            life, row = outcome.readings[0].life, row_of(job.time) - 1
            if row > unit.cleanings[2] and life and unit.running[row]:
                covered.append(life.p05 <= unit.life[row] <= life.p95)
    assert 0.8 < np.mean(covered) < 0.97


def test_batches_late_jobs_and_restarts_change_nothing():
    rng = np.random.default_rng(0)
    data = observe(simulate(1, load=0.2, days=8), simulate(2, 3, days=8))
    data = data[rng.random(len(data)) > 0.05]
    # The second unit falls behind for half a day, and its backlog follows in rows of its own.
    lag = data[5000:5700]
    alone = [
        replace(lag, present=lag.present & own, active=lag.active & own)
        for own in np.eye(2, dtype=bool)
    ]
    parts = [data[:5000], *alone, data[5700:]]
    data = Observations(
        *map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True))
    )

    whole = Tracker.create(settings_for(2), 0)
    for part in (data[:9000], data[9000:]):
        whole.update(part)
        whole.cleaned(1, time_of(7000))
    expected = drain(whole)

    pieces, verdicts = Tracker.create(settings_for(2), 0), []
    cuts = np.unique([0, *range(300, 800), 9000, *rng.integers(0, len(data), 150), len(data)])
    for start, end in pairwise(cuts):
        pieces.update(data[start:end])
        if end in (9000, len(data)):
            pieces.cleaned(1, time_of(7000))
        if rng.random() < 0.2:
            pieces = decode(encode(pieces))
        verdicts += drain(pieces)
    assert verdicts == expected and len(expected) > 2
    assert encode(pieces) == encode(whole)


def test_a_job_is_not_disturbed_by_later_readings():
    data, tracker = observe(simulate()), Tracker.create(settings_for(), 0)
    tracker.update(data[: 10 * DAY - 1])
    drain(tracker)
    tracker.update(data[10 * DAY - 1 : 10 * DAY])
    job = tracker.next_job()
    before = job.run().readings
    tracker.update(data[10 * DAY :])
    assert job.run().readings == tracker.next_job().run().readings == before


@pytest.mark.parametrize("case", [{"stop": 0}, {"stop": 30 * DAY}, {"left": 0.6, "until": 0.8}])
def test_cleanings_on_the_run_after_a_shutdown_and_partial_ones_are_found(case):
    unit = simulate(3, 3, days=30, **case)
    assert cleanings(follow(unit)[0]) == pytest.approx(unit.cleanings, abs=60)


@pytest.mark.parametrize(
    "change", ["first ever", "across a stop", "unmeasured dip", "unmeasured rise"]
)
def test_a_change_of_load_is_no_cleaning(change):
    unit = simulate(4, 1, days=30)
    unit.feed[:] = 20
    rows = slice(15 * DAY, 16 * DAY if "unmeasured" in change else None)
    unit.value[rows] += 18 if "rise" in change else -18
    unit.feed[rows] -= 4 * ("unmeasured" not in change)
    unit.running[15 * DAY - 300 : 15 * DAY] = change != "across a stop"
    tracker = follow(unit, rows=20 * DAY)[0]
    assert cleanings(tracker) == []
    assert tracker.describe().units[NAME].life.p50 == pytest.approx(unit.life[20 * DAY], rel=0.6)


@pytest.mark.parametrize("fault", [-9999.0, 0.0, 1e30, 110.0, np.nan, "feed"])
def test_a_sensor_that_fails_for_hours_leaves_no_trace(fault):
    unit = simulate(15, 3, load=0.2)
    rows = unit.cleanings[1] + 5 * DAY
    sound = follow(unit, rows=rows)[0].describe().units[NAME]
    for end in unit.cleanings:
        failed = unit.feed if fault == "feed" else unit.value
        failed[end - 3 * DAY : end - 3 * DAY + 600] = -9999 if fault == "feed" else fault
    view = follow(unit, rows=rows)[0].describe().units[NAME]
    assert view.cleanings == sound.cleanings
    assert vars(view.life) == pytest.approx(vars(sound.life), rel=0.15)


def test_a_cleaning_hidden_in_an_outage_spoils_no_forecast():
    unit = simulate(16, 3)
    unit.value[unit.cleanings[0] - 7 * DAY : unit.cleanings[0] + 7 * DAY] = np.nan
    growth = follow(unit)[0].describe().growth
    assert growth == pytest.approx([1 / (15 * 86400)], rel=0.2)


def test_regimes_follow_the_load():
    units = [simulate(seed, 5, days=30, fast=3, load=0.2) for seed in (5, 6)]
    tracker, right = Tracker.create(settings_for(2), 0), []
    tracker.update(observe(*units))
    while job := tracker.next_job():
        tracker.finish(outcome := job.run())
        if (row := row_of(job.time) - 1) > 80 * DAY:
            right.append(outcome.readings[0].cluster == units[0].fast[row])
    assert np.mean(right) > 0.85
    assert np.array(tracker.describe().growth) * 30 * 86400 == pytest.approx([0.5, 1.5], rel=0.25)


def test_without_growth_there_is_no_forecast_but_the_limit_still_alerts():
    unit = simulate(7, 1, shape=1e5, coloured=0.02)
    unit.value -= 50 * (1 - unit.life / unit.life[0])
    tracker, verdicts = follow(unit)
    view = tracker.describe().units[NAME]
    assert (verdicts, view.life, view.cluster) == ([], None, None)
    assert "too little history" in view.reason
    (verdict,) = follow(unit, rows=DAY, limit=90.0, clean=60.0)[1]
    assert verdict.findings[0].life.p95 == 0
    assert verdict.findings[0].evidence[0].observed == pytest.approx(100, abs=3)


def test_a_unit_that_starts_past_its_limit_is_understood_after_its_cleaning():
    unit = simulate(8, 2, until=1.2)
    start = int(np.argmax(unit.life < -86400))
    tracker = Tracker.create(settings_for(), 0)
    tracker.update(observe(unit)[start : unit.cleanings[0] + 10 * DAY])
    drain(tracker)
    view = tracker.describe().units[NAME]
    assert view.clean == pytest.approx(100, abs=3) and view.life.p50 > 0


def test_a_told_cleaning_resolves_the_alert_and_can_be_undone():
    unit = simulate(9, 1)
    rows = len(unit.value) - 2 * DAY
    tracker = follow(unit, rows=rows)[0]
    assert tracker.findings and tracker.undo_cleaned(0) is None
    tracker.cleaned(0, time_of(rows))
    assert [verdict.findings for verdict in drain(tracker)] == [()]
    assert "after the cleaning" in tracker.describe().units[NAME].reason
    assert tracker.undo_cleaned(0) == time_of(rows)
    assert drain(tracker)[0].findings and cleanings(tracker) == []
    for row in (-DAY, rows + DAY):
        with pytest.raises(ValueError, match="reading of drop on column-1"):
            tracker.cleaned(0, time_of(row))


def test_a_detected_cleaning_is_counted_once_and_stays_withdrawn():
    unit = simulate(10)
    rows, data = unit.cleanings[0] + 3 * DAY, observe(unit)
    tracker = follow(unit, rows=rows)[0]
    tracker.cleaned(0, time_of(unit.cleanings[0] + 400))
    drain(tracker)
    assert cleanings(tracker) == pytest.approx(unit.cleanings, abs=60)
    assert tracker.undo_cleaned(0) == time_of(unit.cleanings[0] + 400)
    tracker.update(data[rows:])
    drain(tracker)
    assert cleanings(tracker) == [] and tracker.undo_cleaned(0) is None


def test_a_cleaning_told_in_a_long_shutdown_is_the_one_seen_at_the_restart():
    unit = simulate(10, stop=10 * DAY)
    tracker = follow(unit, rows=unit.cleanings[0] + 2 * DAY)[0]
    tracker.cleaned(0, time_of(unit.cleanings[0] - 6 * DAY))
    drain(tracker)
    assert cleanings(tracker) == pytest.approx(unit.cleanings, abs=60)


def test_a_failed_refit_keeps_the_model_and_the_forecasts_go_on():
    unit = simulate(11, 1)
    tracker = follow(unit, rows=7 * DAY, horizon=86400)[0]
    before = tracker.describe()
    tracker.update(observe(unit)[7 * DAY :])
    while job := tracker.next_job():
        tracker.finish(None if job.refit else job.run())
    after = tracker.describe()
    assert after.failures > 0 and (after.refits, after.growth) == (before.refits, before.growth)
    assert after.units[NAME].life.p50 < before.units[NAME].life.p50 / 3 and tracker.findings


def test_history_is_bounded(monkeypatch):
    monkeypatch.setattr(history, "_COARSE_ROWS", 200)
    unit = simulate(13, 9, days=30)
    data = observe(unit)[::60]
    tracker = Tracker.create(settings_for(period=3600.0), 0)
    tracker.update(replace(data, index=data.index // 60))
    drain(tracker)
    assert len(tracker.logs[0].rows) < history.FINE_ROWS + 200 + 21 * 24
    assert cleanings(tracker)[-5:] == pytest.approx(unit.cleanings[-5:], abs=60)
    assert 1 / tracker.describe().growth[0] == pytest.approx(30 * 86400, rel=0.1)


@pytest.mark.parametrize("period", [7.0, 86400.0])
def test_fast_and_slow_sampling(period):
    count, rng = int(max(4 * 86400 / period, 120)), np.random.default_rng(14)
    data = observe(simulate(cycles=4))[:count]
    level = 100 + 30 * np.arange(count) / count + rng.normal(0, 0.3, count)
    tracker = Tracker.create(settings_for(period=period), 0)
    tracker.update(replace(data, active=data.present, indicators=level[:, None, None]))
    drain(tracker)
    assert tracker.describe().units[NAME].life.p50 == pytest.approx(
        count * period * 2 / 3, rel=0.15
    )
