"""A rebuild from the facts: how long it takes, and how far later alerts then differ."""

import logging
import shutil
import time

import numpy as np

from daemon_parts.common import WEAR_GROUP, eventful, table
from stillwatch.demo.plant import SENSORS, Fault, Fouling, Scenario, row, simulate
from stillwatch.store import retention
from support.site import Site, config_in, execute

DAYS, KINDS = 80, ("bias", "oscillation", "stuck", "noise")


def run(folder, options):
    logging.disable(logging.WARNING)
    _times(folder, options)
    print()
    _agreement(folder, options)


def _times(folder, options):
    line = table("Store", "Start from the cache, s", "Rebuild, s")
    for pairs, days in [(1, 30)] if options.quick else [(1, 30), (1, 365), (50, 8)]:
        recording = eventful(days, fouling=Fouling(), setpoint_steps=True)
        groups = {f"g{at}": {"units": [f"a{at}", f"b{at}"], **WEAR_GROUP} for at in range(pairs)}
        config = config_in(folder / f"{pairs}-{days}", groups)
        with Site(config) as site:
            for at in range(pairs):
                names = {"column-1": f"a{at}", "column-2": f"b{at}"}
                _feed(site, recording, 0, len(recording), names)
            _prune(site, 90)
            site.stop()
        seconds = []
        for _ in range(2):
            started = time.perf_counter()
            with Site(config):
                seconds.append(time.perf_counter() - started)
            execute(config.state_dir, "DELETE FROM cache")
        line(f"{2 * pairs} columns, {days} days", *(f"{it:.2f}" for it in seconds))


def _agreement(folder, options):
    """A fault stands nearly half of the time, so readings often start within one."""
    line = table(
        "Readings kept", "Runs", "Same to the letter", "Same events", "Raised by the rebuild"
    )
    for kept in None, 12:
        runs = [
            _compare(folder / f"{kept}-{seed}", seed, kept)
            for seed in range(2 if options.quick else 30)
        ]
        line("all" if kept is None else f"{kept} days", len(runs), *np.sum(runs, axis=0))


def _compare(folder, seed, kept):
    chance = np.random.default_rng([1, seed])
    faults = tuple(
        Fault(
            KINDS[chance.integers(4)],
            f"column-{chance.integers(1, 3)}",
            SENSORS[chance.integers(4)],
            day,
            day + chance.uniform(0.5, 5),
            size=3,
        )
        for day in range(9, DAYS - 3, 6)
    )
    fouling = Fouling((25, 32), (0, 0.4))
    recording = simulate(
        Scenario(DAYS, 100 + seed, setpoint_steps=True, fouling=fouling, faults=faults)
    )
    groups, cut = (
        {"stills": {"units": list(recording.units), **WEAR_GROUP}},
        row(chance.uniform(35, 55)),
    )
    with Site(config_in(folder / "kept", groups)) as site:
        _feed(site, recording, 0, cut)
        _prune(site, kept or DAYS)
        site.stop()
        known = len(site.journal("alert"))
    execute(shutil.copytree(folder / "kept", folder / "rebuilt"), "DELETE FROM cache")
    later = []
    for name in "kept", "rebuilt":
        with Site(config_in(folder / name, groups)) as site:
            raised = sum(it["status"] == "firing" for it in site.journal("alert")[known:])
            _feed(site, recording, cut, len(recording))
            later.append(site.journal("alert")[known:])
    shutil.rmtree(folder)
    gist = [sorted((it["status"], it["kind"], it["unit"] or "") for it in each) for each in later]
    return later[0] == later[1], gist[0] == gist[1], raised


def _feed(site, recording, first, last, names=None):
    for start in range(first, last, 10_000):
        site.feed(recording, range(start, min(start + 10_000, last)), names)


def _prune(site, days):
    for runner in site.groups.runners.values():
        for unit in runner.settings.units:
            while retention.prune(site.db, unit, days * 86400, 1e9):
                pass
