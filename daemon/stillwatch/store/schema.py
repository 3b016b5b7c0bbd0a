"""The store's format. docs/storage.md says what must happen when it changes.

Times are Unix seconds, except in the two tables of values, where they are microseconds. What is
learned goes by the unit's name, and not its group's, so it follows a unit from group to group.
"""

APPLICATION_ID = 0x53745761  # "StWa"
FORMAT_VERSION = 2

_READINGS = """
-- Numbers for the names of units and tags, so that the tables of values stay small.
CREATE TABLE IF NOT EXISTS names (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE);

-- A NULL value had bad quality. The first reading of a key wins.
CREATE TABLE IF NOT EXISTS readings (
    unit INTEGER NOT NULL, time INTEGER NOT NULL, tag INTEGER NOT NULL, value REAL,
    PRIMARY KEY (unit, time, tag)
) WITHOUT ROWID;

-- Readings that retention leaves alone until a time on the wall clock, which the daemon fills in.
CREATE TABLE IF NOT EXISTS reprieves (
    unit TEXT NOT NULL, first REAL NOT NULL, last REAL NOT NULL, until REAL
);

-- Pooled d_α over event time, for the status page.
CREATE TABLE IF NOT EXISTS dissimilarities (
    unit TEXT NOT NULL, time REAL NOT NULL, against TEXT NOT NULL, span TEXT NOT NULL,
    pooled REAL NOT NULL,
    PRIMARY KEY (unit, time, against, span)
) WITHOUT ROWID;
"""

_LEARNED = """
-- Every unit that has been watched: its last group, and how far its stretches and cleanings go.
CREATE TABLE IF NOT EXISTS units (
    unit TEXT PRIMARY KEY, group_name TEXT NOT NULL, analysed REAL NOT NULL
) WITHOUT ROWID;

-- Every tag that has been watched, whether it still is, and its latest value, however old.
CREATE TABLE IF NOT EXISTS tags (
    unit TEXT NOT NULL, tag TEXT NOT NULL, watched INTEGER NOT NULL,
    time REAL, value REAL, lasting INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (unit, tag)
) WITHOUT ROWID;

-- The time that is normal for each sensor, from the start of its first sample to that of its last.
CREATE TABLE IF NOT EXISTS stretches (
    unit TEXT NOT NULL, sensor TEXT NOT NULL, period REAL NOT NULL, replaced INTEGER NOT NULL,
    first REAL, last REAL, samples INTEGER NOT NULL, complete INTEGER NOT NULL,
    rebaseline INTEGER NOT NULL,
    PRIMARY KEY (unit, sensor, period, replaced)
) WITHOUT ROWID;

-- The later time that a reference holds, in spans. From admitted on it is still in quarantine.
-- Seen counts the samples that have left it. Fitted and restarted let a rebuild match the monitor.
CREATE TABLE IF NOT EXISTS grown (
    unit TEXT NOT NULL, period REAL NOT NULL, first REAL NOT NULL, last REAL NOT NULL,
    PRIMARY KEY (unit, period, first)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS growth (
    unit TEXT NOT NULL, period REAL NOT NULL, admitted REAL NOT NULL, seen INTEGER NOT NULL,
    fitted REAL NOT NULL, restarted REAL NOT NULL,
    PRIMARY KEY (unit, period)
) WITHOUT ROWID;

-- Times that are kept out of a reference or put into it, in order. A NULL sensor is every one.
-- The source is alert, standing, accepted, added, excluded or rebaseline.
CREATE TABLE IF NOT EXISTS marks (
    unit TEXT NOT NULL, sensor TEXT, period REAL NOT NULL, first REAL NOT NULL, last REAL NOT NULL,
    source TEXT NOT NULL, normal INTEGER NOT NULL, offset REAL NOT NULL, change TEXT NOT NULL
);
CREATE INDEX IF NOT EXISTS marks_by_unit ON marks (unit);

-- A row for each tag in each change that is not over. The columns are `facts.Change`'s.
CREATE TABLE IF NOT EXISTS changes (
    id TEXT NOT NULL, period REAL NOT NULL, place INTEGER NOT NULL, kind TEXT NOT NULL,
    of_unit INTEGER NOT NULL, state TEXT NOT NULL, confirmed INTEGER NOT NULL,
    twin_absent INTEGER NOT NULL, fired REAL NOT NULL, moved REAL NOT NULL, due REAL NOT NULL,
    settled REAL NOT NULL, back REAL, after_repair INTEGER NOT NULL,
    unit TEXT NOT NULL, tag TEXT NOT NULL, pattern TEXT NOT NULL, since REAL NOT NULL,
    observed REAL, expected REAL, size REAL, peak REAL, before REAL, offset REAL, bias REAL,
    against_twin INTEGER NOT NULL, given_others INTEGER NOT NULL, horizon INTEGER NOT NULL,
    episode INTEGER NOT NULL, stirred REAL NOT NULL
);
CREATE INDEX IF NOT EXISTS changes_by_unit ON changes (unit);

-- The samples in the stretches and the later time, twins' too. The period is in microseconds.
CREATE TABLE IF NOT EXISTS reference_samples (
    unit INTEGER NOT NULL, period INTEGER NOT NULL, time INTEGER NOT NULL, tag INTEGER NOT NULL,
    value REAL NOT NULL, held INTEGER NOT NULL,
    PRIMARY KEY (unit, period, time, tag)
) WITHOUT ROWID;

-- A wear indicator has a history for each formula that it has had on a unit.
CREATE TABLE IF NOT EXISTS indicators (
    id INTEGER PRIMARY KEY, unit TEXT NOT NULL, name TEXT NOT NULL, formula TEXT NOT NULL,
    UNIQUE (unit, name, formula)
);
CREATE TABLE IF NOT EXISTS wear_hours (
    indicator INTEGER NOT NULL, start REAL NOT NULL, running REAL NOT NULL,
    unrecorded REAL NOT NULL, level REAL NOT NULL, merged INTEGER NOT NULL,
    PRIMARY KEY (indicator, start)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS wear_conditions (
    indicator INTEGER NOT NULL, tag TEXT NOT NULL, start REAL NOT NULL, value REAL NOT NULL,
    PRIMARY KEY (indicator, tag, start)
) WITHOUT ROWID;

-- The source is detected, told or withdrawn. The one told last says when it was told.
CREATE TABLE IF NOT EXISTS cleanings (
    indicator INTEGER NOT NULL, source TEXT NOT NULL, time REAL NOT NULL, told_at REAL,
    UNIQUE (indicator, source, time)
);

CREATE TABLE IF NOT EXISTS pauses (unit TEXT NOT NULL, start REAL NOT NULL, end REAL);
"""

_ALERTS = """
-- Every alert, with its latest notice as JSON. Blamed is a JSON list of sensors. The reason
-- is why it resolved, unless the unit simply came back.
CREATE TABLE IF NOT EXISTS alerts (
    alert_id TEXT PRIMARY KEY, group_name TEXT NOT NULL, kind TEXT NOT NULL, unit TEXT,
    indicator TEXT, status TEXT NOT NULL, started REAL NOT NULL, time REAL NOT NULL,
    blamed TEXT NOT NULL, steps INTEGER NOT NULL, reason TEXT, notice TEXT NOT NULL
);
CREATE INDEX IF NOT EXISTS alerts_by_group ON alerts (group_name, kind, indicator, time);
CREATE INDEX IF NOT EXISTS alerts_by_status ON alerts (status, time);

-- Until is on the wall clock. A NULL matches everything.
CREATE TABLE IF NOT EXISTS shelves (
    until REAL NOT NULL, unit TEXT, sensor TEXT, kind TEXT, who TEXT NOT NULL, why TEXT NOT NULL
);

-- The receivers of the last config. The address is a hash.
CREATE TABLE IF NOT EXISTS receivers (
    name TEXT PRIMARY KEY, type TEXT NOT NULL, address TEXT NOT NULL
);

-- The last notice queued for a receiver, of each alert whose end it has yet to be told.
CREATE TABLE IF NOT EXISTS told (
    alert_id TEXT NOT NULL, receiver TEXT NOT NULL, notice TEXT NOT NULL,
    PRIMARY KEY (alert_id, receiver)
);

-- Notices that a receiver has yet to accept, oldest first.
CREATE TABLE IF NOT EXISTS outbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT, receiver TEXT NOT NULL, queued REAL NOT NULL,
    notice BLOB NOT NULL
);
CREATE INDEX IF NOT EXISTS outbox_by_receiver ON outbox (receiver);

-- Alerts, deliveries, config changes and commands, as JSON, by the wall clock. Never pruned.
-- An entry with a key is written once, however often a restart derives it.
CREATE TABLE IF NOT EXISTS journal (
    id INTEGER PRIMARY KEY, time REAL NOT NULL, type TEXT NOT NULL, key TEXT UNIQUE,
    entry TEXT NOT NULL
);
CREATE INDEX IF NOT EXISTS journal_by_type ON journal (type);

-- Small named values: the client id, the subscriptions, births and metadata, the last config.
CREATE TABLE IF NOT EXISTS meta (key TEXT PRIMARY KEY, value BLOB NOT NULL) WITHOUT ROWID;
"""

_CACHE = """
-- Each group's monitor, in parts, and in arrival order the readings that it has yet to include.
-- Both can be emptied while the daemon is stopped.
CREATE TABLE IF NOT EXISTS cache (
    group_name TEXT NOT NULL, part INTEGER NOT NULL, engine TEXT NOT NULL, state BLOB NOT NULL,
    PRIMARY KEY (group_name, part)
);
CREATE TABLE IF NOT EXISTS cache_inputs (
    id INTEGER PRIMARY KEY, group_name TEXT NOT NULL, readings BLOB NOT NULL
);
CREATE INDEX IF NOT EXISTS cache_inputs_by_group ON cache_inputs (group_name);
"""

STATEMENTS = [
    *(_READINGS + _LEARNED + _ALERTS + _CACHE).split(";\n"),
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
]
