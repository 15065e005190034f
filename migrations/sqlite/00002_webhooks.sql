-- The same table as in ../mysql, where the reasons stand.

-- +goose Up
CREATE TABLE webhooks (
  seq        INTEGER PRIMARY KEY,
  event_id   TEXT    NOT NULL,
  body       BLOB    NOT NULL,
  queued_us  INTEGER NOT NULL,
  due_us     INTEGER,
  lease      INTEGER NOT NULL DEFAULT 0,
  attempts   INTEGER NOT NULL DEFAULT 0,
  last_error TEXT    NOT NULL DEFAULT ''
) STRICT;
CREATE INDEX webhooks_due ON webhooks (due_us);
