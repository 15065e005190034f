package auth

import (
	"strconv"
	"testing"
	"time"

	"golang.org/x/time/rate"
	"pgregory.net/rapid"

	"flashsale/internal/testenv/property"
)

func TestThrottleIsATokenBucketForEachBuyer(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		// Powers of two keep the limiter's floating point exact.
		perSecond := rapid.SampledFrom([]float64{0.125, 1, 16}).Draw(t, "rate")
		throttle, buckets := NewThrottle(perSecond), map[string]*rate.Limiter{}
		var now time.Duration
		for range 50 {
			now += time.Duration(rapid.IntRange(0, 60).Draw(t, "pause")) * time.Second / 8
			buyer := rapid.SampledFrom([]string{"ann", "Ann"}).Draw(t, "buyer")
			if buckets[buyer] == nil {
				buckets[buyer] = rate.NewLimiter(rate.Limit(perSecond), max(int(perSecond*burst.Seconds()), 1))
			}
			for range rapid.IntRange(1, 100).Draw(t, "mutations") {
				if got, want := throttle.allow(buyer, now), buckets[buyer].AllowN(throttle.origin.Add(now), 1); got != want {
					t.Fatalf("%s at %v: allowed is %v", buyer, now, got)
				}
			}
		}
	})
}

func TestThrottleForgetsIdleBuyers(t *testing.T) {
	throttle := NewThrottle(20)
	for i := range 6000 {
		throttle.allow(strconv.Itoa(i), time.Duration(i)*10*time.Millisecond)
	}
	if kept := len(throttle.recent) + len(throttle.older); kept > 1002 {
		t.Errorf("it keeps %d buyers, of whom 500 came in the last %v", kept, burst)
	}
}
