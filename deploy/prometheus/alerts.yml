# Every coordinator reports the same state for a project, so each rule folds `instance` away and
# fires once. Scrape all processes of one installation under one job, with "coldshard" in its name.
groups:
  - name: coldshard
    rules:
      - alert: ColdshardRootNearCeiling
        expr: |
          max by (job, project) (coldshard_root_live_bytes / coldshard_root_ceiling_bytes) > 0.8
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: >-
            The root of {{ $labels.project }} is at {{ $value | humanizePercentage }} of its ceiling.
          runbook_url: docs/runbook.md#coldshardrootnearceiling

      - alert: ColdshardRootAtCeiling
        expr: |
          max by (job, project) (coldshard_root_live_bytes / coldshard_root_ceiling_bytes) > 0.95
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: >-
            The root of {{ $labels.project }} is at {{ $value | humanizePercentage }} of its ceiling.
          runbook_url: docs/runbook.md#coldshardrootatceiling

      - alert: ColdshardBacklogStalled
        expr: |
          max by (job, project) (coldshard_backlog_sessions) > 0
          unless max by (job, project) (increase(coldshard_drained_rows_total[10m])) > 0
          unless max by (job, project) (coldshard_frozen) == 1
          unless max by (job, project) (coldshard_root_live_bytes < coldshard_root_target_bytes)
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.project }} has a backlog, and nothing is being archived."
          runbook_url: docs/runbook.md#coldshardbacklogstalled

      - alert: ColdshardFallingBehind
        expr: |
          max by (job, project) (rate(coldshard_inflow_rows_total[1h]))
            > (max by (job, project) (rate(coldshard_drained_rows_total[1h])) > 0)
          and max by (job, project) (min_over_time(coldshard_backlog_sessions[1h])) > 0
          unless max by (job, project) (
            min_over_time(coldshard_root_live_bytes[1h]) < coldshard_root_target_bytes
          )
        for: 3h
        labels: {severity: warning}
        annotations:
          summary: "Sessions of {{ $labels.project }} finish faster than they are archived."
          runbook_url: docs/runbook.md#coldshardfallingbehind

      - alert: ColdshardFrozen
        expr: max by (job, project) (coldshard_frozen) == 1
        for: 12h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.project }} has been frozen for 12 hours."
          runbook_url: docs/runbook.md#coldshardfrozen

      - alert: ColdshardMigrationStuck
        expr: |
          max by (job, project) (coldshard_oldest_migration_age_seconds) > 2 * 3600
          unless max by (job, project) (coldshard_frozen) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: >-
            A migration of {{ $labels.project }} has been open for {{ $value | humanizeDuration }}.
          runbook_url: docs/runbook.md#coldshardmigrationstuck

      - alert: ColdshardMigrationPoisoned
        expr: max by (job, project) (coldshard_open_migrations{state="poisoned"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.project }} has a migration that fails every time."
          runbook_url: docs/runbook.md#coldshardmigrationpoisoned

      - alert: ColdshardBreakerOpen
        expr: max by (job, project) (coldshard_breaker_open) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Poisoned sessions have stopped the sweep of {{ $labels.project }}."
          runbook_url: docs/runbook.md#coldshardbreakeropen

      - alert: ColdshardLongLockHolds
        expr: |
          histogram_quantile(0.99,
            sum by (job, project, le) (rate(coldshard_root_lock_hold_seconds_bucket[10m]))
          ) > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "coldshard holds the root of {{ $labels.project }} for over a second at a time."
          runbook_url: docs/runbook.md#coldshardlonglockholds

      # A counter's first step is no increase(), so a series that is new counts too.
      - alert: ColdshardDamage
        expr: |
          max by (job, project) (coldshard_damaged_sessions) > 0
          or sum by (job, project) (
            increase(coldshard_setbacks_total{reason="DAMAGED"}[1h]) > 0
            or coldshard_setbacks_total{reason="DAMAGED"}
              unless last_over_time(coldshard_setbacks_total[1d] offset 1h)
          )
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.project }} has a damaged copy."
          runbook_url: docs/runbook.md#coldsharddamage

      # Under 1 GiB, or full within a day by a trend that has six hours behind it.
      - alert: ColdshardRootDiskLow
        expr: |
          min by (job, project) (coldshard_root_disk_free_bytes) < 2^30
          or min by (job, project) (predict_linear(coldshard_root_disk_free_bytes[6h], 86400) < 0
            and coldshard_root_disk_free_bytes and coldshard_root_disk_free_bytes offset 6h)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The disk under the root of {{ $labels.project }} is nearly full."
          runbook_url: docs/runbook.md#coldshardrootdisklow

      - alert: ColdshardShardDiskLow
        expr: |
          min by (job, project, shard) (coldshard_shard_disk_free_bytes) < 2^30
          or min by (job, project, shard) (predict_linear(coldshard_shard_disk_free_bytes[6h], 86400) < 0
            and coldshard_shard_disk_free_bytes and coldshard_shard_disk_free_bytes offset 6h)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The disk under {{ $labels.shard }} of {{ $labels.project }} is nearly full."
          runbook_url: docs/runbook.md#coldshardsharddisklow

      - alert: ColdshardRootDown
        expr: max by (job, project) (coldshard_root_up) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No coordinator can use the root of {{ $labels.project }}."
          runbook_url: docs/runbook.md#coldshardrootdown

      - alert: ColdshardShardDown
        expr: max by (job, project, shard) (coldshard_shard_up) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No coordinator can use {{ $labels.shard }} of {{ $labels.project }}."
          runbook_url: docs/runbook.md#coldshardsharddown

      - alert: ColdshardJournalDown
        expr: max by (job, instance) (coldshard_journal_up) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot read the journal."
          runbook_url: docs/runbook.md#coldshardjournaldown

      - alert: ColdshardProcessDown
        expr: up{job=~".*coldshard.*"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer scrapes."
          runbook_url: docs/runbook.md#coldshardprocessdown

      - alert: ColdshardProjectUnreported
        expr: |
          count by (job, project) (last_over_time(coldshard_journal_up[6h]))
          unless count by (job, project) (coldshard_journal_up)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: >-
            No coordinator reports on {{ $labels.project }}, so its other alerts are silent.
          runbook_url: docs/runbook.md#coldshardprojectunreported

      - alert: ColdshardCallsFailing
        expr: |
          sum by (job, service) (
            rate(coldshard_rpc_requests_total{code=~"UNKNOWN|INTERNAL|UNAVAILABLE|DATA_LOSS"}[5m])
          ) / sum by (job, service) (rate(coldshard_rpc_requests_total[5m])) > 0.05
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the calls to {{ $labels.service }} fail."
          runbook_url: docs/runbook.md#coldshardcallsfailing

      - alert: ColdshardCertificateExpiring
        expr: coldshard_tls_expiry_timestamp_seconds - time() < 7 * 86400
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: >-
            The certificate of {{ $labels.instance }} expires in {{ $value | humanizeDuration }}.
          runbook_url: docs/runbook.md#coldshardcertificateexpiring

      - alert: ColdshardCertificateRejected
        expr: coldshard_tls_files_rejected == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot use its TLS files, and would not start again."
          runbook_url: docs/runbook.md#coldshardcertificaterejected

      - alert: ColdshardGcFailing
        expr: |
          max by (job, project) (coldshard_gc_failed) == 1
          unless max by (job, project) (coldshard_frozen) == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "Garbage collection of {{ $labels.project }} keeps failing."
          runbook_url: docs/runbook.md#coldshardgcfailing

      - alert: ColdshardIndexNeedsAttention
        expr: max by (job, project, shard) (coldshard_index_needs_attention) == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "The search index on {{ $labels.shard }} of {{ $labels.project }} needs repair."
          runbook_url: docs/runbook.md#coldshardindexneedsattention

      - alert: ColdshardFeedConsumerStalled
        expr: |
          max by (job, project, consumer) (coldshard_feed_consumer_lag) > 0
          and time() - max by (job, project, consumer) (
            coldshard_feed_consumer_commit_timestamp_seconds
          ) > 3600
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: >-
            Consumer {{ $labels.consumer }} of {{ $labels.project }} is behind, and not committing.
          runbook_url: docs/runbook.md#coldshardfeedconsumerstalled

      - alert: ColdshardFeedConsumerMustResync
        expr: max by (job, project, consumer) (coldshard_feed_consumer_must_resync) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: >-
            Consumer {{ $labels.consumer }} of {{ $labels.project }} cannot go on from its cursor.
          runbook_url: docs/runbook.md#coldshardfeedconsumermustresync
