// Package rehearse plays a sale against a scratch shop, through the public API, and reports how it went.
package rehearse

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"flashsale/internal/app"
	"flashsale/internal/catalog"
	"flashsale/internal/embedded"
)

// recovery is how long a shop may take to put free units back on sale.
const recovery = 10 * time.Second

// Plan is the sale to play: one SKU, and one unit for each buyer.
type Plan struct {
	Buyers, Units, Concurrency   int
	RetryPercent, AbandonPercent int
	Hold                         time.Duration
}

func (p Plan) check() error {
	within := func(flag string, value, least, most int) error {
		if value < least || value > most {
			return fmt.Errorf("--%s is %d to %d, not %d", flag, least, most, value)
		}
		return nil
	}
	var hold error
	if p.Hold < time.Second || p.Hold > time.Hour || p.Hold%time.Second != 0 {
		hold = fmt.Errorf("--hold is whole seconds from 1s to 1h, not %v", p.Hold)
	}
	return errors.Join(
		within("buyers", p.Buyers, 1, 1_000_000), within("units", p.Units, 1, 1_000_000), within("concurrency", p.Concurrency, 1, 5000),
		within("retry", p.RetryPercent, 0, 100), within("abandon", p.AbandonPercent, 0, 100), hold,
	)
}

// Config is a rehearsal.
type Config struct {
	Plan
	// Stores.Folder is ignored: an embedded rehearsal has a temporary one.
	Stores app.StoreConfig
	Policy catalog.Policy
	// ReportPath must not exist.
	ReportPath string
	Version    string
	// Remarks is told of each stage, and Progress of each buyer, one call at a time.
	Remarks  io.Writer
	Progress func(stage string, done, total int)
}

// Run rehearses, prints a summary and writes the report. It returns an error if a check failed.
// The scratch node inherits the environment, so the caller must have cleared it of settings.
func Run(ctx context.Context, config Config) error {
	if err := config.check(); err != nil {
		return err
	}
	// A bad path should show now, and not after a long sale.
	file, err := os.OpenFile(config.ReportPath, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644) //nolint:gosec // The report has no secrets, and is for sharing.
	if err != nil {
		return fmt.Errorf("--report: %w", err)
	}
	report, err := stage(ctx, config)
	if err == nil {
		report.print(os.Stdout)
		err = report.writeHTML(file)
	}
	if ctx.Err() != nil {
		err = errors.New("the rehearsal was interrupted")
	}
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(config.ReportPath))
	}
	fmt.Println("\nThe report is in", config.ReportPath)
	if len(report.Problems) > 0 {
		return errors.New("the rehearsal failed its checks")
	}
	return nil
}

// stage sets the scratch shop up, plays and audits the sale, and takes the shop down.
func stage(ctx context.Context, config Config) (*report, error) {
	if config.Stores.Embedded() {
		folder, err := os.MkdirTemp("", "flashsale-rehearsal-")
		if err != nil {
			return nil, err
		}
		defer func() { _ = os.RemoveAll(folder) }()
		config.Stores.Folder = embedded.Folder(folder)
	} else if err := checkScratch(ctx, config.Stores); err != nil {
		return nil, err
	}

	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	fmt.Fprintln(config.Remarks, "Starting a scratch shop")
	node, err := startNode(ctx, config, abort)
	if err != nil {
		return nil, err
	}
	defer node.stop()

	sale, err := openSale(ctx, config, node)
	if err != nil {
		return nil, causeOr(ctx, err)
	}
	defer sale.archive(ctx)
	if err := sale.play(ctx); err != nil {
		return nil, causeOr(ctx, err)
	}
	report := newReport(sale)

	fmt.Fprintln(config.Remarks, "Auditing")
	audited, err := app.Audit(ctx, config.Stores, recovery)
	if err != nil {
		return nil, causeOr(ctx, err)
	}
	report.Audited, report.Problems = audited.Orders, append(report.Problems, audited.Differences...)
	report.Warnings = node.warnings()
	return report, nil
}

// causeOr prefers the node's death to the failed request that followed from it.
func causeOr(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}
