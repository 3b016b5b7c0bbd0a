"""Reads history files into units."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from stillwatch.history.blocks import Block, read_blocks
from stillwatch.history.joining import Trace, join, logged_times
from stillwatch.history.matching import Matcher
from stillwatch.history.model import (
    DEFAULT_PERIOD,
    START,
    ConfiguredNames,
    History,
    ReadOptions,
    UnitHistory,
)
from stillwatch.history.patterns import UnitPattern, suggest_pattern
from stillwatch.history.sensors import Selection
from stillwatch.history.spacing import usual_period
from stillwatch.history.table import read_table
from stillwatch.history.timeline import Kind
from stillwatch.history.vocabulary import TAG_NAMES, key
from stillwatch.model.errors import UserError, suggest
from stillwatch.model.formatting import counted, quoted
from stillwatch.model.times import MICRO, duration_label, rfc3339

_Traces = dict[str, list[Trace]]  # by unit


@dataclass
class _File:
    path: Path
    stem: str
    blocks: list[Block]
    kind: Kind


@np.errstate(over="ignore")  # a file may hold 1e308
def read_history(
    paths: Sequence[Path | str],
    options: ReadOptions | None = None,
    layout: ConfiguredNames | None = None,
) -> History:
    """Raises UserError for a file that cannot be read, or that can be read in two ways."""
    options = options or ReadOptions()
    if not paths:
        raise UserError("give at least one history file")
    if options.period is not None and not 1e-6 <= options.period <= 366 * 86_400:
        raise UserError("--period must be more than 0 and at most a year")
    if layout and not options.timezone:
        options = replace(options, timezone=layout.timezone)
    selection = Selection(options, Matcher(layout) if layout else None)
    files, notes = [], []
    for path, stem in zip(map(Path, paths), _stems(paths), strict=True):
        table = read_table(path, options)
        if selection.channels(path.stem) and path.stem not in table.names:
            # A historian often writes a file for each tag, named for it.
            value = table.find("value")
            if value and not selection.channels(value) and not table.find(*TAG_NAMES):
                table.rename(value, path.stem)
        files.append(_File(path, stem, *read_blocks(table, selection)))
        notes += table.notes
    selection.check_names()
    for file in files:
        if not file.blocks and not (layout and any(other.blocks for other in files)):
            said = [note for note in notes if note.startswith(str(file.path)) and "Left" in note]
            raise UserError("\n".join([f"{file.path} has no sensor readings to use", *said]))

    period = options.period or _period(files)
    _space_untimed(files, period)
    if selection.matcher:
        traces = _by_layout(files, selection.matcher, selection.pattern, notes)
        tags = {name: list(each) for name, each in selection.matcher.layout.units.items()}
    else:
        traces = _by_file(files, selection.pattern, notes)
        shared = list(dict.fromkeys(trace.tag for each in traces.values() for trace in each))
        tags = dict.fromkeys(traces, shared)
    timed = all(file.kind == "dated" for file in files)
    units, summary, empty = [], [], []
    for name in tags:
        read = {trace.tag for trace in traces.get(name, ()) if not np.isnan(trace.values).all()}
        if not read:
            empty.append(name)
            continue
        unit, doubled = join(name, list(tags[name]), traces[name])
        units.append(unit)
        summary.append(_describe(unit, len(read), period, timed))
        notes += [doubled] if doubled else []
        if absent := [tag for tag in unit.tags if tag not in read]:
            notes.append(f"{name}: No readings of {quoted(absent)}.")
    notes += [f"No file has readings for {quoted(empty)}."] if empty else []
    if not units:
        raise UserError(
            "\n".join(["the files hold no readings to use", *list(dict.fromkeys(notes))[:10]])
        )
    if len(summary) > 10:
        summary[8:] = [f"Read {len(summary) - 8:,} more units."]
    return History(units, period, timed, summary + list(dict.fromkeys(notes)))


def _stems(paths: Sequence[Path | str]) -> list[str]:
    """The files' stems, told apart where need be by their folders, or else by numbers."""
    files = [Path(path).absolute() for path in paths]
    stems = [Path(f.stem).stem if f.suffix.lower() in (".gz", ".zip") else f.stem for f in files]
    folders = defaultdict(set)
    for stem, file in zip(stems, files, strict=True):
        folders[stem].add(file.parent.name)
    seen: Counter[str] = Counter()
    names = []
    for stem, file in zip(stems, files, strict=True):
        name = f"{file.parent.name}/{stem}" if len(folders[stem]) > 1 else stem
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return names


def _period(files: list[_File]) -> float:
    traces = [
        Trace(tag, block.times, values)
        for file in files
        if file.kind != "ordered"
        for block in file.blocks
        for tag, values in block.columns.items()
    ]
    return usual_period(logged_times(traces)) or DEFAULT_PERIOD


def _space_untimed(files: list[_File], period: float) -> None:
    """Gives files without times the spacing and the start of the others."""
    dated = [int(b.times.min()) for file in files if file.kind == "dated" for b in file.blocks]
    start = min(dated, default=START * MICRO)
    for file in files:
        if file.kind == "ordered":
            for at, block in enumerate(file.blocks):
                since = np.rint((block.times - START * MICRO) * (period / DEFAULT_PERIOD))
                if since.max() > 200 * 365 * 86_400 * MICRO:
                    raise UserError(
                        f"{file.path} would span over 200 years; give a shorter --period"
                    )
                file.blocks[at] = replace(block, times=start + since.astype(np.int64))


def _by_file(files: list[_File], pattern: UnitPattern | None, notes: list[str]) -> _Traces:
    traces: _Traces = defaultdict(list)
    units: dict[str, str] = {}
    spellings: dict[str, str] = {}
    for file in files:
        names = list(dict.fromkeys(tag for block in file.blocks for tag in block.columns))
        parts = {name: pattern.split(name) if pattern else ("", name) for name in names}
        if unsplit := [name for name in names if not parts[name]]:
            if unsplit == names:
                raise UserError(f"{file.path}: --unit-pattern fits none of {quoted(names)}")
            notes.append(f"{file.path}: Left out {quoted(unsplit)}, unlike --unit-pattern.")
        if not pattern and (found := suggest_pattern(names)):
            notes.append(
                f"{file.path}: The names look like those of {found[1]} parallel units. To compare"
                f" them as twins, give --unit-pattern {shlex.quote(found[0])}."
            )
        # Twins may spell a tag differently, but T and t within one file are two tags.
        alike = Counter(map(key, {part[1] for part in parts.values() if part}))
        for block in file.blocks:
            for name, values in block.columns.items():
                if part := parts[name]:
                    unit, tag = " ".join(filter(None, (block.unit, part[0]))), part[1]
                    unit = units.setdefault(unit.casefold(), unit) if unit else file.stem
                    tag = spellings.setdefault(key(tag), tag) if alike[key(tag)] == 1 else tag
                    traces[unit].append(Trace(tag, block.times, values))
    return traces


def _by_layout(
    files: list[_File], matcher: Matcher, pattern: UnitPattern | None, notes: list[str]
) -> _Traces:
    configured = list(matcher.layout.units)
    owners = [matcher.file_unit(file.path, file.stem) for file in files]
    named = {block.unit for file in files for block in file.blocks}
    alone = configured[0] if len(configured) == 1 and len(named) == 1 and not any(owners) else None
    if alone and named == {None}:
        _check_in_turn(files, matcher)
    traces: _Traces = defaultdict(list)
    sources: dict[tuple[str, str], _File] = {}
    for file, owner in zip(files, owners, strict=True):
        for block in file.blocks:
            for name, values in block.columns.items():
                part = pattern.split(name) if pattern and not matcher.own_targets(name) else None
                said, tag = part or (block.unit, name)
                unit = matcher.unit(said) if said else owner
                if part and not unit:
                    unit = matcher.unit(key(part[0]).rpartition(" ")[2])
                if alone and not unit and not part:
                    unit = alone
                    notes.append(f"{file.path}: Taken as {alone!r}, the config's only unit.")
                targets = matcher.targets(tag, unit, by_row=bool(said))
                if not targets and not unit:
                    notes.append(
                        f"{file.path}: Left out the readings of {said or file.stem!r}, which is no"
                        f" unit in the config ({suggest(said or file.stem, configured)})."
                    )
                elif not targets and not np.isnan(values).all():
                    notes.append(f"{file.path}: Left out {tag!r}, which {unit!r} does not have.")
                for target in targets:
                    other = sources.setdefault(target, file)
                    if other is not file and {other.kind, file.kind} != {"dated"}:
                        raise UserError(
                            f"{other.path} and {file.path} both hold {target[0]!r}, but without"
                            " dates they cannot be joined"
                        )
                    traces[target[0]].append(Trace(target[1], block.times, values))
    return traces


def _check_in_turn(files: list[_File], matcher: Matcher) -> None:
    """Files taken for the only unit must not be twins, with the same tags over the same time."""
    spans = sorted(
        (matcher.channel(tag) or tag, int(block.times.min()), int(block.times.max()), file.stem)
        for file in files
        for block in file.blocks
        for tag in block.columns
    )
    for (tag, start, end, stem), (same, later, until, other) in pairwise(spans):
        if (
            tag == same
            and stem != other
            and min(end, until) - later > 0.9 * (max(end, until) - start)
        ):
            raise UserError(
                f"{stem} and {other} both hold {tag!r} over the same time, but the config has one"
                " unit; give only that unit's files"
            )


def _describe(unit: UnitHistory, sensors: int, period: float, timed: bool) -> str:
    first, last = (rfc3339(int(time) // MICRO) for time in unit.times[[0, -1]])
    return (
        f"{unit.name}: Read {counted(len(unit.times), 'row')} of {counted(sensors, 'sensor')},"
        f" {duration_label(period)} apart{f', from {first} to {last}' if timed else ''}."
    )
