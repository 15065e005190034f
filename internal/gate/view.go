package gate

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"

	"flashsale/internal/link"
	"flashsale/internal/sale"
)

// ErrUnreadable means that Redis did not answer a Viewer.
var ErrUnreadable = errors.New("redis is unreachable")

var headFields = []string{"epoch", "open", "version", "total", "taken", "sum", "limit", "state", "starts", "ends", "heard", "used", "flight"}

// Field names an order's or a buyer's part of a gate.
type Field string

// OrderField is where a gate keeps an order.
func OrderField(id string) Field { return Field("o" + id) }

// BuyerField is where a gate keeps the units that count against a buyer's limit.
func BuyerField(id string) Field { return Field("b" + id) }

// Order gives the order's id, if the field is an order's.
func (f Field) Order() (string, bool) { return strings.CutPrefix(string(f), "o") }

// Buyer gives the buyer's id, if the field is a buyer's.
func (f Field) Buyer() (string, bool) { return strings.CutPrefix(string(f), "b") }

// OrderValue is what a gate keeps for a settled order.
func OrderValue(o *sale.Order) string { return fmt.Sprint(o.Version, o.Held(), o.Taken()) }

// View is part of an open gate at one instant.
type View struct {
	// Head is the fields that gate.lua lists, apart from those about refilling.
	Head map[string]string
	// Values is "" for a field that the gate lacks.
	Values map[Field]string
}

// Number is a field of the head as the scripts read it.
func (v View) Number(name string) int64 {
	n, _ := strconv.ParseInt(v.Head[name], 10, 64)
	return n
}

// Differences names the fields of the head that are not as they would be once the gate had heard all about a SKU.
func (v View) Differences(sku *sale.Sku) (differences []string) {
	for name, value := range map[string]any{
		"version": sku.Version, "total": sku.Total, "taken": sku.Taken, "sum": sku.OrderVersions, "heard": sku.OrderVersions,
		"limit": orEmpty(sku.PerBuyerLimit), "state": sku.State, "starts": orEmpty(sku.StartsAt), "ends": orEmpty(sku.EndsAt),
		"used": int64(sku.Taken) + v.Number("flight"),
	} {
		if want := fmt.Sprint(value); v.Head[name] != want {
			differences = append(differences, fmt.Sprintf("%s is %q, not %q", name, v.Head[name], want))
		}
	}
	slices.Sort(differences)
	return differences
}

// Viewer reads gates and queues with short commands that write nothing. It goes past
// the link's breaker, because bringing a link up may change the epoch.
type Viewer struct {
	gates Gates
	// campaigns is that of each located SKU which has one.
	campaigns map[string]string
}

// NewViewer makes a viewer.
func NewViewer(l *link.Link) *Viewer { return &Viewer{Gates{link: l}, map[string]string{}} }

// Locate tells the viewer where a SKU's gate is. It comes before any look at that gate.
func (v *Viewer) Locate(sku *sale.Sku) {
	if delete(v.campaigns, sku.ID); sku.CampaignID != "" {
		v.campaigns[sku.ID] = sku.CampaignID
	}
}

// Partition says where a SKU's gate and queue are.
func (v *Viewer) Partition(skuID string) int {
	return v.gates.link.GatePartition(skuID, v.campaigns[skuID])
}

func (v *Viewer) gate(skuID string) string { return v.gates.link.Gate(v.Partition(skuID), skuID) }

// read takes a key of the wrong type for a missing one, as the scripts do.
func (v *Viewer) read(calls ...*link.Call) (err error) {
	for range 3 {
		_ = v.gates.link.Try(calls...) // Each call keeps its own error.
		calls = slices.DeleteFunc(slices.Clone(calls), func(c *link.Call) bool { return c.Err == nil || redis.HasErrorPrefix(c.Err, "WRONGTYPE") })
		if len(calls) == 0 {
			return nil
		}
		err = calls[0].Err
	}
	return fmt.Errorf("%w: %w", ErrUnreadable, err)
}

// Gates gives some fields of each SKU's gate. It leaves out the gates that judge no order in this epoch.
func (v *Viewer) Gates(epoch int64, wanted map[string][]Field) (map[string]View, error) {
	views := map[string]View{}
	var calls []*link.Call
	for skuID, fields := range wanted {
		args := []any{v.gate(skuID)}
		for _, name := range headFields {
			args = append(args, name)
		}
		for _, field := range fields {
			args = append(args, string(field))
		}
		call := link.Command("hmget", args...)
		call.Then = func(reply any) {
			view := View{make(map[string]string, len(headFields)), make(map[Field]string, len(fields))}
			for i, name := range headFields {
				view.Head[name] = text(list(reply)[i])
			}
			for i, field := range fields {
				view.Values[field] = text(list(reply)[len(headFields)+i])
			}
			if view.Head["open"] == "1" && view.Number("epoch") >= epoch {
				views[skuID] = view
			}
		}
		calls = append(calls, call)
	}
	return views, v.read(calls...)
}

// Fields calls visit with each order's and buyer's field of the SKUs' gates, perhaps more than once.
func (v *Viewer) Fields(skuIDs []string, visit func(skuID string, field Field) error) error {
	const gatesAtOnce = 50
	for scanning := range slices.Chunk(skuIDs, gatesAtOnce) {
		cursors := map[string]string{}
		for _, skuID := range scanning {
			cursors[skuID] = "0"
		}
		for len(cursors) > 0 {
			if err := v.scan(cursors, visit); err != nil {
				return err
			}
		}
	}
	return nil
}

// scan takes one step through each gate, and removes the cursors that have come to the end.
func (v *Viewer) scan(cursors map[string]string, visit func(string, Field) error) error {
	var skuIDs []string
	var calls []*link.Call
	for skuID, cursor := range cursors {
		skuIDs, calls = append(skuIDs, skuID), append(calls, link.Command("hscan", v.gate(skuID), cursor, "count", scriptSize))
	}
	if err := v.read(calls...); err != nil {
		return err
	}
	for i, skuID := range skuIDs {
		reply := list(calls[i].Reply)
		if len(reply) == 0 {
			reply = []any{"0", nil}
		}
		if cursors[skuID] = text(reply[0]); cursors[skuID] == "0" {
			delete(cursors, skuID)
		}
		for pair := range slices.Chunk(list(reply[1]), 2) {
			if name := text(pair[0]); name != "open" && strings.IndexAny(name, "ob") == 0 {
				if err := visit(skuID, Field(name)); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// Queue gives a partition's entries, oldest first.
func (v *Viewer) Queue(partition int) (entries []Entry, err error) {
	for cursor, first := "0", true; first || cursor != "0"; first = false {
		if err := v.read(v.gates.scanQueue(partition, &cursor, func(entry Entry) { entries = append(entries, entry) })); err != nil {
			return nil, err
		}
	}
	sortByAge(entries)
	return slices.CompactFunc(entries, func(a, b Entry) bool { return a.ID == b.ID }), nil // A scan may give an entry twice.
}

// Listeners counts the nodes that are subscribed to a single Redis server.
func (v *Viewer) Listeners() (int64, error) {
	call := link.Command("pubsub", "numsub", v.gates.link.Channel())
	if err := v.read(call); err != nil {
		return 0, err
	}
	n, _ := list(call.Reply)[1].(int64)
	return n, nil
}
