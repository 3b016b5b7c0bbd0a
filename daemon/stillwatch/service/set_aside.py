"""``forget`` and ``rename``, which act on what has left the config. They need no monitor."""

from msgspec.structs import replace

from stillwatch.config import Config
from stillwatch.model.commands import Reply, Request
from stillwatch.model.errors import UserError, suggest
from stillwatch.service.alerts import Alerts
from stillwatch.store import inventory, requests, retention, set_aside, units
from stillwatch.store.database import own
from stillwatch.store.inventory import Inventory, SetAside
from stillwatch.store.unit_of_work import UnitOfWork
from stillwatch.text.config_changes import describe
from stillwatch_engine.sampling.expression import renamed


def forget(request: Request, config: Config, work: UnitOfWork) -> list[str]:
    if request.name is None:
        work.add(retention.end_reprieves)
        return ["Readings that are older than retention will now be deleted."]
    kept = inventory.take(work.db)
    items = _named(request, kept, config)
    for item in items:
        work.add(set_aside.forget, item)
    return [f"Deleted {what}." for what in describe(items, kept)]


def rename(request: Request, config: Config, work: UnitOfWork, alerts: Alerts) -> list[str]:
    """Leaves the groups that it changes without a cache."""
    kept, old, new = inventory.take(work.db), request.name, request.new_name or ""
    if new not in (names := _names_in(config)):
        raise UserError(f"{new!r} is not in the config that is in use; {suggest(new, names)}")
    if new in config.groups and new not in config.group_of:
        raise UserError("a group needs no rename: what its units have learned goes with them")
    items = [it for it in _named(request, kept, config) if _can_become(it, request, config)]
    if not items:
        raise UserError(f"{old!r} and {new!r} are not the same kind of thing in one group")
    if any(set_aside.clashes(work.db, item, new) for item in items):
        raise UserError(
            f"{old!r} and {new!r} have read different values at the same time, so they are not one "
            "thing under two names; nothing was done"
        )
    if not (items := [it for it in items if _keeps_its_meaning(it, items, new, config)]):
        raise UserError(
            f"{new!r} has another value than {old!r} had, so that history would mean something "
            "else. If a tag in it was renamed too, rename the tag first"
        )
    # An indicator is found by its old formula, which the renaming of a tag rewrites.
    for item in sorted(items, key=lambda it: it.kind != "indicator"):
        work.add(set_aside.rename, item, new)
    for group in groups_of(new, config):
        work.add(units.drop_cache, group)
    key = "unit" if items[0].kind == "unit" else "sensor"
    moved = [replace(it, **{key: new}) for it in alerts.shelves if getattr(it, key) == old]
    whole = key == "unit" or request.target is None
    alerts.shelve([it for it in alerts.shelves if getattr(it, key) != old or not whole] + moved)
    return [f"{new} has taken over {what}." for what in describe(items, kept)]


def without_daemon(request: Request, config: Config) -> Reply:
    """Either command, done at once and by the config that the operator has in mind."""
    with own(config.state_dir) as db:
        work, kept = UnitOfWork(db, config.state_dir), inventory.take(db)
        # A monitor that was cached under an earlier config still holds what is now set aside.
        for group in {kept.units[it.unit].group for it in inventory.set_aside(kept, config)}:
            work.add(units.drop_cache, group or "")
        if request.command == "forget":
            reply = Reply(True, forget(request, config, work))
        else:
            reply = Reply(True, rename(request, config, work, Alerts(config, work)))
        work.add(requests.answer, None, request, reply)
        work.require()
    return reply


def groups_of(name: str | None, config: Config) -> list[str]:
    """Those that have a unit, a tag or an indicator of this name."""
    return [key for key, it in config.groups.items() if name in (*it.units, *it.channels, *it.wear)]


def _named(request: Request, kept: Inventory, config: Config) -> list[SetAside]:
    name, aside = request.name or "", inventory.set_aside(kept, config)
    if request.target:
        chosen = config.units_of(request.target)
        aside = [it for it in aside if it.unit in chosen]
    groups = {it: kept.units[it.unit].group for it in aside if it.kind == "unit"}
    groups = {it: group for it, group in groups.items() if group not in config.groups}
    if items := [it for it in aside if name in (it.name, groups.get(it))]:
        return items
    if name in _names_in(config):
        raise UserError(f"{name!r} is in the config that is in use; take it out, and reload first")
    known = [*(it.name for it in aside), *filter(None, groups.values())]
    raise UserError(f"nothing is set aside under the name {name!r}; {suggest(name, known)}")


def _can_become(item: SetAside, request: Request, config: Config) -> bool:
    if item.kind == "unit":
        return item.name == request.name and request.new_name in config.group_of
    group = config.groups[config.group_of[item.unit]]
    return request.new_name in (group.channels if item.kind == "tag" else group.wear)


def _keeps_its_meaning(item: SetAside, items: list[SetAside], new: str, config: Config) -> bool:
    if item.formula is None:
        return True
    with_its_tag = SetAside("tag", item.unit, item.name) in items
    formula = renamed(item.formula, item.name, new) if with_its_tag else item.formula
    return formula == config.groups[config.group_of[item.unit]].wear[new].formula(new)


def _names_in(config: Config) -> list[str]:
    each = ((name, *it.units, *it.channels, *it.wear) for name, it in config.groups.items())
    return [name for names in each for name in names]
