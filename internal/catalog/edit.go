package catalog

import (
	"context"
	"errors"
	"time"

	"flashsale/internal/outbox"
	"flashsale/internal/sale"
	"flashsale/internal/store"
)

const (
	editTimeout  = 10 * time.Second
	editAttempts = 4
)

// refusal rolls an edit's transaction back, with all that was wrong.
type refusal []*sale.UserError

func (r refusal) Error() string { return r[0].Message }

// edit commits a change to the catalog, and returns once Redis and the other nodes have been told.
func (c *Catalog) edit(ctx context.Context, work func(context.Context, *store.Tx) (*outbox.Notice, error)) ([]*sale.UserError, error) {
	ctx, cancel := context.WithTimeout(ctx, editTimeout)
	defer cancel()
	select {
	case c.editors <- struct{}{}:
		defer func() { <-c.editors }()
	case <-ctx.Done():
		return nil, sale.ErrUnavailable
	}
	return untilSettled(func() error {
		sent := make(chan struct{})
		err := c.hook.Commit(ctx, func(tx *store.Tx) (*outbox.Notice, error) { return work(ctx, tx) }, func() { close(sent) })
		if err == nil {
			<-sent
		}
		return err
	})
}

// untilSettled runs a transaction until it commits, is refused or fails for good.
func untilSettled(transaction func() error) ([]*sale.UserError, error) {
	for attempt := 1; ; attempt++ {
		err := transaction()
		// Two edits that create one row have nothing to wait on; the loser runs again, as a change.
		lostRace := errors.Is(err, store.ErrDuplicate) || errors.Is(err, store.ErrDeadlock)
		switch problems, refused := errors.AsType[refusal](err); {
		case refused:
			return problems, nil
		case !lostRace:
			return nil, err
		case attempt == editAttempts:
			return nil, errors.Join(sale.ErrUnavailable, err)
		}
	}
}
