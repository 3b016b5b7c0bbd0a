"""A configured receiver, ready to be sent notices in its own format."""

import hashlib
import time
from base64 import b64decode
from collections.abc import Awaitable, Callable, Sequence
from datetime import UTC, datetime

import msgspec
from standardwebhooks import Webhook

from stillwatch.config import Config
from stillwatch.config.receivers import Receiver, named
from stillwatch.model.notice import Notice
from stillwatch.notify import render
from stillwatch.notify.http_client import Answer, HttpClient, blaming
from stillwatch.store.outbox import Identity

Send = Callable[[Notice], Awaitable[Answer]]

PAGERDUTY_URL = "https://events.pagerduty.com/v2/enqueue"
_ALERTS_PATH = "/api/v2/alerts"
_SPACING = {"slack": 1.0, "teams": 0.25}  # seconds between messages, by their rate limits


class Destination:
    def __init__(self, name: str, receiver: Receiver) -> None:
        self.name, self.receiver = name, receiver
        self.spacing = _SPACING.get(receiver.type, 0.0)
        with blaming(name):
            self.client = HttpClient(receiver, PAGERDUTY_URL)
            self._routing_key = receiver.routing_key.reveal() if receiver.routing_key else ""
            self._signer = receiver.signing_secret and _signer(receiver.signing_secret.reveal())
        url = self.client.url
        address = hashlib.sha256(f"{url} {self._routing_key}".encode()).hexdigest()
        self.identity = Identity(name, receiver.type, address)
        if receiver.type == "alertmanager":
            base = url.path.rstrip("/").removesuffix(_ALERTS_PATH)
            self.client.url = url.copy_with(path=base + _ALERTS_PATH)

    async def send(self, notice: Notice) -> Answer:
        match self.receiver.type:
            case "alertmanager":
                return await self.renew([notice], time.time())
            case "slack":
                body = render.slack(notice)
            case "teams":
                body = render.teams(notice)
            case "pagerduty":
                body = render.pagerduty(notice, self._routing_key)
            case "webhook":
                body = render.webhook(notice, self.name)
        return await self._post(notice.id, body)

    async def renew(self, notices: Sequence[Notice], now: float) -> Answer:
        """Tells Alertmanager how these alerts stand at the time ``now``."""
        body = [render.alertmanager(notice, now) for notice in notices]
        return await self._post(notices[0].id, body)

    async def _post(self, message_id: str, body: object) -> Answer:
        content, now = msgspec.json.encode(body), datetime.now(UTC)
        headers = {
            "Content-Type": "application/json",
            "webhook-id": message_id,
            "webhook-timestamp": str(int(now.timestamp())),
        }
        if self._signer:
            headers["webhook-signature"] = self._signer.sign(message_id, now, content.decode())
        return await self.client.send("POST", content, headers)


def destinations(config: Config) -> list[Destination]:
    """Raises UserError if a secret or a CA cannot be had."""
    return [Destination(name, receiver) for name, receiver in named(config.webhooks).items()]


def _signer(secret: str) -> Webhook:
    encoded = secret.removeprefix("whsec_").rstrip("=")
    try:
        key = b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)
    except ValueError:
        key = b""
    if not key:
        raise ValueError("signing_secret must be base64; make one with: openssl rand -base64 32")
    return Webhook(key)
