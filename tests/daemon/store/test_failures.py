"""An exception in an analysis costs no reading in silence."""

import shutil
from datetime import UTC

import numpy as np
import pytest

from stillwatch.service import runner as runners
from stillwatch_engine.drift import Detector
from stillwatch_engine.sampling.stops import Stops
from support import stills
from support.daemon import START
from support.site import Site, config_in
from support.stills import LATER, PLANT

POISON = START // 60 + LATER[700]


@pytest.fixture
def undisturbed(folder):
    copy = shutil.copytree(folder, folder.with_name("undisturbed"))
    with Site(config_in(copy, stills.groups())) as site:
        site.feed(PLANT, LATER)
        return stills.learned(site), site.journal("alert")


def test_after_a_passing_one_nothing_is_skipped_and_nothing_half_done_is_kept(
    folder, undisturbed, monkeypatch, caplog
):
    update, failures = Detector.update, [MemoryError()]

    def half_done(detector, rows, **options):
        judged = update(detector, rows, **options)
        if failures and POISON in rows.index:
            detector.conditions[:] = detector.known.offsets[:] = np.nan
            raise failures.pop()
        return judged

    monkeypatch.setattr(Detector, "update", half_done)
    with Site(config_in(folder, stills.groups())) as site:
        site.feed(PLANT, LATER)
        assert (stills.learned(site), site.journal("alert")) == undisturbed
        failed = site.groups.runners["stills"].failures
        assert (failed.count, failed.problem(UTC), site.journal("outage")) == (1, None, [])
    assert "MemoryError" in caplog.text


def test_a_sample_that_always_fails_is_skipped_alone_by_that_analysis_alone(
    folder, undisturbed, monkeypatch
):
    update = Detector.update

    def poisoned(detector, rows, **options):
        if POISON in rows.index:
            detector.conditions[:] = detector.known.offsets[:] = np.nan
            raise IndexError
        return update(detector, rows, **options)

    monkeypatch.setattr(Detector, "update", poisoned)
    with Site(config_in(folder, stills.groups())) as site:
        site.feed(PLANT, LATER)
        assert [it[1:] for it in stills.learned(site)] == [it[1:] for it in undisturbed[0]]
        assert [it["title"] for it in site.journal("alert")] == [
            it["title"] for it in undisturbed[1]
        ]
        (entry,) = site.journal("outage")
        assert (entry["start"], entry["end"]) == (60 * POISON, 60 * POISON + 60)
        problem = site.groups.runners["stills"].failures.problem(UTC)
        assert "drift could not take 1 sample between 2026-06-21 11:40 UTC" in problem


def test_a_group_that_cannot_be_rebuilt_says_so_and_catches_up_later(
    folder, undisturbed, monkeypatch
):
    with Site(config_in(folder, stills.groups())) as site:
        runner = site.groups.runners["stills"]
        with monkeypatch.context() as patch:
            patch.setattr(Stops, "observe", lambda *_: 1 / 0)
            site.feed(PLANT, LATER[:3000])
            site.feed(PLANT, LATER[3000:])
            site.stop()
            assert "not being watched" in runner.failures.problem(UTC)
            assert "analysis has failed" in site.command("pause").lines[0]
        runner.retry_at -= runners.RETRY_AFTER
        site.settle()
        assert (stills.learned(site), site.journal("alert")) == undisturbed
        assert runner.failures.problem(UTC) is None


def test_a_command_that_fails_halfway_changes_nothing(folder, monkeypatch):
    with Site(config_in(folder, stills.groups())) as site:
        before, refit = (stills.learned(site), site.firing()), Detector.request_fit

        def once(_):
            monkeypatch.setattr(Detector, "request_fit", refit)
            raise np.linalg.LinAlgError

        monkeypatch.setattr(Detector, "request_fit", once)
        assert not site.command("rebaseline", target="column-2").done
        assert (stills.learned(site), site.firing()) == before
