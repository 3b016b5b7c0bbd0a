"""The tray plant: how quiet it is in health, and whether each fault gets an alert of its own."""

from collections import Counter, defaultdict

import numpy as np

from alert_parts import quiet, tray_plant
from alert_parts.cases import START, Alert, Case, Outcome, sampled_case
from alert_parts.quiet import Quiet
from alert_parts.report import PRODUCT, Run, heading, table
from alert_parts.tray_plant import SETTINGS, WITH_AMBIENT, Recording
from alert_parts.tray_schedule import DAY, FAULTS, Fault
from stillwatch_engine.settings import Settings

CONFIGS = {"healthy": SETTINGS, "healthy, with ambient": WITH_AMBIENT}


def tray(run: Run) -> None:
    seeds = range(1000 * run.seed + 300, 1000 * run.seed + (302 if run.quick else 304))
    heading(
        "The tray plant",
        f"{len(seeds)} runs of 112 days with 7 learned, half of them with the grades in another "
        "order. Three grades, changes of rate and set-point, weekend stops, and spring.",
    )
    totals: dict[tuple[str, str], Quiet] = defaultdict(Quiet)
    delays: dict[str, list[float]] = defaultdict(list)
    happened: Counter[str] = Counter()
    for seed in seeds:
        recording = tray_plant.simulate(seed, shuffled=bool(seed % 2))
        for config, settings in CONFIGS.items():
            case = case_of(f"tray seed {seed} {config}", recording, settings, healthy=True)
            for name, method in run.methods.items():
                totals[config, name] += Quiet.of(case, outcome := method(case))
                run.note(name, case, outcome, outcome.notices)
        case = case_of(f"tray seed {seed} with faults", recording, SETTINGS, healthy=False)
        totals["with faults", PRODUCT] += Quiet.of(case, outcome := run.methods[PRODUCT](case))
        run.note(PRODUCT, case, outcome, outcome.notices)
        for name, fault in FAULTS.items():
            if name == "flooding onset" and not _floods(recording):
                continue
            happened[name] += 1
            if alert := own_alert(outcome, fault):
                delays[name].append((alert.row / DAY - fault.first) * 24)
    table(("Plant", "Method", *quiet.HEADER), [(*key, *it.cells) for key, it in totals.items()])
    rows = [
        (name, f"{len(delays[name])}/{happened[name]}", f"{np.median(delays[name] or np.nan):.1f}")
        for name in FAULTS
    ]
    table(("Fault", "Own alert, right unit and lead", "Median delay, h"), rows)


def _floods(recording: Recording) -> bool:
    """At a low rate the foam leaves the column short of its flood point."""
    dp = recording.tags["dp"][FAULTS["flooding onset"].during]
    return bool((dp[:, 0] - dp[:, 2]).max() > 1)


def case_of(name: str, recording: Recording, settings: Settings, *, healthy: bool) -> Case:
    values = recording.values(settings, healthy=healthy)
    return sampled_case(name, settings, (START + 60 * np.arange(len(values))) * 10**6, values)


def own_alert(outcome: Outcome, fault: Fault) -> Alert | None:
    kind = "drift" if fault.unit else "shared_cause"
    during = (it for it in outcome.alerts if fault.first <= it.row / DAY < fault.last)
    return next(
        (
            it
            for it in during
            if (it.kind, it.unit) == (kind, fault.unit) and it.sensors[0] in fault.sensors
        ),
        None,
    )
