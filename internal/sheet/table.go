// Package sheet reads SKUs from spreadsheets, and writes orders to them. It never guesses:
// what could mean two things is refused, with the row, the column and a way to say which.
package sheet

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

const (
	maxFileBytes = 256 << 20
	maxRows      = 500_000
	// headerWithin is how far down the header may stand, below titles and notes.
	headerWithin = 100
)

var (
	errTooLarge = fmt.Errorf("the sheet is larger than %d MiB; split it", maxFileBytes>>20)
	errNoHeader = fmt.Errorf("no header was found: one of the first %d rows must name the column id and at least one more, "+
		"such as name or price; `flashsale import --template` prints a starter sheet", headerWithin)
)

// kind is what a file says about a cell, besides its text.
type kind uint8

const (
	// plain is a CSV field, which was text or a number before it was saved.
	plain kind = iota
	// words is text in a workbook.
	words
	// literal was written as ="…", and is taken to the letter.
	literal
	// number has an exact decimal for its text. So has styled, whose format shows other digits or signs than those.
	number
	styled
	// date has an ISO date for its text, with a time of day if the cell has one.
	date
	// fault cannot be a value in any column. Its text is the reason.
	fault
)

type cell struct {
	text string
	kind kind
}

// row has a cell for each of the table's columns.
type row struct {
	// number is the row's number in a spreadsheet program.
	number int
	cells  []cell
}

// table is the part of a file that lies under the known columns.
type table struct {
	header
	rows []row
	// problems is what is wrong with the layout, and notes what the user should know about it.
	problems []problem
	notes    []string

	textBytes int
	// unnamed is the places without a heading that have been seen to hold a value.
	unnamed []int
}

// readTable tells the format by the content, since files are often misnamed.
func readTable(file io.Reader, options ReadOptions) (*table, error) {
	data, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	switch {
	case err != nil:
		return nil, err
	case len(data) > maxFileBytes:
		return nil, errTooLarge
	case len(data) == 0:
		return nil, errors.New("the file is empty")
	case bytes.HasPrefix(data, []byte("PK\x03\x04")):
		return readWorkbook(data, options)
	case bytes.HasPrefix(data, []byte("\xd0\xcf\x11\xe0")):
		return nil, errors.New("this is an old XLS workbook, or one with a password; save it as XLSX without a password, or as CSV")
	case options.Sheet != "":
		return nil, errors.New("--sheet is for an XLSX workbook, and this file is not one")
	}
	return readCSV(data, options)
}

// add takes a row from below the header. It does not keep the slice.
func (t *table) add(number int, cells []cell) error {
	kept := make([]cell, len(t.columns))
	filled := false
	for place, c := range cells {
		if c = c.tidy(); c.empty() {
			continue
		}
		switch at := t.slotAt(place); {
		case at >= 0:
			kept[at], filled = c, true
			t.textBytes += len(c.text)
		case at == unnamedSlot && !slices.Contains(t.unnamed, place):
			t.unnamed = append(t.unnamed, place)
			t.notes = append(t.notes, fmt.Sprintf("Column %s has no name and is ignored. Row %d has %s in it.", letters(place), number, quoted(c.text)))
		}
	}
	if filled {
		t.rows = append(t.rows, row{number, kept})
	}
	// A workbook can use one long text in every row, so a small file proves nothing.
	if t.textBytes > maxFileBytes {
		return errTooLarge
	}
	if len(t.rows) > maxRows {
		return fmt.Errorf("the sheet has more than %d rows; split it", maxRows)
	}
	return nil
}

// cell is empty if the table has no such column.
func (t *table) cell(r row, c *column) cell {
	if at := slices.Index(t.columns, c); at >= 0 {
		return r.cells[at]
	}
	return cell{}
}

func (c cell) empty() bool { return c.text == "" }

func (c cell) tidy() cell {
	if c.kind > words || c.empty() {
		return c
	}
	c.text = trim(c.text)
	// This is how a CSV file tells a spreadsheet program to leave 0017 alone.
	if inner, ok := strings.CutPrefix(c.text, `="`); ok && strings.HasSuffix(inner, `"`) {
		return cell{strings.ReplaceAll(inner[:len(inner)-1], `""`, `"`), literal}
	}
	return c
}

// letters names a place as a spreadsheet program does: 0 is A, and 26 is AA.
func letters(place int) string {
	if place < 0 {
		return ""
	}
	return letters(place/26-1) + string(rune('A'+place%26))
}
