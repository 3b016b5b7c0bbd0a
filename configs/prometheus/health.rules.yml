# What stillwatch cannot be relied on to say itself. Load these whichever way its alerts travel.
groups:
  - name: stillwatch-health
    rules:
      - alert: StillwatchDown
        expr: up{job="stillwatch"} == 0 or absent(up{job="stillwatch"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: stillwatch is down, and the plant is not watched
          description: Its alerts may resolve by themselves now. That is no recovery.

      - alert: StillwatchStalled
        expr: timestamp(stillwatch_status_timestamp_seconds) - stillwatch_status_timestamp_seconds > 300
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: stillwatch answers, but its figures are {{ $value | humanizeDuration }} old
          description: Read its log and restart it. If it is well, compare the two hosts' clocks.

      - alert: StillwatchBrokerUnreachable
        expr: stillwatch_mqtt_subscribed == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: stillwatch has no subscription at the broker
          description: The status page and the log name the cause.

      - alert: StillwatchSessionLost
        expr: increase(stillwatch_mqtt_sessions_lost_total[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: The broker forgot stillwatch's session, and any readings queued in it
          description: Turn on the broker's persistence.

      - alert: StillwatchStoreUnwritable
        expr: stillwatch_store_writable == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: stillwatch cannot write its store, so it takes no readings and sends no alerts
          description: Make room on the disk. The broker keeps the readings while its queue lasts.

      - alert: StillwatchDeliveryStuck
        expr: time() - stillwatch_outbox_oldest_timestamp_seconds > 900
        labels: {severity: critical}
        annotations:
          summary: "Alerts have waited {{ $value | humanizeDuration }} for {{ $labels.receiver }}"
          description: stillwatch test-alert says why. The alerts are kept until it takes them.

      - alert: StillwatchConfigRefused
        expr: stillwatch_config_last_reload_successful == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: stillwatch refused its new config, and would not start with it
          description: The old config is still in use. stillwatch check names the mistake.

      - alert: StillwatchAnalysisFailing
        expr: increase(stillwatch_analysis_failures_total[1h]) > 0
        labels: {severity: critical}
        annotations:
          summary: "Readings of {{ $labels.group }} could not be analysed"
          description: The log has the error.

      - alert: StillwatchRefitsFailing
        expr: >-
          increase(stillwatch_wear_refit_failures_total[1d]) > 2
          or increase(stillwatch_partition_refit_failures_total[1d]) > 2
        labels: {severity: warning}
        annotations:
          summary: Refits keep failing, so a wear forecast or d_α rests on an older model
          description: The log has the error.

      - alert: StillwatchReadingsLate
        expr: rate(stillwatch_late_readings_total[1h]) / rate(stillwatch_readings_total[1h]) > 0.1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the readings of {{ $labels.unit }} come too late"
          description: They are stored but not analysed. Check the gateways' clocks, or raise lateness.
