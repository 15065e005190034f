package sale

import (
	"math"
	"net/url"
	"strings"
	"unicode/utf8"
)

const (
	maxNameChars        = 255
	maxImageURLBytes    = 2048
	maxDescriptionBytes = 1 << 20
)

// Optional is an input that may be left out (the zero value), cleared (Set with no Value) or given.
type Optional[T any] struct {
	Set   bool
	Value *T
}

// Given is an input with a value.
func Given[T any](value T) Optional[T] { return Optional[T]{true, &value} }

// Price is an amount as it was typed.
type Price struct{ Amount, CurrencyCode string }

// SkuEdit creates a SKU or changes some of its fields.
type SkuEdit struct {
	ID                                string
	Name, Description, ImageURL       Optional[string]
	Price, CompareAtPrice             Optional[Price]
	Total, PerBuyerLimit, HoldSeconds Optional[int]
	StartsAt, EndsAt                  Optional[Instant]
	State                             Optional[SkuState]
	CampaignID                        Optional[string]
}

// Apply gives the SKU after the edit, or all that is wrong with the edit.
// old is nil for a new SKU. Versions, the description and whether the campaign exists are left to the caller.
func (e SkuEdit) Apply(old *Sku) (*Sku, []*UserError) {
	sku := Sku{ID: e.ID, PerBuyerLimit: new(1), Schedule: Schedule{State: StateActive}}
	if old != nil {
		sku = *old
	}
	var check checker
	check.id("id", e.ID)
	check.name(&sku.Name, e.Name, old == nil)
	if text := e.Description.Value; text != nil {
		check.that(len(*text) <= maxDescriptionBytes, "description", "A description has at most %d bytes.", maxDescriptionBytes)
	}
	if address := assign(&sku.ImageURL, e.ImageURL); address != nil {
		check.that(validImageURL(*address), "imageUrl", "An image's address is an http or https URL, or a path, of at most %d bytes.", maxImageURLBytes)
	}
	e.applyPrices(&check, &sku, old == nil)
	if total := required(&check, "total", e.Total, old == nil); total != nil {
		sku.Total = *total
		if check.count("total", total, 0) {
			check.that(*total >= sku.Taken, "total", "%d units are taken, so the total cannot be %d.", sku.Taken, *total)
		}
	}
	check.count("perBuyerLimit", assign(&sku.PerBuyerLimit, e.PerBuyerLimit), 1)
	check.count("holdSeconds", assign(&sku.HoldSeconds, e.HoldSeconds), 1)
	assign(&sku.StartsAt, e.StartsAt)
	assign(&sku.EndsAt, e.EndsAt)
	if sku.StartsAt != nil && sku.EndsAt != nil {
		field := "startsAt"
		if e.EndsAt.Set {
			field = "endsAt"
		}
		check.that(*sku.StartsAt < *sku.EndsAt, field, "The sale would end (%v) no later than it starts (%v).", *sku.EndsAt, *sku.StartsAt)
	}
	if state := required(&check, "state", e.State, false); state != nil {
		sku.State = *state
		check.that(*state == StateActive || *state == StatePaused || *state == StateArchived, "state", "A state is ACTIVE, PAUSED or ARCHIVED.")
	}
	if e.CampaignID.Set {
		sku.CampaignID = ""
		if id := e.CampaignID.Value; id != nil && check.id("campaignId", *id) {
			sku.CampaignID = *id
		}
		check.that(sku.OrderVersions == 0 || sku.CampaignID == old.CampaignID, "campaignId", "The SKU has had an order, so its campaign cannot change.")
	}
	if len(check) > 0 {
		return nil, check
	}
	return &sku, nil
}

func (e SkuEdit) applyPrices(check *checker, sku *Sku, isNew bool) {
	before := len(*check)
	if price := check.money("price", required(check, "price", e.Price, isNew)); price != nil {
		sku.Price = *price
	}
	if e.CompareAtPrice.Set {
		sku.CompareAtPrice = check.money("compareAtPrice", e.CompareAtPrice.Value)
	}
	if len(*check) == before && sku.CompareAtPrice != nil {
		check.that(sku.CompareAtPrice.CurrencyCode == sku.Price.CurrencyCode, "compareAtPrice",
			"The price is in %s, and compareAtPrice in %s.", sku.Price.CurrencyCode, sku.CompareAtPrice.CurrencyCode)
	}
}

// validImageURL keeps out schemes such as javascript:, since frontends put the address in their pages.
func validImageURL(address string) bool {
	parsed, err := url.Parse(address)
	return err == nil && address != "" && address == strings.TrimSpace(address) && len(address) <= maxImageURLBytes &&
		(parsed.Scheme == "" || parsed.Scheme == "http" || parsed.Scheme == "https")
}

// assign sets or clears a field that may be null, and gives the new value, if any, to be checked.
func assign[T any](field **T, input Optional[T]) *T {
	if input.Set {
		*field = input.Value
	}
	return input.Value
}

// required gives the new value, if any, of a field that may not be null.
func required[T any](check *checker, field string, input Optional[T], needed bool) *T {
	if input.Set {
		check.that(input.Value != nil, field, "%s cannot be null.", field)
	} else {
		check.that(!needed, field, "%s is needed, since nothing has this id yet.", field)
	}
	return input.Value
}

// checker gathers every problem, so that one answer names them all.
type checker []*UserError

func (c *checker) that(ok bool, field, format string, args ...any) bool {
	if !ok {
		*c = append(*c, Invalid(field, format, args...))
	}
	return ok
}

func (c *checker) id(field, id string) bool {
	return c.that(ValidSkuID(id), field, "An id has 1 to %d bytes, no control characters and no space at either end.", MaxSkuIDBytes)
}

func (c *checker) name(field *string, input Optional[string], isNew bool) {
	if name := required(c, "name", input, isNew); name != nil {
		*field = *name
		c.that(strings.TrimSpace(*name) != "" && utf8.RuneCountInString(*name) <= maxNameChars, "name", "A name has 1 to %d characters.", maxNameChars)
	}
}

func (c *checker) count(field string, n *int, least int) bool {
	return n != nil && c.that(*n >= least && *n <= math.MaxInt32, field, "%s is a whole number from %d to %d.", field, least, math.MaxInt32)
}

func (c *checker) money(field string, price *Price) *Money {
	if price == nil {
		return nil
	}
	money, problem := ParseMoney(price.Amount, price.CurrencyCode)
	if problem != nil {
		*c = append(*c, problem.Under(field))
		return nil
	}
	return &money
}
