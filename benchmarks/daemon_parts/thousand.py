"""1,000 columns in real time, one reading a message, with conditions, stops and wear configured."""

import time

from daemon_parts.common import WEAR_GROUP, cpu_seconds, eventful, megabytes, table
from stillwatch.config import load_config
from stillwatch.demo.plant import CHANNELS, Fouling, row
from stillwatch.service.wear_jobs import run_waiting_jobs
from stillwatch.store import cache
from stillwatch.store.database import own, transaction
from stillwatch_engine.monitor import Monitor
from support.daemon import START, Daemon, readings_of
from support.mosquitto import Mosquitto


def run(folder, options):
    pairs, minutes = (50, 1) if options.quick else (500, 5)
    plants = [eventful(8.1, seed, fouling=Fouling(), setpoint_steps=True) for seed in range(10)]
    groups = {f"g{at}": {"units": [f"a{at}", f"b{at}"], **WEAR_GROUP} for at in range(pairs)}
    first = row(8) + 1  # so that a wear job falls due in every group while it is measured
    with Mosquitto(folder) as broker:
        daemon = Daemon(folder, broker.url, groups=groups, learn="7d")
        config = load_config(daemon.path)
        with own(config.state_dir) as db, transaction(db):
            for at, name in enumerate(groups):
                monitor = Monitor.create(name, config.settings(name))
                list(monitor.feed(readings_of(plants[at % 10].values[:first])))
                run_waiting_jobs(monitor)
                cache.save(db, name, cache.encode(monitor), 0)
        started = time.perf_counter()
        with daemon, broker.publisher() as send:
            start_up = time.perf_counter() - started
            before, started, scrapes = cpu_seconds(daemon.process), time.perf_counter(), []
            for step in range(minutes * pairs):
                minute, at = divmod(step, pairs)
                time.sleep(max(0, started + 60 * step / pairs - time.perf_counter()))
                for unit, values in zip("ab", plants[at % 10].values[first + minute], strict=True):
                    for tag, value in zip(CHANNELS, values.tolist(), strict=True):
                        send(
                            f"plant/{unit}{at}/{tag}",
                            {"ts": START + 60 * (first + minute), "value": value},
                        )
                if step % (pairs // 2) == 0:
                    asked = time.perf_counter()
                    assert daemon.get("/metrics")[0] == 200
                    scrapes.append(time.perf_counter() - asked)
            share = (cpu_seconds(daemon.process) - before) / (time.perf_counter() - started)
            line = table(
                "Columns", "Share of a core", "Memory, MB", "Scrape, s", "Start, s", "d_α refits"
            )
            line(
                f"{2 * pairs:,}",
                f"{share:.1%}",
                f"{megabytes(daemon.process):,.0f}",
                f"{sorted(scrapes)[len(scrapes) // 2]:.2f}",
                f"{start_up:.1f}",
                f"{daemon.status()['partition_refits']:,} in {minutes} minutes",
            )
