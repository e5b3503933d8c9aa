# Alert rules for the metrics of hystrixprom. Add this file to Prometheus's rule_files,
# and set the thresholds to suit your services. To check an edit:
#
#   promtool test rules alerts_test.yml
groups:
  - name: hystrix
    rules:
      # A circuit with no traffic stays open until its next call, and harms nobody.
      - alert: HystrixCircuitOpen
        expr: |
          sum by (job, command) (
            hystrix_circuit_state{state!="closed"}
            unless ignoring (state, override) hystrix_circuit_override{override="force_open"} == 1
          ) > 0
          and
          sum by (job, command) (rate(hystrix_command_calls_total{outcome="short_circuited"}[5m])) > 0
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.job }}: the circuit of {{ $labels.command }} is open on {{ $value }} instance(s)"

      # Bad requests are the callers' own fault, and are left out.
      - alert: HystrixCallersGetErrors
        expr: |
          (
            sum by (job, command) (rate(hystrix_command_unanswered_calls_total[5m]))
            - sum by (job, command) (rate(hystrix_command_calls_total{outcome="bad_request"}[5m]))
          )
          / (sum by (job, command) (rate(hystrix_command_calls_total{outcome!="cached"}[5m])) > 0.1)
          > 0.05
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.job }}: {{ $value | humanizePercentage }} of the calls of {{ $labels.command }} end in an error that no fallback answers"

      - alert: HystrixDependencyFailing
        expr: |
          sum by (job, command) (rate(hystrix_command_calls_total{outcome=~"failure|timeout"}[5m]))
          / (sum by (job, command) (rate(hystrix_command_calls_total{outcome=~"success|failure|timeout"}[5m])) > 0.1)
          > 0.1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.job }}: {{ $value | humanizePercentage }} of the runs of {{ $labels.command }} fail or time out"

      - alert: HystrixCallsRejected
        expr: |
          sum by (job, command, limit) (rate(hystrix_command_rejections_total[5m]))
          / ignoring (limit) group_left () (sum by (job, command) (rate(hystrix_command_calls_total{outcome!="cached"}[5m])) > 0.1)
          > 0.01
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.job }}: the {{ $labels.limit }} limit of {{ $labels.command }} rejects {{ $value | humanizePercentage }} of its calls"

      # An adaptive limit stays close to the load by design, so its pool is judged by its ceiling.
      - alert: HystrixPoolNearlyFull
        expr: |
          sum by (job, pool) (avg_over_time(hystrix_pool_slots_in_use[5m]))
          / sum by (job, pool) (avg_over_time(hystrix_pool_slots_ceiling[5m]) or avg_over_time(hystrix_pool_slots_limit[5m]))
          > 0.8
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.job }}: pool {{ $labels.pool }} is {{ $value | humanizePercentage }} full"

      # For the switch that was thrown during an incident, and then forgotten.
      - alert: HystrixCircuitForced
        expr: |
          sum by (job, command, override) (hystrix_circuit_override{override=~"force_open|force_closed"}) > 0
        for: 1h
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.job }}: {{ $labels.command }} has had {{ $labels.override }} set for an hour"
