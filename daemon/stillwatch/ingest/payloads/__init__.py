"""Turns MQTT messages into readings.

A ``Reader`` takes a payload of any shape apart into points, which still bear the plant's names.
A ``Router`` finds the channels of each point, and the ``Decoder`` judges its time and its value.
"""

from stillwatch.ingest.payloads.decoder import Decoder
from stillwatch.ingest.payloads.points import REASONS
from stillwatch.ingest.payloads.routing import tag_map

__all__ = ["REASONS", "Decoder", "tag_map"]
