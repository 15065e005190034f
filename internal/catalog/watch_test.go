package catalog

import (
	"errors"
	"strconv"
	"testing"
	"time"

	"pgregory.net/rapid"

	"flashsale/internal/sale"
	"flashsale/internal/testenv/property"
)

func appearanceAt(id string, version int64) appearance {
	return appearance{sku: &sale.Sku{ID: id, Version: version}}
}

func TestWatchersNeverGoBackAndEndAtTheLatest(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		ids, versions := []string{"a", "b", "c"}, map[string]int64{"a": 1, "b": 1, "c": 1}
		var f feeds
		heard := map[*watcher]map[string]int64{}
		var watchers []*watcher
		// A look may have been under way for a while, so it gives any version up to the latest.
		look := func(lag int64) (found []appearance) {
			for _, id := range ids {
				found = append(found, appearanceAt(id, max(versions[id]-rapid.Int64Range(0, lag).Draw(t, "lag"), 1)))
			}
			return found
		}
		tick := func(lag int64) {
			f.show(ids, look(lag))
			for _, w := range watchers {
				w.sentAt = time.Time{}
			}
			f.deliver()
		}
		read := func(w *watcher) {
			sku := <-w.events
			if sku.Version <= heard[w][sku.ID] {
				t.Fatalf("%s went from version %d to %d", sku.ID, heard[w][sku.ID], sku.Version)
			}
			heard[w][sku.ID] = sku.Version
		}
		join := func(*rapid.T) {
			w, err := f.join(ids, look(2))
			if err != nil {
				t.Fatal(err)
			}
			watchers, heard[w] = append(watchers, w), map[string]int64{}
		}
		join(t)
		t.Repeat(map[string]func(*rapid.T){
			"join":   join,
			"change": func(t *rapid.T) { versions[rapid.SampledFrom(ids).Draw(t, "id")]++ },
			"tick":   func(*rapid.T) { tick(2) },
			"read": func(t *rapid.T) {
				if w := watchers[rapid.IntRange(0, len(watchers)-1).Draw(t, "watcher")]; len(w.events) > 0 {
					read(w)
				}
			},
		})
		for range 2 {
			for _, w := range watchers {
				for len(w.events) > 0 {
					read(w)
				}
			}
			tick(0)
		}
		for _, w := range watchers {
			for _, id := range ids {
				if heard[w][id] != versions[id] {
					t.Fatalf("a watcher has %s at version %d of %d", id, heard[w][id], versions[id])
				}
			}
			f.leave(w)
		}
		if len(f.byID)+len(f.behind) > 0 {
			t.Fatalf("%d feeds and %d watchers are left", len(f.byID), len(f.behind))
		}
	})
}

func TestARestoredDatabaseIsNews(t *testing.T) {
	before, restored := appearanceAt("a", 7), appearanceAt("a", 3)
	restored.epoch = 1
	if !restored.follows(before) || before.follows(restored) {
		t.Error("the version outweighs the epoch")
	}
}

func TestMadeUpIDsAreBounded(t *testing.T) {
	var f feeds
	ids := make([]string, maxAwaited)
	for i := range ids {
		ids[i] = strconv.Itoa(i)
	}
	greedy, _ := f.join(ids, make([]appearance, len(ids)))
	if _, err := f.join([]string{"unknown"}, []appearance{{}}); !errors.Is(err, errTooManyAwaited) {
		t.Errorf("one more unknown id: %v", err)
	}
	if _, err := f.join([]string{"shoe"}, []appearance{appearanceAt("shoe", 1)}); err != nil {
		t.Errorf("a SKU that exists: %v", err)
	}
	f.leave(greedy)
	if _, err := f.join([]string{"unknown"}, []appearance{{}}); err != nil {
		t.Errorf("after the others have left: %v", err)
	}
}
