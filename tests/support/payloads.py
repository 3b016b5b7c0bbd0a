"""Messages in every payload shape, and a decoder whose readings are easy to compare."""

import json
import struct
from math import isnan

import yaml

from stillwatch.config import parse_config
from stillwatch.model.times import rfc3339
from stillwatch.mqtt.batch import Batch
from stillwatch.mqtt.payloads import Decoder

T = 1_780_272_000
NOW = T + 3600.0
UNITS = ["col1", "col2"]
SENSORS = ["abv", "level", "t_in"]
GROUP = {"units": UNITS, "sensors": SENSORS, "conditions": ["feed"], "states": ["mode"]}
BASIC = ({"topic": "plant/{unit}/{sensor}"}, {"topic": "plant/{unit}"})
SIEMENS_META = "ie/m/j/simatic/v1/s7c1/dp"


def config_of(*sources, group=GROUP, **keys):
    given = {"groups": {"stills": group}, "sources": list(sources or BASIC), **keys}
    return parse_config(yaml.safe_dump(given))


def as_bytes(payload):
    if isinstance(payload, bytes):
        return payload
    return (payload if isinstance(payload, str) else json.dumps(payload)).encode()


class Feed:
    """Calling it decodes one message into {(unit, tag): value}, with None for NaN."""

    def __init__(self, *sources, config=None, memory=None, **keys):
        self.config = config or config_of(*sources, **keys)
        self.memory = dict(memory or {})
        self.decoder = Decoder(self.config, self.memory)

    def __call__(self, topic, payload, now=NOW, retained=False, queued=False):
        self.batch = Batch()
        self.decoder.decode(self.batch, topic, as_bytes(payload), now, retained, queued)
        assert "unexpected" not in self.batch.examples.get("malformed", "").rpartition(": ")[2]
        self.memory |= self.batch.memory
        self.rejected = dict(self.batch.rejected)
        self.times = [time for _, time, _, _ in self.batch.readings]
        return {
            self.config.channels[channel]: None if isnan(value) else value
            for channel, _, value, _ in self.batch.readings
        }


# Protobuf is written out here, so that the decoder's own schema is not its own judge.
def _varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def _field(number, value):
    if isinstance(value, float):
        single = number == 12
        return _varint(number << 3 | (5 if single else 1)) + struct.pack("<" + "df"[single], value)
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value)
    return _varint(number << 3 | 2) + _varint(len(as_bytes(value))) + as_bytes(value)


_METRIC = {
    "name": 1, "alias": 2, "time": 3, "type": 4, "historical": 5, "null": 7, "int": 10,
    "long": 11, "float": 12, "double": 13, "boolean": 14, "string": 15,
}  # fmt: skip


def metric(quality=None, **fields):
    body = b"".join(_field(_METRIC[key], value) for key, value in fields.items())
    if quality is not None:
        body += _field(9, _field(1, "Quality") + _field(2, _field(1, 3) + _field(3, quality)))
    return body


def sparkplug(time, seq, *metrics):
    listed = b"".join(_field(2, each) for each in metrics)
    return _field(1, int(time * 1000)) + listed + (b"" if seq is None else _field(3, seq))


def messages(shape, unit, values, time):
    """One unit's readings, as (topic, payload). A value of None is sent as bad quality."""
    ms, iso = time * 1000, rfc3339(time)
    good = {name: value for name, value in values.items() if value is not None}
    each = values.items()
    match shape:
        case "bare":
            return [(f"bare/{unit}/{n}", "nan" if v is None else str(v)) for n, v in each]
        case "value":
            return [(f"value/{unit}/{n}", {"ts": time, "value": v}) for n, v in each]
        case "umh":
            root = f"umh/v1/acme/site/{unit}/_historian"
            return [(f"{root}/{n}", {"timestamp_ms": ms, "value": v}) for n, v in each]
        case "ignition":
            flagged = [(n, {"value": v or 0, "qualityCode": 192 if v else 0}) for n, v in each]
            return [(f"uns/{unit}/{n}", {"name": n, "timestamp": ms, **f}) for n, f in flagged]
        case "flat":
            return [(f"flat/{unit}", {"ts": iso, **values})]
        case "nodered":
            return [(f"nodered/{unit}", values)]
        case "kepware":
            tags = [
                {"id": f"Still.{unit}.{n}", "v": v or 0, "q": bool(v), "t": ms} for n, v in each
            ]
            return [("iotgateway", {"timestamp": ms + 40, "values": tags})]
        case "telegraf" | "telegraf_batch":
            tags = {"host": "gw", "unit": unit}
            record = {"fields": values, "name": "column", "tags": tags, "timestamp": time}
            return [("telegraf/gw", record if shape == "telegraf" else {"metrics": [record]})]
        case "influx":
            fields = ",".join(f"{n}={'NaN' if v is None else v}" for n, v in each)
            return [("influx", f"column,unit={unit} {fields} {time * 10**9}\n")]
        case "opcua":
            bad = {"Status": {"Code": 2156658688, "Symbol": "BadSensorFailure"}}
            fields = {n: {"SourceTimestamp": iso, **({"Value": v} if v else bad)} for n, v in each}
            return [(f"opcua/json/data/{unit}", {"Messages": [{"Payload": fields}]})]
        case "neuron_values" | "neuron_tags":
            head = {"timestamp": ms, "node": "plc", "group": unit}
            tags = [{"name": n, **({"value": v} if v else {"error": 2014})} for n, v in each]
            apart = {"values": good, "errors": {n: 2014 for n in values if n not in good}}
            return [("/neuron/upload", head | ({"tags": tags} if "tags" in shape else apart))]
        case "siemens":
            topic = f"ie/d/j/simatic/v1/s7c1/dp/r/{unit}/default"
            names = [{"name": n, "id": str(at)} for at, n in enumerate(values)]
            points = [{"topic": topic, "dataPointDefinitions": names}]
            vals = [
                {"id": str(at), "val": v or 0, "ts": iso[:-1] + ".0000000Z", "qc": 3 if v else 1}
                for at, v in enumerate(values.values())
            ]
            metadata = {"connections": [{"name": unit, "dataPoints": points}]}
            return [(SIEMENS_META, metadata), (topic, {"seq": 1, "vals": vals})]
        case "sparkplug":
            born = [
                metric(name=n, alias=at, type=10, double=v or 0.0, quality=192 if v else 0)
                for at, (n, v) in enumerate(each)
            ]
            return [(f"spBv1.0/Plant/DBIRTH/Edge/{unit}", sparkplug(time, None, *born))]


SOURCES = {
    "bare": {"topic": "bare/{unit}/{sensor}", "format": "bare"},
    "value": {"topic": "value/{unit}/{sensor}", "format": "value"},
    "umh": {"topic": "umh/v1/acme/site/{unit}/_historian/{sensor}", "format": "umh"},
    "ignition": {"topic": "uns/{unit}/#", "format": "ignition"},
    "flat": {"topic": "flat/{unit}", "format": "flat"},
    "nodered": {"topic": "nodered/{unit}", "format": "nodered"},
    "kepware": {"topic": "iotgateway", "format": "kepware", "pattern": "Still.{unit}.{sensor}"},
    "telegraf": {"topic": "telegraf/#", "format": "telegraf"},
    "telegraf_batch": {"topic": "telegraf/#", "format": "telegraf"},
    "influx": {"topic": "influx", "format": "influx"},
    "opcua": {"topic": "opcua/json/data/{unit}", "format": "opcua"},
    "neuron_values": {"topic": "/neuron/upload", "format": "neuron"},
    "neuron_tags": {"topic": "/neuron/upload", "format": "neuron"},
    "siemens": {"topic": "ie/d/j/simatic/v1/s7c1/dp/r/#", "format": "siemens"},
    "sparkplug": {"topic": "spBv1.0/Plant/+/Edge/{unit}", "format": "sparkplug"},
}
