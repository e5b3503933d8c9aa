# Unit tests of alerts.yml, for promtool. In each, the alert is due for the command or
# pool "sick", and for none of the others.
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - name: an open circuit counts while it probes, but not when it is idle or forced
    interval: 1m
    input_series:
      - series: 'hystrix_circuit_state{job="shop", instance="a", command="sick", state="open"}'
        values: 1 1 0 1 1 0x15
      - series: 'hystrix_circuit_state{job="shop", instance="a", command="sick", state="half_open"}'
        values: 0 0 1 0x17
      - series: 'hystrix_circuit_state{job="shop", instance="b", command="sick", state="open"}'
        values: 1x4 0x15
      - series: 'hystrix_circuit_state{job="shop", instance="c", command="sick", state="closed"}'
        values: 1x20
      - series: 'hystrix_circuit_override{job="shop", instance="a", command="sick", override="force_open"}'
        values: 0x20
      - series: 'hystrix_command_calls_total{job="shop", instance="a", command="sick", outcome="short_circuited"}'
        values: 0+60x20
      - series: 'hystrix_circuit_state{job="shop", instance="a", command="idle", state="open"}'
        values: 1x20
      - series: 'hystrix_command_calls_total{job="shop", instance="a", command="idle", outcome="short_circuited"}'
        values: 0+0x20
      - series: 'hystrix_circuit_state{job="shop", instance="a", command="forced", state="open"}'
        values: 1x20
      - series: 'hystrix_circuit_override{job="shop", instance="a", command="forced", override="force_open"}'
        values: 1x20
      - series: 'hystrix_command_calls_total{job="shop", instance="a", command="forced", outcome="short_circuited"}'
        values: 0+60x20
    alert_rule_test:
      - {alertname: HystrixCircuitOpen, eval_time: 2m, exp_alerts: []}
      - alertname: HystrixCircuitOpen
        eval_time: 3m
        exp_alerts:
          - exp_labels: {job: shop, command: sick, severity: warning}
            exp_annotations: {summary: "shop: the circuit of sick is open on 2 instance(s)"}
      - {alertname: HystrixCircuitOpen, eval_time: 5m, exp_alerts: []}

  - name: errors that reach callers count, but not bad requests or a trickle
    interval: 1m
    input_series:
      - series: 'hystrix_command_unanswered_calls_total{job="shop", instance="a", command="sick"}'
        values: 0+60x20
      - series: 'hystrix_command_calls_total{job="shop", instance="a", command="sick", outcome="failure"}'
        values: 0+60x20
      - series: 'hystrix_command_calls_total{job="shop", instance="a", command="sick", outcome="bad_request"}'
        values: 0+0x20
      - series: 'hystrix_command_calls_total{job="shop", instance="b", command="sick", outcome="success"}'
        values: 0+180x20
      - series: 'hystrix_command_calls_total{job="shop", instance="b", command="sick", outcome="cached"}'
        values: 0+600x20
      - series: 'hystrix_command_unanswered_calls_total{job="shop", instance="a", command="misused"}'
        values: 0+60x20
      - series: 'hystrix_command_calls_total{job="shop", instance="a", command="misused", outcome="bad_request"}'
        values: 0+60x20
      - series: 'hystrix_command_unanswered_calls_total{job="shop", instance="a", command="rare"}'
        values: 0+1x20
      - series: 'hystrix_command_calls_total{job="shop", instance="a", command="rare", outcome="failure"}'
        values: 0+1x20
      - series: 'hystrix_command_calls_total{job="shop", instance="a", command="rare", outcome="bad_request"}'
        values: 0+0x20
    alert_rule_test:
      - {alertname: HystrixCallersGetErrors, eval_time: 5m, exp_alerts: []}
      - alertname: HystrixCallersGetErrors
        eval_time: 10m
        exp_alerts:
          - exp_labels: {job: shop, command: sick, severity: critical}
            exp_annotations: {summary: "shop: 25% of the calls of sick end in an error that no fallback answers"}

  - name: failures and timeouts count against the runs of the whole fleet
    interval: 1m
    input_series:
      - series: 'hystrix_command_calls_total{job="shop", instance="a", command="sick", outcome="failure"}'
        values: 0+30x20
      - series: 'hystrix_command_calls_total{job="shop", instance="b", command="sick", outcome="timeout"}'
        values: 0+30x20
      - series: 'hystrix_command_calls_total{job="shop", instance="a", command="sick", outcome="success"}'
        values: 0+240x20
      - series: 'hystrix_command_calls_total{job="shop", instance="a", command="sick", outcome="short_circuited"}'
        values: 0+6000x20
      - series: 'hystrix_command_calls_total{job="shop", instance="a", command="fine", outcome="failure"}'
        values: 0+10x20
      - series: 'hystrix_command_calls_total{job="shop", instance="b", command="fine", outcome="success"}'
        values: 0+600x20
      - series: 'hystrix_command_calls_total{job="shop", instance="a", command="rare", outcome="failure"}'
        values: 0+1x20
    alert_rule_test:
      - {alertname: HystrixDependencyFailing, eval_time: 5m, exp_alerts: []}
      - alertname: HystrixDependencyFailing
        eval_time: 10m
        exp_alerts:
          - exp_labels: {job: shop, command: sick, severity: warning}
            exp_annotations: {summary: "shop: 20% of the runs of sick fail or time out"}

  - name: rejections name their limit
    interval: 1m
    input_series:
      - series: 'hystrix_command_rejections_total{job="shop", instance="a", command="sick", limit="pool"}'
        values: 0+60x20
      - series: 'hystrix_command_rejections_total{job="shop", instance="a", command="sick", limit="rate"}'
        values: 0x20
      - series: 'hystrix_command_calls_total{job="shop", instance="a", command="sick", outcome="rejected"}'
        values: 0+60x20
      - series: 'hystrix_command_calls_total{job="shop", instance="a", command="sick", outcome="success"}'
        values: 0+540x20
      - series: 'hystrix_command_rejections_total{job="shop", instance="a", command="fine", limit="pool"}'
        values: 0+1x20
      - series: 'hystrix_command_calls_total{job="shop", instance="a", command="fine", outcome="success"}'
        values: 0+600x20
    alert_rule_test:
      - {alertname: HystrixCallsRejected, eval_time: 5m, exp_alerts: []}
      - alertname: HystrixCallsRejected
        eval_time: 10m
        exp_alerts:
          - exp_labels: {job: shop, command: sick, limit: pool, severity: warning}
            exp_annotations: {summary: "shop: the pool limit of sick rejects 10% of its calls"}

  - name: a pool counts when it stays full
    interval: 1m
    input_series:
      - series: 'hystrix_pool_slots_in_use{job="shop", instance="a", pool="sick"}'
        values: 9x20
      - series: 'hystrix_pool_slots_limit{job="shop", instance="a", pool="sick"}'
        values: 10x20
      - series: 'hystrix_pool_slots_in_use{job="shop", instance="a", pool="spiky"}'
        values: 10 10 10 1x17
      - series: 'hystrix_pool_slots_limit{job="shop", instance="a", pool="spiky"}'
        values: 10x20
    alert_rule_test:
      - {alertname: HystrixPoolNearlyFull, eval_time: 9m, exp_alerts: []}
      - alertname: HystrixPoolNearlyFull
        eval_time: 10m
        exp_alerts:
          - exp_labels: {job: shop, pool: sick, severity: warning}
            exp_annotations: {summary: "shop: pool sick is 90% full"}

  - name: an adaptive pool counts when it nears its ceiling, and not its limit
    interval: 1m
    input_series:
      - series: 'hystrix_pool_slots_in_use{job="shop", instance="a", pool="sick"}'
        values: 9000x20
      - series: 'hystrix_pool_slots_limit{job="shop", instance="a", pool="sick"}'
        values: 9100x20
      - series: 'hystrix_pool_slots_ceiling{job="shop", instance="a", pool="sick"}'
        values: 10000x20
      - series: 'hystrix_pool_slots_in_use{job="shop", instance="a", pool="streams"}'
        values: 2000x20
      - series: 'hystrix_pool_slots_limit{job="shop", instance="a", pool="streams"}'
        values: 2100x20
      - series: 'hystrix_pool_slots_ceiling{job="shop", instance="a", pool="streams"}'
        values: 10000x20
    alert_rule_test:
      - alertname: HystrixPoolNearlyFull
        eval_time: 10m
        exp_alerts:
          - exp_labels: {job: shop, pool: sick, severity: warning}
            exp_annotations: {summary: "shop: pool sick is 90% full"}

  - name: a forced circuit counts after an hour, and a disabled one never
    interval: 1m
    input_series:
      - series: 'hystrix_circuit_override{job="shop", instance="a", command="sick", override="force_closed"}'
        values: 1x70
      - series: 'hystrix_circuit_override{job="shop", instance="a", command="sick", override="force_open"}'
        values: 0x70
      - series: 'hystrix_circuit_override{job="shop", instance="a", command="plain", override="disabled"}'
        values: 1x70
    alert_rule_test:
      - {alertname: HystrixCircuitForced, eval_time: 59m, exp_alerts: []}
      - alertname: HystrixCircuitForced
        eval_time: 1h
        exp_alerts:
          - exp_labels: {job: shop, command: sick, override: force_closed, severity: info}
            exp_annotations: {summary: "shop: sick has had force_closed set for an hour"}
