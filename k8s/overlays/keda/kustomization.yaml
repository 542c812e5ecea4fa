# Scales browser pods on demand for tabs. It needs metrics-server, KEDA and the Prometheus Operator.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: leafmill
resources:
  - ../../base
  - ../../monitoring
  - rendered.yaml
