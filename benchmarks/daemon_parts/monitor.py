"""The monitor alone (grid, d_α counts, drift, alerts) against River's ADWIN on each sensor."""

import time

from river.drift import ADWIN

from daemon_parts.common import eventful, table
from stillwatch.demo.plant import SENSORS
from stillwatch.service.warm_up import warm_up
from stillwatch_engine.monitor import Monitor
from stillwatch_engine.settings import Settings
from support.daemon import readings_of


def run(_, options):
    warm_up()
    line = table("Two columns", "stillwatch, readings/s", "ADWIN, readings/s", "Ratio")
    for days in (37,) if options.quick else (37, 365, 3650):
        recording = eventful(days)
        values = recording.values[:, :, : len(SENSORS)]
        readings = readings_of(values)

        def ours(readings=readings, units=recording.units):
            monitor = Monitor.create("stills", Settings(units, SENSORS, 60.0, learn=10_080))
            assert sum(len(step.events) for step in monitor.feed(readings))

        # ADWIN's cost a reading grows with its window, so a year at most flatters it.
        columns = values[:525_600].reshape(-1, values[0].size).T.tolist()

        def theirs(columns=columns):
            for column in columns:
                detector, alarms = ADWIN(), 0
                for value in column:
                    detector.update(value)
                    alarms += detector.drift_detected

        mine, peer = values.size / _best(ours), len(columns) * len(columns[0]) / _best(theirs)
        line(
            f"{days:,} days, learning included",
            f"{mine:,.0f}",
            f"{peer:,.0f}",
            f"{mine / peer:.1f}",
        )


def _best(work):
    def once():
        start = time.process_time()
        work()
        return time.process_time() - start

    return min(once() for _ in range(3))
