"""Twins that foul and are cleaned, with faults before, across and after the end of ``PAST``."""

from stillwatch.demo import plant
from stillwatch.demo.plant import Fault, Fouling, Scenario, row, simulate
from stillwatch.service.describe import group_status, measure, wear_views

FAULTS = (
    Fault("bias", "column-1", "abv", 9, 10, size=3),
    Fault("bias", "column-2", "t_out", 18.5, 21, size=4),
    Fault("stuck", "column-1", "level", 22, 23),
    Fault("oscillation", "column-2", "level", 24, 25),
)
PLANT = simulate(
    Scenario(32, 2, setpoint_steps=True, fouling=Fouling((16, 45), (0, 0.2)), faults=FAULTS)
)
PAST, LATER = range(row(20)), range(row(20), len(PLANT))


def groups(name="stills", **changes):
    return {
        name: {
            "units": list(PLANT.units),
            "sensors": list(plant.SENSORS),
            "conditions": list(plant.CONDITIONS),
            "standing_after": "3d",
            "stopped_when": plant.STOPPED_WHEN,
            "wear": {"fouling": {"value": "p_vapor - 100", "limit": 65}},
        }
        | changes
    }


def learned(site):
    """All that a user sees of what has been learned, without the names."""
    monitor = site.monitor
    figures = measure(monitor.windows.comparisons())
    return [
        (
            [(it.state, it.low, it.high, it.detectable) for it in unit.sensors + unit.conditions],
            [(it.clean, it.level, it.life, it.last_cleaning) for it in unit.wear],
            [it.pooled for it in unit.dissimilarities],
        )
        for unit in group_status(site.groups.config, monitor, figures, wear_views(monitor)).units
    ]
