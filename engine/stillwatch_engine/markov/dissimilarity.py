"""The dissimilarity d_α of two samples.

García, González-López and Kubo de Andrade, "Dissimilarity between Markovian Processes applied to
Industrial Processes" (ICNAAM 2016), equation 4, extended to samples of unequal size.
"""

from dataclasses import dataclass

from stillwatch_engine.markov.counts import Counts
from stillwatch_engine.markov.partition import Partition, fit, log_likelihood, part_cost

FEWEST_TRANSITIONS = 3  # below this, even the pooled denominator is not positive
# The fits' numbers of parts scatter by one or two, so a denominator is trusted only when it is
# worth this many parts, and this share of what it would be if all three fits agreed.
_SAFE_PARTS = 2.0
_SAFE_SHARE = 0.25


@dataclass(frozen=True)
class Dissimilarity:
    pooled: float  # with the joint sample's partition in all three places; never negative
    separate: float | None  # as printed, with three fits; None where it would be noise


def dissimilarity(a: Counts, b: Counts, alpha: float = 2.0) -> Dissimilarity:
    """Both forms of d_α.

    >>> import numpy as np
    >>> from stillwatch_engine.markov import count
    >>> slow, fast = (count(np.arange(600) // run % 2, bits=1, order=1) for run in (30, 2))
    >>> dissimilarity(slow, slow).pooled, dissimilarity(slow, fast).pooled > 1
    (0.0, True)
    """
    joint = fit(a + b, alpha)
    return Dissimilarity(pooled(a, b, joint), separate(fit(a, alpha), fit(b, alpha), joint))


def pooled(a: Counts, b: Counts, joint: Partition) -> float:
    """d_α under ``joint``, the model fitted to ``a + b``."""
    if min(a.n, b.n) < FEWEST_TRANSITIONS:
        raise ValueError(f"each sample needs at least {FEWEST_TRANSITIONS} transitions")
    apart = log_likelihood(joint.tabulate(a)) + log_likelihood(joint.tabulate(b))
    cost_a, cost_b, cost_joint = _costs(a.n, b.n, joint)
    return max(0.0, apart - joint.log_likelihood) / (joint.parts * (cost_a + cost_b - cost_joint))


def separate(a: Partition, b: Partition, joint: Partition) -> float | None:
    """d_α as the paper prints it, from the models of each sample and of both together."""
    cost_a, cost_b, cost_joint = _costs(a.n, b.n, joint)
    denominator = a.parts * cost_a + b.parts * cost_b - joint.parts * cost_joint
    parts = min(joint.parts, max(_SAFE_PARTS, _SAFE_SHARE * joint.parts))
    gain = a.log_likelihood + b.log_likelihood - joint.log_likelihood
    # A loss says only that the samples are too short to afford the joint model's parts.
    if denominator < 0.999 * parts * (cost_a + cost_b - cost_joint) or gain < -1e-6:
        return None
    return max(0.0, gain) / denominator


def _costs(n_a: int, n_b: int, joint: Partition) -> list[float]:
    return [part_cost(joint.table.shape[1], n, joint.alpha) for n in (n_a, n_b, n_a + n_b)]
