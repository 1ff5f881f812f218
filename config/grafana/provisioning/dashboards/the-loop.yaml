# Goes in Grafana's provisioning/dashboards/, with the-loop.json in the folder named below.
apiVersion: 1
providers:
  - name: the-loop
    type: file
    options:
      path: /var/lib/grafana/dashboards/the-loop
