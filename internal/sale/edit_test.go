package sale

import (
	"reflect"
	"strings"
	"testing"
)

func fullSku() *Sku {
	return &Sku{
		ID: "shoe", Name: "Shoe", ImageURL: new("/shoe.png"), Price: Money{500, "USD"}, CompareAtPrice: &Money{700, "USD"}, Total: 10, Taken: 4,
		PerBuyerLimit: new(2), HoldSeconds: new(60), Schedule: Schedule{StatePaused, new(Instant(10)), new(Instant(20))}, Version: 7,
	}
}

func null[T any]() Optional[T] { return Optional[T]{Set: true} }

func TestEditChangesOnlyWhatItNames(t *testing.T) {
	for _, c := range []struct {
		edit   SkuEdit
		change func(*Sku)
	}{
		{SkuEdit{}, func(*Sku) {}},
		{SkuEdit{Name: Given(strings.Repeat("鞋", 255))}, func(s *Sku) { s.Name = strings.Repeat("鞋", 255) }},
		{SkuEdit{Total: Given(4)}, func(s *Sku) { s.Total = 4 }},
		{SkuEdit{State: Given(StateArchived)}, func(s *Sku) { s.State = StateArchived }},
		{SkuEdit{PerBuyerLimit: Given(9), HoldSeconds: null[int]()}, func(s *Sku) { s.PerBuyerLimit, s.HoldSeconds = new(9), nil }},
		{SkuEdit{StartsAt: Given[Instant](30), EndsAt: null[Instant]()}, func(s *Sku) { s.StartsAt, s.EndsAt = new(Instant(30)), nil }},
		{SkuEdit{Price: Given(Price{"3", "JPY"}), CompareAtPrice: null[Price]()}, func(s *Sku) { s.Price, s.CompareAtPrice = Money{3, "JPY"}, nil }},
	} {
		old, want := fullSku(), fullSku()
		c.change(want)
		c.edit.ID = old.ID
		if got, problems := c.edit.Apply(old); !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, %v; want %+v", got, problems, want)
		}
		if !reflect.DeepEqual(old, fullSku()) {
			t.Errorf("the old version, which others share, became %+v", old)
		}
	}
}

func TestEditNamesEveryProblem(t *testing.T) {
	for _, c := range []struct {
		edit SkuEdit
		want string
	}{
		{SkuEdit{Name: null[string](), Price: null[Price](), Total: null[int](), State: null[SkuState]()}, "name price total state"},
		{SkuEdit{Name: Given(" ")}, "name"},
		{SkuEdit{Name: Given(strings.Repeat("n", 256)), Description: Given(strings.Repeat("d", 1<<20+1))}, "name description"},
		{SkuEdit{ImageURL: Given("JavaScript:void(0)")}, "imageUrl"},
		{SkuEdit{ImageURL: Given(" javascript:void(0)")}, "imageUrl"},
		{SkuEdit{Price: Given(Price{"1", "EUR"})}, "compareAtPrice"},
		{SkuEdit{Price: Given(Price{"1", "?"}), CompareAtPrice: Given(Price{"-1", "USD"})}, "price.currencyCode compareAtPrice.amount"},
		{SkuEdit{Total: Given(3)}, "total"},
		{SkuEdit{Total: Given(-1), PerBuyerLimit: Given(0), HoldSeconds: Given(0)}, "total perBuyerLimit holdSeconds"},
		{SkuEdit{StartsAt: Given[Instant](20)}, "startsAt"},
		{SkuEdit{EndsAt: Given[Instant](10)}, "endsAt"},
		{SkuEdit{State: Given[SkuState]("GONE")}, "state"},
	} {
		c.edit.ID = "shoe"
		sku, problems := c.edit.Apply(fullSku())
		var fields []string
		for _, problem := range problems {
			fields = append(fields, strings.Join(problem.Field, "."))
		}
		if got := strings.Join(fields, " "); sku != nil || got != c.want {
			t.Errorf("got problems with %q, want %q", got, c.want)
		}
	}
}
