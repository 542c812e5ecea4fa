global:
  scrape_interval: 10s
  evaluation_interval: 30s

rule_files: [/tmp/alerts.yaml]

scrape_configs:
  # Sets the same labels as k8s/monitoring/pod-monitor.yaml. A service name resolves to all of its replicas.
  - job_name: leafmill
    dns_sd_configs:
      - { names: [gateway, static, browser], type: A, port: 3000, refresh_interval: 10s }
    relabel_configs:
      - { source_labels: [__meta_dns_name], target_label: role }
      - { replacement: leafmill, target_label: namespace }
