package sale

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/bojanz/currency"
)

// maxPriceDigits keeps a price times MaxQuantity inside an int64.
const maxPriceDigits = 12

// Money is a whole number of a currency's smallest units.
type Money struct {
	Minor        int64  `json:"m"`
	CurrencyCode string `json:"c"`
}

var decimal = regexp.MustCompile(`^([0-9]+)(?:\.([0-9]+))?$`)

// ParseMoney reads a price, and refuses one that would need rounding.
func ParseMoney(amount, currencyCode string) (Money, *UserError) {
	digits, known := currency.GetDigits(currencyCode)
	if !known || currencyCode == "" {
		return Money{}, Invalid("currencyCode", "%.20q is not an ISO 4217 currency code, such as \"USD\".", currencyCode)
	}
	parts := decimal.FindStringSubmatch(amount)
	if parts == nil {
		return Money{}, Invalid("amount", "%.40q is not an amount of zero or more, such as \"19.99\".", amount)
	}
	fraction := strings.TrimRight(parts[2], "0")
	if len(fraction) > int(digits) {
		return Money{}, Invalid("amount", "%s has %d decimals, so %.40q would need rounding.", currencyCode, digits, amount)
	}
	units := strings.TrimLeft(parts[1]+fraction+strings.Repeat("0", int(digits)-len(fraction)), "0")
	minor, err := strconv.ParseInt("0"+units, 10, 64)
	if err != nil || len(units) > maxPriceDigits {
		return Money{}, Invalid("amount", "A price has at most %d digits, decimals included.", maxPriceDigits)
	}
	return Money{minor, currencyCode}, nil
}

// Amount has exactly the currency's decimals.
func (m Money) Amount() string {
	digits, _ := currency.GetDigits(m.CurrencyCode)
	text := fmt.Sprintf("%0*d", int(digits)+1, m.Minor)
	if digits == 0 {
		return text
	}
	point := len(text) - int(digits)
	return text[:point] + "." + text[point:]
}
