package app

import (
	"context"
	"fmt"
	"time"

	"flashsale/internal/sale"
)

// DemoSkuID is first in the demo catalog. It has no limit and no end, so any buyer can always order it.
const DemoSkuID = "demo-1-sticker"

// loadDemo does nothing unless the database is empty.
func (n *node) loadDemo(ctx context.Context) error {
	if existing, err := n.SQL.Chores.SkusAfter(ctx, "", 1); err != nil || len(existing) > 0 {
		return err
	}
	sku := func(id, name, description, price string, total int) sale.SkuEdit {
		return sale.SkuEdit{
			ID: id, Name: sale.Given(name), Description: sale.Given(description),
			Price: sale.Given(sale.Price{Amount: price, CurrencyCode: "USD"}), Total: sale.Given(total),
		}
	}
	sticker := sku(DemoSkuID, "Launch sticker", "No limit for each buyer: order as many as you like.", "2.50", 1_000_000)
	sticker.PerBuyerLimit = sale.Optional[int]{Set: true}
	sneaker := sku("demo-2-sneaker", "Trail sneaker, size 42", "One pair for each buyer, held for two minutes unless it is paid.", "129.00", 100)
	sneaker.CompareAtPrice, sneaker.HoldSeconds = sale.Given(sale.Price{Amount: "159.00", CurrencyCode: "USD"}), sale.Given(120)
	ticket := sku("demo-3-ticket", "Concert ticket", "Up to four for each buyer, and only ten in all.", "45.00", 10)
	ticket.PerBuyerLimit = sale.Given(4)
	vinyl := sku("demo-4-vinyl", "Signed vinyl", "Goes on sale a week after the first start.", "34.99", 50)
	vinyl.StartsAt = sale.Given(sale.InstantOf(n.Monitor.Now().Time().Add(7 * 24 * time.Hour).Truncate(time.Hour)))
	poster := sku("demo-5-poster", "Numbered poster", "Sold out. Raise its total to restock it.", "19.99", 0)
	medium := sku("demo-6-jacket-m", "Rain jacket, M", "One jacket for each buyer, whichever the size.", "89.00", 20)
	large := sku("demo-7-jacket-l", "Rain jacket, L", "One jacket for each buyer, whichever the size.", "89.00", 20)
	drop := sale.CampaignEdit{
		ID: "demo-drop", Name: sale.Given("Jacket drop"), PerBuyerLimit: sale.Given(1),
		// Soon enough to wait for, and late enough to see the countdown.
		WaitingRoom: sale.Given(sale.WaitingRoom{OpensAt: n.Monitor.Now().Add(time.Minute), AdmitPerSecond: 1, AdmissionSeconds: 300}),
	}
	medium.CampaignID, large.CampaignID = sale.Given(drop.ID), sale.Given(drop.ID)

	_, problems, err := n.catalog.UpsertCampaign(ctx, drop)
	if err == nil && len(problems) == 0 {
		_, problems, err = n.catalog.Upsert(ctx, []sale.SkuEdit{sticker, sneaker, ticket, vinyl, poster, medium, large})
	}
	if len(problems) > 0 {
		err = problems[0]
	}
	if err != nil {
		return fmt.Errorf("loading the demo catalog: %w", err)
	}
	return nil
}
