package metrics

import "github.com/prometheus/client_golang/prometheus"

var (
	WebhookAttempts = counters("webhook_attempts_total", "Webhook requests that this node made, by outcome.", "outcome")
	WebhookLag      = histograms("webhook_lag_seconds", "Time from queueing an event to delivering it.", prometheus.ExponentialBuckets(0.01, 3, 17)).WithLabelValues()
	WebhookOldest   = gauges("webhook_oldest_seconds", "Age of the first event that waits to be delivered.").WithLabelValues()
	WebhooksGivenUp = gauges("webhooks_given_up", "Events that were given up, and are kept until they are sent again.").WithLabelValues()
)
