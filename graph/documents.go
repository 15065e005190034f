package graph

import (
	"context"
	"strings"
	"sync"

	"github.com/99designs/gqlgen/graphql"
	"github.com/99designs/gqlgen/graphql/errcode"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"
	"github.com/vektah/gqlparser/v2/lexer"
	"github.com/vektah/gqlparser/v2/parser"

	"flashsale/internal/memo"
)

const (
	maxDocumentBytes = 1 << 20
	maxTokens        = 5000
	// maxNameBytes is for names and numbers. An alias is repeated for every item, and a misspelt name is compared with every real one.
	maxNameBytes = 255
	// maxNesting is for brackets of every kind, so it also bounds inline fragments and values, which add no depth.
	maxNesting = 64
	// tokenBytes is about what a token takes once it is parsed.
	tokenBytes = 250
)

// document is a valid query text, and what is known of it whatever the variables are.
type document struct {
	parsed *ast.QueryDocument
	// bytes is about the memory that it takes.
	bytes int
	// sizes is each operation's, if no page size in the document is a variable.
	sizes map[string]size
	// conditions is the variables that @skip and @include read.
	conditions map[string]bool
	// describes is set if it may select a description.
	describes bool
	// selections is shared by all requests if no directive can change what is selected.
	selections *selections
	// contexts is then some that have finished, for gqlgen keeps in each the fields that it has collected.
	contexts sync.Pool
}

// readDocument takes the cheapest steps first, and each bounds the work of the next.
func readDocument(ctx context.Context, query string) (*document, gqlerror.List) {
	source := &ast.Source{Input: query}
	tokens, err := scan(source)
	if err != nil {
		return nil, gqlerror.List{Present(ctx, err)}
	}
	d := &document{bytes: 1024 + 2*len(query) + tokens*tokenBytes, describes: strings.Contains(query, "description")}
	if d.parsed, err = parser.ParseQuery(source); err != nil {
		return nil, gqlerror.List{withCode(errcode.ParseFailed, gqlerror.WrapIfUnwrapped(err))}
	}
	if err := d.measure(); err != nil {
		return nil, gqlerror.List{Present(ctx, err)}
	}
	if errs := validate(d.parsed); errs != nil {
		return nil, errs
	}
	if len(d.conditions) == 0 {
		d.selections = &selections{}
	}
	return d, nil
}

// scan counts a text's tokens, and refuses one that is not worth parsing.
func scan(source *ast.Source) (tokens int, _ error) {
	if len(source.Input) > maxDocumentBytes {
		return 0, overLimit("A document has at most %d bytes. Put long inputs in variables.", maxDocumentBytes)
	}
	reader, nesting := lexer.New(source), 0
	for {
		token, err := reader.ReadToken()
		if err != nil {
			return 0, withCode(errcode.ParseFailed, gqlerror.WrapIfUnwrapped(err))
		}
		switch token.Kind {
		case lexer.EOF:
			return tokens, nil
		case lexer.BraceL, lexer.BracketL:
			if nesting++; nesting > maxNesting {
				return 0, overLimit("A document nests at most %d brackets deep.", maxNesting)
			}
		case lexer.BraceR, lexer.BracketR:
			nesting--
		case lexer.Name, lexer.Int, lexer.Float:
			if len(token.Value) > maxNameBytes {
				return 0, overLimit("A name or a number has at most %d bytes.", maxNameBytes)
			}
		}
		if tokens++; tokens > maxTokens {
			return 0, overLimit("A document has at most %d tokens. Put long inputs in variables.", maxTokens)
		}
	}
}

// documents keeps the documents that pass. It hands gqlgen each one as if from its cache, so gqlgen neither parses nor validates.
type documents struct {
	known *memo.Cache[string, *document]
}

func newDocuments() documents {
	return documents{memo.New("document", 32<<20, func(_ string, d *document) int { return d.bytes })}
}

func (documents) ExtensionName() string                   { return "Documents" }
func (documents) Validate(graphql.ExecutableSchema) error { return nil }

func (d documents) MutateOperationParameters(ctx context.Context, params *graphql.RawParams) *gqlerror.Error {
	op := operationOf(ctx)
	var ok bool
	if op.document, ok = d.known.Get(params.Query, nil); ok {
		return nil
	}
	// The text of a GET may be part of its whole query string, which the cache would keep alive uncounted.
	query := strings.Clone(params.Query)
	if op.document, op.invalid = readDocument(ctx, query); op.invalid != nil {
		return op.invalid[0]
	}
	d.known.Set(query, op.document)
	return nil
}

func (documents) Get(ctx context.Context, _ string) (*ast.QueryDocument, bool) {
	return operationOf(ctx).document.parsed, true
}

func (documents) Add(context.Context, string, *ast.QueryDocument) {}

// largestPersisted keeps a few huge texts from pushing out all the others. A client just sends such a text each time.
const largestPersisted = 64 << 10

// persisted is the texts of automatic persisted queries, by their hash.
type persisted struct{ texts *memo.Cache[string, string] }

func newPersisted() persisted {
	return persisted{memo.New("persisted_query", 8<<20, func(hash, query string) int { return len(hash) + len(query) })}
}

func (p persisted) Get(_ context.Context, hash string) (string, bool) { return p.texts.Get(hash, nil) }

func (p persisted) Add(_ context.Context, hash, query string) {
	if len(query) <= largestPersisted {
		p.texts.Set(hash, strings.Clone(query))
	}
}
