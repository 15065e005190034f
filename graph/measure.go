package graph

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/99designs/gqlgen/graphql"
	"github.com/99designs/gqlgen/graphql/errcode"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"flashsale/graph/paging"
)

const (
	maxTokens  = 5000
	maxDepth   = 20
	maxAliases = 200
	maxCost    = 50_000
	// maxRepeats bounds the selections of one name in one document's text: validation compares them in pairs.
	maxRepeats   = 400
	maxTextBytes = 32 << 20

	markPublic  = "public"
	markFromRow = "fromRow"
)

// introspectionPages stand in for the page sizes of introspection's long lists.
var introspectionPages = map[string]int{"__Schema.types": 40, "__Type.fields": 5}

// size is what a selection amounts to with every fragment spread out.
type size struct {
	// cost is the selections, each times the page sizes above it.
	cost, selections, depth, aliases int
	// private is set if any field lacks a public mark.
	private bool
}

// ceiling keeps sums that double at each level from overflowing.
const ceiling = 1 << 40

func (s *size) add(other size) {
	s.cost, s.selections = min(s.cost+other.cost, ceiling), min(s.selections+other.selections, ceiling)
	s.aliases, s.depth = min(s.aliases+other.aliases, ceiling), max(s.depth, other.depth)
	s.private = s.private || other.private
}

func (s size) check() error {
	switch {
	case s.depth > maxDepth:
		return overLimit("A document is at most %d fields deep.", maxDepth)
	case s.aliases > maxAliases:
		return overLimit("An operation has at most %d aliases.", maxAliases)
	case s.cost > maxCost:
		return overLimit("An operation costs at most %d: 1 for each selection, times the page sizes above it.", maxCost)
	}
	return nil
}

// meter measures a document that may not be valid. It visits each fragment once, so its time is linear in the text.
type meter struct {
	fragments map[string]*ast.FragmentDefinition
	// measured holds nil for a fragment that is being measured.
	measured map[string]*size
	// variables is nil before they are known. A page size in a variable then counts as 1, and sets open.
	variables    map[string]any
	open, cyclic bool
	repeats      map[string]int
}

func newMeter(parsed *ast.QueryDocument, variables map[string]any) *meter {
	m := &meter{fragments: map[string]*ast.FragmentDefinition{}, measured: map[string]*size{}, variables: variables}
	for _, fragment := range parsed.Fragments {
		m.fragments[fragment.Name] = fragment
	}
	return m
}

// measureDocument refuses a document that is over a limit with any variables. It gives each operation's size, or nil if variables decide it.
func measureDocument(parsed *ast.QueryDocument) (map[string]size, error) {
	m, sizes, selections := newMeter(parsed, nil), map[string]size{}, 0
	m.repeats = map[string]int{}
	for _, op := range parsed.Operations {
		s := m.operation(op)
		if err := s.check(); err != nil {
			return nil, err
		}
		sizes[op.Name], selections = s, selections+s.selections
	}
	// Validation also walks fragments that are unused or named twice.
	for _, fragment := range parsed.Fragments {
		if m.measured[fragment.Name] == nil || m.fragments[fragment.Name] != fragment {
			selections += m.selections(parsedSchema.Types[fragment.TypeCondition], fragment.SelectionSet).selections
			m.cyclic = m.cyclic || m.fragments[fragment.Name] != fragment
		}
	}
	if m.cyclic {
		invalid := gqlerror.Errorf("A fragment spreads itself, or two have the same name.")
		errcode.Set(invalid, errcode.ValidationFailed)
		return nil, invalid
	}
	if selections > maxCost {
		return nil, overLimit("A document has at most %d selections, with its fragments spread out.", maxCost)
	}
	for name, repeats := range m.repeats {
		if repeats > maxRepeats {
			return nil, overLimit("A document selects %.40q at most %d times.", name, maxRepeats)
		}
	}
	if m.open {
		return nil, nil
	}
	return sizes, nil
}

// sizeOf measures the operation that a request has chosen.
func (d *document) sizeOf(opCtx *graphql.OperationContext) (size, error) {
	if d.sizes != nil {
		return d.sizes[opCtx.Operation.Name], nil
	}
	s := newMeter(d.parsed, opCtx.Variables).operation(opCtx.Operation)
	return s, s.check()
}

func (m *meter) operation(op *ast.OperationDefinition) size {
	roots := map[ast.Operation]*ast.Definition{ast.Query: parsedSchema.Query, ast.Mutation: parsedSchema.Mutation, ast.Subscription: parsedSchema.Subscription}
	return m.selections(roots[op.Operation], op.SelectionSet)
}

// selections measures a selection on a type, which is nil if the document names one that does not exist.
func (m *meter) selections(on *ast.Definition, set ast.SelectionSet) (total size) {
	for _, selection := range set {
		total.add(size{cost: 1, selections: 1})
		switch selection := selection.(type) {
		case *ast.Field:
			total.add(m.field(on, selection))
		case *ast.InlineFragment:
			narrowed := on
			if selection.TypeCondition != "" {
				narrowed = parsedSchema.Types[selection.TypeCondition]
			}
			total.add(m.selections(narrowed, selection.SelectionSet))
		case *ast.FragmentSpread:
			total.add(m.fragment(selection.Name))
		}
	}
	return total
}

func (m *meter) fragment(name string) size {
	known, seen := m.measured[name]
	if fragment := m.fragments[name]; !seen && fragment != nil {
		m.measured[name] = nil
		known = new(m.selections(parsedSchema.Types[fragment.TypeCondition], fragment.SelectionSet))
		m.measured[name] = known
	}
	if known == nil {
		m.cyclic = m.cyclic || seen
		return size{}
	}
	return *known
}

func (m *meter) field(on *ast.Definition, field *ast.Field) size {
	var definition *ast.FieldDefinition
	var result *ast.Definition
	pages := 1
	if on != nil {
		definition = on.Fields.ForName(field.Name)
	}
	if definition != nil {
		result, pages = parsedSchema.Types[definition.Type.Name()], m.pages(on, definition, field)
	}
	s := m.selections(result, field.SelectionSet)
	// A long alias is repeated in the reply for every item.
	s.cost, s.depth = min(s.cost*pages+len(field.Alias)/64, ceiling), s.depth+1
	if field.Alias != field.Name {
		s.aliases++
	}
	if field.Name != "__typename" && (definition == nil || !marked(on, definition, markPublic, markFromRow)) {
		s.private = true
	}
	if m.repeats != nil {
		m.repeats[field.Alias]++
	}
	return s
}

// pages is how many times a field's selection can be repeated in the reply.
func (m *meter) pages(on *ast.Definition, definition *ast.FieldDefinition, field *ast.Field) int {
	if n := introspectionPages[on.Name+"."+field.Name]; n > 0 {
		return n
	}
	first, input := field.Arguments.ForName("first"), field.Arguments.ForName("input")
	switch {
	case first != nil:
		value := first.Value.Raw
		if variable, ok := m.variable(first.Value); ok {
			value = fmt.Sprint(variable)
		}
		if n, err := strconv.Atoi(value); err == nil {
			return min(max(n, 1), paging.MaxPage) // The resolver refuses the rest, by name.
		} else if m.variables == nil {
			return 1
		}
		return paging.MaxPage
	case definition.Arguments.ForName("first") != nil:
		return paging.MaxPage
	case input != nil && field.Name == "upsertSkus":
		variable, _ := m.variable(input.Value)
		edits, _ := variable.([]any)
		if input.Value.Kind == ast.ListValue {
			return max(len(input.Value.Children), 1)
		}
		return min(max(len(edits), 1), maxEdits)
	}
	return 1
}

func (m *meter) variable(value *ast.Value) (any, bool) {
	if value.Kind != ast.Variable {
		return nil, false
	}
	m.open = true
	return m.variables[value.Raw], true
}

// marked reports whether a field, or its type, has one of the marks.
func marked(on *ast.Definition, field *ast.FieldDefinition, marks ...string) bool {
	return slices.ContainsFunc(marks, func(mark string) bool {
		return field.Directives.ForName(mark) != nil || on.Directives.ForName(mark) != nil
	})
}
