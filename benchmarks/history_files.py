"""Times the history reader beside pandas and bare Polars, on clean files of five sensors.

Usage: python benchmarks/history_files.py
"""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl

from stillwatch.history import read_history

CASES = {"a month": (44_643, 1), "a year, two files": (525_600, 2), "ten years": (5_256_000, 1)}
READERS = {
    "stillwatch": read_history,
    "pandas": lambda paths: [pd.read_csv(path, parse_dates=["time"]) for path in paths],
    "Polars": lambda paths: [pl.read_csv(path, try_parse_dates=True) for path in paths],
}


def write(path: Path, rows: int) -> Path:
    minutes = pl.Series("time", 1_780_272_000_000 + 60_000 * np.arange(rows), pl.Datetime("ms"))
    frame = pl.DataFrame(np.random.default_rng(0).normal(50, 5, (rows, 5)), schema=list("abcde"))
    frame.insert_column(0, minutes).write_csv(path, datetime_format="%FT%TZ", float_precision=3)
    return path


def main() -> None:
    print(f"| Input | {' | '.join(READERS)} |\n|{' --- |' * (len(READERS) + 1)}")
    with tempfile.TemporaryDirectory() as folder:
        for case, (rows, files) in CASES.items():
            paths = [write(Path(folder, f"{n}.csv"), rows) for n in range(files)]
            cells = []
            for read in READERS.values():
                runs = []
                for _ in range(1 if rows > 10**6 else 3):
                    cpu, wall = time.process_time(), time.perf_counter()
                    read(paths)
                    runs.append((time.process_time() - cpu, time.perf_counter() - wall))
                cells.append("{:.3f} s CPU, {:.3f} s wall".format(*min(runs)))
            print(f"| {case} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
