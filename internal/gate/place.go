package gate

import (
	"context"
	"errors"
	"fmt"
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

var placeBatches = metrics.BatchSize.WithLabelValues("gate")

// Place asks the gate about a pending order. It shares a round trip with all the other orders that are waiting.
func (g *Gates) Place(order *sale.Order) Verdict {
	// The caller stays for the verdict even if its buyer has gone: an accepted order must reach the writer.
	verdict, _ := g.placing.Do(context.Background(), order)
	return verdict
}

func (g *Gates) place(orders []*sale.Order) ([]Verdict, error) {
	placeBatches.Observe(float64(len(orders)))
	bySku := map[string][]int{}
	byPartition := make([][]string, g.link.Partitions)
	for i, order := range orders {
		if bySku[order.SkuID] == nil {
			p := g.link.Partition(order.SkuID)
			byPartition[p] = append(byPartition[p], order.SkuID)
		}
		bySku[order.SkuID] = append(bySku[order.SkuID], i)
	}

	verdicts := make([]Verdict, len(orders))
	var calls []*link.Call
	for p, skuIDs := range byPartition {
		if len(skuIDs) == 0 {
			continue
		}
		keys, args := g.sharedKeys(p), []any{g.link.Period().Epoch, queueCap}
		var asked []int
		for _, skuID := range skuIDs {
			keys, args = append(keys, g.link.Gate(skuID)), append(args, skuID, len(bySku[skuID]))
			for _, i := range bySku[skuID] {
				o := orders[i]
				args, asked = append(args, &o.ID, &o.BuyerID, &o.Key, o.Quantity, int64(o.CreatedAt)), append(asked, i)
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
