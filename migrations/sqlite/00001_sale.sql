-- The same tables as in ../mysql, where the reasons stand.

-- +goose Up
CREATE TABLE deployment (
  one            INTEGER NOT NULL PRIMARY KEY CHECK (one = 1),
  id             TEXT    NOT NULL,
  partitions     INTEGER NOT NULL,
  epoch          INTEGER NOT NULL,
  beat           INTEGER NOT NULL,
  redis_identity TEXT    NOT NULL
) STRICT;

CREATE TABLE skus (
  id                  TEXT    NOT NULL PRIMARY KEY,
  name                TEXT    NOT NULL,
  image_url           TEXT,
  price_minor         INTEGER NOT NULL,
  compare_at_minor    INTEGER,
  currency            TEXT    NOT NULL,
  total               INTEGER NOT NULL,
  taken               INTEGER NOT NULL,
  per_buyer_limit     INTEGER,
  hold_seconds        INTEGER,
  starts_us           INTEGER,
  ends_us             INTEGER,
  state               TEXT    NOT NULL CHECK (state IN ('ACTIVE', 'PAUSED', 'ARCHIVED')),
  description_version INTEGER NOT NULL,
  version             INTEGER NOT NULL,
  order_versions      INTEGER NOT NULL,
  listed_us           INTEGER NOT NULL,
  CONSTRAINT skus_never_oversold CHECK (taken BETWEEN 0 AND total)
) STRICT, WITHOUT ROWID;
CREATE INDEX skus_listed ON skus (listed_us);

CREATE TABLE descriptions (
  sku_id  TEXT    NOT NULL PRIMARY KEY,
  version INTEGER NOT NULL,
  body    TEXT    NOT NULL
) STRICT;

CREATE TABLE orders (
  created_us        INTEGER NOT NULL,
  id                TEXT    NOT NULL,
  buyer_id          TEXT    NOT NULL,
  sku_id            TEXT    NOT NULL,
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
  PRIMARY KEY (created_us, id)
) STRICT, WITHOUT ROWID;
CREATE UNIQUE INDEX orders_once ON orders (buyer_id, sku_id, idempotency_key);
CREATE INDEX orders_id ON orders (id);
CREATE INDEX orders_sku ON orders (sku_id);
CREATE INDEX orders_status ON orders (status);
CREATE INDEX orders_due ON orders (status, expires_us);
CREATE INDEX orders_updated ON orders (updated_us);

CREATE TABLE unwritable_orders (
  id       TEXT NOT NULL PRIMARY KEY,
  document BLOB NOT NULL,
  error    BLOB NOT NULL
) STRICT;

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
