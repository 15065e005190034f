package cache

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"flashsale/internal/link"
	"flashsale/internal/sale"
	"flashsale/internal/testenv"
)

func (s *source) expectNone(t *testing.T, c *Cache[doc], want Want, loads int64) {
	t.Helper()
	if got, err := c.Get(t.Context(), []Want{want}); err != nil || got[0] != nil || s.loads.Load() != loads {
		t.Errorf("got %+v, %v after %d loads; want none after %d", got, err, s.loads.Load(), loads)
	}
}

func TestAnAbsenceIsRememberedUntilThereIsADocument(t *testing.T) {
	s := newSource(t)
	c, key := s.newCache(), s.link.Cached(docs.Name, 1, "unknown")
	s.expectNone(t, c, Want{ID: "unknown"}, 1)
	if life := s.link.Client().PTTL(t.Context(), key).Val(); life == -1 || life > absenceLife {
		t.Errorf("the absence lasts %v", life)
	}
	s.link.Client().Set(t.Context(), key, absence(0).text, 0) // So that a slow machine does not outlast it.
	s.expectNone(t, c, Want{ID: "unknown"}, 1)
	s.expectNone(t, s.newCache(), Want{ID: "unknown"}, 1)

	// One who has heard of a later version does not believe it.
	s.expectNone(t, c, Want{"unknown", 2}, 2)
	s.floor.Store(3)
	s.expectNone(t, c, Want{ID: "unknown"}, 3)

	if err := s.link.Run(c.Share([]*doc{{"unknown", 4}})...); err != nil {
		t.Fatal(err)
	}
	s.expect(t, c, Want{ID: "unknown"}, 4, 3)
}

func TestASlowAbsenceDoesNotHideANewDocument(t *testing.T) {
	s := newSource(t)
	c := s.newCache()
	s.afterRead = func() { _ = s.link.Run(c.Share([]*doc{{"unknown", 1}})...) }
	s.expectNone(t, c, Want{ID: "unknown"}, 1)
	s.expect(t, c, Want{ID: "unknown"}, 1, 1)
}

func TestADocumentThatChangesDuringEveryReadIsCachedAllTheSame(t *testing.T) {
	s := newSource(t)
	c := s.newCache()
	s.afterRead = func() {
		s.floor.Store(s.version.Add(1))
		c.Replace(&doc{"a", s.version.Load()})
	}
	s.expect(t, c, Want{ID: "a"}, 2, 1)
	s.expect(t, c, Want{ID: "a"}, 2, 1)

	s.link.SetEpoch(2)
	s.expect(t, c, Want{ID: "a"}, 3, 2)
	s.expect(t, c, Want{ID: "a"}, 3, 2)
}

func TestANodeWaitsForTheOneThatHasTheLease(t *testing.T) {
	s := newSource(t)
	c, key := s.newCache(), s.link.Cached(docs.Name, 1, "a")
	s.link.Client().Set(t.Context(), key, leasePrefix+"another node", 0)
	// The other node's result arrives once this one has begun to poll for it.
	looks := 0
	c.redis.misses = onInc{c.redis.misses, func() {
		if looks++; looks == 2 {
			s.link.Client().Set(t.Context(), key, docs.encode(&doc{"a", 7}), 0)
		}
	}}
	s.expect(t, c, Want{ID: "a"}, 7, 0)

	s.link.Client().Set(t.Context(), s.link.Cached(docs.Name, 1, "b"), leasePrefix+"a dead node", 0)
	s.expect(t, c, Want{ID: "b"}, 1, 1)
}

type onInc struct {
	prometheus.Counter
	do func()
}

func (c onInc) Inc() { c.do() }

func TestAnAgingCopyIsServedAndLoadedAgainBehind(t *testing.T) {
	s := newSource(t)
	c, loading := s.newCache(), make(chan struct{})
	s.afterRead = func() { <-loading }
	c.local.others.Set("a", &entry[doc]{&doc{"a", 1}, s.link.Period(), 0, uptime() + time.Hour})
	s.version.Store(2)

	for range 1000 {
		if got := c.Peek(Want{ID: "a"}); got == nil || got.Version != 1 {
			t.Fatalf("got %+v while the load was under way", got)
		}
	}
	close(loading)
	testenv.Eventually(t, testenv.Patience, func() error {
		c.refreshing.mu.Lock()
		defer c.refreshing.mu.Unlock()
		if c.refreshing.running {
			return errors.New("it is still refreshing")
		}
		return nil
	})
	s.expect(t, c, Want{ID: "a"}, 2, 1)
}

func TestAHungQueryIsNotWaitedOut(t *testing.T) {
	s := newSource(t)
	c, hung := s.newCache(), make(chan struct{})
	defer close(hung)
	c.kind.Load = func(context.Context, []string) (map[string]*doc, error) {
		<-hung
		return nil, sale.ErrUnavailable
	}
	c.Replace(&doc{"a", 5})

	s.expect(t, c, Want{ID: "a"}, 5, 0)
	if _, err := c.Get(t.Context(), []Want{{ID: "b"}}); !errors.Is(err, sale.ErrUnavailable) || c.Fallbacks() != 1 {
		t.Errorf("a document that was never read: %v, after %d fallbacks", err, c.Fallbacks())
	}
}

func TestAnExpiredCopyGivesWayToALowerVersion(t *testing.T) {
	copies, period, now := newLocal(docs), &link.Period{Up: true}, uptime()
	copies.fill(&doc{"a", 9}, period, now)
	if got := copies.fill(&doc{"a", 1}, period, now+docs.TTL+1); got == nil || got.Version != 1 {
		t.Errorf("got %+v", got)
	}
}

func TestAVeryLargeDocumentStaysOutOfRedis(t *testing.T) {
	s := newSource(t)
	c := s.newCache()
	c.kind.Size = func(*doc) int { return largestShared + 1 }
	s.expect(t, c, Want{ID: "a"}, 1, 1)
	s.expect(t, c, Want{ID: "a"}, 1, 1)
	if held := s.link.Client().Get(t.Context(), s.link.Cached(docs.Name, 1, "a")).Val(); docs.decode("a", held) != nil {
		t.Errorf("Redis holds %q", held)
	}
}
