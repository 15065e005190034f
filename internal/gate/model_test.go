package gate_test

import (
	"flashsale/internal/gate"
	"flashsale/internal/sale"
)

// model is one SKU as SQL would hold it, with the orders that its gate has accepted and SQL has not yet seen.
type model struct {
	sku     sale.Sku
	orders  []*sale.Order
	pending []*sale.Order
	// history is what each commit had to tell the gate.
	history []gate.Facts
	// campaign is nil, or that of the SKU and of its sibling.
	campaign *sale.Campaign
	sibling  *model
}

// withPending is the units that a gate counts for a buyer.
func (m *model) withPending(buyer string) int {
	units := m.held(buyer)
	for _, pending := range m.pending {
		if pending.BuyerID == buyer {
			units += pending.Quantity
		}
	}
	return units
}

func (m *model) find(id string) *sale.Order {
	for _, order := range m.orders {
		if order.ID == id {
			return order
		}
	}
	return nil
}

func (m *model) held(buyer string) (units int) {
	for _, order := range m.orders {
		if order.BuyerID == buyer {
			units += order.Held()
		}
	}
	return units
}

// commit records an edit of the SKU, and with it the next version of an order, if one is given.
func (m *model) commit(next ...*sale.Order) {
	for _, order := range next {
		if old := m.find(order.ID); old != nil {
			*old = *order
		} else {
			m.orders = append(m.orders, new(*order))
		}
	}
	m.sku.Version, m.sku.Taken, m.sku.OrderVersions = m.sku.Version+1, 0, 0
	for _, order := range m.orders {
		m.sku.Taken, m.sku.OrderVersions = m.sku.Taken+order.Taken(), m.sku.OrderVersions+int64(order.Version)
	}
	m.history = append(m.history, gate.Facts{Skus: []*sale.Sku{new(m.sku)}, Orders: next, Need: gate.Idle})
}

// settle does what the writer does with a pending order.
func (m *model) settle(order *sale.Order) {
	held := m.held(order.BuyerID)
	refusal := m.campaign.Refuses(m.sku.Refuses(order.CreatedAt, order.Quantity, held), order.Quantity, held+m.sibling.held(order.BuyerID))
	if stored := m.find(order.ID); stored != nil {
		m.history = append(m.history, gate.Facts{Skus: []*sale.Sku{new(m.sku)}, Orders: []*sale.Order{new(*stored)}, Need: gate.Idle})
	} else if refusal != "" {
		m.commit(order.Fail(refusal, order.CreatedAt))
	} else {
		m.commit(order.Confirm(&m.sku, order.CreatedAt))
	}
}

// verdict is what a gate that has heard every commit must say. It counts pending orders as if they were confirmed.
func (m *model) verdict(order *sale.Order) (gate.Outcome, sale.ErrorCode) {
	if m.find(order.ID) != nil {
		return gate.Settled, ""
	}
	sku, held := m.sku, m.withPending(order.BuyerID)
	for _, pending := range m.pending {
		if pending.ID == order.ID {
			return gate.StillPending, ""
		}
		sku.Taken += pending.Quantity
	}
	alone := sku.Refuses(order.CreatedAt, order.Quantity, held)
	switch refusal := m.campaign.Refuses(alone, order.Quantity, held+m.sibling.withPending(order.BuyerID)); {
	case refusal == "":
		return gate.Accepted, ""
	case refusal == sale.LimitExceeded && alone != refusal:
		return gate.OverCampaign, ""
	default:
		return gate.Refused, refusal
	}
}
