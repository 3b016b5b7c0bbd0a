"""From publishing the reading that closes the deciding sample, to the webhook's request."""

import time

import numpy as np

from daemon_parts.common import WEAR_GROUP, table, write_files
from stillwatch.demo.plant import CHANNELS, Fault, Fouling, Scenario, row, simulate
from stillwatch.model.times import parse_instant
from support.daemon import START, Daemon, messages
from support.hook import Hook
from support.mosquitto import Mosquitto

ROWS_A_SECOND = 400  # so fast that wear and d_α refits run all the while
LATENESS = 2


def run(folder, options):
    days = 16 if options.quick else 70
    faults = tuple(
        Fault("bias", f"column-{1 + at % 2}", "t_out", start, start + 0.05, size=5)
        for at, start in enumerate(np.arange(7.5, days - 0.5, 0.5))
    )
    recording = simulate(Scenario(days, 4, fouling=Fouling(), faults=faults))
    groups = {"stills": {"units": list(recording.units), **WEAR_GROUP}}
    published = {}
    with Mosquitto(folder) as broker, Hook() as hook:
        daemon = Daemon(folder, broker.url, hook, groups=groups, learn="7d")
        daemon.command("import", *write_files(folder, recording, slice(row(7.2)), CHANNELS))
        with daemon, broker.publisher() as send:
            started = time.time()
            for at, number in enumerate(range(row(7.2), len(recording))):
                time.sleep(max(0, started + at / ROWS_A_SECOND - time.time()))
                published[START + 60 * number] = time.time()
                for message in messages(recording, [number], tags=CHANNELS):
                    send(*message)
            time.sleep(1)
            refits = (
                daemon.status()["partition_refits"],
                daemon.total("stillwatch_wear_refits_total"),
            )
    delays = [
        1000 * (request.time - published[parse_instant(alert[key]) + 60 * LATENESS])
        for request in hook.accepted
        for alert in request.json["alerts"]
        for key in ["startsAt" if alert["status"] == "firing" else "endsAt"]
        if alert["labels"]["kind"] != "wear" and _first(hook, request)
    ]
    line = table("Events", "Median, ms", "p99, ms", "Worst, ms", "Refits meanwhile")
    figures = (f"{it:.0f}" for it in np.percentile(delays, [50, 99, 100]))
    line(len(delays), *figures, "{} of d_α, {:.0f} of wear".format(*refits))


def _first(hook, request):
    """An update repeats its alert's startsAt, so it does not say which sample decided it."""

    def identity(it):
        (alert,) = it.json["alerts"]
        return alert["fingerprint"], alert["startsAt"], alert["status"]

    return next(it for it in hook.accepted if identity(it) == identity(request)) is request
