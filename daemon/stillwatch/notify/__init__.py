"""Tells webhooks, Alertmanager, Slack, Teams and PagerDuty of alerts.

A notice passes these stages, each a module that knows nothing of those before it:

    shelve -> route -> (the outbox) -> retry -> refusals -> pace -> health -> render -> send

The first two are pure, and `service.alerts` applies them. `delivery` chains the rest for one
receiver, and `notifier` runs every receiver's chain on one thread. Nothing here writes the store.
"""
