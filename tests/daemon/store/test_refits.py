"""Fits run beside the service loop."""

import threading

from stillwatch.demo.plant import SENSORS, Fault, Scenario, row, simulate
from stillwatch.service.refits import DriftRefits
from stillwatch_engine.drift import Fit
from support.programs import wait_for
from support.site import Site, config_in

PLANT = simulate(Scenario(3, 3, faults=(Fault("bias", "column-2", "t_out", 2.5, size=4),)))
GROUPS = {"g": {"units": list(PLANT.units), "sensors": list(SENSORS), "learn": "2d"}}


def test_readings_are_taken_while_a_fit_runs_and_judged_once_it_is_done(tmp_path, monkeypatch):
    may_finish, run, refits = threading.Event(), Fit.run, DriftRefits()
    with Site(config_in(tmp_path, GROUPS)) as site:

        def turn():
            site.groups.analyse()
            refits.waiting.add("g")
            refits.tend(site.groups)
            site.work.require()

        monkeypatch.setattr(Fit, "run", lambda job: may_finish.wait(60) and run(job))
        monkeypatch.setattr(site, "settle", turn)
        site.groups.runners["g"].waits = True
        site.feed(PLANT, range(row(2.1)))
        site.feed(PLANT, range(row(2.1), row(2.7)))
        assert refits.busy and site.firing() == []
        may_finish.set()
        assert wait_for(lambda: turn() or site.firing()) == [("drift", "column-2")]
