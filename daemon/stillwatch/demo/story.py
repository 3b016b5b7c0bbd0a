"""What happens to the demo's plant, and the config that watches it."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from stillwatch.demo import plant
from stillwatch.demo.plant import Fault, Fouling, Recording, Scenario

DAYS = 240
DAYS_AGO = 180  # when the plant starts; once it reaches the present, it runs in real time
LEARNING_DAYS = 7
ROUND = 15  # days after which the faults come again
CAMPAIGN = (5.0, 7.5)  # the days of each round on which a stronger grade is made

_FAULTS: list[tuple[dict[str, Any], float, float, str]] = [
    (
        {"kind": "bias", "unit": "column-2", "sensor": "t_out", "size": 2.0},
        0.1,
        2.6,
        "Column 2's outlet thermometer starts to read 1.2 °C too high, inside its usual range.",
    ),
    (
        {"kind": "bias", "unit": "column-2", "sensor": "level", "size": 3.0},
        1.6,
        2.1,
        "That is still not repaired, and now its level gauge starts to read 7.5% too high.",
    ),
    (
        {"kind": "feed_change", "size": 5.0},
        3.3,
        4.1,
        "A foaming batch of feed reaches both columns.",
    ),
    (
        {"kind": "oscillation", "unit": "column-1", "sensor": "level"},
        8.5,
        9.3,
        "Column 1's level valve starts to stick, and the level swings.",
    ),
    (
        {"kind": "stuck", "unit": "column-2", "sensor": "abv"},
        10.5,
        11.2,
        "Column 2's alcohol analyser freezes.",
    ),
    (
        {"kind": "steam_loss", "unit": "column-1", "size": 2.5},
        12.5,
        13.3,
        "Column 1 loses some of its steam.",
    ),
]


def perform(seed: int) -> tuple[Recording, dict[int, str]]:
    """The plant's readings, and what to say at which row."""
    faults, lines = [], {0: "The plant runs a week in a few seconds, while stillwatch learns it."}
    lines[plant.row(LEARNING_DAYS)] = "The week is over. From here an hour passes each second."
    fouling = Fouling(cycle_days=(40, 30), phase=(0.05, 0.4))
    rounds = range(LEARNING_DAYS, DAYS - ROUND, ROUND)
    campaigns = tuple((first + CAMPAIGN[0], first + CAMPAIGN[1]) for first in rounds)
    for start, end in campaigns:
        grade = (
            "a grade that stillwatch has never seen" if start < ROUND else "the strong grade again"
        )
        lines[plant.row(start)] = f"Both columns change to {grade}."
        lines[plant.row(end)] = "Both columns go back to the usual grade."
    scenario = Scenario(DAYS, seed, setpoint_steps=True, campaigns=campaigns, fouling=fouling)
    cleanings = plant.simulate(scenario).cleanings
    for first in rounds:
        for details, start, end, sentence in _FAULTS:
            # No fault comes near a cleaning.
            if all(first + end + 1 < it.start or it.end + 1 < first + start for it in cleanings):
                faults.append(Fault(start=first + start, end=first + end, **details))
                lines[plant.row(first + start)] = f"Injected: {sentence}"
                lines[plant.row(first + end)] = "The fault is put right."
    recording = plant.simulate(replace(scenario, faults=tuple(faults)))
    for stop in recording.cleanings:
        lines[stop.rows.start] = (
            f"{_label(stop.unit)} stops for cleaning. Its twin takes more feed."
        )
        lines[stop.rows.stop] = f"{_label(stop.unit)} is clean, and starts again."
    return recording, lines


def demo_config(broker: str, listen: str, state_dir: Path) -> dict[str, Any]:
    def shown(names: tuple[str, ...]) -> dict[str, dict[str, str]]:
        return {it: {"label": plant.TAGS[it].label, "unit": plant.TAGS[it].unit} for it in names}

    fouling = {
        "value": plant.WEAR_SENSOR,
        "clean": plant.WEAR_CLEAN,
        "limit": plant.WEAR_LIMIT,
        "horizon": "5d",
        "label": "Fouling",
        "unit": plant.TAGS[plant.WEAR_SENSOR].unit,
    }
    stills = {
        "units": {unit: {"label": _label(unit)} for unit in Scenario().units},
        "sensors": shown(plant.SENSORS),
        "conditions": shown(plant.CONDITIONS),
        "stopped_when": plant.STOPPED_WHEN,
        "wear": {"fouling": fouling},
    }
    return {
        "mqtt": {"url": broker},
        "listen": listen,
        "state_dir": str(state_dir),
        "learn": f"{LEARNING_DAYS}d",
        "groups": {"stills": stills},
        "sources": [{"topic": "plant/{unit}"}],
    }


def _label(unit: str) -> str:
    return unit.replace("-", " ").capitalize()
