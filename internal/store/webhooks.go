package store

import (
	"context"
	"database/sql"
	"math/rand/v2"
	"strings"

	sq "github.com/Masterminds/squirrel"

	"flashsale/internal/sale"
)

// Webhook is an event that waits to be delivered.
type Webhook struct {
	Seq     int64
	EventID string
	Body    []byte
	// QueuedAt is when it was first queued, or last sent again by an operator.
	QueuedAt sale.Instant
	// Attempts counts the failures since then.
	Attempts int
}

// QueueWebhooks records events in the transaction that causes them.
func (tx *Tx) QueueWebhooks(hooks []Webhook, now sale.Instant) {
	insert(tx, "webhooks", []string{"event_id", "body", "queued_us", "due_us"}, hooks, func(w Webhook) []any {
		return []any{w.EventID, w.Body, int64(now), int64(now)}
	})
}

// Lease is some webhooks that one node has to itself for a time. Once another node has taken them over, it changes nothing.
type Lease struct {
	Webhooks []Webhook
	// Full says that more may be due.
	Full bool

	store *Store
	token int64
}

// LeaseWebhooks leases up to limit due webhooks, and no more than chunkSize: the longest due, or else the
// latest. It opens no transaction, so a node that freezes keeps no row locked.
func (s *Store) LeaseWebhooks(ctx context.Context, now, until sale.Instant, limit int, latest bool) (*Lease, error) {
	lease := &Lease{store: s, token: rand.Int64()}
	isDue, order := sq.LtOrEq{"due_us": int64(now)}, "due_us"
	if latest {
		order = "due_us DESC"
	}
	limit = min(limit, chunkSize)
	due, err := s.webhookSeqs(ctx, isDue, order, limit)
	if err != nil || len(due) == 0 {
		return lease, err
	}
	lease.Full = len(due) == limit
	if _, err := s.execWebhooks(ctx, s.updateWebhooks().Where(sq.Eq{"seq": due}).Where(isDue).Set("due_us", int64(until)).Set("lease", lease.token)); err != nil {
		return nil, err
	}
	query := sq.Select("seq", "event_id", "body", "queued_us", "attempts").From("webhooks").Where(lease.holds(due)).OrderBy("seq")
	lease.Webhooks, err = all(ctx, s.Chores, "webhooks", query, func(rows *sql.Rows) (w Webhook, err error) {
		err = rows.Scan(&w.Seq, &w.EventID, &w.Body, &w.QueuedAt, &w.Attempts)
		return w, err
	})
	return lease, err
}

func (l *Lease) holds(seqs []int64) sq.Eq { return sq.Eq{"seq": seqs, "lease": l.token} }

// Delete removes webhooks that were delivered.
func (l *Lease) Delete(ctx context.Context, seqs []int64) error {
	statement := sq.Sqlizer(sq.Delete("webhooks").Where(l.holds(seqs)))
	if l.store.dialect == mysqlDialect {
		// Only this form takes an index hint. A scan would wait for the rows that a writer has yet to commit.
		statement = sq.ConcatExpr("DELETE webhooks FROM "+mysqlDialect.byPrimaryKey("webhooks")+" WHERE ", l.holds(seqs))
	}
	_, err := l.store.execWebhooks(ctx, statement)
	return err
}

// Release gives back webhooks that were not tried.
func (l *Lease) Release(ctx context.Context, seqs []int64, dueAt sale.Instant) error {
	_, err := l.store.execWebhooks(ctx, l.store.updateWebhooks().Where(l.holds(seqs)).Set("due_us", int64(dueAt)))
	return err
}

// Fail records a failed attempt. With no instant for the next one, the webhooks are given up.
func (l *Lease) Fail(ctx context.Context, seqs []int64, cause string, retryAt *sale.Instant) error {
	const mostBytes = 255
	_, err := l.store.execWebhooks(ctx, l.store.updateWebhooks().Where(l.holds(seqs)).Set("due_us", nullable(retryAt)).
		Set("attempts", sq.Expr("attempts + 1")).Set("last_error", strings.ToValidUTF8(cause[:min(len(cause), mostBytes)], "")))
	return err
}

var isGivenUp = sq.Eq{"due_us": nil}

// ResendWebhooks queues the given-up webhooks afresh, and counts them.
func (s *Store) ResendWebhooks(ctx context.Context, now sale.Instant) (resent int64, err error) {
	for {
		seqs, err := s.webhookSeqs(ctx, isGivenUp, "due_us", chunkSize)
		if err != nil || len(seqs) == 0 {
			return resent, err
		}
		n, err := s.execWebhooks(ctx, s.updateWebhooks().Where(sq.Eq{"seq": seqs}).Where(isGivenUp).
			Set("due_us", int64(now)).Set("queued_us", int64(now)).Set("attempts", 0))
		if resent += n; err != nil {
			return resent, err
		}
	}
}

// WebhookCounts describes the webhooks that are not delivered.
type WebhookCounts struct {
	Waiting, GivenUp int
	// OldestAt is when the first of those waiting was queued, if any is.
	OldestAt sale.Instant
}

// CountWebhooks counts the webhooks that are not delivered.
func (r Reader) CountWebhooks(ctx context.Context) (c WebhookCounts, err error) {
	query := sq.Select("COUNT(due_us)", "COUNT(*) - COUNT(due_us)",
		"COALESCE((SELECT queued_us FROM webhooks WHERE due_us IS NOT NULL ORDER BY seq LIMIT 1), 0)").From(r.dialect.indexed("webhooks", "webhooks_due"))
	err = r.each(ctx, "webhooks", query, func(rows *sql.Rows) error { return rows.Scan(&c.Waiting, &c.GivenUp, &c.OldestAt) })
	return c, err
}

// LastWebhookError gives the latest failure of the newest webhook that has had one, or "".
func (r Reader) LastWebhookError(ctx context.Context) (string, error) {
	causes, err := all(ctx, r, "webhooks", sq.Select("last_error").From("webhooks").Where("attempts > 0").OrderBy("seq DESC").Limit(1), scanValue[string])
	return strings.Join(causes, ""), err
}

func (s *Store) webhookSeqs(ctx context.Context, where sq.Sqlizer, order string, limit int) ([]int64, error) {
	query := sq.Select("seq").From(s.dialect.indexed("webhooks", "webhooks_due")).Where(where).OrderBy(order).Limit(uint64(limit))
	return all(ctx, s.Chores, "webhooks", query, scanValue[int64])
}

func (s *Store) updateWebhooks() sq.UpdateBuilder {
	return sq.Update(s.dialect.byPrimaryKey("webhooks"))
}

// execWebhooks leaves the writer its connections. SQLite has one lock for all
// writes in any case, and a second connection would make the writer poll for it.
func (s *Store) execWebhooks(ctx context.Context, statement sq.Sqlizer) (int64, error) {
	apart := *s
	if s.dialect == mysqlDialect {
		apart.writes = s.chores
	}
	return apart.exec(ctx, "webhooks", statement)
}
