package gate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"flashsale/internal/link"
	"flashsale/internal/metrics"
	"flashsale/internal/sale"
)

// queueCap is the most orders that may wait in one partition's queue.
const queueCap = 20_000

// Outcome is what a gate did with an order.
type Outcome uint8

const (
	// Unknown means that the call failed, and the script may or may not have accepted the order.
	Unknown Outcome = iota
	// NotAsked means that Redis is down, and nothing was sent.
	NotAsked
	// NoGate means that the SKU has no open gate.
	NoGate
	// Accepted means that the units are taken and the order is queued.
	Accepted
	// StillPending means that the same order was accepted before.
	StillPending
	// Settled means that the same order is in SQL.
	Settled
	// Refused comes with a reason.
	Refused
	// Full means that the queue is at its cap.
	Full
	// OverCampaign means that the buyer seems to be at the campaign's limit, which SQL has to confirm.
	OverCampaign
)

// Verdict is a gate's answer.
type Verdict struct {
	Outcome Outcome
	Reason  sale.ErrorCode
	// Unsure marks a refusal of what may be the retry of an order that the gate has not heard of.
	Unsure bool
	// Quantity and AcceptedAt are those of the order that is still pending.
	Quantity   int
	AcceptedAt sale.Instant
}

// Judged reports whether Redis answered.
func (v Verdict) Judged() bool { return v.Outcome != Unknown && v.Outcome != NotAsked }

var placeBatches = metrics.BatchSize.WithLabelValues("gate")

// placement is a pending order and its campaign, or nil.
type placement struct {
	*sale.Order
	campaign *sale.Campaign
}

// Place asks the gate about a pending order. It shares a round trip with all the other orders that are waiting.
func (g *Gates) Place(order *sale.Order, campaign *sale.Campaign) Verdict {
	// The caller stays for the verdict even if its buyer has gone: an accepted order must reach the writer.
	verdict, _ := g.placing.Do(context.Background(), placement{order, campaign})
	return verdict
}

// terms is what the orders that one gate judges together have in common.
type terms struct {
	skuID    string
	campaign *sale.Campaign
}

func (g *Gates) appendTerms(keys []string, args []any, partition int, epoch int64, t terms, count int) ([]string, []any) {
	keys, args = append(keys, g.link.Gate(partition, t.skuID)), append(slices.Grow(args, 6+5*count), t.skuID, count)
	c := t.campaign
	if c == nil {
		return keys, append(args, "", "", "", "")
	}
	flag := map[bool]string{true: "1"}
	return append(keys, g.link.Holdings(c.ID, epoch), g.link.Admitted(c.ID)),
		append(args, c.ID, orEmpty(c.PerBuyerLimit), flag[c.Paused], flag[c.WaitingRoom != nil])
}

func (g *Gates) place(orders []placement) ([]Verdict, error) {
	placeBatches.Observe(float64(len(orders)))
	byTerms := map[terms][]int{}
	byPartition := make([][]terms, g.link.Partitions)
	for i, order := range orders {
		t := terms{order.SkuID, order.campaign}
		if byTerms[t] == nil {
			p := g.link.GatePartition(order.SkuID, order.CampaignID)
			byPartition[p] = append(byPartition[p], t)
		}
		byTerms[t] = append(byTerms[t], i)
	}

	verdicts, epoch := make([]Verdict, len(orders)), g.link.Period().Epoch
	var calls []*link.Call
	for p, gates := range byPartition {
		if len(gates) == 0 {
			continue
		}
		keys, args := g.sharedKeys(p), []any{epoch, queueCap}
		var asked []int
		for _, t := range gates {
			keys, args = g.appendTerms(keys, args, p, epoch, t, len(byTerms[t]))
			for _, i := range byTerms[t] {
				o := orders[i]
				args, asked = append(args, &o.ID, &o.BuyerID, strconv.Itoa(len(o.Key))+":"+o.Key, o.Quantity, int64(o.CreatedAt)), append(asked, i)
			}
		}
		call := placeScript.Call(keys, args...)
		call.Then = func(reply any) {
			for n, verdict := range list(reply) {
				verdicts[asked[n]] = parseVerdict(text(verdict))
			}
		}
		calls = append(calls, call)
	}
	if errors.Is(g.link.Run(calls...), link.ErrDown) {
		for i := range verdicts {
			verdicts[i].Outcome = NotAsked
		}
	}
	return verdicts, nil
}

func parseVerdict(word string) (v Verdict) {
	switch word {
	case "ACCEPTED":
		return Verdict{Outcome: Accepted}
	case "SETTLED":
		return Verdict{Outcome: Settled}
	case "NO_GATE":
		return Verdict{Outcome: NoGate}
	case "OVER_CAMPAIGN":
		return Verdict{Outcome: OverCampaign}
	case "FULL":
		return Verdict{Outcome: Full}
	}
	if terms, ok := strings.CutPrefix(word, "PENDING "); ok {
		if _, err := fmt.Sscan(terms, &v.Quantity, &v.AcceptedAt); err == nil {
			v.Outcome = StillPending
		}
		return v
	}
	reason, unsure := strings.CutSuffix(word, "?")
	return Verdict{Outcome: Refused, Reason: sale.ErrorCode(reason), Unsure: unsure}
}
