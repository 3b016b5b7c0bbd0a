"""``replay`` as a whole process, against a script that runs River's Page-Hinkley on the files."""

import subprocess
import sys
import time

from daemon_parts.common import eventful, table, write_files
from support.daemon import COMMAND

PEER = """
import sys
import polars as pl
from river.drift import PageHinkley
alarms = 0
for path in sys.argv[1:]:
    for column in pl.read_csv(path).drop("time"):
        detector = PageHinkley()
        for value in column.to_list():
            detector.update(value)
            alarms += detector.drift_detected
print(alarms)
"""


def seconds(command, runs=3):
    """The best wall time of a whole process."""

    def once():
        start = time.perf_counter()
        subprocess.run(list(map(str, command)), check=True, capture_output=True)
        return time.perf_counter() - start

    return min(once() for _ in range(runs))


def run(folder, options):
    line = table("Two columns", "replay, s", "Page-Hinkley script, s", "Report, MB")
    for days in (31,) if options.quick else (31, 365, 3650):
        files, runs = write_files(folder, eventful(days)), 3 if days < 1000 else 1
        ours = seconds([*COMMAND, "replay", *files, "--learn", "7d", "--out", folder], runs)
        theirs = seconds([sys.executable, "-c", PEER, *files], runs)
        size = (folder / "report.html").stat().st_size / 1e6
        line(f"{days:,} days", f"{ours:.1f}", f"{theirs:.1f}", f"{size:.1f}")
