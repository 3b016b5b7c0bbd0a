"""Delivers the outbox to webhooks, Alertmanager, Slack, Teams and PagerDuty."""

from stillwatch.notify.couriers import Couriers
from stillwatch.notify.trial import try_receivers

__all__ = ["Couriers", "try_receivers"]
