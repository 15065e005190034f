-- Ids and keys are VARBINARY, because every text collation that MySQL and MariaDB share
-- ignores a trailing space. Columns that end in _us are microseconds since 1970.
-- MySQL cannot roll back a CREATE, so each one is safe to run again after a crash.

-- +goose Up
CREATE TABLE IF NOT EXISTS deployment (
  one            TINYINT       NOT NULL PRIMARY KEY CHECK (one = 1),
  id             VARBINARY(32) NOT NULL,
  partitions     INT           NOT NULL,
  epoch          BIGINT        NOT NULL,
  beat           BIGINT        NOT NULL,
  redis_identity VARBINARY(64) NOT NULL
) ENGINE = InnoDB;

CREATE TABLE IF NOT EXISTS skus (
  id                  VARBINARY(64) NOT NULL PRIMARY KEY,
  name                VARCHAR(255)  NOT NULL,
  image_url           VARCHAR(2048),
  price_minor         BIGINT        NOT NULL,
  compare_at_minor    BIGINT,
  currency            CHAR(3)       NOT NULL,
  total               INT           NOT NULL,
  taken               INT           NOT NULL,
  per_buyer_limit     INT,
  hold_seconds        INT,
  starts_us           BIGINT,
  ends_us             BIGINT,
  state               ENUM('ACTIVE', 'PAUSED', 'ARCHIVED') NOT NULL,
  description_version BIGINT        NOT NULL,
  version             BIGINT        NOT NULL,
  order_versions      BIGINT        NOT NULL,
  listed_us           BIGINT        NOT NULL,
  KEY skus_listed (listed_us),
  CONSTRAINT skus_never_oversold CHECK (taken BETWEEN 0 AND total)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4;

CREATE TABLE IF NOT EXISTS descriptions (
  sku_id  VARBINARY(64) NOT NULL PRIMARY KEY,
  version BIGINT        NOT NULL,
  body    MEDIUMTEXT    NOT NULL
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4;

-- The primary key makes inserts append, and ends every other index in the order of the `orders` list.
CREATE TABLE IF NOT EXISTS orders (
  created_us        BIGINT         NOT NULL,
  id                VARBINARY(24)  NOT NULL,
  buyer_id          VARBINARY(255) NOT NULL,
  sku_id            VARBINARY(64)  NOT NULL,
  idempotency_key   VARBINARY(128) NOT NULL,
  quantity          INT            NOT NULL,
  unit_price_minor  BIGINT,
  currency          VARBINARY(3),
  failure           VARBINARY(32),
  expires_us        BIGINT,
  status            ENUM('CONFIRMED', 'PAID', 'CANCELLED', 'EXPIRED', 'REFUNDED', 'FAILED') NOT NULL,
  restocked         BOOLEAN        NOT NULL,
  version           INT            NOT NULL,
  sku_version       BIGINT         NOT NULL,
  updated_us        BIGINT         NOT NULL,
  paid_us           BIGINT,
  payment_reference VARBINARY(255),
  PRIMARY KEY (created_us, id),
  UNIQUE KEY orders_once (buyer_id, sku_id, idempotency_key),
  KEY orders_id (id),
  KEY orders_sku (sku_id),
  KEY orders_status (status),
  KEY orders_due (status, expires_us),
  KEY orders_updated (updated_us)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4;

CREATE TABLE IF NOT EXISTS unwritable_orders (
  id       VARBINARY(24) NOT NULL PRIMARY KEY,
  document BLOB          NOT NULL,
  error    BLOB          NOT NULL
) ENGINE = InnoDB;

CREATE TABLE IF NOT EXISTS rejected_payments (
  order_id   VARBINARY(24)  NOT NULL,
  reference  VARBINARY(255) NOT NULL,
  created_us BIGINT         NOT NULL,
  PRIMARY KEY (order_id, reference)
) ENGINE = InnoDB;

CREATE TABLE IF NOT EXISTS outbox (
  due_us  BIGINT   NOT NULL,
  nonce   BIGINT   NOT NULL,
  changed LONGBLOB NOT NULL,
  PRIMARY KEY (due_us, nonce)
) ENGINE = InnoDB;
