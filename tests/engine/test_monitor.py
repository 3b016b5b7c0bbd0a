from dataclasses import astuple

import numpy as np
import pytest

from stillwatch.demo import plant
from stillwatch.demo.plant import Fault, Fouling, Scenario, simulate
from stillwatch.service.wear_jobs import run_waiting_jobs
from stillwatch.store.cache import decode, encode
from stillwatch_engine.drift import describe
from stillwatch_engine.monitor import Monitor
from stillwatch_engine.sampling.grid import Readings
from stillwatch_engine.settings import Indicator, Settings
from support.daemon import START, readings_of

SETTINGS = Settings(
    ("column-1", "column-2"),
    plant.SENSORS,
    plant.PERIOD,
    learn=plant.row(7),
    conditions=plant.CONDITIONS,
    indicators=(Indicator("fouling", plant.WEAR_SENSOR, plant.WEAR_LIMIT),),
    stopped_when=plant.STOPPED_WHEN,
)


def play(readings, cuts=(), restore=False):
    monitor, events, scores = Monitor.create("stills", SETTINGS), [], []
    for start, end in zip([0, *cuts], [*cuts, len(readings)], strict=True):
        for step in monitor.feed(readings[start:end]):
            events += step.events
            scores.append(np.stack([step.judgement.past, step.judgement.twin], axis=1))
        if restore:
            monitor = decode(encode(monitor))
        events += run_waiting_jobs(monitor)
    figures = [(it.unit, it.against, it.measure()) for it in monitor.windows.comparisons()]
    return sorted(events, key=lambda it: (it.time, it.id)), np.concatenate(scores), figures


@pytest.mark.parametrize("seed", [0, 1])
def test_neither_batching_nor_a_restore_changes_anything(seed):
    faults = (
        Fault("bias", "column-2", "t_out", 8, 9, size=3),
        Fault("stuck", "column-1", "abv", 10, 11),
    )
    scenario = Scenario(
        16, seed, setpoint_steps=True, fouling=Fouling((14, 40), (0, 0)), faults=faults
    )
    chance = np.random.default_rng(seed)
    readings = readings_of(simulate(scenario).values)
    readings = readings[chance.random(len(readings)) > 0.01]
    near_fault = np.searchsorted(readings.time, readings.time[0] + 8 * 86400 * 10**6)
    cuts = np.unique(
        [*chance.integers(len(readings), size=60), *range(near_fault, near_fault + 400, 5)]
    )
    events, scores, figures = play(readings)
    assert {"drift", "sensor", "wear"} <= {event.finding.kind for event in events}
    cut_events, cut_scores, cut_figures = play(readings, cuts, restore=True)
    assert cut_events == events
    np.testing.assert_array_equal(cut_scores, scores)
    assert cut_figures == figures


def test_whole_cycles_of_fouling_and_cleaning_raise_only_wear():
    recording = simulate(Scenario(75, 3, setpoint_steps=True, fouling=Fouling((30, 36), (0, 0.4))))
    events, *_ = play(readings_of(recording.values))
    assert {event.finding.kind for event in events} <= {"wear", "operating_point"}
    for unit in recording.units:
        cleanings = [START + 86400 * it.start for it in recording.cleanings if it.unit == unit]
        wear = [it for it in events if it.finding.kind == "wear" and it.finding.unit == unit]
        assert len(cleanings) >= 2
        for cleaning, fired, resolved in zip(cleanings, wear[0::2], wear[1::2], strict=False):
            assert cleaning - 20 * 86400 < fired.time < cleaning - 2 * 86400
            assert cleaning < resolved.time < cleaning + 2 * 86400
        assert len(wear) in (2 * len(cleanings), 2 * len(cleanings) + 1)


LONE = Settings(("a",), ("x",), 60.0, learn=200, conditions=("setpoint",))


def lone(first, last, level):
    rows = np.arange(first, last)
    values = np.random.default_rng(first).normal(level, 1, len(rows))
    return Readings(rows * 0, rows * 60_000_000, values, rows < 0)


def test_a_rebaseline_learns_from_the_start_of_its_history_with_the_setpoint_then_held():
    monitor = Monitor.create("g", LONE)
    setpoint = Readings(np.array([1]), np.array([0]), np.array([7.0]), np.array([False]))
    history = lone(300, 900, np.repeat([50, 90], 300))
    for part in (setpoint, lone(0, 300, 10), history):
        list(monitor.feed(part))
    monitor.rebaseline(0, None, Readings(*map(np.append, astuple(setpoint), astuple(history))))
    monitor.detector.run_fit()
    view = describe(monitor.detector, 0)
    assert 40 < view.sensors[0].low < 50 < view.sensors[0].high < 60
    assert view.conditions[0].low <= 7 <= view.conditions[0].high


@pytest.mark.parametrize("delay", [1, 7])
def test_a_fit_that_is_run_elsewhere_and_late_changes_nothing(delay):
    faults = (Fault("bias", "column-2", "t_out", 11, 11.5, size=3),)
    readings = readings_of(simulate(Scenario(13, 0, faults=faults)).values)
    monitor, steps, fits = Monitor.create("stills", SETTINGS), [], 0
    for turn, start in enumerate(range(0, len(readings) + 50_000, 2000)):
        steps += monitor.feed(readings[start : start + 2000], waits=True)
        if turn % delay == 0 and (job := monitor.fit_job()):
            monitor.finish_fit(job, job.run())
            fits += 1
    events, scores, _ = play(readings)
    assert fits > 1 and events
    assert [it for step in steps for it in step.events] == events
    np.testing.assert_array_equal(np.concatenate([it.judgement.past for it in steps]), scores[:, 0])
