"""Batching, checkpoints, learning, rebaselines and changes of settings."""

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stillwatch.store.cache import _pack, _unpack
from stillwatch_engine.drift import Detector, describe, verdicts
from stillwatch_engine.drift.review import Review
from stillwatch_engine.settings import Indicator
from support.drift import LEARN, judge, observe, plant, said, settings_for, story


def encoded(detector):
    return msgspec.msgpack.encode(detector, enc_hook=_pack)


def restored(detector):
    return msgspec.msgpack.decode(encoded(detector), type=Detector, dec_hook=_unpack)


def troubled():
    x = plant(2600)
    x[:900, 1, 3] = x[1900:2000, 0, 3] = np.nan
    x[1000:1700, 0, 0] += 5
    x[1300:1700, 0, 0] += 8
    x[1100:1500, 1, 1] = 49.0
    x[2100:2400, :, 2] += 9
    active = np.ones((2600, 2), bool)
    active[200:260, 0] = active[1550:1600, 1] = False
    load = np.where(np.arange(2600) // 200 == 9, 9.0, 1)[:, None, None].repeat(2, axis=1)
    wear = (Indicator("scale", "c", 80.0),)
    config = settings_for(
        x, learn=800, conditions=("load",), indicators=wear, standing_after=18_000.0
    )
    return config, observe(x, load, active, indicators=x[:, :, 2:3])


@settings(derandomize=True, deadline=None, max_examples=12)
@given(st.lists(st.integers(0, 2600), max_size=12), st.integers(700, 2400))
def test_neither_batches_nor_restarts_change_anything(cuts, slow):
    config, rows = troubled()
    whole = Detector.create(config)
    expected = whole.update(rows)
    kinds = {kind for kind, *_ in said(expected.verdicts)}
    assert kinds >= {"drift", "sensor", "shared_cause", "operating_point"}
    detector, parts, edges = Detector.create(config), [], [*cuts, *range(slow, slow + 150)]
    for start, end in zip([0, *sorted(edges)], [*sorted(edges), len(rows)], strict=True):
        parts.append(detector.update(rows[start:end]))
        detector = restored(detector) if end in cuts else detector
    assert [verdict for part in parts for verdict in part.verdicts] == expected.verdicts
    np.testing.assert_array_equal(np.vstack([part.past for part in parts]), expected.past)
    np.testing.assert_array_equal(np.vstack([part.twin for part in parts]), expected.twin)
    assert detector.changes == whole.changes
    assert encoded(detector.reference) == encoded(whole.reference)
    assert encoded(detector.model) == encoded(whole.model)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.data())
def test_any_small_or_ragged_input_is_taken(data):
    units, sensors, learn = (data.draw(st.integers(1, most)) for most in (3, 3, 120))
    rng = np.random.default_rng(data.draw(st.integers(0, 999)))
    x = plant(300, units, sensors + 1) * 10.0 ** rng.integers(-9, 12, sensors + 1)
    x = x.round(data.draw(st.integers(-2, 12)))
    x[rng.random(x.shape) < data.draw(st.sampled_from([0, 0.3, 0.9]))] = np.nan
    x[200:, 0] *= data.draw(st.sampled_from([1, 0, -5, 1e200]))
    wear = (Indicator("scale", "a", 60),) * data.draw(st.integers(0, 1))
    config = settings_for(x[:, :, 1:], learn=learn, conditions=("load",), indicators=wear)
    with np.errstate(all="raise", under="ignore"):
        detector, judged = judge(
            x[:, :, 1:], config, conditions=x[:, :, :1], indicators=x[:, :, 1 : 1 + len(wear)]
        )
    assert not np.isinf([judged.past, judged.twin]).any()
    for unit in range(units):
        describe(detector, unit)
    figures = [
        figure
        for verdict in judged.verdicts
        for finding in verdict.findings
        for e in finding.evidence
        for figure in (e.since, e.observed or 0, e.expected or 0)
    ]
    assert np.isfinite(figures).all()


def test_learning_shows_its_progress():
    x = plant()
    detector, _ = judge(x[: LEARN // 4])
    view = describe(detector, 1)
    assert (view.progress, view.learned, view.sensors[0].state) == (0.25, False, "learning")
    detector.update(observe(x)[LEARN // 4 : LEARN])
    assert describe(detector, 1).learned


@pytest.mark.parametrize("way", ["one after the other", "late start", "never"])
def test_twins_need_not_learn_together(way):
    x = plant()
    x[5000:, 0, 1] += 2
    detector, rows = Detector.create(settings_for(x)), observe(x)
    if way == "one after the other":
        for unit in 0, 1:
            detector.update(observe(np.where(np.arange(2)[:, None] == unit, x, np.nan))[:3500])
        rows = rows[3500:]
    else:
        x[: 1000 if way == "late start" else None, 1] = np.nan
        rows = observe(x)
    judged = detector.update(rows)
    assert said(judged.verdicts) == [("drift", "u0", ("b",))]
    assert np.isnan(judged.twin[-1, 0]) == (way == "never")


def test_a_long_first_stretch_is_thinned():
    x = plant(200_000, sensors=2)
    x[199_000:, 1, 0] += 3
    detector, judged = judge(x, settings_for(x, learn=190_000))
    assert said(judged.verdicts) == [("drift", "u1", ("a",))]
    assert len(encoded(detector)) < 900_000


@pytest.fixture
def biased():
    """A detector with a standing alert on sensor a of u0, at row 7000 of its rows."""
    x = plant(12_000)
    x[3500:, 0, 0] += 4
    detector, _ = judge(x[:7000])
    assert [finding.unit for finding in detector.findings] == ["u0"]
    return detector, x


@pytest.mark.parametrize("stored", [False, True])
@pytest.mark.parametrize("sensor", [None, 0])
def test_a_rebaseline_accepts_the_new_normal_and_watches_it(biased, sensor, stored):
    detector, x = biased
    x[11_000:, 0, 0] -= 1.5
    verdicts.rebaseline(detector, 0, sensor, observe(x)[4000:7000] if stored else None)
    detector.run_fit()
    assert detector.findings == ()
    assert describe(detector, 0).sensors[0].state == ("watched" if stored else "learning")
    ((row, *alert),) = story(detector.update(observe(x)[7000:]).verdicts)
    assert alert == ["drift", "u0", ("a",)]
    assert 11_000 < row < 11_030


def test_while_one_sensor_relearns_the_rest_is_watched(biased):
    detector, x = biased
    x[7500:, 0, 2] += 2
    x[8000:, 1, 3] += 2
    verdicts.rebaseline(detector, 0, 0, None)
    told = said(detector.update(observe(x)[7000:]).verdicts)
    assert told == [("drift", "u0", ("c",)), ("drift", "u1", ("d",))]


@pytest.mark.parametrize("rows", [0, 500, 4000])
def test_a_rebaseline_can_be_undone_once(biased, rows):
    detector, x = biased
    before = describe(detector, 0)
    verdicts.rebaseline(detector, 0, None, None)
    assert detector.update(observe(x)[7000 : 7000 + rows]).verdicts == []
    verdicts.undo_rebaseline(detector, 0)
    with pytest.raises(ValueError, match="no rebaseline to undo"):
        verdicts.undo_rebaseline(detector, 0)
    detector.run_fit()
    assert describe(detector, 0).sensors[0].low == pytest.approx(before.sensors[0].low, abs=0.3)
    assert said(detector.update(observe(x)[7000 + rows :]).verdicts) == [("drift", "u0", ("a",))]


def test_too_little_history_changes_nothing(biased):
    detector, x = biased
    before = encoded(detector)
    with pytest.raises(ValueError, match="50 running samples of u0"):
        verdicts.rebaseline(detector, 0, None, observe(x)[6950:7000])
    assert encoded(detector) == before


def test_a_forgotten_fault_is_found_again(biased):
    detector, x = biased
    detector.forget(0)
    assert detector.findings == ()
    assert said(detector.update(observe(x)[7000:7100]).verdicts) == [("drift", "u0", ("a",))]


@pytest.mark.parametrize("fault", ["bias", "oscillation", "noise", "unclear"])
def test_a_lasting_fault_seldom_needs_isolation(fault, monkeypatch):
    x = plant(30_000, sensors=1 if fault == "unclear" else 4)
    rows = np.arange(26_000)
    x[4000:, 0, 0] += {
        "bias": 8,
        "oscillation": 8 * np.sin(rows / 8),
        "noise": 4 * np.random.default_rng(0).normal(size=26_000),
        "unclear": np.minimum(rows / 1000, 0.7),
    }[fault]
    reviews, review = [], Review.take
    monkeypatch.setattr(Review, "take", lambda *given: reviews.append(review(*given)))
    detector, judged = judge(x)
    assert detector.findings
    assert len(story(judged.verdicts)) <= 3
    assert len(reviews) < 150
