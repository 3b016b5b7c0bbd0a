"""What survives a change of settings: everything whose names are still there."""

from typing import Any

import numpy as np

from stillwatch_engine.drift.layout import layout_of
from stillwatch_engine.drift.open_findings import OpenFinding
from stillwatch_engine.drift.reference import Reference, Stretches
from stillwatch_engine.settings import Settings

Array = np.ndarray[Any, Any]


def channel_names(settings: Settings) -> list[tuple[bool, str]]:
    """A tag keeps its readings as a sensor or as a condition. An indicator is its formula."""
    tags = [(False, tag) for tag in settings.sensors + settings.conditions]
    return tags + [(True, indicator.expression) for indicator in settings.indicators]


def series_names(settings: Settings) -> list[tuple[object, ...]]:
    layout, units, channels = layout_of(settings), settings.units, channel_names(settings)
    residual = np.full(layout.series, -1)
    residual[layout.own] = residual[layout.between] = np.arange(layout.own.shape[1])[:, None]
    return [
        (
            int(kind),
            units[one // layout.channels],
            units[other // layout.channels],
            channels[one % layout.channels],
        )
        for kind, one, other in zip(residual, *layout.needs, strict=True)
    ]


def copy_matching(old: Array, new: Array, *names: tuple[Any, Any] | None) -> None:
    """Copy between arrays whose axes have (old, new) names; None is an axis that is unchanged."""
    source, target = [], []
    for axis, size in enumerate(old.shape):
        before, after = (names[axis] if axis < len(names) else None) or (range(size), range(size))
        places = {name: place for place, name in enumerate(before)}
        target.append([place for place, name in enumerate(after) if name in places])
        source.append([places[name] for name in after if name in places])
    new[np.ix_(*target)] = old[np.ix_(*source)]


def carry_reference(reference: Reference, old: Settings, new: Settings) -> Reference:
    def carry(stretches: Stretches) -> Stretches:
        carried = Stretches.create(len(new.sensors))
        for name, array in vars(carried).items():
            copy_matching(getattr(stretches, name), array, (old.sensors, new.sensors))
        return carried

    values = np.full((len(reference.index), len(channel_names(new))), np.nan, np.float32)
    copy_matching(reference.values, values, None, (channel_names(old), channel_names(new)))
    undo = [carry(stretches) for stretches in reference.undo]
    return Reference(
        carry(reference.stretches), reference.index.copy(), values, reference.size, undo
    )


def consequences(old: Settings, new: Settings, learned: list[str]) -> list[str]:
    """In plain words, for the units that had ``learned``."""
    notes = [f"{unit} is new and must learn." for unit in new.units if unit not in old.units]
    if kept := ", ".join(unit for unit in learned if unit in new.units):
        notes += [
            f"Sensor {sensor} is new and must be learned on {kept}; the others stay watched."
            for sensor in new.sensors
            if sensor not in old.sensors
        ]
        notes += [
            f"Condition {name} is not in the reference of {kept}, and explains nothing until you "
            "rebaseline."
            for name in new.conditions
            if name not in old.sensors + old.conditions
        ]
        if new.learn != old.learn:
            notes.append(f"{kept}: the reference is kept; the new length applies to a rebaseline.")
    return notes


def survives(finding: OpenFinding, tag: str, settings: Settings) -> bool:
    tags = settings.conditions if finding.kind == "operating_point" else settings.sensors
    return tag in tags and finding.unit in (None, *settings.units)
