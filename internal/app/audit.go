package app

import (
	"context"
	"time"

	"flashsale/internal/audit"
	"flashsale/internal/gate"
)

// Audit opens an existing shop's stores and audits them. The report is never nil; see audit.Run.
func Audit(ctx context.Context, config StoreConfig, patience time.Duration) (*audit.Report, error) {
	stores, err := Attach(ctx, config)
	if err != nil {
		return &audit.Report{}, err
	}
	defer stores.Close()
	options := audit.Config{Patience: patience}
	if config.Embedded() {
		// Being stopped is a normal state for an embedded shop, and an outage for any other.
		nodes, err := gate.NewViewer(stores.Monitor.Link).Listeners()
		options.Stopped = err == nil && nodes == 0
	}
	return audit.Run(ctx, options, stores.SQL, stores.Monitor)
}
