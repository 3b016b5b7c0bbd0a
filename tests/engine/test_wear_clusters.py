import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, stats

from stillwatch_engine.wear import gate, local
from stillwatch_engine.wear.gamma import Increments
from support.wear import paper_steps

SLOW = (12.5, 1.25)
HARD, EASY = [(18, 1.5), SLOW], [(24.5, 1.75), SLOW]


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(0, 999), st.floats(0.5, 50), st.sampled_from([1, 5, 300]))
def test_likelihood_and_fit_agree_with_scipy(seed, shape, distinct):
    rng = np.random.default_rng(seed)
    path, steps = np.arange(30).repeat(10), rng.choice(np.exp(rng.uniform(-2, 3, distinct)), 300)
    growths = rng.gamma(shape * steps, 1 / 3) + 1e-200
    paths = Increments.of(path, steps, growths)

    def direct(shape, pace):
        return np.bincount(path, stats.gamma.logpdf(growths, shape * steps, scale=pace / shape))

    found = paths.log_likelihood(np.array(shape), np.array(2.0))
    assert found == pytest.approx(direct(shape, 2.0), rel=1e-7, abs=1e-6)
    fitted, pace = paths.fit(np.ones(30))
    best = optimize.minimize_scalar(lambda x: -direct(np.exp(x), pace).sum(), (0, 1))
    assert fitted == pytest.approx(np.exp(best.x), rel=1e-4)
    assert pace == pytest.approx(growths.sum() / steps.sum())


def test_shape_likelihood_is_the_dirichlet_one():
    steps, growths = np.array([1.0, 2.0, 0.5]), np.array([0.7, 2.6, 0.4])
    found = Increments.of(np.zeros(3, int), steps, growths).shape_likelihood(np.array([2.0, 9.0]))
    direct = [stats.dirichlet.logpdf(growths / growths.sum(), a * steps) for a in (2, 9)]
    assert np.diff(found[:, 0]) == pytest.approx(np.diff(direct))


@pytest.mark.parametrize(("reach", "size"), [("radius", 1.75), ("neighbours", 30)])
def test_neighbourhoods_match_brute_force(reach, size):
    steps, places, _ = paper_steps(np.random.default_rng(0), HARD)
    distance = np.linalg.norm(places[:, None] - places, axis=2)
    bound = size if reach == "radius" else np.sort(distance)[:, 7:8]  # 8 paths of 4 increments
    assert (local.neighbourhoods(steps, places, reach, size).toarray() == (distance <= bound)).all()


def test_a_path_is_its_own_neighbour_among_equal_covariates():
    steps, places, _ = paper_steps(np.random.default_rng(0), HARD)
    near = local.neighbourhoods(steps, 0 * places, "neighbours", 8).toarray()
    assert (near.diagonal() == 1).all() and (near.sum(1) == 2).all()


def test_huge_neighbourhoods_are_refused():
    steps, places, _ = paper_steps(np.random.default_rng(0), HARD, 5000)
    with pytest.raises(ValueError, match="make them smaller"):
        local.neighbourhoods(steps, places, "radius", 20)


def test_homogeneity_is_equation_6():
    _, places, labels = paper_steps(np.random.default_rng(0), HARD)
    distance = np.linalg.norm(places[:, None] - places, axis=2)
    closeness = np.exp(-((distance / 2) ** 2)) * (distance < 2)
    direct = (closeness * (labels[:, None] == labels)).sum() / closeness.sum()
    assert local.homogeneity(labels, places) == pytest.approx(direct)


def test_tuning_trades_likelihood_for_homogeneity():
    steps, places, labels = paper_steps(np.random.default_rng(1), HARD)
    found, tuning = local.tune(steps, places, 2, "radius")
    assert tuning.likelihood[0] == 1 > tuning.likelihood[-1]
    assert tuning.homogeneity[0] < tuning.homogeneity[-1]
    assert 0.5 < tuning.chosen < 3 and np.mean(found.labels != labels) < 0.15
    assert local.tune(steps, places, 2, "radius", 1.23)[1].chosen == 1.23


def test_the_gate_beats_the_published_method_which_beats_no_covariates():
    rng, errors = np.random.default_rng(2), []
    for _ in range(60):
        steps, places, labels = paper_steps(rng, HARD)
        published = [
            local.classify(steps, local.neighbourhoods(steps, places, "radius", radius), 2)
            for radius in (0, 1.75)
        ]
        fits = [*published, gate.cluster(steps, places * [1, 1000])]
        errors.append([np.mean(fit.labels != labels) for fit in fits])
    alone, published, gated = np.mean(errors, axis=0)
    assert alone > 0.18 and 0.05 < published < 0.1 and gated < 0.04


@pytest.mark.parametrize("processes", [[SLOW], HARD, [(32, 2), (21, 1.6), SLOW]])
def test_the_number_of_clusters_is_found(processes):
    for seed in range(4):
        found = gate.cluster(*paper_steps(np.random.default_rng(seed), processes)[:2])
        assert found.pace == pytest.approx([a / b for a, b in processes[::-1]], rel=0.05)
        assert found.membership.sum(0) == pytest.approx(1)


def test_useless_covariates_do_no_harm():
    rng = np.random.default_rng(3)
    steps, places, _ = paper_steps(rng, EASY)
    useless = np.column_stack([rng.normal(size=(100, 2)), np.full(100, 0.1)])
    without = gate.cluster(steps, places[:, :0]).membership
    assert gate.cluster(steps, useless).membership == pytest.approx(without, abs=0.05)


def test_many_paths_are_clustered_through_a_sample():
    steps, places, labels = paper_steps(np.random.default_rng(4), HARD, 4000)
    assert np.mean(gate.cluster(steps, places).labels != labels) < 0.015
