-- Ids and keys are VARBINARY, because every text collation that MySQL and MariaDB share
-- ignores a trailing space. Columns that end in _us are microseconds since 1970.
-- MySQL cannot roll back a CREATE, so each one is safe to run again after a crash.

-- +goose Up
CREATE TABLE IF NOT EXISTS deployment (
  one            TINYINT       NOT NULL PRIMARY KEY CHECK (one = 1),
  id             VARBINARY(32) NOT NULL,
  partitions     INT           NOT NULL,
  secret         VARBINARY(32) NOT NULL,
  epoch          BIGINT        NOT NULL,
  beat           BIGINT        NOT NULL,
  redis_identity VARBINARY(64) NOT NULL
) ENGINE = InnoDB;

CREATE TABLE IF NOT EXISTS campaigns (
  id                VARBINARY(64) NOT NULL PRIMARY KEY,
  name              VARCHAR(255)  NOT NULL,
  per_buyer_limit   INT,
  paused            BOOLEAN       NOT NULL,
  required_scope    VARBINARY(255),
  room_opens_us     BIGINT,
  admit_per_second  INT           NOT NULL,
  admission_seconds INT           NOT NULL,
  version           BIGINT        NOT NULL,
  listed_us         BIGINT        NOT NULL
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4;

-- People and other programs may write the columns down to `state`. The database then sets edited_at, and a sweep
-- spreads the edit. The rest are ours, and the seals make an edit of them fail without the rights that a trigger needs.
-- A row that is gone leaves no stamp, so each refers to itself, which stops DELETE, REPLACE and a change of id.
CREATE TABLE IF NOT EXISTS skus (
  id                  VARBINARY(64) NOT NULL PRIMARY KEY,
  name                VARCHAR(255)  NOT NULL,
  image_url           VARCHAR(2048),
  price_minor         BIGINT        NOT NULL,
  compare_at_minor    BIGINT,
  currency            CHAR(3)       NOT NULL,
  total               INT           NOT NULL,
  per_buyer_limit     INT           DEFAULT 1,
  hold_seconds        INT,
  starts_us           BIGINT,
  ends_us             BIGINT,
  state               ENUM('ACTIVE', 'PAUSED', 'ARCHIVED') NOT NULL DEFAULT 'ACTIVE',
  campaign_id         VARBINARY(64),
  taken               INT           NOT NULL DEFAULT 0,
  description_version BIGINT        NOT NULL DEFAULT 0,
  version             BIGINT        NOT NULL DEFAULT 1,
  order_versions      BIGINT        NOT NULL DEFAULT 0,
  seal                BIGINT        NOT NULL DEFAULT 1,
  sealed_id           VARBINARY(64),
  sealed_campaign_id  VARBINARY(64),
  listed_us           BIGINT        NOT NULL DEFAULT 0,
  edited_at           DATETIME(6)   DEFAULT CURRENT_TIMESTAMP(6) ON UPDATE CURRENT_TIMESTAMP(6),
  KEY skus_listed (listed_us),
  KEY skus_edited (edited_at),
  CONSTRAINT skus_never_oversold CHECK (taken BETWEEN 0 AND total),
  CONSTRAINT skus_counters_are_not_for_editing CHECK (seal = taken + version + order_versions + description_version),
  CONSTRAINT skus_campaign_is_not_for_editing CHECK (campaign_id <=> sealed_campaign_id),
  CONSTRAINT skus_are_archived_not_removed FOREIGN KEY (sealed_id) REFERENCES skus (id),
  CONSTRAINT skus_named CHECK (LENGTH(id) > 0 AND id = TRIM(id) AND LENGTH(TRIM(name)) > 0),
  CONSTRAINT skus_prices_in_range CHECK (price_minor BETWEEN 0 AND 999999999999 AND COALESCE(compare_at_minor, 0) BETWEEN 0 AND 999999999999),
  CONSTRAINT skus_currency_code CHECK (currency REGEXP '^[A-Z]{3}$' AND HEX(currency) = HEX(UPPER(currency))),
  CONSTRAINT skus_limits_above_zero CHECK (COALESCE(per_buyer_limit, 1) > 0 AND COALESCE(hold_seconds, 1) > 0),
  CONSTRAINT skus_start_before_end CHECK (starts_us < ends_us)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4;

CREATE TABLE IF NOT EXISTS descriptions (
  sku_id    VARBINARY(64) NOT NULL PRIMARY KEY,
  body      MEDIUMTEXT    NOT NULL,
  version   BIGINT        NOT NULL DEFAULT 1,
  edited_at DATETIME(6)   DEFAULT CURRENT_TIMESTAMP(6) ON UPDATE CURRENT_TIMESTAMP(6),
  KEY descriptions_edited (edited_at),
  CONSTRAINT descriptions_within_a_megabyte CHECK (LENGTH(body) <= 1048576)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4;

-- The primary key makes inserts append, and ends every other index in the order of the `orders` list.
CREATE TABLE IF NOT EXISTS orders (
  created_us        BIGINT         NOT NULL,
  id                VARBINARY(24)  NOT NULL,
  buyer_id          VARBINARY(255) NOT NULL,
  sku_id            VARBINARY(64)  NOT NULL,
  campaign_id       VARBINARY(64),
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
  -- How long after it was placed the order last changed, in digits. It bounds where in orders_updated an old order can be.
  age_digits        TINYINT        AS (LENGTH(updated_us - created_us)) STORED INVISIBLE,
  PRIMARY KEY (created_us, id),
  UNIQUE KEY orders_once (buyer_id, sku_id, idempotency_key),
  KEY orders_id (id),
  KEY orders_sku (sku_id),
  KEY orders_status (status),
  KEY orders_due (status, expires_us),
  KEY orders_campaign (campaign_id),
  KEY orders_updated (age_digits, updated_us),
  CONSTRAINT orders_keep_their_sku FOREIGN KEY (sku_id) REFERENCES skus (id)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4;

-- Failed orders that the table above refused. Each counts in the order_versions of its sku_id, which is NULL if the SKU was gone.
CREATE TABLE IF NOT EXISTS unwritable_orders (
  id       VARBINARY(24) NOT NULL PRIMARY KEY,
  sku_id   VARBINARY(64),
  document BLOB          NOT NULL,
  error    BLOB          NOT NULL,
  KEY unwritable_sku (sku_id)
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

-- Views are apart from skus, so that counting them never locks the stock.
CREATE TABLE IF NOT EXISTS views (
  sku_id VARBINARY(64) NOT NULL PRIMARY KEY,
  total  BIGINT        NOT NULL
) ENGINE = InnoDB;

CREATE TABLE IF NOT EXISTS view_batches (
  id         VARBINARY(32) NOT NULL PRIMARY KEY,
  created_us BIGINT        NOT NULL,
  KEY view_batches_created (created_us)
) ENGINE = InnoDB;
