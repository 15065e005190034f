package graph

import (
	"maps"
	"slices"

	"github.com/99designs/gqlgen/graphql/errcode"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"
	"github.com/vektah/gqlparser/v2/validator/core"
	"github.com/vektah/gqlparser/v2/validator/rules"
)

// Validation stops at either. A short document can hold thousands of mistakes, and each is slow to word.
const (
	maxMistakes     = 20
	maxMistakeBytes = 16 << 10
)

// validationRules is the parser's, in order of name, less what a client could make slow.
var validationRules = func() (ordered []core.RuleFunc) {
	all := rules.NewDefaultRules()
	// It compares fields in pairs. mergeable takes its place.
	all.RemoveRule(rules.OverlappingFieldsCanBeMergedRule.Name)
	// Its suggestions compare a string of any length with every value of an enum.
	all.ReplaceRule(rules.ValuesOfCorrectTypeRule.Name, rules.ValuesOfCorrectTypeRuleWithoutSuggestions.RuleFunc)
	byName := all.GetInner()
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		ordered = append(ordered, byName[name])
	}
	return ordered
}()

// enoughMistakes ends the parser's walk, which has no other way out.
type enoughMistakes struct{}

// validate applies GraphQL's rules to a document that has been measured.
func validate(parsed *ast.QueryDocument) (mistakes gqlerror.List) {
	defer func() {
		if cause := recover(); cause != nil && cause != (enoughMistakes{}) {
			panic(cause)
		}
	}()
	observers, bytes := &core.Events{}, 0
	report := func(options ...core.ErrorOption) {
		mistake := &gqlerror.Error{}
		for _, option := range options {
			option(mistake)
		}
		bytes += len(mistake.Message)
		if mistakes = append(mistakes, withCode(errcode.ValidationFailed, mistake)); len(mistakes) == maxMistakes || bytes > maxMistakeBytes {
			panic(enoughMistakes{})
		}
	}
	for _, rule := range validationRules {
		rule(observers, report)
	}
	core.Walk(parsedSchema, parsed, observers)
	for _, op := range parsed.Operations {
		if mistakes == nil {
			mergeable(report, op.SelectionSet)
		}
	}
	return mistakes
}

// mergeable checks that the fields which share a place in the reply are one field with the same arguments, in a
// document that is otherwise valid. The schema has no interfaces or unions, so such fields always have the same
// parent type, and comparing each with the first is enough.
func mergeable(report core.AddErrFunc, sets ...ast.SelectionSet) {
	type place struct {
		first *ast.Field
		below []ast.SelectionSet
	}
	var places []*place
	byAlias := map[string]*place{}
	for _, set := range sets {
		eachField(set, func(field *ast.Field) {
			p := byAlias[field.Alias]
			if p == nil {
				p = &place{first: field}
				byAlias[field.Alias], places = p, append(places, p)
			} else if field.Name != p.first.Name || !sameArguments(field.Arguments, p.first.Arguments) {
				report(core.Message("Fields %q conflict because their names or arguments differ. Give them different aliases.", field.Alias), core.At(field.Position))
				return
			}
			if len(field.SelectionSet) > 0 {
				p.below = append(p.below, field.SelectionSet)
			}
		})
	}
	for _, p := range places {
		if p.below != nil {
			mergeable(report, p.below...)
		}
	}
}

func eachField(set ast.SelectionSet, visit func(*ast.Field)) {
	for _, selection := range set {
		switch selection := selection.(type) {
		case *ast.Field:
			visit(selection)
		case *ast.InlineFragment:
			eachField(selection.SelectionSet, visit)
		case *ast.FragmentSpread:
			eachField(selection.Definition.SelectionSet, visit)
		}
	}
}

func sameArguments(a, b ast.ArgumentList) bool {
	return len(a) == len(b) && !slices.ContainsFunc(a, func(argument *ast.Argument) bool {
		other := b.ForName(argument.Name)
		return other == nil || !sameValue(argument.Value, other.Value)
	})
}

// sameValue ignores the order of an object's fields.
func sameValue(a, b *ast.Value) bool {
	if b == nil || a.Kind != b.Kind || a.Raw != b.Raw || len(a.Children) != len(b.Children) {
		return false
	}
	for i, child := range a.Children {
		other := b.Children[i].Value
		if child.Name != b.Children[i].Name {
			other = b.Children.ForName(child.Name)
		}
		if !sameValue(child.Value, other) {
			return false
		}
	}
	return true
}
