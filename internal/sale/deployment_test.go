package sale

import (
	"regexp"
	"testing"
)

// A change here would turn a retry across an upgrade into a second order.
func TestOrderIDIsTheSameInEveryRelease(t *testing.T) {
	if got, want := (Deployment{ID: "shop"}).OrderID("ann", "shoe", "key"), "tq6c4dxwgtyr6bwft2chxqtv"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestOrderIDTellsItsPartsApart(t *testing.T) {
	seen := map[string][4]string{}
	texts := []string{"", "a", "A", "aa", "a ", "\x01a"}
	for n := range 6 * 6 * 6 * 6 {
		parts := [4]string{texts[n%6], texts[n/6%6], texts[n/36%6], texts[n/216]}
		id := Deployment{ID: parts[0]}.OrderID(parts[1], parts[2], parts[3])
		if other, taken := seen[id]; taken {
			t.Fatalf("%q and %q share an id", parts, other)
		}
		seen[id] = parts
	}
}

func FuzzValidOrderID(f *testing.F) {
	id := Deployment{ID: "shop"}.OrderID("ann", "shoe", "key")
	for _, seed := range []string{id, "", id[1:], id + "0", id[:9] + "U" + id[10:], "\xff" + id[1:]} {
		f.Add(seed)
	}
	possible := regexp.MustCompile(`^[0-9a-hjkmnp-tv-z]{24}$`)
	f.Fuzz(func(t *testing.T, id string) {
		if ValidOrderID(id) != possible.MatchString(id) || !ValidOrderID(Deployment{}.OrderID(id, id, id)) {
			t.Errorf("%q is misjudged", id)
		}
	})
}
