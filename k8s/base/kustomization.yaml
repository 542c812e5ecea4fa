apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: leafmill
resources:
  - namespace.yaml
  - rendered.yaml
# A generated ConfigMap has a content hash in its name, so a changed setting restarts the pods.
configMapGenerator:
  - name: leafmill
    envs: [rendered.env]
  - name: redis
    files: [redis.conf]
generatorOptions:
  labels: { app.kubernetes.io/name: leafmill }
