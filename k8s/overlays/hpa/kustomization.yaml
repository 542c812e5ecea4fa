# Scales every role on CPU. It needs metrics-server and no custom resources.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: leafmill
resources:
  - ../../base
  - rendered.yaml
