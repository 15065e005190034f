package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"flashsale/internal/sale"
	"flashsale/internal/sheet"
)

type exportCommand struct {
	SkuID        *string  `env:"-" name:"sku-id" aliases:"sku" placeholder:"ID" help:"Only this SKU's orders."`
	CampaignID   *string  `env:"-" aliases:"campaign" placeholder:"ID" help:"Only this campaign's orders."`
	BuyerID      *string  `env:"-" aliases:"buyer" placeholder:"ID" help:"Only this buyer's orders."`
	Status       []string `env:"-" help:"Only these statuses, such as PAID,CONFIRMED."`
	UpdatedSince *string  `env:"-" placeholder:"TIME" help:"Only orders that last changed at this time or later, such as 2030-01-31T09:00:00Z."`
	Output       string   `env:"-" short:"o" placeholder:"FILE" help:"Write to this file, which appears only once it is whole."`
	Semicolons   bool     `env:"-" help:"Use semicolons and decimal commas, as spreadsheets do in much of Europe."`
	Raw          bool     `env:"-" help:"For programs: no byte order mark, and no apostrophes to keep text as text."`
}

func (c exportCommand) filter() (sale.OrderFilter, error) {
	filter := sale.OrderFilter{SkuID: c.SkuID, CampaignID: c.CampaignID, BuyerID: c.BuyerID}
	for _, word := range c.Status {
		switch status := sale.OrderStatus(strings.ToUpper(strings.TrimSpace(word))); status {
		case sale.Confirmed, sale.Paid, sale.Cancelled, sale.Expired, sale.Refunded, sale.Failed:
			filter.Status = append(filter.Status, status)
		default:
			return filter, fmt.Errorf("--status: %q is not CONFIRMED, PAID, CANCELLED, EXPIRED, REFUNDED or FAILED", word)
		}
	}
	if c.Status != nil && filter.Status == nil {
		return filter, errors.New("--status names no status")
	}
	if c.UpdatedSince != nil {
		since, err := time.Parse(time.RFC3339Nano, *c.UpdatedSince)
		if err != nil {
			return filter, fmt.Errorf("--updated-since: %q is not a time with an offset, such as 2030-01-31T09:00:00Z", *c.UpdatedSince)
		}
		filter.UpdatedSince = new(sale.InstantOf(since))
	}
	return filter, nil
}

func (c exportCommand) Run(ctx context.Context, s *settings) error {
	filter, err := c.filter()
	if err != nil {
		return err
	}
	stores, err := s.attach(ctx)
	if err != nil {
		return err
	}
	defer stores.Close()
	bar := newProgressBar()
	defer bar.clear()
	options := sheet.ExportOptions{Filter: filter, Raw: c.Raw, Semicolons: c.Semicolons}
	if c.Output != "" || !isTerminal(os.Stdout) {
		options.Progress = bar.show
	}
	if c.Output == "" {
		_, err = sheet.Export(ctx, stores.SQL, os.Stdout, options)
		return err
	}
	var count int
	err = replaceFile(c.Output, func(file io.Writer) (err error) {
		count, err = sheet.Export(ctx, stores.SQL, file, options)
		return err
	})
	if err == nil {
		fmt.Fprintf(bar.around(os.Stderr), "Orders written to %s: %d\n", c.Output, count)
	}
	return err
}

// replaceFile leaves the path as it was unless write succeeds. The file is for its owner alone, since it names buyers.
func replaceFile(path string, write func(io.Writer) error) error {
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("--output: %s is not an ordinary file; leave the flag out, and redirect standard output", path)
	}
	file, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".*.partial")
	if err != nil {
		return err
	}
	if err = errors.Join(write(file), file.Sync(), file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		_ = os.Remove(file.Name())
	}
	return err
}
