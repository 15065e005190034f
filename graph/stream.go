package graph

import (
	"context"
	"errors"

	"github.com/99designs/gqlgen/graphql"
	"github.com/99designs/gqlgen/graphql/handler/transport"

	"flashsale/internal/sale"
)

// stream runs a source in a goroutine of its own. A slow client holds up that goroutine, and nothing else.
func stream[T any](ctx context.Context, source func(context.Context, func(*T) bool) error) <-chan *T {
	events := make(chan *T)
	go func() {
		defer close(events)
		defer func() {
			if cause := recover(); cause != nil {
				operationOf(ctx).ended <- Recovered(ctx, cause)
			}
		}()
		operationOf(ctx).ended <- source(ctx, func(event *T) bool {
			select {
			case events <- event:
				return true
			case <-ctx.Done():
				return false
			}
		})
	}()
	return events
}

// withLastError tells the client why a stream stopped, which gqlgen would report as complete.
func (op *operation) withLastError(next graphql.ResponseHandler) graphql.ResponseHandler {
	over := false
	return func(ctx context.Context) *graphql.Response {
		if over {
			return nil
		}
		if response := next(ctx); response != nil {
			return response
		}
		over = true
		var reason error
		if cause, ok := errors.AsType[*sale.UserError](context.Cause(ctx)); ok {
			reason = cause
		} else if len(op.ended) > 0 {
			reason = <-op.ended
		}
		switch {
		case reason == nil:
			return nil
		case socketOf(ctx) == nil:
			return refusal(ctx, reason)
		case ctx.Err() == nil: // Otherwise the socket is closing, and its close code says why.
			transport.AddSubscriptionError(ctx, Present(ctx, reason))
		}
		return nil
	}
}
