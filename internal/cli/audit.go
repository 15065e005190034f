package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"flashsale/internal/app"
	"flashsale/internal/gate"
)

type auditCommand struct {
	Patience time.Duration `env:"-" default:"10s" help:"How long a difference in Redis must last before it counts."`
}

func (c auditCommand) Run(ctx context.Context, s *settings) error {
	if c.Patience < 0 {
		return errors.New("--patience cannot be negative")
	}
	stores, err := s.stores()
	if err != nil {
		return err
	}
	report, err := app.Audit(ctx, stores, c.Patience)
	for _, note := range report.Notes {
		fmt.Println("note:", note)
	}
	for _, difference := range report.Differences {
		fmt.Println(difference)
	}
	switch {
	case errors.Is(err, gate.ErrUnreadable):
		return fmt.Errorf("only SQL was audited (differences: %d): %w", len(report.Differences), err)
	case err != nil:
		return err
	case report.Truncated:
		return fmt.Errorf("the audit failed; the first %d differences are listed", len(report.Differences))
	case len(report.Differences) > 0:
		return fmt.Errorf("the audit failed (differences: %d)", len(report.Differences))
	}
	_, err = fmt.Printf("ok: nothing is oversold or stranded (SKUs: %d, orders: %d, open gates: %d)\n", report.Skus, report.Orders, report.Gates)
	return err
}
