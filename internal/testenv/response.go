package testenv

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
)

// Response is a GraphQL reply or one event of a subscription.
type Response struct {
	Data   json.RawMessage `json:"data"`
	Errors Errors          `json:"errors"`
	// Status and Header are set for a reply to a POST or GET.
	Status int         `json:"-"`
	Header http.Header `json:"-"`
}

// Err returns the top-level errors, or nil if there are none.
func (r Response) Err() error {
	if len(r.Errors) == 0 {
		return nil
	}
	return r.Errors
}

// Code returns extensions.code of the first top-level error, or "".
func (r Response) Code() string { return Code(r.Err()) }

// Decode unmarshals the data into out, unless there are top-level errors,
// which it returns.
func (r Response) Decode(out any) error {
	if err := r.Err(); err != nil {
		return err
	}
	if err := json.Unmarshal(r.Data, out); err != nil {
		return fmt.Errorf("decode %.500q: %w", r.Data, err)
	}
	return nil
}

// Field decodes the only top-level field of a response, whatever its name.
func Field[T any](r Response) (value T, err error) {
	var fields map[string]T
	if err := r.Decode(&fields); err != nil {
		return value, err
	}
	if len(fields) != 1 {
		return value, fmt.Errorf("want one top-level field, got %.500q", r.Data)
	}
	for _, only := range fields {
		value = only
	}
	return value, nil
}

// Error is a top-level GraphQL error.
type Error struct {
	Message    string `json:"message"`
	Path       []any  `json:"path"`
	Extensions struct {
		Code string `json:"code"`
	} `json:"extensions"`
}

// Errors are the top-level errors of a response.
type Errors []Error

func (e Errors) Error() string {
	parts := make([]string, len(e))
	for i, one := range e {
		parts[i] = fmt.Sprintf("%s (code %q, path %v)", one.Message, one.Extensions.Code, one.Path)
	}
	return "graphql: " + strings.Join(parts, "; ")
}

// Code returns extensions.code of the first top-level error in err, or "".
func Code(err error) string {
	var list Errors
	if !errors.As(err, &list) || len(list) == 0 {
		return ""
	}
	return list[0].Extensions.Code
}
