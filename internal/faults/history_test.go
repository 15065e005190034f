package faults_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	pending   = "PENDING"
	confirmed = "CONFIRMED"
	paid      = "PAID"
	cancelled = "CANCELLED"
	expired   = "EXPIRED"
	refunded  = "REFUNDED"
	failed    = "FAILED"

	// unknown is the code of a request that got no reply, or UNAVAILABLE. It may or may not have taken effect.
	unknown = "UNKNOWN"
	// broken is the code of a top-level error that the API does not document.
	broken = "BROKEN"
)

type action string

const (
	place  action = "place"
	read   action = "read"
	watch  action = "watch"
	pay    action = "pay"
	cancel action = "cancel"
	refund action = "refund"
)

// request is what a client asks about a purchase.
type request struct {
	action    action
	node      int
	quantity  int
	noWait    bool
	reference string
	restock   bool
}

// state is an order as a client saw it, or as SQL holds it. The zero value is no order.
type state struct {
	id, status, reference string
	quantity, version     int
	cents                 int64
}

func (s state) exists() bool  { return s.id != "" }
func (s state) settled() bool { return s.exists() && s.status != pending }

// answer is a request and what came of it.
type answer struct {
	request
	sent, received time.Time
	code, message  string
	order          state
	// follows is the event before this one on the same subscription.
	follows state
}

// identity is what makes two requests the same order.
type identity struct{ buyer, sku, key string }

// purchase is everything that clients were told about one order.
type purchase struct {
	identity

	mu      sync.Mutex
	answers []answer
}

func (p *purchase) add(a answer) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.answers = append(p.answers, a)
}

// first gives the earliest received answer that meets want, or nil.
func (p *purchase) first(want func(answer) bool) *answer {
	p.mu.Lock()
	defer p.mu.Unlock()
	if i := slices.IndexFunc(p.answers, want); i >= 0 {
		return new(p.answers[i])
	}
	return nil
}

// id is empty until a client has been told of the order.
func (p *purchase) id() string {
	if a := p.first(func(a answer) bool { return a.order.exists() }); a != nil {
		return a.order.id
	}
	return ""
}

// harm is what a fault takes from the product that no design could do without.
type harm uint8

const (
	// hidesQueue keeps some node from seeing the orders that another has accepted and not yet committed.
	hidesQueue harm = 1 << iota
	// losesData destroys what Redis held.
	losesData
	// hidesSQL keeps some node from reading what another has just committed.
	hidesSQL
)

// incident is one fault. It lasts from began to ended, and by recovered every node sells again.
type incident struct {
	name                    string
	harm                    harm
	killed                  []int
	forged                  []string
	began, ended, recovered time.Time
}

// offer is a total that staff sent for a SKU, whether or not it arrived.
type offer struct {
	at    time.Time
	total int
}

// group is a SKU or a campaign: what can be paused, and what can have a limit.
type group struct{ sku, campaign string }

// pause lasts from the answer to a pause until staff first ask to resume.
type pause struct{ from, until time.Time }

// history is all that the checker knows, apart from SQL. It is read only once the clients have stopped.
type history struct {
	began     time.Time
	incidents []*incident

	mu        sync.Mutex
	purchases []*purchase
	offers    map[string][]offer
	pauses    map[group][]pause
	// heard is the webhooks that the shop's receiver has accepted.
	heard map[notice]bool
}

func newHistory() *history {
	return &history{began: time.Now(), offers: map[string][]offer{}, pauses: map[group][]pause{}, heard: map[notice]bool{}}
}

func (h *history) notePause(of group, from time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.pauses[of] = append(h.pauses[of], pause{from, time.Now()})
}

func (h *history) newPurchase(buyer, sku string) *purchase {
	h.mu.Lock()
	defer h.mu.Unlock()
	p := &purchase{identity: identity{buyer, sku, fmt.Sprint("key-", len(h.purchases))}}
	h.purchases = append(h.purchases, p)
	return p
}

func (h *history) offer(sku string, total int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.offers[sku] = append(h.offers[sku], offer{time.Now(), total})
}

// during gives the incidents that overlap a stretch of time.
func (h *history) during(from, to time.Time) (found []*incident) {
	for _, i := range h.incidents {
		if !i.began.After(to) && !i.recovered.Before(from) {
			found = append(found, i)
		}
	}
	return found
}

// story lays out a purchase and the faults around it, for whoever has to explain a violation.
func (h *history) story(p *purchase) string {
	var b strings.Builder
	at := func(t time.Time) float64 { return t.Sub(h.began).Seconds() }
	for _, a := range p.answers {
		fmt.Fprintf(&b, "\n\t%.3f-%.3f %+v: %s %s %+v", at(a.sent), at(a.received), a.request, a.code, a.message, a.order)
	}
	if len(p.answers) > 0 {
		for _, i := range h.during(p.answers[0].sent.Add(-2*time.Second), p.answers[len(p.answers)-1].received) {
			fmt.Fprintf(&b, "\n\t%.3f-%.3f fault: %s, recovered at %.3f", at(i.began), at(i.ended), i.name, at(i.recovered))
		}
	}
	return b.String()
}
