package recovery_test

import (
	"slices"
	"testing"

	"flashsale/internal/testenv"
)

// listed pages through the orders two at a time, and gives their ids.
func listed(caller *testenv.Client, filter testenv.Vars) (ids []string) {
	for vars := (testenv.Vars{"filter": filter}); ; {
		var got struct {
			Orders struct {
				Nodes    []testenv.Order
				PageInfo struct {
					HasNextPage bool
					EndCursor   string
				}
			}
		}
		caller.Query(`query($filter: OrderFilter, $after: String) {
			orders(filter: $filter, first: 2, after: $after) { nodes { id } pageInfo { hasNextPage endCursor } }
		}`, vars, &got)
		for _, order := range got.Orders.Nodes {
			ids = append(ids, order.ID)
		}
		if vars["after"] = got.Orders.PageInfo.EndCursor; !got.Orders.PageInfo.HasNextPage {
			return ids
		}
	}
}

func TestOrderFilter(t *testing.T) {
	t.Parallel()
	testenv.Each(t, func(t *testing.T, shop *testenv.Shop) {
		node := open(shop, shoes(5), testenv.NewSku("hat", 5))
		ann, bob, staff := node.Buyer("ann"), node.Buyer("bob"), node.Staff(testenv.ScopeOrders)
		annShoe, bobShoe, annHat, bobHat := ann.Buy("shoe").ID, bob.Buy("shoe").ID, ann.Buy("hat").ID, bob.Buy("hat").ID
		expect(t, bob.CancelOrder(bobShoe), "CANCELLED")
		paidAt := expect(t, node.Admin().MarkOrderPaid(annShoe, "pay"), "PAID").UpdatedAt

		for _, c := range []struct {
			caller *testenv.Client
			filter testenv.Vars
			want   []string
		}{
			{staff, nil, []string{bobHat, annHat, bobShoe, annShoe}},
			{staff, testenv.Vars{"skuId": "shoe"}, []string{bobShoe, annShoe}},
			{staff, testenv.Vars{"skuId": "SHOE"}, nil},
			{staff, testenv.Vars{"buyerId": "bob"}, []string{bobHat, bobShoe}},
			{staff, testenv.Vars{"status": []string{"PAID", "CONFIRMED"}}, []string{bobHat, annHat, annShoe}},
			{staff, testenv.Vars{"status": []string{"PENDING"}}, nil},
			{staff, testenv.Vars{"updatedSince": paidAt}, []string{annShoe}},
			{staff, testenv.Vars{"buyerId": "bob", "skuId": "shoe", "status": []string{"CANCELLED"}}, []string{bobShoe}},
			{ann, nil, []string{annHat, annShoe}},
			{ann, testenv.Vars{"skuId": "hat"}, []string{annHat}},
			{ann, testenv.Vars{"buyerId": "bob"}, nil},
		} {
			if got := listed(c.caller, c.filter); !slices.Equal(got, c.want) {
				t.Errorf("filter %v gives %v, want %v", c.filter, got, c.want)
			}
		}
	})
}
