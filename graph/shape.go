package graph

import (
	"strings"
	"sync"
	"unique"

	"github.com/99designs/gqlgen/graphql"
)

// shape is a selection with its fragments and directives worked out, so documents that ask for the same share their renderings.
type shape = unique.Handle[string]

// maxShapeBytes is several times what every field of a SKU takes. A larger selection is not worth keeping.
const maxShapeBytes = 4096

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
		if into.Len() > maxShapeBytes || (fromRow && field.Name != "__typename" && field.Name != allowanceField && !marked(on, field.Definition, markFromRow)) {
			return false
		}
		if len(field.Selections) > 0 && !describe(into, opCtx, field, fromRow) {
			return false
		}
	}
	into.WriteString("}")
	return true
}
