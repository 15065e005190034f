package deployment

import (
	"testing"
	"testing/synctest"
	"time"

	"flashsale/internal/sale"
)

func TestClockFollowsTheServer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		clock := &Clock{origin: time.Now()}
		// read asks a server whose clock is ahead by skew, and gives how far off the node is afterwards.
		read := func(skew, there, back time.Duration) time.Duration {
			sent := time.Now()
			time.Sleep(there)
			reading := sale.InstantOf(time.Now().Add(skew))
			time.Sleep(back)
			clock.observe(reading, sent, time.Now())
			time.Sleep(time.Minute)
			return clock.Now().Sub(sale.InstantOf(time.Now().Add(skew)))
		}
		const ms = time.Millisecond

		for _, step := range []struct {
			name                   string
			skew, there, back, off time.Duration
		}{
			{"a slow first reply", 9 * time.Hour, ms, 500 * ms, -500 * ms},
			{"a quick one", 9 * time.Hour, ms, 2 * ms, -2 * ms},
			{"a slow reply moves nothing", 9 * time.Hour, ms, time.Second, -2 * ms},
			{"nor does a slow request", 9 * time.Hour, time.Second, 3 * ms, -2 * ms},
			{"the server is set forward", 10 * time.Hour, ms, ms, -ms},
			{"the server is set back", -time.Hour, ms, ms, 2 * ms},
		} {
			if off := read(step.skew, step.there, step.back); off != step.off {
				t.Errorf("%s: off by %v, want %v", step.name, off, step.off)
			}
		}
	})
}
