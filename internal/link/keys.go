package link

import (
	"fmt"
	"strconv"

	"flashsale/internal/sale"
)

// cacheFormat changes with the JSON form of any cached value, so that two releases can run side by side.
const cacheFormat = "1"

// Keys names everything that a deployment keeps in Redis. The keys of one
// partition share a hash tag, so a script may use them together on Redis Cluster.
type Keys struct {
	sale.Deployment
	prefixes []string
}

// NewKeys makes the names for a deployment.
func NewKeys(d sale.Deployment) Keys {
	k := Keys{d, make([]string, d.Partitions)}
	for p := range k.prefixes {
		k.prefixes[p] = fmt.Sprintf("flashsale:{%s:%d}:", d.ID, p)
	}
	return k
}

// Gate is the hash that filters a SKU's orders.
func (k Keys) Gate(partition int, skuID string) string {
	return k.prefixes[partition] + "gate:" + skuID
}

// Holdings is the hash of the units that buyers hold across a campaign's gates.
func (k Keys) Holdings(campaignID string, epoch int64) string {
	return k.ofCampaign("holdings:"+strconv.FormatInt(epoch, 36)+":", campaignID)
}

// Room is the hash of a waiting room's clock. A room has no epoch: SQL holds nothing to rebuild it from.
func (k Keys) Room(campaignID string) string { return k.ofCampaign("room:", campaignID) }

// Waiting is the sorted set of the buyers in a room.
func (k Keys) Waiting(campaignID string) string { return k.ofCampaign("waiting:", campaignID) }

// Admitted is the sorted set of the buyers that a room has let in.
func (k Keys) Admitted(campaignID string) string { return k.ofCampaign("admitted:", campaignID) }

func (k Keys) ofCampaign(kind, id string) string { return k.prefixes[k.Partition(id)] + kind + id }

// Views is the hash of the views that have been counted since the last flush.
func (k Keys) Views(partition int) string { return k.prefixes[partition] + "views" }

// ViewBatch is the hash of the views that are on their way to SQL.
func (k Keys) ViewBatch(partition int) string { return k.prefixes[partition] + "view-batch" }

// Queue is the hash of accepted orders, by id, that are not known to be committed.
func (k Keys) Queue(partition int) string { return k.prefixes[partition] + "queue" }

// Unchecked is the sorted set of SKUs whose gates the reconciler has to look at.
func (k Keys) Unchecked(partition int) string { return k.prefixes[partition] + "unchecked" }

// Probe is written to learn whether a partition's server takes writes.
func (k Keys) Probe(partition int) string { return k.prefixes[partition] + "probe" }

// Cached is the copy of one document of some kind.
func (k Keys) Cached(kind string, epoch int64, id string) string {
	return k.prefixes[k.Partition(id)] + kind + cacheFormat + ":" + strconv.FormatInt(epoch, 36) + ":" + id
}

// Beat is the copy of the beat that SQL keeps.
func (k Keys) Beat() string { return k.prefixes[0] + "beat" }

// Channel is where the nodes publish their commits.
func (k Keys) Channel() string { return k.prefixes[0] + "changes" + cacheFormat }
