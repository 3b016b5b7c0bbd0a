"""The single sentences of a verdict."""

from stillwatch.model.formatting import listed
from stillwatch.model.times import duration_words
from stillwatch_engine.markov.study import Pair

_CLEAR = 3.0  # times what chance gives, before a sensor is named


def what_differs(pairs: list[Pair], split: int) -> str:
    """One sentence on the pairs, largest first, that differ for one unit or one pair of units."""
    first = pairs[0]
    figures = f"(d_α {first.pooled:.3f}, adjusted p {first.p_adjusted:.2g})"
    if first.a.unit == first.b.unit:
        numbers = f"samples {first.a.number} and {first.b.number}"
        between = "its two halves" if split == 2 else numbers
        most = ", most" if len(pairs) > 1 else ""
        return f"{first.a.unit} changed{most} between {between} {figures}."
    when = ""
    if len(pairs) == split > 1:
        when = " throughout"
    elif split == 2:
        when = f" in the {('first', 'second')[first.a.number - 1]} half"
    elif split > 2:
        where = listed([str(number) for number in sorted(pair.a.number for pair in pairs)])
        when = f" in sample{'s' if len(pairs) > 1 else ''} {where} of {split}"
    return f"{first.a.unit} and {first.b.unit} differ{when} {figures}."


def likely_sensors(pair: Pair, sensors: list[int], tags: list[str], period: float | None) -> str:
    """The one or two sensors whose own habits differ most clearly."""
    a, b = pair.a.habits, pair.b.habits
    clues = []
    rhythm, level = a.crossings.distance(b.crossings), a.above.distance(b.above)
    for s in sensors:
        shares = a.above.value[s], b.above.value[s]
        rates = a.crossings.value[s], b.crossings.value[s]
        if min(rates) > 0 and level[s] > _CLEAR and abs(shares[0] - shares[1]) > 0.3:
            sides = f"{shares[0]:.0%} of the time", f"{shares[1]:.0%}"
            clues.append((level[s], s, f"{tags[s]} is above its median", sides))
        elif rhythm[s] > _CLEAR and max(rates) > 1.2 * min(rates):
            sides = crossing_words(rates[0], period), crossing_words(rates[1], period)
            clues.append((rhythm[s], s, f"{tags[s]} crosses its median", sides))
    sentences = [
        f"{what} {sides[0]} in {pair.a.name}, against {sides[1]} in {pair.b.name}."
        for _, _, what, sides in sorted(clues, reverse=True)[:2]
    ]
    gaps = sorted(zip(a.pattern_gaps(b)[sensors], sensors, strict=True), reverse=True)
    (most, s), (runner_up, _) = [*gaps, (0, 0)][:2]
    if most > max(_CLEAR, 1.5 * runner_up) and not any(clue[1] == s for clue in clues):
        sentences.insert(0, f"The pattern of {tags[s]} differs most.")
    return (
        " ".join(sentences) or "No sensor explains it alone; it may lie in how they move together."
    )


def level_shifts(pairs: list[Pair], tags: list[str]) -> dict[str, str]:
    """For each sensor that sits at plainly different levels, its clearest case; clearest first."""
    cases = []
    for pair in pairs:
        gaps = pair.a.habits.level_gaps(pair.b.habits)
        cases += [(gap, sensor, pair) for sensor, gap in enumerate(gaps) if gap > 0]
    shifts: dict[str, str] = {}
    for _, s, pair in sorted(cases, key=lambda case: -case[0]):
        a, b = (f"{it.habits.medians[s]:.5g} in {it.name}" for it in (pair.a, pair.b))
        shifts.setdefault(tags[s], f"The level of {tags[s]} is {a}, against {b}.")
    return shifts


def crossing_words(rate: float, period: float | None) -> str:
    """How often a sensor crosses its median, from its crossings a step.

    >>> crossing_words(0.1, 60), crossing_words(0.4, 60), crossing_words(0.4, None)
    ('every 10 minutes', 'every 2.5 minutes', 'every 2.5 rows')
    """
    if not rate > 0:
        return "never" if rate == 0 else "–"
    size, unit = 1.0, "row"
    if period is not None:
        unit = duration_words(period / rate).split()[1].removesuffix("s")
        size = {"second": 1, "minute": 60, "hour": 3600, "day": 86_400}[unit] / period
    count = 1 / rate / size
    return f"every {count:.2g} {unit}s" if count < 10 else f"every {count:,.0f} {unit}s"
