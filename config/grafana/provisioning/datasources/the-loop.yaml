# Goes in Grafana's provisioning/datasources/. Leave it out if Grafana already knows your Prometheus.
apiVersion: 1
datasources:
  - name: the-loop Prometheus
    uid: the-loop-prometheus
    type: prometheus
    access: proxy
    url: http://127.0.0.1:9090
    jsonData:
      timeInterval: 15s # the scrape interval
