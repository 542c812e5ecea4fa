# Rendered from the Helm chart in k8s/ by `npm run render:k8s`. Do not edit.
---
# Source: leafmill/templates/autoscalers.yaml
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: browser
  namespace: "leafmill"
  labels: { app.kubernetes.io/name: leafmill }
spec:
  scaleTargetRef: { name: browser }
  minReplicaCount: 2
  maxReplicaCount: 20
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        scaleUp:
          stabilizationWindowSeconds: 0
          policies: [ { type: Percent, value: 100, periodSeconds: 30 } ]
        scaleDown:
          stabilizationWindowSeconds: 300
          policies: [ { type: Percent, value: 25, periodSeconds: 60 } ]
  triggers:
    - type: prometheus
      metadata:
        serverAddress: "http://prometheus-operated.monitoring.svc:9090"
        # Excludes the job backlog: host limits throttle it, so more browsers would not reduce it.
        # Uses max because every gateway reports the same service-wide values.
        query: >-
          max(leafmill_queue_waiting{namespace="leafmill", lane="browser"} +
          leafmill_queue_running{namespace="leafmill", lane="browser"})
        # Renders per pod: three quarters of LEAFMILL_TABS.
        threshold: "6"
        # Treat an empty result as an error, which keeps the replica count, instead of as zero demand.
        ignoreNullValues: 'false'
