package sheet

import (
	"cmp"
	"errors"
	"io"
	"time"

	"github.com/bojanz/currency"

	"flashsale/internal/catalog"
	"flashsale/internal/sale"
)

// Progress is told how far a stage of the work has come. It may be nil.
type Progress func(stage string, done, total int)

func (p Progress) at(stage string, done, total int) {
	if p != nil {
		p(stage, done, total)
	}
}

// ReadOptions says what a file cannot say for itself. All are optional.
type ReadOptions struct {
	// Encoding is that of a text file with no byte order mark. It is UTF-8 if empty.
	Encoding string
	// Sheet is the name of a workbook's sheet.
	Sheet     string
	Zone      *time.Location
	DateOrder DateOrder
	Progress  Progress
}

// Sheet is a file's rows, and the ways in which it writes numbers and dates.
type Sheet struct {
	*table
	marks    decimalMarks
	calendar calendar
	// ids has each row's id, or nothing if that is at fault; idFaults then says why.
	ids      []string
	idFaults map[int]error
}

// Read reads a CSV, TSV or XLSX file. An error is about the file as a whole: what is wrong with its rows is left to Import.
func Read(file io.Reader, options ReadOptions) (*Sheet, error) {
	t, err := readTable(file, options)
	if err != nil {
		return nil, err
	}
	if len(t.rows)+len(t.problems) == 0 {
		return nil, errors.New("the sheet has no rows below its header")
	}
	s := &Sheet{
		table: t, ids: make([]string, len(t.rows)), idFaults: map[int]error{},
		calendar: calendar{zone: options.Zone, order: options.DateOrder, parsed: map[string]writtenTime{}},
	}
	rowOf := make(map[string]int, len(t.rows))
	for i, r := range t.rows {
		for _, c := range []*column{colPrice, colCompareAt, colTotal} {
			s.marks.observe(t.cell(r, c))
		}
		s.calendar.observe(t.cell(r, colStartsAt))
		s.calendar.observe(t.cell(r, colEndsAt))
		switch id, err := readID(t.cell(r, colID)); {
		case err != nil:
			s.idFaults[i] = err
		case rowOf[id] != 0:
			s.idFaults[i] = badCell("Row %d has the same id.", rowOf[id])
		default:
			s.ids[i], rowOf[id] = id, r.number
		}
	}
	return s, nil
}

func readID(c cell) (string, error) {
	if c.empty() || c.clears() {
		return "", badCell("Every row needs an id.")
	}
	if err := c.usable(); err != nil {
		return "", err
	}
	return c.id()
}

func (s *Sheet) edits() catalog.Edits { return catalog.Edits{IDs: s.ids, At: s.edit} }

// rowReader gathers all that is wrong with one row.
type rowReader struct {
	*Sheet
	row    row
	faults []*sale.UserError
}

func (r *rowReader) fail(err error, field ...string) {
	r.faults = append(r.faults, &sale.UserError{Code: sale.InvalidInput, Message: err.Error(), Field: field})
}

// value reads one cell. One that cannot be read is left out of the edit.
func value[T any](r *rowReader, column *column, read func(cell) (T, error)) sale.Optional[T] {
	c := r.cell(r.row, column)
	if c.empty() {
		return sale.Optional[T]{}
	}
	err := c.usable()
	switch {
	case err != nil:
	case c.clears() && column.required():
		err = badCell("Every SKU has a %s, so it cannot be cleared.", column.name)
	case c.clears():
		return sale.Optional[T]{Set: true}
	default:
		var parsed T
		if parsed, err = read(c); err == nil {
			return sale.Given(parsed)
		}
	}
	r.fail(err, column.field)
	return sale.Optional[T]{}
}

func (c *column) required() bool {
	return c == colName || c == colPrice || c == colCurrency || c == colTotal || c == colState
}

func (s *Sheet) edit(position int, old *sale.Sku) (sale.SkuEdit, []*sale.UserError) {
	r := &rowReader{Sheet: s, row: s.rows[position]}
	if err := s.idFaults[position]; err != nil {
		r.fail(err, colID.field)
	}
	instant := func(isEnd bool) func(cell) (sale.Instant, error) {
		return func(c cell) (sale.Instant, error) {
			t, _, err := s.calendar.read(c, isEnd)
			return sale.InstantOf(t), err
		}
	}
	state := func(c cell) (sale.SkuState, error) {
		word, err := c.keyword()
		return sale.SkuState(word), err
	}
	edit := sale.SkuEdit{
		ID:            s.ids[position],
		Name:          value(r, colName, cell.line),
		Description:   value(r, colDescription, optional(cell.paragraphs)),
		ImageURL:      value(r, colImageURL, optional(cell.line)),
		Total:         value(r, colTotal, s.marks.count),
		PerBuyerLimit: value(r, colLimit, s.marks.count),
		HoldSeconds:   value(r, colHold, s.marks.count),
		StartsAt:      value(r, colStartsAt, instant(false)),
		EndsAt:        value(r, colEndsAt, instant(true)),
		State:         value(r, colState, state),
		CampaignID:    value(r, colCampaignID, cell.id),
	}
	edit.Price, edit.CompareAtPrice = r.prices(old, s.idFaults[position] == nil)
	return edit, r.faults
}

// prices are in the row's currency, or else in the one that the SKU has.
func (r *rowReader) prices(old *sale.Sku, identified bool) (price, compareAt sale.Optional[sale.Price]) {
	priceCell, before := r.cell(r.row, colPrice), len(r.faults)
	var code, oldCode string
	if old != nil {
		oldCode = old.Price.CurrencyCode
	}
	if given := value(r, colCurrency, cell.keyword).Value; given != nil {
		code = *given
	} else if code = oldCode; code == "" {
		code = currencyIn(priceCell)
	}
	var err error
	switch {
	case len(r.faults) > before:
		r.faults[before].Field, code = currencyField, ""
	case code == "" && identified && !priceCell.empty():
		err = badCell("A new SKU needs a currency, such as USD.")
	case code != "" && !currency.IsValid(code):
		err, code = badCell("This is not an ISO 4217 currency code, such as USD."), ""
	case code != cmp.Or(oldCode, code) && priceCell.empty():
		err = badCell("The SKU is priced in %s. To change its currency, give its price too.", oldCode)
	}
	if err != nil {
		r.fail(err, currencyField...)
	}
	read := func(c cell) (sale.Price, error) {
		amount, err := r.marks.price(c, code)
		if code == "" && !errors.Is(err, errNotANumber) {
			err = nil // Whatever else is wrong depends on the currency.
		}
		return sale.Price{Amount: amount, CurrencyCode: code}, err
	}
	price = value(r, colPrice, read)
	sound := code != "" && len(r.faults) == before
	if compareAt = value(r, colCompareAt, read); !sound {
		// The catalog would only add that the two are in no currency, or in different ones.
		return sale.Optional[sale.Price]{}, sale.Optional[sale.Price]{}
	}
	return price, compareAt
}

// currencyField is where the API has the currency.
var currencyField = []string{colPrice.field, "currencyCode"}
