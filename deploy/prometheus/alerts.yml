# docs/operations.md says what to do about each. Every replica reports the store's gauges, hence max.
groups:
  - name: tollkeeper
    rules:
      - alert: TollkeeperDown
        expr: up{job="tollkeeper"} == 0 or absent(up{job="tollkeeper"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "A daemon cannot be scraped: {{ or $labels.instance \"none is listed\" }}"

      - alert: TollkeeperStoreDown
        expr: tollkeeper_store_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot reach its store"

      - alert: TollkeeperStoreErrors
        # Reads can work while commits fail, as on a full disk.
        expr: increase(tollkeeper_store_errors_total[5m]) > 0 and tollkeeper_store_up == 1
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "The store keeps failing for {{ $labels.instance }}"

      - alert: TollkeeperPublishStuck
        expr: max by (job) (tollkeeper_oldest_publish_seconds) > 600
        labels: {severity: critical}
        annotations:
          summary: "A publish has been under way for {{ $value | humanizeDuration }}"

      - alert: TollkeeperTableOverdue
        # A daemon that has lost its store repeats what it last knew.
        expr: >-
          max by (job, table)
          (tollkeeper_table_overdue_seconds and on (instance) tollkeeper_store_up == 1)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.table }} is {{ $value | humanizeDuration }} past its contract's freshness"

      - alert: TollkeeperAuditsFailing
        expr: >-
          sum by (job) (increase(tollkeeper_audits_total{outcome!="passed"}[30m])) >= 3
          and
          sum by (job) (increase(tollkeeper_audits_total{outcome!="passed"}[30m]))
          / sum by (job) (increase(tollkeeper_audits_total[30m])) > 0.2
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Over a fifth of the last half hour's audits did not pass

      - alert: TollkeeperOverloaded
        expr: sum by (instance) (rate(tollkeeper_rpcs_total{code="RESOURCE_EXHAUSTED"}[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps refusing calls at a limit"
