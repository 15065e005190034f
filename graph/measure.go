package graph

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strconv"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"

	"flashsale/graph/paging"
)

const (
	maxDepth   = 20
	maxAliases = 200
	maxCost    = 50_000
	// maxEventCost is for a subscription, which pays its cost again at every event.
	maxEventCost = 5000
	// maxParts bounds validation, which walks a fragment again for each operation and each fragment that reaches it.
	maxParts = 50_000
	// maxInputBytes is above what one request can bring, so it only stops the same input from being read over and over.
	maxInputBytes = 8 << 20
	// valueBytes is what a value counts for beside its text.
	valueBytes = 32
	// smallInputBytes of variables are harmless however often they are read, so they need no measuring.
	smallInputBytes = 512

	markPublic   = "public"
	markFromRow  = "fromRow"
	markRendered = "rendered"
)

// introspectionPages stand in for the page sizes of introspection's long lists.
var introspectionPages = map[string]int{"__Schema.types": 40, "__Type.fields": 5}

// size is what a selection amounts to with every fragment spread out.
type size struct {
	// The selections, the pages that are looked up and the bytes of arguments, each times the page sizes above it.
	cost, lookups, input int
	// parts is the selections, directives and values.
	parts, depth, aliases int
	// private is set if any field lacks a public mark.
	private bool
}

// capped keeps sums that double at each level from overflowing.
func capped(n int) int { return min(n, 1<<40) }

func (s *size) add(other size) {
	s.cost, s.lookups, s.input = capped(s.cost+other.cost), capped(s.lookups+other.lookups), capped(s.input+other.input)
	s.parts, s.aliases, s.depth = capped(s.parts+other.parts), capped(s.aliases+other.aliases), max(s.depth, other.depth)
	s.private = s.private || other.private
}

func (s size) check(kind ast.Operation) error {
	const costs = "%s costs at most %d: 1 for each selection, times the page sizes above it."
	switch {
	case s.depth > maxDepth:
		return overLimit("A document is at most %d fields deep.", maxDepth)
	case s.aliases > maxAliases:
		return overLimit("An operation has at most %d aliases.", maxAliases)
	case s.cost > maxEventCost && kind == ast.Subscription:
		return overLimit(costs, "A subscription", maxEventCost)
	case s.cost > maxCost:
		return overLimit(costs, "An operation", maxCost)
	case s.input > maxInputBytes:
		return overLimit("An operation reads at most %d bytes of arguments, counting a variable at each use.", maxInputBytes)
	}
	return nil
}

// meter measures a document that may not be valid. It visits each fragment once, so its time is linear in the text.
type meter struct {
	fragments map[string]*ast.FragmentDefinition
	// measured holds nil for a fragment that is being measured.
	measured map[string]*size
	// variables is nil before they are known. A page size in a variable then counts as 1, and sets open.
	variables     map[string]any
	variableBytes map[string]int
	conditions    map[string]bool
	open, cyclic  bool
}

func newMeter(parsed *ast.QueryDocument, variables map[string]any) *meter {
	m := &meter{fragments: map[string]*ast.FragmentDefinition{}, measured: map[string]*size{}, variables: variables}
	for _, fragment := range parsed.Fragments {
		m.fragments[fragment.Name] = fragment
	}
	return m
}

// measure refuses a document that is over a limit with any variables.
func (d *document) measure() error {
	m, sizes, parts := newMeter(d.parsed, nil), map[string]size{}, 0
	m.conditions = map[string]bool{}
	if len(m.fragments) < len(d.parsed.Fragments) {
		return invalid("Two fragments have the same name.")
	}
	for _, op := range d.parsed.Operations {
		s := m.operation(op)
		if err := s.check(op.Operation); err != nil {
			return err
		}
		sizes[op.Name], parts = s, parts+s.parts
	}
	for name := range m.fragments {
		parts += m.fragment(name).parts
	}
	switch {
	case m.cyclic:
		return invalid("A fragment spreads itself.")
	case parts > maxParts:
		return overLimit("A document's operations and fragments have at most %d selections and values in all, with fragments spread out.", maxParts)
	case !m.open:
		d.sizes = sizes
	}
	d.conditions = m.conditions
	return nil
}

// sizeOf measures the operation that a request has chosen.
func (d *document) sizeOf(opCtx *graphql.OperationContext) (size, error) {
	small := bytesOf(opCtx.Variables) <= smallInputBytes
	if d.sizes != nil && small {
		return d.sizes[opCtx.Operation.Name], nil
	}
	m := newMeter(d.parsed, opCtx.Variables)
	if !small {
		m.variableBytes = map[string]int{}
		for name, value := range opCtx.Variables {
			m.variableBytes[name] = bytesOf(value)
		}
	}
	s := m.operation(opCtx.Operation)
	return s, s.check(opCtx.Operation.Operation)
}

// bytesOf is about the work of reading a variable.
func bytesOf(variable any) int {
	total := valueBytes
	switch variable := variable.(type) {
	case string:
		total += len(variable)
	case json.Number:
		total += len(variable)
	case map[string]any:
		for _, value := range variable {
			total += bytesOf(value)
		}
	case []any:
		for _, value := range variable {
			total += bytesOf(value)
		}
	default:
		// A lone value that was given for a list is now in a slice of its own type.
		if list := reflect.ValueOf(variable); list.Kind() == reflect.Slice && list.Len() > 0 {
			total += bytesOf(list.Index(0).Interface())
		}
	}
	return total
}

func (m *meter) operation(op *ast.OperationDefinition) size {
	roots := map[ast.Operation]*ast.Definition{ast.Query: parsedSchema.Query, ast.Mutation: parsedSchema.Mutation, ast.Subscription: parsedSchema.Subscription}
	return m.selections(roots[op.Operation], op.SelectionSet)
}

// selections measures a selection on a type, which is nil if the document names one that does not exist.
func (m *meter) selections(on *ast.Definition, set ast.SelectionSet) (total size) {
	for _, selection := range set {
		total.add(size{cost: 1, parts: 1})
		switch selection := selection.(type) {
		case *ast.Field:
			total.add(m.field(on, selection))
			total.add(m.directives(selection.Directives))
		case *ast.InlineFragment:
			narrowed := on
			if selection.TypeCondition != "" {
				narrowed = parsedSchema.Types[selection.TypeCondition]
			}
			total.add(m.selections(narrowed, selection.SelectionSet))
			total.add(m.directives(selection.Directives))
		case *ast.FragmentSpread:
			total.add(m.fragment(selection.Name))
			total.add(m.directives(selection.Directives))
		}
	}
	return total
}

func (m *meter) fragment(name string) size {
	known, seen := m.measured[name]
	if fragment := m.fragments[name]; !seen && fragment != nil {
		m.measured[name] = nil
		known = new(m.selections(parsedSchema.Types[fragment.TypeCondition], fragment.SelectionSet))
		known.add(m.directives(fragment.Directives))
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
	s.cost, s.lookups, s.input, s.depth = capped(s.cost*pages), capped(s.lookups*pages), capped(s.input*pages), s.depth+1
	if definition != nil && definition.Arguments.ForName("first") != nil {
		s.lookups++
	}
	for _, argument := range field.Arguments {
		s.add(m.value(argument.Value))
	}
	if field.Alias != field.Name {
		s.aliases++
	}
	if field.Name != "__typename" && (definition == nil || !marked(on, definition, markPublic, markFromRow)) {
		s.private = true
	}
	return s
}

func (m *meter) directives(directives ast.DirectiveList) (total size) {
	for _, directive := range directives {
		total.parts++
		for _, argument := range directive.Arguments {
			total.add(m.value(argument.Value))
			if m.conditions != nil && argument.Value.Kind == ast.Variable {
				m.conditions[argument.Value.Raw] = true
			}
		}
	}
	return total
}

func (m *meter) value(value *ast.Value) size {
	s := size{parts: 1, input: valueBytes + len(value.Raw)}
	if value.Kind == ast.Variable {
		s.input += m.variableBytes[value.Raw]
	}
	for _, child := range value.Children {
		s.add(m.value(child.Value))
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
