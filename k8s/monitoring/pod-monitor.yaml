apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: leafmill
spec:
  selector:
    matchLabels: { app.kubernetes.io/name: leafmill }
  podMetricsEndpoints:
    - port: http
      interval: 10s
      relabelings:
        - { replacement: leafmill, targetLabel: job }
        - { sourceLabels: [__meta_kubernetes_pod_label_app_kubernetes_io_component], targetLabel: role }
