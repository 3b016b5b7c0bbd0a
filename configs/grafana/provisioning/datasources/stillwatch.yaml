apiVersion: 1
datasources:
  - name: Prometheus
    uid: stillwatch-prometheus
    type: prometheus
    access: proxy
    url: $PROMETHEUS_URL  # from Grafana's environment; or write it here
    isDefault: true
    jsonData:
      timeInterval: 15s  # the scrape interval
