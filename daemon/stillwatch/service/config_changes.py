"""Records a config that comes into use, and what it sets aside or must learn."""

import logging

from stillwatch.config import Config
from stillwatch.store import inventory, journal, meta, retention
from stillwatch.store.unit_of_work import UnitOfWork
from stillwatch.text.config_changes import consequences

log = logging.getLogger(__name__)

MOST_LOGGED = 50


def record_config(config: Config, work: UnitOfWork) -> None:
    """Call it before the config is put to use. The dump holds no secret: pydantic masks them."""
    before, dumped = meta.get(work.db, "config", dict) or {}, config.model_dump(mode="json")
    if changed := {key: value for key, value in dumped.items() if before.get(key) != value}:
        kept = inventory.take(work.db)
        notes = consequences(kept, config)
        for note in notes[:MOST_LOGGED]:
            log.info("%s", note)
        if kept.retention and config.retention < kept.retention:
            work.add(retention.reprieve_all)
        work.add(journal.record, "config", {"changed": changed, "notes": notes})
        work.add(meta.put, "config", dumped)
