package sheet

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/bojanz/currency"
	symbols "golang.org/x/text/currency"
)

// decimalMarks is the marks that a file's numbers have been seen to use for decimals.
type decimalMarks struct{ point, comma bool }

var (
	// grouped is a whole number in groups of three, or in India's groups of two.
	grouped    = regexp.MustCompile(`^[1-9]\d{0,2}(_\d{3})+$|^[1-9]\d?(_\d\d)+_\d{3}$`)
	scientific = regexp.MustCompile(`^(\d)(?:[.,](\d+))?[Ee]([+-]?\d\d?)$`)
	// Spaces and apostrophes only ever stand between thousands.
	groupMarks = strings.NewReplacer(" ", "_", "'", "_", "’", "_")

	errNotANumber = badCell("This is not a number of zero or more.")
)

// numeral is a number as it was typed, without its marks between thousands.
type numeral struct {
	whole, fraction string
	// mark is the decimal mark that it uses or implies, or 0.
	mark byte
	// unsure is set for 1,234 and 1.234, whose mark may also stand between thousands.
	unsure bool
}

func otherMark(mark byte) byte { return '.' + ',' - mark }

func parseNumeral(text string) (numeral, error) {
	if allDigits(text) {
		return numeral{whole: text}, nil
	}
	if strings.ContainsAny(text, "Ee") {
		return parseScientific(text)
	}
	if strings.Contains(text, "_") {
		return numeral{}, errNotANumber
	}
	n := numeral{whole: groupMarks.Replace(text)}
	if at := strings.LastIndexAny(n.whole, ".,"); at >= 0 {
		if n.mark = n.whole[at]; strings.IndexByte(n.whole, n.mark) < at {
			n.mark = otherMark(n.mark) // A mark that comes twice stands between thousands.
		} else if n.whole, n.fraction = n.whole[:at], n.whole[at+1:]; !allDigits(n.fraction) {
			return n, errNotANumber
		}
		n.whole = strings.ReplaceAll(n.whole, string(otherMark(n.mark)), "_")
	}
	switch {
	case n.whole == "" && n.fraction != "":
		n.whole = "0"
	case allDigits(n.whole):
		n.unsure = len(n.fraction) == 3 && len(n.whole) <= 3 && n.whole[0] != '0'
	case grouped.MatchString(n.whole):
		n.whole = strings.ReplaceAll(n.whole, "_", "")
	default:
		return n, errNotANumber
	}
	return n, nil
}

func parseScientific(text string) (numeral, error) {
	parts := scientific.FindStringSubmatch(text)
	if parts == nil {
		return numeral{}, errNotANumber
	}
	exponent, _ := strconv.Atoi(parts[3])
	if parts[2] != "" && exponent > len(parts[2]) {
		return numeral{}, badCell("The number may have been rounded to fit its column. Write it out.")
	}
	digits := strings.Repeat("0", max(-exponent, 0)) + parts[1] + parts[2] + strings.Repeat("0", max(exponent, 0))
	point := max(exponent, 0) + 1
	return numeral{whole: digits[:point], fraction: strings.TrimRight(digits[point:], "0")}, nil
}

// splitUnit parts a number from the currency's sign or code on either side of it.
func splitUnit(text string) (amount, unit string) {
	text = halfWidth(text)
	isUnit := func(r rune) bool { return unicode.IsLetter(r) || unicode.Is(unicode.Sc, r) }
	if rest := strings.TrimLeftFunc(text, isUnit); rest != text {
		// As in "Rs. 99" and "Rs.99", where the point is not a decimal mark.
		if unit = text[:len(text)-len(rest)]; !strings.ContainsFunc(unit, unicode.IsSymbol) {
			rest = strings.TrimPrefix(rest, ".")
		}
		text = rest
	} else if rest := strings.TrimRightFunc(strings.TrimSuffix(text, "."), isUnit); len(rest) < len(strings.TrimSuffix(text, ".")) {
		text, unit = rest, strings.TrimSuffix(text[len(rest):], ".")
	}
	text = strings.TrimSpace(text)
	for _, noCents := range []string{",-", ".-", ",–", ".–"} {
		if whole, ok := strings.CutSuffix(text, noCents); ok {
			text = whole + noCents[:1] + "00"
		}
	}
	return text, unit
}

// observe learns from a cell that can be read in only one way.
func (m *decimalMarks) observe(c cell) {
	if c.kind <= literal {
		amount, _ := splitUnit(c.text)
		if n, err := parseNumeral(amount); err == nil && !n.unsure {
			m.point, m.comma = m.point || n.mark == '.', m.comma || n.mark == ','
		}
	}
}

// decimal gives a cell's number in the API's form, and its unit, for a value that has so many decimals.
func (m decimalMarks) decimal(c cell, decimals int) (amount, unit string, err error) {
	switch c.kind {
	case date:
		return "", "", badCell("The spreadsheet has turned this into a date. Format the column as numbers, and type it again.")
	case number, styled:
		if c.text[0] == '-' {
			err = errNotANumber
		}
		return c.text, "", err
	}
	amount, unit = splitUnit(c.text)
	n, err := parseNumeral(amount)
	if err == nil && n.unsure {
		n, err = m.settle(n, decimals)
	}
	if n.fraction == "" {
		return n.whole, unit, err
	}
	return n.whole + "." + n.fraction, unit, err
}

// settle decides what 1,234 means. A wrong guess would be off by a factor of a thousand.
func (m decimalMarks) settle(n numeral, decimals int) (numeral, error) {
	forDecimals, forThousands := m.point, m.comma
	if n.mark == ',' {
		forDecimals, forThousands = forThousands, forDecimals
	}
	switch {
	case forThousands && !forDecimals:
		return numeral{whole: n.whole + n.fraction}, nil
	case decimals >= 3 && !forThousands && (forDecimals || n.mark == '.'):
		return n, nil
	// Units and yen have no decimals; but 5.000 is also how a database writes five.
	case decimals == 0 && !forDecimals && (n.mark == ',' || n.fraction != "000"):
		return numeral{whole: n.whole + n.fraction}, nil
	}
	small := strings.TrimRight(strings.TrimRight(n.whole+string(n.mark)+n.fraction, "0"), ".,")
	if len(small) == len(n.whole)+4 {
		small += "0"
	}
	return n, badCell("This is ambiguous: %q may mark thousands or decimals. Write %s, or %s.", n.mark, n.whole+n.fraction, small)
}

func (m decimalMarks) count(c cell) (int, error) {
	amount, unit, err := m.decimal(c, 0)
	if err != nil {
		return 0, err
	}
	whole, fraction, _ := strings.Cut(amount, ".")
	if unit != "" || strings.Trim(fraction, "0") != "" {
		return 0, badCell("This is not a whole number.")
	}
	n, _ := strconv.Atoi(whole) // One that is too large comes back as the largest, which the catalog refuses.
	return n, nil
}

// price gives the amount, and refuses one that is marked as another currency's.
func (m decimalMarks) price(c cell, code string) (string, error) {
	decimals, _ := currency.GetDigits(code)
	amount, unit, err := m.decimal(c, int(decimals))
	if err == nil && unit != "" && !standsFor(unit, code) {
		err = badCell("%.20q does not stand for the SKU's currency, %s.", unit, code)
	}
	return amount, err
}

// localSigns are those that the Unicode tables for English lack.
var localSigns = map[string][]string{
	"CNY": {"元", "RMB"}, "JPY": {"円"}, "KRW": {"원"}, "TWD": {"元"}, "INR": {"Rs"}, "CHF": {"Fr"}, "EUR": {"euro"},
	"SGD": {"S$"}, "CAD": {"C$"}, "VND": {"đ"}, "RUB": {"руб"}, "UAH": {"грн"}, "TRY": {"TL"},
}

func standsFor(unit, code string) bool {
	signs := append([]string{code}, localSigns[code]...)
	if known, err := symbols.ParseISO(code); err == nil {
		narrow := fmt.Sprint(symbols.NarrowSymbol(known))
		signs = append(signs, narrow, code[:2]+narrow, fmt.Sprint(symbols.Symbol(known)))
	}
	for _, sign := range signs {
		if strings.EqualFold(unit, halfWidth(sign)) {
			return true
		}
	}
	return false
}

// currencyIn gives the currency that a price names beyond doubt, or nothing. Many share $, £ and ¥.
func currencyIn(c cell) string {
	_, unit := splitUnit(c.text)
	if unit = strings.ToUpper(unit); unit == "€" {
		return "EUR"
	}
	if len(unit) == 3 && currency.IsValid(unit) {
		return unit
	}
	return ""
}
