package sale

import (
	"reflect"
	"testing"
)

func TestAPackedSkuIsEqual(t *testing.T) {
	for _, sku := range []*Sku{
		{ID: "bare", Schedule: Schedule{State: StateActive}},
		{
			ID: "full", Name: "Größe 42", ImageURL: new("https://example.com/a.png"), Price: Money{1999, "EUR"}, CompareAtPrice: &Money{2999, "EUR"},
			Total: 9, Taken: 3, PerBuyerLimit: new(2), HoldSeconds: new(600), Schedule: Schedule{StatePaused, new(Instant(1)), new(Instant(2))},
			CampaignID: "drop", DescriptionVersion: 4, Version: 5, OrderVersions: 6,
		},
	} {
		if packed := sku.Packed(); !reflect.DeepEqual(packed, sku) {
			t.Errorf("got %+v, want %+v", packed, sku)
		}
	}
}
