# Prometheus alert rules, for nodes scraped as the job "flashsale" every 15 seconds or less.
# A sale can be over in minutes, so the waits are short. Checked by: promtool test rules alerts_test.yml
groups:
  - name: flashsale
    interval: 15s
    rules:
      - alert: FlashsaleNodeDown
        expr: up{job="flashsale"} == 0 or absent(up{job="flashsale"})
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: A node does not answer, or none is scraped.

      - alert: FlashsaleDatabaseDown
        expr: flashsale_store_up{store="sql"} == 0
        for: 15s
        labels: {severity: critical}
        annotations:
          summary: A node cannot reach the database, and confirms no order.

      - alert: FlashsaleRedisDown
        expr: flashsale_store_up{store="redis"} == 0
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: A node cannot reach Redis. Waiting rooms are shut, and other orders go on at a bounded rate.

      - alert: FlashsaleOrdersFailing
        # SOLD_OUT is most of a sale's answers, and would hide that every winner fails.
        expr: |
          sum by (job) (rate(flashsale_order_outcomes_total{outcome=~"UNAVAILABLE|TIMED_OUT|ERROR"}[1m]))
            / sum by (job) (rate(flashsale_order_outcomes_total{outcome!="SOLD_OUT"}[1m])) > 0.05
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: Over 5% of order mutations end in a fault.

      - alert: FlashsaleCommitsSlow
        expr: histogram_quantile(0.99, rate(flashsale_order_commit_seconds_bucket[1m])) > 2
        for: 30s
        labels: {severity: warning}
        annotations:
          summary: One order in a hundred takes over 2 s to commit. Look at the database's disk and locks.

      - alert: FlashsaleBacklogHigh
        expr: flashsale_backlog{queue=~"writer|redis"} > 10000
        for: 15s
        labels: {severity: warning}
        annotations:
          summary: Over 10,000 orders wait for the database.

      - alert: FlashsaleOutboxLagging
        expr: flashsale_outbox_lag_seconds > 10
        for: 30s
        labels: {severity: warning}
        annotations:
          summary: Commits are slow to reach Redis and the other nodes.

      - alert: FlashsaleStateDamaged
        # A counter first appears at 1, which increase() does not see.
        expr: |
          increase(flashsale_repairs_total{kind=~"damaged_gate|unreadable_entry"}[10m]) > 0
            or (flashsale_repairs_total{kind=~"damaged_gate|unreadable_entry"} unless flashsale_repairs_total offset 10m)
        labels: {severity: warning}
        annotations:
          summary: A node dropped data in Redis that did not add up. Run `flashsale audit`.

      - alert: FlashsaleWebhooksLate
        # Every node reports the same queue.
        expr: max by (job) (flashsale_webhook_oldest_seconds) > 300
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: An event has waited over 5 minutes. `flashsale webhooks` shows the last error.

      - alert: FlashsaleWebhooksGivenUp
        expr: max by (job) (flashsale_webhooks_given_up) > 0
        labels: {severity: warning}
        annotations:
          summary: Events were given up. Mend the receiver, then run `flashsale webhooks --resend`.
