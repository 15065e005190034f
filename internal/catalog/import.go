package catalog

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"flashsale/internal/sale"
	"flashsale/internal/store"
)

const (
	// smallSkus and smallTextBytes bound a change that holds its locks for well under a second.
	smallSkus      = 1000
	smallTextBytes = 8 << 20
	// smallDatabaseLock does the same for new and idle SKUs, where a transaction locks the whole database.
	smallDatabaseLock = 10_000
	// quietFor is how long after its last order a SKU counts as selling.
	quietFor = time.Minute
	// importedAtOnce is the rows of one step. MySQL hangs up on a transaction that is silent for five seconds.
	importedAtOnce = 1000
)

// Import is any number of edits, checked against the catalog and ready to be committed together.
type Import struct {
	// Problems is in order of position. An import that has any must not be committed.
	Problems                    []Problem
	Created, Changed, Unchanged int

	edits Edits
	// changing is the positions of the edits that change something. No other row is locked.
	changing  []int
	textBytes int
}

// PlanImport checks edits without taking a lock. It hands visit the outcomes of each step, and how many edits are done.
func PlanImport(ctx context.Context, s *store.Store, edits Edits, visit func(outcomes []Outcome, done int)) (*Import, error) {
	plan := &Import{edits: edits}
	for done := 0; done < len(edits.IDs); {
		positions := make([]int, min(importedAtOnce, len(edits.IDs)-done))
		for i := range positions {
			positions[i] = done + i
		}
		old, err := s.Chores.Skus(ctx, edits.validIDs(positions))
		if err != nil {
			return nil, err
		}
		step, err := planEdits(ctx, s.Chores, old, edits, positions)
		if err != nil {
			return nil, err
		}
		plan.count(step)
		for _, outcome := range step.outcomes {
			plan.changing = append(plan.changing, outcome.Position)
		}
		for _, description := range step.newTexts {
			plan.textBytes += len(description.Text)
		}
		done += len(positions)
		visit(step.outcomes, done)
	}
	// One order of locks for everyone keeps the steps from deadlocking with the writer.
	slices.SortFunc(plan.changing, func(a, b int) int { return strings.Compare(edits.IDs[a], edits.IDs[b]) })
	return plan, nil
}

func (i *Import) count(step *editPlan) {
	i.Problems = append(i.Problems, step.problems...)
	i.Created += len(step.created)
	i.Changed += len(step.replaced)
	i.Unchanged = len(i.edits.IDs) - i.Created - i.Changed
}

// Small reports whether the change may be made in mid-sale.
func (i *Import) Small() bool { return len(i.changing) <= smallSkus && i.textBytes <= smallTextBytes }

// CheckSelling refuses a change that would keep buyers waiting.
func (i *Import) CheckSelling(ctx context.Context, s *store.Store, now sale.Instant) error {
	if i.Small() {
		return nil
	}
	selling, err := s.Chores.SkusOrderedSince(ctx, now.Add(-quietFor))
	if err != nil {
		return err
	}
	touched := slices.DeleteFunc(slices.Clone(selling), func(id string) bool {
		_, found := slices.BinarySearchFunc(i.changing, id, func(position int, id string) int { return strings.Compare(i.edits.IDs[position], id) })
		return !found
	})
	var whose string
	switch {
	case len(touched) > 0:
		whose = "it changes " + someOf(touched)
	case len(selling) > 0 && s.LocksWholeDatabase() && (len(i.changing) > smallDatabaseLock || i.textBytes > smallTextBytes):
		whose = "an embedded shop would stop selling " + someOf(selling)
	default:
		return nil
	}
	return fmt.Errorf("this change is too large for mid-sale (SKUs: %d, descriptions: %d MiB), and %s, ordered in the last minute; "+
		"split the sheet into parts that change at most %d SKUs and %d MiB of descriptions, or wait until orders stop",
		len(i.changing), i.textBytes>>20, whose, smallSkus, smallTextBytes>>20)
}

func someOf(ids []string) string {
	const most = 5
	text := strings.Trim(fmt.Sprintf("%q", ids[:min(len(ids), most)]), "[]")
	if len(ids) > most {
		text += fmt.Sprintf(" and %d more", len(ids)-most)
	}
	return text
}

// CommitSmall makes the change as Upsert would. Orders and other edits may have come
// since the plan, so it checks each edit again, and gives what it did or all that is now wrong.
func (i *Import) CommitSmall(ctx context.Context, c *Catalog) (*Import, error) {
	step, err := c.upsert(ctx, i.edits, i.changing)
	if err != nil {
		return nil, err
	}
	done := &Import{edits: i.edits}
	done.count(step)
	return done.sorted(), nil
}

// CommitLarge is CommitSmall for any size, and tells progress how many SKUs are written.
//
// It sends no news, which for a whole catalog would swamp Redis and every node. The same transaction changes
// the epoch instead, so that each node reads its index afresh and rebuilds only the gates and copies that it needs.
func (i *Import) CommitLarge(ctx context.Context, s *store.Store, clock sale.Clock, progress func(written int)) (done *Import, err error) {
	_, err = untilSettled(func() error {
		done = &Import{edits: i.edits}
		return s.InTx(ctx, func(tx *store.Tx) error {
			for positions := range slices.Chunk(i.changing, importedAtOnce) {
				step, err := writeEdits(ctx, tx, clock, i.edits, positions)
				if step != nil {
					done.count(step)
				}
				if err != nil {
					return err
				}
				progress(done.Created + done.Changed)
			}
			tx.AdvanceEpoch(clock.Now())
			return nil
		})
	})
	return done.sorted(), err
}

func (i *Import) sorted() *Import {
	slices.SortStableFunc(i.Problems, func(a, b Problem) int { return a.Position - b.Position })
	return i
}
