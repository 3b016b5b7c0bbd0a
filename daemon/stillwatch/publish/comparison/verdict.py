"""Says in plain words what a comparison found, and what to look at."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Literal

import numpy as np

from stillwatch.times import duration_words
from stillwatch_engine.markov.study import Pair, Portion, Study

LEVEL = 0.05
_MOST_FINDINGS = 6
_CLEAR = 3.0  # standard errors, before a sensor is named
_LEVELS = (
    "d_α compares dynamics, not levels: each unit is split at its own medians, so one that always "
    "runs hotter or leaner than its twin can still count as alike. The table of sensors has levels."
)


@dataclass(frozen=True)
class Verdict:
    kind: Literal["alike", "changed", "changed_together", "different"]
    headline: str
    findings: list[str]
    advice: list[str]
    cautions: list[str]


def differs(pair: Pair) -> bool:
    return pair.p_adjusted is not None and pair.p_adjusted <= LEVEL


def judge(study: Study, tags: list[str], period: float | None) -> Verdict:
    """``period`` is in seconds, or None if the files have no times."""
    units = list(dict.fromkeys(portion.unit for portion in study.portions))
    split = len(study.portions) // len(units)
    found: dict[tuple[str, str], list[Pair]] = defaultdict(list)
    for pair in sorted(filter(differs, study.pairs), key=lambda pair: -pair.pooled):
        found[pair.a.unit, pair.b.unit].append(pair)
    changed = [unit for unit in units if (unit, unit) in found]
    apart = [(a, b) for a, b in found if a != b]

    findings = [
        f"{_what(pairs, split)} {_why(pairs[0], study.sensors, tags, period)}"
        for pairs in list(found.values())[:_MOST_FINDINGS]
    ]
    if len(found) > _MOST_FINDINGS:
        findings.append(f"The table marks {len(found) - _MOST_FINDINGS} smaller differences too.")
    if found and split > 1 and (steady := [unit for unit in units if unit not in changed]):
        findings.append(f"No change over time was found in {_listed(steady)}.")
    twins = [p for p in study.pairs if p.a.unit != p.b.unit and p.a.number == p.b.number]
    together = bool(twins) and period is not None and all(map(_same_time, twins))
    cautions = _cautions(study, tags, bool(found))

    if apart:
        lasting = all(len(found[twins]) == split for twins in apart)
        advice = _advice_apart(units, changed, lasting and split > 1, together)
        return Verdict("different", _headline_apart(units, apart), findings, advice, cautions)
    if together and changed == units:
        headline = f"{_listed(units)} changed together, and no difference between them was found."
        advice = ["Look upstream first: the feed, the utilities, or a change of set points."]
        return Verdict("changed_together", headline, findings, advice, cautions)
    if changed:
        advice = [
            "Look in the log for a change of feed, load, set points or tuning, or for maintenance. "
            "A larger --split narrows down when it happened."
        ]
        return Verdict(
            "changed", f"{_listed(changed)} changed over time.", findings, advice, cautions
        )
    over_time = ", and no change over time" if split > 1 else ""
    headline = f"No difference was found between {_listed(units)}{over_time}."
    if len(units) == 1:
        headline = f"No change over time was found in {units[0]}."
    largest = max(pair.pooled for pair in study.pairs if pair.p_adjusted is not None)
    findings = [f"Chance can explain the values of d_α, up to {largest:.3f}, in samples this long."]
    return Verdict("alike", headline, findings, [], cautions)


def _headline_apart(units: list[str], apart: list[tuple[str, str]]) -> str:
    if len(apart) == 1:
        return f"{_listed(list(apart[0]))} behave differently."
    odd, times = Counter(unit for twins in apart for unit in twins).most_common(1)[0]
    if times == len(apart):
        others = [a if b == odd else b for a, b in apart]
        return f"{odd} behaves differently from {_listed(sorted(others, key=units.index))}."
    pairs = len(units) * (len(units) - 1) // 2
    return f"{len(apart)} of the {pairs} pairs of units behave differently."


def _advice_apart(units: list[str], changed: list[str], lasting: bool, together: bool) -> list[str]:
    advice = []
    if changed and changed != units:
        advice.append(f"Look at {_listed(changed)} first, since that is where a change was found.")
    if lasting:
        advice.append(
            "The difference is there throughout. Compare the units' controller tuning, valves, "
            "load, and the filtering of their instruments."
        )
    else:
        advice.append(
            "Check the sensors named above, their control loops, and the log of each unit."
        )
    if not together:
        advice.append(
            "The files are not known to cover the same times, so the feed cannot be ruled out."
        )
    return advice


def _what(pairs: list[Pair], split: int) -> str:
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
        where = _listed([str(number) for number in sorted(pair.a.number for pair in pairs)])
        when = f" in sample{'s' if len(pairs) > 1 else ''} {where} of {split}"
    return f"{first.a.unit} and {first.b.unit} differ{when} {figures}."


def _why(pair: Pair, sensors: list[int], tags: list[str], period: float | None) -> str:
    """The one or two sensors whose own habits differ most clearly."""
    a, b = pair.a.habits, pair.b.habits
    clues = []
    rhythm, level = a.crossings.distance(b.crossings), a.above.distance(b.above)
    for s in sensors:
        shares = a.above.value[s], b.above.value[s]
        rates = a.crossings.value[s], b.crossings.value[s]
        if level[s] > _CLEAR and abs(shares[0] - shares[1]) > 0.3:
            sides = f"{shares[0]:.0%} of the time", f"{shares[1]:.0%}"
            clues.append((level[s], f"{tags[s]} is above its median", sides))
        elif rhythm[s] > _CLEAR and max(rates) > 1.2 * min(rates):
            sides = crossing_words(rates[0], period), crossing_words(rates[1], period)
            clues.append((rhythm[s], f"{tags[s]} crosses its median", sides))
    sentences = [
        f"{what} {sides[0]} in {pair.a.name}, against {sides[1]} in {pair.b.name}."
        for _, what, sides in sorted(clues, reverse=True)[:2]
    ]
    return " ".join(sentences) or "No single sensor stands out."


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


def _cautions(study: Study, tags: list[str], found: bool) -> list[str]:
    cautions = [_LEVELS]
    tested = sum(pair.p_adjusted is not None for pair in study.pairs)
    if tested > 1:
        cautions.append(
            f"The verdict allows for its {tested} comparisons: if nothing differed, the chance of "
            f"any finding would be at most about {LEVEL:.0%}."
        )
    stretches = min(len(it.sample.codes) / it.sample.memory for it in study.portions)
    if not found and stretches < 48:
        cautions.append(
            "The samples are short for sensors this slow: one holds only about "
            f"{max(1, round(stretches))} independent stretches, so only a large difference could "
            "show. Give more data, or a smaller --split."
        )
    by_unit: dict[str, list[Portion]] = defaultdict(list)
    for portion in study.portions:
        by_unit[portion.unit].append(portion)
    shares = [np.mean([it.habits.above.value for it in own], axis=0) for own in by_unit.values()]
    if found and (tied := [tags[s] for s in study.sensors if np.ptp(shares, axis=0)[s] > 0.15]):
        cautions.append(
            f"Many readings of {_listed(tied)} equal the median, which then splits the units "
            "unevenly. Part of the difference may come from that; --ignore leaves a sensor out."
        )
    return cautions


def _same_time(pair: Pair) -> bool:
    a, b = pair.a, pair.b
    return 2 * (min(a.end, b.end) - max(a.start, b.start)) > max(a.end - a.start, b.end - b.start)


def _listed(names: list[str]) -> str:
    if len(names) > 6:
        names = [*names[:5], f"{len(names) - 5} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
