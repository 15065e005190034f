package orders

import (
	"context"
	"errors"
	"slices"
	"time"

	"flashsale/internal/gate"
	"flashsale/internal/outbox"
	"flashsale/internal/sale"
	"flashsale/internal/store"
)

// ledger is one transaction's work: it locks and reads, decides each job in turn in memory, and writes the net result.
type ledger struct {
	jobs []*job
	// blocked is the jobs whose SKU another transaction holds.
	blocked []*job
	// progress is, for each of their SKUs, a number that moves when the lock's holder commits an order.
	progress map[string]int64
	now      sale.Instant

	campaigns map[string]*sale.Campaign
	skus      map[string]*sale.Sku
	// before is the changed SKUs as they were read.
	before map[string]sale.Sku
	// orders is each order's latest state, and stored its state in SQL.
	orders, stored map[string]*sale.Order
	held           map[store.Holder]int
	rejected       map[store.Payment]bool

	events     []sale.OrderEvent
	unwritable []*job
}

var errSkuGone = errors.New("the SKU is no longer in the database")

func openLedger(ctx context.Context, tx *store.Tx, jobs []*job, skipLocked bool) (*ledger, error) {
	l := &ledger{progress: map[string]int64{}, before: map[string]sale.Sku{}, orders: make(map[string]*sale.Order, len(jobs))}
	err := l.lock(ctx, tx, jobs, skipLocked)
	if err != nil {
		return nil, err
	}
	// These reads come after the lock, and so see every earlier change to the SKUs' orders.
	var orderIDs, paidIDs []string
	var holders []store.Holder
	asked := map[string]int{}
	for _, j := range l.jobs {
		if j.origin != moving {
			asked[j.order.SkuID] += j.order.Quantity
		}
	}
	for _, j := range l.jobs {
		if j.mayExist() {
			orderIDs = append(orderIDs, j.order.ID)
		}
		sku := l.skus[j.order.SkuID]
		if sku == nil {
			continue
		}
		// No buyer holds more than is taken, so a limit that all the units together stay within needs no look.
		if j.origin != moving && sku.PerBuyerLimit != nil && sku.Taken+asked[sku.ID] > *sku.PerBuyerLimit {
			holders = append(holders, holderOf(j.order))
		}
		if campaign := l.campaigns[sku.CampaignID]; j.origin != moving && campaign != nil && campaign.PerBuyerLimit != nil {
			holders = append(holders, campaignHolderOf(j.order, sku))
		}
	}
	if l.stored, err = tx.Orders(ctx, orderIDs); err != nil {
		return nil, err
	}
	for _, j := range l.jobs {
		if order := l.stored[j.order.ID]; order != nil {
			l.orders[order.ID] = order
			// A confirmed order has never refused a payment.
			if j.payment != "" && order.Status != sale.Confirmed {
				paidIDs = append(paidIDs, order.ID)
			}
		}
	}
	if l.rejected, err = tx.RejectedPayments(ctx, paidIDs); err != nil {
		return nil, err
	}
	l.held, err = tx.Held(ctx, holders)
	return l, err
}

func holderOf(o *sale.Order) store.Holder { return store.Holder{BuyerID: o.BuyerID, SkuID: o.SkuID} }

func campaignHolderOf(o *sale.Order, sku *sale.Sku) store.Holder {
	return store.Holder{BuyerID: o.BuyerID, CampaignID: sku.CampaignID}
}

func (l *ledger) decide(now sale.Instant, timeout time.Duration) {
	l.now = now
	for _, j := range l.jobs {
		if j.origin == moving {
			j.outcome = l.move(j)
		} else {
			j.outcome = l.settle(j, timeout)
		}
	}
}

func (l *ledger) settle(j *job, timeout time.Duration) outcome {
	if order := l.orders[j.order.ID]; order != nil {
		return outcome{order: order}
	}
	sku := l.skus[j.order.SkuID]
	var refusal sale.ErrorCode
	switch {
	case sku == nil && j.origin >= uncertain:
		return outcome{refusal: sale.NotFound}
	case sku == nil:
		j.rejection = errSkuGone
		return l.setAside(j, j.order.Fail(sale.NotFound, l.now))
	case j.rejections > 1:
		return l.setAside(j, l.record(j.order, j.order.Fail(sale.InvalidInput, l.now)))
	case j.rejections == 1:
		refusal = sale.InvalidInput
	case j.owed() && l.now.Sub(j.order.CreatedAt) > timeout:
		refusal = sale.TimedOut
	default:
		refusal = l.refuses(j.order, sku)
	}
	switch {
	case refusal == "":
		return outcome{order: l.record(j.order, j.order.Confirm(sku, l.now))}
	case j.owed():
		return outcome{order: l.record(j.order, j.order.Fail(refusal, l.now))}
	}
	return outcome{refusal: refusal}
}

func (l *ledger) refuses(order *sale.Order, sku *sale.Sku) sale.ErrorCode {
	campaign := l.campaigns[sku.CampaignID]
	if campaign != nil && order.CampaignID != campaign.ID && (campaign.HasRoom() || campaign.RequiredScope != nil) {
		return sale.NotAdmitted // It was accepted before its SKU joined the campaign, so nobody checked its buyer.
	}
	verdict := sku.Refuses(order.CreatedAt, order.Quantity, l.held[holderOf(order)])
	return campaign.Refuses(verdict, order.Quantity, l.held[campaignHolderOf(order, sku)])
}

// setAside keeps an order that the orders table cannot hold even as FAILED.
func (l *ledger) setAside(j *job, failed *sale.Order) outcome {
	l.unwritable = append(l.unwritable, j)
	return outcome{order: failed}
}

func (l *ledger) move(j *job) outcome {
	order := l.orders[j.order.ID]
	if order == nil || (l.skus[order.SkuID] == nil && order.Status != sale.Failed) {
		return outcome{refusal: sale.NotFound}
	}
	next, refusal := j.move(order, l.now)
	if next != order {
		l.record(order, next)
	}
	if payment := (store.Payment{OrderID: order.ID, Reference: j.payment}); refusal == sale.RefundRequired && !l.rejected[payment] {
		l.rejected[payment] = true
		l.events = append(l.events, sale.OrderEvent{Order: order, RejectedPayment: j.payment})
	}
	return outcome{order: next, refusal: refusal}
}

// record is the one place where units and allowance move.
func (l *ledger) record(old, next *sale.Order) *sale.Order {
	sku := l.skus[next.SkuID]
	if _, changed := l.before[sku.ID]; !changed {
		l.before[sku.ID] = *sku
		sku.Version++
	}
	sku.Taken += next.Taken() - old.Taken()
	sku.OrderVersions += int64(next.Version - old.Version)
	l.held[holderOf(next)] += next.Held() - old.Held()
	if sku.CampaignID != "" {
		l.held[campaignHolderOf(next, sku)] += next.Held() - old.Held()
	}
	next.SkuVersion, next.CampaignID = sku.Version, sku.CampaignID
	l.orders[next.ID] = next
	l.events = append(l.events, sale.OrderEvent{Order: next})
	return next
}

// write sends the net result to SQL, and gives what the gates, the caches and the subscribers must hear.
func (l *ledger) write(tx *store.Tx, gates *gate.Gates, config Config) (*outbox.Notice, error) {
	notice := &outbox.Notice{Seen: gate.Facts{Need: gate.Idle}}
	l.writeOrders(tx, notice)
	l.writeStock(tx, notice)
	for _, j := range l.jobs {
		if j.origin != moving {
			notice.Seen.Need = gate.Wanted
		}
		if j.entry != nil {
			notice.Also = append(notice.Also, gates.Remove(*j.entry))
		}
	}
	for _, j := range l.unwritable {
		if err := tx.SaveUnwritable(j.outcome.order, j.rejection); err != nil {
			return nil, err
		}
		if l.skus[j.order.SkuID] != nil {
			notice.Orders = append(notice.Orders, j.outcome.order)
			continue
		}
		// No fact can tell a gate whose SKU is gone.
		notice.Also = append(notice.Also, gates.Abandon(j.order)...)
		notice.Unstored = append(notice.Unstored, j.outcome.order)
		l.events = append(l.events, sale.OrderEvent{Order: j.outcome.order})
	}
	tx.CountPaidUnits(l.events)
	if config.Announce == nil || len(l.events) == 0 {
		return notice, nil
	}
	return notice, config.Announce(tx, l.events, l.now)
}

func (l *ledger) writeOrders(tx *store.Tx, notice *outbox.Notice) {
	var created, updated []*sale.Order
	var rejected []store.Payment
	for _, event := range l.events {
		switch order := event.Order; {
		case event.RejectedPayment != "":
			rejected = append(rejected, store.Payment{OrderID: order.ID, Reference: event.RejectedPayment})
		case order != l.orders[order.ID]: // A later job changed it again.
		case slices.ContainsFunc(l.unwritable, func(j *job) bool { return j.outcome.order == order }):
		case l.stored[order.ID] == nil:
			created = append(created, order)
		default:
			updated = append(updated, order)
		}
	}
	tx.CreateOrders(created)
	tx.UpdateOrders(updated)
	tx.RejectPayments(rejected, l.now)
	notice.Orders = slices.Concat(created, updated)
	for id, order := range l.stored {
		if l.orders[id] == order {
			notice.Seen.Orders = append(notice.Seen.Orders, order)
		}
	}
}

// writeStock groups the SKUs that moved alike, so that a batch over hundreds of them is a few statements.
func (l *ledger) writeStock(tx *store.Tx, notice *outbox.Notice) {
	alike := map[store.StockMove][]string{}
	for id, sku := range l.skus {
		before, changed := l.before[id]
		if !changed {
			notice.Seen.Skus = append(notice.Seen.Skus, sku)
			continue
		}
		move := store.StockMove{
			Taken: sku.Taken - before.Taken, OrderVersions: sku.OrderVersions - before.OrderVersions,
			Flipped: (sku.Stock() <= 0) != (before.Stock() <= 0),
		}
		cause := sale.Ordered
		if move.Flipped {
			cause = sale.Flipped
		}
		alike[move], notice.Skus = append(alike[move], id), append(notice.Skus, sale.SkuChange{Sku: sku, Cause: cause})
	}
	for move, ids := range alike {
		tx.MoveStock(move, ids, l.now)
	}
}
