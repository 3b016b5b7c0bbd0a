"""A simulated distillery: alike columns on one feed, sampled once a minute.

>>> fault = Fault("bias", "column-2", "t_out", start=1.5, size=2)
>>> recording = simulate(Scenario(days=2, seed=1, faults=(fault,)))
>>> recording.values.shape, recording.units, fault.sensors
((2880, 2, 7), ('column-1', 'column-2'), ('t_out',))
"""

from stillwatch.demo.plant.column import simulate
from stillwatch.demo.plant.faults import FAULT_KINDS, Fault, FaultKind
from stillwatch.demo.plant.scenario import Fouling, Recording, Scenario, Stop
from stillwatch.demo.plant.tags import (
    CHANNELS,
    CONDITIONS,
    PERIOD,
    ROWS_PER_DAY,
    SENSORS,
    STOPPED_WHEN,
    TAGS,
    WEAR_CLEAN,
    WEAR_LIMIT,
    WEAR_SENSOR,
    Instrument,
    row,
)

__all__ = [
    "CHANNELS",
    "CONDITIONS",
    "FAULT_KINDS",
    "PERIOD",
    "ROWS_PER_DAY",
    "SENSORS",
    "STOPPED_WHEN",
    "TAGS",
    "WEAR_CLEAN",
    "WEAR_LIMIT",
    "WEAR_SENSOR",
    "Fault",
    "FaultKind",
    "Fouling",
    "Instrument",
    "Recording",
    "Scenario",
    "Stop",
    "row",
    "simulate",
]
