package graph

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"github.com/99designs/gqlgen/graphql/executor"
	"github.com/99designs/gqlgen/graphql/handler/extension"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"flashsale/internal/auth"
	"flashsale/internal/catalog"
	"flashsale/internal/sale"
)

func init() {
	// gqlgen's @defer needs a multipart transport; on ours the deferred fields would come out as null.
	for _, unserved := range []string{"defer", markPublic, markFromRow, markRendered} {
		delete(parsedSchema.Directives, unserved)
	}
}

// Executor is gqlgen's executor, with our limits and caches around it. Every transport shares it.
type Executor struct {
	*executor.Executor
	root        *Resolver
	gates       gates
	aroundField graphql.FieldMiddleware
}

// NewExecutor makes an executor that serves up to so many subscriptions.
func NewExecutor(root *Resolver, maxSubscriptions int) *Executor {
	schema := NewExecutableSchema(Config{Resolvers: root})
	e := &Executor{Executor: executor.New(schema), root: root, gates: newGates(maxSubscriptions), aroundField: newRenderer(root, schema.(*executableSchema)).aroundField}
	e.SetErrorPresenter(Present)
	e.SetRecoverFunc(Recovered)
	documents := newDocuments()
	e.SetQueryCache(documents)
	e.Use(extension.Introspection{})
	e.Use(extension.AutomaticPersistedQuery{Cache: newPersisted()})
	e.Use(documents)
	e.AroundOperations(e.aroundOperation)
	return e
}

// operation is the state of one query, mutation or subscription.
type operation struct {
	root     *Resolver
	document *document
	// invalid is why there is no document.
	invalid gqlerror.List
	size    size
	// basis is set if the reply may be stored.
	basis *catalog.Basis

	once       sync.Once
	loaders    *loaders
	selections selections
	reply      replyRoom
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
	// Registers says that the request brings a persisted query's text.
	Registers bool
}

// Public reports whether the reply is the same for every caller.
func (o Operation) Public() bool { return o.Operation.Operation == ast.Query && !o.state.size.private }

// Small reports whether the reply has a few fields and no long list.
func (o Operation) Small() bool { return o.state.size.cost <= 50 }

// Record makes the operation note what its reply is built from.
func (o Operation) Record() *catalog.Basis {
	o.state.basis = o.state.root.Catalog.NewBasis()
	return o.state.basis
}

// Release lets a later request reuse what a finished query or mutation has worked out about its document,
// and the memory of its response's data, which must not be read again.
func (o Operation) Release(response *graphql.Response) {
	keepSpare(response.Data)
	if o.state.document.selections != nil {
		o.Variables, o.Extensions = nil, nil
		o.Stats.SetExtension(stateExtension, nil)
		o.state.document.contexts.Put(o.OperationContext)
	}
}

// Prepare checks a request. If it gives no errors, DispatchOperation runs it.
func (e *Executor) Prepare(ctx context.Context, params *graphql.RawParams) (Operation, gqlerror.List) {
	op := &operation{root: e.root}
	ctx = context.WithValue(ctx, operationKey{}, op)
	opCtx, errs := e.Executor.CreateOperationContext(ctx, params)
	if op.invalid != nil {
		errs = op.invalid
	} else if errs != nil {
		// What is left is a mistake in the variables or in a persisted query's hash. The latter comes without a code.
		code, _ := errs[0].Extensions["code"].(string)
		errs[0] = withCode(cmp.Or(code, string(sale.InvalidInput)), errs[0])
	} else if err := op.check(opCtx); err != nil {
		errs = gqlerror.List{Present(ctx, err)}
	}
	apq, _ := opCtx.Stats.GetExtension("APQ").(*extension.ApqStats)
	if errs == nil && op.document.selections != nil {
		if used, ok := op.document.contexts.Get().(*graphql.OperationContext); ok {
			used.Operation, used.OperationName, used.Variables = opCtx.Operation, opCtx.OperationName, opCtx.Variables
			opCtx = used
		}
	}
	// Set through AroundFields, it would be wrapped in a new closure for every field.
	opCtx.ResolverMiddleware = e.aroundField
	// The transports hand only this from one step to the next.
	opCtx.Stats.SetExtension(stateExtension, op)
	return Operation{opCtx, op, apq != nil && apq.SentQuery}, errs
}

const stateExtension = "state"

// check is for what depends on the variables. gqlgen would take a null condition or a second stream for a fault of ours.
func (op *operation) check(opCtx *graphql.OperationContext) (err error) {
	for name := range op.document.conditions {
		if value, given := opCtx.Variables[name]; given && value == nil {
			return invalid("$%s is a condition, so it cannot be null.", name)
		}
	}
	if opCtx.Operation.Operation == ast.Subscription && len(graphql.CollectFields(opCtx, opCtx.Operation.SelectionSet, []string{parsedSchema.Subscription.Name})) != 1 {
		return invalid("A subscription selects exactly one field.")
	}
	op.size, err = op.document.sizeOf(opCtx)
	return err
}

// CreateOperationContext is Prepare for gqlgen's WebSocket transport.
func (e *Executor) CreateOperationContext(ctx context.Context, params *graphql.RawParams) (*graphql.OperationContext, gqlerror.List) {
	op, errs := e.Prepare(ctx, params)
	return op.OperationContext, errs
}

func (e *Executor) aroundOperation(ctx context.Context, next graphql.OperationHandler) graphql.ResponseHandler {
	// A bad token fails even a public query: answering as if to nobody would hide that its holder must sign in again.
	identity := auth.From(ctx)
	if identity.Caller != nil && !time.Now().Before(identity.Caller.ExpiresAt) {
		identity.Err = auth.ErrExpired
	}
	if identity.Err != nil {
		return graphql.OneShot(refusal(ctx, Unauthenticated(identity.Err)))
	}
	opCtx := graphql.GetOperationContext(ctx)
	op := opCtx.Stats.GetExtension(stateExtension).(*operation)
	kind := opCtx.Operation.Operation
	if err := e.gates.admit(ctx, op, kind == ast.Subscription); err != nil {
		return graphql.OneShot(refusal(ctx, err))
	}
	ctx = context.WithValue(ctx, operationKey{}, op)
	// Staff must be able to work in a flood.
	staff := identity.Caller != nil && identity.Caller.IsStaff()
	if !staff {
		op.reply.shared, op.reply.until = e.gates.replies, ctx
	}
	if kind == ast.Subscription {
		op.ended = make(chan error, 1)
		return op.withLastError(op.reply.around(next(ctx), kind))
	}
	if kind == ast.Query && op.document.describes {
		opCtx.RootResolverMiddleware = op.reply.unlessRefused
	}
	respond := op.reply.around(next(ctx), kind)
	if work := op.size.work(); work > heavyWork && !staff {
		return e.gates.inTurn(work, respond)
	}
	return respond
}
