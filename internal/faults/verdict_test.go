package faults_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"text/tabwriter"
	"time"
)

// rule is a kind of violation.
type rule string

const (
	oversold    rule = "oversold"
	overLimit   rule = "over a buyer's limit"
	pastPause   rule = "confirmed during a pause"
	unheard     rule = "webhook lost or made up"
	badAudit    rule = "audit failed"
	miscounted  rule = "stock miscounted"
	stranded    rule = "units stranded"
	lost        rule = "order lost"
	doubled     rule = "order doubled"
	unasked     rule = "change that nobody asked for"
	badRetry    rule = "retry refused or given another order"
	backwards   rule = "status went backwards"
	twoWinners  rule = "payment without one winner"
	leftPending rule = "order left PENDING"
	stale       rule = "stale read"
	badError    rule = "undocumented error"
)

// verdict collects the violations of a run.
type verdict struct {
	*history

	mu    sync.Mutex
	found map[rule][]string
	// excused counts what would be a violation but for a fault that the promises make an exception of.
	excused map[string]int
}

func (v *verdict) add(r rule, format string, args ...any) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.found[r] = append(v.found[r], fmt.Sprintf(format, args...))
}

func (v *verdict) blame(r rule, p *purchase, format string, args ...any) {
	v.add(r, "%+v: %s%s", p.identity, fmt.Sprintf(format, args...), v.story(p))
}

func (v *verdict) requireClean(t *testing.T) {
	t.Helper()
	for r, cases := range v.found {
		t.Errorf("%s, %d times with -seed %d:\n%s", r, len(cases), *seed, strings.Join(cases[:min(len(cases), 5)], "\n"))
	}
}

func (s *sale) report(v *verdict, b books) string {
	statuses, outcomes, violations := map[string]int{}, map[string]int{}, map[rule]int{}
	for _, rows := range b.orders {
		statuses[rows[0].status]++
	}
	requests := 0
	for _, p := range s.purchases {
		requests += len(p.answers)
		for _, a := range p.answers {
			if a.code != "" {
				outcomes[a.code]++
			}
		}
	}
	for r, cases := range v.found {
		violations[r] = len(cases)
	}
	var out strings.Builder
	fmt.Fprintf(&out, "seed %d: %d nodes, %d faults, %d orders and %d answers in %v\n",
		*seed, len(s.nodes), len(s.incidents), len(b.orders), requests, time.Since(s.began).Round(time.Second))
	fmt.Fprintf(&out, "orders: %v\nrefusals: %v\nexcused: %v\nviolations: %v\n", statuses, outcomes, v.excused, violations)

	recoveries := map[string][]time.Duration{}
	for _, i := range s.incidents {
		recoveries[i.name] = append(recoveries[i.name], i.recovered.Sub(i.ended))
	}
	fmt.Fprintf(&out, "webhooks: %d delivered, %d still queued\n", s.heardCount(), len(b.queued))
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "fault\ttimes\tlongest recovery")
	for _, name := range slices.Sorted(maps.Keys(recoveries)) {
		fmt.Fprintf(table, "%s\t%d\t%v\n", name, len(recoveries[name]), slices.Max(recoveries[name]).Round(time.Millisecond))
	}
	_ = table.Flush()
	return out.String()
}
