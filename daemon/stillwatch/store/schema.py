"""The store's format. docs/storage.md says what must happen when it changes."""

APPLICATION_ID = 0x53745761  # "StWa"
FORMAT_VERSION = 1

TABLES = """
-- Small named values: the client id, births and metadata, shelves, counters.
CREATE TABLE meta (key TEXT PRIMARY KEY, value BLOB NOT NULL) WITHOUT ROWID;

-- Numbers for the names of units and tags, so that readings stay small.
CREATE TABLE names (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE);

-- Time is in Unix microseconds. A NULL value had bad quality. The first reading of a key wins.
CREATE TABLE readings (
    unit INTEGER NOT NULL, time INTEGER NOT NULL, tag INTEGER NOT NULL, value REAL,
    PRIMARY KEY (unit, time, tag)
) WITHOUT ROWID;

-- Each group's monitor, and in arrival order the readings that it has yet to include.
CREATE TABLE checkpoints (name TEXT PRIMARY KEY, state BLOB NOT NULL);
CREATE TABLE inputs (id INTEGER PRIMARY KEY, name TEXT NOT NULL, readings BLOB NOT NULL);
CREATE INDEX inputs_by_group ON inputs (name);

-- Pooled d_α over event time, for the status page.
CREATE TABLE dissimilarities (
    unit TEXT NOT NULL, time REAL NOT NULL, against TEXT NOT NULL, span TEXT NOT NULL,
    pooled REAL NOT NULL,
    PRIMARY KEY (unit, time, against, span)
) WITHOUT ROWID;

-- Alerts, deliveries, config changes and commands, as JSON, by the wall clock. Never pruned.
-- An entry with a key is written once, however often a restart derives it.
CREATE TABLE journal (
    id INTEGER PRIMARY KEY, time REAL NOT NULL, type TEXT NOT NULL, key TEXT UNIQUE,
    entry TEXT NOT NULL
);
CREATE INDEX journal_by_type ON journal (type);

-- The latest notice of each alert that is firing, and the latest that receivers were sent.
CREATE TABLE alerts (alert_id TEXT PRIMARY KEY, notice BLOB NOT NULL, sent BLOB) WITHOUT ROWID;

-- Notices that a receiver has yet to accept, oldest first.
CREATE TABLE outbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT, receiver TEXT NOT NULL, queued REAL NOT NULL,
    notice BLOB NOT NULL
);
CREATE INDEX outbox_by_receiver ON outbox (receiver);

-- Operator commands, left here for the daemon, which writes the reply.
CREATE TABLE requests (id INTEGER PRIMARY KEY AUTOINCREMENT, request BLOB NOT NULL, reply BLOB);
"""
