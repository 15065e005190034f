package orders

import (
	"context"
	"maps"
	"slices"
	"time"

	"flashsale/internal/sale"
)

// MaxRateSeconds is how far back a Rate reaches.
const MaxRateSeconds = 300

// Rate is the orders that were confirmed, by the second in which they were accepted.
type Rate struct {
	Until  sale.Instant
	Counts []int
}

// second is a count, and the age that its second had when it was taken.
type second struct{ orders, age int }

// Rate gives the last 1 to MaxRateSeconds whole seconds.
func (f *Figures) Rate(ctx context.Context, seconds int) (*Rate, error) {
	return f.rates.Do(ctx, seconds)
}

// count counts a second again each time its age has doubled. That finds the orders that
// committed late, and costs a client that polls about eight seconds' rows, not the whole chart's.
func (f *Figures) count(lengths []int) ([]*Rate, error) {
	if !f.service.monitor.SQLUp() {
		return nil, sale.ErrUnavailable
	}
	until := sale.InstantOf(f.service.monitor.Now().Time().Truncate(time.Second))
	maps.DeleteFunc(f.seconds, func(from sale.Instant, _ second) bool { return until.Sub(from) > MaxRateSeconds*time.Second })
	counts := make([]int, slices.Max(lengths))
	for age := 1; age <= len(counts); age++ {
		from := until.Add(-time.Duration(age) * time.Second)
		if age >= 2*f.seconds[from].age {
			orders, err := f.service.store.Chores.CountOrders(context.Background(), from, from.Add(time.Second))
			if err != nil {
				return nil, err
			}
			f.seconds[from] = second{orders, age}
		}
		counts[len(counts)-age] = f.seconds[from].orders
	}
	rates := make([]*Rate, len(lengths))
	for i, length := range lengths {
		rates[i] = &Rate{until, counts[len(counts)-length:]}
	}
	return rates, nil
}
