package catalog

import (
	"hash/maphash"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"flashsale/internal/cache"
	"flashsale/internal/sale"
)

// visitedAtOnce bounds how long a search holds the lock, which every commit needs.
const visitedAtOnce = 4096

// index has an entry for every SKU. It answers lists, filters and whether an id exists without asking a store.
type index struct {
	mu     sync.RWMutex
	byID   map[string]*entry
	sorted []*entry
	slabs  slabs
	// campaigns are few, and are kept whole.
	campaigns map[string]*group
}

// group is a campaign and its SKUs, in order of id. The campaign is nil if the news of a SKU has outrun its own.
type group struct {
	id       string
	campaign *sale.Campaign
	epoch    int64
	members  []*entry
}

type entry struct {
	id, foldedName string
	// nameHash saves folding the name again at every order.
	nameHash uint64
	sale.Schedule
	instants sale.Instants
	group    *group
	soldOut  bool
	number   uint32
	version  int64
	// floor is the lowest version that a cache may take in.
	floor  atomic.Int64
	epoch  int64
	cached cache.Slot[sale.Sku]
}

// update is a SKU's state, and whether cached copies of earlier versions are outdated by it.
type update struct {
	sale.Listing
	outdates bool
}

func newIndex() *index { return &index{byID: map[string]*entry{}, campaigns: map[string]*group{}} }

var folder = cases.Fold()

func fold(text string) string { return folder.String(norm.NFKC.String(text)) }

// floor is 0 for a SKU that is not in the index.
func (x *index) floor(id string) int64 {
	x.mu.RLock()
	defer x.mu.RUnlock()
	if e := x.byID[id]; e != nil {
		return e.floor.Load()
	}
	return 0
}

func (x *index) slot(id string) *cache.Slot[sale.Sku] {
	x.mu.RLock()
	defer x.mu.RUnlock()
	if e := x.byID[id]; e != nil {
		return &e.cached
	}
	return nil
}

// apply takes in the updates that are newer than their entries, and reports whether there were any.
func (x *index) apply(updates []update, epoch int64) (changed bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	var added []*entry
	joined := map[*group][]*entry{}
	for _, u := range updates {
		e := x.byID[u.ID]
		if e == nil {
			e = x.slabs.newEntry()
			e.id, e.foldedName, e.nameHash = x.slabs.text(u.ID), x.slabs.text(fold(u.Name)), maphash.String(seed, u.Name)
			x.byID[e.id], added = e, append(added, e)
		}
		// A restored database counts versions again, in a new epoch.
		if e.epoch < epoch {
			e.version, e.epoch = 0, epoch
			e.floor.Store(1)
		}
		if u.outdates {
			e.floor.Store(max(e.floor.Load(), u.Version))
		}
		if u.Version > e.version {
			if hash := maphash.String(seed, u.Name); hash != e.nameHash {
				e.nameHash, e.foldedName = hash, fold(u.Name)
			}
			e.Schedule, e.soldOut, e.version, changed = u.PackedIn(&e.instants), u.SoldOut, u.Version, true
			if g := x.group(u.CampaignID); g != e.group {
				if _, noted := joined[e.group]; !noted {
					joined[e.group] = nil
				}
				e.group, joined[g] = g, append(joined[g], e)
			}
		}
	}
	x.sorted = merged(x.sorted, added)
	for g, entries := range joined {
		if g != nil {
			g.members = slices.Compact(slices.DeleteFunc(merged(g.members, entries), func(e *entry) bool { return e.group != g }))
		}
	}
	return changed
}

// group gives a campaign's group, which it makes if need be; nil for no campaign. The caller holds the write lock.
func (x *index) group(campaignID string) *group {
	if campaignID != "" && x.campaigns[campaignID] == nil {
		x.campaigns[campaignID] = &group{id: campaignID}
	}
	return x.campaigns[campaignID]
}

// applyCampaigns takes in the campaigns that are newer than the index's, and reports whether there were any.
func (x *index) applyCampaigns(campaigns []*sale.Campaign, epoch int64) (changed bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, campaign := range campaigns {
		if g := x.group(campaign.ID); g.campaign == nil || g.epoch < epoch || g.campaign.Version < campaign.Version {
			g.campaign, g.epoch, changed = campaign, epoch, true
		}
	}
	return changed
}

func (x *index) campaign(id string) *sale.Campaign {
	x.mu.RLock()
	defer x.mu.RUnlock()
	if g := x.campaigns[id]; g != nil {
		return g.campaign
	}
	return nil
}

func (e *entry) status(now sale.Instant) sale.SkuStatus {
	if e.group != nil {
		return e.In(e.group.campaign).StatusAt(now, e.soldOut)
	}
	return e.StatusAt(now, e.soldOut)
}

// merged inserts from the back, so a batch costs one pass however its ids fall.
func merged(sorted, added []*entry) []*entry {
	slices.SortFunc(added, func(a, b *entry) int { return strings.Compare(a.id, b.id) })
	end := len(sorted)
	sorted = append(sorted, added...)
	for i, e := range slices.Backward(added) {
		at := firstAfter(sorted[:end], e.id)
		copy(sorted[at+i+1:], sorted[at:end])
		sorted[at+i], end = e, at
	}
	return sorted
}

func firstAfter(sorted []*entry, id string) int {
	at, found := slices.BinarySearchFunc(sorted, id, func(e *entry, id string) int { return strings.Compare(e.id, id) })
	if found {
		return at + 1
	}
	return at
}

// forgetBefore removes the SKUs and campaigns that nothing has mentioned in this epoch, and gives their slots.
func (x *index) forgetBefore(epoch int64) (vacated []*cache.Slot[sale.Sku]) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.sorted = slices.DeleteFunc(x.sorted, func(e *entry) bool {
		if e.epoch < epoch {
			delete(x.byID, e.id)
			vacated = append(vacated, &e.cached)
		}
		return e.epoch < epoch
	})
	for _, g := range x.campaigns {
		g.members = slices.DeleteFunc(g.members, func(e *entry) bool { return e.epoch < epoch })
		if g.epoch < epoch {
			g.campaign = nil
		}
	}
	return vacated
}

// after visits the entries that follow an id, in order, until visit returns false. An empty campaignID means the whole catalog.
func (x *index) after(campaignID, id string, visit func(*entry) bool) {
	for more := true; more; {
		id, more = x.step(campaignID, id, visit)
	}
}

func (x *index) step(campaignID, id string, visit func(*entry) bool) (last string, more bool) {
	x.mu.RLock()
	defer x.mu.RUnlock()
	entries := x.sorted
	if g := x.campaigns[campaignID]; g != nil {
		entries = g.members
	} else if campaignID != "" {
		return "", false
	}
	entries = entries[firstAfter(entries, id):]
	for _, e := range entries[:min(len(entries), visitedAtOnce)] {
		if !visit(e) {
			return "", false
		}
	}
	if len(entries) <= visitedAtOnce {
		return "", false
	}
	return entries[visitedAtOnce-1].id, true
}

// bytes estimates the index's size.
func (x *index) bytes() uint64 {
	const perEntry = 180
	var size int
	x.after("", "", func(e *entry) bool {
		size += perEntry + len(e.id) + len(e.foldedName)
		return true
	})
	return uint64(size)
}

// among visits the entries of those of the ids that have one, until visit returns false.
func (x *index) among(ids []string, visit func(*entry) bool) {
	x.mu.RLock()
	defer x.mu.RUnlock()
	// Looking them all up first lets the processor wait for several entries' memory at once.
	entries := make([]*entry, 0, 100)
	for _, id := range ids {
		if e := x.byID[id]; e != nil {
			entries = append(entries, e)
		}
	}
	for _, e := range entries {
		if !visit(e) {
			return
		}
	}
}
