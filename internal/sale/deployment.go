package sale

import (
	"cmp"
	"crypto/sha256"
	"encoding/base32"
	"encoding/binary"
	"hash/crc32"
	"strings"
)

const (
	alphabet = "0123456789abcdefghjkmnpqrstvwxyz"
	// orderIDLength holds 120 bits of hash.
	orderIDLength = 24
)

var idEncoding = base32.NewEncoding(alphabet).WithPadding(base32.NoPadding)

// Deployment is what every node of one shop has in common. It is fixed when the database is created.
type Deployment struct {
	// ID is in every Redis key and channel, so that two shops can share a Redis.
	ID string
	// Partitions is how many ways the Redis keys are spread. Off a cluster, a link sets its own copy to 1.
	Partitions int
	// Secret keys the waiting rooms' lotteries.
	Secret string
}

// Partition says which partition holds the keys of a SKU or a campaign.
func (d Deployment) Partition(id string) int {
	return int(crc32.ChecksumIEEE([]byte(id)) % uint32(d.Partitions))
}

// GatePartition says which partition holds a SKU's gate and queue: its campaign's, so that one script can check the campaign's rules too.
func (d Deployment) GatePartition(skuID, campaignID string) int {
	return d.Partition(cmp.Or(campaignID, skuID))
}

// OrderID derives an order's id from what makes it the same order, so that a retry has the same id on every node.
func (d Deployment) OrderID(buyerID, skuID, key string) string {
	input := make([]byte, 0, 256)
	for _, part := range [...]string{d.ID, buyerID, skuID, key} {
		input = append(binary.AppendUvarint(input, uint64(len(part))), part...)
	}
	sum := sha256.Sum256(input)
	return idEncoding.EncodeToString(sum[:15])
}

// ValidOrderID reports whether an order could have this id.
func ValidOrderID(id string) bool {
	return len(id) == orderIDLength && strings.Trim(id, alphabet) == ""
}

// NewOrder makes a pending order.
func (d Deployment) NewOrder(buyerID, skuID, key string, quantity int, acceptedAt Instant) *Order {
	return &Order{
		ID: d.OrderID(buyerID, skuID, key), BuyerID: buyerID, SkuID: skuID, Key: key,
		Quantity: quantity, Status: Pending, CreatedAt: acceptedAt, UpdatedAt: acceptedAt,
	}
}
