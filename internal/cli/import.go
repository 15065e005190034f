package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"flashsale/internal/app"
	"flashsale/internal/sheet"
)

type importCommand struct {
	File      string `arg:"" optional:"" help:"A CSV, TSV or XLSX file, or - for standard input."`
	DryRun    bool   `env:"-" help:"Show each change, and make none."`
	Timezone  string `env:"-" placeholder:"ZONE" help:"The zone of times and dates that have no offset, such as Europe/Berlin or UTC."`
	DateOrder string `env:"-" enum:",dmy,mdy,ymd" default:"" placeholder:"ORDER" help:"How to read a date such as 01/02/2030: dmy, mdy or ymd."`
	Encoding  string `env:"-" placeholder:"NAME" help:"The encoding of a text file that is not UTF-8, such as windows-1252 or gbk."`
	Sheet     string `env:"-" placeholder:"NAME" help:"Which of a workbook's sheets to read, if several list SKUs."`
	Template  bool   `env:"-" help:"Print a starter sheet."`
}

func (c importCommand) Run(ctx context.Context, s *settings) error {
	switch {
	case c.Template && c.File != "":
		return errors.New("--template takes no file; to save it, run: flashsale import --template > skus.csv")
	case c.Template:
		_, err := fmt.Print(sheet.Template)
		return err
	case c.File == "":
		return errors.New("name the file to import; --template prints a starter sheet")
	}
	config, err := s.stores()
	if err != nil {
		return err
	}
	if s.LogLevel == "info" {
		// What a node would log of its tables and its epoch is noise beside the report.
		s.LogLevel = "warn"
		if err := s.startLogging(); err != nil {
			return err
		}
	}
	bar := newProgressBar()
	defer bar.clear()
	rows, err := c.read(ctx, bar.show)
	if err != nil {
		return err
	}
	stores, isNew, err := app.AttachOrCreate(ctx, config, c.DryRun)
	if err != nil {
		return err
	}
	defer stores.Close()
	remarks := bar.around(os.Stderr)
	if isNew && config.Embedded() {
		// A forgotten setting would otherwise fill a shop that nobody serves, without a word.
		fmt.Fprintf(remarks, "note: The embedded shop in %s is a new one.\n", config.Folder)
	}
	return rows.Import(ctx, stores, sheet.ImportOptions{DryRun: c.DryRun, Report: bar.around(os.Stdout), Remarks: remarks, Progress: bar.show})
}

func (c importCommand) read(ctx context.Context, progress sheet.Progress) (_ *sheet.Sheet, err error) {
	options := sheet.ReadOptions{Encoding: c.Encoding, Sheet: c.Sheet, DateOrder: sheet.DateOrder(c.DateOrder), Progress: progress}
	if c.Timezone != "" {
		if options.Zone, err = time.LoadLocation(c.Timezone); err != nil {
			return nil, fmt.Errorf("--timezone: %q is not the name of a zone, such as Europe/Berlin, America/New_York or UTC", c.Timezone)
		}
	}
	file := os.Stdin
	if c.File != "-" {
		if file, err = os.Open(c.File); err != nil {
			return nil, err
		}
		defer file.Close()
	}
	// Reading cannot be interrupted, and has nothing to undo.
	defer context.AfterFunc(ctx, func() { os.Exit(1) })()
	rows, err := sheet.Read(file, options)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c.File, err)
	}
	return rows, nil
}
