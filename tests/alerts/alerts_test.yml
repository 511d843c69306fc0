# promtool test rules tests/alerts/alerts_test.yml
#
# Instances a and b are two coordinators of one installation. Each check lists every alert that is
# firing, so it also shows that none fires twice, and that no other does.
rule_files: [../../deploy/prometheus/alerts.yml]
evaluation_interval: 1m
tests:
  - name: the root fills up
    interval: 1m
    input_series:
      - series: coldshard_root_live_bytes{instance="a", project="chat"}
        values: 70x9 85x19 96x9
      - series: coldshard_root_live_bytes{instance="b", project="chat"}
        values: 70x9 85x19 96x9
      - series: coldshard_root_ceiling_bytes{instance="a", project="chat"}
        values: 100x39
      - series: coldshard_root_ceiling_bytes{instance="b", project="chat"}
        values: 100x39
    promql_expr_test:
      - expr: &firing count without (alertstate, job, severity) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples: []
      - expr: *firing
        eval_time: 28m
        exp_samples:
          - {value: 1, labels: '{alertname="ColdshardRootNearCeiling", project="chat"}'}
      - expr: *firing
        eval_time: 35m
        exp_samples:
          - {value: 1, labels: '{alertname="ColdshardRootNearCeiling", project="chat"}'}
          - {value: 1, labels: '{alertname="ColdshardRootAtCeiling", project="chat"}'}

  - name: a stall that ends
    interval: 1m
    input_series:
      - series: coldshard_backlog_sessions{instance="a", project="chat"}
        values: 5x60
      - series: coldshard_backlog_sessions{instance="b", project="chat"}
        values: 5x60
      - series: coldshard_drained_rows_total{instance="a", project="chat"}
        values: 100x40 200+100x19
      - series: coldshard_drained_rows_total{instance="b", project="chat"}
        values: 100x40 200+100x19
      - series: coldshard_frozen{instance="a", project="chat"}
        values: 0x60
      - series: coldshard_frozen{instance="b", project="chat"}
        values: 0x60
      - series: coldshard_root_live_bytes{instance="a", project="chat"}
        values: 50x60
      - series: coldshard_root_live_bytes{instance="b", project="chat"}
        values: 50x60
      - series: coldshard_root_target_bytes{instance="a", project="chat"}
        values: 0x60
      - series: coldshard_root_target_bytes{instance="b", project="chat"}
        values: 0x60
    promql_expr_test:
      - {expr: *firing, eval_time: 10m, exp_samples: []}
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {value: 1, labels: '{alertname="ColdshardBacklogStalled", project="chat"}'}
      - {expr: *firing, eval_time: 45m, exp_samples: []}

  - name: a stall outlasts the restart of one coordinator
    interval: 1m
    input_series:
      - series: coldshard_backlog_sessions{instance="a", project="chat"}
        values: 5x30
      - series: coldshard_drained_rows_total{instance="a", project="chat"}
        values: 100x30
      - series: coldshard_backlog_sessions{instance="b", project="chat"}
        values: 5x8 stale _x3 5x17
      - series: coldshard_drained_rows_total{instance="b", project="chat"}
        values: 100x8 stale _x3 100x17
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {value: 1, labels: '{alertname="ColdshardBacklogStalled", project="chat"}'}

  - name: a root under its target is not stalled
    interval: 1m
    input_series:
      - series: coldshard_backlog_sessions{instance="a", project="chat"}
        values: 5x60
      - series: coldshard_root_live_bytes{instance="a", project="chat"}
        values: 50x60
      - series: coldshard_root_target_bytes{instance="a", project="chat"}
        values: 60x60
    promql_expr_test:
      - {expr: *firing, eval_time: 50m, exp_samples: []}

  - name: a frozen project is only frozen
    interval: 5m
    input_series:
      - series: coldshard_frozen{instance="a", project="chat"}
        values: 1x150
      - series: coldshard_frozen{instance="b", project="chat"}
        values: 1x150
      - series: coldshard_backlog_sessions{instance="a", project="chat"}
        values: 5x150
      - series: coldshard_oldest_migration_age_seconds{instance="a", project="chat"}
        values: 0+300x150
      - series: coldshard_gc_failed{instance="a", project="chat"}
        values: 1x150
    promql_expr_test:
      - {expr: *firing, eval_time: 11h, exp_samples: []}
      - expr: *firing
        eval_time: 12h10m
        exp_samples:
          - {value: 1, labels: '{alertname="ColdshardFrozen", project="chat"}'}

  - name: inflow above drain
    interval: 5m
    input_series:
      - series: coldshard_inflow_rows_total{instance="a", project="chat"}
        values: 0+200x50
      - series: coldshard_inflow_rows_total{instance="b", project="chat"}
        values: 0+200x50
      - series: coldshard_drained_rows_total{instance="a", project="chat"}
        values: 0+150x50
      - series: coldshard_drained_rows_total{instance="b", project="chat"}
        values: 0+150x50
      - series: coldshard_backlog_sessions{instance="a", project="chat"}
        values: 5+1x50
      - series: coldshard_backlog_sessions{instance="b", project="chat"}
        values: 5+1x50
      - series: coldshard_inflow_rows_total{instance="a", project="easy"}
        values: 0+200x50
      - series: coldshard_drained_rows_total{instance="a", project="easy"}
        values: 0+250x50
      - series: coldshard_backlog_sessions{instance="a", project="easy"}
        values: 60-1x50
    promql_expr_test:
      - {expr: *firing, eval_time: 2h, exp_samples: []}
      - expr: *firing
        eval_time: 4h
        exp_samples:
          - {value: 1, labels: '{alertname="ColdshardFallingBehind", project="chat"}'}

  - name: an old migration
    interval: 5m
    input_series:
      - series: coldshard_oldest_migration_age_seconds{instance="a", project="chat"}
        values: 0+300x30
      - series: coldshard_oldest_migration_age_seconds{instance="b", project="chat"}
        values: 0+300x30
    promql_expr_test:
      - {expr: *firing, eval_time: 2h, exp_samples: []}
      - expr: *firing
        eval_time: 2h15m
        exp_samples:
          - {value: 1, labels: '{alertname="ColdshardMigrationStuck", project="chat"}'}

  - name: poison opens the breaker
    interval: 1m
    input_series:
      - series: coldshard_open_migrations{instance="a", project="chat", state="poisoned"}
        values: 0x9 3x20
      - series: coldshard_open_migrations{instance="b", project="chat", state="poisoned"}
        values: 0x9 3x20
      - series: coldshard_open_migrations{instance="a", project="chat", state="copying"}
        values: 9x30
      - series: coldshard_breaker_open{instance="a", project="chat"}
        values: 0x19 1x10
      - series: coldshard_breaker_open{instance="b", project="chat"}
        values: 0x19 1x10
    promql_expr_test:
      - {expr: *firing, eval_time: 9m, exp_samples: []}
      - expr: *firing
        eval_time: 16m
        exp_samples:
          - {value: 1, labels: '{alertname="ColdshardMigrationPoisoned", project="chat"}'}
      - expr: *firing
        eval_time: 26m
        exp_samples:
          - {value: 1, labels: '{alertname="ColdshardMigrationPoisoned", project="chat"}'}
          - {value: 1, labels: '{alertname="ColdshardBreakerOpen", project="chat"}'}

  - name: lock holds on a storage node grow long
    interval: 1m
    input_series:
      - series: coldshard_root_lock_hold_seconds_bucket{instance="hot", project="chat", le="1"}
        values: 0+100x20 2000x30
      - series: coldshard_root_lock_hold_seconds_bucket{instance="hot", project="chat", le="5"}
        values: 0+100x51
      - series: coldshard_root_lock_hold_seconds_bucket{instance="hot", project="chat", le="+Inf"}
        values: 0+100x51
    promql_expr_test:
      - {expr: *firing, eval_time: 20m, exp_samples: []}
      - expr: *firing
        eval_time: 45m
        exp_samples:
          - {value: 1, labels: '{alertname="ColdshardLongLockHolds", project="chat"}'}

  - name: the scrub finds damage
    interval: 1m
    input_series:
      - series: coldshard_damaged_sessions{instance="a", project="chat"}
        values: 0x4 2x4
      - series: coldshard_damaged_sessions{instance="b", project="chat"}
        values: 0x4 2x4
    promql_expr_test:
      - {expr: *firing, eval_time: 4m, exp_samples: []}
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - {value: 1, labels: '{alertname="ColdshardDamage", project="chat"}'}

  - name: a move meets damage, once and then again
    interval: 5m
    input_series:
      - series: coldshard_setbacks_total{instance="b", project="chat", reason="DAMAGED"}
        values: _x2 1x30 2x5
      - series: coldshard_setbacks_total{instance="a", project="chat", reason="BUSY"}
        values: 0+1x40
    promql_expr_test:
      - {expr: *firing, eval_time: 5m, exp_samples: []}
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - {value: 1, labels: '{alertname="ColdshardDamage", project="chat"}'}
      - {expr: *firing, eval_time: 2h, exp_samples: []}
      - expr: *firing
        eval_time: 3h
        exp_samples:
          - {value: 1, labels: '{alertname="ColdshardDamage", project="chat"}'}

  - name: disks with little left
    interval: 1m
    input_series:
      - series: coldshard_root_disk_free_bytes{instance="a", project="chat"}
        values: 2e9x9 1e9x30
      - series: coldshard_root_disk_free_bytes{instance="b", project="chat"}
        values: 2e9x9 1e9x30
      - series: coldshard_shard_disk_free_bytes{instance="a", project="chat", shard="s1"}
        values: 2e9x9 1e9x30
      - series: coldshard_shard_disk_free_bytes{instance="b", project="chat", shard="s1"}
        values: 2e9x9 1e9x30
      - series: coldshard_shard_disk_free_bytes{instance="a", project="chat", shard="s2"}
        values: 2e9x40
    promql_expr_test:
      - {expr: *firing, eval_time: 20m, exp_samples: []}
      - expr: *firing
        eval_time: 30m
        exp_samples:
          - {value: 1, labels: '{alertname="ColdshardRootDiskLow", project="chat"}'}
          - {value: 1, labels: '{alertname="ColdshardShardDiskLow", project="chat", shard="s1"}'}

  - name: large disks that fill fast
    interval: 5m
    input_series:
      - series: coldshard_root_disk_free_bytes{instance="a", project="chat"}
        values: 1e11-5e8x90
      - series: coldshard_root_disk_free_bytes{instance="b", project="chat"}
        values: 1e11-5e8x90
      - series: coldshard_shard_disk_free_bytes{instance="a", project="chat", shard="s1"}
        values: 1e11-5e8x90
      - series: coldshard_shard_disk_free_bytes{instance="b", project="chat", shard="s1"}
        values: 1e11-5e8x90
      - series: coldshard_shard_disk_free_bytes{instance="a", project="chat", shard="s2"}
        values: 1e11-1e8x90
    promql_expr_test:
      - {expr: *firing, eval_time: 5h, exp_samples: []}
      - expr: *firing
        eval_time: 7h
        exp_samples:
          - {value: 1, labels: '{alertname="ColdshardRootDiskLow", project="chat"}'}
          - {value: 1, labels: '{alertname="ColdshardShardDiskLow", project="chat", shard="s1"}'}

  - name: stores are down once neither coordinator can use them
    interval: 1m
    input_series:
      - series: coldshard_root_up{instance="a", project="chat"}
        values: 0x30
      - series: coldshard_root_up{instance="b", project="chat"}
        values: 1x14 0x15
      - series: coldshard_shard_up{instance="a", project="chat", shard="s1"}
        values: 0x30
      - series: coldshard_shard_up{instance="b", project="chat", shard="s1"}
        values: 1x14 0x15
    promql_expr_test:
      - {expr: *firing, eval_time: 14m, exp_samples: []}
      - expr: *firing
        eval_time: 25m
        exp_samples:
          - {value: 1, labels: '{alertname="ColdshardRootDown", project="chat"}'}
          - {value: 1, labels: '{alertname="ColdshardShardDown", project="chat", shard="s1"}'}

  - name: one coordinator loses the journal
    interval: 1m
    input_series:
      - series: coldshard_journal_up{instance="a", project="chat"}
        values: 1x10
      - series: coldshard_journal_up{instance="b", project="chat"}
        values: 0x10
      - series: coldshard_journal_up{instance="b", project="mail"}
        values: 0x10
    promql_expr_test:
      - {expr: *firing, eval_time: 4m, exp_samples: []}
      - expr: *firing
        eval_time: 8m
        exp_samples:
          - {value: 1, labels: '{alertname="ColdshardJournalDown", instance="b"}'}

  - name: one coordinator dies, then the other
    interval: 1m
    input_series:
      - series: up{job="coldshard", instance="a"}
        values: 0x40
      - series: up{job="coldshard", instance="b"}
        values: 1x19 0x20
      - series: coldshard_journal_up{job="coldshard", instance="b", project="chat"}
        values: 1x19 stale
    promql_expr_test:
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - {value: 1, labels: '{alertname="ColdshardProcessDown", instance="a"}'}
      - expr: *firing
        eval_time: 30m
        exp_samples:
          - {value: 1, labels: '{alertname="ColdshardProcessDown", instance="a"}'}
          - {value: 1, labels: '{alertname="ColdshardProcessDown", instance="b"}'}
          - {value: 1, labels: '{alertname="ColdshardProjectUnreported", project="chat"}'}

  - name: calls fail by the service's fault, and by the caller's
    interval: 1m
    input_series:
      - series: coldshard_rpc_requests_total{instance="a", service="Sessions", code="OK"}
        values: 0+80x30
      - series: coldshard_rpc_requests_total{instance="b", service="Sessions", code="INTERNAL"}
        values: 0+20x30
      - series: coldshard_rpc_requests_total{instance="a", service="Feed", code="NOT_FOUND"}
        values: 0+50x30
    promql_expr_test:
      - {expr: *firing, eval_time: 10m, exp_samples: []}
      - expr: *firing
        eval_time: 25m
        exp_samples:
          - {value: 1, labels: '{alertname="ColdshardCallsFailing", service="Sessions"}'}

  - name: upkeep needs an operator
    interval: 5m
    input_series:
      - series: coldshard_gc_failed{instance="a", project="chat"}
        values: 1x20
      - series: coldshard_gc_failed{instance="b", project="chat"}
        values: 1x20
      - series: coldshard_index_needs_attention{instance="a", project="chat", shard="s1"}
        values: 1x20
      - series: coldshard_index_needs_attention{instance="b", project="chat", shard="s1"}
        values: 1x20
    promql_expr_test:
      - {expr: *firing, eval_time: 50m, exp_samples: []}
      - expr: *firing
        eval_time: 70m
        exp_samples:
          - {value: 1, labels: '{alertname="ColdshardGcFailing", project="chat"}'}
          - {value: 1, labels: '{alertname="ColdshardIndexNeedsAttention", project="chat", shard="s1"}'}

  - name: a consumer stops, beside one that is busy and one that is idle
    interval: 5m
    input_series:
      - series: coldshard_feed_consumer_lag{instance="a", project="chat", consumer="gone"}
        values: 7x30
      - series: coldshard_feed_consumer_lag{instance="b", project="chat", consumer="gone"}
        values: 7x30
      - series: coldshard_feed_consumer_commit_timestamp_seconds{instance="a", project="chat", consumer="gone"}
        values: 0x30
      - series: coldshard_feed_consumer_commit_timestamp_seconds{instance="b", project="chat", consumer="gone"}
        values: 0x30
      - series: coldshard_feed_consumer_must_resync{instance="a", project="chat", consumer="gone"}
        values: 0x26 1x3
      - series: coldshard_feed_consumer_must_resync{instance="b", project="chat", consumer="gone"}
        values: 0x26 1x3
      - series: coldshard_feed_consumer_lag{instance="a", project="chat", consumer="busy"}
        values: 7x30
      - series: coldshard_feed_consumer_commit_timestamp_seconds{instance="a", project="chat", consumer="busy"}
        values: 0+300x30
      - series: coldshard_feed_consumer_lag{instance="a", project="chat", consumer="idle"}
        values: 0x30
      - series: coldshard_feed_consumer_commit_timestamp_seconds{instance="a", project="chat", consumer="idle"}
        values: 0x30
    promql_expr_test:
      - {expr: *firing, eval_time: 90m, exp_samples: []}
      - expr: *firing
        eval_time: 130m
        exp_samples:
          - {value: 1, labels: '{alertname="ColdshardFeedConsumerStalled", project="chat", consumer="gone"}'}
      - expr: *firing
        eval_time: 150m
        exp_samples:
          - {value: 1, labels: '{alertname="ColdshardFeedConsumerStalled", project="chat", consumer="gone"}'}
          - {value: 1, labels: '{alertname="ColdshardFeedConsumerMustResync", project="chat", consumer="gone"}'}

  - name: a certificate runs down, and its first replacement is bad
    interval: 1m
    input_series:
      - series: coldshard_tls_expiry_timestamp_seconds{instance="a"}
        values: 605400x49 9000000x10  # A week and ten minutes.
      - series: coldshard_tls_files_rejected{instance="a"}
        values: 0x34 1x14 0x10
    promql_expr_test:
      - {expr: *firing, eval_time: 20m, exp_samples: []}
      - expr: *firing
        eval_time: 30m
        exp_samples:
          - {value: 1, labels: '{alertname="ColdshardCertificateExpiring", instance="a"}'}
      - expr: *firing
        eval_time: 45m
        exp_samples:
          - {value: 1, labels: '{alertname="ColdshardCertificateExpiring", instance="a"}'}
          - {value: 1, labels: '{alertname="ColdshardCertificateRejected", instance="a"}'}
      - {expr: *firing, eval_time: 55m, exp_samples: []}
