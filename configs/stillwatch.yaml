# The config reference. The keys that stand make a complete config. A key behind "#" is optional,
# and shows its default unless its note says "e.g.". Check a config with: stillwatch check -c FILE
#
# Durations are written like 30s, 15m, 12h or 7d. A relative path starts at this file's folder.
# A secret is plain text, {file: PATH}, {env: NAME} or {credential: NAME} (systemd's LoadCredential).

mqtt:
  url: mqtts://broker.example:8883  # or mqtt://, ws://, wss://
  #username: stillwatch             # e.g.
  #password: {file: mqtt-password}  # e.g.; a secret
  #tls:
  #  ca: plant-ca.pem               # e.g.; by default, the system's CAs
  #  cert: client.pem               # e.g.; a client certificate
  #  key: client.key                # e.g.
  #  key_password: {text: changeme} # e.g.; a secret
  #version: auto                    # 5, then 3.1.1; or name one
  #client_id: stillwatch-north      # e.g.; by default made once and kept in state_dir
  #session_expiry: 30d              # how long an MQTT 5 broker queues for an absent daemon
  #keepalive: 30s

#listen: 127.0.0.1:19883            # the status page and /metrics: read-only, with no login
#external_url: https://stillwatch.example  # e.g.; the page as people reach it, for links
#state_dir: state                   # a change needs a restart
#timezone: UTC                      # for messages, and for times that name no zone
#retention: 90d                     # of readings; references, wear history and the journal stay
#log:
#  level: info                      # debug, info, warning or error
#  format: text                     # or json

# These nine keys may also stand in a group, for that group alone.
#period: 1m                         # readings are averaged into one sample per period
#learn: 7d                          # the running time that becomes the reference
#sensitivity: 1                     # 0.1 to 10; above 1 alerts sooner and more often
#lateness: 2m                       # 2 periods; a later reading is stored but not analysed
#twin_wait: 15m                     # 15 periods; then a unit goes on without its twin
#hold: 15m                          # 15 periods, or forever: how long a sensor's value stands
#settle: 1h                         # or 60 periods if less: not judged after a stop or a pause
#reference: growing                 # or fixed: nothing is learned after the first stretch
#standing_after: 1d                 # or never: an alert that has stopped growing then closes
#silent_after: 15m                  # 15 periods, and at least 30s, without data raise "silent"
#windows: [1d, 7d]                  # of d_α

groups:
  stills:                           # twins: units on one feed with the same tags; one is enough
    units:                          # a plain list of names works too, here and below
      column-1:
      column-2:
        #label: North column        # e.g.; the name that people use
    sensors:
      abv:
        #label: Alcohol content     # e.g.
        #unit: "% vol"              # e.g.
        #hold: 2h                   # e.g.; for an analyser, or a tag sent only on change
      level:
      t_in:
      t_out:
      p_vapor:
    #conditions: [feed_flow, abv_setpoint]  # e.g.; they explain the sensors, and are never blamed
    #states: [mode]                 # e.g.; tags that only stopped_when reads; may hold words
    #stopped_when: feed_flow < 5 or mode == 'CIP'  # e.g.
    #wear:
    #  fouling:                     # e.g.; an indicator that creeps to a limit until cleaned
    #    value: p_vapor - 101.3     # e.g.; by default, the sensor of the indicator's name
    #    limit: 64                  # e.g.; the only key that it needs
    #    clean: 34                  # e.g.; learned if left out
    #    covariates: [feed_flow]    # e.g.; what may set the rate; by default, the conditions
    #    horizon: 7d                # alert when the limit may be reached this soon
    #    label: Pressure drop       # e.g.
    #    unit: kPa                  # e.g.

# docs/connecting.md explains these, with each payload shape. "stillwatch discover" writes them.
sources:
  - topic: plant/{unit}/{sensor}    # 94.6   or   {"ts": 1780272000, "value": 94.6}
  - topic: plant/{unit}             # {"ts": "2026-06-01T00:00:00Z", "abv": 94.6, "level": 61.5}
  #- topic: gateway/kepware         # e.g., as is the rest of this section
  #  format: kepware                # by default auto
  #  pattern: Still.{unit}.{sensor} # how to take a plant tag's name apart
  #  unit_aliases: {Col1: column-1, Col2: column-2}
  #  sensor_aliases: {AI101: abv}
  #  tags: {FT-100: stills/feed_flow}  # one by one; a group's name feeds all its units
  #- topic: lab/{line}
  #  unit: column-{line}            # unit, sensor and tag may use the topic's placeholders
  #  sensor: "{field}"
  #  tag: "{field}"
  #  layout:                        # a JSON shape of your own: where it keeps things
  #    records: batches
  #    readings: results
  #    name: analyte
  #    value: result
  #    time: sampled
  #    quality: state
  #    good: [approved]
  #    errors: failed
  #    labels: origin
  #- topic: ie/d/j/simatic/v1/s7c1/dp/r/{unit}/default
  #  format: siemens
  #  metadata_topic: ie/m/j/simatic/v1/s7c1/dp
  #- topic: spBv1.0/Plant/+/Edge1/{unit}
  #  rebirth: false                 # true lets the daemon publish requests for a missed birth

# docs/receivers.md explains these.
webhooks:
  - url: http://127.0.0.1:9000/hook # a secret; gets Alertmanager's webhook format, version 4
    #name: mes                      # e.g.; in logs and metrics; by default, its type
    #type: webhook                  # or alertmanager, slack, teams, pagerduty
    #min_severity: info             # or warning, critical
    #signing_secret: {env: HOOK_SIGNING_SECRET}  # e.g.; Standard Webhooks
    #token: {credential: hook-token}  # e.g.; sent as Authorization: Bearer
    #headers: {X-Plant: north}      # e.g.; each value is a secret
    #ca: plant-ca.pem               # e.g.
    #timeout: 10s
  #- type: pagerduty                # e.g.
  #  routing_key: {file: pagerduty-key}

#heartbeat:                         # e.g.; called while the daemon is healthy
#  url: https://watcher.example/ping/stillwatch
#  every: 1m
#  method: GET                      # or POST

#severity:                          # e.g.; the first rule that matches wins
#  - {kind: drift, sensor: abv, severity: critical}
#  - {group: stills, unit: column-2, severity: info}
