package audit

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"flashsale/internal/gate"
	"flashsale/internal/sale"
	"flashsale/internal/store"
)

// subject is one thing in Redis: a field of a SKU's gate, the gate's head if there is no field, or a partition's queue if there is no SKU.
type subject struct {
	skuID     string
	field     gate.Field
	partition int
}

// finding is a difference at one look.
type finding struct {
	text string
	// state is Redis's side of it, which changes while the subject is in flux.
	state string
}

type comparer struct {
	store      *store.Store
	viewer     *gate.Viewer
	deployment sale.Deployment
}

// look is what the stores held for some subjects.
type look struct {
	views  map[string]gate.View
	queues map[int][]gate.Entry
	// queued is the units in the queues for each gate's head, buyer and order.
	queued map[subject]int

	skus   map[string]*sale.Sku
	orders map[string]*sale.Order
	held   map[store.Holder]int
}

// views reads the epoch each time, because an audit may outlast one.
func (c comparer) views(ctx context.Context, wanted map[string][]gate.Field) (map[string]gate.View, error) {
	pulse, err := c.store.Pulse(ctx)
	if err != nil {
		return nil, err
	}
	return c.viewer.Gates(pulse.Epoch, wanted)
}

// compare gives those of the subjects that differ. Redis is read first, so it is ahead only if SQL has lost commits.
func (c comparer) compare(ctx context.Context, subjects []subject) (map[subject]finding, error) {
	l := &look{queues: map[int][]gate.Entry{}, queued: map[subject]int{}}
	if err := c.readRedis(ctx, l, subjects); err != nil {
		return nil, err
	}
	if err := c.readSQL(ctx, l, subjects); err != nil {
		return nil, err
	}
	found := map[subject]finding{}
	for _, s := range subjects {
		if f := l.judge(s); f.text != "" {
			found[s] = f
		}
	}
	return found, nil
}

func (c comparer) readRedis(ctx context.Context, l *look, subjects []subject) (err error) {
	wanted := map[string][]gate.Field{}
	for _, s := range subjects {
		switch fields := wanted[s.skuID]; {
		case s.skuID == "":
			l.queues[s.partition] = nil
		case s.field == "":
			wanted[s.skuID] = fields
		default:
			wanted[s.skuID] = append(fields, s.field)
		}
	}
	if l.views, err = c.views(ctx, wanted); err != nil {
		return err
	}
	for skuID, view := range l.views {
		if view.Number("flight") != 0 {
			l.queues[c.viewer.Partition(skuID)] = nil
		}
	}
	for p := range l.queues {
		if l.queues[p], err = c.viewer.Queue(p); err != nil {
			return err
		}
		for _, entry := range l.queues[p] {
			if o := entry.Order; o != nil {
				for _, field := range []gate.Field{"", gate.OrderField(o.ID), gate.BuyerField(o.BuyerID)} {
					l.queued[subject{skuID: o.SkuID, field: field}] += o.Quantity
				}
			}
		}
	}
	return nil
}

func (c comparer) readSQL(ctx context.Context, l *look, subjects []subject) (err error) {
	var orderIDs []string
	var holders []store.Holder
	for _, s := range subjects {
		if id, ok := s.field.Order(); ok {
			orderIDs = append(orderIDs, id)
		} else if id, ok := s.field.Buyer(); ok {
			holders = append(holders, store.Holder{BuyerID: id, SkuID: s.skuID})
		}
	}
	if l.skus, err = c.store.Chores.Skus(ctx, slices.Collect(maps.Keys(l.views))); err != nil {
		return err
	}
	for _, sku := range l.skus {
		c.viewer.Locate(sku)
	}
	if l.orders, err = c.store.Chores.Orders(ctx, orderIDs); err != nil {
		return err
	}
	l.held, err = c.store.Chores.Held(ctx, holders)
	return err
}

// judge gives a finding with no text if the subject agrees with SQL.
func (l *look) judge(s subject) finding {
	if entries := l.queues[s.partition]; s.skuID == "" && len(entries) > 0 {
		return finding{fmt.Sprintf("queue %d is stuck at entry %s; a running node commits its orders", s.partition, entries[0].ID), entries[0].ID}
	}
	view, open := l.views[s.skuID]
	if !open || l.skus[s.skuID] == nil {
		return finding{}
	}
	f := finding{state: view.Values[s.field]}
	if id, ok := s.field.Order(); ok {
		f.text = l.judgeOrder(s, id, f.state)
	} else if id, ok := s.field.Buyer(); ok {
		f.text = l.judgeBuyer(s, id, f.state)
	} else if f.text = l.judgeHead(s, view); f.text != "" {
		f.state = fmt.Sprint(view.Head)
	}
	if f.text != "" {
		f.text = fmt.Sprintf("the gate of SKU %q %s", s.skuID, f.text)
	}
	return f
}

func (l *look) judgeHead(s subject, view gate.View) string {
	sku := l.skus[s.skuID]
	differences := strings.Join(view.Differences(sku), "; ")
	switch version, flight := view.Number("version"), view.Number("flight"); {
	case version > sku.Version:
		return "is ahead of SQL, which may have lost commits: " + differences
	case version < sku.Version:
		return "is behind SQL: " + differences
	case differences != "":
		return "differs from SQL: " + differences
	// A queue may hold more: its entries outlive a gate that is rebuilt.
	case flight < 0 || flight > int64(l.queued[s]):
		return fmt.Sprintf("keeps %d units for pending orders, but %d are queued", flight, l.queued[s])
	}
	return ""
}

func (l *look) judgeOrder(s subject, id, value string) string {
	order, pending := l.orders[id], strings.HasPrefix(value, "0 ")
	switch {
	case pending && l.queued[s] > 0:
		return ""
	case pending:
		return fmt.Sprintf("has order %s as pending, but it is not queued", id)
	case order == nil || order.SkuID != s.skuID:
		if value == "" {
			return ""
		}
		return fmt.Sprintf("has order %s, which is not in SQL", id)
	case value == "":
		return "lacks order " + id
	case value != gate.OrderValue(order):
		return fmt.Sprintf("has order %s as %q (version, held, taken), not %q", id, value, gate.OrderValue(order))
	}
	return ""
}

func (l *look) judgeBuyer(s subject, id, value string) string {
	value = cmp.Or(value, "0")
	held := l.held[store.Holder{BuyerID: id, SkuID: s.skuID}]
	if counted, err := strconv.Atoi(value); err == nil && counted >= held && counted <= held+l.queued[s] {
		return ""
	}
	return fmt.Sprintf("counts %s units for buyer %q, who holds %d", value, id, held)
}
