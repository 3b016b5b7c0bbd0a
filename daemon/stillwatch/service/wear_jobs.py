"""Runs the jobs that wear trackers queue."""

import logging

from stillwatch_engine.lifecycle import Event
from stillwatch_engine.monitor import Monitor
from stillwatch_engine.wear import Job, Outcome

log = logging.getLogger(__name__)


def run_job(job: Job) -> Outcome | None:
    try:
        return job.run()
    except Exception:
        log.exception("A wear refit failed; the last good model stays in use")
        return None


def run_waiting_jobs(monitor: Monitor) -> list[Event]:
    """On this thread: for files, and before a change that builds on the latest forecast."""
    events = []
    while queued := monitor.wear_job():
        indicator, job = queued
        events += monitor.finish_wear(indicator, run_job(job))
    return events
