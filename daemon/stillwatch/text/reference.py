"""What a reference holds, and where it leaves a unit blind."""

from collections.abc import Iterator, Sequence
from datetime import tzinfo

from stillwatch.config import Config
from stillwatch.model.formatting import listed
from stillwatch.model.times import duration_words, plant_time
from stillwatch_engine.drift import ReferenceView
from stillwatch_engine.facts import Growth, Mark, Stretch

_MARKS = {
    "alert": "left out, in alert",
    "standing": "learned around a standing change",
    "accepted": "accepted as normal",
    "added": "added by an operator",
    "excluded": "excluded by an operator",
    "rebaseline": "left out by a rebaseline",
}


def holdings(
    config: Config, unit: str, stretches: Sequence[Stretch], growth: Growth, marks: Sequence[Mark]
) -> Iterator[str]:
    """The lines of ``stillwatch reference``."""
    settings = config.settings(config.group_of[unit])
    own = [it for it in stretches if it.unit == unit and not it.replaced and it.span]
    rows: dict[tuple[int, int, str], list[str]] = {}
    for it in own:
        what = (
            "first stretch"
            if it.complete
            else f"still learning, {min(it.samples / settings.learn, 1):.0%}"
        )
        rows.setdefault((*(it.span or (0, 0)), what), []).append(it.sensor)
    learned = min((it.span[1] for it in own if it.span and it.complete), default=None)
    for first, last in growth.pages if settings.growing and learned is not None else ():
        start = max(first, (learned or 0) + 1)
        rows[start, min(last, growth.admitted - 1), "learned since"] = []
    for mark in marks:
        if mark.unit == unit and not (mark.source == "rebaseline" and mark.normal):
            what = _MARKS[mark.source] + f" {mark.change[:8]}" * (
                mark.source in ("alert", "standing", "accepted")
            )
            rows.setdefault((mark.first, mark.last, what), []).extend(filter(None, [mark.sensor]))

    yield (
        f"{config.unit_label(unit)} has a {'growing' if settings.growing else 'fixed'} reference."
        + " It holds nothing yet." * (not own)
    )
    for (first, last, what), sensors in sorted(rows.items()):
        if first <= last:
            span = _span(first * settings.period, (last + 1) * settings.period, config.zone)
            some = f": {listed(sensors)}" if 0 < len({*sensors}) < len(settings.sensors) else ""
            yield f"  {span}  {what}{some}"
    if settings.growing and learned is not None:
        since = plant_time(max(growth.admitted, learned + 1) * settings.period, config.zone)
        yield f"Running time since {since} joins after its quarantine, with a later refit."


def blind_spots(config: Config, group: str, view: ReferenceView) -> list[str]:
    """Sentences on what would go unseen."""
    tag = config.groups[group].tag
    kinds = {
        "Blind on {}: only a move of nearly the whole range would alert, as "
        "the reference holds outages or wide swings.": [it for it in view.sensors if it.blind],
        "The first stretch holds upsets of {}, which were set aside.": [
            it for it in view.sensors if it.upsets
        ],
        "The reference has not seen the present {}, so the limits are wider for now.": [
            it for it in view.conditions if it.unfamiliar
        ],
    }
    return [
        sentence.format(listed(tag(it.name).label or it.name for it in found))
        for sentence, found in kinds.items()
        if found
    ]


def _span(start: float, end: float, zone: tzinfo) -> str:
    return f"{plant_time(start, zone)} to {plant_time(end, zone)} ({duration_words(end - start)})"
