package sale

import (
	"crypto/sha256"
	"encoding/base32"
	"encoding/binary"
	"hash/crc32"
	"strings"
)

const (
	alphabet = "0123456789abcdefghjkmnpqrstvwxyz"
	// orderIDLength is one character for the partition and 115 bits of hash.
	orderIDLength = 24
)

var idEncoding = base32.NewEncoding(alphabet).WithPadding(base32.NoPadding)

// Deployment is what every node of one shop has in common. It is fixed when the database is created.
type Deployment struct {
	// ID is in every Redis key and channel, so that two shops can share a Redis.
	ID string
	// Partitions is how many ways the Redis keys are spread: 32 at most.
	Partitions int
}

// Partition says which partition holds a SKU's gate, queue and cached copy.
func (d Deployment) Partition(skuID string) int {
	return int(crc32.ChecksumIEEE([]byte(skuID)) % uint32(d.Partitions))
}

// OrderID derives an order's id from what makes it the same order, so that a retry has the same id on every node.
func (d Deployment) OrderID(buyerID, skuID, key string) string {
	input := make([]byte, 0, 256)
	for _, part := range [...]string{d.ID, buyerID, skuID, key} {
		input = append(binary.AppendUvarint(input, uint64(len(part))), part...)
	}
	sum := sha256.Sum256(input)
	var id [orderIDLength + 1]byte
	id[0] = alphabet[d.Partition(skuID)]
	idEncoding.Encode(id[1:], sum[:15])
	return string(id[:orderIDLength])
}

// OrderPartition reads the partition from an order's id, and reports whether any order could have that id.
func (d Deployment) OrderPartition(orderID string) (int, bool) {
	if len(orderID) != orderIDLength || strings.Trim(orderID, alphabet) != "" {
		return 0, false
	}
	partition := strings.IndexByte(alphabet, orderID[0])
	return partition, partition < d.Partitions
}

// NewOrder makes a pending order.
func (d Deployment) NewOrder(buyerID, skuID, key string, quantity int, acceptedAt Instant) *Order {
	return &Order{
		ID: d.OrderID(buyerID, skuID, key), BuyerID: buyerID, SkuID: skuID, Key: key,
		Quantity: quantity, Status: Pending, CreatedAt: acceptedAt, UpdatedAt: acceptedAt,
	}
}
