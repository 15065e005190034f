package rehearse

import (
	"fmt"
	"slices"
	"sync"
	"time"
)

// refusedOrders are timed apart: they are most of a sale, and would hide how long a commit takes.
const refusedOrders = "placeOrder, refused"

// request is a call from its first try to its answer.
type request struct{ ended, took time.Duration }

type stockLevel struct {
	at    time.Duration
	units int
}

// record is what the buyers saw. Its times count from the opening of the sale. Between waves it needs no lock.
type record struct {
	opened time.Time
	// rush is how long the first wave took.
	rush time.Duration

	mu       sync.Mutex
	requests map[string][]request
	// repeats is the tries that followed an error, UNAVAILABLE or PENDING.
	repeats int
	// stock has the lowest level of each stockStep.
	stock                 []stockLevel
	paid, abandoned, late int
	// refused is the buyers who have no order yet.
	refused  []int
	problems []string
}

const stockStep = 20 * time.Millisecond

func newRecord() *record { return &record{opened: time.Now(), requests: map[string][]request{}} }

func (r *record) now() time.Duration { return time.Since(r.opened) }

func (r *record) update(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
}

func (r *record) answered(name string, began time.Duration, tries int) {
	ended := r.now()
	r.update(func() {
		r.requests[name] = append(r.requests[name], request{ended, ended - began})
		r.repeats += tries - 1
	})
}

func (r *record) sawStock(units int) {
	r.update(func() {
		seen := stockLevel{r.now(), units}
		if last := len(r.stock) - 1; last < 0 || r.stock[last].at/stockStep != seen.at/stockStep {
			r.stock = append(r.stock, seen)
		} else if units < r.stock[last].units {
			r.stock[last] = seen
		}
	})
}

func (r *record) problem(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	r.update(func() {
		if len(r.problems) < mostLines && !slices.Contains(r.problems, text) {
			r.problems = append(r.problems, text)
		}
	})
}
