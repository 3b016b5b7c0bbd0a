"""``stillwatch status``"""

import sys
from collections.abc import Iterator
from datetime import tzinfo
from typing import Any

import typer

from stillwatch.cli.options import AsJson, ConfigPath
from stillwatch.cli.terminal import say
from stillwatch.model.formatting import printable_json
from stillwatch.model.times import duration_words, parse_instant, plant_time


def status(config: ConfigPath, as_json: AsJson = False) -> None:
    """Show each unit's state, the alerts and the forecasts. Exits with 1 if no daemon answers."""
    import json
    from contextlib import closing
    from http.client import HTTPConnection, HTTPException

    from stillwatch.config import load_config

    loaded = load_config(config)
    try:
        with closing(HTTPConnection(*loaded.local_address, timeout=10)) as daemon:
            daemon.request("GET", "/api/status")
            text = daemon.getresponse().read().decode()
        report = json.loads(text)
    except (OSError, HTTPException, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        print(f"stillwatch: no daemon answers at {loaded.listen} ({cause})", file=sys.stderr)
        raise typer.Exit(1) from None
    if as_json:
        print(printable_json(text))
    else:
        say(*_lines(report, loaded.zone))


def _lines(report: dict[str, Any], zone: tzinfo) -> Iterator[str]:
    def when(text: str) -> str:
        return plant_time(parse_instant(text), zone)

    for alert in report["alerts"]:
        notice = alert["notice"]
        yield f"{notice['severity'].upper()}{' (shelved)' * alert['shelved']}: {notice['summary']}"
        yield f"  {notice['advice']}"
        yield f"  id {notice['alert_id'][:8]}"
    if not report["alerts"]:
        yield "No alert is firing."
    for change in (it for group in report["groups"] for it in group["standing"]):
        yield f"Standing change {change['id'][:8]}: {change['summary']}"
    for shelf in report["shelves"]:
        what = ", ".join(filter(None, (shelf["unit"], shelf["sensor"], shelf["kind"]))) or "all"
        yield f"Shelved until {when(shelf['until'])}: {what} (by {shelf['who']}) {shelf['why']}"
    for group in report["groups"]:
        for unit in group["units"]:
            done = f" {unit['progress']:.0%}" if unit["state"] == "learning" else ""
            latest = f", latest reading {when(unit['clock'])}" if unit["clock"] else ""
            yield ""
            yield f"{unit['label']} ({group['name']}): {unit['state']}{done}{latest}"
            yield from (f"  {line}" for line in _unit_lines(unit))
        if group.get("problem"):
            yield f"{group['name']}: {group['problem']}"
    broker = report["broker"]
    state = "subscribed" if broker["subscribed"] else "connecting"
    yield ""
    yield broker["detail"] or f"Broker {broker['url']}: {state}."
    yield from report["source_problems"]
    if rejected := [f"{count:,} {why}" for why, count in report["rejected"].items() if count]:
        yield f"Rejected: {', '.join(rejected)}."
    for receiver in report["receivers"]:
        problem = f"; {receiver['problem']}" if receiver["problem"] else ""
        yield f"Receiver {receiver['name']}: {receiver['waiting']} waiting{problem}."
    for problem in filter(None, (report["store"]["problem"], report["config_problem"])):
        yield from problem.split("\n")


def _unit_lines(unit: dict[str, Any]) -> Iterator[str]:
    if scores := [f"{score:.2f} against {name}" for name, score in unit["scores"].items()]:
        yield f"Drift score (1 alerts): {', '.join(scores)}"
    for against in dict.fromkeys(it["against"] for it in unit["dissimilarities"]):
        figures = [it for it in unit["dissimilarities"] if it["against"] == against]
        spans = ", ".join(f"{it['pooled']:.3f} over {it['window']}" for it in figures)
        yield f"d_α against {against}: {spans}"
    watched = [it for it in unit["sensors"] if it["detectable"] is not None]
    if shifts := [f"{it['label']} {it['detectable']:.2g} {it['unit']}".strip() for it in watched]:
        yield f"Smallest detectable shift: {', '.join(shifts[:12])}{', …' * (len(shifts) > 12)}"
    if others := [it for it in unit["sensors"] if it["state"] != "watched" and watched]:
        yield "Not watched for drift: " + ", ".join(
            f"{it['label']} ({it['state']})" for it in others
        )
    yield from unit["blind"]
    for wear in unit["wear"]:
        if life := wear["life"]:
            low, middle, high = (duration_words(life[bound]) for bound in ("p05", "p50", "p95"))
            yield f"{wear['label']}: cleaning due in {middle} (90%: {low} to {high})"
        else:
            yield f"{wear['label']}: {wear['note']}"
