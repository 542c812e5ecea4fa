# For the Prometheus Operator, and for a Grafana whose sidecar loads dashboards from ConfigMaps.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: leafmill
resources:
  - pod-monitor.yaml
  - alerts.yaml
configMapGenerator:
  - name: leafmill-dashboard
    files: [leafmill.json=dashboard.json]
    options:
      disableNameSuffixHash: true
      labels: { grafana_dashboard: '1' }
