apiVersion: v1
kind: Namespace
metadata:
  name: leafmill
  labels:
    pod-security.kubernetes.io/enforce: restricted
