package paging

import (
	"testing"

	"pgregory.net/rapid"

	"flashsale/internal/sale"
	"flashsale/internal/testenv/property"
)

func skuCursor(id string) *string {
	return Skus([]*sale.Sku{{ID: id}}, false, false).PageInfo().EndCursor
}

func orderCursor(at sale.OrderPosition) *string {
	return Orders([]*sale.Order{{ID: at.ID, CreatedAt: at.CreatedAt}}, false, false).PageInfo().EndCursor
}

func TestCursorsRoundTripInTheirOwnListOnly(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		id := rapid.StringMatching(`(sku:|order:1:)?[a-z0-9:é鞋/+=]{1,16}`).Draw(t, "id")
		position := sale.OrderPosition{CreatedAt: sale.Instant(rapid.Int64().Draw(t, "created")), ID: id}
		if got, err := ParseSkuCursor(skuCursor(id)); got != id || err != nil {
			t.Fatalf("SKU: %q, %v", got, err)
		}
		if got, err := ParseOrderCursor(orderCursor(position)); err != nil || *got != position {
			t.Fatalf("order: %+v, %v", got, err)
		}
		_, skuErr := ParseSkuCursor(orderCursor(position))
		if _, orderErr := ParseOrderCursor(skuCursor(id)); skuErr == nil || orderErr == nil {
			t.Fatalf("in the other list: %v, %v", skuErr, orderErr)
		}
	})
}

func TestEmptyPageHasNoCursors(t *testing.T) {
	page := Skus(nil, true, false)
	if info := *page.PageInfo(); info != (PageInfo{HasPreviousPage: true}) || len(page.Edges()) != 0 {
		t.Errorf("got %+v", info)
	}
}

func FuzzParseCursor(f *testing.F) {
	for _, text := range []string{"", "sku:shoe", "sku:", "sku:\x00", "order:1:x", "order:1", "order::x", "order:99999999999999999999:x"} {
		f.Add(text)
		f.Add(encode(text))
	}
	f.Fuzz(func(t *testing.T, cursor string) {
		id, skuErr := ParseSkuCursor(&cursor)
		if skuErr == nil && !sale.ValidSkuID(id) {
			t.Errorf("%q stands on the SKU %q", cursor, id)
		}
		if position, err := ParseOrderCursor(&cursor); err == nil {
			if again, err := ParseOrderCursor(orderCursor(*position)); skuErr == nil || position.ID == "" || err != nil || *again != *position {
				t.Errorf("%q stands on the order %+v", cursor, position)
			}
		}
	})
}
