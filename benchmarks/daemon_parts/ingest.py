"""Messages per CPU-second of each subscriber, one reading a message, on the same broker."""

import os
import signal
import sys
import time
from contextlib import contextmanager
from urllib.request import urlopen

from daemon_parts.common import cpu_seconds, eventful, table, write_files
from stillwatch.demo.plant import row
from support.daemon import Daemon, messages
from support.mosquitto import Mosquitto
from support.programs import free_port, running, wait_for

BARE = """
import sys
from paho.mqtt.client import Client, CallbackAPIVersion
client = Client(CallbackAPIVersion.VERSION2)
client.on_connect = lambda *_: client.subscribe("plant/#", 1)
client.on_message = lambda *_: None
client.connect("127.0.0.1", int(sys.argv[1]))
client.loop_forever()
"""


def run(folder, options):
    rows = 2000 if options.quick else 12_000
    recording = eventful(7.1 + rows / 1440)
    sent = [
        (f"{topic}/{tag}", f'{{"ts": {ts}, "value": {value}}}')
        for topic, payload in messages(recording, range(row(7.1), row(7.1) + rows))
        for ts in [int(payload.pop("ts"))]
        for tag, value in payload.items()
    ]
    history = write_files(folder, recording, slice(row(7.1)))

    @contextmanager
    def stillwatch(broker, place, version):
        daemon = Daemon(place, broker.url, learn="7d", mqtt={"url": broker.url, "version": version})
        daemon.command("import", *history)
        with daemon:
            yield daemon.process
            assert daemon.total("stillwatch_readings_total") == len(sent)
            assert daemon.total("stillwatch_late_readings_total") == 0

    @contextmanager
    def exporter(broker, _):
        port = free_port()
        variables = {
            "MQTT_PORT": str(broker.port),
            "MQTT_TOPIC": "plant/#",
            "PROMETHEUS_ADDRESS": "127.0.0.1",
            "PROMETHEUS_PORT": str(port),
            "LOG_LEVEL": "ERROR",
        }
        with running([options.exporter], port, env=os.environ | variables) as process:
            yield process
            lines = urlopen(f"http://127.0.0.1:{port}/metrics").read().decode().splitlines()
            counts = [float(it.split()[-1]) for it in lines if it.startswith("mqtt_message_total")]
            assert sum(counts) == len(sent)

    subscribers = {
        "mqtt-exporter (QoS 0, stores nothing)": options.exporter and exporter,
        "bare paho subscriber (QoS 1, does nothing)": lambda broker, _: running(
            [sys.executable, "-c", BARE, broker.port]
        ),
        "stillwatch, MQTT 5": lambda *place: stillwatch(*place, "5"),
        "stillwatch, MQTT 3.1.1": lambda *place: stillwatch(*place, "3.1.1"),
    }
    print(f"{len(sent):,} messages, in messages per CPU-second\n")
    line = table("Subscriber", "Live, as fast as one paho client publishes", "From a backlog")
    for at, (name, subscriber) in enumerate(subscribers.items()):
        if subscriber:
            places = [(folder / f"{at}-{backlog}", backlog) for backlog in (False, True)]
            line(name, *(f"{_rate(subscriber, sent, *place):,.0f}" for place in places))


def _rate(subscriber, sent, place, backlog):
    place.mkdir()
    with Mosquitto(place) as broker, subscriber(broker, place) as process:
        before = _once_idle(process)
        if backlog:
            process.send_signal(signal.SIGSTOP)
        try:
            broker.publish(sent)
        finally:
            process.send_signal(signal.SIGCONT)
        return len(sent) / (_once_idle(process) - before)


def _once_idle(process):
    def idle():
        start = cpu_seconds(process)
        time.sleep(1)
        return cpu_seconds(process) - start < 0.02

    wait_for(idle, 300)
    return cpu_seconds(process)
