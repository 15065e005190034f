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
func (k Keys) Gate(skuID string) string { return k.prefixes[k.Partition(skuID)] + "gate:" + skuID }

// Queue is the stream of accepted orders that are not known to be committed.
func (k Keys) Queue(partition int) string { return k.prefixes[partition] + "queue" }

// Pending is the hash from an order's id to its entry in the queue.
func (k Keys) Pending(partition int) string { return k.prefixes[partition] + "pending" }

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
