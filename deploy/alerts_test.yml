rule_files: [alerts.yml]
evaluation_interval: 15s

# Each case asks for every alert that is firing, so it also shows that the others are quiet.
tests:
  - name: a healthy rush, with a blip in each store
    interval: 15s
    input_series:
      - {series: 'up{job="flashsale",instance="a"}', values: 1x8}
      - {series: 'flashsale_store_up{store="sql"}', values: 1 1 1 1 0 1 1 1 1}
      - {series: 'flashsale_store_up{store="redis"}', values: 1 1 0 0 1 1 1 1 1}
      - {series: 'flashsale_order_outcomes_total{job="flashsale",outcome="CONFIRMED"}', values: 0+1000x8}
      - {series: 'flashsale_order_outcomes_total{job="flashsale",outcome="SOLD_OUT"}', values: 0+90000x8}
      - {series: 'flashsale_order_outcomes_total{job="flashsale",outcome="UNAVAILABLE"}', values: 0+10x8}
      - {series: 'flashsale_order_commit_seconds_bucket{le="0.064"}', values: 0+1000x8}
      - {series: 'flashsale_order_commit_seconds_bucket{le="+Inf"}', values: 0+1000x8}
      - {series: 'flashsale_backlog{queue="writer"}', values: 0 20000 300x6}
      - {series: 'flashsale_backlog{queue="webhooks"}', values: 50000x8}
      - {series: flashsale_outbox_lag_seconds, values: 1x8}
      - {series: 'flashsale_repairs_total{kind="refilled_gate"}', values: 0+1x8}
      - {series: flashsale_webhook_oldest_seconds, values: 20x8}
      - {series: flashsale_webhooks_given_up, values: 0x8}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[5m])', eval_time: 2m, exp_samples: []}

  - name: no node is scraped
    interval: 15s
    input_series:
      - {series: 'up{job="other"}', values: 1x8}
    promql_expr_test:
      - expr: &firing count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 1m
        exp_samples:
          - {labels: '{alertname="FlashsaleNodeDown"}', value: 1}

  - name: one node is down, and another has lost both stores
    interval: 15s
    input_series:
      - {series: 'up{job="flashsale",instance="a"}', values: 0x8}
      - {series: 'up{job="flashsale",instance="b"}', values: 1x8}
      - {series: 'flashsale_store_up{instance="b",store="sql"}', values: 0x8}
      - {series: 'flashsale_store_up{instance="b",store="redis"}', values: 0x8}
    promql_expr_test:
      - expr: *firing
        eval_time: 1m
        exp_samples:
          - {labels: '{alertname="FlashsaleNodeDown"}', value: 1}
          - {labels: '{alertname="FlashsaleDatabaseDown"}', value: 1}
          - {labels: '{alertname="FlashsaleRedisDown"}', value: 1}

  - name: the database is too slow, behind a crowd that hears SOLD_OUT
    interval: 15s
    input_series:
      - {series: 'up{job="flashsale"}', values: 1x8}
      - {series: 'flashsale_order_outcomes_total{job="flashsale",outcome="CONFIRMED"}', values: 0+100x8}
      - {series: 'flashsale_order_outcomes_total{job="flashsale",outcome="SOLD_OUT"}', values: 0+90000x8}
      - {series: 'flashsale_order_outcomes_total{job="flashsale",outcome="TIMED_OUT"}', values: 0+10x8}
      - {series: 'flashsale_order_commit_seconds_bucket{le="2.048"}', values: 0+90x8}
      - {series: 'flashsale_order_commit_seconds_bucket{le="4.096"}', values: 0+100x8}
      - {series: 'flashsale_order_commit_seconds_bucket{le="+Inf"}', values: 0+100x8}
      - {series: 'flashsale_backlog{queue="writer"}', values: 20000x8}
      - {series: 'flashsale_backlog{queue="redis"}', values: 20000x8}
      - {series: flashsale_outbox_lag_seconds, values: 0+15x8}
    promql_expr_test:
      - expr: *firing
        eval_time: 2m
        exp_samples:
          - {labels: '{alertname="FlashsaleOrdersFailing"}', value: 1}
          - {labels: '{alertname="FlashsaleCommitsSlow"}', value: 1}
          - {labels: '{alertname="FlashsaleBacklogHigh"}', value: 2}
          - {labels: '{alertname="FlashsaleOutboxLagging"}', value: 1}

  - name: the first damage is seen, clears, and is seen again
    interval: 1m
    input_series:
      - {series: 'up{job="flashsale"}', values: 1x30}
      - {series: 'flashsale_repairs_total{kind="damaged_gate"}', values: _ _ 1x20 2x5}
    promql_expr_test:
      - expr: *firing
        eval_time: 3m
        exp_samples: &damaged
          - {labels: '{alertname="FlashsaleStateDamaged"}', value: 1}
      - {expr: *firing, eval_time: 20m, exp_samples: []}
      - {expr: *firing, eval_time: 25m, exp_samples: *damaged}

  - name: two nodes report one webhook queue
    interval: 15s
    input_series:
      - {series: 'up{job="flashsale"}', values: 1x8}
      - {series: 'flashsale_webhook_oldest_seconds{job="flashsale",instance="a"}', values: 400+15x8}
      - {series: 'flashsale_webhook_oldest_seconds{job="flashsale",instance="b"}', values: 401+15x8}
      - {series: 'flashsale_webhooks_given_up{job="flashsale",instance="a"}', values: 3x8}
      - {series: 'flashsale_webhooks_given_up{job="flashsale",instance="b"}', values: 3x8}
    promql_expr_test:
      - expr: *firing
        eval_time: 2m
        exp_samples:
          - {labels: '{alertname="FlashsaleWebhooksLate"}', value: 1}
          - {labels: '{alertname="FlashsaleWebhooksGivenUp"}', value: 1}
