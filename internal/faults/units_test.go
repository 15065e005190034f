package faults_test

import (
	"slices"
	"time"
)

// step changes the units that are surely held.
type step struct {
	at    time.Time
	units int
}

// judgeUnits checks stock and limits at every instant of the sale, since a later cancel or restock would hide an
// excess from the final count. An order surely holds its units from the moment when a client learned of its
// commit until the first moment when it could have given them back.
func (v *verdict) judgeUnits(b books) {
	type holder struct {
		group
		buyer string
		limit int
	}
	stock, allowance := map[string][]step{}, map[holder][]step{}
	for _, p := range v.purchases {
		for _, r := range b.orders[p.identity] {
			stock[p.sku] = append(stock[p.sku], tenure(p, r, r.holdsStock(), b.at)...)
			for of, limit := range b.limits(p.sku) {
				if h := (holder{of, p.buyer, limit}); limit > 0 {
					allowance[h] = append(allowance[h], tenure(p, r, r.holdsAllowance(), b.at)...)
				}
			}
		}
	}
	taken := b.unitsTaken()
	for id, sku := range b.skus {
		if taken[id] != sku.taken {
			v.add(miscounted, "%s counts %d units taken, and its orders hold %d", id, sku.taken, taken[id])
		}
		if taken[id] > sku.total {
			v.add(oversold, "%s ends with %d of %d units taken", id, taken[id], sku.total)
		}
		steps, highest := stock[id], 0
		for _, o := range v.offers[id] {
			if o.total > highest {
				steps, highest = append(steps, step{o.at, highest - o.total}), o.total
			}
		}
		if excess := peak(steps); excess.units > 0 {
			v.add(oversold, "%s was %d over its total at %v", id, excess.units, excess.at.Sub(v.began))
		}
	}
	for h, steps := range allowance {
		if most := peak(steps); most.units > h.limit {
			v.add(overLimit, "%s held %d of %+v, whose limit is %d, at %v", h.buyer, most.units, h.group, h.limit, most.at.Sub(v.began))
		}
	}
}

func tenure(p *purchase, r row, kept bool, end time.Time) []step {
	from, until := end, r.expires
	if a := p.first(func(a answer) bool { return a.order.settled() }); a != nil {
		from = a.received
	}
	if kept {
		return []step{{from, r.quantity}}
	}
	if r.status != expired {
		until = end
		for _, a := range p.answers {
			if (a.action == cancel && r.status == cancelled || a.action == refund && r.status == refunded) && a.sent.Before(until) {
				until = a.sent
			}
		}
	}
	if r.status == failed || !from.Before(until) {
		return nil
	}
	return []step{{from, r.quantity}, {until, -r.quantity}}
}

// peak gives the highest running total of the steps, and when it was reached.
func peak(steps []step) (highest step) {
	slices.SortFunc(steps, func(a, b step) int { return a.at.Compare(b.at) })
	units := 0
	for _, s := range steps {
		if units += s.units; units > highest.units {
			highest = step{s.at, units}
		}
	}
	return highest
}
