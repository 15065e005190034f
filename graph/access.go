package graph

import (
	"context"

	"flashsale/internal/auth"
)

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
