apiVersion: 1
providers:
  - name: Tollkeeper
    type: file
    options:
      path: /etc/grafana/dashboards
