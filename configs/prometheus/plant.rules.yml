# stillwatch's own alerts, for a site that routes everything through Prometheus. Leave this file
# out if stillwatch posts to the same Alertmanager itself, or each alert arrives twice.
#
# The daemon has applied its hysteresis and shelves already, so no rule waits. last_over_time keeps
# a restart of the daemon from looking like a recovery.
groups:
  - name: stillwatch-plant
    rules:
      - alert: StillwatchDrift
        expr: last_over_time(stillwatch_alerts_firing{kind="drift"}[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.unit }} has changed"
          description: The status page names the sensor, and says how far it has moved and since when.

      - alert: StillwatchSharedCause
        expr: last_over_time(stillwatch_alerts_firing{kind="shared_cause"}[15m]) > 0
        labels: {severity: info}
        annotations:
          summary: "The units of {{ $labels.group }} changed together"
          description: They still agree with each other. Look upstream, at the feed and the utilities.

      - alert: StillwatchTwinsDiffer
        expr: last_over_time(stillwatch_alerts_firing{kind="twins_differ"}[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "The units of {{ $labels.group }} have moved apart"
          description: It is not yet clear which one moved. The status page names the sensor.

      - alert: StillwatchOperatingPoint
        expr: last_over_time(stillwatch_alerts_firing{kind="operating_point"}[15m]) > 0
        labels: {severity: info}
        annotations:
          summary: "{{ or $labels.unit $labels.group }} runs outside the conditions that were learned"
          description: Confirm that this operating point is meant.

      - alert: StillwatchSensor
        expr: last_over_time(stillwatch_alerts_firing{kind="sensor"}[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "A sensor of {{ $labels.unit }} is stuck, bad or missing"
          description: The status page names the sensor.

      - alert: StillwatchSilent
        expr: last_over_time(stillwatch_alerts_firing{kind="silent"}[15m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "No data from {{ or $labels.unit $labels.group }}"
          description: Check the gateway, the network and the broker.

      - alert: StillwatchWear
        expr: last_over_time(stillwatch_alerts_firing{kind="wear"}[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.unit }} may soon reach a wear limit"
          description: Plan a cleaning. The status page has the forecast.
