"""Single stages against independent answers."""

import numpy as np
import pytest
from scipy import stats
from scipy.signal import lfilter

from stillwatch_engine.drift.calibration import gaussian_limit
from stillwatch_engine.drift.excursions import Excursions
from stillwatch_engine.drift.pages import Pages
from stillwatch_engine.drift.relations import GIVEN_OTHERS, choose_neighbours, errors, weights_of
from stillwatch_engine.drift.ridge import fold_edges, ridge
from stillwatch_engine.drift.tuning import TUNING
from stillwatch_engine.smoothing import RunningMeans
from support.drift import wander


def test_a_running_mean_is_a_plain_mean_and_then_an_ewma():
    x = np.random.default_rng(0).normal(size=200).astype(np.float32)
    restart = np.arange(200) == 100
    means = RunningMeans.create([8], 1, 1).add(x[None, None], restart[None])[0].ravel()
    for part, given in (means[:100], x[:100]), (means[100:], x[100:]):
        np.testing.assert_allclose(part[:8], given[:8].cumsum() / np.arange(1, 9), atol=1e-6)
        ewma = lfilter([1 / 8], [1, -7 / 8], given[8:], zi=[7 / 8 * part[7]])[0]
        np.testing.assert_allclose(part[8:], ewma, atol=1e-5)


def test_ridge_finds_a_real_effect_and_shrinks_a_chance_one():
    rng = np.random.default_rng(0)
    inputs = wander(rng, (3000, 3), 20).T
    targets = np.array(
        [[2, -1, 0] @ inputs + 5 + 0.1 * rng.normal(size=3000), wander(rng, 3000, 300)]
    )
    real, chance = ridge(inputs, targets, fold_edges(3000), np.ones(3))[-1]
    least = np.linalg.lstsq(np.vstack([inputs, np.ones(3000)]).T, targets[0])[0]
    np.testing.assert_allclose(real, least, atol=0.02)
    assert not chance[:3].any()


def covariance(size, seed=0):
    mix = np.random.default_rng(seed).normal(size=(size, size + 2))
    sd = np.sqrt((mix**2).sum(axis=1))
    return mix @ mix.T / np.outer(sd, sd)


def test_neighbours_are_those_of_forward_selection_by_brute_force():
    matrix = covariance(14)

    def left(target, given):
        return matrix[target, target] - matrix[target, given] @ np.linalg.solve(
            matrix[np.ix_(given, given)], matrix[given, target]
        )

    for target, *chosen in choose_neighbours(matrix[None], np.ones(14, bool)).tolist():
        expected = []
        for _ in range(4):
            others = set(range(14)) - {target, *expected}
            expected.append(min(others, key=lambda it: left(target, [*expected, it])))
        assert chosen[:4] == expected


def test_a_sensor_given_its_neighbours_is_scored_as_under_a_multivariate_t():
    matrix, freedom = covariance(4), TUNING.freedom
    matrix[1:, 1:] = np.eye(3)  # the stage takes the neighbours' moves to be independent
    matrix[0, 1:] = matrix[1:, 0] = [0.5, -0.4, 0.3]
    weights = weights_of(np.tile(matrix, (1, 4, 1, 1)), np.ones((1, 4, 3), bool))
    point = np.array([2.0, 3.0, -1.0, 0.5], np.float32)
    score = errors(point[None, :, None], np.tile([1, 2, 3], (1, 4, 1)), weights)[
        GIVEN_OTHERS, 0, 0, 0
    ]
    line = np.linspace(-60, 60, 60_001)
    density = stats.multivariate_t(shape=matrix, df=freedom).pdf(
        np.c_[line, np.tile(point[1:], (len(line), 1))]
    )
    assert stats.t(freedom + 3).cdf(score) == pytest.approx(
        density[line <= 2].sum() / density.sum(), abs=1e-3
    )


def test_a_gaussian_limit_is_crossed_about_as_often_as_it_allows():
    rng = np.random.default_rng(0)
    smooth = lfilter([1], [1, -0.9], wander(rng, 3_000_000, 10)).astype(np.float32)
    (limit,) = gaussian_limit(
        smooth[None, :30_000], np.ones((1, 30_000), bool), 30_000, brief=False
    )
    crossings = np.count_nonzero(np.diff((np.abs(smooth) > limit).astype(int)) > 0)
    assert 40 < crossings < 200  # 100 were asked for


def test_an_excursion_needs_its_delay_and_begins_once():
    scores = np.array([[2, 2, 0, 2, 2, np.nan, 2, 2, 0.8, 2, 2, 2, *[0] * 8, 2, 2, 2]], np.float32)
    began = Excursions.create(1).advance(scores, np.array([3]))
    assert np.flatnonzero(began).tolist() == [6, 22]


def test_the_pages_that_are_kept_are_the_unlike_ones():
    pages, rng = Pages(50, 1, 1), np.random.default_rng(0)
    levels = np.zeros(30)
    levels[[4, 17]] = 20, -20
    pages.write(0, np.arange(1500), (levels.repeat(50) + rng.normal(size=1500))[:, None])
    pages.condense(list(range(28)), 8, favoured={9})
    assert len(pages.kept) == 10
    assert {4, 9, 17, 28, 29} <= pages.kept.keys()
