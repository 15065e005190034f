package catalog

import (
	"slices"
	"strings"
	"sync"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"flashsale/internal/sale"
)

// index has an entry for every SKU. It answers lists, filters and whether an id exists without asking a store.
type index struct {
	mu     sync.RWMutex
	byID   map[string]*entry
	sorted []*entry
}

type entry struct {
	id, name, foldedName string
	sale.Schedule
	soldOut bool
	version int64
	// floor is the lowest version that a cache may take in.
	floor int64
	epoch int64
}

// update is a SKU's state, and whether cached copies of earlier versions are outdated by it.
type update struct {
	sale.Listing
	outdates bool
}

func newIndex() *index { return &index{byID: map[string]*entry{}} }

var folder = cases.Fold()

func fold(text string) string { return folder.String(norm.NFKC.String(text)) }

// floor is 0 for a SKU that is not in the index.
func (x *index) floor(id string) int64 {
	x.mu.RLock()
	defer x.mu.RUnlock()
	if e := x.byID[id]; e != nil {
		return e.floor
	}
	return 0
}

// apply takes in the updates that are newer than their entries, and reports whether there were any.
func (x *index) apply(updates []update, epoch int64) (changed bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	var added []*entry
	for _, u := range updates {
		e := x.byID[u.ID]
		if e == nil {
			e = &entry{id: u.ID}
			x.byID[u.ID], added = e, append(added, e)
		}
		// A restored database counts versions again, in a new epoch.
		if e.epoch < epoch {
			e.version, e.floor, e.epoch = 0, 1, epoch
		}
		if u.outdates {
			e.floor = max(e.floor, u.Version)
		}
		if u.Version > e.version {
			if e.name != u.Name {
				e.name, e.foldedName = u.Name, fold(u.Name)
			}
			e.Schedule, e.soldOut, e.version, changed = u.Schedule, u.SoldOut, u.Version, true
		}
	}
	x.insert(added)
	return changed
}

// insert merges from the back, so a batch costs one pass however its ids fall.
func (x *index) insert(added []*entry) {
	slices.SortFunc(added, func(a, b *entry) int { return strings.Compare(a.id, b.id) })
	end := len(x.sorted)
	x.sorted = append(x.sorted, added...)
	for i, e := range slices.Backward(added) {
		at := firstAfter(x.sorted[:end], e.id)
		copy(x.sorted[at+i+1:], x.sorted[at:end])
		x.sorted[at+i], end = e, at
	}
}

func firstAfter(sorted []*entry, id string) int {
	at, found := slices.BinarySearchFunc(sorted, id, func(e *entry, id string) int { return strings.Compare(e.id, id) })
	if found {
		return at + 1
	}
	return at
}

// forgetBefore removes the SKUs that nothing has mentioned in this epoch.
func (x *index) forgetBefore(epoch int64) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.sorted = slices.DeleteFunc(x.sorted, func(e *entry) bool {
		if e.epoch < epoch {
			delete(x.byID, e.id)
		}
		return e.epoch < epoch
	})
}

// after visits the entries that follow an id, in order, until visit returns false.
func (x *index) after(id string, visit func(*entry) bool) {
	x.mu.RLock()
	defer x.mu.RUnlock()
	for _, e := range x.sorted[firstAfter(x.sorted, id):] {
		if !visit(e) {
			return
		}
	}
}

// among visits the entries of those of the ids that have one, until visit returns false.
func (x *index) among(ids []string, visit func(*entry) bool) {
	x.mu.RLock()
	defer x.mu.RUnlock()
	for _, id := range ids {
		if e := x.byID[id]; e != nil && !visit(e) {
			return
		}
	}
}
