"""What happens to the demo's plant, and the config that watches it."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from stillwatch.demo import plant
from stillwatch.demo.plant import Fault, Fouling, Recording, Scenario

DAYS = 240
DAYS_AGO = 180  # when the plant starts; once it reaches the present, it runs in real time
LEARNING_DAYS = 7
ROUND = 12  # days after which the faults come again

_FAULTS: list[tuple[dict[str, Any], float, float, str]] = [
    (
        {"kind": "bias", "unit": "column-2", "sensor": "t_out", "size": 2.0},
        0.1,
        1.4,
        "Column 2's outlet thermometer starts to read 1.2 °C too high, inside its usual range.",
    ),
    (
        {"kind": "feed_change", "size": 5.0},
        2.2,
        3.0,
        "A foaming batch of feed reaches both columns.",
    ),
    (
        {"kind": "oscillation", "unit": "column-1", "sensor": "level"},
        4.5,
        5.3,
        "Column 1's level valve starts to stick, and the level swings.",
    ),
    (
        {"kind": "stuck", "unit": "column-2", "sensor": "abv"},
        6.5,
        7.2,
        "Column 2's alcohol analyser freezes.",
    ),
    (
        {"kind": "steam_loss", "unit": "column-1", "size": 2.5},
        8.5,
        9.3,
        "Column 1 loses some of its steam.",
    ),
]


def perform(seed: int) -> tuple[Recording, dict[int, str]]:
    """The plant's readings, and what to say at which row."""
    faults, lines = [], {0: "The plant runs a week in a few seconds, while stillwatch learns it."}
    lines[plant.row(LEARNING_DAYS)] = "The week is over. From here an hour passes each second."
    fouling = Fouling(cycle_days=(40, 30), phase=(0.05, 0.4))
    scenario = Scenario(DAYS, seed, setpoint_steps=True, fouling=fouling)
    cleanings = plant.simulate(scenario).cleanings
    for first in range(LEARNING_DAYS, DAYS - ROUND, ROUND):
        for details, start, end, sentence in _FAULTS:
            # One thing happens at a time.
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
