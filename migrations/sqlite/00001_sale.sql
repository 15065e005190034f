-- The same tables as in ../mysql, where the reasons stand.

-- +goose Up
CREATE TABLE deployment (
  one            INTEGER NOT NULL PRIMARY KEY CHECK (one = 1),
  id             TEXT    NOT NULL,
  partitions     INTEGER NOT NULL,
  secret         TEXT    NOT NULL,
  epoch          INTEGER NOT NULL,
  beat           INTEGER NOT NULL,
  redis_identity TEXT    NOT NULL
) STRICT;

CREATE TABLE campaigns (
  id                TEXT    NOT NULL PRIMARY KEY,
  name              TEXT    NOT NULL,
  per_buyer_limit   INTEGER,
  paused            INTEGER NOT NULL,
  required_scope    TEXT,
  room_opens_us     INTEGER,
  admit_per_second  INTEGER NOT NULL,
  admission_seconds INTEGER NOT NULL,
  version           INTEGER NOT NULL,
  listed_us         INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE skus (
  id                  TEXT    NOT NULL PRIMARY KEY,
  name                TEXT    NOT NULL,
  image_url           TEXT,
  price_minor         INTEGER NOT NULL,
  compare_at_minor    INTEGER,
  currency            TEXT    NOT NULL,
  total               INTEGER NOT NULL,
  per_buyer_limit     INTEGER DEFAULT 1,
  hold_seconds        INTEGER,
  starts_us           INTEGER,
  ends_us             INTEGER,
  state               TEXT    NOT NULL DEFAULT 'ACTIVE' CHECK (state IN ('ACTIVE', 'PAUSED', 'ARCHIVED')),
  campaign_id         TEXT,
  taken               INTEGER NOT NULL DEFAULT 0,
  description_version INTEGER NOT NULL DEFAULT 0,
  version             INTEGER NOT NULL DEFAULT 1,
  order_versions      INTEGER NOT NULL DEFAULT 0,
  seal                INTEGER NOT NULL DEFAULT 1,
  sealed_id           TEXT,
  sealed_campaign_id  TEXT,
  listed_us           INTEGER NOT NULL DEFAULT 0,
  edited_at           TEXT    DEFAULT CURRENT_TIMESTAMP,
  CONSTRAINT skus_never_oversold CHECK (taken BETWEEN 0 AND total),
  CONSTRAINT skus_counters_are_not_for_editing CHECK (seal = taken + version + order_versions + description_version),
  CONSTRAINT skus_campaign_is_not_for_editing CHECK (campaign_id IS sealed_campaign_id),
  CONSTRAINT skus_are_archived_not_removed CHECK (id = sealed_id),
  CONSTRAINT skus_named CHECK (OCTET_LENGTH(id) BETWEEN 1 AND 64 AND id = TRIM(id) AND TRIM(name) <> '' AND LENGTH(name) <= 255),
  CONSTRAINT skus_prices_in_range CHECK (price_minor BETWEEN 0 AND 999999999999 AND COALESCE(compare_at_minor, 0) BETWEEN 0 AND 999999999999),
  CONSTRAINT skus_currency_code CHECK (currency GLOB '[A-Z][A-Z][A-Z]'),
  CONSTRAINT skus_limits_above_zero CHECK (COALESCE(per_buyer_limit, 1) > 0 AND COALESCE(hold_seconds, 1) > 0),
  CONSTRAINT skus_counts_in_range CHECK (MAX(total, COALESCE(per_buyer_limit, 0), COALESCE(hold_seconds, 0)) <= 2147483647),
  CONSTRAINT skus_start_before_end CHECK (starts_us < ends_us)
) STRICT, WITHOUT ROWID;
CREATE INDEX skus_listed ON skus (listed_us);
CREATE INDEX skus_edited ON skus (edited_at) WHERE edited_at IS NOT NULL;

-- Each of our own writes raises the version.
-- +goose StatementBegin
CREATE TRIGGER skus_stamp_edit AFTER UPDATE ON skus WHEN NEW.version = OLD.version AND NEW.edited_at IS NULL
BEGIN
  UPDATE skus SET edited_at = CURRENT_TIMESTAMP WHERE id = NEW.id;
END;
-- +goose StatementEnd

-- A foreign key would not do: SQLite enforces one only for connections that ask.
-- +goose StatementBegin
CREATE TRIGGER orders_keep_their_sku BEFORE DELETE ON skus WHEN OLD.order_versions > 0
BEGIN
  SELECT RAISE(ABORT, 'orders_keep_their_sku');
END;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE TRIGGER skus_are_not_deleted BEFORE DELETE ON skus WHEN OLD.sealed_id IS NOT NULL
BEGIN
  SELECT RAISE(ABORT, 'skus_are_archived_not_removed');
END;
-- +goose StatementEnd

-- REPLACE deletes a row without firing the triggers above, and would set its counters back.
-- +goose StatementBegin
CREATE TRIGGER skus_are_not_replaced BEFORE INSERT ON skus WHEN NEW.sealed_id IS NULL AND EXISTS (SELECT 1 FROM skus WHERE id = NEW.id)
BEGIN
  SELECT RAISE(ABORT, 'skus_are_archived_not_removed: change a SKU with UPDATE');
END;
-- +goose StatementEnd

CREATE TABLE descriptions (
  sku_id    TEXT    NOT NULL PRIMARY KEY,
  body      TEXT    NOT NULL,
  version   INTEGER NOT NULL DEFAULT 1,
  edited_at TEXT    DEFAULT CURRENT_TIMESTAMP,
  CONSTRAINT descriptions_within_a_megabyte CHECK (OCTET_LENGTH(body) <= 1048576)
) STRICT;
CREATE INDEX descriptions_edited ON descriptions (edited_at) WHERE edited_at IS NOT NULL;

-- +goose StatementBegin
CREATE TRIGGER descriptions_stamp_edit AFTER UPDATE ON descriptions WHEN NEW.version = OLD.version AND NEW.edited_at IS NULL
BEGIN
  UPDATE descriptions SET edited_at = CURRENT_TIMESTAMP WHERE sku_id = NEW.sku_id;
END;
-- +goose StatementEnd

CREATE TABLE orders (
  created_us        INTEGER NOT NULL,
  id                TEXT    NOT NULL,
  buyer_id          TEXT    NOT NULL,
  sku_id            TEXT    NOT NULL,
  campaign_id       TEXT,
  idempotency_key   TEXT    NOT NULL,
  quantity          INTEGER NOT NULL,
  unit_price_minor  INTEGER,
  currency          TEXT,
  failure           TEXT,
  expires_us        INTEGER,
  status            TEXT    NOT NULL,
  restocked         INTEGER NOT NULL,
  version           INTEGER NOT NULL,
  sku_version       INTEGER NOT NULL,
  updated_us        INTEGER NOT NULL,
  paid_us           INTEGER,
  payment_reference TEXT,
  age_digits        INTEGER AS (LENGTH(updated_us - created_us)) STORED,
  PRIMARY KEY (created_us, id)
) STRICT, WITHOUT ROWID;
CREATE UNIQUE INDEX orders_once ON orders (buyer_id, sku_id, idempotency_key);
CREATE INDEX orders_id ON orders (id);
CREATE INDEX orders_sku ON orders (sku_id);
CREATE INDEX orders_status ON orders (status);
CREATE INDEX orders_due ON orders (status, expires_us);
CREATE INDEX orders_campaign ON orders (campaign_id);
CREATE INDEX orders_updated ON orders (age_digits, updated_us);

CREATE TABLE unwritable_orders (
  id       TEXT NOT NULL PRIMARY KEY,
  sku_id   TEXT,
  document BLOB NOT NULL,
  error    BLOB NOT NULL
) STRICT;
CREATE INDEX unwritable_sku ON unwritable_orders (sku_id);

CREATE TABLE rejected_payments (
  order_id   TEXT    NOT NULL,
  reference  TEXT    NOT NULL,
  created_us INTEGER NOT NULL,
  PRIMARY KEY (order_id, reference)
) STRICT, WITHOUT ROWID;

CREATE TABLE outbox (
  due_us  INTEGER NOT NULL,
  nonce   INTEGER NOT NULL,
  changed BLOB    NOT NULL,
  PRIMARY KEY (due_us, nonce)
) STRICT;

CREATE TABLE views (
  sku_id TEXT    NOT NULL PRIMARY KEY,
  total  INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE view_batches (
  id         TEXT    NOT NULL PRIMARY KEY,
  created_us INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
CREATE INDEX view_batches_created ON view_batches (created_us);
