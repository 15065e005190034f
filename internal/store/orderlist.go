package store

import (
	"cmp"
	"context"
	"math"
	"slices"

	sq "github.com/Masterminds/squirrel"

	"flashsale/internal/sale"
)

// The list of orders chooses its own indexes. The server cannot: which is best depends on how rare each
// value is just where the page begins, and a sale changes that faster than any statistics follow.

const (
	// orderLists has a guard apart from that of the orders table, so that slow lists cannot make a buyer's retry fail.
	orderLists = "order_lists"
	// firstStride is how many entries of each index are looked at before one is chosen. Each further stride is longer.
	firstStride, strideGrowth = 1000, 3
)

var newestFirst = []string{"created_us DESC", "id DESC"}

// route is a way to the orders that meet a part of the filter.
type route struct {
	from string
	// ranges are the parts of the index that hold them.
	ranges []sq.Sqlizer
	// sorted is set if each range is in the order of the list. If not, the route is of use only when it is short.
	sorted bool
}

// stretch is a part of the list: after a position, and down to an instant.
type stretch struct {
	after  sale.OrderPosition
	oldest sale.Instant
}

func (s stretch) ToSql() (string, []any, error) { //nolint:revive // The name is squirrel's.
	at := int64(s.after.CreatedAt)
	return "created_us BETWEEN ? AND ? AND (created_us < ? OR id < ?)", []any{int64(s.oldest), at, at, s.after.ID}, nil
}

// orderList is the search for one page.
type orderList struct {
	Reader
	filter sq.And
	limit  int
	found  []*sale.Order
}

// ListOrders gives up to limit orders, newest first, from just after a position or from the start.
func (r Reader) ListOrders(ctx context.Context, filter sale.OrderFilter, after *sale.OrderPosition, limit int) ([]*sale.Order, error) {
	if filter.Status != nil {
		filter.Status = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(filter.Status))), func(s sale.OrderStatus) bool { return s == sale.Pending })
		if len(filter.Status) == 0 {
			return nil, nil
		}
	}
	if filter.SkuID != nil && filter.CampaignID != nil {
		// A SKU's orders are all in its campaign, which the indexes could only find out one order at a time.
		query := sq.Select("1").From("skus").Where(sq.Eq{"id": *filter.SkuID, "campaign_id": *filter.CampaignID})
		if member, err := all(ctx, r, orderLists, query, scanValue[int]); len(member) == 0 {
			return nil, err
		}
	}
	list := &orderList{Reader: r, limit: limit}
	routes := list.plan(filter)
	rest := stretch{*cmp.Or(after, &sale.OrderPosition{CreatedAt: math.MaxInt64}), math.MinInt64}
	if since := filter.UpdatedSince; since != nil {
		// Every order placed since then has changed since then. Few of the older ones have, and an index finds those.
		if rest.after.CreatedAt >= *since {
			if err := list.search(ctx, routes, stretch{rest.after, *since}); err != nil {
				return nil, err
			}
			rest.after = sale.OrderPosition{CreatedAt: *since}
		}
		routes = append(routes, list.route("orders_updated", false, changedLate(rest.after.CreatedAt, *since)))
	}
	err := list.search(ctx, routes, rest)
	return list.found, err
}

// plan sets the list's filter, and gives its routes, the likeliest to be short first. At least one is sorted.
func (l *orderList) plan(filter sale.OrderFilter) (routes []route) {
	equals := func(column string, value *string, index string, sorted bool) {
		if value != nil {
			l.filter = append(l.filter, sq.Eq{column: *value})
			routes = append(routes, l.route(index, sorted, sq.Eq{column: *value}))
		}
	}
	equals("buyer_id", filter.BuyerID, "orders_once", false)
	equals("sku_id", filter.SkuID, "orders_sku", true)
	equals("campaign_id", filter.CampaignID, "orders_campaign", true)
	if filter.Status != nil {
		byStatus := l.route("orders_status", true)
		for _, status := range filter.Status {
			byStatus.ranges = append(byStatus.ranges, sq.Eq{"status": string(status)})
		}
		l.filter, routes = append(l.filter, sq.Or(byStatus.ranges)), append(routes, byStatus)
	}
	if filter.UpdatedSince != nil {
		l.filter = append(l.filter, sq.GtOrEq{"updated_us": int64(*filter.UpdatedSince)})
	}
	if !slices.ContainsFunc(routes, func(r route) bool { return r.sorted }) {
		routes = append(routes, route{l.dialect.byPrimaryKey("orders"), []sq.Sqlizer{sq.And{}}, true})
	}
	return routes
}

func (l *orderList) route(index string, sorted bool, ranges ...sq.Sqlizer) route {
	return route{l.dialect.indexed("orders", index), ranges, sorted}
}

// changedLate covers the orders that were placed by one instant and changed since a later one.
// An order whose age has n digits changed less than 10^n µs after it was placed, so most ranges are very short.
func changedLate(placedBy, since sale.Instant) sq.Sqlizer {
	const mostDigits = 16
	ranges := sq.Or{sq.Gt{"age_digits": mostDigits}}
	for digits, age := 1, sale.Instant(10); digits <= mostDigits; digits, age = digits+1, age*10 {
		if placedBy+age >= since {
			ranges = append(ranges, sq.Expr("(age_digits = ? AND updated_us BETWEEN ? AND ?)", digits, int64(since), int64(placedBy+age)))
		}
	}
	return ranges
}

// search fills the page from a stretch, in strides, each along the route that gets furthest with as many entries.
func (l *orderList) search(ctx context.Context, routes []route, rest stretch) error {
	for stride := firstStride; len(l.found) < l.limit; stride *= strideGrowth {
		best, reach, err := l.choose(ctx, routes, rest, stride)
		if err != nil {
			return err
		}
		if err := l.fetch(ctx, best, stretch{rest.after, reach}); err != nil || reach == rest.oldest {
			return err
		}
		rest.after = sale.OrderPosition{CreatedAt: reach}
	}
	return nil
}

func (l *orderList) choose(ctx context.Context, routes []route, rest stretch, stride int) (best route, furthest sale.Instant, err error) {
	if len(routes) == 1 {
		return routes[0], rest.oldest, nil
	}
	furthest = math.MaxInt64
	for _, candidate := range routes {
		reach, err := l.reach(ctx, candidate, rest, stride)
		if err != nil || reach == rest.oldest {
			return candidate, reach, err
		}
		if candidate.sorted && reach <= furthest {
			best, furthest = candidate, reach
		}
	}
	return best, furthest, nil
}

// reach is how far back so many entries of each range go, or the stretch's end if there are fewer. It reads only the index.
func (l *orderList) reach(ctx context.Context, along route, rest stretch, stride int) (sale.Instant, error) {
	reach := rest.oldest
	for _, part := range along.ranges {
		// A range that is not sorted has to be read whole, wherever the stretch lies.
		query := sq.Select("created_us").From(along.from).Where(part).Limit(1).Offset(uint64(stride))
		if along.sorted {
			query = query.Where(rest).OrderBy(newestFirst...)
		}
		at, err := all(ctx, l.Reader, orderLists, query, scanValue[int64])
		if err != nil {
			return 0, err
		}
		if len(at) > 0 && !along.sorted {
			return math.MaxInt64, nil
		} else if len(at) > 0 {
			reach = max(reach, sale.Instant(at[0]))
		}
	}
	return reach, nil
}

// fetch reads all the ranges in one statement, so an order that changes its status meanwhile is seen once.
func (l *orderList) fetch(ctx context.Context, along route, within stretch) error {
	wanted := uint64(l.limit - len(l.found))
	page := func(part sq.Sqlizer) sq.SelectBuilder {
		return sq.Select(orderColumns...).From(along.from).Where(part).Where(l.filter).Where(within).OrderBy(newestFirst...).Limit(wanted)
	}
	query := page(along.ranges[0])
	if len(along.ranges) > 1 {
		query = sq.Select("*").FromSelect(query, "part")
		for _, part := range along.ranges[1:] {
			query = query.SuffixExpr(sq.Select("*").Prefix("UNION ALL").FromSelect(page(part), "part"))
		}
		query = sq.Select("*").FromSelect(query, "parts").OrderBy(newestFirst...).Limit(wanted)
	}
	orders, err := all(ctx, l.Reader, orderLists, query, scanOrder)
	l.found = append(l.found, orders...)
	return err
}
