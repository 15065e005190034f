package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"strings"

	sq "github.com/Masterminds/squirrel"

	"flashsale/internal/sale"
)

// Pulse is the deployment's row, with the server's time as it was read.
type Pulse struct {
	sale.Deployment
	// Epoch rises whenever what Redis holds can no longer be trusted.
	Epoch int64
	// Beat rises while transactions commit. Redis keeps a copy, which shows if either store has gone back in time.
	Beat int64
	// RedisIdentity names the Redis processes for which the epoch holds.
	RedisIdentity string
	Now           sale.Instant
}

// Pulse reads the deployment's row.
func (s *Store) Pulse(ctx context.Context) (p Pulse, err error) {
	r := Reader{db: s.pulse, dialect: s.dialect, timeout: requestTimeout}
	query := sq.Select("id", "partitions", "secret", "epoch", "beat", "redis_identity", r.dialect.now).From("deployment")
	err = r.each(ctx, "deployment", query, func(rows *sql.Rows) error {
		return rows.Scan(&p.ID, &p.Partitions, &p.Secret, &p.Epoch, &p.Beat, &p.RedisIdentity, &p.Now)
	})
	if err == nil && p.ID == "" {
		err = classify("deployment", sql.ErrNoRows)
	}
	return p, err
}

// Found creates the deployment's row, unless another node has.
func (s *Store) Found(ctx context.Context, partitions int) error {
	if _, err := s.Pulse(ctx); !errors.Is(err, sql.ErrNoRows) {
		return err
	}
	_, err := s.exec(ctx, "deployment", sq.Insert("deployment").SetMap(map[string]any{
		"one": 1, "id": strings.ToLower(rand.Text()[:10]), "partitions": partitions, "secret": rand.Text(),
		"epoch": 1, "beat": 0, "redis_identity": "",
	}))
	if errors.Is(err, ErrDuplicate) {
		return nil
	}
	return err
}

// SetEpoch moves from one epoch to the next. It does nothing if another node has moved on first.
func (s *Store) SetEpoch(ctx context.Context, from int64, to Pulse) error {
	_, err := s.exec(ctx, "deployment", sq.Update("deployment").Where("epoch = ?", from).
		Set("epoch", to.Epoch).Set("redis_identity", to.RedisIdentity).
		Set("beat", sq.Expr("CASE WHEN beat > ? THEN beat ELSE ? END", to.Beat, to.Beat)))
	return err
}

// RaiseBeat leaves the beat at least as high as to, unless it has fallen below from: that is the sign of a restored backup, and must stay.
func (s *Store) RaiseBeat(ctx context.Context, from, to int64) error {
	_, err := s.exec(ctx, "deployment", sq.Update("deployment").Set("beat", to).Where("beat >= ? AND beat < ?", from, to))
	return err
}

// AdvanceEpoch changes the epoch along with the transaction's other writes. It is taken from the clock, as the monitor's are.
func (tx *Tx) AdvanceEpoch(now sale.Instant) {
	millis := now.Time().UnixMilli()
	tx.write(sq.Update("deployment").Set("epoch", sq.Expr("CASE WHEN epoch >= ? THEN epoch + 1 ELSE ? END", millis, millis)))
}
