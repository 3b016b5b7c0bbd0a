"""Real Prometheus and Alertmanager on loopback."""

import json
import subprocess
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import urlopen

import httpx
import yaml

from support.programs import free_port, require, running, wait_for

CONFIGS = Path(__file__).parents[2] / "configs"


@contextmanager
def alertmanager(folder, hook, port=None, group_wait="0s"):
    """Yields its URL. It passes every alert on to ``hook`` at once."""
    program = require("prometheus-alertmanager", "alertmanager")
    route = {"group_by": ["..."], "group_wait": group_wait, "group_interval": "1s"}
    config = {
        "route": {"receiver": "hook", **route},
        "receivers": [{"name": "hook", "webhook_configs": [{"url": hook.url}]}],
    }
    flags = [f"--storage.path={folder / 'alertmanager'}", "--cluster.listen-address="]
    with _serving(program, folder / "alertmanager.yml", config, flags, port) as url:
        yield url


@contextmanager
def prometheus(folder, target, alertmanager_url=None):
    """Yields its URL. It has the shipped config and rules, but scrapes ``target`` each second."""
    config = yaml.safe_load((CONFIGS / "prometheus/prometheus.yml").read_text())
    config["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
    config["rule_files"] = [str(CONFIGS / "prometheus" / name) for name in config["rule_files"]]
    config["scrape_configs"][0]["static_configs"] = [{"targets": [target]}]
    if alertmanager_url:
        targets = [alertmanager_url.removeprefix("http://")]
        config["alerting"] = {"alertmanagers": [{"static_configs": [{"targets": targets}]}]}
    flags = [f"--storage.tsdb.path={folder / 'prometheus'}", "--rules.alert.resend-delay=1s"]
    with _serving(require("prometheus"), folder / "prometheus.yml", config, flags) as url:
        yield url


def query(url, expression):
    """The series of an instant query."""
    with urlopen(f"{url}/api/v1/query?{urlencode({'query': expression})}", timeout=30) as response:
        answer = json.load(response)
    assert answer["status"] == "success", (expression, answer)
    return answer["data"]["result"]


@contextmanager
def _serving(program, path, config, flags, port=None):
    port = port or free_port()
    path.write_text(yaml.safe_dump(config))
    command = [program, f"--config.file={path}", f"--web.listen-address=127.0.0.1:{port}", *flags]
    url = f"http://127.0.0.1:{port}"
    with running(command, port, stderr=subprocess.DEVNULL):
        wait_for(lambda: httpx.get(f"{url}/-/ready", timeout=30).is_success, what=program)
        yield url
