package cache

import (
	"context"
	"errors"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"

	"flashsale/internal/embedded"
	"flashsale/internal/link"
	"flashsale/internal/sale"
	"flashsale/internal/testenv/property"
)

type doc struct {
	ID      string
	Version int64
}

var docs = Kind[doc]{
	Name: "doc", TTL: time.Hour, MaxBytes: 1 << 20,
	Size: func(*doc) int { return 1 }, Identify: func(d *doc) (string, int64) { return d.ID, d.Version },
}

// source has every document but "unknown", all at one version.
type source struct {
	version, floor, loads atomic.Int64
	down                  atomic.Bool
	// afterRead runs between a read and its return.
	afterRead func()
	link      *link.Link
}

func newSource(t *testing.T) *source {
	t.Helper()
	server, err := embedded.Folder(t.TempDir()).StartRedis()
	if err != nil {
		t.Fatal(err)
	}
	client, err := link.NewClient(server.URL, link.Single)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = client.Close(), server.Close() })
	s := &source{afterRead: func() {}, link: link.New(client, link.NewKeys(sale.Deployment{ID: "shop", Partitions: 1}), 1)}
	s.link.Restore()
	s.version.Store(1)
	return s
}

// newCache is the cache of a process that has just started.
func (s *source) newCache() *Cache[doc] {
	kind := docs
	kind.Floor = func(string) int64 { return s.floor.Load() }
	kind.Load = func(_ context.Context, ids []string) (map[string]*doc, error) {
		defer s.afterRead()
		s.loads.Add(1)
		found := map[string]*doc{}
		for _, id := range ids {
			found[id] = &doc{id, s.version.Load()}
		}
		delete(found, "unknown")
		return found, nil
	}
	return New(kind, s.link, func() bool { return !s.down.Load() })
}

func (s *source) expect(t *testing.T, c *Cache[doc], want Want, version, loads int64) {
	t.Helper()
	got, err := c.Get(t.Context(), []Want{want})
	if err != nil || *got[0] != (doc{want.ID, version}) || s.loads.Load() != loads {
		t.Errorf("got %+v, %v after %d loads; want version %d after %d", got, err, s.loads.Load(), version, loads)
	}
}

func TestGetKeepsOrderAndLoadsOnce(t *testing.T) {
	s := newSource(t)
	got, err := s.newCache().Get(t.Context(), []Want{{ID: "c"}, {ID: "unknown"}, {ID: "a"}, {ID: "c"}})
	if want := []*doc{{"c", 1}, nil, {"a", 1}, {"c", 1}}; err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
	s.expect(t, s.newCache(), Want{ID: "a"}, 1, 1)
}

func TestACrowdThatMissesCostsOneLoad(t *testing.T) {
	s := newSource(t)
	c := s.newCache()
	var crowd sync.WaitGroup
	for range 200 {
		crowd.Go(func() { s.expect(t, c, Want{ID: "a"}, 1, 1) })
	}
	crowd.Wait()
}

func TestALaterVersionOrEpochPassesOverBothCopies(t *testing.T) {
	s := newSource(t)
	c := s.newCache()
	s.expect(t, c, Want{ID: "a"}, 1, 1)
	s.version.Store(2)
	s.expect(t, c, Want{ID: "a"}, 1, 1)
	s.expect(t, c, Want{"a", 2}, 2, 2)

	// A restored database is at an earlier version.
	s.version.Store(1)
	s.link.SetEpoch(2)
	s.expect(t, c, Want{ID: "a"}, 1, 3)
	s.expect(t, c, Want{ID: "a"}, 1, 3)
}

func TestASlowReadCannotBringBackAnOldVersion(t *testing.T) {
	for name, heard := range map[string]bool{"its process has heard of the change": true, "only Redis has": false} {
		t.Run(name, func(t *testing.T) {
			s := newSource(t)
			c, next := s.newCache(), &doc{"a", 10}
			s.version.Store(9)
			s.afterRead = func() {
				if heard {
					s.floor.Store(next.Version)
					c.Replace(next)
				}
				if err := s.link.Run(c.Share([]*doc{next})...); err != nil {
					t.Error(err)
				}
			}
			s.expect(t, c, Want{ID: "a"}, map[bool]int64{true: 10, false: 9}[heard], 1)

			s.expect(t, s.newCache(), Want{ID: "a"}, 10, 1)
			if heard {
				s.expect(t, c, Want{ID: "a"}, 10, 1)
			}
		})
	}
}

func TestWithBothStoresDownTheLastKnownValueServes(t *testing.T) {
	s := newSource(t)
	c := s.newCache()
	s.expect(t, c, Want{ID: "a"}, 1, 1)
	s.down.Store(true)
	s.link.Fail(s.link.Period(), errors.New("cut"))

	s.expect(t, c, Want{ID: "a"}, 1, 1)
	if _, err := c.Get(t.Context(), []Want{{ID: "a"}, {ID: "b"}}); !errors.Is(err, sale.ErrUnavailable) {
		t.Errorf("a document that was never read: %v", err)
	}
}

func TestACorruptValueIsDeleted(t *testing.T) {
	s := newSource(t)
	key := s.link.Cached(docs.Name, 1, "unknown")
	if err := s.link.Client().Set(t.Context(), key, "7 {", 0).Err(); err != nil {
		t.Fatal(err)
	}
	got, err := s.newCache().Get(t.Context(), []Want{{ID: "unknown"}})
	if left := s.link.Client().Get(t.Context(), key).Val(); err != nil || got[0] != nil || left != "0"+absent {
		t.Errorf("got %v, %v, and Redis holds %q", got, err, left)
	}
}

func TestACopyLastsItsTimeToLiveOrASecondWithoutNews(t *testing.T) {
	for _, c := range []struct {
		up           bool
		fresh, stale time.Duration
	}{{true, docs.TTL * 4 / 5, docs.TTL + 1}, {false, time.Second, time.Second + 1}} {
		copies, period, began := newLocal(docs), &link.Period{Up: c.up}, uptime()
		copies.fill(&doc{"a", 1}, period, began)
		early, _ := copies.fresh(Want{ID: "a"}, period, began+c.fresh)
		if late, _ := copies.fresh(Want{ID: "a"}, period, began+c.stale); early == nil || late != nil {
			t.Errorf("%+v does not hold", c)
		}
	}
}

func TestACopyNeverGoesBack(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		copies, period, now := newLocal(docs), &link.Period{Up: true}, uptime()
		newest := int64(1)
		copies.fill(&doc{"a", newest}, period, now)
		for _, version := range rapid.SliceOf(rapid.Int64Range(1, 9)).Draw(t, "versions") {
			if rapid.Bool().Draw(t, "by news") {
				copies.replace(&doc{"a", version}, period)
			} else {
				copies.fill(&doc{"a", version}, period, now)
			}
			newest = max(newest, version)
			if got, _ := copies.fresh(Want{ID: "a"}, period, now); got == nil || got.Version != newest {
				t.Fatalf("got %+v, want version %d", got, newest)
			}
		}
	})
}

func FuzzDecode(f *testing.F) {
	for _, value := range []string{
		`1 {"ID":"a","Version":1}`, `2 {"ID":"a","Version":1}`, `1 {"ID":"b","Version":1}`, `0 {"ID":"a"}`, `01 {"ID":"a","Version":1}`, "1 null", "1 {", "",
	} {
		f.Add(value)
	}
	f.Fuzz(func(t *testing.T, value string) {
		d := docs.decode("a", value)
		if d == nil {
			return
		}
		// The script compares the first word, so it has to be the document's own version.
		again := string(docs.encode(d))
		firstWord := func(text string) string { word, _, _ := strings.Cut(text, " "); return word }
		if d.ID != "a" || d.Version <= 0 || firstWord(again) != firstWord(value) || !reflect.DeepEqual(docs.decode("a", again), d) {
			t.Errorf("%q was read as %+v", value, d)
		}
	})
}
