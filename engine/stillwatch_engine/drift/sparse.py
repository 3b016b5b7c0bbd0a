"""A sparse matrix whose product is the same, bit for bit, however many rows are taken at once."""

from dataclasses import dataclass

import numpy as np

from stillwatch_engine.arrays import Floats, Ints, Singles
from stillwatch_engine.compiled import compiled


@dataclass
class Sparse:
    starts: Ints  # [inputs + 1] where each input's entries begin
    outputs: Ints
    weights: Singles
    height: int

    @classmethod
    def of(cls, height: int, width: int, parts: list[tuple[Ints, Ints, Floats]]) -> "Sparse":
        """From dense parts, each given as (outputs, inputs, weights [outputs, inputs])."""
        entries = [np.zeros((3, 0))]
        for outputs, inputs, dense in parts:
            down, across = np.nonzero(dense)
            entries.append(np.array([inputs[across], outputs[down], dense[down, across]]))
        table = np.hstack(entries)
        table = table[:, np.argsort(table[0], kind="stable")]
        starts = np.searchsorted(table[0], np.arange(width + 1))
        return cls(starts, table[1].astype(np.int64), table[2].astype(np.float32), height)

    def times(self, inputs: Singles) -> Singles:
        """[inputs, n] to [height, n]."""
        product = np.zeros((self.height, inputs.shape[1]), np.float32)
        _multiply(self.starts, self.outputs, self.weights, inputs, product)
        return product


@compiled
def _multiply(
    starts: Ints, outputs: Ints, weights: Singles, inputs: Singles, product: Singles
) -> None:
    for i in range(inputs.shape[0]):
        used = False
        for r in range(inputs.shape[1]):
            used |= inputs[i, r] != 0
        if used:
            for entry in range(starts[i], starts[i + 1]):
                output, weight = np.uint64(outputs[entry]), weights[entry]
                for r in range(inputs.shape[1]):
                    product[output, r] += weight * inputs[i, r]
