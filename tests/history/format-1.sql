-- A history.db of format 1. It never changes: every later release must open it.
PRAGMA application_id = 1634165109;
PRAGMA user_version = 1;
CREATE TABLE requests (
    key TEXT PRIMARY KEY,
    session TEXT NOT NULL,
    copied INTEGER NOT NULL,
    at REAL NOT NULL,
    model TEXT NOT NULL,
    input INTEGER NOT NULL,
    cache_read INTEGER NOT NULL,
    cache_write INTEGER NOT NULL,
    cache_write_long INTEGER NOT NULL,
    output INTEGER NOT NULL,
    reasoning INTEGER NOT NULL
);
CREATE INDEX requests_by_session ON requests (session);
CREATE TABLE sessions (id TEXT PRIMARY KEY, parent TEXT, project TEXT, title TEXT);
CREATE INDEX sessions_by_parent ON sessions (parent) WHERE parent IS NOT NULL;
CREATE TABLE sources (
    session TEXT NOT NULL,
    path BLOB NOT NULL,
    stamp TEXT NOT NULL,
    release TEXT NOT NULL,
    cursor BLOB,
    PRIMARY KEY (session, path)
);
CREATE TABLE prices (model TEXT PRIMARY KEY, source TEXT NOT NULL, periods BLOB NOT NULL);
INSERT INTO requests VALUES ('claude:msg_1', 'claude:aaaa', 0, 1790000000.5, 'claude-sonnet-4-6', 5, 20000, 3000, 1000, 100, 0);
INSERT INTO sessions VALUES ('claude:aaaa', NULL, '/repo', 'Fix the cart');
INSERT INTO prices VALUES ('claude-sonnet-4-6', '', '');
