package graph

import (
	"bytes"
	"context"
	"io"

	"github.com/99designs/gqlgen/graphql"

	"flashsale/graph/paging"
	"flashsale/internal/sale"
)

type skuKey struct {
	shape     shape
	id        string
	allowance int
}

// facts is all, beside its row, that a SKU's rendered fields follow from. The resolvers are
// given them, so that a start or a pause in mid-rendering cannot make the bytes differ from their key.
type facts struct {
	status   sale.SkuStatus
	campaign *sale.Campaign
	// allowance is noAllowance if it is null or is not selected. Callers with the same allowance get the same bytes.
	allowance int
}

const noAllowance = -1

type factsKey struct{}

// factsOf reports false unless a rendering is under way.
func factsOf(ctx context.Context) (facts, bool) {
	fixed, ok := ctx.Value(factsKey{}).(facts)
	return fixed, ok
}

type rendering struct {
	// sku is compared as a pointer. Each version is one value, and a row that is read again is
	// another, so not even a restored database can pass off one row as another of the same version.
	sku   *sale.Sku
	shape shape
	facts
	// json has a hole for the description.
	json []byte
}

// size counts the shape too: what is selected under a null is in the shape and not in the JSON.
func (r *rendering) size() int { return 80 + cap(r.json) + len(r.shape.Value()) }

func (p place) sku(ctx context.Context, sku *sale.Sku) graphql.Marshaler {
	if sku == nil {
		return nil
	}
	return p.render(ctx, []*sale.Sku{sku}, false, func(ctx context.Context, _ int) graphql.Marshaler {
		return p.generated()._Sku(ctx, p.field.Selections, sku)
	})
}

func (p place) nodes(ctx context.Context, skus []*sale.Sku) graphql.Marshaler {
	return p.render(ctx, skus, true, func(ctx context.Context, i int) graphql.Marshaler {
		return p.generated()._Sku(ctx, p.field.Selections, skus[i])
	})
}

func (p place) edges(ctx context.Context, edges []*paging.SkuEdge) graphql.Marshaler {
	skus := make([]*sale.Sku, len(edges))
	for i, edge := range edges {
		skus[i] = edge.Node
	}
	return p.render(ctx, skus, true, func(ctx context.Context, i int) graphql.Marshaler {
		return p.generated()._SkuEdge(ctx, p.field.Selections, edges[i])
	})
}

// feed stands in for gqlgen's reader of a subscription's channel, whose events pass no middleware.
func (p place) feed(events <-chan *sale.Sku) any {
	if !p.renderable {
		return events
	}
	return func(ctx context.Context) graphql.Marshaler {
		var sku *sale.Sku
		select {
		case sku = <-events:
		case <-ctx.Done():
		}
		if sku == nil {
			return nil
		}
		event := graphql.NewFieldSet([]graphql.CollectedField{p.field})
		if event.Values[0] = p.sku(ctx, sku); event.Values[0] == nil {
			event.Values[0] = p.generated()._Sku(ctx, p.field.Selections, sku)
		}
		return event
	}
}

// render calls draw for each of the SKUs that has no valid rendering.
func (p place) render(ctx context.Context, skus []*sale.Sku, list bool, draw func(context.Context, int) graphql.Marshaler) graphql.Marshaler {
	if !p.renderable {
		return nil
	}
	out := &renderedSkus{items: make([]*rendering, len(skus)), list: list}
	if p.description {
		if out.descriptions = p.descriptionsAtHand(skus); out.descriptions == nil {
			return nil
		}
	}
	var viewer *viewer
	if p.allowance {
		viewer = newViewer(ctx)
	}
	// Most SKUs' own rendering will do. Taking those first lets the processor wait for several at once.
	for i, sku := range skus {
		if own, _ := sku.Rendered.Load().(*rendering); own != nil && own.shape == p.shape {
			out.items[i] = own
		}
	}
	now, hits := p.root.Clock.Now(), 0
	for i, sku := range skus {
		campaign, err := p.root.Catalog.CampaignOf(ctx, sku)
		if err != nil {
			return nil
		}
		present := facts{sku.Status(now, campaign), campaign, noAllowance}
		if allowance, err := viewer.allowance(ctx, sku, campaign); err != nil {
			return nil
		} else if allowance != nil {
			present.allowance = *allowance
		}
		valid := func(known *rendering) bool {
			return known.sku == sku && known.shape == p.shape && known.facts == present
		}
		own := out.items[i]
		if own != nil && valid(own) {
			hits++
			continue
		}
		key := skuKey{p.shape, sku.ID, present.allowance}
		known, ok := p.skus.Get(key, valid)
		if !ok {
			known = &rendering{sku, p.shape, present, marshal(draw(context.WithValue(ctx, factsKey{}, present), i))}
			// A SKU keeps its first selection itself, where it takes no look-up and goes when the version does.
			if (sku.Rendered.Load() == nil || (own != nil && own.allowance == present.allowance)) && known.size() <= sale.MaxRenderedBytes {
				sku.Rendered.Store(known)
			} else {
				p.skus.Set(key, known)
			}
		}
		out.items[i] = known
	}
	p.skus.CountHits(hits)
	if p.description && !operationOf(ctx).reply.tryText(out.textBytes()) {
		return nil
	}
	return out
}

// descriptionsAtHand gives nil if one has to be loaded. The resolver does that, and reports what goes wrong.
func (p place) descriptionsAtHand(skus []*sale.Sku) []string {
	texts := make([]string, len(skus))
	for i, sku := range skus {
		if sku.DescriptionVersion == 0 {
			continue
		}
		description := p.root.Catalog.PeekDescription(descriptionWanted(sku))
		if description == nil {
			return nil
		}
		texts[i] = description.Text
	}
	return texts
}

type renderedSkus struct {
	items []*rendering
	// descriptions is nil if none is selected.
	descriptions []string
	list         bool
}

func (r *renderedSkus) textBytes() (total int) {
	for i, text := range r.descriptions {
		total += len(text) * bytes.Count(r.items[i].json, holeJSON)
	}
	return total
}

var openList, comma, closeList = []byte("["), []byte(","), []byte("]")

func (r *renderedSkus) MarshalGQL(w io.Writer) {
	if buffer, ok := w.(*bytes.Buffer); ok {
		length := r.textBytes() + 64 // For what follows.
		for _, item := range r.items {
			length += len(item.json) + 1
		}
		makeRoom(buffer, length)
	}
	if r.list {
		_, _ = w.Write(openList)
	}
	for i, item := range r.items {
		if i > 0 {
			_, _ = w.Write(comma)
		}
		if r.descriptions == nil {
			_, _ = w.Write(item.json)
		} else {
			writeFilled(w, item.json, r.descriptions[i])
		}
	}
	if r.list {
		_, _ = w.Write(closeList)
	}
}
