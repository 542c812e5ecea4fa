# Rendered from the Helm chart in k8s/ by `npm run render:k8s`. Do not edit.
---
# Source: leafmill/templates/autoscalers.yaml
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: browser
  namespace: "leafmill"
  labels: { app.kubernetes.io/name: leafmill }
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: browser }
  minReplicas: 2
  maxReplicas: 20
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: { type: Utilization, averageUtilization: 60 }
