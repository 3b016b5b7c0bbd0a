"""All that was learned about a group, and its application to new rows.

Every residual is a weighted sum of the filtered inputs. So is every *axis*, a direction in which
the inputs can leave what the reference has shown. How far they have left it, and how long an input
has been missing, are *doubts*; each widens the lines of the series that depend on it.
"""

from dataclasses import dataclass

import numpy as np

from stillwatch_engine.arrays import Bools, Singles
from stillwatch_engine.compiled import compiled
from stillwatch_engine.drift.lines import Lines
from stillwatch_engine.drift.profile import Profile
from stillwatch_engine.drift.sparse import Sparse

FADING = np.float32(1 - 1 / 48)  # of a doubt, each row after its cause has gone
GREATEST = np.float32(1e4)
RESTART_DOUBT = 1.5  # in normal bands, just after a stop


@dataclass
class Model:
    profile: Profile
    weights: Sparse  # inputs to the N series, then to the axes
    offsets: Singles
    reach: Singles  # [axes] how far from zero each went in the reference
    slack: Sparse  # doubts (missing inputs, each unit's restart, then the axes) to [2 N]
    leaks: Singles  # [U, S, N] how much of a sensor's error reaches each series
    unlike: Singles  # [U, S, N] how far twins may differ in a common move that was never seen
    lines: Lines

    @property
    def doubts(self) -> int:
        return len(self.slack.starts) - 1

    def apply(
        self, inputs: Singles, unseen: Singles, stopped: Bools, lingering: Singles
    ) -> tuple[Singles, Singles]:
        """Residuals [N, n] and slack [2 N, n]. ``lingering`` carries the doubts between calls."""
        rows = inputs.shape[-1]
        sums = self.weights.times(inputs.reshape(-1, rows))
        sums += self.offsets[:, None]
        series = len(self.lines.band)
        doubts = np.empty((len(lingering), rows), np.float32)
        _doubt(
            unseen.reshape(-1, rows), self.profile.waits.reshape(-1, 2), sums[series:],
            self.reach, stopped, lingering, doubts,
        )  # fmt: skip
        return sums[:series], self.slack.times(doubts)


@compiled
def _doubt(
    unseen: Singles, waits: Singles, axes: Singles, reach: Singles, stopped: Bools,
    lingering: Singles, doubts: Singles,
) -> None:  # fmt: skip
    rows, zero, one = doubts.shape[1], np.float32(0), np.float32(1)
    for c in range(len(unseen)):
        usual, pace = waits[c, 0], one / waits[c, 1]
        for r in range(rows):
            doubts[c, r] = np.sqrt(min(max(unseen[c, r] - usual, zero) * pace, one))
    for a in range(len(axes)):
        for r in range(rows):
            doubts[len(unseen) + stopped.shape[1] + a, r] = min(
                max(abs(axes[a, r]) - reach[a], zero), GREATEST
            )
    for u in range(stopped.shape[1]):
        for r in range(rows):
            doubts[len(unseen) + u, r] = RESTART_DOUBT if stopped[r, u] else 0.0
    for d in range(len(doubts)):
        doubt, raised = lingering[d], False
        for r in range(rows):
            raised |= doubts[d, r] > 0
        if raised or doubt > 0:
            for r in range(rows):
                doubt = doubt * FADING if doubt > np.float32(1e-3) else zero
                doubts[d, r] = doubt = max(doubt, doubts[d, r])
            lingering[d] = doubt
