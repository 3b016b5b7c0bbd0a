"""Shows people what a survey found. Everything from the broker is printed as plain text."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import median

from rich.console import Console
from rich.table import Table
from rich.text import Text

from stillwatch.ingest.discovery.grouping import GroupGuess
from stillwatch.ingest.discovery.starter import SHAPES, pace
from stillwatch.ingest.discovery.survey import Series, Survey

MOST_ROWS = 30
MOST_TAGS = 6
_ADVICE = {
    "in_future": "; if it is local time, give --timezone",
    "too_old": "; set the sender's clock",
}


def show_survey(console: Console, survey: Survey, seconds: float) -> None:
    topics: dict[str, list[Series]] = defaultdict(list)
    for series in survey.series.values():
        topics[series.topic].append(series)
    console.print(
        f"Heard {_count(survey.messages, 'message')} in {_count(round(seconds), 'second')}, with "
        f"{_count(len(survey.series), 'tag')} on {_count(len(topics), 'topic')}."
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
        console.print(_text(problem.replace("set rebirth: true", "give --rebirth")))


def show_groups(console: Console, groups: list[GroupGuess]) -> None:
    rows = [
        (
            group.name,
            _some(list(group.units)),
            _some(group.roles["sensors"]),
            _some(group.roles["conditions"] + group.roles["states"]),
        )
        for group in groups
    ]
    _table(console, ("Group", "Units", "Sensors", "Conditions and states"), rows)


def _topic_row(topic: str, heard: list[Series]) -> tuple[str, ...]:
    spacings = [series.spacing for series in heard if series.spacing]
    tags = {}
    for series in heard:
        flagged = f" ({series.bad} bad)" if series.bad else ""
        value = f"{series.example}{flagged}" if series.example else "(bad quality)"
        tags[series.name] = f"{series.name} {value}".strip()
    shapes = dict.fromkeys(SHAPES.get(series.format, series.format) for series in heard)
    every = pace(median(spacings)) if spacings else "–"
    return topic, ", ".join(shapes), every, _some(list(tags.values()))


def _table(console: Console, heads: tuple[str, ...], rows: Sequence[tuple[str, ...]]) -> None:
    if not rows:
        return
    table = Table(box=None, pad_edge=False, header_style="bold")
    for head in heads:
        table.add_column(head, overflow="fold")
    for row in rows[:MOST_ROWS]:
        table.add_row(*map(_text, row))
    console.print()
    console.print(table)
    if len(rows) > MOST_ROWS:
        console.print(f"… and {len(rows) - MOST_ROWS:,} more")


def _some(items: list[str]) -> str:
    more = len(items) - MOST_TAGS
    return ", ".join(items[:MOST_TAGS]) + (f" and {more:,} more" if more > 0 else "")


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _text(outside: str) -> Text:
    return Text("".join(each if each.isprintable() else ascii(each)[1:-1] for each in outside))
