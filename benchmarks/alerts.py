"""stillwatch's alerts beside its peers', on simulated twins and public data, as Markdown tables.

python benchmarks/alerts.py --data DIR
"""

import argparse
import sys
import time
from pathlib import Path

from alert_parts import faults, labelled, long_recordings, recordings, simulated, tray, width
from alert_parts.product import Product
from alert_parts.report import PRODUCT, Method, Run

SECTIONS = {
    "tray": tray.tray,
    "long": long_recordings.long_recordings,
    "twins": simulated.healthy,
    "fouling": simulated.fouling,
    "creep": simulated.creep,
    "faults": faults.faults,
    "tep": labelled.tep,
    "skab": labelled.skab,
    "plants": recordings.recordings,
    "width": width.width,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    option = parser.add_argument
    option("--data", type=Path, required=True, help="the folder with long/, plants/, skab/, tep/")
    option("--only", default=",".join(SECTIONS), help="some of %(default)s")
    option("--simulators", default=",".join(simulated.SIMULATORS), help="some of %(default)s")
    option("--peers", help="some of the peers, by how their names begin, such as VAR,PCA")
    option("--no-peers", action="store_true")
    option("--quick", action="store_true", help="fewer seeds and shifts")
    option("--seed", type=int, default=0, help="another number gives fresh simulations")
    option("--fault-scale", type=float, default=1.0, help="multiplies the simulated faults' sizes")
    option("--verbose", action="store_true", help="list each false alert, miss and wrong blame")
    option("--plots", type=Path, help="draw the real recordings, and the cases listed, here")
    args = parser.parse_args()
    sections, simulators = args.only.split(","), tuple(args.simulators.split(","))
    if unknown := {*sections} - {*SECTIONS} | {*simulators} - {*simulated.SIMULATORS}:
        parser.error(f"{min(unknown)!r} is not known; see --help")
    for folder in {"long", "tep", "skab", "plants"}.intersection(sections):
        if not (args.data / folder).is_dir():
            parser.error(f"{args.data} has no folder {folder}")

    methods: dict[str, Method] = {PRODUCT: Product()}
    if not args.no_peers:
        from alert_parts.peers import PEERS

        wanted = tuple((args.peers or "").split(","))
        methods |= {name: peer for name, peer in PEERS.items() if name.startswith(wanted)}
    run = Run(
        args.data,
        methods,
        simulators,
        args.seed,
        args.quick,
        args.verbose,
        args.fault_scale,
        args.plots,
    )
    for section in sections:
        began = time.process_time()
        SECTIONS[section](run)
        print(f"{section}: {time.process_time() - began:.1f} s of CPU", file=sys.stderr)


if __name__ == "__main__":
    main()
