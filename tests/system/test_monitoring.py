"""stillwatch under real Prometheus and Alertmanager, with the shipped rules and dashboards."""

import json
import re
import subprocess
import sys
import time
from itertools import chain

import pytest

from stillwatch.demo.plant import Fault, Scenario, row, simulate
from stillwatch.web.families import FAMILIES
from support.daemon import COMMAND, Daemon, messages
from support.hook import Hook
from support.monitoring import CONFIGS, alertmanager, prometheus, query
from support.mosquitto import Mosquitto
from support.programs import free_port, running, wait_for

DASHBOARDS = sorted((CONFIGS / "grafana/dashboards").glob("*.json"))


def test_an_alert_travels_from_the_broker_through_prometheus_to_a_receiver(tmp_path):
    bias = Fault("bias", "column-2", "t_out", start=2.25, end=2.5, size=4)
    plant = simulate(Scenario(days=3.5, seed=3, faults=(bias,)))
    with (
        Hook() as hook,
        Mosquitto(tmp_path) as broker,
        alertmanager(tmp_path, hook) as alertmanager_url,
    ):
        daemon = Daemon(tmp_path, broker.url)
        with prometheus(tmp_path, f"127.0.0.1:{daemon.port}", alertmanager_url), daemon:
            daemon.feed(broker, messages(plant, range(row(2.4))))
            alert = hook.wait_for_alert("firing", alertname="StillwatchDrift", unit="column-2")
            assert alert["labels"]["severity"] == "warning"
            assert hook.alerts("resolved") == []
            daemon.feed(broker, messages(plant, range(row(2.4), len(plant))))
            hook.wait_for_alert("resolved", alertname="StillwatchDrift", unit="column-2")


def test_the_committed_dashboards_are_the_generated_ones(tmp_path):
    subprocess.run([sys.executable, CONFIGS / "grafana/generate.py", tmp_path], check=True)
    made = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    assert made == {path.name: path.read_bytes() for path in DASHBOARDS}


@pytest.mark.parametrize("path", DASHBOARDS, ids=lambda path: path.stem)
def test_every_panel_explains_itself(path):
    for panel in json.loads(path.read_bytes())["panels"]:
        assert panel["title"] and panel["description"] and panel["fieldConfig"]["defaults"]["unit"]


def test_rules_and_dashboards_name_only_metrics_that_exist():
    for path in (*DASHBOARDS, *(CONFIGS / "prometheus").glob("*.rules.yml")):
        names = set(re.findall(r"stillwatch_(\w+)", path.read_text(encoding="utf-8")))
        assert names and names <= FAMILIES.keys()


def expressions(url, board):
    """Each query, with the variables filled in as Grafana would. None until they have values."""
    chosen = {"__rate_interval": "1m"}

    def filled(text):
        return re.sub(r"\$(\w+)", lambda match: chosen[match[1]], text)

    for variable in board["templating"]["list"][1:]:
        selector, label = re.fullmatch(r"label_values\((.+), (\w+)\)", variable["query"]).groups()
        values = sorted({series["metric"][label] for series in query(url, filled(selector))})
        if not values:
            return None
        chosen[variable["name"]] = f"({'|'.join(values)})" if variable["multi"] else values[-1]
    # Annotations show only firing alerts, and the demo is never silent.
    marks = [mark["expr"].removesuffix(" > 0") for mark in board["annotations"]["list"]]
    targets = [target["expr"] for panel in board["panels"] for target in panel["targets"]]
    return [filled(expression) for expression in marks + targets]


def test_every_dashboard_query_returns_data_from_the_demo(tmp_path):
    address = f"127.0.0.1:{free_port()}"
    boards = [json.loads(path.read_bytes()) for path in DASHBOARDS]
    answered, empty = set(), ["the variables"]

    def all_answered():
        time.sleep(0.5)
        if None in (each := [expressions(url, board) for board in boards]):
            return False
        wanted = list(chain(*each))
        answered.update(it for it in wanted if it not in answered and query(url, it))
        empty[:] = [it for it in wanted if it not in answered]
        return not empty

    with (
        running([*COMMAND, "demo", "--listen", address], stdout=subprocess.DEVNULL),
        prometheus(tmp_path, address) as url,
    ):
        wait_for(all_answered, 240, what=empty)
