import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, special

from stillwatch_engine.findings import Life
from stillwatch_engine.wear.fan import fan
from stillwatch_engine.wear.life import NORMAL
from stillwatch_engine.wear.paths import Paths
from stillwatch_engine.wear.study import study
from stillwatch_engine.wear.tidying import despiked, resets, starts_from_zero
from stillwatch_engine.wear.warp import Warp, fit_warp


def gamma_paths(rng, count, readings, shape=4.0, rate=4.0):
    levels = np.pad(rng.gamma(shape, 1 / rate, (count, readings - 1)).cumsum(1), ((0, 0), (1, 0)))
    return Paths.join([(np.arange(float(readings)), level) for level in levels])


def analyse(paths, **options):
    return study(paths, np.empty((len(paths), 0)), **options)


def test_the_draws_are_uncorrelated():
    assert abs(np.corrcoef(NORMAL) - np.eye(len(NORMAL))).max() < 0.05


@pytest.mark.parametrize("margin", [0.2, 2.0, 20.0])
def test_with_much_history_life_is_the_exact_first_passage_time(margin):
    paths = gamma_paths(np.random.default_rng(0), 1500, 11)
    found = analyse(paths, limit=paths.one(0)[1][-1] + margin, clusters=1)
    exact = [
        optimize.brentq(lambda t, p=p: special.gammaincc(4 * t, 4 * margin) - p, 1e-6, 100)
        for p in (0.05, 0.5, 0.95)
    ]
    assert found.lives[0] == pytest.approx(exact, rel=0.08)


@pytest.mark.parametrize("shown", [lambda x: x, lambda x: 90 - x, lambda x: np.expm1(x / 12)])
def test_intervals_cover_rising_falling_and_accelerating_wear(shown):
    rng, covered = np.random.default_rng(1), []
    for _ in range(25):
        whole = gamma_paths(rng, 12, 60, shape=2, rate=2)
        ends = np.array([np.interp(25, *whole.one(path)[::-1]) for path in range(12)])
        kept = whole.time <= np.where(whole.path < 6, ends[whole.path] + 1, 10)
        paths = Paths(whole.path[kept], whole.time[kept], shown(whole.level[kept]))
        lives = analyse(paths, limit=shown(25)).lives
        assert not lives[:6].any()
        covered += list((lives[6:, 0] <= ends[6:] - 10) & (ends[6:] - 10 <= lives[6:, 2]))
    assert 0.84 < np.mean(covered) < 0.97


def test_noise_spoils_neither_shape_nor_rate():
    rng = np.random.default_rng(2)
    paths = gamma_paths(rng, 20, 2000, shape=0.03, rate=3)
    noisy = paths.level + rng.normal(0, 0.5, len(paths.level))
    noisy[5000] = -9999
    found = analyse(paths.at(noisy))
    assert found.noisy
    assert found.clustering.shape == pytest.approx([0.03], rel=0.3)
    assert found.clustering.pace == pytest.approx([0.01], rel=0.08)
    assert np.std(found.level - paths.level[paths.last]) < 0.3


def test_noise_that_never_turns_the_readings_back_is_still_seen():
    rng = np.random.default_rng(7)
    paths = gamma_paths(rng, 20, 30, shape=100, rate=100)
    assert not analyse(paths).noisy
    found = analyse(paths.at(paths.level + rng.normal(0, 0.15, 600)))
    assert found.noisy and found.clustering.shape == pytest.approx([100], rel=0.35)


def test_the_data_decide_on_the_warp():
    paths = gamma_paths(np.random.default_rng(3), 10, 30, shape=10, rate=300)
    assert fit_warp(paths).bend == 0
    warp = fit_warp(paths.at(np.expm1(2 * paths.level) / np.expm1(2)))
    assert warp.bend == pytest.approx(2, abs=0.3)
    levels = np.linspace(-0.1, 1.2, 30)
    assert warp.inverse(warp(levels)) == pytest.approx(levels, abs=2e-3)


def test_too_little_is_said_to_be_too_little():
    two = Paths.join([(np.array([0.0, 1.0]), np.array([0.0, 1.0]))])
    assert analyse(two, limit=5).reason.startswith("too few readings")
    noise = np.random.default_rng(4).normal(size=500) + np.linspace(0, 0.2, 500)
    found = analyse(Paths.join([(np.arange(500.0), noise)]), limit=50)
    assert found.lives is None and "noise" in found.reason


def test_fewer_paths_give_wider_intervals():
    paths = gamma_paths(np.random.default_rng(5), 30, 8)
    alone = analyse(paths.select(np.arange(30) == 0), limit=30).lives[0]
    together = analyse(paths, limit=30).lives[0]
    assert np.ptp(alone) > 1.5 * np.ptp(together)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.lists(
        st.lists(
            st.tuples(st.sampled_from([0.01, 1, 1, 1, 30]), st.integers(-2, 4)),
            min_size=2,
            max_size=40,
        ),
        min_size=1,
        max_size=6,
    ),
    st.sampled_from([None, 3.0, 1000.0]),
    st.sampled_from([None, 1, 2]),
)
def test_any_table_gives_finite_answers_or_a_plain_refusal(tables, limit, clusters):
    paths = Paths.join([tuple(np.cumsum(np.array(rows, dtype=float), axis=0).T) for rows in tables])
    try:
        with np.errstate(divide="raise", invalid="raise", over="raise"):
            found = study(paths, paths.level[paths.last, None], limit=limit, clusters=clusters)
    except ValueError as error:
        assert any(words in str(error) for words in ("no wear", "away from", "as many paths"))
        return
    for positive in (found.clustering.shape, found.clustering.pace):
        assert ((positive > 0) & np.isfinite(positive)).all()
    if found.lives is not None:
        assert np.isfinite(found.lives).all() and (np.diff(found.lives, prepend=0) >= 0).all()


def test_joining_stalled_steps_keeps_the_totals():
    paths = Paths.join([(np.arange(7.0), np.array([0, 1, 1, 3, 2, 4, 4.0]))])
    _, steps, growths = paths.rising().steps()
    assert (growths > 0).all() and (steps.sum(), growths.sum()) == (6, 4)


def test_a_zero_is_added_only_where_the_growth_leads_back_to_it():
    time = np.arange(1.0, 5)
    assert starts_from_zero(Paths.join([(time, 2 * time)])).level.tolist() == [0, 2, 4, 6, 8]
    assert starts_from_zero(Paths.join([(time, 100 + 2 * time)])) is None
    assert starts_from_zero(Paths.join([(time + 500, 2 * time)])) is None
    assert starts_from_zero(Paths.join([(time + 50, 100 + 2 * time)])) is None


def test_resets_are_told_from_jumps_and_noise():
    rng, time = np.random.default_rng(6), np.arange(900.0)
    noise = rng.normal(0, 0.03, 900)
    assert resets(Paths.join([(time, time % 300 / 300 + noise)])).tolist() == [300, 600]
    assert resets(Paths.join([(time, noise - time % 300 / 300)])).tolist() == [300, 600]
    assert not len(resets(Paths.join([(time, time / 3000 + (time > 400) + noise), (time, noise)])))
    jumpy = gamma_paths(rng, 5, 50, shape=0.1)
    assert (despiked(jumpy).level == jumpy.level).all()


def test_the_fan_meets_the_limit_at_the_percentiles():
    ahead = fan(100.0, 70.0, Life(4, 10, 25), 90.0, 50.0, Warp(1.5, 0.4))
    courses = ahead.early, ahead.middle, ahead.late
    assert [ahead.times[np.argmax(course < 50.001)] for course in courses] == [104, 110, 125]
    assert (np.diff(courses, axis=0) >= 0).all() and ahead.middle[0] == pytest.approx(70, abs=0.01)
