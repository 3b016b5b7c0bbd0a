"""Turns MQTT messages into readings.

A ``Reader`` takes a payload of any shape apart into points, which still bear the plant's names.
A ``Router`` finds the channels of each point, and the ``Decoder`` judges its time and its value.
"""

from stillwatch.mqtt.payloads.decoder import Decoder
from stillwatch.mqtt.payloads.points import REASONS
from stillwatch.mqtt.payloads.routing import tag_map

__all__ = ["REASONS", "Decoder", "tag_map"]
