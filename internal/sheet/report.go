package sheet

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"

	"flashsale/internal/catalog"
	"flashsale/internal/sale"
)

// show prints all that a new SKU would have, or what would change in an old one.
func (s *Sheet) show(out io.Writer, o catalog.Outcome) {
	r, verb := s.rows[o.Position], "change"
	var was map[*column]string
	if o.Old == nil {
		verb = "create"
	} else if was = s.values(o.Old, nil); o.OldDescription != nil {
		was[colDescription] = quoted(o.OldDescription.Text)
	}
	fmt.Fprintf(out, "row %d: %s %s\n", r.number, verb, quoted(o.New.ID))
	now := s.values(o.New, o.Edit.Description.Value)
	for _, c := range columns {
		text, shown := now[c]
		switch {
		case !shown:
		case o.Old == nil && s.cell(r, c).empty():
			fmt.Fprintf(out, "  %-16s  %s (default)\n", c.name, text)
		case o.Old == nil:
			fmt.Fprintf(out, "  %-16s  %s\n", c.name, text)
		// Two long texts may differ only past what is shown.
		case text != was[c], c == colName && o.Old.Name != o.New.Name, c == colDescription && o.Old.DescriptionVersion != o.New.DescriptionVersion:
			fmt.Fprintf(out, "  %-16s  %s -> %s\n", c.name, was[c], text)
		}
	}
}

// values is a SKU in words. The id stands above them, and the currency beside each price.
func (s *Sheet) values(sku *sale.Sku, description *string) map[*column]string {
	money := func(m sale.Money) string { return m.Amount() + " " + m.CurrencyCode }
	campaign := clearWord
	if sku.CampaignID != "" {
		campaign = quoted(sku.CampaignID)
	}
	return map[*column]string{
		colName: quoted(sku.Name), colDescription: orNone(description, quoted), colImageURL: orNone(sku.ImageURL, strconv.Quote),
		colPrice: money(sku.Price), colCompareAt: orNone(sku.CompareAtPrice, money), colTotal: strconv.Itoa(sku.Total),
		colLimit: orNone(sku.PerBuyerLimit, strconv.Itoa), colHold: orNone(sku.HoldSeconds, strconv.Itoa),
		colStartsAt: orNone(sku.StartsAt, s.understood), colEndsAt: orNone(sku.EndsAt, s.understood),
		colState: string(sku.State), colCampaignID: campaign,
	}
}

func orNone[T any](value *T, show func(T) string) string {
	if value == nil {
		return clearWord
	}
	return show(*value)
}

// understood spells out the weekday and the month, so that a swapped day and month stand out.
func (s *Sheet) understood(instant sale.Instant) string {
	local := instant.Time().In(cmp.Or(s.calendar.zone, time.UTC))
	return fmt.Sprintf("%s (%v)", local.Format("Mon 2 Jan 2006 15:04:05 MST"), instant)
}

// showBareEnds says what became of the first few ends that were given without a time.
func (s *Sheet) showBareEnds(out io.Writer) {
	const most = 5
	var shown []string
	for _, r := range s.rows {
		c := s.cell(r, colEndsAt)
		if c.empty() || c.clears() || slices.Contains(shown, c.text) {
			continue
		}
		if end, bare, _ := s.calendar.read(c, true); bare {
			fmt.Fprintf(out, "ends_at %s is the end of that day in %s: %s.\n", quoted(c.text), s.calendar.zone, s.understood(sale.InstantOf(end)))
			if shown = append(shown, c.text); len(shown) == most {
				return
			}
		}
	}
}
