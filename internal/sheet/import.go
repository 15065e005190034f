package sheet

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"

	"flashsale/internal/app"
	"flashsale/internal/catalog"
	"flashsale/internal/sale"
)

// Template is a starter sheet that imports as it is.
const Template = `id,name,description,image_url,price,compare_at_price,currency,total,per_buyer_limit,hold_seconds,starts_at,ends_at,state,campaign_id
sneaker-42,"Trail sneaker, size 42",Held for ten minutes until it is paid.,https://shop.example.com/sneaker.jpg,129.00,159.00,USD,100,1,600,2030-01-31T09:00+01:00,2030-01-31T21:00+01:00,ACTIVE,
sticker,Launch sticker,On sale at once and with no limit for each buyer.,,2.50,,USD,5000,(none),,,,ACTIVE,
`

// ImportOptions says how to import, and where to tell of it.
type ImportOptions struct {
	DryRun bool
	// Report takes the changes and the outcome, and Remarks the notes and problems.
	Report, Remarks io.Writer
	Progress        Progress
}

// Import makes all of the sheet's changes, or none.
func (s *Sheet) Import(ctx context.Context, stores *app.Stores, options ImportOptions) error {
	plan, err := catalog.PlanImport(ctx, stores.SQL, s.edits(), func(_ []catalog.Outcome, done int) {
		options.Progress.at("Checking", done, len(s.rows))
	})
	if err != nil {
		return fmt.Errorf("nothing was imported: %w", err)
	}
	for _, note := range s.notes {
		fmt.Fprintln(options.Remarks, "note:", note)
	}
	if len(s.problems)+len(plan.Problems) > 0 {
		return s.refuse(options.Remarks, plan.Problems)
	}
	if options.DryRun {
		return s.preview(ctx, stores, options.Report)
	}
	if err := plan.CheckSelling(ctx, stores.SQL, stores.Monitor.Now()); err != nil {
		return fmt.Errorf("nothing was imported: %w", err)
	}
	if total := plan.Created + plan.Changed; total > 0 {
		plan, err = stores.Commit(ctx, plan, func(written int) { options.Progress.at("Writing", written, total) })
		options.Progress.at("Writing", total, total)
	}
	switch {
	case errors.Is(err, sale.ErrUnavailable):
		return fmt.Errorf("either all or nothing was imported, and it is safe to run the import again: %w", err)
	case err != nil:
		return fmt.Errorf("nothing was imported: %w", err)
	case len(plan.Problems) > 0:
		return s.refuse(options.Remarks, plan.Problems)
	}
	s.showBareEnds(options.Report)
	_, err = fmt.Fprintf(options.Report, "Imported %s: %s.\n", counted(len(s.rows), "row"), tally(plan))
	return err
}

// preview plans again, because a sound sheet's changes are too many to keep and an unsound one's are not wanted.
func (s *Sheet) preview(ctx context.Context, stores *app.Stores, report io.Writer) error {
	out := bufio.NewWriter(report)
	plan, err := catalog.PlanImport(ctx, stores.SQL, s.edits(), func(outcomes []catalog.Outcome, _ int) {
		for _, outcome := range outcomes {
			s.show(out, outcome)
		}
	})
	if err == nil {
		s.showBareEnds(out)
		fmt.Fprintf(out, "Dry run of %s: %s. Nothing was written.\n", counted(len(s.rows), "row"), tally(plan))
		err = plan.CheckSelling(ctx, stores.SQL, stores.Monitor.Now())
	}
	return errors.Join(out.Flush(), err)
}

func tally(plan *catalog.Import) string {
	return fmt.Sprintf("%d new, %d changed, %d unchanged", plan.Created, plan.Changed, plan.Unchanged)
}
