-- A row is an event that is not delivered yet. due_us is when any node may send it: a node leases
-- the row by moving that into the future and writing a token to lease. It is NULL once the event is given up.

-- +goose Up
CREATE TABLE IF NOT EXISTS webhooks (
  seq        BIGINT         NOT NULL AUTO_INCREMENT PRIMARY KEY,
  event_id   VARBINARY(96)  NOT NULL,
  body       BLOB           NOT NULL,
  queued_us  BIGINT         NOT NULL,
  due_us     BIGINT,
  lease      BIGINT         NOT NULL DEFAULT 0,
  attempts   INT            NOT NULL DEFAULT 0,
  last_error VARBINARY(255) NOT NULL DEFAULT '',
  KEY webhooks_due (due_us)
) ENGINE = InnoDB;
