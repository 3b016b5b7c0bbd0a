"""Every constant of the detector, with its unit and its reason.

Rows are samples of one period, and a score is a statistic as a share of its control limit. Spans
in seconds become rows by `rows`. "Sd" is that of the sensor's own readings in the reference, and a
"range" is that of a condition there.
"""

from dataclasses import dataclass

from stillwatch_engine.settings import DAY, HOUR, Settings


@dataclass(frozen=True)
class Tuning:
    # The reference
    longest_page: int = 1440  # rows; a day by the minute, and what is kept or dropped as one
    shortest_page: int = 16  # rows; fewer would say nothing of how a page differs from others
    quarantine: int = 2  # days, or sevenths of a shorter `learn`, in which a slow fault can show
    first_rows: int = 32_768  # of a longer first stretch, evenly spaced pages are kept
    grown_rows: int = 30_240  # kept beside the first stretch; three weeks by the minute
    grown_values: int = 20_000_000  # and no more values than this, which bounds a wide group
    recent_share: float = 0.2  # of those pages are the newest; the others are the most unlike
    refit_growth: float = 0.25  # share by which the history has grown when a refit is due
    refit_every: float = 14 * DAY  # at the latest; a season moves little in that time
    novel: float = 0.25  # ranges from any known operating point, at which a page is learned at once
    fit_time: float = HOUR / 2  # from the start of a refit until it takes effect
    fewest_readings: int = 20  # of a sensor, for it to be watched

    # Validation
    wild: float = 10.0  # ranges beyond the usual range: a code or a glitch, and no measurement
    leap: float = 2.0  # times the 95th percentile of steps; believed from the second reading on
    dead_leaps: float = 5.0  # such leaps at once to a value that then repeats: a lost signal
    run_margin: float = 3.0  # times the longest run or absence in health that is a fault
    stuck_rows: int = 8  # equal readings, at least
    rounded_rows: int = 30  # the same for a sensor that often repeats itself
    missing_rows: int = 15  # without a reading, at least; the default hold
    learning_rows: int = 60  # either of them, while there is no reference to go by
    enough_changes: int = 30  # a sensor that has changed less often may rest for any time
    regular_share: float = 0.9  # of the rows with a reading, from which a sensor is regular
    seldom: float = 0.1  # share under which it is a lab result, each of which is told as read
    patchy_share: float = 0.6  # of its usual readings, under which a regular sensor is failing
    constant_within: float = 0.02  # share of its value by which a constant sensor may move
    run_down: float = 600.0  # seconds before a stop in which a unit may be winding down

    # Expected values
    condition_lags: tuple[float, ...] = (0, 180, 600, 1800, 5400)  # seconds; a column's responses
    twin_lags: tuple[float, ...] = (1, 3, 12)  # rows; twins differ in gain and in speed
    knot: float = 0.15  # ranges from the middle at which a condition's effect may bend
    wear_scale: float = 6.0  # ranges from clean to the limit; a week sees about a sixth of that
    transient_trust: float = 3.0  # prior size of a passing effect, whose input is seldom large
    common_trust: float = 0.2  # prior size of a difference in how twins answer the same thing
    penalties: tuple[float, ...] = (3, 0.3, 0.03, 3e-3)  # of ridge; less extrapolates wildly
    worthwhile: float = 1.02  # factor by which a weaker penalty must cut the held-out error
    folds: int = 6  # blocks of time, each scored by a model of the others
    points: int = 3000  # rows that a regression is fitted on; more add time and little else
    longest_gap: int = 5  # rows; after a longer one the past says nothing about the present

    # Doubt, in ranges of the conditions
    settling: float = 3 * HOUR  # in which it fades
    after_stop: float = 2.0  # a start-up is further from normal than any change of grade
    unknown: float = 5.0  # a condition that is not known may be anywhere, with its whole effect
    after_repair: float = 0.4  # the loops have yet to come to rest
    aftermath: float = 3.0  # times a move that stays in doubt, as loops answer after the move
    skipped_row: float = 0.15  # a series moves further over a gap than in one period
    centres: int = 8  # operating points remembered from each fold
    unlike: float = 2.0  # weight of a difference between twins, or of going beyond the range
    own_error: float = 0.7  # sd by which a prediction may be wrong at a doubt of 1,
    gap_error: float = 0.3  # where much of that cancels between twins,
    step_error: float = 0.5  # and the share of it that a step shows
    transient: float = 300.0  # seconds; a faster step shows still less of it
    practice: float = 0.3  # pages spent in doubt that halve that prior variance,
    own_practice: float = 2.0  # and more where the gap to a twin does the fine work
    least_doubt: float = 1.5  # deviations of a chart that a doubt of 1 adds in any case

    # Statistics
    horizons: tuple[int, ...] = (2, 8, 32, 128, 512)  # rows; a factor of 4 loses little power
    # A step is the mean at one of those horizons less a slower one, where 0 is the residual. The
    # near pairs suit a sensor that wanders, and the far ones a noisy one.
    steps: tuple[tuple[int, int], ...] = ((0, 1), (1, 2), (1, 3), (2, 3), (2, 4), (3, 5), (4, 5))
    longest_horizon: float = 1.5 * DAY  # slower changes are left to the level
    horizons_learned: float = 10.0  # times that a horizon must fit into the reference
    neighbours: int = 8  # other sensors that explain each one; bounded, so that cost is linear
    freedom: float = 8.0  # of the t distribution: how soon limits widen as the others move
    far_fetched: float = 2.0  # deviations of a sensor's own chart within which it usually lies
    scatter_horizons: tuple[int, ...] = (16, 64, 256)  # rows
    scatter_trend: int = 12  # rows; what keeps its sign for longer is no scatter
    scatter_cap: float = 5.0  # deviations that one row counts for
    calm: float = 0.5  # doubt up to which scatter is measured
    quietest: float = 0.5  # share of its usual scatter down to which a quiet spell sharpens jumps
    leap_memory: float = 3 * DAY  # horizon of the scale of a leap; about a week's readings
    leap_spread: float = 2.5  # times their mean departure that a leap must be, at least,
    leap_pace: float = 5.0  # and times their usual step
    jump: float = 8.0  # times its usual move in one row that is a jump,
    jump_spread: float = 1.2  # and times that mean departure at which jumps count
    least_leap: float = 0.01  # sd in the reference, under which it is only rounding
    leap_doubt: float = 10.0  # times its size again that a doubt of 1 asks for
    leap_margin: float = 1.15  # times the highest leap in health is the limit,
    gross_leap: float = 1.7  # but one of this size alerts in any case
    few_sensors: int = 8  # beyond which that limit widens, as each sensor is a chance to cross,
    leap_tail: float = 0.25  # by this power: the highest of many values with a t tail of 4

    # Control limits
    false_alerts: float = 0.008  # a unit-month and a chart, if residuals were Gaussian
    fewest_freedom: float = 10.0  # independent values that a reference of days counts for
    blocks: int = 24  # into which the reference is cut to find its peaks
    upsets: int = 3  # blocks of the first stretch that may be set aside,
    upset_ratio: float = 2.8  # if they peak this far above the others
    # Heavy tails: times the highest peak, and sd of the blocks' peaks above their mean.
    fast_tail: tuple[float, float] = (1.55, 7.0)
    slow_tail: tuple[float, float] = (1.55, 5.5)  # a slow chart has few peaks in a block
    slow: int = 32  # rows of horizon from which a chart is slow
    youth: float = 2.5  # pages; slow limits are wider by this over the pages that were learned
    short: tuple[float, float] = (0.5, 0.25)  # power of a week over `learn`: own limits, and gaps'
    skew: float = 0.25  # widens a limit of scatter, which varies by factors
    least_shift: float = 0.2  # sd; a smaller step is not worth an alert
    least_level: tuple[float, float] = (0.45, 0.35)  # sd of a lasting shift: alone, given others
    least_own_level: tuple[float, float] = (2.5, 0.6)  # of one that a twin shares, such as weather
    least_scatter: float = 0.27  # share by which scatter must rise
    lab_shift: float = 4.0  # sd, as a few lab results cannot show how far such results scatter,
    lab_readings: int = 500  # until there are so many
    lasting: float = 6 * HOUR  # a lone unit alerts on a shift of this length, if it is gross:
    gross_deviations: float = 3.8  # in deviations of its chart,
    gross_sd: float = 2.5  # and in sd of single readings
    creep: float = 6.0  # times the gap's usual move over a few pages that is a creep,
    creep_youth: float = 8.0  # widened as by `youth`,
    least_creep: float = 0.5  # and at least so many sd
    operating_margin: float = 0.75  # ranges that a condition may go beyond its learned range

    # Findings
    on_delay: float = 180.0  # seconds for which an excursion must last, and at most 3 rows
    release: float = 0.65  # score under which it is over
    swinging: float = 0.5  # score for scatter from which a shift may turn out to be a swing
    wary: float = 1.3  # score that is news while an alert fires, whose echoes reach 1
    sure: float = 3.0  # log likelihood ratio, 20 to 1, that decides between twins
    lingering: float = 16.0  # horizons after its onset in which a step chart is evidence of that
    fresh_look: int = 128  # rows after which the slower charts are new evidence
    undecided: tuple[float, float] = (900, 4 * HOUR)  # in which that is tried: at least, at most
    hold: float = 900.0  # seconds, and at most as many rows as minutes, in which a spike fades
    spiky: float = 8.0  # deviations; a higher limit for a step comes from a heavy tail
    gross_score: float = 2.0  # from which a step does not wait for that
    moving: float = 4.5  # deviations of the second step; 2 sd of a move over that time
    same_level: float = 0.25  # share within which a shift is one that was accepted
    unshared: float = 0.25  # share of a unit's own move that its gap to the twins must show
    alike: float = 0.5  # share of a move that a twin must make to have moved with it
    abrupt: int = 8  # rows of horizon up to which a step has a sharp onset
    together: float = 2 * HOUR  # within which the sharp onsets of one change lie
    following: float = DAY  # within which its gradual symptoms begin
    distinct: float = 4.0  # times its recent scatter that a sensor steps in a further change
    regrown: float = 1.5  # times its size at which a change has grown again
    undone: float = 0.4  # share of its peak to which a repaired change has fallen
    off_delay: float = 2 * HOUR  # for which a unit must stay back, so that alerts do not chatter
    faded: float = 3 * DAY  # within the normal range, after which a standing change ends
    operating_delay: float = HOUR / 4  # for which a condition must stay outside its range
    operating_alert: float = 4 * HOUR  # after which a new operating point is simply being learned
    memory: int = 1024  # recent rows from which onsets and sizes are measured
    blind: float = 0.75  # share of its whole range from which a detectable shift is useless


TUNING = Tuning()


def rows(settings: Settings, seconds: float, fewest: int = 1) -> int:
    """A reference of under three days, as on a test rig, shortens every span in proportion."""
    share = min(settings.learn * settings.period / (3 * DAY), 1)
    return max(round(seconds / settings.period * share), fewest)


def page_rows(settings: Settings) -> int:
    return min(_day(settings), TUNING.longest_page)


def quarantine_pages(settings: Settings) -> int:
    return round(TUNING.quarantine * _day(settings) / page_rows(settings))


def _day(settings: Settings) -> int:
    return max(min(round(DAY / settings.period), settings.learn // 7), TUNING.shortest_page)
