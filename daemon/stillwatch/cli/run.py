"""``stillwatch run``"""

from stillwatch.cli.options import ConfigPath


def run(config: ConfigPath) -> None:
    """Run the daemon. SIGHUP reloads the config."""
    import signal
    from functools import partial

    signal.signal(signal.SIGHUP, signal.SIG_IGN)  # until the loop can act on it

    from stillwatch.config import load_config
    from stillwatch.service import logs

    loaded = load_config(config)
    logs.set_up(loaded.log)

    from stillwatch.service.loop import open_service

    with open_service(loaded, partial(load_config, config)) as service:
        service.handle_signals()
        service.run()
