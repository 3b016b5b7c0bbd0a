"""stillwatch's detector, with its defaults, as one of the methods."""

from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from alert_parts.cases import Alert, Case, Outcome
from stillwatch_engine.drift import Detector
from stillwatch_engine.findings import Finding, Verdict
from stillwatch_engine.sampling.observations import Observations
from stillwatch_engine.settings import Settings


@dataclass
class Product:
    """Cases in a row that share their reference are learned once."""

    settings: Settings | None = None
    reference: Observations | None = None
    learned: tuple[Any, ...] = field(default=())

    def __call__(self, case: Case) -> Outcome:
        reference = case.observations[: case.learned]
        if case.settings != self.settings or not _equal(reference, self.reference):
            detector = Detector.create(case.settings)
            self.settings, self.reference = case.settings, reference
            self.learned = (detector, detector.update(reference))
            detector.run_fit()
        detector, first = self.learned
        rest = deepcopy(detector).update(case.observations[case.learned :])
        notices = _notices(case, [*first.verdicts, *rest.verdicts])
        alarm = np.zeros_like(case.observations.active)
        for alert in notices:
            about = [alert.unit in (None, unit) for unit in case.settings.units]
            alarm[alert.row : alert.end, about] = True
        scores = {
            "past": np.concatenate([first.past, rest.past]),
            "twin": np.concatenate([first.twin, rest.twin]),
        }
        return Outcome(alarm, notices, scores, np.concatenate([first.standing, rest.standing]))


def _equal(one: Observations, other: Observations | None) -> bool:
    return other is not None and all(
        np.array_equal(array, vars(other)[name], equal_nan=True)
        for name, array in vars(one).items()
    )


def _notices(case: Case, verdicts: list[Verdict]) -> list[Alert]:
    ends = (case.observations.index + 1) * case.settings.period
    notices: list[Alert] = []
    firing: dict[str, list[Alert]] = {}
    for verdict in verdicts:
        row = int(np.searchsorted(ends, verdict.time - case.settings.period / 2))
        for key in firing.keys() - {finding.key for finding in verdict.findings}:
            for alert in firing.pop(key):
                alert.end = row
        for finding in verdict.findings:
            earlier = firing.setdefault(finding.key, [])
            known = {sensor for alert in earlier for sensor in alert.sensors}
            if new := tuple(it.sensor for it in finding.evidence if it.sensor not in known):
                told = (finding.kind, finding.unit, new, _detail(finding))
                earlier.append(Alert(row, len(case), *told, bool(earlier), finding.evidence[0]))
                notices.append(earlier[-1])
    return notices


def _detail(finding: Finding) -> str:
    return ", ".join(f"{evidence.sensor} {evidence.pattern}" for evidence in finding.evidence[:4])
