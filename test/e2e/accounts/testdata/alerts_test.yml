# For "promtool test rules". Each rule must fire for the machine that is in trouble, and for no other.
rule_files:
  - /usr/local/share/keyprint/examples/prometheus-alerts.yml
evaluation_interval: 5m
tests:
  - interval: 5m
    input_series:
      - {series: 'keyprint_users_password_stolen{instance="a"}', values: 0 0 1 1 0 0}
      - {series: 'keyprint_faults{instance="a"}', values: 0 1 1 1 1 1}
      - {series: 'keyprint_faults{instance="b"}', values: 0 1 0 1 0 0}
      - {series: 'keyprint_fleet_reachable{instance="a"}', values: 1 1 1 0 1 1}
      - {series: 'keyprint_fleet_reachable{instance="b"}', values: 1 1 0 0 0 0}
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 5m
        exp_samples: []
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="KeyprintPasswordStolen", instance="a"}', value: 1}
          - {labels: '{alertname="KeyprintFault", instance="a"}', value: 1}
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 25m
        exp_samples:
          - {labels: '{alertname="KeyprintFault", instance="a"}', value: 1}
          - {labels: '{alertname="KeyprintMachineCutOff", instance="b"}', value: 1}

  - interval: 5m
    input_series:
      - {series: 'keyprint_fleet_silence_seconds{instance="a", machine="a"}', values: 10x20}
      - {series: 'keyprint_fleet_silence_seconds{instance="a", machine="c"}', values: 0+300x20}
      - {series: 'node_textfile_mtime_seconds{instance="a", file="/x/keyprint.prom"}', values: 0+300x20}
      - {series: 'node_textfile_mtime_seconds{instance="b", file="/x/keyprint.prom"}', values: 0x20}
    promql_expr_test:
      - expr: count by (alertname, instance, machine) (ALERTS{alertstate="firing"})
        eval_time: 70m
        exp_samples:
          - {labels: '{alertname="KeyprintMachineSilent", machine="c"}', value: 1}
          - {labels: '{alertname="KeyprintMetricsStale", instance="b"}', value: 1}

  # After three days the share rises on a and on c, which has too few logins. On b it was always high.
  - interval: 5m
    input_series:
      - {series: 'keyprint_recent_logins{instance="a", way="first-try"}', values: 95x864 70x40}
      - {series: 'keyprint_recent_logins{instance="a", way="fallback"}', values: 5x864 30x40}
      - {series: 'keyprint_recent_logins{instance="b", way="first-try"}', values: 70x905}
      - {series: 'keyprint_recent_logins{instance="b", way="fallback"}', values: 30x905}
      - {series: 'keyprint_recent_logins{instance="c", way="first-try"}', values: 9x864 5x40}
      - {series: 'keyprint_recent_logins{instance="c", way="fallback"}', values: 0x864 4x40}
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 71h
        exp_samples: []
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 74h
        exp_samples:
          - {labels: '{alertname="KeyprintFallbacksRising", instance="a"}', value: 1}
