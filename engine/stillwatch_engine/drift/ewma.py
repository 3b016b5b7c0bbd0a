"""EWMA charts of four statistics of every residual.

=====  ==========================================================  =====================
shift  the residual                                                bias, creep
step   the residual less its own recent baseline                   a jump in a wanderer
noise  the size of its change from one reading to the next         a failing transmitter
swing  the size of its band-passed part                            an oscillating valve
=====  ==========================================================  =====================

Each chart is kept as a share of its control limit. A long chart rests while a shorter one of the
same statistic is over its limit, so that a gross fault is forgotten as soon as it ends.
"""

from dataclasses import dataclass

import numpy as np

from stillwatch_engine.arrays import Bools, Floats, Ints, Singles
from stillwatch_engine.compiled import compiled
from stillwatch_engine.drift.layout import STATISTICS, TIME_CONSTANTS
from stillwatch_engine.drift.limits import ControlLimits, Residuals

# The status of a reading: of a stopped unit, no evidence, evidence, after a gap, after a cleaning.
STOPPED, UNSEEN, SEEN, RESUMED, CLEANED = range(-1, 4)
QUIET, RELEASE = 0.35, 0.65  # scores: no sign of a fault yet, and no longer one
SHORTEST_CALM, LONGEST_CALM = 10, 240  # readings under RELEASE that end an excursion
USED = ((0, 5), (0, 2), (1, 5), (2, 5))  # the range of charts that each statistic has

# Rows of ``smooth``: the residual's last value and running means, and what times them. FORCE is
# the shortest chart of shift or step without its cap, and FOULING the part that wear explains.
# STEADY counts readings since the last step, and is -1 on the row of one that is news.
PREVIOUS, FAST, MEDIUM, BASELINE, COUNT, HELD, FORCE = range(7)
FOULING, FOLLOWED, FAULT, WAITED, TAKEN, YOUNG, PEAK, STEADY = range(7, 15)
# Rows of ``clocks``: readings towards a turn, readings in excursions, and two indices.
STREAK, AGE, ONSET, ENDED = range(4)
# Rows of a loop's ``work``, after the statistics.
WEIGHT, STATUS, PENDING, SOUND, OPEN, LASTING, PASSING = range(4, 11)

_single = np.float32
RATES = 1 / np.array(TIME_CONSTANTS, _single)
# The most that one reading counts for, in limits. No lone reading decides, nor a lone swing.
CAPS = np.array(
    [[1.5 * (w / 2) ** 0.5] * 3 + [max(w**0.5 / 3.5, 3)] for w in TIME_CONSTANTS], _single
)
ZERO, HALF, ONE, TINY = (_single(x) for x in (0, 0.5, 1, 1e-20))
FAST_RATE, MEDIUM_RATE = _single(1 / 3), _single(1 / 20)
RELUCTANT_RATE = _single(1 / 400)  # of the baseline while its series is over the limit
LEAP = _single(3)  # normal bands by which a reading must differ from the last to be a glitch
SURE = _single(2)  # limits
STILL = _single(8)  # readings without a step after which the next one is news
WARM = _single(24)  # readings before a baseline is trusted


@dataclass(frozen=True)
class KnownFaults:
    """What the standing findings ask of the charts."""

    faulty: Ints  # [F] series whose size widens the limits of others,
    leaks: Singles  # [F, N] by these factors
    named: Ints  # series in which a further step is to be reported
    kept: Bools  # [N] measures a blamed sensor, whose fault is not to be taken for fouling


@dataclass
class Charts:
    shares: Singles  # [charts, STATISTICS, N]
    smooth: Singles  # [15, N]
    score: Singles  # [N] the largest share
    over: Bools  # [N] crossed the limit, and not yet calm again
    clocks: Floats  # [4, N]
    inflation: Singles  # [2, N] at the last row, of shift and of the other statistics

    @classmethod
    def create(cls, series: int) -> "Charts":
        return cls(
            np.zeros((len(TIME_CONSTANTS), STATISTICS, series), _single),
            np.zeros((STEADY + 1, series), _single),
            np.zeros(series, _single),
            np.zeros(series, bool),
            np.zeros((ENDED + 1, series)),
            np.zeros((2, series), _single),
        )

    def clear(self, series: Ints | Bools) -> None:
        for array in vars(self).values():
            array[..., series] = 0

    def discard(self, series: Ints) -> None:
        """Drop the evidence, but not the sense of where the residuals are."""
        self.shares[..., series] = self.score[series] = self.over[series] = 0
        self.clocks[STREAK, series] = 0

    def advance(
        self,
        rows: Residuals,
        start: int,
        end: int,
        limits: ControlLimits,
        faults: KnownFaults,
        confirm: int,
        follow: float,
        scores: Singles,
    ) -> tuple[int, bool]:
        """Take rows until a series turns or steps anew. Returns the next row, and whether one did.

        An excursion must last ``confirm`` readings, and fouling is followed at the rate
        ``follow``. Fills ``scores`` [N, n].
        """
        work = np.empty((PASSING + 1, len(self.score)), _single)
        turn = _advance(
            start,
            end,
            rows.index,
            rows.values,
            rows.inflation,
            rows.seen,
            rows.needs,
            limits.limit,
            limits.usual,
            limits.band,
            limits.grip,
            limits.wear,
            faults.faulty,
            faults.leaks,
            faults.named,
            faults.kept,
            confirm,
            follow,
            self.shares,
            self.smooth,
            self.score,
            self.over,
            self.clocks,
            work,
            scores,
        )
        self.inflation[:] = work[LASTING:]
        return turn


def trace(residuals: Floats, seen: Singles, stride: int, follow: float) -> tuple[Singles, Singles]:
    """Run the charts over a reference's residuals [N, n], whose status is ``seen`` [n, N].

    Returns their plain means [n // stride, charts, STATISTICS, N], and the last ``smooth``.
    """
    series, rows = residuals.shape
    means = np.empty((rows // stride, len(TIME_CONSTANTS), STATISTICS, series), _single)
    state, work = Charts.create(series), np.zeros((PASSING + 1, series), _single)
    _trace(
        np.ascontiguousarray(residuals.T, _single),
        np.ascontiguousarray(seen),
        stride,
        follow,
        np.full_like(state.shares, 1e30),
        state.shares,
        state.smooth,
        state.over,
        work,
        means,
    )
    return means, state.smooth


@compiled
def _follow(
    work: Singles,
    smooth: Singles,
    over: Bools,
    kept: Bools,
    limit: Singles,
    wear: Singles,
    follow: float,
) -> None:
    """Take from the residuals in ``work[0]`` what changes as slowly as fouling does.

    A fault keeps its size, as FAULT. One too small for that is first left to end by itself, and
    then TAKEN for fouling; its repair is then no fault either. Nor is one kept while the estimate
    is YOUNG: it may be the end of a fault that a cleaning hid.
    """
    for i in range(len(wear)):
        x, clear = (
            work[0, i] - smooth[FOULING, i],
            min(limit[1, 0, i], limit[2, 0, i], limit[3, 0, i]),
        )
        fault, trust = (
            ZERO,
            (clear / (clear + work[LASTING, i])) ** 2 + TINY if clear < np.inf else ONE,
        )
        free, cleaned = work[STATUS, i] > UNSEEN, work[STATUS, i] == CLEANED
        if not (held := over[i] or kept[i]):
            smooth[FAULT, i], smooth[WAITED, i] = x, ZERO
            smooth[YOUNG, i] = smooth[FOLLOWED, i] * follow < 2.5
            smooth[TAKEN, i] *= ONE - _single(follow / 30) * free
        elif free:
            smooth[WAITED, i] += ONE
            change, fault = smooth[MEDIUM, i] - smooth[FAULT, i], smooth[FAULT, i]
            changing = abs(change) > min(clear, HALF * abs(fault)) and smooth[FOLLOWED, i] > WARM
            smooth[FAULT, i] += changing * trust * change / _single(64)
            # A kept size confirms itself, so one that no unit is blamed for must be beyond doubt.
            small = abs(fault) < min(limit[2, 0, i], limit[3, 0, i]) * (ONE if kept[i] else SURE)
            if small or smooth[YOUNG, i] or 0 < -fault / smooth[TAKEN, i] < 4:
                fault = ZERO
            free = not changing if fault else smooth[WAITED, i] * follow + smooth[YOUNG, i] > 1
        if free or cleaned:
            smooth[FOLLOWED, i] = trust if cleaned else smooth[FOLLOWED, i] + trust
            rate = max(trust / smooth[FOLLOWED, i], _single(follow) * np.sqrt(trust))
            x = (
                x - fault
                if rate > MEDIUM_RATE
                else min(max(x - fault, -LEAP * clear), LEAP * clear)
            )
            smooth[TAKEN, i] += rate * x if held and not fault and rate <= _single(follow) else ZERO
            smooth[FOULING, i] = min(max(smooth[FOULING, i] + rate * x, -wear[i]), wear[i])
        work[0, i] -= smooth[FOULING, i]


@compiled
def _statistics(work: Singles, smooth: Singles, over: Bools, band: Singles, grip: Singles) -> None:
    """From the residuals in ``work[0]`` and their STATUS, fill in each statistic and WEIGHT."""
    for i in range(len(over)):
        if work[STATUS, i] <= UNSEEN:
            work[WEIGHT, i] = work[0, i] = work[1, i] = work[2, i] = work[3, i] = ZERO
            work[SOUND, i] = ZERO
            continue
        x, baseline = work[0, i], smooth[BASELINE, i]
        previous, fast, medium = smooth[PREVIOUS, i], smooth[FAST, i], smooth[MEDIUM, i]
        count = ONE if work[STATUS, i] > SEEN and not over[i] else smooth[COUNT, i] + ONE
        quick, rate = FAST_RATE, MEDIUM_RATE
        if count <= WARM:
            previous = x if count == ONE else previous
            quick, rate = max(quick, ONE / count), max(rate, ONE / count)
        sound = x
        if abs(x - previous) > LEAP * band[i]:  # believed from its second reading on
            sound = max(min(x, previous), min(max(x, previous), fast))
        fast += quick * (sound - fast)
        medium += rate * (sound - medium)
        work[SOUND, i] = sound
        work[1, i] = x - baseline if count > WARM else ZERO
        work[2, i], work[3, i], work[WEIGHT, i] = abs(x - previous), abs(fast - medium), ONE
        if over[i] and abs(fast) > HALF * grip[i]:  # a fault is not to be absorbed
            rate = RELUCTANT_RATE if abs(fast) < grip[i] else ZERO
        baseline += rate * (sound - baseline) if work[PENDING, i] < ONE else ZERO
        if smooth[HELD, i] > ZERO:  # shift holds this fault, and its end is to be no new step
            baseline = fast
            smooth[HELD, i] -= ONE
        smooth[PREVIOUS, i], smooth[FAST, i], smooth[MEDIUM, i] = x, fast, medium
        smooth[BASELINE, i], smooth[COUNT, i] = baseline, count


@compiled
def _trace(
    residuals: Singles,
    seen: Singles,
    stride: int,
    follow: float,
    unbounded: Singles,
    state: Singles,
    smooth: Singles,
    over: Bools,
    work: Singles,
    means: Singles,
) -> None:
    for r in range(len(residuals)):
        for i in range(len(over)):
            work[0, i], work[STATUS, i] = residuals[r, i], seen[r, i]
        if follow:
            _follow(work, smooth, over, over, unbounded, unbounded[0, 0], follow)
        _statistics(work, smooth, over, unbounded[0, 0], unbounded[0, 0])
        for k in range(len(RATES)):
            for a in range(STATISTICS):
                for i in range(len(over)):
                    state[k, a, i] += RATES[k] * work[WEIGHT, i] * (work[a, i] - state[k, a, i])
                for i in range(len(over) if r % stride == stride - 1 else 0):
                    means[r // stride, k, a, i] = state[k, a, i]


@compiled
def _advance(
    start: int,
    end: int,
    index: Ints,
    values: Singles,
    inflation: Singles,
    seen: Singles,
    needs: Ints,
    limit: Singles,
    usual: Singles,
    band: Singles,
    grip: Singles,
    wear: Singles,
    faulty: Ints,
    leaks: Singles,
    named: Ints,
    kept: Bools,
    confirm: int,
    follow: float,
    shares: Singles,
    smooth: Singles,
    score: Singles,
    over: Bools,
    clocks: Floats,
    work: Singles,
    scores: Singles,
) -> tuple[int, bool]:
    series = len(over)
    for r in range(max(start, 0), end):
        for i in range(series):
            one, other = seen[r, np.uint64(needs[0, i])], seen[r, np.uint64(needs[1, i])]
            status = max(one, other) if min(one, other) > ZERO else min(one, other)
            work[STATUS, i] = status if band[i] > ZERO else ZERO
            work[PENDING, i] = ZERO if over[i] else score[i]
            work[0, i], score[i] = values[i, r], ZERO
            work[LASTING, i], work[PASSING, i] = inflation[i, r], inflation[series + i, r]
            # What led up to a stop or a cleaning, and has raised nothing, is no evidence.
            if (status < UNSEEN or status > RESUMED) and not over[i]:
                clocks[STREAK, i] = 0
                for k in range(len(RATES)):
                    for a in range(STATISTICS):
                        shares[k, a, i] = ZERO
        for f in range(len(faulty)):
            j = faulty[f]
            size = max(abs(values[j, r] - smooth[FOULING, j]), _single(0.98) * smooth[PEAK, j])
            smooth[PEAK, j] = size
            for i in range(series):
                work[LASTING, i] += size * leaks[f, i]
                work[PASSING, i] += size * leaks[f, i]
        if follow:
            _follow(work, smooth, over, kept, limit, wear, follow)
        _statistics(work, smooth, over, band, grip)

        for a in range(STATISTICS):
            widen, sign = LASTING if a == 0 else PASSING, -ONE if a < 2 else ZERO
            for i in range(series):
                work[OPEN, i] = work[WEIGHT, i]
            for k in range(USED[a][0], USED[a][1]):
                rate, cap = RATES[k], CAPS[k, a]
                for i in range(series):
                    x = (work[a, i] - usual[a, i]) / (limit[k, a, i] + work[widen, i])
                    share = shares[k, a, i]
                    share += rate * work[OPEN, i] * (min(max(x, -cap), cap) - share)
                    shares[k, a, i] = share if abs(share) > TINY else ZERO
                    size = max(share, sign * share)
                    work[OPEN, i] = work[OPEN, i] if size < ONE else ZERO
                    score[i] = max(score[i], size)
            for i in range(series if a == 0 else 0):
                smooth[HELD, i] = WARM if over[i] & (score[i] >= ONE) else smooth[HELD, i]
        for i in range(series):
            x = abs(work[SOUND, i]) / (limit[0, 0, i] + work[LASTING, i])
            step = min(abs(work[1, i]), abs(work[SOUND, i] - smooth[BASELINE, i]))
            x = max(x, step / (limit[0, 1, i] + work[PASSING, i]))
            smooth[FORCE, i] += HALF * work[WEIGHT, i] * (x - smooth[FORCE, i])

        turned = False
        for i in named:
            steady = max(smooth[STEADY, i], ZERO) + work[WEIGHT, i]
            least = _single(0.6) * band[i] * max(2 * shares[1, 2, i], ONE)  # more if it is noisy
            if abs(smooth[FAST, i] - smooth[MEDIUM, i]) > least or shares[3, 3, i] > 2:
                turned |= steady > STILL
                steady = -ONE if steady > STILL else ZERO
            smooth[STEADY, i] = steady
        now = float(index[r])
        for i in range(series):
            scores[i, r] = size = score[i]
            idle = (size < ONE) & (not over[i]) & (clocks[STREAK, i] == 0)
            onset = now if clocks[ONSET, i] == 0 else clocks[ONSET, i]
            clocks[ONSET, i] = now + 1 if idle & (size < QUIET) else onset
            if idle or work[WEIGHT, i] == ZERO:
                continue
            turning, needed = size >= ONE, float(confirm)
            if over[i]:
                clocks[AGE, i] += 1
                # A level that is still out has not come back just because its limit is inflated.
                clear = min(limit[1, 0, i], limit[2, 0, i], limit[3, 0, i])
                out = min(abs(smooth[MEDIUM, i]), 2 * work[LASTING, i]) > clear
                turning = size < RELEASE and not (out and grip[i] < np.inf)
                needed = min(SHORTEST_CALM + clocks[AGE, i] / 32, LONGEST_CALM)
            clocks[STREAK, i] = max(clocks[STREAK, i] + (1 if turning else -4), 0.0)
            if clocks[STREAK, i] >= needed:
                over[i], turned = not over[i], True
                # The sooner a relapse comes, the longer it must be calm.
                if over[i]:
                    clocks[AGE, i] = 3 * max(clocks[AGE, i] - (now - clocks[ENDED, i]) / 4, 0.0)
                clocks[STREAK, i], clocks[ENDED, i] = 0, now
        if turned:
            return r + 1, True
    return end, False
