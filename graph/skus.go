package graph

import (
	"context"
	"errors"

	"github.com/99designs/gqlgen/graphql"

	"flashsale/graph/paging"
	"flashsale/internal/auth"
	"flashsale/internal/cache"
	"flashsale/internal/catalog"
	"flashsale/internal/sale"
)

const (
	maxEdits       = 1000
	maxSearchBytes = 1024
)

func (r queryResolver) ServerTime(context.Context) (sale.Instant, error) {
	return r.root.Clock.Now(), nil
}

func (r queryResolver) Sku(ctx context.Context, id string) (*sale.Sku, error) {
	want := cache.Want{ID: id}
	if sku := r.root.Catalog.PeekSku(want); sku != nil || !r.root.Catalog.Exists(id) {
		return sku, nil
	}
	return loadersOf(ctx).skus.Load(ctx, want)
}

func (r queryResolver) Skus(ctx context.Context, filter *catalog.Filter, first int, after *string) (*paging.SkuConnection, error) {
	if filter == nil {
		filter = &catalog.Filter{}
	}
	afterID, err := paging.ParseSkuCursor(after)
	switch {
	case err != nil:
		return nil, badInput("%v", err)
	case first < 1 || first > paging.MaxPage:
		return nil, errPageSize
	case len(filter.IDs) > paging.MaxPage || len(filter.Status) > paging.MaxPage:
		return nil, badInput("a filter has at most %d ids and statuses", paging.MaxPage)
	case filter.Search != nil && len(*filter.Search) > maxSearchBytes:
		return nil, badInput("a search has at most %d bytes", maxSearchBytes)
	}
	page, err := r.root.Catalog.List(ctx, *filter, first, afterID)
	if err != nil {
		return nil, err
	}
	return paging.Skus(page.Skus, after != nil, page.More), nil
}

func (r skuResolver) Status(_ context.Context, sku *sale.Sku) (sale.SkuStatus, error) {
	return sku.Status(r.root.Clock.Now()), nil
}

func (r skuResolver) Description(ctx context.Context, sku *sale.Sku) (_ *string, err error) {
	if sku.DescriptionVersion == 0 {
		return nil, nil
	}
	want := cache.Want{ID: sku.ID, Version: sku.DescriptionVersion}
	description := r.root.Catalog.PeekDescription(want)
	if description == nil {
		if description, err = loadersOf(ctx).descriptions.Load(ctx, want); description == nil {
			return nil, err
		}
	}
	return &description.Text, nil
}

func (r skuResolver) ViewerAllowance(ctx context.Context, sku *sale.Sku) (*int, error) {
	if sku.PerBuyerLimit == nil || auth.From(ctx).Caller == nil {
		return nil, nil
	}
	held, err := loadersOf(ctx).held.Load(ctx, sku.ID)
	if err != nil {
		return nil, err
	}
	return new(max(*sku.PerBuyerLimit-held, 0)), nil
}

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
			StartsAt: optional(in.StartsAt), EndsAt: optional(in.EndsAt), State: optional(in.State),
		}
	}
	skus, problems, err := r.root.Catalog.Upsert(ctx, edits)
	for i, problem := range problems {
		problems[i] = problem.Under("input")
	}
	if errors.Is(err, sale.ErrUnavailable) {
		problems, err = []*sale.UserError{sale.Refusal(sale.Unavailable)}, nil
	}
	return &SkusPayload{Skus: skus, Errors: problems}, err
}

func optional[T any](field graphql.Omittable[*T]) sale.Optional[T] {
	return sale.Optional[T]{Set: field.IsSet(), Value: field.Value()}
}
