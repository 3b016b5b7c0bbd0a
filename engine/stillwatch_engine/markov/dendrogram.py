"""Average-linkage clustering of a few samples by their d_α.

It is here because importing ``scipy.cluster`` takes longer than a whole comparison.
"""

from dataclasses import dataclass

import numpy as np

from stillwatch_engine.arrays import Floats


@dataclass(frozen=True)
class Branch:
    """A sample, at height 0, or two branches joined at their mean d_α."""

    leaves: tuple[int, ...]  # the samples below, in drawing order
    height: float = 0.0
    children: tuple["Branch", ...] = ()


def dendrogram(distances: Floats) -> Branch:
    """
    >>> tree = dendrogram(np.array([[0, 4, 1], [4, 0, 6], [1, 6, 0]]))
    >>> tree.leaves, tree.height
    ((0, 2, 1), 5.0)
    """
    if not np.isfinite(distances).all():
        raise ValueError("the distances must be finite")
    branches = {sample: Branch((sample,)) for sample in range(len(distances))}
    apart = distances + np.diag(np.full(len(distances), np.inf))
    while len(branches) > 1:
        kept, gone = sorted(divmod(int(apart.argmin()), len(apart)))
        left, right = branches[kept], branches.pop(gone)
        branches[kept] = Branch(left.leaves + right.leaves, float(apart[kept, gone]), (left, right))
        weights = len(left.leaves), len(right.leaves)
        apart[kept] = apart[:, kept] = np.average(apart[[kept, gone]], axis=0, weights=weights)
        apart[gone] = apart[:, gone] = np.inf
    return branches[0]
