package waitingroom

import (
	"fmt"

	"flashsale/internal/batch"
	"flashsale/internal/link"
	"flashsale/internal/sale"
)

// Length is how many buyers are in a room.
type Length struct{ Waiting, Admitted int }

// NewLengths finds rooms' lengths by their campaigns' ids, many in one round trip. It only reads, so watching a room does not move it.
func NewLengths(l *link.Link, clock sale.Clock) *batch.Keyed[*Length] {
	count := func(into *int, command string, args ...any) *link.Call {
		call := link.Command(command, args...)
		call.Then = func(reply any) {
			n, _ := reply.(int64)
			*into = int(n)
		}
		return call
	}
	return batch.NewKeyed(500, func(campaignIDs []string) (map[string]*Length, error) {
		lengths, now := map[string]*Length{}, clock.Now().Time().UnixMilli()
		var calls []*link.Call
		for _, id := range campaignIDs {
			lengths[id] = &Length{}
			calls = append(calls, count(&lengths[id].Waiting, "zcard", l.Waiting(id)), count(&lengths[id].Admitted, "zcount", l.Admitted(id), now+1, "+inf"))
		}
		if err := l.Run(calls...); err != nil {
			return nil, fmt.Errorf("%w: %w", sale.ErrUnavailable, err)
		}
		return lengths, nil
	})
}
