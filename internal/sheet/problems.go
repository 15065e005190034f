package sheet

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"flashsale/internal/catalog"
	"flashsale/internal/sale"
)

// problem is something that stops an import. The column and the value may be empty.
type problem struct {
	row                    int
	column, value, message string
	// id stands in for the value of an empty cell. A mistyped id, or a row of totals, shows up as a new SKU that lacks a name.
	id string
}

func (p problem) String() string {
	place := "row " + strconv.Itoa(p.row)
	if p.column != "" {
		place += ", column " + p.column
	}
	if p.value != "" {
		place += ", " + quoted(p.value)
	}
	if p.id != "" {
		place += ", for the id " + quoted(p.id)
	}
	return place + ": " + p.message
}

// badCell says what is wrong with a cell, in whole sentences like the catalog's own.
func badCell(format string, args ...any) error {
	return &sale.UserError{Code: sale.InvalidInput, Message: fmt.Sprintf(format, args...)}
}

// quoted shows the start of a user's text, with no character that a terminal would act on.
func quoted(text string) string {
	const most = 70
	if short := fmt.Sprintf("%.*s", most, text); len(short) < len(text) {
		return strconv.Quote(short) + "…"
	}
	return strconv.Quote(text)
}

// locate puts a problem that the catalog found in the sheet's terms.
func (s *Sheet) locate(found catalog.Problem) problem {
	r, at := s.rows[found.Position], colCurrency
	if !slices.Equal(found.Field, currencyField) {
		at = columns[slices.IndexFunc(columns, func(c *column) bool { return c.field == found.Field[0] })]
	}
	p := problem{row: r.number, column: at.name, message: strings.Replace(found.Message, at.field, at.name, 1)}
	if c := s.cell(r, at); c.empty() || c.kind == fault {
		p.id = s.ids[found.Position]
	} else {
		p.value = c.text
	}
	if at == colLimit || at == colHold {
		p.message += " For no limit, write " + clearWord + "."
	}
	return p
}

// refuse lists every problem in order of row, and gives the error that sums them up.
// One mistake can spoil every row, so past a few of a kind only the rows are named.
func (s *Sheet) refuse(out io.Writer, found []catalog.Problem) error {
	const mostOfAKind = 20
	problems := slices.Clone(s.problems)
	for _, p := range found {
		problems = append(problems, s.locate(p))
	}
	slices.SortStableFunc(problems, func(a, b problem) int { return a.row - b.row })

	var kinds []problem
	rows := map[problem][]int{}
	for _, p := range problems {
		kind := problem{column: p.column, message: p.message}
		if rows[kind] = append(rows[kind], p.row); len(rows[kind]) <= mostOfAKind {
			fmt.Fprintln(out, p)
		} else if len(rows[kind]) == mostOfAKind+1 {
			kinds = append(kinds, kind)
		}
	}
	for _, kind := range kinds {
		place := "also " + rowRanges(rows[kind][mostOfAKind:])
		if kind.column != "" {
			place += ", column " + kind.column
		}
		fmt.Fprintf(out, "%s: %s\n", place, kind.message)
	}
	return fmt.Errorf("nothing was imported, because the sheet has %s", counted(len(problems), "problem"))
}

// rowRanges names rising row numbers, as in "rows 2-5, 9".
func rowRanges(numbers []int) string {
	if len(numbers) == 1 {
		return "row " + strconv.Itoa(numbers[0])
	}
	var ranges []string
	for first, i := 0, 1; i <= len(numbers); i++ {
		if i < len(numbers) && numbers[i] == numbers[i-1]+1 {
			continue
		}
		text := strconv.Itoa(numbers[first])
		if i-1 > first {
			text += "-" + strconv.Itoa(numbers[i-1])
		}
		ranges, first = append(ranges, text), i
	}
	return "rows " + strings.Join(ranges, ", ")
}

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}
