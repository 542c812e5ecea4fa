{{- if .Values.monitoring.enabled }}
{{- range list "monitoring/pod-monitor.yaml" "monitoring/alerts.yaml" }}
{{- $object := $.Files.Get . | fromYaml }}
---
{{ merge $object (dict "metadata" (dict "namespace" $.Release.Namespace "labels" $.Values.monitoring.labels)) | toYaml }}
{{- end }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: leafmill-dashboard
  namespace: {{ quote .Release.Namespace }}
  labels: { grafana_dashboard: '1' }
data:
  leafmill.json: {{ .Files.Get "monitoring/dashboard.json" | toJson }}
{{- end }}
