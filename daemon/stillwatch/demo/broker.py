"""An MQTT broker inside this process, on loopback."""

import asyncio
import logging
import socket
import threading
import warnings
from concurrent.futures import Future


def start_broker() -> str:
    """Returns its URL. It lasts as long as the process."""
    from amqtt.broker import Broker

    # They report a client's ordinary leaving as an error.
    for name in ("amqtt", "transitions", "asyncio"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    warnings.filterwarnings("ignore", module="amqtt")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    config = {
        "listeners": {"default": {"type": "tcp", "bind": address}},
        "plugins": {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}},
    }
    started: Future[None] = Future()

    async def serve() -> None:
        try:
            await Broker(config).start()
        except Exception as error:
            started.set_exception(error)
        else:
            started.set_result(None)
            await asyncio.Event().wait()

    threading.Thread(target=asyncio.run, args=[serve()], name="broker", daemon=True).start()
    started.result()
    return f"mqtt://{address}"
