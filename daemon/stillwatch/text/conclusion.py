"""Says in plain words what a comparison found, and what to look at."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from stillwatch.model.formatting import listed
from stillwatch.text.differences import (
    level_shifts,
    likely_sensors,
    what_differs,
)
from stillwatch_engine.markov.study import Pair, Portion, Study

Kind: TypeAlias = Literal["alike", "levels_differ", "changed", "changed_together", "different"]

SIGNIFICANT = 0.05
_MOST_FINDINGS = 6
_MOST_SHIFTS = 3
_LOOK_BACK = (
    "Look in the log for a change of feed, load, set points or tuning, or for maintenance. "
    "With plenty of data, --split 4 narrows down when it happened."
)
_CHECK_LEVELS = "If no change of set point or load explains the levels, check those instruments."
_LEVELS = (
    "d_α compares dynamics, not levels: how the sensors move about their unit's own medians. "
    "Only large gaps in level are named here; the table of sensors has the rest."
)


@dataclass(frozen=True)
class Conclusion:
    kind: Kind
    headline: str
    findings: list[str]
    advice: list[str]
    cautions: list[str]


def differs(pair: Pair) -> bool:
    return pair.p_adjusted is not None and pair.p_adjusted <= SIGNIFICANT


def judge(study: Study, tags: list[str], period: float | None) -> Conclusion:
    """``period`` is in seconds, or None if the files have no times."""
    units = list(dict.fromkeys(portion.unit for portion in study.portions))
    split = len(study.portions) // len(units)
    tested = [pair for pair in study.pairs if pair.p_adjusted is not None]
    found: dict[tuple[str, str], list[Pair]] = defaultdict(list)
    for pair in sorted(filter(differs, tested), key=lambda pair: -pair.pooled):
        found[pair.a.unit, pair.b.unit].append(pair)
    changed = [unit for unit in units if (unit, unit) in found]
    apart = [(a, b) for a, b in found if a != b]
    twins = [pair for pair in tested if pair.a.unit != pair.b.unit]
    together = bool(twins) and period is not None and all(map(_same_time, twins))

    findings = [
        f"{what_differs(pairs, split)} {likely_sensors(pairs[0], study.sensors, tags, period)}"
        for pairs in list(found.values())[:_MOST_FINDINGS]
    ]
    if len(found) > _MOST_FINDINGS:
        findings.append("The table of d_α marks smaller differences too.")
    if not found:
        largest = max(pair.pooled for pair in tested)
        findings.append(f"No d_α is clearly beyond chance; the largest tested is {largest:.3f}.")
    elif split > 1 and (steady := [unit for unit in units if unit not in changed]):
        findings.append(f"No change in dynamics was found in {listed(steady)}.")
    shifts = level_shifts(tested, tags)
    findings += list(shifts.values())[:_MOST_SHIFTS]
    if more := list(shifts)[_MOST_SHIFTS:]:
        findings.append(f"Levels also differ for {listed(more)}.")

    kind: Kind
    if apart:
        kind, headline = "different", _headline_apart(units, apart)
        lasting = split > 1 and all(len(found[both]) == split for both in apart)
        advice = _advice_apart(units, changed, lasting, together)
    elif together and changed == units:
        kind = "changed_together"
        headline = f"{listed(units)} changed together, and no difference between them was found."
        advice = ["Look upstream first: the feed, the utilities, or a change of set points."]
    elif changed:
        kind, headline, advice = "changed", f"{listed(changed)} changed over time.", [_LOOK_BACK]
    elif shifts:
        kind, advice = "levels_differ", [_CHECK_LEVELS]
        headline = f"{_headline_alike(units, split)}, but levels differ: {listed(list(shifts))}."
    else:
        kind, headline, advice = "alike", f"{_headline_alike(units, split)}.", []
    return Conclusion(kind, headline, findings, advice, _cautions(study, tags, bool(found)))


def _headline_alike(units: list[str], split: int) -> str:
    if len(units) == 1:
        return f"No change in dynamics was found in {units[0]}"
    over_time = ", or over time" if split > 1 else ""
    return f"No difference in dynamics was found between {listed(units)}{over_time}"


def _headline_apart(units: list[str], apart: list[tuple[str, str]]) -> str:
    if len(apart) == 1:
        return f"{listed(list(apart[0]))} behave differently."
    (odd, times), (_, next_most) = Counter(unit for both in apart for unit in both).most_common(2)
    if times >= 2 * next_most:
        others = [a if b == odd else b for a, b in apart if odd in (a, b)]
        return f"{odd} behaves differently from {listed(sorted(others, key=units.index))}."
    pairs = len(units) * (len(units) - 1) // 2
    return f"{len(apart)} of the {pairs} pairs of units behave differently; see the dendrogram."


def _advice_apart(units: list[str], changed: list[str], lasting: bool, together: bool) -> list[str]:
    advice = []
    if changed and changed != units:
        advice.append(f"Look at {listed(changed)} first, since that is where a change was found.")
    elif lasting:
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


def _cautions(study: Study, tags: list[str], found: bool) -> list[str]:
    cautions = [_LEVELS]
    tested = sum(pair.p_adjusted is not None for pair in study.pairs)
    if tested > 1:
        cautions.append(
            f"The verdict allows for its {tested} comparisons: if nothing differed, the chance of "
            f"any finding would be at most about {SIGNIFICANT:.0%}."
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
            f"Many readings of {listed(tied)} equal the median, which then splits the units "
            "unevenly. Part of the difference may come from that; --ignore leaves a sensor out."
        )
    return cautions


def _same_time(pair: Pair) -> bool:
    a, b = pair.a, pair.b
    return 2 * (min(a.end, b.end) - max(a.start, b.start)) > max(a.end - a.start, b.end - b.start)
