# For `promtool test rules`. Each alert is shown both firing and quiet.
rule_files: [../../../deploy/prometheus/alerts.yml]
evaluation_interval: 1m

tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="tollkeeper", instance="a"}', values: 1 0 1 0 0 0}
    alert_rule_test:
      - {alertname: TollkeeperDown, eval_time: 1m}
      - alertname: TollkeeperDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, job: tollkeeper, instance: a}
            exp_annotations: {summary: "A daemon cannot be scraped: a"}
      - alertname: TollkeeperDown
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical, job: tollkeeper}
            exp_annotations: {summary: "A daemon cannot be scraped: none is listed"}

  - interval: 1m
    input_series:
      - {series: 'tollkeeper_store_up{instance="a"}', values: 1 0 1 0+0x20}
      - {series: 'tollkeeper_store_errors_total{instance="a"}', values: 0+1x20}
      - {series: 'tollkeeper_store_up{instance="full"}', values: 1+0x20}
      - {series: 'tollkeeper_store_errors_total{instance="full"}', values: 0+1x20}
      - {series: 'tollkeeper_store_up{instance="once"}', values: 1+0x20}
      - {series: 'tollkeeper_store_errors_total{instance="once"}', values: 0+0x9 5+0x10}
    alert_rule_test:
      - {alertname: TollkeeperStoreDown, eval_time: 1m}
      - alertname: TollkeeperStoreDown
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations: {summary: a cannot reach its store}
      - alertname: TollkeeperStoreErrors
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: critical, instance: full}
            exp_annotations: {summary: The store keeps failing for full}

  - interval: 1m
    input_series:
      - {series: 'tollkeeper_oldest_publish_seconds{job="t", instance="a"}', values: 0+60x11 0}
      - {series: 'tollkeeper_oldest_publish_seconds{job="t", instance="b"}', values: 0+0x12}
    alert_rule_test:
      - {alertname: TollkeeperPublishStuck, eval_time: 10m}
      - alertname: TollkeeperPublishStuck
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: critical, job: t}
            exp_annotations: {summary: A publish has been under way for 11m 0s}
      - {alertname: TollkeeperPublishStuck, eval_time: 12m}

  - interval: 1m
    input_series:
      - {series: 'tollkeeper_store_up{instance="a"}', values: 1+0x9}
      - {series: 'tollkeeper_store_up{instance="b"}', values: 1+0x9}
      - {series: 'tollkeeper_store_up{instance="cut off"}', values: 0+0x9}
      - {series: 'tollkeeper_table_overdue_seconds{instance="a", table="sales"}', values: 0+60x9}
      - {series: 'tollkeeper_table_overdue_seconds{instance="b", table="sales"}', values: 0+60x9}
      - {series: 'tollkeeper_table_overdue_seconds{instance="cut off", table="hr"}', values: 9+0x9}
    alert_rule_test:
      - {alertname: TollkeeperTableOverdue, eval_time: 4m}
      - alertname: TollkeeperTableOverdue
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, table: sales}
            exp_annotations: {summary: sales is 6m 0s past its contract's freshness}

  - interval: 1m
    input_series:
      - {series: 'tollkeeper_audits_total{job="bad", outcome="failed"}', values: 0+1x30}
      - {series: 'tollkeeper_audits_total{job="bad", outcome="passed"}', values: 0+2x30}
      - {series: 'tollkeeper_audits_total{job="busy", outcome="failed"}', values: 0+1x30}
      - {series: 'tollkeeper_audits_total{job="busy", outcome="passed"}', values: 0+50x30}
      - {series: 'tollkeeper_audits_total{job="once", outcome="failed"}', values: 0+0x9 1+0x20}
    alert_rule_test:
      - alertname: TollkeeperAuditsFailing
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, job: bad}
            exp_annotations: {summary: Over a fifth of the last half hour's audits did not pass}

  - interval: 1m
    input_series:
      - {series: 'tollkeeper_rpcs_total{instance="a", code="RESOURCE_EXHAUSTED"}', values: 0+9x12}
      - {series: 'tollkeeper_rpcs_total{instance="b", code="RESOURCE_EXHAUSTED"}', values: 0 9+0x11}
      - {series: 'tollkeeper_rpcs_total{instance="b", code="OK"}', values: 0+9x12}
    alert_rule_test:
      - alertname: TollkeeperOverloaded
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: a keeps refusing calls at a limit}
