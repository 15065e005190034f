// Package sale holds the shop's types, states and rules. It imports none of our other packages.
package sale

import (
	"math"
	"time"
)

// Instant is a point in time in microseconds since 1970. SQL, Lua and Go all
// compare it as a plain number, so no server's time zone can shift it.
type Instant int64

// Never is later than any other instant.
const Never Instant = math.MaxInt64

// InstantOf drops whatever t holds below a microsecond.
func InstantOf(t time.Time) Instant { return Instant(t.UnixMicro()) }

// Time is the instant in UTC.
func (i Instant) Time() time.Time { return time.UnixMicro(int64(i)).UTC() }

// Add moves the instant by d.
func (i Instant) Add(d time.Duration) Instant { return i + Instant(d.Microseconds()) }

// Sub is the time from earlier to i.
func (i Instant) Sub(earlier Instant) time.Duration {
	return time.Duration(i-earlier) * time.Microsecond
}

// String is RFC 3339 in UTC.
func (i Instant) String() string { return i.Time().Format(time.RFC3339Nano) }

// Clock tells the deployment's time, which is the SQL server's.
type Clock interface{ Now() Instant }
