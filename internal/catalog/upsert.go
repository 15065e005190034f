package catalog

import (
	"context"
	"fmt"
	"reflect"
	"strconv"

	"flashsale/internal/gate"
	"flashsale/internal/outbox"
	"flashsale/internal/sale"
	"flashsale/internal/store"
)

// Upsert applies all the edits or none. It gives the SKUs in the edits' order, or every
// problem, with a field path that begins with the edit's position.
func (c *Catalog) Upsert(ctx context.Context, edits []sale.SkuEdit) ([]*sale.Sku, []*sale.UserError, error) {
	var plan editPlan
	problems, err := c.edit(ctx, func(ctx context.Context, tx *store.Tx) (*outbox.Notice, error) {
		plan = editPlan{edits: edits}
		return plan.run(ctx, tx, c.monitor)
	})
	if err != nil || problems != nil {
		return nil, problems, err
	}
	return plan.results, nil, nil
}

// editPlan is one attempt at some edits.
type editPlan struct {
	edits    []sale.SkuEdit
	results  []*sale.Sku
	problems []*sale.UserError

	oldTexts          map[string]*sale.Description
	created, replaced []*sale.Sku
	newTexts          []*sale.Description
	clearedTexts      []string
	notice            outbox.Notice
}

func (p *editPlan) run(ctx context.Context, tx *store.Tx, clock sale.Clock) (*outbox.Notice, error) {
	var ids, described, campaignIDs []string
	for _, edit := range p.edits {
		if sale.ValidSkuID(edit.ID) {
			ids = append(ids, edit.ID)
		}
		if id := edit.CampaignID.Value; id != nil && sale.ValidSkuID(*id) {
			campaignIDs = append(campaignIDs, *id)
		}
	}
	// A campaign is never deleted, so it needs no lock.
	campaigns, err := tx.Campaigns(ctx, campaignIDs)
	if err != nil {
		return nil, err
	}
	old, err := tx.LockSkus(ids)
	if err != nil {
		return nil, err
	}
	for _, edit := range p.edits {
		if sku := old[edit.ID]; sku != nil && sku.DescriptionVersion != 0 && edit.Description.Value != nil {
			described = append(described, edit.ID)
		}
	}
	if p.oldTexts, err = tx.Descriptions(ctx, described); err != nil {
		return nil, err
	}

	positions := make(map[string]int, len(p.edits))
	for i, edit := range p.edits {
		sku, problems := edit.Apply(old[edit.ID])
		if id := edit.CampaignID.Value; id != nil && sale.ValidSkuID(*id) && campaigns[*id] == nil {
			problems = append(problems, &sale.UserError{Code: sale.NotFound, Message: fmt.Sprintf("No campaign has the id %q.", *id), Field: []string{"campaignId"}})
		}
		if first, repeated := positions[edit.ID]; repeated {
			problems = []*sale.UserError{sale.Invalid("id", "%.64q is also at position %d.", edit.ID, first)}
		} else {
			positions[edit.ID] = i
		}
		for _, problem := range problems {
			p.problems = append(p.problems, problem.Under(strconv.Itoa(i)))
		}
		if len(p.problems) == 0 {
			p.add(edit, old[edit.ID], sku)
		}
	}
	if len(p.problems) > 0 {
		return nil, refusal(p.problems)
	}

	now := clock.Now()
	tx.CreateSkus(p.created, now)
	tx.ReplaceSkus(p.replaced, now)
	tx.SaveDescriptions(p.newTexts)
	tx.DeleteDescriptions(p.clearedTexts)
	p.notice.Seen.Need = gate.Idle
	return &p.notice, nil
}

// add plans the writes for one edit; none if it changes nothing.
func (p *editPlan) add(edit sale.SkuEdit, old, sku *sale.Sku) {
	p.results = append(p.results, sku)
	version := sku.Version + 1
	switch text, was := edit.Description.Value, p.oldTexts[sku.ID]; {
	case text != nil && (was == nil || was.Text != *text):
		sku.DescriptionVersion = version
		p.newTexts = append(p.newTexts, &sale.Description{SkuID: sku.ID, Version: version, Text: *text})
	case text == nil && edit.Description.Set && sku.DescriptionVersion != 0:
		sku.DescriptionVersion = 0
		p.clearedTexts = append(p.clearedTexts, sku.ID)
	}
	switch {
	case old == nil:
		p.created = append(p.created, sku)
	case !reflect.DeepEqual(old, sku):
		p.replaced = append(p.replaced, sku)
	default:
		return
	}
	sku.Version = version
	p.notice.Skus = append(p.notice.Skus, sale.SkuChange{Sku: sku, Cause: sale.Edited})
}
