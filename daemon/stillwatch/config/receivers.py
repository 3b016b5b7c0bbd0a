"""The ``webhooks``, ``heartbeat`` and ``severity`` sections: who is told, and how loudly."""

from stillwatch.config.fields import Secret, Section, Severity


class Receiver(Section):
    url: Secret


class Heartbeat(Section):
    url: Secret


class SeverityRule(Section):
    severity: Severity
