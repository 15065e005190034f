package graph

import (
	"context"
	"sync"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"github.com/99designs/gqlgen/graphql/executor"
	"github.com/99designs/gqlgen/graphql/handler/extension"
	"github.com/maypok86/otter/v2"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"flashsale/internal/auth"
	"flashsale/internal/metrics"
)

// maxTokens bounds a document. Long inputs belong in variables.
const maxTokens = 5000

// NewExecutor makes the executor that every transport shares.
func NewExecutor(root *Resolver) *executor.Executor {
	exec := executor.New(NewExecutableSchema(Config{Resolvers: root}))
	exec.SetErrorPresenter(Present)
	exec.SetRecoverFunc(recovered)
	exec.SetParserTokenLimit(maxTokens)
	exec.SetQueryCache(newDocuments())
	exec.Use(extension.Introspection{})
	exec.AroundOperations(root.aroundOperation)
	return exec
}

// operation is the state of one query, mutation or subscription.
type operation struct {
	root    *Resolver
	once    sync.Once
	loaders *loaders
	// ended receives the reason, if any, why a subscription's stream stopped.
	ended chan error
}

type operationKey struct{}

func operationOf(ctx context.Context) *operation { return ctx.Value(operationKey{}).(*operation) }

func (r *Resolver) aroundOperation(ctx context.Context, next graphql.OperationHandler) graphql.ResponseHandler {
	// A bad token fails even a public query: answering as if to nobody would hide that its holder must sign in again.
	identity := auth.From(ctx)
	if identity.Caller != nil && !time.Now().Before(identity.Caller.ExpiresAt) {
		identity.Err = auth.ErrExpired
	}
	if identity.Err != nil {
		return graphql.OneShot(&graphql.Response{Errors: gqlerror.List{Present(ctx, Unauthenticated(identity.Err))}})
	}
	op := &operation{root: r}
	ctx = context.WithValue(ctx, operationKey{}, op)
	if graphql.GetOperationContext(ctx).Operation.Operation != ast.Subscription {
		return next(ctx)
	}
	op.ended = make(chan error, 1)
	return op.withLastError(next(ctx))
}

// documents caches parsed queries, within a bound in bytes, since clients choose their size.
type documents struct {
	cache *otter.Cache[string, *ast.QueryDocument]
}

func newDocuments() documents {
	// A parsed document takes some tens of bytes for each of its source's.
	const bytesPerByte = 40
	cache := otter.Must(&otter.Options[string, *ast.QueryDocument]{
		MaximumWeight: 32 << 20,
		Weigher:       func(query string, _ *ast.QueryDocument) uint32 { return uint32(1024 + bytesPerByte*len(query)) },
	})
	metrics.CacheBytes("document", cache.WeightedSize)
	return documents{cache}
}

func (d documents) Get(_ context.Context, query string) (*ast.QueryDocument, bool) {
	return d.cache.GetIfPresent(query)
}

func (d documents) Add(_ context.Context, query string, document *ast.QueryDocument) {
	d.cache.Set(query, document)
}
