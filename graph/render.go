package graph

import (
	"bytes"
	"context"
	"io"
	"strings"
	"sync"
	"unique"

	"github.com/99designs/gqlgen/graphql"

	"flashsale/internal/memo"
	"flashsale/internal/orders"
	"flashsale/internal/sale"
)

// renderer saves gqlgen's work on each field of each SKU. It has the generated code render a
// SKU once, and reuses the bytes for as long as the selection, the version and the status are the same.
type renderer struct {
	root   *Resolver
	schema *executableSchema
	// rendered has those that do not fit in the SKU itself.
	rendered *memo.Cache[renderKey, *rendering]
}

// shape is a selection with its fragments and directives worked out, so documents that ask for the same share their renderings.
type shape = unique.Handle[string]

type renderKey struct {
	shape shape
	id    string
}

type rendering struct {
	// sku is compared as a pointer. Each version is one value, and a row that is read again is
	// another, so not even a restored database can pass off one row as another of the same version.
	sku    *sale.Sku
	shape  shape
	status sale.SkuStatus
	json   []byte
}

// size counts the shape too: what is selected under a null is in the shape and not in the JSON.
func (r *rendering) size() int { return 64 + cap(r.json) + len(r.shape.Value()) }

// maxShapeBytes is several times what every field of a SKU takes. A larger selection is not worth keeping.
const maxShapeBytes = 4096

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

// render gives nil if the selection has a field that does not follow from the row.
func (r *renderer) render(ctx context.Context, skus ...*sale.Sku) *renderedSkus {
	opCtx, field := graphql.GetOperationContext(ctx), graphql.GetFieldContext(ctx).Field
	selected := operationOf(ctx).shapeOf(opCtx, field, true)
	if selected == (shape{}) {
		return nil
	}
	out := &renderedSkus{items: make([][]byte, len(skus))}
	now, hits := r.root.Clock.Now(), 0
	for i, sku := range skus {
		campaign, err := r.root.Catalog.CampaignOf(ctx, sku)
		if err != nil {
			return nil
		}
		status := sku.Status(now, campaign)
		valid := func(known *rendering) bool {
			return known.sku == sku && known.shape == selected && known.status == status
		}
		own, _ := sku.Rendered.Load().(*rendering)
		if own != nil && valid(own) {
			out.items[i] = own.json
			hits++
			continue
		}
		key := renderKey{selected, sku.ID}
		known, ok := r.rendered.Get(key, valid)
		if !ok {
			known = &rendering{sku, selected, status, marshal(newExecutionContext(opCtx, r.schema, nil)._Sku(withStatus(ctx, status), field.Selections, sku))}
			// A SKU keeps its first selection itself, where it takes no look-up and goes when the version does.
			if (own == nil || own.shape == selected) && known.size() <= sale.MaxRenderedBytes {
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
	key := renderKey{operationOf(ctx).shapeOf(opCtx, field, false), string(result.Problem.Code) + " " + result.Problem.Message}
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

type statusKey struct{}

// withStatus fixes the status that is rendered, so that a start or a pause in mid-rendering cannot make the bytes differ from their key.
func withStatus(ctx context.Context, status sale.SkuStatus) context.Context {
	return context.WithValue(ctx, statusKey{}, status)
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

// shapes remembers the shape of each field's selection.
type shapes struct{ byField sync.Map }

// shapeOf gives the zero shape for a huge selection, or if every field has to follow from a SKU's row, and one does not.
func (op *operation) shapeOf(opCtx *graphql.OperationContext, field graphql.CollectedField, fromRow bool) shape {
	if len(field.Selections) == 0 {
		return shape{}
	}
	// A selection that was merged from several places is a new slice for each request, though the same for all of a list's items.
	known, key := &op.shapes, any(&field.Selections[0])
	if op.document.shapes != nil && len(field.Selections) == len(field.SelectionSet) {
		known, key = op.document.shapes, field.Field
	}
	if found, ok := known.byField.Load(key); ok {
		return found.(shape)
	}
	var found shape
	var text strings.Builder
	if describe(&text, opCtx, field, fromRow) {
		found = unique.Make(text.String())
	}
	known.byField.Store(key, found)
	return found
}

func describe(into *strings.Builder, opCtx *graphql.OperationContext, parent graphql.CollectedField, fromRow bool) bool {
	on := parsedSchema.Types[parent.Definition.Type.Name()]
	into.WriteString(on.Name + "{")
	for _, field := range graphql.CollectFields(opCtx, parent.Selections, []string{on.Name}) {
		into.WriteString(field.Alias + ":" + field.Name + " ")
		if into.Len() > maxShapeBytes || (fromRow && field.Name != "__typename" && !marked(on, field.Definition, markFromRow)) {
			return false
		}
		if len(field.Selections) > 0 && !describe(into, opCtx, field, fromRow) {
			return false
		}
	}
	into.WriteString("}")
	return true
}
