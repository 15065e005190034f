package graph

import (
	"context"
	"strings"

	"github.com/99designs/gqlgen/graphql"
	"github.com/99designs/gqlgen/graphql/errcode"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"
	"github.com/vektah/gqlparser/v2/parser"

	"flashsale/internal/memo"
)

// document is a valid query text, and what is known of it whatever the variables are.
type document struct {
	parsed *ast.QueryDocument
	// sizes is each operation's, if no page size in the document is a variable.
	sizes map[string]size
	// shapes is shared by all requests if no directive can change what is selected.
	shapes *shapes
}

func newDocuments() *memo.Cache[string, *document] {
	// A parsed document takes some tens of bytes for each of its source's.
	const bytesPerByte = 40
	return memo.New("document", 32<<20, func(query string, _ *document) int { return 1024 + bytesPerByte*len(query) })
}

// documentCache measures a new document before gqlgen validates it, since validation can take time
// exponential in the size of the text; and it keeps the documents that pass.
type documentCache struct{ executor *Executor }

func (documentCache) ExtensionName() string                   { return "Documents" }
func (documentCache) Validate(graphql.ExecutableSchema) error { return nil }

func (d documentCache) MutateOperationParameters(ctx context.Context, params *graphql.RawParams) *gqlerror.Error {
	op := operationOf(ctx)
	if known, ok := d.executor.documents.Get(params.Query, nil); ok {
		op.document = known
		return nil
	}
	parsed, err := parser.ParseQueryWithTokenLimit(&ast.Source{Input: params.Query}, maxTokens)
	if err != nil && strings.Contains(err.Error(), "exceeded token limit") { // The parser has no other way to say so.
		return Present(ctx, overLimit("A document has at most %d tokens. Put long inputs in variables.", maxTokens))
	} else if err != nil {
		invalid := gqlerror.WrapIfUnwrapped(err)
		errcode.Set(invalid, errcode.ParseFailed)
		return invalid
	}
	op.document = &document{}
	if op.document.sizes, err = measureDocument(parsed); err != nil {
		return Present(ctx, err)
	}
	if !strings.Contains(params.Query, "@") {
		op.document.shapes = &shapes{}
	}
	return nil
}

func (documentCache) Get(ctx context.Context, _ string) (*ast.QueryDocument, bool) {
	parsed := operationOf(ctx).document.parsed
	return parsed, parsed != nil
}

func (d documentCache) Add(ctx context.Context, query string, parsed *ast.QueryDocument) {
	document := operationOf(ctx).document
	document.parsed = parsed
	d.executor.documents.Set(query, document)
}

// persisted is the texts of automatic persisted queries, by their hash.
type persisted struct{ texts *memo.Cache[string, string] }

func newPersisted() persisted {
	return persisted{memo.New("persisted_query", 8<<20, func(hash, query string) int { return len(hash) + len(query) })}
}

func (p persisted) Get(_ context.Context, hash string) (string, bool) { return p.texts.Get(hash, nil) }
func (p persisted) Add(_ context.Context, hash, query string)         { p.texts.Set(hash, query) }
