"""The sentences of an alert: which unit, which sensor, how far, since when, and what to do."""

import math
from dataclasses import astuple, dataclass

from stillwatch.config import Config
from stillwatch.model.formatting import listed
from stillwatch.model.status import EVERY_GROUP
from stillwatch.model.times import duration_words, plant_time
from stillwatch_engine.findings import SETTLED, Evidence, Kind, Pattern
from stillwatch_engine.lifecycle import Event

LONGEST_LIFE = 100 * 365 * 86_400.0
_MOST_DESCRIBED = 3  # sensors in one summary

_TITLES: dict[Kind, str] = {
    "drift": "{who} has changed: {tag} {pattern}",
    "shared_cause": "{who} changed together: {tag} {pattern}",
    "twins_differ": "{who} have moved apart: {tag}",
    "operating_point": "{who}: {tag} outside the learned range",
    "sensor": "{who}: {tag} sensor {pattern}",
    "silent": "No data from {who}",
    "wear": "{who}: cleaning due, {tag} near its limit",
}
_ENDINGS: dict[Kind, str] = {
    "drift": "{who}: {tag} is back to normal",
    "shared_cause": "{who}: {tag} is back to normal",
    "twins_differ": "{who} agree again on {tag}",
    "operating_point": "{who}: {tag} is back in the learned range",
    "sensor": "{who}: the {tag} sensor reads normally again",
    "silent": "Data from {who} is arriving again",
    "wear": "{who}: {tag} is no longer near its limit",
}
_ADVICE: dict[Kind, str] = {
    "shared_cause": "Look upstream: the feed, steam, cooling water or the weather. If this is "
    "the new normal: stillwatch accept {id}.",
    "twins_differ": "Compare {tag} on both units with a local gauge or a sample, and ask what was "
    "changed on either. A drift alert follows once it is clear which one moved.",
    "operating_point": "Confirm that this operating point is meant. Drift is hard to judge here "
    "until it has been learned. To learn it at once: stillwatch accept {id}.",
    "silent": "Check the gateway, the network and the broker. For a planned shutdown, use "
    "stillwatch pause.",
    "wear": "Plan a cleaning. Afterwards, if the status page does not show it, record it with "
    "stillwatch cleaned.",
}
_LEVEL_ADVICE = (
    "Check {tag} against a local gauge or a sample. If it reads true, check the valves and "
    "utilities that act on it. If the change is meant: stillwatch accept {id}."
)
_PATTERN_ADVICE: dict[Pattern, str] = {
    "high": _LEVEL_ADVICE,
    "low": _LEVEL_ADVICE,
    "noisy": "Check the wiring and mounting of the {tag} transmitter, then look for unsteady "
    "flow, foaming or flooding.",
    "quiet": "Check {tag} for a plugged line, a coated probe, added damping, or a loop left in "
    "manual.",
    "oscillating": "Check the loop that acts on {tag} for a sticking valve or changed tuning. If "
    "the cycle stops in manual, the cause is in that loop.",
    "stuck": "Check the {tag} transmitter and its line, and whether the PLC or gateway is "
    "repeating an old value.",
    "missing": "Check the {tag} transmitter, its wiring, and its tag and quality at the gateway.",
}
_SCATTER = {"noisy": "noisier than normal", "quiet": "quieter than normal"}


def _figure(value: float, step: float, digits: int = 2) -> str:
    """A value, with the decimals that show ``step`` to so many digits.

    >>> _figure(105.7312, 1.23), _figure(0.004312, 0.00021), _figure(12345.6, 800)
    ('105.7', '0.00431', '12346')
    """
    decimals = digits - 1 - math.floor(math.log10(abs(step) or abs(value) or 1))
    if decimals > 9 or abs(value) >= 1e12:
        return f"{value:.6g}"
    return f"{value:z.{max(0, decimals)}f}"


@dataclass
class AlertText:
    """The sentences about one event. Names that have left the config are shown as they are."""

    event: Event
    config: Config

    def __post_init__(self) -> None:
        self.finding = finding = self.event.finding
        self.group = self.config.groups.get(self.event.group)
        self.units = (
            [self.config.unit_label(unit) for unit in self.group.units] if self.group else []
        )
        self.evidence = finding.evidence  # the lead first, in every event of an alert
        if finding.unit is not None:
            self.who = self.config.unit_label(finding.unit)
        elif 0 < len(finding.units) < len(self.units):
            self.who = listed(map(self.config.unit_label, finding.units), 4)
        elif self.event.group == EVERY_GROUP and not self.group:
            self.who = "the whole plant"
        elif 0 < len(self.units) <= 3:
            self.who = listed(self.units, 4)
        else:
            self.who = f"{self.event.group} units"

    def title(self) -> str:
        return self._fill(_TITLES[self.finding.kind])

    def _fill(self, template: str) -> str:
        first = self.evidence[0] if self.evidence else None
        tag = self.finding.indicator or (first and first.sensor)
        if tag is None:
            template = template.partition(": {tag}")[0]
        label = self._tag(tag)[0] if tag else "the readings"
        pattern = first.pattern if first else ""
        return template.format(who=self.who, tag=label, pattern=pattern, id=self.event.alert_id[:8])

    def figures(self) -> list[str]:
        """How far off the lead is, and then what is newest."""
        lead, others = self.evidence[:1], self.evidence[1:]
        ordered = [*lead, *sorted(others, key=lambda it: it.sensor not in self.event.added)]
        sentences = [self._describe(item) for item in ordered[:_MOST_DESCRIBED]]
        sentences = sentences or [f"the readings have changed since {self._at(self.finding.since)}"]
        sentences = [f"{self.who}: {'; '.join(sentences)}"]
        if rest := [self._tag(item.sensor)[0] for item in ordered[_MOST_DESCRIBED:]]:
            sentences.append(f"Also affected: {listed(rest, 4)}")
        return sentences

    def findings(self) -> list[str]:
        finding = self.finding
        if finding.kind == "silent":
            return [f"No data has arrived from {self.who} since {self._at(finding.since)}"]
        if finding.kind == "wear":
            return self._wear()
        sentences = self.figures()
        if new := [name for name in self.event.added if name != self.evidence[0].sensor]:
            added = listed((self._tag(name)[0] for name in new), 4)
            sentences.append(f"New in the alert of {self._at(self.event.started)}: {added}")
        if finding.kind == "shared_cause":
            sentences.append("They moved together, so the cause is one that they share")
        elif finding.kind == "twins_differ":
            sentences.append("It is not yet clear which unit moved")
        elif finding.kind == "drift" and len(self.units) > 1:
            sentences.append(
                "There was no twin to compare with, so the feed could not be ruled out"
                if finding.twin_absent
                else "No twin moved with it, which points to this unit and not to the feed"
            )
        return sentences

    def advice(self) -> str:
        pattern = self.evidence[0].pattern if self.evidence else "high"
        advice = self._fill(_ADVICE.get(self.finding.kind) or _PATTERN_ADVICE[pattern])
        if self.finding.kind == "drift" and (self.finding.twin_absent or len(self.units) == 1):
            return f"Ask whether the feed has changed. {advice}"
        return advice

    def standing_advice(self) -> str:
        return self._fill(
            "It stays on the status page until it is undone, or accepted with "
            "stillwatch accept {id}."
        )

    def ending(self) -> list[str]:
        event = self.event
        ended = self._at(event.time)
        lasted = f"It stood for {duration_words(max(0.0, event.time - event.started))}"
        if event.reason == SETTLED:
            return [
                f"The alert closed at {ended}, but the unit is not back: {SETTLED}",
                *self.figures(),
            ]
        if event.reason:  # the unit may not be back to normal, so do not say that it is
            return [f"The alert on {self.who} ended at {ended}: {event.reason.rstrip('.')}", lasted]
        return [f"{self._fill(_ENDINGS[self.finding.kind])} as of {ended}", lasted]

    def _describe(self, item: Evidence) -> str:
        label, unit = self._tag(item.sensor)
        since = f"since {self._at(item.since)}"
        observed, expected = item.observed, item.expected
        if item.pattern == "missing" and observed is not None and expected is not None:
            shares = f"{observed:.0%} arrive, normally {expected:.0%}"
            return f"{label} has been losing readings {since} ({shares})"
        if item.pattern == "missing":
            return f"{label} has had no good reading {since}"
        if item.pattern == "stuck" and observed is not None:
            return f"{label} has been stuck at {observed:.7g}{unit} {since}"
        if observed is None or expected is None or not math.isfinite(observed - expected):
            return f"{label} has been {item.pattern} {since}"
        level = item.pattern in ("high", "low")
        step = observed - expected if level else min(observed, expected) or max(observed, expected)
        now, normal, gap = (_figure(x, step) + unit for x in (observed, expected, abs(step)))
        side = "above" if observed > expected else "below"
        twins = self.finding.kind == "twins_differ"
        if not level:
            subject = f"the gap in {label}" if twins else label
            state = _SCATTER.get(item.pattern, item.pattern)
            return f"{subject} has been {state} {since} (scatter ±{now}, normally ±{normal})"
        if twins:
            pair = " minus ".join(self.units) if len(self.units) == 2 else "it"
            moved = f"the gap in {label} has moved by {gap} {since}"
            return f"{moved} ({pair} is {now}, normally {normal})"
        if self.finding.kind == "operating_point":
            return f"{label} has been {side} the learned range {since} ({now}; it ends at {normal})"
        return f"{label} has been {gap} {side} normal {since} ({now}, expected {normal})"

    def _wear(self) -> list[str]:
        first = self.evidence[0] if self.evidence else None
        label, unit = self._tag(self.finding.indicator or (first.sensor if first else "wear"))
        life, limit, sentences = self.finding.life, "its limit", []
        if first and first.observed is not None and first.expected is not None:
            limit += f" of {first.expected:.7g}{unit}"
            if math.isfinite(gap := first.expected - first.observed):
                step = min(abs(gap), abs(first.expected) / 100) or gap
                sentences.append(f"It is now {_figure(first.observed, step)}{unit}")
        if life is None:
            outlook = f"is near {limit}"
        elif life.p95 <= 0:
            outlook = f"has reached {limit}"
        else:
            soon, likely, late = (
                duration_words(left) if left < LONGEST_LIFE else "years" for left in astuple(life)
            )
            outlook = (
                f"is likely to reach {limit} in about {likely} of running from "
                f"{self._at(self.event.time)} (90% range: {soon} to {late})"
            )
        return [f"{self.who}: {label} {outlook}", *sentences]

    def _tag(self, name: str) -> tuple[str, str]:
        """The display name, and the engineering unit as it follows a number."""
        if self.group is None:
            return name, ""
        tag = self.group.tag(name)
        if name in self.group.wear and self.finding.kind == "wear":
            wear = self.group.wear[name]
            source = self.group.tag(wear.value or name)
            return wear.label or tag.label or name, f" {wear.unit or source.unit}".rstrip()
        return tag.label or name, f" {tag.unit}".rstrip()

    def _at(self, time: float) -> str:
        return plant_time(time, self.config.zone)
