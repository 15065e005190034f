package graph

import (
	"context"
	"math"
	"slices"

	"flashsale/graph/paging"
	"flashsale/internal/cache"
	"flashsale/internal/catalog"
	"flashsale/internal/sale"
	"flashsale/internal/views"
)

const maxSearchBytes = 1024

func (r queryResolver) ServerTime(context.Context) (sale.Instant, error) {
	return r.root.Clock.Now(), nil
}

func (r queryResolver) Sku(ctx context.Context, id string) (sku *sale.Sku, err error) {
	want := cache.Want{ID: id}
	if sku = r.root.Catalog.PeekSku(want); sku == nil && r.root.Catalog.Exists(id) {
		sku, err = loadersOf(ctx).skus.Load(ctx, want)
	}
	if sku == nil {
		basisOf(ctx).AddLists(sale.Never)
	} else {
		basisOf(ctx).AddSkus(sku)
	}
	return sku, err
}

func (r queryResolver) Skus(ctx context.Context, filter *catalog.Filter, first int, after *string) (*paging.SkuConnection, error) {
	if filter == nil {
		filter = &catalog.Filter{}
	}
	return r.root.listSkus(ctx, *filter, first, after)
}

func (r *Resolver) listSkus(ctx context.Context, filter catalog.Filter, first int, after *string) (*paging.SkuConnection, error) {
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
	page, err := r.Catalog.List(ctx, filter, first, afterID)
	if err != nil {
		return nil, err
	}
	basisOf(ctx).AddLists(page.Until)
	basisOf(ctx).AddSkus(page.Skus...)
	return paging.Skus(page.Skus, after != nil, page.More), nil
}

func (r skuResolver) Status(ctx context.Context, sku *sale.Sku) (sale.SkuStatus, error) {
	if fixed, ok := factsOf(ctx); ok {
		return fixed.status, nil
	}
	campaign, err := r.root.Catalog.CampaignOf(ctx, sku)
	return sku.Status(r.root.Clock.Now(), campaign), err
}

func (r skuResolver) Views(ctx context.Context, sku *sale.Sku) (_ int, err error) {
	basisOf(ctx).Limit(views.ReplyLife)
	want := cache.Want{ID: sku.ID}
	seen := r.root.Views.Peek(want)
	if seen == nil {
		if seen, err = loadersOf(ctx).views.Load(ctx, want); err != nil {
			return 0, err
		}
	}
	return int(min(seen.Count, math.MaxInt32)), nil
}

func (r mutationResolver) RecordView(ctx context.Context, skuID string) (bool, error) {
	// The index's word is enough for a view: asking SQL about each made-up id would let anyone reach it.
	exists := r.root.Catalog.Exists(skuID)
	if exists {
		r.root.Views.Record(ctx, skuID)
	}
	return exists, nil
}

func descriptionWanted(sku *sale.Sku) cache.Want {
	return cache.Want{ID: sku.ID, Version: sku.DescriptionVersion}
}

func (r skuResolver) Description(ctx context.Context, sku *sale.Sku) (_ *string, err error) {
	if sku.DescriptionVersion == 0 {
		return nil, nil
	}
	if _, rendering := factsOf(ctx); rendering {
		return &hole, nil
	}
	want := descriptionWanted(sku)
	description := r.root.Catalog.PeekDescription(want)
	if description == nil {
		if description, err = loadersOf(ctx).descriptions.Load(ctx, want); description == nil {
			return nil, err
		}
	}
	if err := operationOf(ctx).reply.addText(len(description.Text)); err != nil {
		return nil, err
	}
	return &description.Text, nil
}

func (r subscriptionResolver) SkuUpdated(ctx context.Context, ids []string) (<-chan *sale.Sku, error) {
	if len(ids) < 1 || len(ids) > paging.MaxPage || slices.ContainsFunc(ids, func(id string) bool { return len(id) > sale.MaxSkuIDBytes }) {
		return nil, badInput("ids has 1 to %d ids, of at most %d bytes", paging.MaxPage, sale.MaxSkuIDBytes)
	}
	return r.root.Catalog.Watch(ctx, ids)
}
