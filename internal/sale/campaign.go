package sale

import (
	"strings"
	"unicode"
)

const (
	maxScopeBytes     = 255
	maxAdmitPerSecond = 100_000
)

// Campaign is one version of a group of SKUs that are sold together. It must not be changed once it is shared.
type Campaign struct {
	ID            string       `json:"id"`
	Name          string       `json:"n"`
	PerBuyerLimit *int         `json:"lim,omitempty"`
	Paused        bool         `json:"paused,omitempty"`
	RequiredScope *string      `json:"scope,omitempty"`
	WaitingRoom   *WaitingRoom `json:"room,omitempty"`
	Version       int64        `json:"v"`
}

// WaitingRoom says how buyers are let in to a campaign.
type WaitingRoom struct {
	OpensAt          Instant `json:"opens"`
	AdmitPerSecond   int     `json:"rate"`
	AdmissionSeconds int     `json:"lasts"`
}

// Ticket is a buyer's place in a waiting room.
type Ticket struct {
	Admitted bool
	// Ahead is nil before the room opens.
	Ahead            *int
	SoldOut          bool
	PollAfterSeconds int
}

// In is the schedule under a campaign, which may be nil.
func (s Schedule) In(c *Campaign) Schedule {
	if c != nil && c.Paused && s.State == StateActive {
		s.State = StatePaused
	}
	return s
}

// HasRoom reports whether a campaign, which may be nil, has a waiting room.
func (c *Campaign) HasRoom() bool { return c != nil && c.WaitingRoom != nil }

// Refuses adds the campaign's rules to its SKU's verdict on an order, from a buyer who holds some units across the campaign.
func (c *Campaign) Refuses(skuVerdict ErrorCode, quantity, held int) ErrorCode {
	switch {
	case c == nil || skuVerdict == Ended:
		return skuVerdict
	case c.Paused:
		return Paused
	case (skuVerdict == "" || skuVerdict == SoldOut) && c.PerBuyerLimit != nil && held+quantity > *c.PerBuyerLimit:
		return LimitExceeded
	}
	return skuVerdict
}

// Holding is the units of one SKU that count against a buyer's limits.
type Holding struct {
	SkuID, CampaignID string
	Units             int
}

// Holdings is all of one buyer's.
type Holdings []Holding

// InSku is the units of one SKU.
func (h Holdings) InSku(skuID string) int {
	for _, holding := range h {
		if holding.SkuID == skuID {
			return holding.Units
		}
	}
	return 0
}

// InCampaign is the units across a campaign's SKUs.
func (h Holdings) InCampaign(campaignID string) (units int) {
	for _, holding := range h {
		if holding.CampaignID == campaignID {
			units += holding.Units
		}
	}
	return units
}

// Limited reports whether the SKU or its campaign, which may be nil, limits what a buyer holds.
func (s *Sku) Limited(c *Campaign) bool { return Holdings(nil).Allowance(s, c) != nil }

// Allowance is how many more units of a SKU the limits allow; nil if there is no limit.
func (h Holdings) Allowance(sku *Sku, c *Campaign) (allowance *int) {
	limit := func(most *int, held int) {
		if most != nil && (allowance == nil || *most-held < *allowance) {
			allowance = new(max(*most-held, 0))
		}
	}
	limit(sku.PerBuyerLimit, h.InSku(sku.ID))
	if c != nil {
		limit(c.PerBuyerLimit, h.InCampaign(c.ID))
	}
	return allowance
}

// CampaignEdit creates a campaign or changes some of its fields.
type CampaignEdit struct {
	ID                  string
	Name, RequiredScope Optional[string]
	PerBuyerLimit       Optional[int]
	Paused              Optional[bool]
	WaitingRoom         Optional[WaitingRoom]
}

// Apply gives the campaign after the edit, or all that is wrong with the edit. old is nil for a new campaign.
func (e CampaignEdit) Apply(old *Campaign) (*Campaign, []*UserError) {
	campaign := Campaign{ID: e.ID}
	if old != nil {
		campaign = *old
	}
	var check checker
	check.id("id", e.ID)
	check.name(&campaign.Name, e.Name, old == nil)
	check.count("perBuyerLimit", assign(&campaign.PerBuyerLimit, e.PerBuyerLimit), 1)
	if paused := required(&check, "paused", e.Paused, false); paused != nil {
		campaign.Paused = *paused
	}
	if scope := assign(&campaign.RequiredScope, e.RequiredScope); scope != nil {
		check.that(*scope != "" && len(*scope) <= maxScopeBytes && !strings.ContainsFunc(*scope, unicode.IsSpace),
			"requiredScope", "A scope is one word of 1 to %d bytes.", maxScopeBytes)
	}
	if room := assign(&campaign.WaitingRoom, e.WaitingRoom); room != nil {
		var inner checker
		inner.that(room.AdmitPerSecond >= 1 && room.AdmitPerSecond <= maxAdmitPerSecond, "admitPerSecond", "admitPerSecond is 1 to %d.", maxAdmitPerSecond)
		inner.count("admissionSeconds", &room.AdmissionSeconds, 1)
		for _, problem := range inner {
			check = append(check, problem.Under("waitingRoom"))
		}
	}
	if len(check) > 0 {
		return nil, check
	}
	return &campaign, nil
}
