"""CPU time of a scrape, the status page and the replay report, at the usual size and ten times it.

python benchmarks/pages.py
"""

import sys
import time
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from stillwatch.reports.replay import render_replay
from stillwatch.web.api import status_json
from stillwatch.web.metrics import render_metrics
from stillwatch.web.status_page import render_status_page
from support.fake_source import DAY, START, FakeSource, history, notice


def measure(work, job):
    spent = []
    for _ in range(3):
        began = time.process_time()
        output = job()
        spent.append(time.process_time() - began)
    print(f"| {work} | {1000 * min(spent):.0f} ms | {len(output) / 1e6:.2f} MB |")


def main():
    print("| Work | CPU time | Size |\n| --- | --- | --- |")
    for units in (2, 100, 1000):
        source = FakeSource(groups=units // 2)
        source.fire(notice())
        measure(f"`/metrics`, {units:,} units", partial(render_metrics, source.now))
        measure(f"`/api/status`, {units:,} units", partial(status_json, source.now))
        measure(f"status page, {units:,} units", partial(render_status_page, source, {}))
    for days, sensors in ((36, 6), (365, 6), (36, 108)):
        alerts = [notice(str(day), START + day * DAY, "s0") for day in range(10, days, 30)]
        job = partial(render_replay, [history(days, sensors)], alerts)
        measure(f"replay report, 2 units, {sensors} tags, {days} days of minutes", job)


if __name__ == "__main__":
    main()
