"""Delivers the outbox to webhooks, Alertmanager, Slack, Teams and PagerDuty."""

from stillwatch.publish.receivers.couriers import Couriers
from stillwatch.publish.receivers.trial import try_receivers

__all__ = ["Couriers", "try_receivers"]
