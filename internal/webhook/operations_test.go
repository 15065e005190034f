package webhook_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"time"

	"flashsale/internal/testenv"
)

func TestMetricsFollowAnOrder(t *testing.T) {
	t.Parallel()
	shop, _ := receive(t, testenv.Real(t), http.StatusOK)
	node := shop.Start()
	node.Admin().UpsertSkus(testenv.NewSku("shoe", 2))

	// While the commit is held up, the accepted order stays in the stream.
	tx, err := shop.DB.BeginTx(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer tx.Rollback()
	if _, err := tx.ExecContext(t.Context(), "UPDATE skus SET name = name"); err != nil {
		t.Fatal(err)
	}
	node.Buyer("ann").PlaceOrder(testenv.OrderInput{Sku: "shoe", NoWait: true})
	awaitMetric(t, node, 1, "backlog", "queue", "redis")
	if err := tx.Rollback(); err != nil {
		t.Fatal(err)
	}
	node.Buyer("bob").Buy("shoe")
	node.Buyer("eve").PlaceOrder(testenv.OrderInput{Sku: "shoe"})

	for _, outcome := range []string{"PENDING", "CONFIRMED", "SOLD_OUT"} {
		awaitMetric(t, node, 1, "order_outcomes_total", "outcome", outcome)
	}
	awaitMetric(t, node, 2, "order_changes_total", "status", "CONFIRMED")
	awaitMetric(t, node, 3, "batch_size_sum", "stage", "gate")
	awaitMetric(t, node, 2, "batch_size_sum", "stage", "writer")
	awaitMetric(t, node, 2, "order_commit_seconds_count")
	awaitMetric(t, node, 2, "webhook_attempts_total", "outcome", "delivered")
	awaitMetric(t, node, 2, "webhook_lag_seconds_count")

	if err := shop.Redis.Client.FlushAll(t.Context()).Err(); err != nil {
		t.Fatal(err)
	}
	node.Buyer("eve").PlaceOrder(testenv.OrderInput{Sku: "shoe"})
	awaitMetric(t, node, 1, "repairs_total", "kind", "refilled_gate")
}

func TestJSONLogs(t *testing.T) {
	t.Parallel()
	shop, _ := receive(t, testenv.Embedded(t, testenv.Env("FLASHSALE_LOG_FORMAT", "json")), http.StatusInternalServerError)
	node := shop.Start()
	rush(t, 30, node)
	awaitMetric(t, node, 20, "webhook_attempts_total", "outcome", "failed")
	if err := node.Stop(); err != nil {
		t.Fatal(err)
	}
	warned := false
	for line := range strings.Lines(node.Log()) {
		var record struct {
			Time              time.Time
			Level, Msg, Error string
		}
		if err := json.Unmarshal([]byte(line), &record); err != nil || record.Time.IsZero() || record.Msg == "" {
			t.Errorf("%q is not a log record: %v", line, err)
		}
		warned = warned || (record.Level == "WARN" && record.Error == "the receiver answered 500")
	}
	if !warned {
		t.Errorf("no warning about the receiver in:\n%s", node.Log())
	}
}
