"""All that was learned about a group, and its application to new rows.

Every residual is a weighted sum of the filtered inputs. So is every *axis*, a direction in which
the inputs can leave what the reference has shown. How far they have left it, and how long an input
has been missing, are *uncertainties*; each widens the limits of the series that depend on it.
"""

from dataclasses import dataclass

import numpy as np

from stillwatch_engine.arrays import Bools, Singles
from stillwatch_engine.compiled import compiled
from stillwatch_engine.drift.limits import ControlLimits
from stillwatch_engine.drift.profile import Profile
from stillwatch_engine.drift.sparse import Sparse

FADING = np.float32(1 - 1 / 48)  # of a doubt, each row after its cause has gone
GREATEST = np.float32(1e4)
RESTART_UNCERTAINTY = 1.5  # in normal bands, just after a stop


@dataclass
class DriftModel:
    profile: Profile
    weights: Sparse  # inputs to the N series, then to the axes
    offsets: Singles
    reach: Singles  # [axes] how far from zero each went in the reference
    inflation: Sparse  # uncertainties (missing inputs, each unit's restart, then the axes) to [2 N]
    leaks: Singles  # [U, S, K] how much of a sensor's error reaches each series of its unit
    unlike: Singles  # [U, S, K] how far twins may differ in a common move that was never seen
    limits: ControlLimits

    @property
    def uncertainties(self) -> int:
        return len(self.inflation.starts) - 1

    def apply(
        self, inputs: Singles, unseen: Singles, stopped: Bools, lingering: Singles
    ) -> tuple[Singles, Singles]:
        """Residuals [N, n] and inflation [2 N, n]. ``lingering`` carries the uncertainties on."""
        rows = inputs.shape[-1]
        sums = self.weights.times(inputs.reshape(-1, rows))
        sums += self.offsets[:, None]
        series = len(self.limits.band)
        uncertainties = np.empty((len(lingering), rows), np.float32)
        _uncertainty(
            unseen.reshape(-1, rows),
            self.profile.waits.reshape(-1, 2),
            sums[series:],
            self.reach,
            stopped,
            lingering,
            uncertainties,
        )
        return sums[:series], self.inflation.times(uncertainties)


@compiled
def _uncertainty(
    unseen: Singles,
    waits: Singles,
    axes: Singles,
    reach: Singles,
    stopped: Bools,
    lingering: Singles,
    uncertainties: Singles,
) -> None:
    rows, zero, one = uncertainties.shape[1], np.float32(0), np.float32(1)
    for c in range(len(unseen)):
        usual, pace = waits[c, 0], one / waits[c, 1]
        for r in range(rows):
            uncertainties[c, r] = np.sqrt(min(max(unseen[c, r] - usual, zero) * pace, one))
    for a in range(len(axes)):
        for r in range(rows):
            uncertainties[len(unseen) + stopped.shape[1] + a, r] = min(
                max(abs(axes[a, r]) - reach[a], zero), GREATEST
            )
    for u in range(stopped.shape[1]):
        for r in range(rows):
            uncertainties[len(unseen) + u, r] = RESTART_UNCERTAINTY if stopped[r, u] else 0.0
    for d in range(len(uncertainties)):
        uncertainty, raised = lingering[d], False
        for r in range(rows):
            raised |= uncertainties[d, r] > 0
        if raised or uncertainty > 0:
            for r in range(rows):
                uncertainty = uncertainty * FADING if uncertainty > np.float32(1e-3) else zero
                uncertainties[d, r] = uncertainty = max(uncertainty, uncertainties[d, r])
            lingering[d] = uncertainty
