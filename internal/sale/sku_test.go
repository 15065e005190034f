package sale

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"flashsale/internal/testenv/property"
)

func TestStatusAndVerdict(t *testing.T) {
	for _, c := range []struct {
		state                 SkuState
		now                   Instant
		taken, quantity, held int
		status                SkuStatus
		refusal               ErrorCode
	}{
		{StateActive, 9, 5, 1, 0, StatusUpcoming, NotStarted},
		{StateActive, 10, 0, 3, 0, StatusOnSale, ""},
		{StateActive, 19, 4, 1, 2, StatusOnSale, ""},
		{StateActive, 20, 5, 1, 0, StatusEnded, Ended},
		{StateActive, 15, 4, 2, 0, StatusOnSale, SoldOut},
		{StateActive, 15, 5, 1, 0, StatusSoldOut, SoldOut},
		{StateActive, 15, 2, 2, 2, StatusOnSale, LimitExceeded},
		{StateActive, 15, 5, 1, 3, StatusSoldOut, LimitExceeded},
		{StatePaused, 9, 5, 1, 0, StatusPaused, Paused},
		{StatePaused, 20, 0, 1, 0, StatusEnded, Ended},
		{StateArchived, 15, 0, 1, 0, StatusArchived, Ended},
		{StateArchived, 20, 0, 1, 0, StatusArchived, Ended},
	} {
		sku := Sku{Total: 5, Taken: c.taken, PerBuyerLimit: new(3), Schedule: Schedule{c.state, new(Instant(10)), new(Instant(20))}}
		if status, refusal := sku.Status(c.now, nil), sku.Refuses(c.now, c.quantity, c.held); status != c.status || refusal != c.refusal {
			t.Errorf("%+v: got %s and %q", c, status, refusal)
		}
	}
}

func TestStatusHoldsUntilTheNextChange(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		instants := func(from, to int64) *rapid.Generator[Instant] {
			return rapid.Map(rapid.Int64Range(from, to), func(n int64) Instant { return Instant(n) })
		}
		schedule := Schedule{StateActive, rapid.Ptr(instants(1, 4), true).Draw(t, "start"), rapid.Ptr(instants(5, 8), true).Draw(t, "end")}
		now, want := instants(0, 9).Draw(t, "now"), Never
		for later := Instant(10); later > now; later-- {
			if schedule.StatusAt(later, false) != schedule.StatusAt(now, false) {
				want = later
			}
		}
		if got := schedule.NextChange(now); got != want {
			t.Fatalf("the next change is at %d, want %d", got, want)
		}
	})
}

func TestValidSkuID(t *testing.T) {
	for id, want := range map[string]bool{
		"0017": true, "a b": true, "{鞋}:*": true, strings.Repeat("é", 32): true, strings.Repeat("é", 32) + "e": false,
		"": false, " a": false, "a ": false, "a\u00a0": false, "a\x00b": false, "a\nb": false, "\xff": false,
	} {
		if ValidSkuID(id) != want {
			t.Errorf("%q: want %v", id, want)
		}
	}
}
