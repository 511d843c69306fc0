global:
  scrape_interval: 15s
  evaluation_interval: 15s
rule_files: [alerts.yml]
scrape_configs:
  - job_name: coldshard
    static_configs:
      - targets: [coordinator-1:9464, coordinator-2:9464, root:9464, cold-1:9464, cold-2:9464]
