"""A small seeded part of the alert benchmark: tray columns that change grade, rate and weather."""

from dataclasses import replace

import numpy as np
import pytest
from alert_parts import tray_plant
from alert_parts.product import Product
from alert_parts.quiet import Quiet
from alert_parts.tray import case_of, own_alert
from alert_parts.tray_plant import SETTINGS, WITH_AMBIENT
from alert_parts.tray_schedule import DAY, FAULTS

from stillwatch_engine.drift import Detector


@pytest.fixture(scope="module")
def recording():
    return tray_plant.simulate(7, 72)


def run(recording, settings=SETTINGS, days=None, healthy=True):
    rows = slice(days and days * DAY)
    tags = {name: values[rows] for name, values in recording.tags.items()}
    case = case_of("tray", replace(recording, tags=tags), settings, healthy=healthy)
    return case, Product()(case)


@pytest.fixture(scope="module")
def faulty(recording):
    return run(recording, healthy=False)


def test_it_is_quiet_in_health(recording):
    case, outcome = run(recording)
    _, alarmed, standing = Quiet.of(case, outcome).figures
    assert alarmed <= 0.03 and standing <= 0.1
    assert Quiet.of(case, outcome, case.learned + 30 * DAY).figures[0] <= 1


@pytest.mark.parametrize("name", [name for name, it in FAULTS.items() if it.first < 72])
def test_each_fault_has_its_own_alert_with_the_right_unit_and_lead(faulty, name):
    assert own_alert(faulty[1], FAULTS[name])


def test_the_sticking_valve_is_said_to_oscillate(faulty):
    during = [it for it in faulty[1].notices if 37.4 <= it.row / DAY < 40.4]
    assert any("oscillating" in it.detail for it in during)


def test_the_repair_of_the_thermocouple_leaves_nothing_behind(faulty):
    outcome, rows = faulty[1], slice(64 * DAY, 68 * DAY)
    assert not outcome.alarm[rows, 1].any()


def test_an_error_in_the_indicators_own_sensor_does_not_feed_on_itself():
    """On day 25 a fouled column first meets a high rate, and its chest is 0.3 bar off."""
    case = case_of("tray", tray_plant.simulate(1, 29, shuffled=True), SETTINGS, healthy=False)
    verdicts = Detector.create(SETTINGS).update(case.observations).verdicts
    told = [it for v in verdicts for it in (*v.findings, *(end.finding for end in v.endings))]
    sizes = [
        it.observed - it.expected for one in told for it in one.evidence if it.sensor == "chest"
    ]
    assert 0.2 < max(sizes) < 0.4


def test_a_lab_result_is_told_as_it_was_read(recording):
    lab = recording.tags["lab"].copy()
    lab[25 * DAY :, 3] += 12
    outcome = run(replace(recording, tags=recording.tags | {"lab": lab}), days=28)[1]
    told = next(it.evidence for it in outcome.alerts if it.sensors[0] == "lab")
    read = lab[25 * DAY : 28 * DAY, 3]
    assert np.nanmin(read) <= told.observed <= np.nanmax(read)
    assert 0 <= told.expected <= np.nanmax(lab[: 25 * DAY, 3])


def test_a_reference_from_a_historian_finds_live_readings_no_noisier(recording):
    outcome = run(recording.compressed(7 * DAY), days=11)[1]
    assert [it for it in outcome.alerts if it.kind != "operating_point"] == []


def test_ambient_as_a_condition_makes_it_no_worse(recording):
    counts = [
        Quiet.of(*run(recording, replace(it, learn=28 * DAY), days=50)).alerts
        for it in (SETTINGS, WITH_AMBIENT)
    ]
    assert counts[1] <= max(counts[0], 1)
