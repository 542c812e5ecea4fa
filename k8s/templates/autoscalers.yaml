{{- range $role := list "gateway" "static" "browser" }}
{{- $values := get $.Values $role }}
{{- $autoscaler := $values.autoscaler | default "hpa" }}
{{- if eq $autoscaler "hpa" }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
{{ include "leafmill.metadata" (list $ $role) }}
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: {{ $role }} }
  minReplicas: {{ $values.minReplicas }}
  maxReplicas: {{ $values.maxReplicas }}
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: { type: Utilization, averageUtilization: {{ $values.targetCpuUtilization }} }
{{- else if eq $autoscaler "keda" }}
{{- if not $.Values.monitoring.enabled }}
{{- fail "browser.autoscaler=keda requires monitoring.enabled=true, because KEDA queries the metrics that the PodMonitor collects." }}
{{- end }}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
{{ include "leafmill.metadata" (list $ $role) }}
spec:
  scaleTargetRef: { name: {{ $role }} }
  minReplicaCount: {{ $values.minReplicas }}
  maxReplicaCount: {{ $values.maxReplicas }}
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        scaleUp:
          stabilizationWindowSeconds: 0
          policies: [{ type: Percent, value: 100, periodSeconds: 30 }]
        scaleDown:
          stabilizationWindowSeconds: 300
          policies: [{ type: Percent, value: 25, periodSeconds: 60 }]
  triggers:
    - type: prometheus
      metadata:
        serverAddress: {{ quote $.Values.monitoring.prometheusUrl }}
        # Excludes the job backlog: host limits throttle it, so more browsers would not reduce it.
        # Uses max because every gateway reports the same service-wide values.
        query: >-
          max(leafmill_queue_waiting{namespace="{{ $.Release.Namespace }}", lane="browser"}
          + leafmill_queue_running{namespace="{{ $.Release.Namespace }}", lane="browser"})
        # Renders per pod: three quarters of LEAFMILL_TABS.
        threshold: {{ mulf $.Values.env.LEAFMILL_TABS 0.75 | quote }}
        # Treat an empty result as an error, which keeps the replica count, instead of as zero demand.
        ignoreNullValues: 'false'
{{- end }}
{{- end }}
