"""A real Mosquitto on a free loopback port."""

import getpass
import json
import subprocess
from contextlib import ExitStack, contextmanager

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from support.programs import free_port, require, running, wait_for


class Mosquitto:
    """Use it in a ``with`` block. ``extra`` holds further lines of its config."""

    def __init__(self, folder, extra="", anonymous=True):
        self.program = require("mosquitto")
        self.port = free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self.config = folder / "mosquitto.conf"
        self.config.write_text(
            f"user {getpass.getuser()}\nallow_anonymous {str(anonymous).lower()}\n"
            f"max_queued_messages 0\nlistener {self.port} 127.0.0.1\n{extra}\n"
        )
        self._stack = ExitStack()

    def start(self):
        command = [self.program, "-c", self.config]
        self._stack.enter_context(running(command, self.port, stderr=subprocess.DEVNULL))
        return self

    def stop(self, *_):
        self._stack.close()

    __enter__, __exit__ = start, stop

    @contextmanager
    def publisher(self, username=None, password=None):
        """Yields ``send(topic, payload)``. The block ends once the broker has every message."""
        client = Client(CallbackAPIVersion.VERSION2)
        if username:
            client.username_pw_set(username, password)
        client.max_inflight_messages_set(0)
        client.connect("127.0.0.1", self.port)
        client.loop_start()
        sent = []

        def send(topic, payload, qos=1, retain=False):
            body = payload if isinstance(payload, str | bytes) else json.dumps(payload)
            sent.append(client.publish(topic, body, qos, retain))
            if len(sent) >= 500:
                sent.pop().wait_for_publish(60)
                sent.clear()

        try:
            wait_for(client.is_connected)
            yield send
            if sent:
                sent[-1].wait_for_publish(60)
        finally:
            client.disconnect()
            client.loop_stop()

    def publish(self, messages):
        with self.publisher() as send:
            for topic, payload in messages:
                send(topic, payload)
