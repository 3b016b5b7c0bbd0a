"""What the windows are given: residuals to judge, and lines to judge them by."""

from dataclasses import dataclass

import numpy as np

from stillwatch_engine.arrays import Ints, Singles
from stillwatch_engine.drift.layout import ASPECTS, WINDOWS


@dataclass(frozen=True)
class Residuals:
    """What the views make of n rows."""

    index: Ints  # [n]
    values: Singles  # [N, n]
    slack: Singles  # [2 N, n] widens the lines of shift, then those of the other aspects
    seen: Singles  # [n, channels of all units] the status of each reading; see `windows`
    needs: Ints  # [2, N] the channels that each series measures


@dataclass
class Lines:
    """The calibration of N series, in their sensors' units. An unused line is infinite."""

    line: Singles  # [windows, ASPECTS, N] how far above ``usual``
    usual: Singles  # [ASPECTS, N] the normal size of noise and swing; 0 for the others
    band: Singles  # [N] how far the residual strays in health; 0 if the series is not watched
    grip: Singles  # [N] beyond this, the baseline does not follow a step that has been found
    wear: Singles  # [N] how far fouling may move the residual

    @classmethod
    def unwatched(cls, series: int) -> "Lines":
        line = np.full((len(WINDOWS), ASPECTS, series), np.inf, np.float32)
        return cls(line, np.zeros_like(line[0]), *np.zeros((3, series), np.float32))

    def put(self, series: Ints, part: "Lines") -> None:
        for name, array in vars(self).items():
            array[..., series] = getattr(part, name)
