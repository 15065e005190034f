package orders

import (
	"context"
	"slices"
	"time"

	"flashsale/internal/batch"
	"flashsale/internal/link"
	"flashsale/internal/sale"
	"flashsale/internal/store"
)

// restFactor is how many times its own duration the sum over the catalog is reused, which bounds its share of one connection.
const restFactor = 10

// Figures is what staff watch during a sale. Each kind is read by one query at a time, however
// many ask, and on the pool for background work, so that no buyer's read waits behind it.
type Figures struct {
	service *Service
	skus    *batch.Keyed[store.NamedUnits]
	sums    *batch.Batcher[struct{}, *sums]
	rates   *batch.Batcher[int, *Rate]

	// These are used only inside their batchers.
	summed  *sums
	seconds map[sale.Instant]second
}

type sums struct {
	all        sale.Units
	byCampaign map[string]sale.Units
	goodUntil  time.Time
}

// NewFigures makes the figures of a service's orders. They cost nothing until they are asked for.
func NewFigures(s *Service) *Figures {
	f := &Figures{service: s, skus: lookUp(s.monitor, s.store.Chores.SkuUnits), seconds: map[sale.Instant]second{}}
	f.sums, f.rates = batch.New(1000, f.sum), batch.New(1000, f.count)
	return f
}

// SkuUnits gives one SKU's units as they are now.
func (f *Figures) SkuUnits(ctx context.Context, id string) (*sale.Units, error) {
	found, err := f.skus.Find(ctx, id)
	if err != nil {
		return nil, err
	}
	return new(found[id].Units), nil
}

// Units sums the SKUs of a campaign or, with an empty id, of the shop, without the archived ones.
func (f *Figures) Units(ctx context.Context, campaignID string) (*sale.Units, error) {
	summed, err := f.sums.Do(ctx, struct{}{})
	switch {
	case err != nil:
		return nil, err
	case campaignID == "":
		return new(summed.all), nil
	}
	return new(summed.byCampaign[campaignID]), nil
}

func (f *Figures) sum(callers []struct{}) ([]*sums, error) {
	if !f.service.monitor.SQLUp() {
		return nil, sale.ErrUnavailable
	}
	if began := time.Now(); f.summed == nil || began.After(f.summed.goodUntil) {
		campaigns, err := f.service.store.Chores.CampaignUnits(context.Background())
		if err != nil {
			return nil, err
		}
		f.summed = &sums{byCampaign: map[string]sale.Units{}, goodUntil: time.Now().Add(restFactor * time.Since(began))}
		for _, campaign := range campaigns {
			f.summed.byCampaign[campaign.ID], f.summed.all = campaign.Plus(sale.Units{}), f.summed.all.Plus(campaign.Units)
		}
	}
	return slices.Repeat([]*sums{f.summed}, len(callers)), nil
}

// Health is the stores as one node finds them.
type Health struct {
	DatabaseUp, RedisUp, Overloaded bool
	// PendingOrders is nil without Redis.
	PendingOrders *int
}

// Health asks nothing of SQL, so it answers in an outage.
func (f *Figures) Health() *Health {
	redis := f.service.monitor.Link
	health := &Health{DatabaseUp: f.service.monitor.SQLUp(), Overloaded: f.service.Overloaded()}
	pending, calls := 0, make([]*link.Call, redis.Partitions)
	for p := range calls {
		calls[p] = link.Command("hlen", redis.Queue(p))
		calls[p].Then = func(reply any) {
			length, _ := reply.(int64)
			pending += int(length)
		}
	}
	if redis.Run(calls...) == nil {
		health.RedisUp, health.PendingOrders = true, &pending
	}
	return health
}
