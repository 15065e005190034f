package sheet

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const maxColumns = 16384

// escapedCharacter is how a workbook writes what XML cannot hold.
var escapedCharacter = regexp.MustCompile(`_x[0-9A-Fa-f]{4}_`)

// richText gathers the runs of one text, without the guide to its pronunciation that Japanese workbooks add.
type richText struct {
	runs    []byte
	inGuide bool
}

func (t *richText) start(name string) { t.inGuide = t.inGuide || name == "rPh" }

func (t *richText) end(name string, text []byte) error {
	if name == "rPh" {
		t.inGuide = false
	} else if name == "t" && !t.inGuide {
		t.runs = append(t.runs, text...)
	}
	if len(t.runs) > maxTokenBytes {
		return errUnpacksTooFar
	}
	return nil
}

func (t *richText) take() string {
	text := unescape(t.runs)
	t.runs = t.runs[:0]
	return text
}

func unescape(text []byte) string {
	if !bytes.Contains(text, []byte("_x")) {
		return string(text)
	}
	return escapedCharacter.ReplaceAllStringFunc(string(text), func(escape string) string {
		code, _ := strconv.ParseUint(escape[2:6], 16, 16)
		return string(rune(code))
	})
}

func (b *workbook) readStrings(name string) error {
	p, err := b.open(name, maxFileBytes)
	if err != nil {
		return err
	}
	defer p.Close()
	var text richText
	return p.walk(func(e xml.StartElement) error {
		text.start(e.Name.Local)
		return nil
	}, func(name string, content []byte) error {
		if name == "si" {
			if b.strings = append(b.strings, text.take()); len(b.strings) > maxRows*len(columns) {
				return errUnpacksTooFar
			}
		}
		return text.end(name, content)
	})
}

// sheetReader turns a worksheet's elements into a table, which is nil until the header has been seen.
type sheetReader struct {
	book   *workbook
	table  *table
	hidden []int

	number   int
	isHidden bool
	cells    []cell

	place  int
	stored storedCell
	inline richText
}

func (b *workbook) readSheet(name string, progress Progress) (*table, error) {
	p, err := b.open(name, maxSheetBytes)
	if err != nil {
		return nil, err
	}
	defer p.Close()
	r := &sheetReader{book: b}
	err = p.walk(r.start, func(name string, text []byte) error {
		if name == "row" {
			progress.at("Reading", p.read, p.size)
		}
		return r.end(name, text)
	})
	switch {
	case err != nil:
		return nil, err
	case r.table == nil:
		return nil, errNoHeader
	case len(r.hidden) > 0:
		r.table.notes = append(r.table.notes, fmt.Sprintf("Hidden rows count like any other: %s.", rowRanges(r.hidden)))
	}
	return r.table, nil
}

func (r *sheetReader) start(e xml.StartElement) error {
	switch e.Name.Local {
	case "row":
		stated, _ := strconv.Atoi(attribute(e, "r"))
		r.isHidden, _ = strconv.ParseBool(attribute(e, "hidden"))
		r.number, r.cells, r.place = max(stated, r.number+1), r.cells[:0], -1
	case "c":
		r.place++
		if reference := attribute(e, "r"); reference != "" {
			r.place, _ = locate(reference)
		}
		if r.place < 0 || r.place >= maxColumns {
			return damaged(fmt.Errorf("row %d has a cell outside the sheet", r.number))
		}
		r.stored = storedCell{kind: attribute(e, "t")}
		if style := attribute(e, "s"); style != "" {
			r.stored.style, _ = strconv.Atoi(style)
		}
	case "f":
		r.stored.isFormula = true
	case "mergeCell":
		r.merge(attribute(e, "ref"))
	}
	r.inline.start(e.Name.Local)
	return nil
}

func (r *sheetReader) end(name string, text []byte) error {
	switch name {
	case "v":
		r.stored.value = unescape(text)
	case "is":
		r.stored.value = r.inline.take()
	case "c":
		c, err := r.book.interpret(r.stored)
		if err != nil {
			return damaged(fmt.Errorf("cell %s%d: %w", letters(r.place), r.number, err))
		}
		if !c.empty() {
			r.cells = append(r.cells, make([]cell, max(r.place+1-len(r.cells), 0))...)
			r.cells[r.place] = c
		}
	case "row":
		return r.endRow()
	}
	return r.inline.end(name, text)
}

func (r *sheetReader) endRow() error {
	switch {
	case r.table != nil:
		before := len(r.table.rows)
		err := r.table.add(r.number, r.cells)
		if r.isHidden && len(r.table.rows) > before {
			r.hidden = append(r.hidden, r.number)
		}
		return err
	case r.number > headerWithin:
		return errNoHeader
	case headerScore(r.cells) > 0:
		r.table = newTable(r.number, r.cells)
	}
	return nil
}

// merge gives a merged cell's value to each row that it spans. The file has it in the first alone.
func (r *sheetReader) merge(span string) {
	from, to, _ := strings.Cut(span, ":")
	left, top := locate(from)
	_, bottom := locate(to)
	if r.table == nil || left < 0 || r.table.slotAt(left) < 0 {
		return
	}
	rows, at := r.table.rows, r.table.slotAt(left)
	first, found := slices.BinarySearchFunc(rows, top, func(r row, number int) int { return r.number - number })
	// Sound merges never overlap, so stopping at a filled cell loses nothing and bounds the work.
	for i := first + 1; found && i < len(rows) && rows[i].number <= bottom && rows[i].cells[at].empty() && !rows[first].cells[at].empty(); i++ {
		rows[i].cells[at] = rows[first].cells[at]
	}
}

// locate reads a reference such as B7. The place is -1 if it has no letters.
func locate(reference string) (place, number int) {
	i := 0
	for ; i < len(reference) && i < 4 && 'A' <= reference[i] && reference[i] <= 'Z'; i++ {
		place = place*26 + int(reference[i]-'A') + 1
	}
	number, _ = strconv.Atoi(reference[i:])
	return place - 1, number
}

// storedCell is a cell as the file has it.
type storedCell struct {
	kind, value string
	style       int
	isFormula   bool
}

func (b *workbook) interpret(c storedCell) (cell, error) {
	// Libraries that write formulas store no result for them, or 0.
	if c.isFormula && ((c.value == "" && c.kind != "str") || (c.value == "0" && b.uncalculated)) {
		return cell{"The formula has not been calculated. Open the workbook in a spreadsheet program and save it.", fault}, nil
	}
	if c.value == "" {
		return cell{}, nil
	}
	var shown format
	if c.style >= 0 && c.style < len(b.formats) {
		shown = b.formats[c.style]
	}
	switch c.kind {
	case "s":
		index, err := strconv.Atoi(c.value)
		if err != nil || index < 0 || index >= len(b.strings) {
			return cell{}, errors.New("its text is missing")
		}
		return cell{b.strings[index], words}, nil
	case "str", "inlineStr":
		return cell{c.value, words}, nil
	case "b":
		return cell{strings.ToUpper(strconv.FormatBool(c.value == "1" || c.value == "true")), words}, nil
	case "e":
		return cell{formulaError(c.value), fault}, nil
	case "d":
		return shown.isoDate(c.value), nil
	}
	return shown.number(c.value, b.is1904)
}
