"""The ``webhooks``, ``heartbeat`` and ``severity`` sections: who is told, and how loudly."""

import hashlib
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Annotated, Literal, Self, get_args

from pydantic import AfterValidator, Field, field_validator, model_validator

from stillwatch.config.fields import LocalPath, Name, Secret, Section, Severity, Span, is_url
from stillwatch.config.groups import Group
from stillwatch.model.errors import suggest
from stillwatch_engine.findings import Kind

SEVERITIES: tuple[str, ...] = get_args(Severity)  # mildest first
HEARTBEAT = "heartbeat"  # its name in the status and the metrics
_OWN_HEADERS = ("content-length", "content-type", "transfer-encoding")


def check_url(url: str) -> str:
    """Its error never repeats the URL, which is often a secret."""
    if not is_url(url, ("http", "https")) or not url.isprintable() or " " in url:
        raise ValueError("write the url like https://host/path, without spaces")
    return url


def _web_address(url: Secret) -> Secret:
    if url.text is not None:
        check_url(url.reveal())
    return url


Url = Annotated[Secret, AfterValidator(_web_address)]


class Endpoint(Section):
    """What receivers and the heartbeat share."""

    url: Url | None = None
    """Where to send. It is treated as a secret."""
    token: Secret | None = None
    """Sent as Authorization: Bearer TOKEN."""
    headers: dict[str, Secret] = Field({}, max_length=20)
    """More request headers. Each value is a secret."""
    ca: LocalPath | None = None
    """The private CA that signed the server's certificate. By default, the system's CAs."""
    timeout: Span = Field(10.0, le=300)
    """How long one attempt may take in all."""

    @field_validator("headers")
    @classmethod
    def _header_names(cls, headers: dict[str, Secret]) -> dict[str, Secret]:
        for name in headers:
            if not re.fullmatch(r"[A-Za-z0-9_.-]+", name):
                raise ValueError("a header's name has only letters, digits and dashes")
            if name.lower() in _OWN_HEADERS:
                raise ValueError(f"stillwatch sets {name} itself")
        return headers

    @model_validator(mode="after")
    def _one_authorization(self) -> Self:
        if self.token and "authorization" in map(str.lower, self.headers):
            raise ValueError("give either token or an Authorization header")
        return self


class Receiver(Endpoint):
    type: Literal["webhook", "alertmanager", "slack", "teams", "pagerduty"] = "webhook"
    """The format to send. A webhook gets Alertmanager's webhook format, version 4."""
    name: Name | None = None
    """Its name in logs and metrics. By default its type, with a suffix if several share that."""
    min_severity: Severity = "info"
    """Milder alerts are not sent here."""
    signing_secret: Secret | None = None
    """Signs each request as Standard Webhooks describes: whsec_ and then base64."""
    routing_key: Secret | None = None
    """The integration key of a PagerDuty service. With it, url may be left out."""

    def wants(self, severity: str) -> bool:
        return SEVERITIES.index(severity) >= SEVERITIES.index(self.min_severity)

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if (self.type == "pagerduty") != (self.routing_key is not None):
            raise ValueError("type: pagerduty and routing_key go together")
        if self.url is None and self.type != "pagerduty":
            raise ValueError("the key 'url' is missing")
        return self


class Heartbeat(Endpoint):
    url: Url
    """Called while the daemon is healthy, so that an outside service notices when it is not."""
    every: Span = 60.0
    """The time between calls."""
    method: Literal["GET", "POST"] = "GET"
    """The HTTP method. A POST has no body."""


class SeverityRule(Section):
    """Applies to the alerts that match everything it names. The first matching rule wins."""

    severity: Severity
    """info, warning or critical."""
    kind: Kind | None = None
    """Only alerts of this kind."""
    sensor: Name | None = None
    """Only alerts that blame this sensor, condition or wear indicator."""
    unit: Name | None = None
    """Only alerts that blame this unit."""
    group: Name | None = None
    """Only alerts in this group."""


def named(receivers: Sequence[Receiver]) -> dict[str, Receiver]:
    """The receivers by name. No name depends on their order, or needs a secret to be fetched."""
    unnamed = Counter(receiver.type for receiver in receivers if receiver.name is None)
    given = {receiver.name for receiver in receivers}
    found: dict[str, Receiver] = {}
    for at, receiver in enumerate(receivers):
        name = receiver.name or receiver.type
        if receiver.name is None and (unnamed[receiver.type] > 1 or name in given):
            name += f"-{_suffix(receiver)}"
        if name in found or name == HEARTBEAT:
            raise ValueError(f"webhooks[{at}]: the name {name!r} is taken; give it another name")
        found[name] = receiver
    return found


def _suffix(receiver: Receiver) -> str:
    """Sixteen bits: enough to tell receivers apart, and too few to confirm a guessed URL."""
    sources = [
        secret.reveal() if secret.text is not None else str(secret)
        for secret in (receiver.url, receiver.routing_key)
        if secret is not None
    ]
    return hashlib.sha256(repr(sources).encode()).hexdigest()[:4]


def check_receivers(
    receivers: Sequence[Receiver], rules: Sequence[SeverityRule], groups: Mapping[str, Group]
) -> None:
    """Raises ValueError if two receivers share a name, or a rule names what no group has."""
    named(receivers)
    known = {
        "group": list(groups),
        "unit": [unit for group in groups.values() for unit in group.units],
        "sensor": [tag for group in groups.values() for tag in (*group.channels, *group.wear)],
    }
    for at, rule in enumerate(rules):
        for key, names in known.items():
            if (name := getattr(rule, key)) is not None and name not in names:
                raise ValueError(f"severity[{at}]: no {key} is {name!r}; {suggest(name, names)}")
