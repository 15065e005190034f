package sale

import (
	"regexp"
	"testing"

	"pgregory.net/rapid"

	"flashsale/internal/testenv/property"
)

// A change here would turn a retry across an upgrade into a second order.
func TestOrderIDIsTheSameInEveryRelease(t *testing.T) {
	if got, want := (Deployment{"shop", 16}).OrderID("ann", "shoe", "key"), "9tq6c4dxwgtyr6bwft2chxqt"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestOrderIDTellsItsPartsApart(t *testing.T) {
	seen := map[string][4]string{}
	texts := []string{"", "a", "A", "aa", "a ", "\x01a"}
	for n := range 6 * 6 * 6 * 6 {
		parts := [4]string{texts[n%6], texts[n/6%6], texts[n/36%6], texts[n/216]}
		id := Deployment{parts[0], 1}.OrderID(parts[1], parts[2], parts[3])
		if other, taken := seen[id]; taken {
			t.Fatalf("%q and %q share an id", parts, other)
		}
		seen[id] = parts
	}
}

func TestOrderIDNamesItsPartition(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		d, sku := Deployment{"shop", rapid.IntRange(1, 32).Draw(t, "partitions")}, rapid.String().Draw(t, "sku")
		id := d.OrderID(rapid.String().Draw(t, "buyer"), sku, rapid.String().Draw(t, "key"))
		if partition, ok := d.OrderPartition(id); !ok || partition != d.Partition(sku) {
			t.Fatalf("%s is in partition %d, %v; its SKU is in %d", id, partition, ok, d.Partition(sku))
		}
	})
}

func FuzzOrderPartition(f *testing.F) {
	d := Deployment{"shop", 16}
	id := d.OrderID("ann", "shoe", "key")
	for _, seed := range []string{id, "", id[1:], id + "0", "g" + id[1:], id[:9] + "U" + id[10:], "\xff" + id[1:]} {
		f.Add(seed)
	}
	possible := regexp.MustCompile(`^[0-9a-f][0-9a-hjkmnp-tv-z]{23}$`)
	f.Fuzz(func(t *testing.T, id string) {
		if partition, ok := d.OrderPartition(id); ok != possible.MatchString(id) || (ok && (partition < 0 || partition >= d.Partitions)) {
			t.Errorf("%q: partition %d, %v", id, partition, ok)
		}
	})
}
