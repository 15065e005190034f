package rehearse

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"math"
	"runtime"
	"slices"
	"time"
)

//go:embed report.html
var reportHTML string

// report is a finished sale's figures, for the terminal and the page alike.
type report struct {
	Version string
	Began   time.Time
	Facts   []fact
	Kinds   []kind
	// Audited is the number of orders.
	Audited            int
	Problems, Warnings []string

	record *record
}

type fact struct{ Name, Value string }

// kind is the requests of one kind in the rush. Later waves are left out, since the crowd has gone by then.
type kind struct {
	Name     string
	requests []request
	// sorted is their latencies.
	sorted []time.Duration
}

func (k kind) Count() int { return len(k.requests) }

// Percentile is in milliseconds, by nearest rank.
func (k kind) Percentile(percent float64) float64 {
	rank := int(math.Ceil(percent / 100 * float64(len(k.sorted))))
	return k.sorted[max(rank, 1)-1].Seconds() * 1000
}

// Rate is the answers a second, from the first of the requests to the last answer.
func (k kind) Rate() float64 {
	first, last := time.Duration(math.MaxInt64), time.Duration(0)
	for _, r := range k.requests {
		first, last = min(first, r.ended-r.took), max(last, r.ended)
	}
	return float64(len(k.requests)) / max(last-first, time.Microsecond).Seconds()
}

func newReport(s *playedSale) *report {
	r := &report{Version: s.Version, Began: s.opened, Problems: s.problems, record: s.record}
	inRush := 0
	for _, name := range []string{look.name, place.name, refusedOrders, pay.name} {
		k := kind{Name: name}
		for _, request := range s.requests[name] {
			if request.ended <= s.rush {
				k.requests, k.sorted = append(k.requests, request), append(k.sorted, request.took)
			}
		}
		if slices.Sort(k.sorted); k.Count() > 0 {
			r.Kinds, inRush = append(r.Kinds, k), inRush+k.Count()
		}
	}

	stores, soldOut := "embedded", "never"
	if !s.Stores.Embedded() {
		stores = fmt.Sprintf("MySQL and Redis (%s)", s.Stores.RedisMode)
	}
	if i := slices.IndexFunc(s.stock, func(level stockLevel) bool { return level.units == 0 }); i >= 0 {
		seconds := s.stock[i].at.Seconds()
		soldOut = fmt.Sprintf("after %.2f s, at %.0f units a second", seconds, float64(s.Units)/seconds)
	}
	r.Facts = []fact{
		{"Shop", fmt.Sprintf("one node, %s, sharing %d cores with the buyers", stores, runtime.GOMAXPROCS(0))},
		{"Sale", fmt.Sprintf("%d units, %d buyers, %d at a time; %d%% send twice, %d%% abandon a hold of %v", s.Units, s.Buyers, min(s.Concurrency, s.Buyers), s.RetryPercent, s.AbandonPercent, s.Hold)},
		{"Sold out", soldOut},
		{"Rush", fmt.Sprintf("%.2f s, %.0f requests a second; %d tries were repeated for want of an outcome", s.rush.Seconds(), float64(inRush)/s.rush.Seconds(), s.repeats)},
		{"Buyers", fmt.Sprintf("%d paid, %d abandoned, %d paid too late, %d got nothing", s.paid, s.abandoned, s.late, len(s.refused))},
		{"Units left", fmt.Sprint(s.Units - s.paid)},
	}
	return r
}

// Verdict covers the audit of the stores and the buyers' own checks.
func (r *report) Verdict() string {
	if len(r.Problems) > 0 {
		return "FAILED"
	}
	return fmt.Sprintf("ok: nothing is oversold or stranded, and the stock matches the payments (orders: %d)", r.Audited)
}

func (r *report) print(w io.Writer) {
	fmt.Fprintln(w)
	for _, fact := range r.Facts {
		fmt.Fprintf(w, "%-11s %s\n", fact.Name, fact.Value)
	}
	fmt.Fprintf(w, "\n%-21s %9s %9s %8s %8s %8s %8s\n", "In the rush", "requests", "a second", "p50 ms", "p90 ms", "p99 ms", "max ms")
	for _, k := range r.Kinds {
		fmt.Fprintf(w, "%-21s %9d %9.0f %8.1f %8.1f %8.1f %8.1f\n", k.Name, k.Count(), k.Rate(), k.Percentile(50), k.Percentile(90), k.Percentile(99), k.Percentile(100))
	}
	fmt.Fprintln(w)
	for _, warning := range r.Warnings {
		fmt.Fprintf(w, "%-11s %s\n", "Warning", warning)
	}
	fmt.Fprintf(w, "%-11s %s\n", "Audit", r.Verdict())
	for _, problem := range r.Problems {
		fmt.Fprintln(w, " ", problem)
	}
}

// writeHTML writes one page that needs no other file.
func (r *report) writeHTML(w io.Writer) error {
	page, err := template.New("report").Parse(reportHTML)
	if err != nil {
		return err
	}
	return page.Execute(w, r)
}
