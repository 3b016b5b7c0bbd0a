global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - plant.rules.yml
  - health.rules.yml

scrape_configs:
  - job_name: stillwatch  # the health rules and dashboard look for this name
    static_configs:
      - targets: ["stillwatch:19883"]  # its name under Compose; on one host, 127.0.0.1:19883

#alerting:
#  alertmanagers:
#    - static_configs:
#        - targets: ["127.0.0.1:9093"]
