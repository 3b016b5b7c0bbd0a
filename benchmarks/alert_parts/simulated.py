"""The simulated plants as cases, and their false alerts."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

import numpy as np

from alert_parts import linear_plant, loop_plant, physics
from alert_parts.cases import Alert, Case, by_kind, make_case
from alert_parts.report import Run, against, heading, table
from stillwatch.demo import plant
from stillwatch.demo.plant import ROWS_PER_DAY, Fouling, Recording, Scenario, Stop
from stillwatch_engine.settings import Indicator, Settings

LEARN_DAYS = 7
MONTH = 30
SIMULATORS: dict[str, Callable[[Scenario], Recording]] = {
    "demo": plant.simulate,
    "linear": partial(physics.simulate, linear_plant),
    "loops": partial(physics.simulate, loop_plant),
}


def scenario_of(seed: int, days: float) -> Scenario:
    """Odd seeds have set-point steps and unequal load."""
    return Scenario(days, seed, setpoint_steps=bool(seed % 2), load_changes=bool(seed % 2))


def case_of(simulator: str, scenario: Scenario, label: str = "") -> Case:
    recording = SIMULATORS[simulator](scenario)
    wear = Indicator("fouling", plant.WEAR_SENSOR, plant.WEAR_LIMIT, plant.WEAR_CLEAN)
    settings = Settings(
        recording.units,
        plant.SENSORS,
        plant.PERIOD,
        LEARN_DAYS * ROWS_PER_DAY,
        conditions=plant.CONDITIONS if scenario.load_changes or scenario.fouling else (),
        indicators=(wear,) if scenario.fouling else (),
        stopped_when=plant.STOPPED_WHEN if scenario.fouling or scenario.stops else None,
    )
    name = f"{simulator} seed {scenario.seed} {label}".strip()
    return make_case(name, settings, recording.values, recording.running)


def healthy(run: Run) -> None:
    seeds = range(1000 * run.seed, 1000 * run.seed + (2 if run.quick else 12))
    heading(
        "Healthy twins",
        f"{2 * len(seeds)} unit-months a plant after {LEARN_DAYS} days of learning, half of them "
        "with set-point steps and unequal load given as conditions. Alerts of any kind count.",
    )
    rows = []
    for simulator in run.simulators:
        cases = (case_of(simulator, scenario_of(seed, LEARN_DAYS + MONTH)) for seed in seeds)
        for method, (alerts, months, share) in _false_alerts(run, cases).items():
            rate = len(alerts) / months
            figure = against(method, f"{rate:.2f}", "at most 1", rate <= 1)
            rows.append((simulator, method, figure, f"{share:.2%}", by_kind(alerts)))
    table(("Plant", "Method", "False alerts a unit-month", "Time in alarm", "Kinds"), rows)


def fouling(run: Run) -> None:
    seeds = range(1000 * run.seed + 100, 1000 * run.seed + (102 if run.quick else 106))
    days = 45 if run.quick else 80
    heading(
        "Fouling, cleanings and stops",
        f"{len(seeds)} runs of {days} days on the demo's plant, with the wear indicator "
        "configured. Fouling moves every sensor, and the twin takes extra feed during a cleaning.",
    )
    stops = (Stop("column-1", 3, 3.2), Stop("column-2", 11, 11.1), Stop("column-1", 20, 21))
    scenarios = (replace(scenario_of(seed, days), fouling=Fouling(), stops=stops) for seed in seeds)
    cases = (case_of("demo", scenario, "fouling") for scenario in scenarios)
    rows = []
    for method, (alerts, months, share) in _false_alerts(run, cases).items():
        drifts = sum(alert.kind in ("drift", "alarm") for alert in alerts)
        figure = against(method, str(drifts), "none", drifts == 0)
        rows.append(
            (method, figure, f"{len(alerts) / months:.2f}", f"{share:.2%}", by_kind(alerts))
        )
    table(("Method", "Drift alerts", "All alerts a unit-month", "Time in alarm", "Kinds"), rows)


def _false_alerts(run: Run, cases: Iterable[Case]) -> dict[str, tuple[list[Alert], float, float]]:
    """Each method's alerts, the unit-months watched, and the share of them spent in alarm."""
    alerts: dict[str, list[Alert]] = {name: [] for name in run.methods}
    alarmed = dict.fromkeys(run.methods, 0)
    watched = 0
    for case in cases:
        active = case.observations.active[case.learned :]
        watched += int(active.sum())
        for name, method in run.methods.items():
            outcome = method(case)
            alerts[name] += outcome.alerts
            alarmed[name] += int(np.sum(outcome.alarm[case.learned :] & active))
            run.note(name, case, outcome, outcome.alerts)
    months = watched / (MONTH * ROWS_PER_DAY)
    return {name: (alerts[name], months, alarmed[name] / watched) for name in run.methods}
