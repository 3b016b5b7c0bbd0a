# promtool test rules configs/prometheus/rules.test.yml
rule_files: [plant.rules.yml, health.rules.yml]
evaluation_interval: 1m

tests:
  - name: a drift fires at once, outlasts a restart of the daemon, and resolves at once
    interval: 1m
    input_series:
      - series: stillwatch_alerts_firing{kind="drift", group="stills", unit="column-2"}
        values: 0 0 1 1 stale _x5 1 0
      - series: stillwatch_alerts_firing{kind="drift", group="stills", unit="column-1"}
        values: 0x11
    alert_rule_test:
      - {alertname: StillwatchDrift, eval_time: 1m}
      - alertname: StillwatchDrift
        eval_time: 2m
        exp_alerts: &drift
          - exp_labels: {severity: warning, kind: drift, group: stills, unit: column-2}
            exp_annotations:
              summary: column-2 has changed
              description: The status page names the sensor, and says how far it has moved and since when.
      - {alertname: StillwatchDrift, eval_time: 8m, exp_alerts: *drift}
      - {alertname: StillwatchDrift, eval_time: 11m}

  - name: wear names its unit, and a silent group its group
    interval: 1m
    input_series:
      - series: stillwatch_alerts_firing{kind="wear", group="stills", unit="column-1"}
        values: 1x1
      - series: stillwatch_alerts_firing{kind="silent", group="stills"}
        values: 1x1
    alert_rule_test:
      - alertname: StillwatchWear
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: warning, kind: wear, group: stills, unit: column-1}
            exp_annotations:
              summary: column-1 may soon reach a wear limit
              description: Plan a cleaning. The status page has the forecast.
      - alertname: StillwatchSilent
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical, kind: silent, group: stills}
            exp_annotations:
              summary: No data from stills
              description: Check the gateway, the network and the broker.

  - name: a restart is no death, but minutes are
    interval: 1m
    input_series:
      - series: up{job="stillwatch", instance="a"}
        values: 1 0 1 0x5
    promql_expr_test:
      - {expr: ALERTS, eval_time: 2m}
      - expr: &firing count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 5m
        exp_samples: &down [{labels: '{alertname="StillwatchDown"}', value: 1}]

  - name: a target that has gone from the scrape config is dead too
    interval: 1m
    promql_expr_test:
      - {expr: *firing, eval_time: 3m, exp_samples: *down}

  - name: a healthy daemon raises nothing, and a sick one everything
    interval: 1m
    input_series:
      - {series: 'up{job="stillwatch"}', values: 1x240}
      - {series: stillwatch_status_timestamp_seconds, values: 0+60x120 7200x119}
      - {series: stillwatch_mqtt_subscribed, values: 1x120 0x119}
      - {series: stillwatch_mqtt_sessions_lost_total, values: 0x210 1x29}
      - {series: stillwatch_store_writable, values: 1x120 0x119}
      - {series: stillwatch_outbox_oldest_timestamp_seconds, values: 0+60x120 7200x119}
      - {series: stillwatch_config_last_reload_successful, values: 1x120 0x119}
      - {series: 'stillwatch_analysis_failures_total{group="a"}', values: 0x120 1+1x119}
      - {series: 'stillwatch_wear_refit_failures_total{group="a"}', values: 0x120 1+1x119}
      - {series: 'stillwatch_readings_total{unit="a"}', values: 0+50x240}
      - {series: 'stillwatch_late_readings_total{unit="a"}', values: 0+1x120 150+40x119}
    promql_expr_test:
      - {expr: *firing, eval_time: 2h}
      - expr: *firing
        eval_time: 4h
        exp_samples:
          - {labels: '{alertname="StillwatchStalled"}', value: 1}
          - {labels: '{alertname="StillwatchBrokerUnreachable"}', value: 1}
          - {labels: '{alertname="StillwatchSessionLost"}', value: 1}
          - {labels: '{alertname="StillwatchStoreUnwritable"}', value: 1}
          - {labels: '{alertname="StillwatchDeliveryStuck"}', value: 1}
          - {labels: '{alertname="StillwatchConfigRefused"}', value: 1}
          - {labels: '{alertname="StillwatchAnalysisFailing"}', value: 1}
          - {labels: '{alertname="StillwatchRefitsFailing"}', value: 1}
          - {labels: '{alertname="StillwatchReadingsLate"}', value: 1}
