"""The other commands as whole processes, on a month of two columns and on ten times that."""

import shutil

from daemon_parts.common import eventful, table, write_files
from daemon_parts.replay import seconds
from support.daemon import COMMAND, START, Daemon
from support.mosquitto import Mosquitto


def run(folder, options):
    sizes = (31,) if options.quick else (31, 310)
    times = {}

    def time(*words, runs=3):
        took = seconds([*COMMAND, *words, *["-c", daemon.path] * (words[0] != "--help")], runs)
        times.setdefault(words[0], []).append(f"{took:.2f}")

    with Mosquitto(folder) as broker:
        for days in sizes:
            daemon = Daemon(folder, broker.url, learn="7d", retention="400d")
            shutil.rmtree(daemon.state_dir, ignore_errors=True)
            time("import", *write_files(folder, eventful(days), start=START - 86400 * days), runs=1)
            with daemon:
                time("export")
                time("backup", folder / f"{days}.db", runs=1)
                for command in ("--help", "check", "status", "pause"):
                    time(command)
    line = table("Command", *(f"{days} days, s" for days in sizes))
    for command, each in times.items():
        line(f"`{command}`", *each)
