package deployment

import (
	"sync/atomic"
	"time"

	"flashsale/internal/sale"
)

// Clock follows the SQL server's clock, so that all nodes agree on when a sale starts and a hold ends.
// Between readings it runs on the monotonic clock, which a change of this machine's time does not move.
type Clock struct {
	origin time.Time
	// atOrigin is the server's time at origin.
	atOrigin atomic.Int64
}

// Now is the SQL server's time.
func (c *Clock) Now() sale.Instant {
	return sale.Instant(c.atOrigin.Load()).Add(time.Since(c.origin))
}

// observe takes a reading that the server made between sent and received. It moves the clock only
// as far as the reading proves it wrong, so a slow reply cannot make time jump about.
func (c *Clock) observe(reading sale.Instant, sent, received time.Time) {
	const resolution = time.Millisecond // SQLite's.
	earliest, latest := reading.Add(c.origin.Sub(received)), reading.Add(c.origin.Sub(sent)+resolution)
	c.atOrigin.Store(int64(min(max(sale.Instant(c.atOrigin.Load()), earliest), latest)))
}
