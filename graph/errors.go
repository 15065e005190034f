package graph

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"strings"

	"github.com/99designs/gqlgen/graphql"
	"github.com/99designs/gqlgen/graphql/errcode"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"flashsale/graph/paging"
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

// invalid is the error for a document that breaks a rule of GraphQL.
func invalid(format string, args ...any) *gqlerror.Error {
	return withCode(errcode.ValidationFailed, gqlerror.Errorf(format, args...))
}

// withCode marks an error that a library worded for clients.
func withCode(code string, err *gqlerror.Error) *gqlerror.Error {
	errcode.Set(err, code)
	err.Message = shortened(err.Message)
	return err
}

// shortened cuts a message that quotes a long input.
func shortened(message string) string {
	const most = 1000
	if len(message) <= most {
		return message
	}
	return strings.ToValidUTF8(message[:most], "") + "…"
}

func forbidden(scope string) error {
	return &sale.UserError{Code: sale.Forbidden, Message: "This needs a token with the scope " + scope + "."}
}

// Unauthenticated is the error for a token that was refused.
func Unauthenticated(reason error) error {
	return &sale.UserError{Code: CodeUnauthenticated, Message: reason.Error()}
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
	case field != nil && field.Args == nil && field.Field.Field != nil && len(field.Field.Definition.Arguments) > 0:
		// gqlgen could not read the arguments, so no resolver has run.
		return coded(string(sale.InvalidInput), shortened(shown.Message))
	}
	return masked(ctx, shown)
}

// refusal is a response with no data.
func refusal(ctx context.Context, err error) *graphql.Response {
	return &graphql.Response{Errors: gqlerror.List{Present(ctx, err)}}
}

// masked logs a fault under a new id, which is all that the client learns of it.
func masked(ctx context.Context, fault *gqlerror.Error) *gqlerror.Error {
	requestID := rand.Text()[:12]
	slog.ErrorContext(ctx, "a request failed", "request_id", requestID, "path", fault.Path.String(), "error", fault.Message)
	return &gqlerror.Error{
		Message: "Something went wrong on the server.", Path: fault.Path, Locations: fault.Locations,
		Extensions: map[string]any{"code": CodeInternal, "requestId": requestID},
	}
}

// Recovered is the error for a panic. It is masked here, since gqlgen's WebSocket transport sends it without presenting it.
func Recovered(ctx context.Context, cause any) error {
	return masked(ctx, gqlerror.ErrorPathf(graphql.GetPath(ctx), "panic: %v\n%s", cause, debug.Stack()))
}
