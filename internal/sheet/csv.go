package sheet

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxRowBytes leaves room for the longest description, with every character a quote.
const maxRowBytes = 3 << 20

// separatorLine is Excel's way to name the separator. It is not a row.
var separatorLine = regexp.MustCompile(`^"?(?i:sep)=([[:ascii:]])"?[,;\t]*\n`)

// decode gives UTF-8 with one kind of line end. A byte order mark outranks the name.
func decode(data []byte, name string) ([]byte, error) {
	encoding, err := htmlindex.Get(cmp.Or(name, "utf-8"))
	if err != nil {
		return nil, fmt.Errorf("--encoding: %q is not a known encoding, such as windows-1252, gbk, big5, shift_jis, euc-kr or utf-16le", name)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(encoding.NewDecoder()), data)
	if err != nil {
		return nil, err
	}
	if bytes.Contains(text, []byte("\r")) {
		text = bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	}
	// Decoders put U+FFFD for what they cannot read, and UTF-16 read as anything else is full of NULs.
	at := bytes.Index(text, []byte("\uFFFD"))
	if nul := bytes.IndexByte(text, 0); nul >= 0 && (at < 0 || nul < at) {
		at = nul
	}
	if at >= 0 {
		return nil, fmt.Errorf("line %d is not %s text (near %q); save the sheet as XLSX or \"CSV UTF-8\", or name its encoding, "+
			"as in --encoding windows-1252, gbk, shift_jis or utf-16le", 1+bytes.Count(text[:at], []byte("\n")), cmp.Or(name, "UTF-8"),
			bytes.ToValidUTF8(text[max(at-20, bytes.LastIndexByte(text[:at], '\n')+1):min(at+3, len(text))], nil))
	}
	return bytes.TrimSuffix(text, []byte("\x1a")), nil // Old Windows programs end a file with Ctrl-Z.
}

// records reads CSV a row at a time, and counts rows as a spreadsheet program does, empty ones included.
type records struct {
	rest      []byte
	separator rune
	// number is that of the last row read.
	number int

	source bytes.Reader
	buffer bufio.Reader
	cells  []cell
}

// next gives the next row that is not an empty line. The cells last until the next call.
func (r *records) next() ([]cell, error) {
	for len(r.rest) > 0 && r.rest[0] == '\n' {
		r.rest, r.number = r.rest[1:], r.number+1
	}
	r.number++
	line, after, _ := bytes.Cut(r.rest, []byte("\n"))
	fields, length, err := r.parse(r.rest[:min(len(r.rest), maxRowBytes)], false)
	switch {
	case len(line) >= maxRowBytes, err == nil && length == maxRowBytes:
		r.rest = nil
		return nil, fmt.Errorf("row %d is longer than %d MiB", r.number, maxRowBytes>>20)
	case errors.Is(err, csv.ErrBareQuote):
		// As in 12" vinyl. Leniency ends with the line, or an open quote could swallow the rows below it.
		fields, _, err = r.parse(line, true)
		r.rest = after
	case err != nil:
		r.rest = after
	default:
		r.rest = r.rest[length:]
	}
	r.cells = r.cells[:0]
	for _, field := range fields {
		r.cells = append(r.cells, cell{text: field})
	}
	return r.cells, err
}

func (r *records) parse(text []byte, lenient bool) ([]string, int64, error) {
	r.source.Reset(text)
	r.buffer.Reset(&r.source)
	reader := csv.NewReader(&r.buffer)
	reader.Comma, reader.LazyQuotes, reader.TrimLeadingSpace = r.separator, lenient, r.separator != '\t'
	fields, err := reader.Read()
	return fields, reader.InputOffset(), err
}

// findHeader tries each separator, and takes the one under which a row names the most columns.
func findHeader(text []byte) (best *records) {
	separators := []rune{',', ';', '\t', '|'}
	if named := separatorLine.FindSubmatch(text); named != nil {
		// A program that saves the file again may keep the line and change the separator.
		separators, text = append([]rune{rune(named[1][0])}, separators...), text[len(named[0]):]
	}
	bestScore := 0
	for _, separator := range separators {
		for r := (&records{rest: text, separator: separator}); r.number < headerWithin && len(r.rest) > 0; {
			cells, err := r.next()
			if score := headerScore(cells); err == nil && score > 0 {
				if score > bestScore {
					best, bestScore = r, score
				}
				break
			}
		}
	}
	return best
}

func readCSV(data []byte, options ReadOptions) (*table, error) {
	text, err := decode(data, options.Encoding)
	if err != nil {
		return nil, err
	}
	r := findHeader(text)
	if r == nil {
		return nil, errNoHeader
	}
	t, size, endsLine := newTable(r.number, r.cells), len(text), bytes.HasSuffix(text, []byte("\n"))
	for len(t.problems) < maxRows {
		cells, err := r.next()
		if errors.Is(err, io.EOF) {
			break
		}
		if errors.Is(err, csv.ErrQuote) {
			t.problems = append(t.problems, problem{row: r.number, message: `A quoted cell does not end with its closing quote. A quote inside one is written twice, as in "12"" vinyl".`})
		} else if err != nil {
			return nil, err
		} else if fault := t.misfit(cells, r.separator, len(r.rest) == 0 && !endsLine); fault != "" {
			t.problems = append(t.problems, problem{row: r.number, message: fault})
		} else if err := t.add(r.number, cells); err != nil {
			return nil, err
		}
		options.Progress.at("Reading", size-len(r.rest), size)
	}
	return t, nil
}

// misfit says why a row's cells may not be under their own headings.
func (h header) misfit(cells []cell, separator rune, endsFile bool) string {
	filled := func(c cell) bool { return !c.tidy().empty() }
	if !slices.ContainsFunc(cells, filled) {
		return ""
	}
	named := len(h.slots)
	for h.slots[named-1] == unnamedSlot {
		named--
	}
	switch {
	// An unquoted 4,20 moves the rest of its row along, and what falls off the end may be an empty cell.
	case separator == ',' && len(cells) > len(h.slots),
		len(cells) > named && (separator == ',' || len(cells) > len(h.slots)) && slices.ContainsFunc(cells[named:], filled):
		return fmt.Sprintf("The row has %d cells, and the header names %d. A cell that holds %q needs quotes around it.", len(cells), named, separator)
	case endsFile && len(cells) < named:
		return fmt.Sprintf("The file ends after %d of this row's %d cells, so it may have been cut short. If it is whole, end the line.", len(cells), named)
	}
	return ""
}
