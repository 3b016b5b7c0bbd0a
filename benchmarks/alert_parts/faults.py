"""Faults on the simulated plants: how soon they are caught, and what is blamed."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from alert_parts.cases import Alert, Case, Outcome
from alert_parts.report import PRODUCT, Run, heading, table
from alert_parts.simulated import LEARN_DAYS, case_of, scenario_of
from stillwatch.demo.plant import FAULT_KINDS, ROWS_PER_DAY, SENSORS, Fault, Scenario

DAYS = LEARN_DAYS + 2.5
_BLAMING = ("drift", "sensor", "alarm")
_PATTERNS = {"stuck": "stuck", "noise": "noisy", "oscillation": "oscillating"}
# Noise and oscillation are sized by the width of the band that they add.
_SHARE_OF_SIZE = {"noise": 1 / 4, "oscillation": 1 / 2}


@dataclass(frozen=True)
class Result:
    fault: Fault
    caught: bool
    delay: int  # minutes; the fault's whole length if it was missed
    blamed: Alert | None  # the first alert that names a unit
    alerts: int
    resolved: bool

    @property
    def well_described(self) -> bool:
        """Whether the first alert gave the pattern of the fault."""
        if not (self.right and self.blamed and self.blamed.evidence):
            return False
        way = "high" if self.fault.size > 0 else "low"
        return self.blamed.evidence.pattern == _PATTERNS.get(self.fault.kind, way)

    @property
    def right(self) -> bool:
        if self.fault.unit is None or self.blamed is None:
            return self.fault.unit is None and self.blamed is None
        first = self.blamed.sensors[0] if self.blamed.sensors else None
        return self.blamed.unit == self.fault.unit and first in self.fault.sensors


def faults(run: Run) -> None:
    seeds = range(1000 * run.seed + 200, 1000 * run.seed + (202 if run.quick else 210))
    heading(
        "Faults",
        f"{len(seeds)} faults of each kind a plant, of {run.fault_scale:g} to "
        f"{2 * run.fault_scale:g} normal sd (from peak to peak for noise and oscillation; a creep "
        "gets there in 6 hours). Each lasts a day, which is the delay of a miss. Blame is that of "
        "the first alert that names a unit. A peer that is already in alarm has no delay.",
    )
    summary, kinds = [], []
    for simulator in run.simulators:
        results: dict[str, list[Result]] = {name: [] for name in run.methods}
        for scenario in (s for seed in seeds for s in _scenarios(seed, run.fault_scale)):
            (fault,) = scenario.faults
            case = case_of(simulator, scenario, fault.kind)
            for name, method in run.methods.items():
                outcome = method(case)
                results[name].append(_judge(fault, case, outcome))
                run.note(name, case, outcome, _complaints(results[name][-1], outcome))
        for name, found in results.items():
            summary.append((simulator, name, *_figures(name, found)))
            if name == PRODUCT or name.startswith("VAR"):
                kinds.append((simulator, name, *(_cell(found, kind) for kind in FAULT_KINDS)))
    header = ("Caught", "Median delay, min", "Mean delay, min", "Right unit and first sensor")
    extra = (
        "Feed changes blamed on a column",
        "Alerts a fault",
        "Resolved in 12 h",
        "Right pattern",
    )
    table(("Plant", "Method", *header, *extra), summary)
    print("By kind: the number caught, the median delay, and the number rightly blamed.")
    table(("Plant", "Method", *FAULT_KINDS), kinds)


def _scenarios(seed: int, scale: float) -> Iterator[Scenario]:
    healthy = scenario_of(seed, DAYS)
    for number, kind in enumerate(FAULT_KINDS):
        rng = healthy.random("fault", kind)
        start = LEARN_DAYS + int(rng.integers(240, 1440)) / ROWS_PER_DAY
        sign = 1 if kind == "steam_loss" else rng.choice([-1, 1])
        fault = Fault(
            kind,
            None if kind == "feed_change" else healthy.units[rng.integers(2)],
            None if kind in ("feed_change", "steam_loss") else SENSORS[(seed + number) % 5],
            start,
            start + 1,
            size=float(sign * scale * rng.uniform(1, 2) * _SHARE_OF_SIZE.get(kind, 1)),
            ramp=0.25,
            cycle=rng.uniform(12, 40),
        )
        yield replace(healthy, faults=(fault,))


def _judge(fault: Fault, case: Case, outcome: Outcome) -> Result:
    start, end = fault.rows.start, fault.rows.stop
    during = [
        alert
        for alert in outcome.notices
        if alert.kind != "operating_point"
        and alert.row < end
        and (alert.row >= start or (alert.kind == "alarm" and alert.end > start))
    ]
    delay = max(during[0].row + 1 - start, 0) if during else end - start
    blamed = next((alert for alert in during if alert.unit and alert.kind in _BLAMING), None)
    resolved = all(alert.end < min(end + ROWS_PER_DAY // 2, len(case)) for alert in during)
    return Result(fault, bool(during), delay, blamed, sum(not a.again for a in during), resolved)


def _complaints(result: Result, outcome: Outcome) -> list[str]:
    fault = result.fault
    wrongs = {
        "MISSED": not result.caught,
        "WRONG BLAME": result.caught and not result.right,
        f"slow ({result.delay} min)": result.caught and result.delay > 180,
        f"{result.alerts} alerts": result.alerts > 2,
        "unresolved": not result.resolved,
    }
    if not any(wrongs.values()):
        return []
    what = f"{fault.unit or ''} {fault.sensor or ''} {fault.size:+.2f} sd from {fault.rows.start}"
    verdict = ", ".join(wrong for wrong, holds in wrongs.items() if holds)
    return ["\n    - ".join([f"{what.strip()}: {verdict}", *map(str, outcome.notices[:6])])]


def _figures(name: str, results: list[Result]) -> list[str]:
    caught = [result for result in results if result.caught]
    delays = [result.delay for result in results]
    median, mean = np.median(delays), np.mean(delays)
    right = np.mean([result.right for result in results if result.fault.unit])
    blamed = sum(not result.right for result in results if result.fault.unit is None)
    described = [r.well_described for r in caught if r.fault.sensor and r.right]
    return [
        f"{len(caught)}/{len(results)}",
        f"{median:.0f}",
        f"{mean:.0f}",
        f"{right:.0%}",
        str(blamed),
        f"{sum(result.alerts for result in caught) / max(len(caught), 1):.1f}",
        f"{sum(result.resolved for result in caught)}/{len(caught)}",
        f"{np.mean(described):.0%}" if name == PRODUCT else "",
    ]


def _cell(results: list[Result], kind: str) -> str:
    results = [result for result in results if result.fault.kind == kind]
    caught, right = sum(r.caught for r in results), sum(r.caught and r.right for r in results)
    return f"{caught}, {np.median([result.delay for result in results]):.0f} min, {right}"
