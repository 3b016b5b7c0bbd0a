"""CPU time to decode one message of each payload shape, beside json.loads on the same bytes.

python benchmarks/payloads.py
"""

import json
import sys
import time
import timeit
from functools import partial
from pathlib import Path

from stillwatch.mqtt.batch import Batch
from stillwatch.mqtt.payloads import Decoder

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.payloads import NOW, SOURCES, T, as_bytes, config_of, messages, metric, sparkplug

VALUES = {"abv": 94.6, "level": 61.5, "t_in": 78.4, "t_out": 64.2, "p_vapor": 101.3}


def microseconds(call) -> float:
    return min(timeit.repeat(call, number=2000, repeat=9, timer=time.process_time)) / 2000 * 1e6


def main() -> None:
    print("| Shape | Readings | Decoder, µs | `json.loads` alone, µs |\n| --- | --- | --- | --- |")
    group = {"units": ["col1", "col2"], "sensors": list(VALUES)}
    for shape, source in SOURCES.items():
        decoder = Decoder(config_of(source | {"format": "auto"}, group=group), {})
        sent = messages(shape, "col1", VALUES, T)
        if shape == "sparkplug":
            changes = [metric(alias=at, double=each) for at, each in enumerate(VALUES.values())]
            sent.append((sent[0][0].replace("BIRTH", "DATA"), sparkplug(T, None, *changes)))
        for topic, body in sent:
            batch, payload = Batch(), as_bytes(body)
            decoder.decode(batch, topic, payload, NOW, False, False)
        readings = len(batch.readings)
        assert readings and not batch.rejected
        ours = microseconds(partial(decoder.decode, batch, topic, payload, NOW, False, False))
        is_json = shape not in ("influx", "sparkplug")
        peer = f"{microseconds(partial(json.loads, payload)):.2f}" if is_json else ""
        print(f"| {shape} | {readings} | {ours:.2f} | {peer} |")


if __name__ == "__main__":
    main()
