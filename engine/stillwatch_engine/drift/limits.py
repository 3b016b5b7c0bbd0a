"""What the charts are given: residuals to judge, and limits to judge them by."""

from dataclasses import dataclass

import numpy as np

from stillwatch_engine.arrays import Ints, Singles
from stillwatch_engine.drift.layout import STATISTICS, TIME_CONSTANTS


@dataclass(frozen=True)
class Residuals:
    """What the regressions make of n rows."""

    index: Ints  # [n]
    values: Singles  # [N, n]
    inflation: Singles  # [2 N, n] widens the limits of shift, then those of the other statistics
    seen: Singles  # [n, channels of all units] the status of each reading; see `ewma`
    needs: Ints  # [2, N] the channels that each series measures


@dataclass
class ControlLimits:
    """The calibration of N series, in their sensors' units. An unused limit is infinite."""

    limit: Singles  # [charts, STATISTICS, N] how far above ``usual``
    usual: Singles  # [STATISTICS, N] the normal size of noise and swing; 0 for the others
    band: Singles  # [N] how far the residual strays in health; 0 if the series is not watched
    grip: Singles  # [N] beyond this, the baseline does not follow a step that has been found
    wear: Singles  # [N] how far fouling may move the residual

    @classmethod
    def unwatched(cls, series: int) -> "ControlLimits":
        limit = np.full((len(TIME_CONSTANTS), STATISTICS, series), np.inf, np.float32)
        return cls(limit, np.zeros_like(limit[0]), *np.zeros((3, series), np.float32))

    def put(self, series: Ints, part: "ControlLimits") -> None:
        for name, array in vars(self).items():
            array[..., series] = getattr(part, name)
