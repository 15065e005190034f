// Package scalars reads and writes the schema's own scalars.
package scalars

import (
	"errors"
	"fmt"
	"time"

	"github.com/99designs/gqlgen/graphql"

	"flashsale/internal/sale"
)

// MarshalDateTime writes an instant in UTC.
func MarshalDateTime(instant sale.Instant) graphql.Marshaler {
	return graphql.MarshalString(instant.String())
}

// UnmarshalDateTime needs an offset: without one, the instant would depend on where the server stands.
func UnmarshalDateTime(value any) (sale.Instant, error) {
	text, _ := value.(string)
	parsed, err := time.Parse(time.RFC3339Nano, text)
	if year := parsed.UTC().Year(); err != nil || year < 1 || year > 9999 {
		return 0, fmt.Errorf("%.40q is not a DateTime, which has an offset, as in \"2030-01-31T09:00:00Z\"", fmt.Sprint(value))
	}
	return sale.InstantOf(parsed), nil
}

// MarshalDecimal writes a number in a string.
func MarshalDecimal(amount string) graphql.Marshaler { return graphql.MarshalString(amount) }

// UnmarshalDecimal refuses a bare number, which a client may already have rounded.
func UnmarshalDecimal(value any) (string, error) {
	if text, ok := value.(string); ok {
		return text, nil
	}
	return "", errors.New(`a Decimal is written in quotes, as in "19.99"`)
}
