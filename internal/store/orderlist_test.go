package store

import (
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"flashsale/internal/sale"
	"flashsale/internal/testenv"
	"flashsale/internal/testenv/property"
)

var listedStatuses = []sale.OrderStatus{sale.Paid, sale.Confirmed, sale.Expired, sale.Cancelled, sale.Refunded, sale.Pending}

// skewedOrders saves enough orders for several strides, with common and rare values, ties in time and ages of every size. They come newest first.
func skewedOrders(t *testing.T, s *Store) (orders []*sale.Order) {
	t.Helper()
	random := rand.New(rand.NewPCG(1, 1))
	skewed := func(n int) int { return min(int(random.ExpFloat64()*1.2), n-1) }
	var skus []*sale.Sku
	for i := range 6 {
		skus = append(skus, &sale.Sku{
			ID: fmt.Sprint("s", i), Name: "Shoe", Price: sale.Money{CurrencyCode: "USD"}, Version: 1,
			Schedule: sale.Schedule{State: sale.StateActive}, CampaignID: []string{"c0", "c1", ""}[i%3],
		})
	}
	for i := 6000; i > 0; i-- {
		sku, created := skus[skewed(len(skus))], sale.Instant(i/3*1000)
		order := &sale.Order{
			ID: fmt.Sprintf("o%05d", i), Key: fmt.Sprint(i), BuyerID: fmt.Sprint("b", skewed(8)), SkuID: sku.ID, CampaignID: sku.CampaignID,
			Status: listedStatuses[skewed(5)], CreatedAt: created, UpdatedAt: created + sale.Instant(math.Pow(10, 7*random.Float64())) - 1,
		}
		if sku == skus[0] && i > 1500 && order.Status == sale.Confirmed {
			order.Status = sale.Paid // Two common values that meet only far down the list.
		}
		orders = append(orders, order)
	}
	err := s.InTx(t.Context(), func(tx *Tx) error {
		tx.CreateSkus(skus, 0)
		tx.CreateOrders(orders)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return orders
}

func passes(o *sale.Order, f sale.OrderFilter) bool {
	is := func(want *string, got string) bool { return want == nil || *want == got }
	return is(f.BuyerID, o.BuyerID) && is(f.SkuID, o.SkuID) && is(f.CampaignID, o.CampaignID) &&
		(f.Status == nil || slices.Contains(f.Status, o.Status)) && (f.UpdatedSince == nil || o.UpdatedAt >= *f.UpdatedSince)
}

func TestAPageOfOrdersIsTheSameWhicheverIndexesFindIt(t *testing.T) {
	for engine, open := range map[string]func(*testing.T) (*Store, error){
		"embedded": func(t *testing.T) (*Store, error) { return OpenSQLite(filepath.Join(t.TempDir(), "shop.db")) },
		"real":     func(t *testing.T) (*Store, error) { return OpenMySQL(testenv.NewDatabase(t).DSN) },
	} {
		t.Run(engine, func(t *testing.T) {
			s, err := open(t)
			if err == nil {
				defer s.Close()
				err = s.Migrate(t.Context())
			}
			if err != nil {
				t.Fatal(err)
			}
			orders := skewedOrders(t, s)
			property.Check(t, func(t *rapid.T) {
				random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
				maybe := func(values ...string) *string {
					if random.IntN(5) < 3 {
						return nil
					}
					return &values[random.IntN(len(values))]
				}
				filter := sale.OrderFilter{BuyerID: maybe("b0", "b0", "b1", "b6", "none"), SkuID: maybe("s0", "s0", "s1", "s5"), CampaignID: maybe("c0", "c0", "c1")}
				for range random.IntN(4) {
					filter.Status = append(filter.Status, listedStatuses[random.IntN(len(listedStatuses))])
				}
				if some := orders[random.IntN(len(orders))]; random.IntN(2) == 0 {
					filter.UpdatedSince = []*sale.Instant{&some.UpdatedAt, &some.CreatedAt}[random.IntN(2)]
				}
				rest, limit := orders, []int{1, 101, 3000}[random.IntN(3)]
				var after *sale.OrderPosition
				if at := random.IntN(2 * len(orders)); at < len(orders) {
					after, rest = new(orders[at].Position()), orders[at+1:]
				}
				want := slices.DeleteFunc(slices.Clone(rest), func(o *sale.Order) bool { return !passes(o, filter) })
				want = want[:min(limit, len(want))]

				got, err := s.ListOrders(t.Context(), filter, after, limit)
				if err != nil || !slices.EqualFunc(got, want, func(a, b *sale.Order) bool { return a.ID == b.ID }) {
					t.Fatalf("got %d orders, %v; want %d", len(got), err, len(want))
				}
			})
		})
	}
}
