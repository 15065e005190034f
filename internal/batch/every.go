package batch

import (
	"context"
	"log/slog"
	"time"
)

// Every runs a chore at each interval until ctx ends, and again at once while a pass says that more
// is waiting. A failure is logged when it begins and when it ends, so that an outage is two lines.
func Every(ctx context.Context, interval time.Duration, chore string, pass func(context.Context) (more bool, err error)) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for failing := false; ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		more, err := pass(ctx)
		for more && err == nil && ctx.Err() == nil {
			more, err = pass(ctx)
		}
		switch {
		case ctx.Err() != nil:
			return
		case err != nil && !failing:
			slog.Warn("background work is failing", "chore", chore, "error", err)
		case err == nil && failing:
			slog.Info("background work has resumed", "chore", chore)
		}
		failing = err != nil
	}
}
