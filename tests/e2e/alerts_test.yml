# For `promtool test rules`: one server is healthy, and the other is not.
rule_files: [../../packaging/prometheus/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - series: ctxprof_forward_lag_seconds{instance="well"}
        values: 60+0x30
      - series: ctxprof_forward_lag_seconds{instance="ill"}
        values: 60+60x30
      - series: ctxprof_failed_commits_total{instance="well"}
        values: 0 1+0x29
      - series: ctxprof_failed_commits_total{instance="ill"}
        values: 0+1x30
    promql_expr_test:
      - expr: sum by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 25m
        exp_samples:
          - labels: '{alertname="CtxprofForwardingLags", instance="ill"}'
            value: 1
          - labels: '{alertname="CtxprofCommitsFail", instance="ill"}'
            value: 1
