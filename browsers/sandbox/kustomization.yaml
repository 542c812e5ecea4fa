# Exposes the profile to k8s/nodes, because kustomize reads no file outside a kustomization's directory.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
configMapGenerator:
  - name: seccomp-profile
    files: [seccomp.json]
