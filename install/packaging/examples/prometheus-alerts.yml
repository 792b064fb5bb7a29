# Alert rules for the figures that "keyprint metrics" prints. Name this file under
# rule_files in prometheus.yml. On each machine, have cron or a timer run:
#
#   cd /var/lib/prometheus/node-exporter && keyprint metrics >keyprint.new && mv keyprint.new keyprint.prom
#
# The machines of a fleet all report the same users and logins, so the rules about
# those fire once for each machine. Have Alertmanager group them by alertname.
groups:
  - name: keyprint
    rules:
      - alert: KeyprintPasswordStolen
        expr: keyprint_users_password_stolen > 0
        labels:
          severity: critical
        annotations:
          summary: Someone else seems to know a user's password.
          description: >-
            "keyprint status" names the user, and "keyprint log USER" shows the tries.
            Have the password changed, and then run "keyprint clear USER".

      - alert: KeyprintFault
        expr: keyprint_faults > 0
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: keyprint has a fault on {{ $labels.instance }}.
          description: Run "keyprint doctor" there.

      - alert: KeyprintMachineCutOff
        expr: keyprint_fleet_reachable == 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} cannot reach the fleet's database."
          description: Locks and revoked codes do not reach it. Run "keyprint fleet status" there.

      # This one also finds a machine that Prometheus cannot reach either.
      - alert: KeyprintMachineSilent
        expr: min by (machine) (keyprint_fleet_silence_seconds) > 3600
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.machine }} has not reached the fleet's database for an hour."
          description: If it is gone for good, run "keyprint fleet revoke" for it.

      - record: keyprint:checked_logins:sum
        expr: sum without (way) (keyprint_recent_logins{way=~"first-try|retried|fallback"})

      - record: keyprint:fallbacks:ratio
        expr: sum without (way) (keyprint_recent_logins{way="fallback"}) / (keyprint:checked_logins:sum > 0)

      # A few logins say little, so it takes twenty in the day.
      - alert: KeyprintFallbacksRising
        expr: >-
          keyprint:fallbacks:ratio > 0.15
          and keyprint:fallbacks:ratio > 2 * avg_over_time(keyprint:fallbacks:ratio[6d] offset 1d)
          and keyprint:checked_logins:sum >= 20
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: The share of logins that need a code has doubled on {{ $labels.instance }}.
          description: Run "keyprint report --since 1d" to see who needs them, and why.

      - alert: KeyprintMetricsStale
        expr: time() - node_textfile_mtime_seconds{file=~"(.*/)?keyprint.prom"} > 3600
        labels:
          severity: warning
        annotations:
          summary: keyprint's figures on {{ $labels.instance }} are more than an hour old.
          description: Check the job that runs "keyprint metrics" there.
