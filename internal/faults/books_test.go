package faults_test

import (
	"database/sql"
	"time"
)

// row is an order in SQL.
type row struct {
	state
	restocked bool
	// expires is the start of 1970 if the order has no hold.
	expires, updated time.Time
}

func (r row) holdsAllowance() bool { return r.status == confirmed || r.status == paid }
func (r row) holdsStock() bool     { return r.holdsAllowance() || (r.status == refunded && !r.restocked) }

// skuRow is a SKU in SQL, with its campaign's limit. A limit of zero is none.
type skuRow struct {
	total, taken, limit, campaignLimit int
	campaign                           string
}

// limits gives the groups that a SKU is in, and the limit of each.
func (b books) limits(id string) map[group]int {
	sku := b.skus[id]
	limits := map[group]int{{sku: id}: sku.limit}
	if sku.campaign != "" {
		limits[group{campaign: sku.campaign}] = sku.campaignLimit
	}
	return limits
}

type payment struct{ orderID, reference string }

// books is what SQL holds at one instant.
type books struct {
	at       time.Time
	skus     map[string]skuRow
	orders   map[identity][]row
	rejected map[payment]bool
	// queued is the webhooks that wait to be sent.
	queued map[notice]bool
}

// unitsTaken counts from the orders, and so does not rely on the product's own counter.
func (b books) unitsTaken() map[string]int {
	units := map[string]int{}
	for id, rows := range b.orders {
		for _, r := range rows {
			if r.holdsStock() {
				units[id.sku] += r.quantity
			}
		}
	}
	return units
}

func (s *sale) readBooks() books {
	b := books{skus: map[string]skuRow{}, orders: map[identity][]row{}, rejected: map[payment]bool{}, queued: map[notice]bool{}}
	tx := must(s.shop.DB.BeginTx(s.t.Context(), &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true}))(s.t)
	defer tx.Rollback()
	each := func(query string, keep func(), into ...any) {
		rows, err := tx.QueryContext(s.t.Context(), query)
		must(query, err)(s.t)
		defer rows.Close()
		for rows.Next() {
			must(query, rows.Scan(into...))(s.t)
			keep()
		}
		must(query, rows.Err())(s.t)
	}

	var id identity
	var sku skuRow
	each(`SELECT s.id, total, taken, COALESCE(s.per_buyer_limit, 0), COALESCE(c.id, ''), COALESCE(c.per_buyer_limit, 0)
			FROM skus s LEFT JOIN campaigns c ON c.id = s.campaign_id`,
		func() { b.skus[id.sku] = sku }, &id.sku, &sku.total, &sku.taken, &sku.limit, &sku.campaign, &sku.campaignLimit)
	b.at = time.Now()

	var r row
	var expires, updated int64
	each(`SELECT buyer_id, sku_id, idempotency_key, id, status, COALESCE(payment_reference, ''), quantity, version,
			COALESCE(unit_price_minor, 0) * quantity, restocked, COALESCE(expires_us, 0), updated_us FROM orders`,
		func() {
			r.expires, r.updated = time.UnixMicro(expires), time.UnixMicro(updated)
			b.orders[id] = append(b.orders[id], r)
		}, &id.buyer, &id.sku, &id.key, &r.id, &r.status, &r.reference, &r.quantity, &r.version, &r.cents, &r.restocked, &expires, &updated)

	var p payment
	each("SELECT order_id, reference FROM rejected_payments", func() { b.rejected[p] = true }, &p.orderID, &p.reference)

	var body []byte
	each("SELECT body FROM webhooks", func() { b.queued[must(parseNotice(body))(s.t)] = true }, &body)
	return b
}
