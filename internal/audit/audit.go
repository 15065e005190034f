// Package audit checks that nothing is oversold and that no free unit is kept from sale.
// It only reads, and may run in the middle of a sale.
package audit

import (
	"context"
	"errors"
	"fmt"
	"time"

	"flashsale/internal/deployment"
	"flashsale/internal/gate"
	"flashsale/internal/store"
)

const (
	// mostLines bounds each list in a report.
	mostLines = 100
	// pageSize is the SKUs, orders or fields that are read in one go.
	pageSize = 500
)

// Config is what the caller of an audit can choose.
type Config struct {
	// Patience is how long a difference in Redis must stand unchanged before it counts. Nodes need up to 10 s to mend one.
	Patience time.Duration
	// Stopped says that no node is running, so that overdue work is no fault.
	Stopped bool
}

// Report is what an audit found.
type Report struct {
	// Skus, Orders and Gates count what was checked.
	Skus, Orders, Gates int
	// Differences is empty if all that was checked is sound.
	Differences []string
	// Truncated says that there may be more differences than are listed.
	Truncated bool
	// Notes is what looks odd but has an innocent explanation.
	Notes []string
}

func (r *Report) differ(format string, args ...any) {
	if len(r.Differences) < mostLines {
		r.Differences = append(r.Differences, fmt.Sprintf(format, args...))
	} else {
		r.Truncated = true
	}
}

func (r *Report) note(format string, args ...any) {
	if len(r.Notes) < mostLines {
		r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
	}
}

// Run audits a shop. The monitor's link need not be up. With an error, the report holds what was found
// until then; gate.ErrUnreadable means that SQL was checked in full and Redis was not.
func Run(ctx context.Context, config Config, s *store.Store, monitor *deployment.Monitor) (*Report, error) {
	report := &Report{}
	now := monitor.Now()
	err := s.Snapshot(ctx, func(r store.Reader) error {
		if err := checkOverdue(ctx, r, report, now, config.Stopped); err != nil {
			return err
		}
		if err := checkBooks(ctx, r, report); err != nil {
			return err
		}
		return checkCampaigns(ctx, r, report)
	})
	if err != nil {
		return report, err
	}
	w := &walk{
		comparer: comparer{store: s, viewer: gate.NewViewer(monitor.Link), deployment: monitor.Link.Deployment},
		report:   report, patience: config.Patience, suspects: map[subject]finding{}, reported: map[subject]bool{},
	}
	if err = w.run(ctx); errors.Is(err, errEnough) {
		err = nil
	}
	return report, err
}
