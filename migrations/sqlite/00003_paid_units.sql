-- The same table as in ../mysql, where the reasons stand.

-- +goose Up
CREATE TABLE paid_units (
  sku_id      TEXT    NOT NULL PRIMARY KEY,
  paid        INTEGER NOT NULL,
  written_off INTEGER NOT NULL
) STRICT;
