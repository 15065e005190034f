package graph

import (
	"bytes"
	"context"
	"crypto/rand"
	"io"
	"sync"

	"github.com/99designs/gqlgen/graphql"

	"flashsale/graph/paging"
	"flashsale/internal/memo"
	"flashsale/internal/orders"
	"flashsale/internal/sale"
)

// renderer saves gqlgen's work on each field of what a crowd is sent. It has the generated code
// render a value once, and reuses the bytes for as long as all that went into them is the same.
type renderer struct {
	root   *Resolver
	schema *executableSchema
	// skus has the renderings that do not fit in the SKU itself.
	skus     *memo.Cache[skuKey, *rendering]
	outcomes *memo.Cache[outcomeKey, []byte]
}

func newRenderer(root *Resolver, schema *executableSchema) *renderer {
	return &renderer{
		root, schema,
		memo.New("rendered", 64<<20, func(key skuKey, r *rendering) int { return r.size() + len(key.id) }),
		memo.New("outcome", 4<<20, func(key outcomeKey, json []byte) int { return 160 + cap(json) + len(key.shape.Value()) }),
	}
}

func (r *renderer) aroundField(ctx context.Context, next graphql.Resolver) (any, error) {
	result, err := next(ctx)
	if err != nil {
		return result, err
	}
	var out graphql.Marshaler
	switch value := result.(type) {
	case *sale.Sku:
		// Inside an edge it is part of a larger rendering, whose facts it must keep to.
		if _, inside := factsOf(ctx); inside {
			break
		}
		out = r.at(ctx).sku(ctx, value)
	case []*sale.Sku:
		out = r.at(ctx).nodes(ctx, value)
	case []*paging.SkuEdge:
		out = r.at(ctx).edges(ctx, value)
	case <-chan *sale.Sku:
		return r.at(ctx).feed(value), nil
	case *sale.Order:
		out = r.at(ctx).order(ctx, value)
	case *orders.Result:
		out = r.at(ctx).payload(ctx, value)
	}
	if out == nil {
		return result, nil
	}
	return out, nil
}

// place is the renderer at one field of an operation. Its methods give nil where gqlgen has to do the work.
type place struct {
	*renderer
	*selection
	opCtx *graphql.OperationContext
	field graphql.CollectedField
}

func (r *renderer) at(ctx context.Context) place {
	opCtx, field := graphql.GetOperationContext(ctx), graphql.GetFieldContext(ctx).Field
	return place{r, operationOf(ctx).selectionOf(opCtx, field), opCtx, field}
}

func (p place) generated() *executionContext { return newExecutionContext(p.opCtx, p.schema, nil) }

var scratch = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func marshal(value graphql.Marshaler) []byte {
	buffer := scratch.Get().(*bytes.Buffer)
	defer scratch.Put(buffer)
	buffer.Reset()
	value.MarshalGQL(buffer)
	return bytes.Clone(buffer.Bytes())
}

// hole stands in a rendering for a text that is filled in each time. It is never sent, so no user's text can equal it.
var (
	hole     = rand.Text()
	holeJSON = marshal(graphql.MarshalString(hole))
)

func writeFilled(w io.Writer, json []byte, text string) {
	for found := true; found; {
		var before []byte
		before, json, found = bytes.Cut(json, holeJSON)
		if _, _ = w.Write(before); found {
			graphql.MarshalString(text).MarshalGQL(w)
		}
	}
}
