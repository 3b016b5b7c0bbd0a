"""Plants, tables and process figures for the daemon's benchmarks."""

import numpy as np
import polars as pl
import psutil

from stillwatch.demo import plant
from support.daemon import START

WEAR_GROUP = {
    "sensors": list(plant.SENSORS),
    "conditions": list(plant.CONDITIONS),
    "stopped_when": plant.STOPPED_WHEN,
    "wear": {plant.WEAR_SENSOR: {"limit": plant.WEAR_LIMIT}},
}


def table(*header):
    """Prints a Markdown header, and returns a function that prints a row."""

    def row(*cells):
        print("|", " | ".join(map(str, cells)), "|", flush=True)

    row(*header)
    row(*["---"] * len(header))
    return row


def eventful(days, seed=11, **options):
    """Twins with a fault of half a day in every month."""
    faults = tuple(
        plant.Fault("bias", f"column-{1 + at % 2}", plant.SENSORS[at % 5], day, day + 0.5, size=2)
        for at, day in enumerate(range(10, int(days), 30))
    )
    return plant.simulate(plant.Scenario(days, seed, faults=faults, **options))


def write_files(folder, recording, rows=slice(None), tags=plant.SENSORS, start=START):
    """A CSV file for each unit."""
    times = pl.from_epoch(pl.Series("time", start + 60 * np.arange(len(recording))))
    paths = [folder / f"{unit}.csv" for unit in recording.units]
    for at, path in enumerate(paths):
        frame = pl.DataFrame([times, *(pl.Series(it, recording.channel(it)[:, at]) for it in tags)])
        frame[rows].write_csv(path, datetime_format="%Y-%m-%dT%H:%M:%SZ")
    return paths


def cpu_seconds(process):
    times = psutil.Process(process.pid).cpu_times()
    return times.user + times.system


def megabytes(process):
    return psutil.Process(process.pid).memory_info().rss / 1e6
