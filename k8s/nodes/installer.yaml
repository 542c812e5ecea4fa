apiVersion: v1
kind: Namespace
metadata:
  name: leafmill-nodes
  labels:
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: seccomp-profile
spec:
  selector:
    matchLabels: { app.kubernetes.io/name: leafmill-seccomp-profile }
  template:
    metadata:
      labels: { app.kubernetes.io/name: leafmill-seccomp-profile }
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 1
      nodeSelector: { kubernetes.io/os: linux }
      tolerations: [{ operator: Exists }]
      containers:
        - name: install
          image: busybox:1.37
          command:
            - sh
            - -ec
            - cp /profile/seccomp.json /node/next; mv /node/next /node/seccomp.json; exec sleep 2147483647
          resources:
            requests: { cpu: 1m, memory: 8Mi }
            limits: { memory: 32Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
            seccompProfile: { type: RuntimeDefault }
          volumeMounts:
            - { name: profile, mountPath: /profile }
            - { name: node, mountPath: /node }
      volumes:
        - { name: profile, configMap: { name: seccomp-profile } }
        - { name: node, hostPath: { path: /var/lib/kubelet/seccomp/leafmill, type: DirectoryOrCreate } }
