package graph

import (
	"context"
	"errors"

	"github.com/99designs/gqlgen/graphql"

	"flashsale/internal/auth"
	"flashsale/internal/sale"
)

const maxEdits = 1000

func (r mutationResolver) UpsertSkus(ctx context.Context, input []*SkuInput) (*SkusPayload, error) {
	if err := staff(ctx, auth.EditCatalog, auth.ScopeCatalog); err != nil {
		return nil, err
	}
	if len(input) > maxEdits {
		return &SkusPayload{Errors: []*sale.UserError{sale.Invalid("input", "One call changes at most %d SKUs.", maxEdits)}}, nil
	}
	edits := make([]sale.SkuEdit, len(input))
	for i, in := range input {
		edits[i] = sale.SkuEdit{
			ID: in.ID, Name: optional(in.Name), Description: optional(in.Description), ImageURL: optional(in.ImageURL),
			Price: optional(in.Price), CompareAtPrice: optional(in.CompareAtPrice),
			Total: optional(in.Total), PerBuyerLimit: optional(in.PerBuyerLimit), HoldSeconds: optional(in.HoldSeconds),
			StartsAt: optional(in.StartsAt), EndsAt: optional(in.EndsAt), State: optional(in.State), CampaignID: optional(in.CampaignID),
		}
	}
	skus, problems, err := r.root.Catalog.Upsert(ctx, edits)
	problems, err = userErrors(problems, err)
	return &SkusPayload{Skus: skus, Errors: problems}, err
}

func (r mutationResolver) UpsertCampaign(ctx context.Context, in CampaignInput) (*CampaignPayload, error) {
	if err := staff(ctx, auth.EditCatalog, auth.ScopeCatalog); err != nil {
		return nil, err
	}
	campaign, problems, err := r.root.Catalog.UpsertCampaign(ctx, sale.CampaignEdit{
		ID: in.ID, Name: optional(in.Name), PerBuyerLimit: optional(in.PerBuyerLimit), Paused: optional(in.Paused),
		RequiredScope: optional(in.RequiredScope), WaitingRoom: optional(in.WaitingRoom),
	})
	problems, err = userErrors(problems, err)
	return &CampaignPayload{Campaign: campaign, Errors: problems}, err
}

// userErrors puts an edit's problems under `input`, and makes a fault that will pass one of them.
func userErrors(problems []*sale.UserError, err error) ([]*sale.UserError, error) {
	if errors.Is(err, sale.ErrUnavailable) {
		return []*sale.UserError{sale.Refusal(sale.Unavailable)}, nil
	}
	for i, problem := range problems {
		problems[i] = problem.Under("input")
	}
	return problems, err
}

func optional[T any](field graphql.Omittable[*T]) sale.Optional[T] {
	return sale.Optional[T]{Set: field.IsSet(), Value: field.Value()}
}
