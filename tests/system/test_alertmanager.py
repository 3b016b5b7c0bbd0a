"""The alertmanager receiver against the real program."""

import time

import httpx
import pytest
from msgspec.structs import replace

from stillwatch.notify.trial import try_receivers
from support.delivery import PostOffice
from support.hook import Hook
from support.monitoring import alertmanager
from support.notices import config_with, notice
from support.programs import free_port


def standing(url):
    return [alert["labels"]["severity"] for alert in httpx.get(f"{url}/api/v2/alerts").json()]


@pytest.mark.parametrize("offset", [-400 * 86_400, 240], ids=["backlog", "clock ahead"])
def test_an_alert_fires_worsens_outlives_a_restart_and_resolves(tmp_path, offset):
    started, port = time.time() + offset, free_port()
    firing = notice(started=started, time=started)
    with PostOffice(tmp_path / "state") as office, Hook() as hook:
        office.configure({"type": "alertmanager", "url": f"http://127.0.0.1:{port}"})
        with alertmanager(tmp_path, hook, port) as url:
            office.post(firing)
            office.run()
            passed_on = hook.wait_for_alert("firing", kind="drift", unit="column-2")
            assert passed_on["annotations"]["summary"] == firing.summary
            assert passed_on["generatorURL"] == firing.link
            office.post(replace(firing, id="update", severity="critical", time=started + 10))
            office.run()
            hook.wait_for_alert("resolved", severity="warning")
            assert standing(url) == ["critical"]
        hook.requests.clear()
        with alertmanager(tmp_path / "state", hook, port) as url:
            assert standing(url) == []
            office.run(90)
            hook.wait_for_alert("firing", severity="critical")
            office.post(notice(status="resolved", started=started, time=started + 20))
            office.run(90)
            hook.wait_for_alert("resolved", severity="critical")
            assert standing(url) == []


def test_a_test_alert_stays_long_enough_to_be_passed_on(tmp_path, monkeypatch):
    monkeypatch.setattr("stillwatch.notify.trial.ALERTMANAGER_STAY", 4)
    with Hook() as hook, alertmanager(tmp_path, hook, group_wait="500ms") as url:
        config = config_with(webhooks=[{"type": "alertmanager", "url": url}])
        assert try_receivers(config) == [("alertmanager", None)]
        hook.wait_for_alert("firing", alertname="StillwatchTest")
        hook.wait_for_alert("resolved", alertname="StillwatchTest")
