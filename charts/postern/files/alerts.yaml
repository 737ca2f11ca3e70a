groups:
  - name: postern
    rules:
      - alert: PosternRequestErrors
        expr: sum by (namespace, cause) (rate(postern_errors_total{namespace="RELEASE_NAMESPACE"}[5m])) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Admission requests meet errors, with the cause {{ $labels.cause }}
          description: They follow onError or the failure policy. The gateway's log names each binding and cause.
      - alert: PosternSlowAdmission
        expr: >-
          histogram_quantile(0.99, sum by (namespace, le)
          (rate(postern_request_duration_seconds_bucket{namespace="RELEASE_NAMESPACE"}[5m]))) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: One admission request in a hundred takes more than a second
          description: postern_backend_call_duration_seconds shows which backend is slow.
      - alert: PosternNoLeader
        expr: >-
          max by (namespace) (postern_watcher_leader{namespace="RELEASE_NAMESPACE"}) < 1
          or absent(postern_watcher_leader{namespace="RELEASE_NAMESPACE"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No watcher leads
          description: Watches, finalizers, schedules, scans and the renewal of certificates have stopped.
      - alert: PosternWebhookErrors
        expr: sum by (namespace) (rate(postern_webhook_errors_total{namespace="RELEASE_NAMESPACE"}[5m])) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: The watcher cannot write the webhook configurations
          description: New rules may not be in force. The leader's log has the cause.
      - alert: PosternCertificateExpiring
        expr: >-
          min by (namespace, certificate)
          (postern_certificate_expiry_timestamp_seconds{namespace="RELEASE_NAMESPACE"}) - time() < 7 * 86400
        for: 30m
        labels: {severity: critical}
        annotations:
          summary: The certificate {{ $labels.certificate }} expires within a week
          description: It should have been renewed by now. The leader's log has the cause.
      - alert: PosternWatchFailing
        expr: max by (namespace, kind) (postern_watch_failing{namespace="RELEASE_NAMESPACE"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The watcher cannot watch {{ $labels.kind }}
          description: Its role may lack list and watch on that kind.
      - alert: PosternDeliveriesFailing
        expr: >-
          sum by (namespace, binding)
          (rate(postern_handler_deliveries_total{namespace="RELEASE_NAMESPACE", result="failed"}[5m])) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Deliveries to {{ $labels.binding }} keep failing
          description: The objects have Warning Events with the cause.
