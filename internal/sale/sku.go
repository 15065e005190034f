package sale

import (
	"strings"
	"sync/atomic"
	"unicode"
	"unicode/utf8"
)

// SkuState is what staff have set.
type SkuState string

const (
	StateActive   SkuState = "ACTIVE"
	StatePaused   SkuState = "PAUSED"
	StateArchived SkuState = "ARCHIVED"
)

// SkuStatus is what a buyer sees at one instant.
type SkuStatus string

const (
	StatusArchived SkuStatus = "ARCHIVED"
	StatusEnded    SkuStatus = "ENDED"
	StatusPaused   SkuStatus = "PAUSED"
	StatusUpcoming SkuStatus = "UPCOMING"
	StatusSoldOut  SkuStatus = "SOLD_OUT"
	StatusOnSale   SkuStatus = "ON_SALE"
)

// Schedule says when a SKU may be ordered.
type Schedule struct {
	State    SkuState `json:"s"`
	StartsAt *Instant `json:"from,omitempty"`
	EndsAt   *Instant `json:"to,omitempty"`
}

// StatusAt is the first status that applies.
func (s Schedule) StatusAt(now Instant, soldOut bool) SkuStatus {
	switch {
	case s.State == StateArchived:
		return StatusArchived
	case s.EndsAt != nil && now >= *s.EndsAt:
		return StatusEnded
	case s.State == StatePaused:
		return StatusPaused
	case s.StartsAt != nil && now < *s.StartsAt:
		return StatusUpcoming
	case soldOut:
		return StatusSoldOut
	}
	return StatusOnSale
}

// NextChange is the first instant after now at which the clock alone changes the status; Never if there is none.
func (s Schedule) NextChange(now Instant) Instant {
	switch {
	case s.StartsAt != nil && now < *s.StartsAt:
		return *s.StartsAt
	case s.EndsAt != nil && now < *s.EndsAt:
		return *s.EndsAt
	}
	return Never
}

// Sku is one version of a row of the catalog. Once it has left its transaction
// it is shared between goroutines and must not be changed. The JSON form is
// what Redis holds, under keys that carry a format version.
type Sku struct {
	ID             string  `json:"id"`
	Name           string  `json:"n"`
	ImageURL       *string `json:"img,omitempty"`
	Price          Money   `json:"p"`
	CompareAtPrice *Money  `json:"was,omitempty"`
	Total          int     `json:"t"`
	Taken          int     `json:"k"`
	PerBuyerLimit  *int    `json:"lim,omitempty"`
	HoldSeconds    *int    `json:"hold,omitempty"`
	Schedule
	// CampaignID is empty if the SKU has none.
	CampaignID string `json:"cmp,omitempty"`
	// DescriptionVersion is the Version that last set the description; 0 if there is none.
	DescriptionVersion int64 `json:"d,omitempty"`
	// Version rises with every transaction that changes the SKU or its orders.
	Version int64 `json:"v"`
	// OrderVersions is the sum of the versions of all its orders. A gate whose own sum
	// is equal has heard of every change, in whatever order the news came.
	OrderVersions int64 `json:"ov"`

	// Rendered is where the API keeps up to MaxRenderedBytes of this version's JSON. It alone may be set once the SKU is shared.
	Rendered atomic.Value `json:"-"`
}

// MaxRenderedBytes is what a cache must allow for Sku.Rendered.
const MaxRenderedBytes = 640

// Stock is the units that can still be bought.
func (s *Sku) Stock() int { return s.Total - s.Taken }

// Status is the SKU's status at now, under its campaign, if it has one.
func (s *Sku) Status(now Instant, c *Campaign) SkuStatus {
	return s.In(c).StatusAt(now, s.Stock() <= 0)
}

// Refuses gives the reason, if any, against an order accepted at the given
// instant from a buyer who already holds some units. The gate's script filters
// by the same rules; this is the verdict that counts.
func (s *Sku) Refuses(acceptedAt Instant, quantity, held int) ErrorCode {
	switch s.StatusAt(acceptedAt, false) {
	case StatusArchived, StatusEnded:
		return Ended
	case StatusPaused:
		return Paused
	case StatusUpcoming:
		return NotStarted
	}
	if s.PerBuyerLimit != nil && held+quantity > *s.PerBuyerLimit {
		return LimitExceeded
	}
	if quantity > s.Stock() {
		return SoldOut
	}
	return ""
}

// MaxSkuIDBytes is the longest id of a SKU.
const MaxSkuIDBytes = 64

// ValidSkuID reports whether a SKU could have this id.
func ValidSkuID(id string) bool {
	return id != "" && len(id) <= MaxSkuIDBytes && utf8.ValidString(id) &&
		strings.TrimSpace(id) == id && !strings.ContainsFunc(id, unicode.IsControl)
}

// Description is a SKU's long text, which is stored and cached apart.
type Description struct {
	SkuID   string `json:"id"`
	Version int64  `json:"v"`
	Text    string `json:"text"`
}

// Views is how often a SKU's page has been seen.
type Views struct {
	SkuID string `json:"id"`
	Count int64  `json:"n"`
}

// Listing is the little of a SKU that lists and filters need.
type Listing struct {
	ID   string
	Name string
	Schedule
	SoldOut    bool
	Version    int64
	CampaignID string
}

// Listing is the SKU's entry in the catalog's index.
func (s *Sku) Listing() Listing {
	return Listing{s.ID, s.Name, s.Schedule, s.Stock() <= 0, s.Version, s.CampaignID}
}
