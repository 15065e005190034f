package faults_test

import (
	"slices"
	"strings"
	"time"
)

// newsLag is how long a commit may take to show on another node.
const newsLag = 250 * time.Millisecond

// laterStatuses is what each status can become, in any number of steps.
var laterStatuses = map[string][]string{
	pending:   {confirmed, failed, paid, cancelled, expired, refunded},
	confirmed: {paid, cancelled, expired, refunded},
	paid:      {refunded},
}

// leadsTo reports whether later is the same order in the same state, or in one that can follow.
func (s state) leadsTo(later state) bool {
	if s.status == later.status {
		return s == later
	}
	sameTerms := s.id == later.id && s.quantity == later.quantity && (s.status == pending || s.cents == later.cents)
	return sameTerms && s.version < later.version && slices.Contains(laterStatuses[s.status], later.status)
}

// judge compares what clients were told with what SQL holds.
func (v *verdict) judge(b books) {
	known := make(map[identity]bool, len(v.purchases))
	for _, p := range v.purchases {
		known[p.identity] = true
		rows := b.orders[p.identity]
		var final row
		if len(rows) > 0 {
			final = rows[0]
			v.judgeCauses(p, final)
			v.judgePauses(p, final, b)
		}
		if len(rows) > 1 {
			v.blame(doubled, p, "SQL holds %+v", rows)
			continue
		}
		v.judgeSequence(p, final)
		for _, a := range p.answers {
			v.judgeAnswer(p, a, final, b)
		}
	}
	for id, rows := range b.orders {
		if !known[id] {
			v.add(unasked, "SQL holds %+v for %+v", rows, id)
		}
	}
	v.judgeUnits(b)
	v.judgeWebhooks(b)
}

// judgeAnswer holds one answer against the order's final state.
func (v *verdict) judgeAnswer(p *purchase, a answer, final row, b books) {
	switch {
	case a.code == broken:
		v.blame(badError, p, "%s", a.message)
	case a.order.settled() && !a.order.leadsTo(final.state):
		v.blame(lost, p, "a client was told of %+v, and SQL holds %+v", a.order, final.state)
	case a.order.status == pending && !final.exists():
		if v.mayVanish(a) {
			v.excused["PENDING answers for orders that vanished with their node and Redis"]++
		} else if a.action == place {
			v.blame(leftPending, p, "it was accepted, and is not in SQL")
		}
	case p.outraced(a, final):
		v.excused["PENDING answers for a quantity that lost a race under one key"]++
	case a.order.status == pending && !a.order.leadsTo(final.state) && !v.queueHidden(a.sent, a.received.Add(promised)):
		v.blame(badRetry, p, "a client was told of %+v, and SQL holds %+v", a.order, final.state)
	case a.action == place && a.order.exists() && a.order.quantity != a.quantity:
		v.blame(badRetry, p, "an order for %d was answered with one for %d", a.quantity, a.order.quantity)
	case a.action == pay && a.code == "" && (final.reference != a.reference || a.order.reference != a.reference):
		v.blame(twoWinners, p, "%s was taken, and SQL holds %+v", a.reference, final.state)
	case a.code == "REFUND_REQUIRED" && (final.reference == a.reference || final.status == confirmed || !b.rejected[payment{final.id, a.reference}]):
		v.blame(twoWinners, p, "%s was rejected, and SQL holds %+v or no record of that", a.reference, final.state)
	case a.action == cancel && a.code == "" && final.status != cancelled,
		a.action == cancel && a.code == "INVALID_STATE" && (final.status == cancelled || final.status == confirmed),
		a.action == refund && a.code == "" && final.status != refunded:
		v.blame(twoWinners, p, "a %s was answered with %q, and SQL holds %+v", a.action, a.code, final.state)
	}
}

// judgeCauses looks for the requests behind a row. A refusal is a promise that nothing happened.
func (v *verdict) judgeCauses(p *purchase, final row) {
	asked := func(what action, same func(answer) bool) bool {
		return slices.ContainsFunc(p.answers, func(a answer) bool {
			return a.action == what && (a.code == "" || a.code == unknown || a.code == broken || final.status == failed) && same(a)
		})
	}
	if !asked(place, func(a answer) bool { return a.quantity == final.quantity }) ||
		final.reference != "" && !asked(pay, func(a answer) bool { return a.reference == final.reference }) ||
		final.status == cancelled && !asked(cancel, func(answer) bool { return true }) ||
		final.status == refunded && !asked(refund, func(a answer) bool { return a.restock == final.restocked }) ||
		final.status == expired && (final.expires.Unix() == 0 || final.updated.Before(final.expires)) {
		v.blame(unasked, p, "SQL holds %+v", final)
	}
}

// judgePauses looks for a pause that spans all the time in which an order can have been confirmed.
func (v *verdict) judgePauses(p *purchase, final row, b books) {
	const clockSlack = 100 * time.Millisecond
	if final.status == failed || len(p.answers) == 0 {
		return
	}
	earliest, latest := slices.MinFunc(p.answers, func(a, b answer) int { return a.sent.Compare(b.sent) }).sent, b.at
	if a := p.first(func(a answer) bool { return a.order.settled() }); a != nil {
		latest = a.received
	}
	for of := range b.limits(p.sku) {
		for _, stop := range v.pauses[of] {
			spans := func(from, to time.Time) bool { return stop.from.Before(from) && stop.until.After(to) }
			if spans(earliest, latest) || final.status == confirmed && spans(final.updated.Add(-clockSlack), final.updated.Add(clockSlack)) {
				v.blame(pastPause, p, "%+v was paused from %v to %v", of, stop.from.Sub(v.began), stop.until.Sub(v.began))
			}
		}
	}
}

// judgeSequence holds each answer against those that had arrived before its request was sent.
func (v *verdict) judgeSequence(p *purchase, final row) {
	for _, a := range p.answers {
		if a.follows.settled() && !a.follows.leadsTo(a.order) {
			v.blame(backwards, p, "a subscription sent %+v after %+v", a.order, a.follows)
		}
		var told *answer
		for i, earlier := range p.answers {
			if earlier.order.exists() && !p.outraced(earlier, final) && earlier.received.Before(a.sent) && (told == nil || earlier.order.version >= told.order.version) {
				told = &p.answers[i]
			}
		}
		if told == nil || p.outraced(a, final) && told.order.status == pending {
			continue
		}
		switch broke := contradiction(told.order, a); {
		case broke == "":
		case told.order.status == pending && v.queueHidden(told.sent, a.received):
			v.excused["PENDING orders unknown to another node while Redis was away"]++
		case a.order.status == pending && a.sent.Sub(told.received) < newsLag && v.harmed(hidesSQL, a.sent, a.received):
			v.excused["PENDING just after the commit, from a node without SQL"]++
		case a.action == place && !a.order.settled() && v.gateForged(p.sku, a):
			v.excused["retries misjudged by a gate that was put back from a copy"]++
		default:
			v.blame(broke, p, "%s gave %s %+v after %+v", a.action, a.code, a.order, told.order)
		}
	}
}

// outraced reports whether a PENDING order gave way to another quantity that was sent under its key
// at the same time. A request that finds the gate shut goes straight to SQL, and may commit first.
func (p *purchase) outraced(a answer, final row) bool {
	if a.order.status != pending || !final.exists() || a.order.quantity == final.quantity {
		return false
	}
	loser := p.first(func(b answer) bool { return b.action == place && b.quantity == a.order.quantity })
	return loser != nil && slices.ContainsFunc(p.answers, func(b answer) bool {
		return b.action == place && b.quantity == final.quantity && b.sent.Before(loser.received) && loser.sent.Before(b.received)
	})
}

// contradiction gives the rule that an answer breaks, for a client that has been told of an order.
func contradiction(told state, a answer) rule {
	switch {
	case a.code == unknown || a.code == broken:
	case a.order.exists() && (a.order.id != told.id || a.order.quantity != told.quantity):
		return badRetry
	case a.order.exists() && !told.leadsTo(a.order):
		return backwards
	case a.action == place && !a.order.exists() && (a.code != "IDEMPOTENCY_CONFLICT" || a.quantity == told.quantity):
		return badRetry
	case a.code == "NOT_FOUND":
		return lost
	}
	return ""
}

func (h *history) harmed(by harm, from, to time.Time) bool {
	return slices.ContainsFunc(h.during(from, to), func(i *incident) bool { return i.harm&by != 0 })
}

// queueHidden reports whether a node could have been unable to see another's uncommitted order.
func (h *history) queueHidden(from, to time.Time) bool { return h.harmed(hidesQueue, from, to) }

// mayVanish reports whether the node that said PENDING died, and Redis lost data, before the order had to be committed.
func (h *history) mayVanish(a answer) bool {
	due := a.received.Add(promised)
	return h.harmed(losesData, a.sent, due) &&
		slices.ContainsFunc(h.during(a.sent, due), func(i *incident) bool { return slices.Contains(i.killed, a.node) })
}

// gateForged reports whether the SKU's gate had just been replaced with an older copy. That looks sound
// until it is next compared with SQL; only a query for every order and refusal would notice sooner.
func (h *history) gateForged(sku string, a answer) bool {
	return slices.ContainsFunc(h.during(a.sent.Add(-promised/2), a.received), func(i *incident) bool {
		return slices.ContainsFunc(i.forged, func(key string) bool { return strings.HasSuffix(key, "gate:"+sku) })
	})
}
