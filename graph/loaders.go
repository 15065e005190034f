package graph

import (
	"context"
	"time"

	"github.com/vikstrous/dataloadgen"

	"flashsale/internal/cache"
	"flashsale/internal/sale"
)

// loaders gather one operation's misses into batches. Resolvers look in the process cache first, so a hit never
// waits. They keep no values: each mutation field and each event of a subscription must see the present state.
type loaders struct {
	skus         *dataloadgen.Loader[cache.Want, *sale.Sku]
	descriptions *dataloadgen.Loader[cache.Want, *sale.Description]
	views        *dataloadgen.Loader[cache.Want, *sale.Views]
	holdings     *dataloadgen.Loader[string, sale.Holdings]
}

// loadersOf makes the loaders at an operation's first miss; most operations have none.
func loadersOf(ctx context.Context) *loaders {
	op := operationOf(ctx)
	op.once.Do(func() {
		op.loaders = &loaders{
			skus:         newLoader(op.root.Catalog.Skus),
			descriptions: newLoader(op.root.Catalog.Descriptions),
			views:        newLoader(op.root.Views.Get),
			holdings:     newLoader(op.root.Orders.Holdings),
		}
	})
	return op.loaders
}

func newLoader[K comparable, V any](fetch func(context.Context, []K) ([]V, error)) *dataloadgen.Loader[K, V] {
	return dataloadgen.NewLoader(func(ctx context.Context, keys []K) ([]V, []error) {
		values, err := fetch(ctx, keys)
		if err != nil {
			return nil, []error{err}
		}
		return values, nil
	}, dataloadgen.WithoutCache(), dataloadgen.WithWait(time.Millisecond), dataloadgen.WithBatchCapacity(100))
}
