package graph

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"flashsale/graph/paging"
	"flashsale/internal/auth"
	"flashsale/internal/sale"
)

// Codes of top-level errors, beside those of sale.ErrorCode and of the parser.
const (
	CodeUnauthenticated = "UNAUTHENTICATED"
	// CodeOverLimit is for a request that is too large, deep or costly, and would be again.
	CodeOverLimit = "OVER_LIMIT"
	CodeInternal  = "INTERNAL"
)

var (
	errNoToken  = &sale.UserError{Code: CodeUnauthenticated, Message: "This needs a token, sent as `Authorization: Bearer TOKEN`."}
	errPageSize = badInput("first is 1 to %d", paging.MaxPage)
)

func badInput(format string, args ...any) error {
	return &sale.UserError{Code: sale.InvalidInput, Message: fmt.Sprintf(format, args...)}
}

func overLimit(format string, args ...any) error {
	return &sale.UserError{Code: CodeOverLimit, Message: fmt.Sprintf(format, args...)}
}

func forbidden(scope string) error {
	return &sale.UserError{Code: sale.Forbidden, Message: "This needs a token with the scope " + scope + "."}
}

// Unauthenticated is the error for a token that was refused.
func Unauthenticated(reason error) error {
	return &sale.UserError{Code: CodeUnauthenticated, Message: reason.Error()}
}

func signedIn(ctx context.Context) (*auth.Caller, error) {
	if caller := auth.From(ctx).Caller; caller != nil {
		return caller, nil
	}
	return nil, errNoToken
}

func staff(ctx context.Context, right auth.Rights, scope string) error {
	caller, err := signedIn(ctx)
	if err == nil && !caller.Can(right) {
		return forbidden(scope)
	}
	return err
}

// Present gives every error a code. It logs, and hides from the client, whatever we did not word for clients.
func Present(ctx context.Context, err error) *gqlerror.Error {
	shown := graphql.DefaultErrorPresenter(ctx, err)
	coded := func(code any, message string) *gqlerror.Error {
		return &gqlerror.Error{Message: message, Path: shown.Path, Locations: shown.Locations, Extensions: map[string]any{"code": code}}
	}
	if expected, ok := errors.AsType[*sale.UserError](err); ok {
		return coded(string(expected.Code), expected.Message)
	}
	switch field := graphql.GetFieldContext(ctx); {
	case shown.Extensions["code"] != nil:
		return shown
	case errors.Is(err, sale.ErrUnavailable), errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		slog.DebugContext(ctx, "a request could not be served", "error", err)
		return coded(string(sale.Unavailable), sale.Refusal(sale.Unavailable).Message)
	case field != nil && field.Args == nil && field.Field.Field != nil && len(field.Field.Definition.Arguments) > 0 && !errors.Is(err, errPanic):
		// gqlgen could not read the arguments, so no resolver has run.
		return coded(string(sale.InvalidInput), shown.Message)
	}
	requestID := rand.Text()[:12]
	slog.ErrorContext(ctx, "a request failed", "request_id", requestID, "path", shown.Path.String(), "error", err)
	masked := coded(CodeInternal, "Something went wrong on the server.")
	masked.Extensions["requestId"] = requestID
	return masked
}

var errPanic = errors.New("panic")

// Recovered is the error for a panic.
func Recovered(_ context.Context, cause any) error {
	return fmt.Errorf("%w: %v\n%s", errPanic, cause, debug.Stack())
}
