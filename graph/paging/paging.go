// Package paging turns pages of SKUs, campaigns and orders into cursor connections.
package paging

import (
	"encoding/base64"
	"errors"
	"strconv"
	"strings"

	"flashsale/internal/sale"
)

// MaxPage is the most items in one page.
const MaxPage = 100

// Connection is a page. Its edges and cursors are worked out only if the query asks for them.
type Connection[T any] struct {
	Nodes                []*T
	hasPrevious, hasNext bool
	cursor               func(*T) string
}

// Edge is an item with its cursor.
type Edge[T any] struct {
	Node   *T
	cursor func(*T) string
}

// Cursor names the item's place in its list.
func (e *Edge[T]) Cursor() string { return e.cursor(e.Node) }

// PageInfo says where a page lies in its list.
type PageInfo struct {
	HasNextPage, HasPreviousPage bool
	StartCursor, EndCursor       *string
}

// The schema's names for them.
type (
	SkuConnection   = Connection[sale.Sku]
	SkuEdge         = Edge[sale.Sku]
	OrderConnection = Connection[sale.Order]
	OrderEdge       = Edge[sale.Order]
)

// Edges pairs each item with its cursor.
func (c *Connection[T]) Edges() []*Edge[T] {
	edges, block := make([]*Edge[T], len(c.Nodes)), make([]Edge[T], len(c.Nodes))
	for i, node := range c.Nodes {
		block[i] = Edge[T]{node, c.cursor}
		edges[i] = &block[i]
	}
	return edges
}

// PageInfo describes the page.
func (c *Connection[T]) PageInfo() *PageInfo {
	info := &PageInfo{HasNextPage: c.hasNext, HasPreviousPage: c.hasPrevious}
	if n := len(c.Nodes); n > 0 {
		info.StartCursor, info.EndCursor = new(c.cursor(c.Nodes[0])), new(c.cursor(c.Nodes[n-1]))
	}
	return info
}

// Skus is a page of SKUs.
func Skus(skus []*sale.Sku, hasPrevious, hasNext bool) *SkuConnection {
	return &SkuConnection{skus, hasPrevious, hasNext, func(sku *sale.Sku) string { return encode("sku:" + sku.ID) }}
}

// Orders is a page of orders.
func Orders(orders []*sale.Order, hasPrevious, hasNext bool) *OrderConnection {
	return &OrderConnection{orders, hasPrevious, hasNext, func(order *sale.Order) string {
		return encode("order:" + strconv.FormatInt(int64(order.CreatedAt), 10) + ":" + order.ID)
	}}
}

var errCursor = errors.New("after is not a cursor from this list")

// ParseSkuCursor gives the id of the SKU that a cursor stands on; empty if there is no cursor.
func ParseSkuCursor(cursor *string) (string, error) { return parseID(cursor, "sku:") }

// parseID is for SKUs and campaigns, whose ids have the same form.
func parseID(cursor *string, prefix string) (string, error) {
	if cursor == nil {
		return "", nil
	}
	if id, ok := decode(*cursor, prefix); ok && sale.ValidSkuID(id) {
		return id, nil
	}
	return "", errCursor
}

// ParseOrderCursor gives the position that a cursor stands on; nil if there is no cursor.
func ParseOrderCursor(cursor *string) (*sale.OrderPosition, error) {
	if cursor == nil {
		return nil, nil
	}
	text, ok := decode(*cursor, "order:")
	digits, id, _ := strings.Cut(text, ":")
	createdAt, err := strconv.ParseInt(digits, 10, 64)
	if !ok || err != nil || id == "" {
		return nil, errCursor
	}
	return &sale.OrderPosition{CreatedAt: sale.Instant(createdAt), ID: id}, nil
}

func encode(text string) string { return base64.RawURLEncoding.EncodeToString([]byte(text)) }

func decode(cursor, prefix string) (string, bool) {
	text, err := base64.RawURLEncoding.DecodeString(cursor)
	rest, ok := strings.CutPrefix(string(text), prefix)
	return rest, ok && err == nil
}
