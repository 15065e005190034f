package graph

import (
	"bytes"
	"context"
	"io"
	"strings"
	"sync"

	"github.com/99designs/gqlgen/graphql"

	"flashsale/internal/memo"
	"flashsale/internal/orders"
	"flashsale/internal/sale"
)

// renderer saves gqlgen's work on each field of each SKU. It has the generated code render a
// SKU once, and reuses the bytes for as long as the selection, the version and the facts are the same.
type renderer struct {
	root   *Resolver
	schema *executableSchema
	// rendered has those that do not fit in the SKU itself.
	rendered *memo.Cache[renderKey, *rendering]
}

type renderKey struct {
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
	json []byte
}

// size counts the shape too: what is selected under a null is in the shape and not in the JSON.
func (r *rendering) size() int { return 80 + cap(r.json) + len(r.shape.Value()) }

func newRenderer(root *Resolver, schema *executableSchema) *renderer {
	return &renderer{root, schema, memo.New("rendered", 64<<20, func(key renderKey, r *rendering) int { return r.size() + len(key.id) })}
}

func (r *renderer) aroundField(ctx context.Context, next graphql.Resolver) (any, error) {
	result, err := next(ctx)
	if err != nil {
		return result, err
	}
	switch value := result.(type) {
	case *sale.Sku:
		if value != nil {
			if out := r.render(ctx, value); out != nil {
				return out, nil
			}
		}
	case *orders.Result:
		if value != nil && value.Order == nil && value.Problem != nil && value.Problem.Field == nil {
			if out := r.renderRefusal(ctx, value); out != nil {
				return out, nil
			}
		}
	case []*sale.Sku:
		if out := r.render(ctx, value...); out != nil {
			out.list = true
			return out, nil
		}
	}
	return result, nil
}

// render gives nil if the selection has a field that does not follow from the row and the facts.
func (r *renderer) render(ctx context.Context, skus ...*sale.Sku) *renderedSkus {
	opCtx, field := graphql.GetOperationContext(ctx), graphql.GetFieldContext(ctx).Field
	selected := operationOf(ctx).shapeOf(opCtx, field, true)
	if selected == (shape{}) {
		return nil
	}
	out := &renderedSkus{items: make([][]byte, len(skus))}
	now, hits := r.root.Clock.Now(), 0
	var viewer *viewer
	if strings.Contains(selected.Value(), ":"+allowanceField+" ") {
		viewer = newViewer(ctx)
	}
	for i, sku := range skus {
		campaign, err := r.root.Catalog.CampaignOf(ctx, sku)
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
			return known.sku == sku && known.shape == selected && known.facts == present
		}
		own, _ := sku.Rendered.Load().(*rendering)
		if own != nil && valid(own) {
			out.items[i] = own.json
			hits++
			continue
		}
		key := renderKey{selected, sku.ID, present.allowance}
		known, ok := r.rendered.Get(key, valid)
		if !ok {
			fixed := context.WithValue(ctx, factsKey{}, present)
			known = &rendering{sku, selected, present, marshal(newExecutionContext(opCtx, r.schema, nil)._Sku(fixed, field.Selections, sku))}
			// A SKU keeps its first selection itself, where it takes no look-up and goes when the version does.
			if (own == nil || (own.shape == selected && own.allowance == present.allowance)) && known.size() <= sale.MaxRenderedBytes {
				sku.Rendered.Store(known)
			} else {
				r.rendered.Set(key, known)
			}
		}
		out.items[i] = known.json
	}
	r.rendered.CountHits(hits)
	return out
}

// renderRefusal does the same for a payload with no order, which is what most of a crowd is told.
func (r *renderer) renderRefusal(ctx context.Context, result *orders.Result) graphql.Marshaler {
	opCtx, field := graphql.GetOperationContext(ctx), graphql.GetFieldContext(ctx).Field
	key := renderKey{shape: operationOf(ctx).shapeOf(opCtx, field, false), id: string(result.Problem.Code) + " " + result.Problem.Message}
	if key.shape == (shape{}) {
		return nil
	}
	known, ok := r.rendered.Get(key, nil)
	if !ok {
		known = &rendering{shape: key.shape, json: marshal(newExecutionContext(opCtx, r.schema, nil)._OrderPayload(ctx, field.Selections, result))}
		r.rendered.Set(key, known)
	}
	return graphql.WriterFunc(func(w io.Writer) { _, _ = w.Write(known.json) })
}

var scratch = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func marshal(value graphql.Marshaler) []byte {
	buffer := scratch.Get().(*bytes.Buffer)
	defer scratch.Put(buffer)
	buffer.Reset()
	value.MarshalGQL(buffer)
	return bytes.Clone(buffer.Bytes())
}

type renderedSkus struct {
	items [][]byte
	list  bool
}

var openList, comma, closeList = []byte("["), []byte(","), []byte("]")

func (r *renderedSkus) MarshalGQL(w io.Writer) {
	if !r.list {
		_, _ = w.Write(r.items[0])
		return
	}
	if buffer, ok := w.(*bytes.Buffer); ok {
		length := 256 // For what follows the list.
		for _, item := range r.items {
			length += len(item) + 1
		}
		buffer.Grow(length)
	}
	_, _ = w.Write(openList)
	for i, item := range r.items {
		if i > 0 {
			_, _ = w.Write(comma)
		}
		_, _ = w.Write(item)
	}
	_, _ = w.Write(closeList)
}
