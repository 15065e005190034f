package sheet

import (
	"bufio"
	"context"
	"encoding/csv"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"flashsale/internal/sale"
	"flashsale/internal/store"
)

const (
	ordersAtOnce = 5000
	// pageTimeout makes a hung database fail the export. A slow reader of the output does not.
	pageTimeout = time.Minute
	// mostNames bounds the SKUs' names that are kept from page to page.
	mostNames = 200_000
	// incomplete ends a broken export, so that a file which outlives its exit status cannot pass for whole.
	incomplete = "ERROR: THIS EXPORT IS INCOMPLETE"
)

var exportColumns = []string{
	"id", "status", "sku_id", "sku_name", "campaign_id", "buyer_id", "quantity", "unit_price", "total", "currency",
	"created_at", "updated_at", "paid_at", "expires_at", "payment_reference", "failure", "restocked",
}

// ExportOptions says which orders to write, and for whom.
type ExportOptions struct {
	Filter sale.OrderFilter
	// Raw is for programs: no byte order mark, and no text is guarded.
	Raw bool
	// Semicolons is for spreadsheets that have decimal commas.
	Semicolons bool
	Progress   Progress
}

type namedOrder struct {
	*sale.Order
	skuName string
}

// Export writes the orders of one instant as CSV, newest first, and gives their number.
func Export(ctx context.Context, s *store.Store, out io.Writer, options ExportOptions) (count int, err error) {
	if err := checkFilter(ctx, s.Chores, options.Filter); err != nil {
		return 0, err
	}
	buffered := bufio.NewWriterSize(out, 64<<10)
	if !options.Raw {
		_, _ = buffered.WriteString("\ufeff") // Without it, Excel reads the file in a legacy code page.
	}
	w := csv.NewWriter(buffered)
	if options.Semicolons {
		w.Comma = ';'
	}

	// The database reads the next page while this one is written.
	pages := make(chan []namedOrder)
	work, ctx := errgroup.WithContext(ctx)
	work.Go(func() error {
		defer close(pages)
		return s.Snapshot(ctx, func(r store.Reader) error { return readOrders(ctx, r, options.Filter, pages) })
	})
	work.Go(func() error {
		if err := w.Write(exportColumns); err != nil {
			return err
		}
		var record []string
		for page := range pages {
			for _, order := range page {
				record = options.appendOrder(record[:0], order)
				if err := w.Write(record); err != nil {
					return err
				}
			}
			count += len(page)
			options.Progress.at("Exporting", count, -1)
		}
		return nil
	})
	if err = work.Wait(); err != nil {
		_ = w.Write([]string{incomplete})
	}
	if w.Flush(); err == nil {
		err = w.Error()
	}
	if err != nil {
		return count, fmt.Errorf("the export is incomplete, after %s: %w", counted(count, "order"), err)
	}
	return count, nil
}

// checkFilter refuses a mistyped id, whose empty export would look like a sale without orders.
func checkFilter(ctx context.Context, r store.Reader, filter sale.OrderFilter) error {
	if id := filter.SkuID; id != nil {
		if found, err := r.Skus(ctx, []string{*id}); err != nil {
			return err
		} else if len(found) == 0 {
			return fmt.Errorf("no SKU has the id %s", quoted(*id))
		}
	}
	if id := filter.CampaignID; id != nil {
		if found, err := r.Campaigns(ctx, []string{*id}); err != nil {
			return err
		} else if len(found) == 0 {
			return fmt.Errorf("no campaign has the id %s", quoted(*id))
		}
	}
	return nil
}

func readOrders(ctx context.Context, r store.Reader, filter sale.OrderFilter, pages chan<- []namedOrder) error {
	names := map[string]string{}
	for after := (*sale.OrderPosition)(nil); ; {
		page, err := readPage(ctx, r, filter, after, names)
		if err != nil {
			return err
		}
		select {
		case pages <- page:
		case <-ctx.Done():
			return ctx.Err()
		}
		if len(page) < ordersAtOnce {
			return nil
		}
		after = new(page[len(page)-1].Position())
	}
}

func readPage(ctx context.Context, r store.Reader, filter sale.OrderFilter, after *sale.OrderPosition, names map[string]string) ([]namedOrder, error) {
	ctx, cancel := context.WithTimeout(ctx, pageTimeout)
	defer cancel()
	orders, err := r.ListOrders(ctx, filter, after, ordersAtOnce)
	if err != nil {
		return nil, err
	}
	if len(names) > mostNames {
		clear(names)
	}
	var unknown []string
	for _, order := range orders {
		if _, known := names[order.SkuID]; !known {
			unknown = append(unknown, order.SkuID)
		}
	}
	skus, err := r.Skus(ctx, unknown)
	for id, sku := range skus {
		names[id] = sku.Name
	}
	page := make([]namedOrder, len(orders))
	for i, order := range orders {
		page[i] = namedOrder{order, names[order.SkuID]}
	}
	return page, err
}

func (e ExportOptions) appendOrder(record []string, o namedOrder) []string {
	text := guard
	if e.Raw {
		text = func(text string) string { return text }
	}
	var unitPrice, total, currency, reference, failure string
	if o.UnitPrice != nil {
		unitPrice, total, currency = o.UnitPrice.Amount(), o.Total().Amount(), o.UnitPrice.CurrencyCode
	}
	if e.Semicolons {
		unitPrice, total = strings.Replace(unitPrice, ".", ",", 1), strings.Replace(total, ".", ",", 1)
	}
	if o.PaymentReference != nil {
		reference = *o.PaymentReference
	}
	if o.Failure != nil {
		failure = string(*o.Failure)
	}
	return append(record, text(o.ID), string(o.Status), text(o.SkuID), text(o.skuName), text(o.CampaignID), text(o.BuyerID),
		strconv.Itoa(o.Quantity), unitPrice, total, currency, stamp(&o.CreatedAt), stamp(&o.UpdatedAt), stamp(o.PaidAt), stamp(o.ExpiresAt),
		text(reference), failure, strconv.FormatBool(o.Restocked))
}

// stamp always has six decimals, so that times sort as text.
func stamp(instant *sale.Instant) string {
	if instant == nil {
		return ""
	}
	const micros = 1_000_000
	// A layout with decimals would miss the time package's fast path.
	text := instant.Time().AppendFormat(make([]byte, 0, 32), time.RFC3339)
	point := len(text) - 1
	text = strconv.AppendInt(text[:point], micros+int64(instant.Time().Nanosecond()/1000), 10)
	text[point] = '.'
	return string(append(text, 'Z'))
}
