package graph

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"github.com/99designs/gqlgen/graphql/executor"
	"github.com/99designs/gqlgen/graphql/handler/extension"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"flashsale/internal/auth"
	"flashsale/internal/catalog"
	"flashsale/internal/memo"
)

func init() {
	// gqlgen's @defer needs a multipart transport; on ours the deferred fields would come out as null.
	for _, unserved := range []string{"defer", markPublic, markFromRow} {
		delete(parsedSchema.Directives, unserved)
	}
}

// Executor is gqlgen's executor, with our limits and caches around it. Every transport shares it.
type Executor struct {
	*executor.Executor
	root      *Resolver
	documents *memo.Cache[string, *document]
	gates     gates
}

// NewExecutor makes an executor that serves up to so many subscriptions.
func NewExecutor(root *Resolver, maxSubscriptions int) *Executor {
	schema := NewExecutableSchema(Config{Resolvers: root})
	e := &Executor{Executor: executor.New(schema), root: root, documents: newDocuments(), gates: newGates(maxSubscriptions)}
	e.SetErrorPresenter(Present)
	e.SetRecoverFunc(Recovered)
	e.SetQueryCache(documentCache{e})
	e.Use(extension.Introspection{})
	e.Use(extension.AutomaticPersistedQuery{Cache: newPersisted()})
	e.Use(documentCache{e})
	e.AroundOperations(e.aroundOperation)
	e.AroundFields(newRenderer(root, schema.(*executableSchema)).aroundField)
	return e
}

// operation is the state of one query, mutation or subscription.
type operation struct {
	root     *Resolver
	document *document
	size     size
	// basis is set if the reply may be stored.
	basis *catalog.Basis

	once      sync.Once
	loaders   *loaders
	shapes    shapes
	textBytes atomic.Int64
	// ended receives the reason, if any, why a subscription's stream stopped.
	ended chan error
}

type operationKey struct{}

func operationOf(ctx context.Context) *operation { return ctx.Value(operationKey{}).(*operation) }

func basisOf(ctx context.Context) *catalog.Basis { return operationOf(ctx).basis }

// Operation is a request that has been parsed, measured and validated.
type Operation struct {
	*graphql.OperationContext
	state *operation
}

// Public reports whether the reply is the same for every caller.
func (o Operation) Public() bool { return o.Operation.Operation == ast.Query && !o.state.size.private }

// Record makes the operation note what its reply is built from.
func (o Operation) Record() *catalog.Basis {
	o.state.basis = o.state.root.Catalog.NewBasis()
	return o.state.basis
}

// Prepare checks a request. If it gives no errors, DispatchOperation runs it.
func (e *Executor) Prepare(ctx context.Context, params *graphql.RawParams) (Operation, gqlerror.List) {
	op := &operation{root: e.root}
	ctx = context.WithValue(ctx, operationKey{}, op)
	opCtx, errs := e.Executor.CreateOperationContext(ctx, params)
	if errs == nil {
		var err error
		if op.size, err = op.document.sizeOf(opCtx); err != nil {
			errs = gqlerror.List{Present(ctx, err)}
		}
	}
	// The transports hand only this from one step to the next.
	opCtx.Stats.SetExtension(stateExtension, op)
	return Operation{opCtx, op}, errs
}

const stateExtension = "state"

// CreateOperationContext is Prepare for gqlgen's WebSocket transport.
func (e *Executor) CreateOperationContext(ctx context.Context, params *graphql.RawParams) (*graphql.OperationContext, gqlerror.List) {
	op, errs := e.Prepare(ctx, params)
	return op.OperationContext, errs
}

func (e *Executor) aroundOperation(ctx context.Context, next graphql.OperationHandler) graphql.ResponseHandler {
	refuse := func(err error) graphql.ResponseHandler {
		return graphql.OneShot(&graphql.Response{Errors: gqlerror.List{Present(ctx, err)}})
	}
	// A bad token fails even a public query: answering as if to nobody would hide that its holder must sign in again.
	identity := auth.From(ctx)
	if identity.Caller != nil && !time.Now().Before(identity.Caller.ExpiresAt) {
		identity.Err = auth.ErrExpired
	}
	if identity.Err != nil {
		return refuse(Unauthenticated(identity.Err))
	}
	opCtx := graphql.GetOperationContext(ctx)
	op := opCtx.Stats.GetExtension(stateExtension).(*operation)
	subscription := opCtx.Operation.Operation == ast.Subscription
	if err := e.gates.admit(ctx, subscription); err != nil {
		return refuse(err)
	}
	ctx = context.WithValue(ctx, operationKey{}, op)
	switch {
	case subscription:
		op.ended = make(chan error, 1)
		return op.withLastError(next(ctx))
	case op.size.cost > heavyCost:
		return e.gates.inTurn(next(ctx))
	}
	return next(ctx)
}
