package sale

import (
	"math/big"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"flashsale/internal/testenv/property"
)

func TestParseMoney(t *testing.T) {
	for _, c := range []struct{ amount, currency, want string }{
		{"19.99", "USD", "19.99"}, {"5.1", "USD", "5.10"}, {"0", "USD", "0.00"}, {"007.500", "EUR", "7.50"},
		{"100.0", "JPY", "100"}, {"0.001", "KWD", "0.001"}, {"9999999999.99", "USD", "9999999999.99"},
	} {
		if money, problem := ParseMoney(c.amount, c.currency); problem != nil || money.Amount() != c.want {
			t.Errorf("%s %s: got %s, %v; want %s", c.amount, c.currency, money.Amount(), problem, c.want)
		}
	}
}

func TestParseMoneyNamesTheFieldAtFault(t *testing.T) {
	check := func(amount, currency, field string) {
		if _, problem := ParseMoney(amount, currency); problem == nil || problem.Code != InvalidInput || !slices.Equal(problem.Field, []string{field}) {
			t.Errorf("%q %q: got %#v, want a problem with %s", amount, currency, problem, field)
		}
	}
	for _, amount := range []string{"", "-1", "+1", "1.", ".5", "1,50", "1e3", " 1", "1\n", "١", "NaN", "1.999", "10000000000", "99999999999999999999"} {
		check(amount, "USD", "amount")
	}
	check("0.5", "JPY", "amount")
	for _, currency := range []string{"", "usd", "ZZZ", "USD "} {
		check("1", currency, "currencyCode")
	}
}

func exact(amount string) *big.Rat {
	value, _ := new(big.Rat).SetString(amount)
	return value
}

func TestPricesRoundTripAndTotalsAreExact(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		price := Money{rapid.Int64Range(0, 1e12-1).Draw(t, "minor"), rapid.SampledFrom([]string{"JPY", "USD", "KWD"}).Draw(t, "currency")}
		if parsed, problem := ParseMoney(price.Amount(), price.CurrencyCode); parsed != price {
			t.Fatalf("%v came back as %v, %v", price, parsed, problem)
		}
		order := Order{UnitPrice: &price, Quantity: rapid.IntRange(1, MaxQuantity).Draw(t, "quantity")}
		want := new(big.Rat).Mul(exact(price.Amount()), big.NewRat(int64(order.Quantity), 1))
		if got := order.Total().Amount(); exact(got).Cmp(want) != 0 {
			t.Fatalf("the total is %s, want %s", got, want.FloatString(3))
		}
	})
}

func FuzzParseMoney(f *testing.F) {
	f.Add("19.990", "USD")
	f.Add("0001", "JPY")
	f.Add("1.2345", "KWD")
	f.Fuzz(func(t *testing.T, amount, currency string) {
		if money, problem := ParseMoney(amount, currency); problem == nil && (money.Minor < 0 || exact(money.Amount()).Cmp(exact(amount)) != 0) {
			t.Errorf("%q %q was read as %s", amount, currency, money.Amount())
		}
	})
}
