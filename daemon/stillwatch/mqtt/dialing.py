"""Opens one connection to a broker, and names the cause when that fails."""

import socket
import ssl
from urllib.parse import urlsplit

from paho.mqtt.client import Client, WebsocketConnectionError
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from stillwatch.config.broker import Broker
from stillwatch.model.errors import UserError

CAUSES = (
    "unreachable", "unknown_host", "certificate", "tls", "websocket", "credentials", "refused",
    "subscription", "connection_lost",
)  # fmt: skip
RECEIVE_MAXIMUM = 20_000  # unacknowledged messages; Mosquitto's own default is 20
MAXIMUM_PACKET = 16 * 2**20


class Dialer:
    """Raises UserError at once for a secret or certificate that cannot be read."""

    def __init__(self, broker: Broker, client_id: str, persistent: bool) -> None:
        self._broker = broker
        self._client_id = client_id
        self._persistent = persistent
        self.password = broker.password.reveal() if broker.password else None
        self._context = _tls_context(broker) if broker.encrypted else None

    def dial(self, version_5: bool) -> Client:
        """Blocks until CONNECT is sent. A client serves one connection, so no id can go stale."""
        broker, url = self._broker, urlsplit(self._broker.url)
        client = Client(
            CallbackAPIVersion.VERSION2,
            self._client_id,
            clean_session=None if version_5 else not self._persistent,
            protocol=MQTTProtocolVersion.MQTTv5 if version_5 else MQTTProtocolVersion.MQTTv311,
            transport="websockets" if url.scheme.startswith("ws") else "tcp",
            reconnect_on_failure=False,
            manual_ack=True,
        )
        client.ws_set_options((url.path or "/mqtt") + (f"?{url.query}" if url.query else ""))
        if broker.username:
            client.username_pw_set(broker.username, self.password)
        if self._context:
            client.tls_set_context(self._context)
        if version_5:
            asked = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
            asked.SessionExpiryInterval = int(broker.session_expiry) if self._persistent else 0
            asked.ReceiveMaximum = RECEIVE_MAXIMUM
            asked.MaximumPacketSize = MAXIMUM_PACKET
            client.connect(
                broker.host,
                broker.port,
                int(broker.keepalive),
                clean_start=not self._persistent,
                properties=asked,
            )
        else:
            client.connect(broker.host, broker.port, int(broker.keepalive))
        return client


def diagnose(error: BaseException) -> tuple[str, str]:
    """One of ``CAUSES``, and a phrase for the log."""
    match error:
        case ssl.SSLCertVerificationError():
            return "certificate", f"its certificate is not accepted: {error.verify_message}"
        case ssl.SSLError():
            return "tls", f"the TLS handshake failed: {error.reason or error}"
        case WebsocketConnectionError():
            return "websocket", f"it does not take MQTT over WebSockets at this path: {error}"
        case socket.gaierror() | UnicodeError():
            return "unknown_host", "its host name is not known"
    return "unreachable", f"it cannot be reached: {getattr(error, 'strerror', None) or error}"


def _tls_context(broker: Broker) -> ssl.SSLContext:
    tls, reading = broker.tls, f"the CA certificate {broker.tls.ca}"
    try:
        context = ssl.create_default_context(cafile=tls.ca)
        if tls.cert:
            reading = f"the client certificate {tls.cert} with its key"
            password = tls.key_password.reveal() if tls.key_password else ""
            context.load_cert_chain(tls.cert, tls.key, password)
    except OSError as error:
        raise UserError(f"mqtt.tls: cannot load {reading}: {error.strerror}") from None
    return context
