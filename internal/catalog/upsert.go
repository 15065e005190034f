package catalog

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strconv"

	"flashsale/internal/gate"
	"flashsale/internal/outbox"
	"flashsale/internal/sale"
	"flashsale/internal/store"
)

// Edits is a list of edits, each of which is made when its SKU has been read: a sheet's price means nothing without a currency.
type Edits struct {
	IDs []string
	// At gives the edit at a position, and what is wrong with how it was written. old is nil for a new SKU.
	At func(position int, old *sale.Sku) (sale.SkuEdit, []*sale.UserError)
}

// Problem is what is wrong with the edit at a position.
type Problem struct {
	Position int
	*sale.UserError
}

// Outcome is what the edit at a position does to a SKU that it creates or changes.
type Outcome struct {
	Position int
	Edit     sale.SkuEdit
	// Old is nil for a new SKU.
	Old, New *sale.Sku
	// OldDescription is nil unless the edit names the description and the SKU had one.
	OldDescription *sale.Description
}

// Upsert applies all the edits or none. It gives the SKUs in the edits' order, or every
// problem, with a field path that begins with the edit's position.
func (c *Catalog) Upsert(ctx context.Context, list []sale.SkuEdit) ([]*sale.Sku, []*sale.UserError, error) {
	edits := Edits{IDs: make([]string, len(list))}
	positions, firsts := make([]int, len(list)), make(map[string]int, len(list))
	for i, edit := range slices.Backward(list) {
		edits.IDs[i], positions[i], firsts[edit.ID] = edit.ID, i, i
	}
	edits.At = func(i int, _ *sale.Sku) (sale.SkuEdit, []*sale.UserError) {
		if first := firsts[list[i].ID]; first != i {
			return sale.SkuEdit{}, []*sale.UserError{sale.Invalid("id", "%.64q is also at position %d.", list[i].ID, first)}
		}
		return list[i], nil
	}
	plan, err := c.upsert(ctx, edits, positions)
	if err != nil {
		return nil, nil, err
	}
	var problems []*sale.UserError
	for _, problem := range plan.problems {
		problems = append(problems, problem.Under(strconv.Itoa(problem.Position)))
	}
	if problems != nil {
		return nil, problems, nil
	}
	return plan.results, nil, nil
}

// upsert commits the edits at some positions and spreads the news, unless the plan that it gives has problems.
func (c *Catalog) upsert(ctx context.Context, edits Edits, positions []int) (plan *editPlan, err error) {
	_, err = c.edit(ctx, func(ctx context.Context, tx *store.Tx) (*outbox.Notice, error) {
		if plan, err = writeEdits(ctx, tx, c.monitor, edits, positions); err != nil {
			return nil, err
		}
		notice := &outbox.Notice{Seen: gate.Facts{Need: gate.Idle}}
		for _, outcome := range plan.outcomes {
			notice.Skus = append(notice.Skus, sale.SkuChange{Sku: outcome.New, Cause: sale.Edited})
		}
		return notice, nil
	})
	return plan, err
}

// writeEdits locks the SKUs, and writes those that change. If the plan has problems, the error is a refusal.
func writeEdits(ctx context.Context, tx *store.Tx, clock sale.Clock, edits Edits, positions []int) (*editPlan, error) {
	old, err := tx.LockSkus(edits.validIDs(positions))
	if err != nil {
		return nil, err
	}
	p, err := planEdits(ctx, tx.Reader, old, edits, positions)
	if err != nil {
		return nil, err
	}
	if len(p.problems) > 0 {
		return p, refusal{p.problems[0].UserError}
	}
	now := clock.Now()
	tx.CreateSkus(p.created, now)
	tx.ReplaceSkus(p.replaced, now)
	tx.SaveDescriptions(p.newTexts)
	tx.DeleteDescriptions(p.clearedTexts)
	return p, nil
}

func (e Edits) validIDs(positions []int) []string {
	ids := make([]string, 0, len(positions))
	for _, position := range positions {
		if sale.ValidSkuID(e.IDs[position]) {
			ids = append(ids, e.IDs[position])
		}
	}
	return ids
}

// editPlan is what some edits would do to the SKUs as they were read.
type editPlan struct {
	problems []Problem
	// results has a SKU for each sound edit, and outcomes leaves out those that change nothing.
	results  []*sale.Sku
	outcomes []Outcome

	created, replaced []*sale.Sku
	newTexts          []*sale.Description
	clearedTexts      []string
}

func planEdits(ctx context.Context, r store.Reader, old map[string]*sale.Sku, edits Edits, positions []int) (*editPlan, error) {
	outcomes, miswritten := make([]Outcome, len(positions)), make([][]*sale.UserError, len(positions))
	var described, campaignIDs []string
	for i, position := range positions {
		o := &outcomes[i]
		o.Position, o.Old = position, old[edits.IDs[position]]
		o.Edit, miswritten[i] = edits.At(position, o.Old)
		if id := o.Edit.CampaignID.Value; id != nil && sale.ValidSkuID(*id) {
			campaignIDs = append(campaignIDs, *id)
		}
		if o.Old != nil && o.Old.DescriptionVersion != 0 && o.Edit.Description.Set {
			described = append(described, o.Old.ID)
		}
	}
	// A campaign is never deleted, so it needs no lock.
	campaigns, err := r.Campaigns(ctx, campaignIDs)
	if err != nil {
		return nil, err
	}
	oldTexts, err := r.Descriptions(ctx, described)
	if err != nil {
		return nil, err
	}

	p := &editPlan{}
	for i, o := range outcomes {
		var broken []*sale.UserError
		o.New, broken = o.Edit.Apply(o.Old)
		if id := o.Edit.CampaignID.Value; id != nil && sale.ValidSkuID(*id) && campaigns[*id] == nil {
			broken = append(broken, &sale.UserError{Code: sale.NotFound, Message: fmt.Sprintf("No campaign has the id %q.", *id), Field: []string{"campaignId"}})
		}
		problems := merge(miswritten[i], broken)
		for _, problem := range problems {
			p.problems = append(p.problems, Problem{o.Position, problem})
		}
		if len(problems) == 0 {
			o.OldDescription = oldTexts[o.New.ID]
			p.add(o)
		}
	}
	return p, nil
}

// merge leaves out the broken rules that only follow from a miswritten field. Without a sound id, any of them may.
func merge(miswritten, broken []*sale.UserError) []*sale.UserError {
	return append(miswritten, slices.DeleteFunc(broken, func(rule *sale.UserError) bool {
		return slices.ContainsFunc(miswritten, func(fault *sale.UserError) bool { return fault.Field[0] == "id" || fault.Field[0] == rule.Field[0] })
	})...)
}

// add plans the writes for one edit; none if it changes nothing.
func (p *editPlan) add(o Outcome) {
	sku := o.New
	p.results = append(p.results, sku)
	version := sku.Version + 1
	switch text, was := o.Edit.Description.Value, o.OldDescription; {
	case text != nil && (was == nil || was.Text != *text):
		sku.DescriptionVersion = version
		p.newTexts = append(p.newTexts, &sale.Description{SkuID: sku.ID, Version: version, Text: *text})
	case text == nil && o.Edit.Description.Set && sku.DescriptionVersion != 0:
		sku.DescriptionVersion = 0
		p.clearedTexts = append(p.clearedTexts, sku.ID)
	}
	switch {
	case o.Old == nil:
		p.created = append(p.created, sku)
	case !reflect.DeepEqual(o.Old, sku):
		p.replaced = append(p.replaced, sku)
	default:
		return
	}
	sku.Version = version
	p.outcomes = append(p.outcomes, o)
}
