-- The part of skus.taken that is no longer held, so that staff can watch a sale without summing its orders.
-- A row changes in the transaction that records a payment or a refund, under its SKU's lock.

-- +goose Up
CREATE TABLE IF NOT EXISTS paid_units (
  sku_id      VARBINARY(64) NOT NULL PRIMARY KEY,
  paid        BIGINT        NOT NULL,
  written_off BIGINT        NOT NULL
) ENGINE = InnoDB;
