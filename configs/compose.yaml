# The simulated plant:  docker compose -f configs/compose.yaml --profile demo up --build
# Your plant:           SITE=/path/to/folder docker compose -f configs/compose.yaml up --build -d
#
# SITE holds stillwatch.yaml and the files that it names. Ports are published on loopback unless
# BIND names another address: neither the status page nor Prometheus has a login.
name: stillwatch

x-hardened: &hardened
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local  # rotates, which the default driver does not

services:
  stillwatch:
    <<: *hardened
    build: ..
    init: true
    restart: unless-stopped
    stop_grace_period: 1m
    ports: ["${BIND:-127.0.0.1}:19883:19883"]
    volumes:
      - ${SITE:-./demo}:/etc/stillwatch:ro
      - state:/var/lib/stillwatch

  prometheus:
    <<: *hardened
    image: prom/prometheus:v3.5.0
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=1y
    restart: unless-stopped
    ports: ["${BIND:-127.0.0.1}:9090:9090"]
    volumes:
      - ./prometheus:/etc/prometheus:ro
      - prometheus:/prometheus

  grafana:
    <<: *hardened
    image: grafana/grafana:12.1.1
    restart: unless-stopped
    environment:
      PROMETHEUS_URL: http://prometheus:9090
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/plant.json
    ports: ["${BIND:-127.0.0.1}:3000:3000"]
    volumes:
      - ./grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ./grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana

  mosquitto:
    <<: *hardened
    profiles: [demo]
    image: eclipse-mosquitto:2.0.22
    user: mosquitto
    volumes:
      - ./demo/mosquitto.conf:/mosquitto/config/mosquitto.conf:ro

  plant:
    <<: *hardened
    profiles: [demo]
    build: ..
    init: true
    depends_on: [mosquitto, stillwatch]
    healthcheck:
      disable: true
    # The learning week passes in seconds, so it waits until the daemon has subscribed.
    entrypoint: [sh, -c]
    command:
      - |
        ready="import urllib.request as r; r.urlopen('http://stillwatch:19883/-/ready')"
        until no_proxy=stillwatch python3 -c "$$ready" 2>/dev/null; do sleep 1; done
        exec stillwatch demo --broker mqtt://mosquitto:1883

volumes:
  state:
  prometheus:
  grafana:
