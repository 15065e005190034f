// Package metrics declares what the process reports to Prometheus.
package metrics

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

var seconds = prometheus.ExponentialBuckets(0.0005, 2, 18)

var (
	Outcomes = counters("order_outcomes_total", "Answers to order mutations, by operation and by the order's status or the error's code.", "operation", "outcome")
	Changes  = counters("order_changes_total", "Changes to orders that this node committed, by new status.", "status")
	Direct   = counters("orders_direct_total", "Orders that went to SQL without a gate's verdict, by reason.", "reason")
	Repairs  = counters("repairs_total", "Recovery work, by kind.", "kind")

	BatchSize      = histograms("batch_size", "Items in one Redis call or SQL transaction, by stage.", prometheus.ExponentialBuckets(1, 2, 11), "stage")
	AcceptToCommit = histograms("order_commit_seconds", "Time from accepting an order to committing it.", seconds).WithLabelValues()
	Backlog        = gauges("backlog", "Work that is waiting, by queue.", "queue")
	OutboxLag      = gauges("outbox_lag_seconds", "How overdue the oldest undelivered commit was at the last relay.").WithLabelValues()

	SQLReads      = counters("sql_reads_total", "SQL queries made for requests, by table.", "table")
	RedisCalls    = counters("redis_calls_total", "Redis commands and scripts sent, by name.", "call")
	StoreUp       = gauges("store_up", "1 while this node can use the store.", "store")
	Subscriptions = gauges("subscriptions", "Open subscriptions.").WithLabelValues()

	CacheLookups = counters("cache_lookups_total", "Keys looked up, by level, kind and result.", "level", "kind", "result")
	CacheLoad    = histograms("cache_load_seconds", "Time of one batched read, by level and kind.", seconds, "level", "kind")
)

// CacheBytes reports a process cache's size whenever metrics are gathered.
func CacheBytes(kind string, size func() uint64) {
	// A node has one cache of each kind. Tests make more, and the first keeps the name.
	_ = prometheus.Register(prometheus.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "flashsale_cache_bytes", Help: "Estimated size of a process cache, by kind.", ConstLabels: prometheus.Labels{"kind": kind},
	}, func() float64 { return float64(size()) }))
}

func counters(name, help string, labels ...string) *prometheus.CounterVec {
	return promauto.NewCounterVec(prometheus.CounterOpts{Name: "flashsale_" + name, Help: help}, labels)
}

func gauges(name, help string, labels ...string) *prometheus.GaugeVec {
	return promauto.NewGaugeVec(prometheus.GaugeOpts{Name: "flashsale_" + name, Help: help}, labels)
}

func histograms(name, help string, buckets []float64, labels ...string) *prometheus.HistogramVec {
	return promauto.NewHistogramVec(prometheus.HistogramOpts{Name: "flashsale_" + name, Help: help, Buckets: buckets}, labels)
}

// Flag is a gauge's value for a yes or a no.
func Flag(yes bool) float64 {
	if yes {
		return 1
	}
	return 0
}
