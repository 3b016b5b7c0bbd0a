"""Shows people what a survey found. Everything from the broker is printed as plain text."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import median

from rich.console import Console
from rich.table import Table

from stillwatch.model.formatting import counted, listed
from stillwatch.mqtt.discovery.grouping import GroupGuess
from stillwatch.mqtt.discovery.starter import SHAPES, pace
from stillwatch.mqtt.discovery.survey import Survey, TagSeries
from stillwatch.reports.console import plain

MOST_ROWS = 30
MOST_TAGS = 6
_ADVICE = {
    "in_future": "; if it is local time, give --timezone",
    "too_old": "; set the sender's clock",
}


def show_survey(console: Console, survey: Survey, seconds: float) -> None:
    topics: dict[str, list[TagSeries]] = defaultdict(list)
    for series in survey.series.values():
        topics[series.topic].append(series)
    console.print(
        f"Heard {counted(survey.messages, 'message')} in {counted(round(seconds), 'second')}, with "
        f"{counted(len(survey.series), 'tag')} on {counted(len(topics), 'topic')}."
    )
    rows = [_topic_row(topic, topics[topic]) for topic in sorted(topics)]
    _table(console, ("Topic", "Shape", "Every", "Tags and their latest values"), rows)
    rows = [
        (topic, f"{count:,}", f"{why}: {survey.details[topic, why]}{_ADVICE.get(why, '')}")
        for (topic, why), count in survey.unread.most_common()
    ]
    _table(console, ("Not read", "Times", "Why"), rows)
    if survey.left_out:
        console.print(f"{survey.left_out:,} values were past the limits; narrow it with --topic.")
    for problem in survey.problems():
        console.print(plain(problem.replace("set rebirth: true", "give --rebirth")))


def show_groups(console: Console, groups: list[GroupGuess]) -> None:
    rows = [
        (
            group.name,
            listed(list(group.units), MOST_TAGS),
            listed(group.roles["sensors"], MOST_TAGS),
            listed(group.roles["conditions"] + group.roles["states"], MOST_TAGS),
        )
        for group in groups
    ]
    _table(console, ("Group", "Units", "Sensors", "Conditions and states"), rows)


def _topic_row(topic: str, heard: list[TagSeries]) -> tuple[str, ...]:
    spacings = [series.spacing for series in heard if series.spacing]
    tags = {}
    for series in heard:
        flagged = f" ({series.bad} bad)" if series.bad else ""
        value = f"{series.example}{flagged}" if series.example else "(bad quality)"
        tags[series.name] = f"{series.name} {value}".strip()
    shapes = dict.fromkeys(SHAPES.get(series.format, series.format) for series in heard)
    every = pace(median(spacings)) if spacings else "–"
    return topic, ", ".join(shapes), every, listed(list(tags.values()), MOST_TAGS)


def _table(console: Console, heads: tuple[str, ...], rows: Sequence[tuple[str, ...]]) -> None:
    if not rows:
        return
    table = Table(box=None, pad_edge=False, header_style="bold")
    for head in heads:
        table.add_column(head, overflow="fold")
    for row in rows[:MOST_ROWS]:
        table.add_row(*map(plain, row))
    console.print()
    console.print(table)
    if len(rows) > MOST_ROWS:
        console.print(f"… and {len(rows) - MOST_ROWS:,} more")
