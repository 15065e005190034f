package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"math/rand/v2"
	"slices"

	sq "github.com/Masterminds/squirrel"

	"flashsale/internal/sale"
)

// OutboxKey names an outbox row. The node chooses it, which saves asking the database.
type OutboxKey struct {
	// DueAt is when any node may relay the row.
	DueAt sale.Instant
	Nonce int64
}

// OutboxRow names what one transaction changed.
type OutboxRow struct {
	Key       OutboxKey             `json:"-"`
	Skus      map[string]sale.Cause `json:"skus"`
	Orders    []string              `json:"orders,omitempty"`
	Campaigns []string              `json:"campaigns,omitempty"`
}

// AddToOutbox records a change in the transaction that makes it.
func (tx *Tx) AddToOutbox(change sale.Change, dueAt sale.Instant) (OutboxKey, error) {
	row := OutboxRow{
		Key:  OutboxKey{dueAt, rand.Int64()},
		Skus: make(map[string]sale.Cause, len(change.Skus)), Orders: make([]string, len(change.Orders)),
	}
	for _, c := range change.Skus {
		row.Skus[c.Sku.ID] = c.Cause
	}
	for i, order := range change.Orders {
		row.Orders[i] = order.ID
	}
	for _, campaign := range change.Campaigns {
		row.Campaigns = append(row.Campaigns, campaign.ID)
	}
	changed, err := json.Marshal(row)
	tx.write(sq.Insert("outbox").Columns("due_us", "nonce", "changed").Values(int64(dueAt), row.Key.Nonce, changed))
	return row.Key, err
}

// DueOutbox gives up to limit rows that are due, oldest first.
func (r Reader) DueOutbox(ctx context.Context, now sale.Instant, limit int) ([]OutboxRow, error) {
	query := sq.Select("due_us", "nonce", "changed").From("outbox").Where("due_us <= ?", int64(now)).OrderBy("due_us").Limit(uint64(limit))
	return all(ctx, r, "outbox", query, func(rows *sql.Rows) (row OutboxRow, err error) {
		var changed []byte
		if err := rows.Scan(&row.Key.DueAt, &row.Key.Nonce, &changed); err != nil {
			return row, err
		}
		err = json.Unmarshal(changed, &row)
		return row, err
	})
}

// DeleteFromOutbox removes rows whose change has been delivered.
func (s *Store) DeleteFromOutbox(ctx context.Context, keys []OutboxKey) error {
	for chunk := range slices.Chunk(keys, chunkSize) {
		var anyOf sq.Or
		for _, key := range chunk {
			anyOf = append(anyOf, sq.Expr("(due_us = ? AND nonce = ?)", int64(key.DueAt), key.Nonce))
		}
		if _, err := s.exec(ctx, "outbox", sq.Delete("outbox").Where(anyOf)); err != nil {
			return err
		}
	}
	return nil
}
