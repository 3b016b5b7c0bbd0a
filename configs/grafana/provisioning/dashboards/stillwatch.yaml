apiVersion: 1
providers:
  - name: stillwatch
    folder: stillwatch
    type: file
    options:
      path: /etc/grafana/dashboards
