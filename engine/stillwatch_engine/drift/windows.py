"""Exponentially weighted windows over four aspects of every residual.

=====  ==========================================================  =====================
shift  the residual                                                bias, creep
step   the residual less its own recent baseline                   a jump in a wanderer
noise  the size of its change from one reading to the next         a failing transmitter
swing  the size of its band-passed part                            an oscillating valve
=====  ==========================================================  =====================

Each window is kept as a share of its alert line. A long window rests while a shorter one of the
same aspect is over its line, so that a gross fault is forgotten as soon as it ends.
"""

from dataclasses import dataclass

import numpy as np

from stillwatch_engine.arrays import Bools, Floats, Ints, Singles
from stillwatch_engine.compiled import compiled
from stillwatch_engine.drift.layout import ASPECTS, WINDOWS

UNSEEN, SEEN, RESUMED = range(3)  # a reading is no evidence, evidence, or the first after a gap
QUIET, RELEASE = 0.35, 0.65  # scores: no sign of a fault yet, and no longer one
SHORTEST_CALM, LONGEST_CALM = 10, 240  # readings under RELEASE that end an excursion
PREVIOUS, FAST, MEDIUM, BASELINE, COUNT, HELD, FORCE = range(7)
STREAK, AGE, ONSET = range(3)

_single = np.float32
RATES = 1 / np.array(WINDOWS, _single)
# The most that one reading counts for, in lines. No lone reading decides, nor a lone swing.
CAPS = np.array([[1.5 * (w / 2) ** 0.5] * 3 + [w**0.5 / 3.5] for w in WINDOWS], _single)
ZERO, HALF, ONE, TINY = (_single(x) for x in (0, 0.5, 1, 1e-20))
FAST_RATE, MEDIUM_RATE, BASELINE_RATE = _single(1 / 3), _single(1 / 20), _single(1 / 20)
RELUCTANT_RATE = _single(1 / 400)  # of the baseline while its series is over the line
WARM = _single(24)  # readings before a baseline is trusted


@dataclass
class Lines:
    """The calibration of N series. A statistic that is not used has an infinite line."""

    line: Singles  # [windows, ASPECTS, N] how far above ``usual``, in the sensor's units
    usual: Singles  # [ASPECTS, N] the normal size of noise and swing; 0 for the others
    band: Singles  # [N] how far the residual strays in health; 0 if the series is not watched
    grip: Singles  # [N] beyond this, a step is not followed by its baseline

    @classmethod
    def unwatched(cls, series: int) -> "Lines":
        line = np.full((len(WINDOWS), ASPECTS, series), np.inf, _single)
        return cls(line, np.zeros((ASPECTS, series), _single), *np.zeros((2, series), _single))

    def put(self, series: Ints, part: "Lines") -> None:
        for name, array in vars(self).items():
            array[..., series] = getattr(part, name)


@dataclass(frozen=True)
class Residuals:
    """What the views make of n rows."""

    index: Ints  # [n]
    values: Singles  # [N, n]
    slack: Singles  # [2 N, n] widens the lines of shift, then those of the other aspects
    seen: Singles  # [n, channels of all units] UNSEEN, SEEN or RESUMED
    needs: Ints  # [2, N] the channels that each series measures


@dataclass
class Windows:
    shares: Singles  # [windows, ASPECTS, N]
    smooth: Singles  # [7, N] FORCE is the shortest window of shift, without its cap
    score: Singles  # [N] the largest share
    over: Bools  # [N] crossed the line, and not yet calm again
    clocks: Floats  # [3, N]

    @classmethod
    def create(cls, series: int) -> "Windows":
        return cls(
            np.zeros((len(WINDOWS), ASPECTS, series), _single),
            np.zeros((FORCE + 1, series), _single),
            np.zeros(series, _single),
            np.zeros(series, bool),
            np.zeros((ONSET + 1, series)),
        )

    def clear(self, series: Ints | Bools) -> None:
        for array in vars(self).values():
            array[..., series] = 0

    def advance(
        self, rows: Residuals, start: int, end: int, lines: Lines,
        faulty: Ints, leaks: Singles, confirm: int, scores: Singles,
    ) -> tuple[int, bool]:  # fmt: skip
        """Take rows until a series goes over or comes back: the next row, and whether one did.

        Each ``faulty`` series widens the lines of others, by its size times its row of ``leaks``.
        Fills ``scores`` [n, N].
        """
        work = np.empty((ASPECTS + 6, len(self.score)), _single)
        return _advance(
            start, end, rows.index, rows.values, rows.slack, rows.seen, rows.needs,
            lines.line, lines.usual, lines.band, lines.grip, faulty, leaks, confirm,
            self.shares, self.smooth, self.score, self.over, self.clocks, work, scores,
        )  # fmt: skip


def trace(residuals: Singles, seen: Singles, stride: int) -> tuple[Singles, Singles]:
    """Run the windows over a reference, both given as [n, N].

    Returns their plain means [n // stride, windows, ASPECTS, N], and the last ``smooth``.
    """
    rows, series = residuals.shape
    means = np.empty((rows // stride, len(WINDOWS), ASPECTS, series), _single)
    state, work = Windows.create(series), np.empty((ASPECTS + 6, series), _single)
    _trace(
        residuals, seen, stride, state.shares, state.smooth, state.over, state.score, work, means
    )
    return means, state.smooth


# Rows of ``work``, after the aspects.
WEIGHT, STATUS, OPEN, LASTING, PASSING, LARGEST = range(ASPECTS, ASPECTS + 6)


@compiled
def _aspects(work: Singles, smooth: Singles, over: Bools, band: Singles) -> None:
    """From the residuals in ``work[0]`` and their STATUS, fill in the other aspects and WEIGHT."""
    for i in range(len(over)):
        if work[STATUS, i] == UNSEEN:
            work[0, i] = work[1, i] = work[2, i] = work[3, i] = work[WEIGHT, i] = ZERO
            continue
        x, baseline = work[0, i], smooth[BASELINE, i]
        previous, fast, medium = smooth[PREVIOUS, i], smooth[FAST, i], smooth[MEDIUM, i]
        count = ONE if work[STATUS, i] == RESUMED and not over[i] else smooth[COUNT, i] + ONE
        if count == ONE:
            previous = x
        early = ONE / count
        fast += max(early, FAST_RATE) * (x - fast)
        medium += max(early, MEDIUM_RATE) * (x - medium)
        work[1, i] = x - baseline if count > WARM else ZERO
        work[2, i], work[3, i], work[WEIGHT, i] = abs(x - previous), abs(fast - medium), ONE
        rate = max(early, BASELINE_RATE)
        if over[i] and abs(fast) > HALF * band[i]:  # a fault is not to be absorbed
            rate = RELUCTANT_RATE if abs(fast) < band[i] else ZERO
        baseline += rate * (x - baseline)
        if smooth[HELD, i] > ZERO:  # shift holds this fault, and its end is to be no new step
            baseline = fast
            smooth[HELD, i] -= ONE
        smooth[PREVIOUS, i], smooth[FAST, i], smooth[MEDIUM, i] = x, fast, medium
        smooth[BASELINE, i], smooth[COUNT, i] = baseline, count


@compiled
def _trace(
    residuals: Singles, seen: Singles, stride: int,
    state: Singles, smooth: Singles, over: Bools, band: Singles, work: Singles, means: Singles,
) -> None:  # fmt: skip
    series = len(over)
    for r in range(len(residuals)):
        for i in range(series):
            work[0, i], work[STATUS, i] = residuals[r, i], seen[r, i]
        _aspects(work, smooth, over, band)
        for k in range(len(RATES)):
            for a in range(ASPECTS):
                for i in range(series):
                    state[k, a, i] += RATES[k] * work[WEIGHT, i] * (work[a, i] - state[k, a, i])
                if r % stride == stride - 1:
                    for i in range(series):
                        means[r // stride, k, a, i] = state[k, a, i]


@compiled
def _advance(
    start: int, end: int, index: Ints, values: Singles, slack: Singles, seen: Singles, needs: Ints,
    line: Singles, usual: Singles, band: Singles, grip: Singles, faulty: Ints, leaks: Singles, confirm: int,
    shares: Singles, smooth: Singles, score: Singles, over: Bools, clocks: Floats,
    work: Singles, scores: Singles,
) -> tuple[int, bool]:  # fmt: skip
    series = len(over)
    for r in range(start, end):
        for i in range(series):
            one, other = seen[r, np.uint64(needs[0, i])], seen[r, np.uint64(needs[1, i])]
            work[STATUS, i] = max(one, other) if one * other * band[i] > ZERO else ZERO
            work[0, i], work[LARGEST, i] = values[i, r], ZERO
            work[LASTING, i], work[PASSING, i] = slack[i, r], slack[series + i, r]
        for f in range(len(faulty)):
            j = faulty[f]
            size = max(abs(values[j, r]), abs(smooth[FAST, j]), abs(smooth[MEDIUM, j]))
            for i in range(series):
                work[LASTING, i] += size * leaks[f, i]
                work[PASSING, i] += size * leaks[f, i]
        _aspects(work, smooth, over, grip)
        for a in range(ASPECTS):
            widen = LASTING if a == 0 else PASSING
            for i in range(series):
                work[OPEN, i] = work[WEIGHT, i]
            for k in range(len(RATES)):
                rate, cap = RATES[k], CAPS[k, a]
                for i in range(series):
                    x = (work[a, i] - usual[a, i]) / (line[k, a, i] + work[widen, i])
                    x = min(max(x, -cap), cap)
                    share = shares[k, a, i] + rate * work[OPEN, i] * (x - shares[k, a, i])
                    shares[k, a, i] = share = share if abs(share) > TINY else ZERO
                    size = abs(share) if a < 2 else share
                    work[OPEN, i] = work[OPEN, i] if size < ONE else ZERO
                    work[LARGEST, i] = max(work[LARGEST, i], size)
            if a == 0:
                for i in range(series):
                    held = over[i] and work[LARGEST, i] >= ONE
                    smooth[HELD, i] = WARM if held else smooth[HELD, i]
        for i in range(series):
            x = work[0, i] / (line[0, 0, i] + work[LASTING, i])
            y = work[1, i] / (line[0, 1, i] + work[PASSING, i])
            smooth[FORCE, i] += HALF * work[WEIGHT, i] * (max(abs(x), abs(y)) - smooth[FORCE, i])
        changed = False
        for i in range(series):
            scores[r, i] = score[i] = size = work[LARGEST, i]
            if work[WEIGHT, i] == ZERO:
                continue
            if over[i]:
                clocks[AGE, i] += 1
                turning = size < RELEASE
                needed = min(SHORTEST_CALM + clocks[AGE, i] / 32, LONGEST_CALM)
            else:
                clocks[AGE, i] = max(clocks[AGE, i] - 0.25, 0.0)
                turning, needed = size >= ONE, float(confirm)
                if size < QUIET or clocks[ONSET, i] == 0:
                    clocks[ONSET, i] = index[r] + (size < QUIET)
            clocks[STREAK, i] = max(clocks[STREAK, i] + (1 if turning else -4), 0.0)
            if clocks[STREAK, i] >= needed:
                over[i] = not over[i]
                clocks[STREAK, i] = 0
                clocks[AGE, i] *= 3 if over[i] else 1  # a relapse must be calm for longer
                changed = True
        if changed:
            return r + 1, True
    return end, False
