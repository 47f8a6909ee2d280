# A 409 (a verdict) and a 422 (bad input) are the service doing its job, so neither raises an alert.
groups:
  - name: thresholdtrace
    rules:
      # Without /healthz and /metrics, whose steady successes would dilute every share.
      - record: status:thresholdtrace_operations:rate5m
        expr: >-
          sum by (status) (rate(thresholdtrace_requests_total{route=~"/(trace|gate|compare|curve|certify|verify)"}[5m]))

      - alert: ThresholdtraceDown
        expr: absent(up{job="thresholdtrace"} == 1)
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: No replica answers, so every pipeline that gates through the service is blocked.

      - alert: ThresholdtraceReplicaDown
        expr: up{job="thresholdtrace"} == 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} does not answer."

      # A status has no series until it first occurs, and increase() misses that first step.
      - alert: ThresholdtraceFault
        expr: >-
          count by (route) (
            increase(thresholdtrace_requests_total{status="500"}[15m]) > 0
            or
            thresholdtrace_requests_total{status="500"} > 0
              unless last_over_time(thresholdtrace_requests_total{status="500"}[1h] offset 15m)
          )
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.route }} answered 500. The log line's fault field says where."

      - alert: ThresholdtraceFull
        expr: >-
          sum(status:thresholdtrace_operations:rate5m{status="503"})
          / sum(status:thresholdtrace_operations:rate5m) > 0.05
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value | humanizePercentage }} of operations get a 503. Add replicas, or room in TMPDIR."

      - alert: ThresholdtraceTokensRefused
        expr: >-
          sum(status:thresholdtrace_operations:rate5m{status="401"})
          / sum(status:thresholdtrace_operations:rate5m) > 0.5
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value | humanizePercentage }} of operations get a 401. Was a token withdrawn?"

      - alert: ThresholdtraceSlow
        expr: >-
          histogram_quantile(0.95, sum by (route, le) (
            rate(thresholdtrace_request_duration_seconds_bucket{route=~"/(trace|gate|compare|curve|certify|verify)"}[5m])
          )) > 10
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "More than one in twenty requests to {{ $labels.route }} takes over 10 seconds."
