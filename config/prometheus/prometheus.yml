# A whole configuration: prometheus --config.file=config/prometheus/prometheus.yml
# To add the-loop to your own, take the job and the rule file. The alerts and the dashboard
# expect the job's name.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: the-loop
    static_configs:
      - targets: ["127.0.0.1:9787"] # metrics.listen
