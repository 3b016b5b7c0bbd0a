"""A subscription that keeps itself connected, and acknowledges only when told to."""

import logging
import select
import socket
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from paho.mqtt.client import Client, ConnectFlags, MQTTMessage
from paho.mqtt.reasoncodes import ReasonCode

from stillwatch.config.broker import Broker
from stillwatch.model.status import BrokerStatus
from stillwatch.model.throttle import Throttle
from stillwatch.mqtt.dialing import CAUSES, Dialer, diagnose

log = logging.getLogger(__name__)

Receive = Callable[[str, bytes, bool], None]  # topic, payload, retained

MOST_PER_POLL = 1000
LONGEST_RETRY = 5.0
PATIENCE_WITH_5 = 5.0  # for an answer to CONNECT: some brokers without MQTT 5 give none
LONGEST_DRAIN = 300.0
TRICKLE = 10  # fewer messages than this in a round trip: the broker's queue is empty
BARRIER = "stillwatch/never-subscribed"


class Link:
    """One thread calls ``poll``, which calls ``receive`` for each message, then ``acknowledge``.

    While it is not connected, ``status()`` names the cause and ``poll`` keeps trying. With
    ``persistent`` the broker queues for ``client_id`` in between; ``previous`` are the filters that
    its session may still hold, or None if there has been no session.
    """

    def __init__(
        self,
        broker: Broker,
        client_id: str,
        filters: Sequence[str],
        receive: Receive,
        *,
        persistent: bool = True,
        previous: Sequence[str] | None = None,
    ) -> None:
        self.broker, self.filters = broker, list(filters)
        self.connections = 0
        self.subscribed = False
        self.draining = False  # messages come from the queue that built up while away
        self._dialer = Dialer(broker, client_id, persistent)
        self._receive = receive
        self._stale = [name for name in previous or () if name not in filters]
        self._expects_session = persistent and previous is not None
        self._persistent = persistent
        self._version_5 = broker.version != "3.1.1"
        self._client: Client | None = None
        self._dialing: Future[Client] | None = None
        self._retry_at = self._retry_delay = self._connected_at = self._dialed_at = 0.0
        self._unacknowledged: list[int] = []
        self._barrier: tuple[int | None, int] | None = None  # its id, and messages before it
        self._messages = self._sessions_lost = 0
        self._failures = Counter(dict.fromkeys(CAUSES, 0))
        self._problem: tuple[str, str] | None = None
        self._warn = Throttle(log).warn
        self._announce = True  # the next subscription, unless its failure went unlogged

    @property
    def connected(self) -> bool:
        return bool(self._client and self._connected_at)

    def poll(self, timeout: float, *, read: bool = True) -> int:
        """Waits up to ``timeout`` for messages, and takes them until the stream pauses."""
        client = self._client or self._dial(timeout)
        if client is None or not (stream := client.socket()):
            return 0
        before = self._messages
        buffered = read and getattr(stream, "pending", int)()  # TLS reads ahead of select
        writing = [stream] if client.want_write() else []
        select.select([stream] if read else [], writing, [], 0 if buffered else timeout)
        try:
            seen = -1
            while read and seen != self._messages and self._messages - before < MOST_PER_POLL:
                seen = self._messages
                client.loop_read()
            client.loop_misc()
            if client.want_write():
                client.loop_write()
        except Exception as error:  # paho lets a malformed packet's error through
            self._fail("connection_lost", f"it sent what is not MQTT ({type(error).__name__})")
        guessing = self._version_5 and self.broker.version == "auto"
        unanswered = read and self._client and not self._connected_at
        if guessing and unanswered and time.monotonic() - self._dialed_at > PATIENCE_WITH_5:
            self._turned_away("it does not answer")
        return self._messages - before

    def acknowledge(self) -> None:
        """Acknowledges, in order, all that this connection has received."""
        if (client := self._client) is None:
            return
        if self._unacknowledged:
            for number in self._unacknowledged:
                client.ack(number, 1)
            self._unacknowledged.clear()
            _cork(client, True)
            client.loop_write()
            _cork(client, False)
        if self.draining and self._barrier is None:
            # The broker answers this only after refilling its window from the queue.
            self._barrier = client.unsubscribe(BARRIER)[1], self._messages

    def same_as(self, other: "Link") -> bool:
        """Whether replacing ``other`` by this would change nothing. Certificates may be renewed."""
        mine, theirs = ((it.broker, it.filters, it._dialer.password) for it in (self, other))
        return mine == theirs and not self.broker.encrypted

    def publish(self, topic: str, payload: bytes) -> None:
        if self._client:
            self._client.publish(topic, payload)

    def close(self) -> None:
        if client := self._client:
            client.on_disconnect = None
            client.disconnect()
            client.loop_write()
        self._client, self.subscribed = None, False

    def status(self) -> BrokerStatus:
        cause, detail = self._problem or (None, None)
        return BrokerStatus(
            url=self.broker.shown_url,
            connected=self.connected,
            subscribed=self.subscribed,
            cause=cause,
            detail=detail,
            failures=dict(self._failures),
            sessions_lost=self._sessions_lost,
            messages=self._messages,
        )

    def _dial(self, timeout: float) -> Client | None:
        """Name lookup and handshakes can block for long, so they get a thread of their own."""
        if self._dialing is None:
            if (wait := self._retry_at - time.monotonic()) > 0:
                time.sleep(min(wait, timeout))
                return None
            self._dialing = Future()
            threading.Thread(target=self._call, args=[self._dialing], daemon=True).start()
        try:
            error = self._dialing.exception(timeout)
        except TimeoutError:
            return None
        dialed, self._dialing = self._dialing, None
        if error:
            self._fail(*diagnose(error))
            return None
        client = self._client = dialed.result()
        self._dialed_at = time.monotonic()
        client.on_socket_register_write = lambda *_: None  # so that paho leaves writing to us
        client.on_connect = self._on_connect
        client.on_subscribe = self._on_subscribe
        client.on_unsubscribe = self._on_unsubscribe
        client.on_message = self._on_message
        client.on_disconnect = self._on_disconnect
        return client

    def _call(self, outcome: Future[Client]) -> None:
        try:
            outcome.set_result(self._dialer.dial(self._version_5))
        except Exception as error:
            outcome.set_exception(error)

    def _on_message(self, _client: Client, _: Any, message: MQTTMessage) -> None:
        self._messages += 1
        if message.qos:
            self._unacknowledged.append(message.mid)
        try:
            topic = message.topic
        except UnicodeDecodeError:
            topic = ""
        self._receive(topic, bytes(message.payload), message.retain)

    def _on_connect(
        self, client: Client, _: Any, flags: ConnectFlags, reason: ReasonCode, __: Any
    ) -> None:
        if reason.is_failure:
            if str(reason) in ("Bad user name or password", "Not authorized"):
                self._fail("credentials", f"it refused the username or password ({reason})")
            else:
                self._turned_away(f"it refused the connection ({reason})")
            return
        self.connections += 1
        self._connected_at = time.monotonic()
        self.draining = flags.session_present
        if self._expects_session and not flags.session_present:
            self._sessions_lost += 1
            self._warn("session", "The broker lost our session: readings sent meanwhile are gone")
        self._expects_session = self._persistent
        if self._stale:
            client.unsubscribe(self._stale)
        client.subscribe([(name, 1) for name in self.filters])

    def _on_subscribe(
        self, _client: Client, _: Any, _id: int, granted: list[ReasonCode], __: Any
    ) -> None:
        answers = list(zip(self.filters, granted, strict=False))
        for name, reason in answers:
            if reason.value == 0:
                self._warn("qos", f"The broker grants {name!r} only QoS 0: readings can be lost")
        if refused := [f"{name!r} ({reason})" for name, reason in answers if reason.is_failure]:
            phrase = f"it refused the subscription to {', '.join(refused)}"
            if len(refused) == len(answers):
                self._fail("subscription", phrase)
            else:
                self._report("subscription", phrase)  # the other topics go on
            return
        if self._announce:
            version = "5" if self._version_5 else "3.1.1"
            log.info("Subscribed at %s over MQTT %s", self.broker.shown_url, version)
        self.subscribed, self._problem, self._announce = True, None, False

    def _on_unsubscribe(self, _client: Client, _: Any, number: int, *__: Any) -> None:
        if self._barrier and self._barrier[0] == number:
            self.draining = (
                self._messages - self._barrier[1] >= TRICKLE
                and time.monotonic() - self._connected_at < LONGEST_DRAIN
            )
            self._barrier = None

    def _on_disconnect(
        self, _client: Client, _: Any, __: Any, reason: ReasonCode, *___: Any
    ) -> None:
        if self._connected_at:
            self._version_5 = self.broker.version != "3.1.1"
            why = "" if reason == "Unspecified error" else f" ({reason})"
            self._fail("connection_lost", f"the connection was lost{why}")
        else:
            self._turned_away("it hung up; check the port, TLS and the client certificate")

    def _turned_away(self, phrase: str) -> None:
        """A broker without MQTT 5 says so, hangs up or keeps quiet, so try the other version."""
        if self.broker.version == "auto":
            self._version_5 = not self._version_5
        self._fail("refused", phrase if self._version_5 or self.broker.version != "auto" else None)

    def _fail(self, cause: str, phrase: str | None) -> None:
        self.close()
        if self._connected_at and time.monotonic() - self._connected_at > LONGEST_RETRY:
            self._retry_delay = 0.0
        self._retry_delay = min(max(2 * self._retry_delay, 0.1), LONGEST_RETRY)
        self._retry_at = time.monotonic() + self._retry_delay
        self._unacknowledged.clear()
        self._connected_at, self._barrier, self.draining = 0.0, None, False
        if phrase:
            self._report(cause, phrase)

    def _report(self, cause: str, phrase: str) -> None:
        self._failures[cause] += 1
        self._problem = cause, f"The broker at {self.broker.shown_url} is not in use: {phrase}."
        self._announce |= self._warn(cause, f"{self._problem[1]} Trying again.")


def _cork(client: Client, corked: bool) -> None:
    """On Linux, lets many small acknowledgements leave in one packet."""
    stream = client.socket()
    if isinstance(stream, socket.socket) and hasattr(socket, "TCP_CORK"):
        with suppress(OSError):
            stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_CORK, corked)
