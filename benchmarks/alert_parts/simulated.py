"""The simulated plants as cases, and their false alerts."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

import numpy as np

from alert_parts import linear_plant, loop_plant, physics, quiet
from alert_parts.cases import Case, make_case
from alert_parts.quiet import Quiet
from alert_parts.report import PRODUCT, Run, heading, table
from stillwatch.demo import plant
from stillwatch.demo.plant import ROWS_PER_DAY, Fault, Fouling, Recording, Scenario, Stop
from stillwatch_engine.settings import Indicator, Settings

LEARN_DAYS = 7
MONTH = 30
_HEADER = ("Method", *quiet.HEADER, "Alerts a unit-month after the first month")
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
    seeds = range(1000 * run.seed, 1000 * run.seed + (2 if run.quick else 8))
    heading(
        "Healthy twins",
        f"{len(seeds)} runs of three months a plant after {LEARN_DAYS} days of learning, half of "
        "them with set-point steps and unequal load given as conditions. Alerts of any kind count.",
    )
    rows = []
    for simulator in run.simulators:
        cases = (case_of(simulator, scenario_of(seed, LEARN_DAYS + 3 * MONTH)) for seed in seeds)
        rows += [(simulator, *row) for row in _false_alerts(run, cases)]
    table(("Plant", *_HEADER), rows)


def creep(run: Run) -> None:
    seeds = range(1000 * run.seed + 200, 1000 * run.seed + (202 if run.quick else 204))
    heading(
        "A slow creep",
        "One sensor of one twin creeps by 1 sd a month for three months. It is not learned away "
        "if an alert or a standing change is on that unit at the end.",
    )
    rows = []
    for simulator in run.simulators:
        days, kept = [], 0
        for seed in seeds:
            sensor = plant.SENSORS[seed % len(plant.SENSORS)]
            fault = Fault("creep", "column-2", sensor, LEARN_DAYS, size=3, ramp=3 * MONTH)
            scenario = replace(scenario_of(seed, LEARN_DAYS + 3 * MONTH), faults=(fault,))
            outcome = run.methods[PRODUCT](case_of(simulator, scenario))
            named = [it.row for it in outcome.alerts if it.sensors[:1] == (sensor,)]
            days += [row / ROWS_PER_DAY - LEARN_DAYS for row in named[:1]]
            kept += bool((outcome.alarm | outcome.standing)[-1, 1])
        median = f"{np.median(days or np.nan):.0f}"
        rows.append((simulator, f"{len(days)}/{len(seeds)}", median, f"{kept}/{len(seeds)}"))
    table(("Plant", "Caught", "Median delay, days", "Not learned away"), rows)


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
    table(_HEADER, _false_alerts(run, cases))


def _false_alerts(run: Run, cases: Iterable[Case]) -> list[tuple[str, ...]]:
    whole, later = (dict.fromkeys(run.methods, Quiet()) for _ in range(2))
    for case in cases:
        for name, method in run.methods.items():
            outcome = method(case)
            whole[name] += Quiet.of(case, outcome)
            later[name] += Quiet.of(case, outcome, case.learned + MONTH * ROWS_PER_DAY)
            run.note(name, case, outcome, outcome.alerts)
    return [(name, *whole[name].cells, later[name].cells[0]) for name in run.methods]
