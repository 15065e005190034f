package catalog

import (
	"testing"

	"flashsale/internal/sale"
)

func TestWhatEachPolicyInvalidates(t *testing.T) {
	type effect struct{ item, lists bool }
	both := effect{true, true}
	for policy, effects := range map[Policy]map[sale.Cause]effect{
		PolicyItem: {sale.Ordered: {item: true}, sale.Flipped: both, sale.Edited: both},
		PolicyAll:  {sale.Ordered: both, sale.Flipped: both, sale.Edited: both},
		PolicyNone: {sale.Ordered: {}, sale.Flipped: {}, sale.Edited: both},
	} {
		for cause, want := range effects {
			if item, lists := policy.invalidates(cause); (effect{item, lists}) != want {
				t.Errorf("%s, cause %d: item %v and lists %v, want %+v", policy, cause, item, lists, want)
			}
		}
	}
}
