"""Speed and size of the daemon and of replay, beside their peers. Needs Mosquitto.

python benchmarks/daemon.py [--only ingest,monitor,...] [--exporter PATH] [--quick]
"""

import argparse
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
sys.path.append(str(Path(__file__).parents[1] / "tests"))  # its helpers run real processes

from daemon_parts import commands, ingest, latency, monitor, rebuild, replay, thousand, year

PARTS = {
    part.__name__.rpartition(".")[2]: part
    for part in (ingest, monitor, replay, thousand, year, latency, commands, rebuild)
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default=",".join(PARTS), help="any of %(default)s")
    parser.add_argument("--exporter", help="the mqtt-exporter program, from a venv of its own")
    parser.add_argument("--quick", action="store_true", help="a tenth of the work")
    options = parser.parse_args()
    for name in options.only.split(","):
        print(f"\n## {name}\n", flush=True)
        with TemporaryDirectory() as folder:
            PARTS[name].run(Path(folder), options)


if __name__ == "__main__":
    main()
