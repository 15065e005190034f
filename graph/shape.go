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

// selection is what the renderer has to know of a field's selection.
type selection struct {
	// shape is zero for a huge selection.
	shape shape
	// renderable is set if it has a shape, and the schema marks all of its fields for rendering.
	renderable             bool
	allowance, description bool
}

// selections remembers each field's selection.
type selections struct{ byField sync.Map }

func (op *operation) selectionOf(opCtx *graphql.OperationContext, field graphql.CollectedField) *selection {
	if len(field.Selections) == 0 {
		return &selection{}
	}
	// A selection that was merged from several places is a new slice for each request, though the same for all of a list's items.
	known, key := &op.selections, any(&field.Selections[0])
	if op.document.selections != nil && len(field.Selections) == len(field.SelectionSet) {
		known, key = op.document.selections, field.Field
	}
	if found, ok := known.byField.Load(key); ok {
		return found.(*selection)
	}
	found := &selection{renderable: true}
	var text strings.Builder
	if found.describe(&text, opCtx, field) {
		found.shape = unique.Make(text.String())
	} else {
		found.renderable = false
	}
	known.byField.Store(key, found)
	return found
}

// describe gives up, and reports false, once the text is too long.
func (s *selection) describe(into *strings.Builder, opCtx *graphql.OperationContext, parent graphql.CollectedField) bool {
	on := parsedSchema.Types[parent.Definition.Type.Name()]
	into.WriteString(on.Name + "{")
	for _, field := range graphql.CollectFields(opCtx, parent.Selections, []string{on.Name}) {
		into.WriteString(field.Alias + ":" + field.Name + " ")
		s.renderable = s.renderable && (field.Name == "__typename" || marked(on, field.Definition, markFromRow, markRendered))
		s.allowance, s.description = s.allowance || field.Name == "viewerAllowance", s.description || field.Name == "description"
		if into.Len() > maxShapeBytes || (len(field.Selections) > 0 && !s.describe(into, opCtx, field)) {
			return false
		}
	}
	into.WriteString("}")
	return true
}
