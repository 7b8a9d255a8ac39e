# Alerts for `ctxprof-ingest serve` and `watch`, scraped under the job "ctxprof".
groups:
  - name: ctxprof
    rules:
      - alert: CtxprofDown
        expr: up{job="ctxprof"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The server does not answer, and profiles wait on their hosts.

      - alert: CtxprofCommitsFail
        expr: increase(ctxprof_failed_commits_total[5m]) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Commits keep failing. The log says why.

      - alert: CtxprofDiskFills
        expr: predict_linear(ctxprof_store_disk_free_bytes[6h], 24 * 3600) < 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: The store's disk will be full within a day.

      - alert: CtxprofRejects
        expr: increase(ctxprof_profiles_total{outcome="rejected"}[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: Profiles were rejected. `ctxprof-query rejects` says why.

      - alert: CtxprofNoProfiles
        expr: increase(ctxprof_profiles_total{outcome="merged"}[1h]) == 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: No profile has arrived for two hours.

      - alert: CtxprofPushesBack
        expr: increase(ctxprof_uploads_pushed_back_total[5m]) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Uploads outrun commits.

      - alert: CtxprofNotConsuming
        expr: ctxprof_nats_consuming == 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: The server has lost NATS or its shards.

      # Keep the limit above --forward-every.
      - alert: CtxprofForwardingLags
        expr: ctxprof_forward_lag_seconds > 900
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The centre is more than 15 minutes behind this server.

      # A store takes at most 100,000.
      - alert: CtxprofManySeries
        expr: ctxprof_store_series > 80000
        labels: {severity: warning}
        annotations:
          summary: The store is near its limit of series.
