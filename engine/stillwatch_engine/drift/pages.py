"""The samples of a group's reference, in pages of consecutive rows that are kept or dropped whole.

Past its budget the reference keeps its newest pages, and of the others it drops whichever is most
like another (condensed nearest neighbours; Hart, 1968). So a rare grade or last winter stays.
"""

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np

from stillwatch_engine.arrays import Floats, Ints, Singles, mean_of
from stillwatch_engine.drift.validation import LARGEST


@dataclass
class Pages:
    rows: int  # of a page
    units: int
    channels: int
    kept: dict[int, Singles] = field(default_factory=dict)  # [U, channels, rows] by index // rows

    def write(self, unit: int, index: Ints, values: Floats) -> None:
        """``values`` [n, channels] are NaN where they are no evidence."""
        numbers, values = index // self.rows, np.where(np.abs(values) <= LARGEST, values, np.nan)
        for number in np.unique(numbers).tolist():
            if number not in self.kept:
                shape = self.units, self.channels, self.rows
                self.kept[number] = np.full(shape, np.nan, np.float32)
            its = numbers == number
            self.kept[number][unit][:, index[its] % self.rows] = values[its].T

    def table(self, numbers: list[int]) -> tuple[Ints, Singles]:
        """A copy of these pages' rows that hold anything: the index, and [U, channels, n]."""
        index = (np.array(numbers, np.int64)[:, None] * self.rows + np.arange(self.rows)).ravel()
        nothing = np.zeros((self.units, self.channels, 0), np.float32)
        values = np.concatenate([nothing, *(self.kept[it] for it in numbers)], axis=2)
        filled = ~np.isnan(values).all(axis=(0, 1))
        return index[filled], values.compress(filled, axis=2)

    def condense(self, free: list[int], budget: int, favoured: Collection[int]) -> None:
        """Drop some of the ``free`` pages until ``budget`` are left, the ``favoured`` ones last."""
        if len(free) <= budget:
            return
        numbers = free + sorted(self.kept.keys() - {*free})
        traits = np.array([_traits(self.kept[it]) for it in numbers])
        traits = (traits - traits.mean(axis=0)) / (traits.std(axis=0) + 1e-12)
        power = (traits**2).sum(axis=1)
        distances = power[: len(free), None] + power - 2 * traits[: len(free)] @ traits.T
        np.fill_diagonal(distances, np.inf)
        distances[np.isin(free, list(favoured))] += 1e12
        for _ in range(len(free) - budget):
            likest = int(distances.min(axis=1).round(6).argmin())  # of a pair, the older
            distances[:, likest], distances[likest] = 1e18, np.inf
            del self.kept[free[likest]]


def _traits(page: Singles) -> Floats:
    """Each channel's level, range and largest step. One without a reading counts as 0."""
    high, low = np.fmax.reduce(page, axis=2), np.fmin.reduce(page, axis=2)
    step = np.fmax.reduce(np.abs(np.diff(page)), axis=2)
    traits: Floats = np.nan_to_num(np.ravel([mean_of(page), high - low, step]))
    return traits
