"""The few fields of Sparkplug B's protobuf schema that a listener needs."""

from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError

from stillwatch.mqtt.payloads.points import Rejected, check_count

# Text is declared as bytes, so that one name in a wrong encoding cannot fail a whole message.
_SCHEMA = {
    "Property": {"int_value": (3, "uint32"), "long_value": (4, "uint64")},
    "Properties": {"keys": (1, "[bytes]"), "values": (2, "[Property]")},
    "Metric": {
        "name": (1, "bytes"), "alias": (2, "uint64"), "timestamp": (3, "uint64"),
        "datatype": (4, "uint32"), "is_historical": (5, "bool"), "is_null": (7, "bool"),
        "properties": (9, "Properties"), "int_value": (10, "uint32"), "long_value": (11, "uint64"),
        "float_value": (12, "float"), "double_value": (13, "double"),
        "boolean_value": (14, "bool"), "string_value": (15, "bytes"),
    },
    "Payload": {"timestamp": (1, "uint64"), "metrics": (2, "[Metric]"), "seq": (3, "uint64")},
}  # fmt: skip
_INTEGERS = {kind: (8 << (kind - 1) % 4, kind <= 4) for kind in range(1, 9)}  # bits, signed
_BOOLEAN = 11
_GOOD = 192


def _payload_class() -> Any:
    field_kind = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="sparkplug.proto", syntax="proto2")
    for name, fields in _SCHEMA.items():
        message = file.message_type.add(name=name)
        for key, (number, spelled) in fields.items():
            kind = spelled.strip("[]")
            repeats = field_kind.LABEL_OPTIONAL if kind == spelled else field_kind.LABEL_REPEATED
            field = message.field.add(name=key, number=number, label=repeats)
            if kind in _SCHEMA:
                field.type, field.type_name = field_kind.TYPE_MESSAGE, f".{kind}"
            else:
                field.type = getattr(field_kind, f"TYPE_{kind.upper()}")
            if key.endswith("_value"):
                field.oneof_index = 0
        if "int_value" in fields:
            message.oneof_decl.add(name="value")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Payload"))


Payload = _payload_class()


def parse(payload: bytes) -> Any:
    try:
        message = Payload.FromString(payload)
    except DecodeError:
        raise Rejected("malformed", "not a Sparkplug B payload") from None
    check_count(len(message.metrics))
    return message


def value_of(metric: Any, datatype: int) -> Any:
    """None if it is null or of bad quality. A data set, template or array is an empty list."""
    if metric.HasField("properties"):
        for key, flag in zip(metric.properties.keys, metric.properties.values, strict=False):
            kind = flag.WhichOneof("value")
            if key == b"Quality" and kind and getattr(flag, kind) != _GOOD:
                return None
    if metric.is_null:
        return None
    if (field := metric.WhichOneof("value")) is None:
        return [] if datatype > 15 else None
    value = getattr(metric, field)
    if field == "string_value":
        return value.decode(errors="replace")
    if field in ("int_value", "long_value"):
        # Senders differ on whether a negative number fills its own width or the field's.
        widest = 32 if field == "int_value" else 64
        bits, signed = _INTEGERS.get(datatype, (widest, True))
        bits = min(bits, widest)
        value &= (1 << bits) - 1
        if signed and value >> bits - 1:
            value -= 1 << bits
    return value


def rebirth_request(now: float) -> bytes:
    time = int(now * 1000)
    request = Payload(timestamp=time)
    request.metrics.add(
        name=b"Node Control/Rebirth", timestamp=time, datatype=_BOOLEAN, boolean_value=True
    )
    return bytes(request.SerializeToString())
