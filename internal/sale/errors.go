package sale

import (
	"errors"
	"fmt"
)

// ErrorCode names an outcome that a shop expects. The empty code means none.
type ErrorCode string

const (
	InvalidInput        ErrorCode = "INVALID_INPUT"
	NotFound            ErrorCode = "NOT_FOUND"
	NotStarted          ErrorCode = "NOT_STARTED"
	Ended               ErrorCode = "ENDED"
	Paused              ErrorCode = "PAUSED"
	SoldOut             ErrorCode = "SOLD_OUT"
	LimitExceeded       ErrorCode = "LIMIT_EXCEEDED"
	IdempotencyConflict ErrorCode = "IDEMPOTENCY_CONFLICT"
	NotAdmitted         ErrorCode = "NOT_ADMITTED"
	RateLimited         ErrorCode = "RATE_LIMITED"
	// Forbidden is never in a payload: the API reports it as a top-level error.
	Forbidden      ErrorCode = "FORBIDDEN"
	InvalidState   ErrorCode = "INVALID_STATE"
	RefundRequired ErrorCode = "REFUND_REQUIRED"
	TimedOut       ErrorCode = "TIMED_OUT"
	Unavailable    ErrorCode = "UNAVAILABLE"
)

var messages = map[ErrorCode]string{
	InvalidInput:        "The database cannot store this order.",
	NotFound:            "Nothing has this id.",
	NotStarted:          "The sale has not started.",
	Ended:               "The sale has ended.",
	Paused:              "The sale is paused.",
	SoldOut:             "Fewer units are left than were asked for.",
	LimitExceeded:       "This is more than one buyer may hold.",
	IdempotencyConflict: "This key was used for this SKU with another quantity.",
	NotAdmitted:         "The campaign's waiting room has not admitted this buyer.",
	RateLimited:         "Too many requests. Wait a second, then send the same request again.",
	Forbidden:           "This campaign needs a token with its required scope.",
	InvalidState:        "The order's status does not allow this.",
	RefundRequired:      "This payment bought nothing: give it back.",
	TimedOut:            "The order was not committed in time. Try again with a new key.",
	Unavailable:         "The shop is overloaded or a store is down. Send the same request again.",
}

// UserError is an expected refusal. Its text is safe to show to anyone.
type UserError struct {
	Code    ErrorCode
	Message string
	// Field is the path to the input at fault.
	Field []string
}

func (e *UserError) Error() string { return e.Message }

// Refusal is the usual error for a code.
func Refusal(code ErrorCode, field ...string) *UserError {
	return &UserError{Code: code, Message: messages[code], Field: field}
}

// Invalid says what is wrong with one input field.
func Invalid(field, format string, args ...any) *UserError {
	return &UserError{Code: InvalidInput, Message: fmt.Sprintf(format, args...), Field: []string{field}}
}

// Under puts the error's field inside a parent path.
func (e *UserError) Under(path ...string) *UserError {
	return &UserError{Code: e.Code, Message: e.Message, Field: append(path[:len(path):len(path)], e.Field...)}
}

// ErrUnavailable marks a fault that passes by itself: a store is down, slow or full.
var ErrUnavailable = errors.New("unavailable")
