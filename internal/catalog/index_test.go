package catalog

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"flashsale/internal/sale"
	"flashsale/internal/testenv/property"
)

func news(id string, version int64, outdates bool) update {
	return update{sale.Listing{ID: id, Name: fmt.Sprint("Version ", version), Version: version}, outdates}
}

func namesAfter(x *index, id string) (names []string) {
	x.after("", id, func(e *entry) bool {
		names = append(names, e.id+": "+e.foldedName)
		return true
	})
	return names
}

func TestIndexKeepsTheNewestWhateverTheOrderOfTheNews(t *testing.T) {
	ids := rapid.StringMatching(`[abBé]{1,2}`)
	updates := rapid.SliceOf(rapid.Custom(func(t *rapid.T) update {
		return news(ids.Draw(t, "id"), rapid.Int64Range(1, 5).Draw(t, "version"), rapid.Bool().Draw(t, "outdates"))
	}))
	property.Check(t, func(t *rapid.T) {
		x, versions, floors := newIndex(), map[string]int64{}, map[string]int64{}
		for _, batch := range rapid.SliceOf(updates).Draw(t, "batches") {
			before := maps.Clone(versions)
			for _, u := range batch {
				if versions[u.ID] = max(versions[u.ID], u.Version); u.outdates {
					floors[u.ID] = max(floors[u.ID], u.Version)
				}
			}
			if changed := x.apply(batch, 1); changed == maps.Equal(before, versions) {
				t.Fatalf("changed is %v, from %v to %v", changed, before, versions)
			}
		}

		after := ids.Draw(t, "after")
		var want []string
		for _, id := range slices.Sorted(maps.Keys(versions)) {
			if id > after {
				want = append(want, fmt.Sprint(id, ": version ", versions[id]))
			}
			if got := x.floor(id); got != max(floors[id], 1) {
				t.Fatalf("the floor of %s is %d, want %d", id, got, floors[id])
			}
		}
		if got := namesAfter(x, after); !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestNewEpochCountsVersionsAgainAndForgetsLostSkus(t *testing.T) {
	x := newIndex()
	x.apply([]update{news("kept", 9, true), news("lost", 1, true)}, 1)

	x.apply([]update{news("kept", 2, true)}, 2)
	x.forgetBefore(2)

	if got := namesAfter(x, ""); !slices.Equal(got, []string{"kept: version 2"}) || x.floor("kept") != 2 || x.floor("lost") != 0 {
		t.Errorf("got %q, with floors %d and %d", got, x.floor("kept"), x.floor("lost"))
	}
}

func TestSearchFoldsCaseAndForm(t *testing.T) {
	for a, b := range map[string]string{"Straße": "STRASSE", "ΟΔΟΣ": "οδος", "cafe\u0301": "CAF\u00c9", "ＡＢ１": "ab1"} {
		if fold(a) != fold(b) {
			t.Errorf("%q folds to %q, and %q to %q", a, fold(a), b, fold(b))
		}
	}
}
