# Installs the browser pods' seccomp profile on every node. It writes to the host, so it uses a separate namespace.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: leafmill-nodes
resources:
  - ../../browsers/sandbox
  - installer.yaml
