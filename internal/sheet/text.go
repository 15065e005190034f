package sheet

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// clearWord in a cell removes the value, since an empty cell changes nothing.
const clearWord = "(none)"

var (
	// lineBreak is a break, a tab or a no-break space, with the spaces around it.
	lineBreak = regexp.MustCompile(` *[\t\n\r\x{a0}\x{202f}\x{2028}\x{2029}][\s\x{a0}\x{202f}\x{2028}\x{2029}]*`)
	// roundedID and floatID are what programs make of an id that they take for a number.
	roundedID = regexp.MustCompile(`^\d([.,]\d+[Ee]|E)\+\d\d+$`)
	floatID   = regexp.MustCompile(`^\d+\.0$`)

	formulaErrors = []string{"#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!", "#ERROR!"}
	// placeholders are what people and programs write for nothing.
	placeholders = []string{"null", `\n`, "nan", "n/a", "none", "-"}
)

func formulaError(text string) string { return fmt.Sprintf("The cell holds the error %.20s.", text) }

// trim also removes the invisible characters that come along with text from a web page.
func trim(text string) string {
	return strings.TrimFunc(text, func(r rune) bool {
		return unicode.IsSpace(r) || r == '\u200b' || r == '\ufeff' || r == '\u2060' || r == '\u200e' || r == '\u200f'
	})
}

// halfWidth turns full-width letters and digits, and odd spaces, into the ordinary ones.
func halfWidth(text string) string { return norm.NFKC.String(text) }

func allDigits(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool { return r < '0' || r > '9' })
}

func (c cell) clears() bool { return c.kind != literal && strings.EqualFold(c.text, clearWord) }

// usable refuses what is no value in any column.
func (c cell) usable() error {
	switch {
	case c.kind == fault:
		return badCell("%s", c.text)
	case c.kind == literal || c.text[0] != '#':
		return nil
	case slices.Contains(formulaErrors, c.text):
		return badCell("%s", formulaError(c.text))
	case len(c.text) > 3 && strings.Trim(c.text, "#") == "":
		return badCell("The column was too narrow to show its value when the sheet was saved.")
	}
	return nil
}

// paragraphs reads text that may have several lines.
func (c cell) paragraphs() (string, error) {
	text, composable := c.text, false
	for _, r := range text {
		switch {
		case r == utf8.RuneError:
			return "", badCell("The text was garbled before it came here: \uFFFD stands for a lost character.")
		case unicode.IsControl(r) && r != '\n' && r != '\r' && r != '\t':
			return "", badCell("The text holds the control character %U.", r)
		case r >= '\u0300':
			composable = composable || unicode.IsMark(r) || unicode.Is(unicode.Hangul, r)
		}
	}
	switch {
	case c.kind == date:
		return "", badCell("The spreadsheet has turned this into a date. Format the column as text, and type it again.")
	case c.kind == literal:
		return text, nil
	case composable:
		// macOS writes an accent apart from its letter. Other text is left alone, because NFC also replaces some ideographs.
		text = norm.NFC.String(text)
	}
	return strings.ReplaceAll(text, "\r\n", "\n"), nil
}

// line reads text that has one line, however the cell was wrapped.
func (c cell) line() (string, error) {
	text, err := c.paragraphs()
	if c.kind != literal && strings.ContainsFunc(text, func(r rune) bool { return r != ' ' && unicode.IsSpace(r) }) {
		text = lineBreak.ReplaceAllString(text, " ")
	}
	return text, err
}

// optional wraps a reader of text that has no rule to stop a "NULL" from reaching the shop's pages.
func optional(read func(cell) (string, error)) func(cell) (string, error) {
	return func(c cell) (string, error) {
		if c.kind != literal && slices.ContainsFunc(placeholders, func(word string) bool { return strings.EqualFold(word, c.text) }) {
			return "", badCell("Leave the cell empty to change nothing, or write %s to clear the value.", clearWord)
		}
		return read(c)
	}
}

func (c cell) id() (string, error) {
	const remedy = "Format the column as text, and enter the id again."
	isDigit := '0' <= c.text[0] && c.text[0] <= '9'
	switch {
	case c.kind == styled:
		return "", badCell("The cell is a number that its format shows in another way. " + remedy)
	case c.kind == number && len(strings.TrimLeft(c.text, "0")) > significantDigits,
		c.kind <= words && isDigit && roundedID.MatchString(c.text):
		return "", badCell("This is spreadsheet damage: the id was taken for a number, and its last digits are lost. " + remedy)
	case c.kind == plain && isDigit && floatID.MatchString(c.text):
		return "", badCell(`This looks like spreadsheet damage: an id that was taken for a number. If it is right, write ="%s".`, c.text)
	}
	return c.line()
}

// keyword reads a state or a currency code.
func (c cell) keyword() (string, error) { return strings.ToUpper(halfWidth(c.text)), nil }
