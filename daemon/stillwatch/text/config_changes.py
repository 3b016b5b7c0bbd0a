"""What a config sets aside or must learn, in the words of ``check``, the log and the journal."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from stillwatch.config import Config
from stillwatch.model.formatting import listed
from stillwatch.model.times import duration_label, duration_words
from stillwatch.store.inventory import Inventory, Kept, SetAside, set_aside
from stillwatch.store.retention import REPRIEVE


def consequences(kept: Inventory, config: Config) -> list[str]:
    aside = set_aside(kept, config)
    notes = [f"Set aside, as this config leaves it out: {what}." for what in describe(aside, kept)]
    if aside:
        notes.append(
            "What is set aside comes back with its name. To carry it over to a new name: "
            "stillwatch rename OLD NEW. To delete it: stillwatch forget NAME."
        )
    notes += _by_units(
        (sentence, unit)
        for unit in config.group_of
        for sentence in _to_learn(kept.units.get(unit), config, config.group_of[unit])
    )
    if kept.retention and config.retention < kept.retention:
        notes.append(
            f"retention falls from {duration_label(kept.retention)} to "
            f"{duration_label(config.retention)}. The readings stored so far are kept for another "
            f"{duration_words(REPRIEVE)}, and then those older than that are deleted."
        )
    return notes


def describe(items: Iterable[SetAside], kept: Inventory) -> list[str]:
    """A phrase for each thing, which names all the units that have it."""
    return _by_units((_what(item, kept.units[item.unit]), item.unit) for item in items)


def _what(item: SetAside, kept: Kept) -> str:
    if item.formula is not None:
        history = duration_words(kept.wear[item.name, item.formula])
        formula = item.formula.replace("`", "")
        return f"{history} of wear history of {item.name} (as {formula}) on \0"
    if item.kind == "tag":
        learned = any(sensor == item.name for sensor, _ in kept.learned)
        return f"the {'reference and the ' * learned}readings of {item.name} on \0"
    parts = ["reference"] * bool(kept.learned) + ["wear history"] * bool(kept.wear) + ["readings"]
    return f"the {listed(parts)} of \0" + (f" (last in {kept.group})" if kept.group else "")


def _to_learn(kept: Kept | None, config: Config, name: str) -> Iterator[str]:
    group, period = config.groups[name], config.tuned(name, "period")
    if kept is None:
        yield "To be learned: \0, of which the store has nothing yet."
        return
    learned = {sensor for sensor, its_period in kept.learned if its_period == period}
    if not learned and (others := sorted({it for _, it in kept.learned} - {period})):
        yield (
            f"To be relearned: \0, at the period {duration_label(period)}. The reference at "
            f"{listed(map(duration_label, others))} is set aside, and the wear history goes on."
        )
    elif kept.learned:
        if new := [it for it in group.sensors if it not in learned and it not in kept.learning]:
            yield f"To be learned: {listed(new)} on \0. d_α takes a new sensor in at a rebaseline."
        if new := [it for it in group.conditions if it not in kept.watched]:
            yield f"Not in the reference of \0, and so of no use until it is: {listed(new)}."
    if new := [it for it, wear in group.wear.items() if (it, wear.formula(it)) not in kept.wear]:
        yield f"No wear history yet: {listed(new)} on \0. It starts from the stored readings."


def _by_units(sentences: Iterable[tuple[str, str]]) -> list[str]:
    """Says each sentence once, with its units in place of the NUL, which no name can hold."""
    units: dict[str, list[str]] = defaultdict(list)
    for sentence, unit in sentences:
        units[sentence].append(unit)
    return [sentence.replace("\0", listed(names)) for sentence, names in units.items()]
