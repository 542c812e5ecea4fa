# Rendered from the Helm chart in k8s/ by `npm run render:k8s`. Do not edit.
---
# Source: leafmill/templates/network-policies.yaml
# Defense in depth for Leafmill's address guard. Requires a network plugin that enforces policies.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: roles
  namespace: "leafmill"
  labels: { app.kubernetes.io/name: leafmill }
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/name: leafmill }
    matchExpressions:
      - { key: app.kubernetes.io/component, operator: In, values: [ gateway, static, browser ] }
  policyTypes: [ Ingress, Egress ]
  ingress:
    - from:
        - namespaceSelector: {}
          podSelector:
            matchExpressions:
              - { key: app.kubernetes.io/name, operator: In, values: [ prometheus, prometheus-agent ] }
      ports: [ { port: 3000 } ]
  egress:
    - to:
        - podSelector:
            matchLabels: { app.kubernetes.io/name: leafmill, app.kubernetes.io/component: redis }
      ports: [ { port: 6379 } ]
    - to:
        - namespaceSelector:
            matchLabels: { kubernetes.io/metadata.name: kube-system }
          podSelector:
            # Not matchLabels, to which a kustomize overlay would add its own labels.
            matchExpressions:
              - { key: k8s-app, operator: In, values: [ kube-dns ] }
      ports: [ { port: 53, protocol: UDP }, { port: 53, protocol: TCP } ]
    - to:
        - ipBlock:
            cidr: 0.0.0.0/0
            except:
              - 0.0.0.0/8
              - 10.0.0.0/8
              - 100.64.0.0/10
              - 127.0.0.0/8
              - 168.63.129.16/32
              - 169.254.0.0/16
              - 172.16.0.0/12
              - 192.0.0.0/24
              - 192.168.0.0/16
              - 198.18.0.0/15
              - 224.0.0.0/3
        - ipBlock:
            cidr: 2000::/3
            except: [ 2001::/32, 2002::/16 ]
      ports: [ { protocol: TCP } ]
---
# Source: leafmill/templates/network-policies.yaml
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: gateway
  namespace: "leafmill"
  labels: { app.kubernetes.io/name: leafmill }
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/name: leafmill, app.kubernetes.io/component: gateway }
  policyTypes: [ Ingress ]
  ingress:
    - ports: [ { port: 3000 } ]
---
# Source: leafmill/templates/network-policies.yaml
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: redis
  namespace: "leafmill"
  labels: { app.kubernetes.io/name: leafmill }
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/name: leafmill, app.kubernetes.io/component: redis }
  policyTypes: [ Ingress, Egress ]
  ingress:
    - from:
        - podSelector:
            matchLabels: { app.kubernetes.io/name: leafmill }
            matchExpressions:
              - { key: app.kubernetes.io/component, operator: In, values: [ gateway, static, browser ] }
      ports: [ { port: 6379 } ]
---
# Source: leafmill/templates/roles.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: gateway
  namespace: "leafmill"
  labels: { app.kubernetes.io/name: leafmill }
spec:
  maxUnavailable: 25%
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app.kubernetes.io/name: leafmill, app.kubernetes.io/component: gateway }
---
# Source: leafmill/templates/roles.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: static
  namespace: "leafmill"
  labels: { app.kubernetes.io/name: leafmill }
spec:
  maxUnavailable: 25%
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app.kubernetes.io/name: leafmill, app.kubernetes.io/component: static }
---
# Source: leafmill/templates/roles.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: browser
  namespace: "leafmill"
  labels: { app.kubernetes.io/name: leafmill }
spec:
  maxUnavailable: 25%
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app.kubernetes.io/name: leafmill, app.kubernetes.io/component: browser }
---
# Source: leafmill/templates/redis.yaml
apiVersion: v1
kind: Service
metadata:
  name: redis
  namespace: "leafmill"
  labels: { app.kubernetes.io/name: leafmill }
spec:
  selector: { app.kubernetes.io/name: leafmill, app.kubernetes.io/component: redis }
  ports: [ { name: redis, port: 6379, targetPort: redis } ]
---
# Source: leafmill/templates/roles.yaml
apiVersion: v1
kind: Service
metadata:
  name: gateway
  namespace: "leafmill"
  labels: { app.kubernetes.io/name: leafmill }
spec:
  selector: { app.kubernetes.io/name: leafmill, app.kubernetes.io/component: gateway }
  ports: [ { name: http, port: 80, targetPort: http } ]
---
# Source: leafmill/templates/roles.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: gateway
  namespace: "leafmill"
  labels: { app.kubernetes.io/name: leafmill }
spec:
  selector:
    matchLabels: { app.kubernetes.io/name: leafmill, app.kubernetes.io/component: gateway }
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 25% }
  template:
    metadata:
      labels: { app.kubernetes.io/name: leafmill, app.kubernetes.io/component: gateway }
    spec:
      # Longer than LEAFMILL_DRAIN_SECONDS plus the gateway's preStop.
      terminationGracePeriodSeconds: 110
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        seccompProfile: { type: RuntimeDefault }
      # Without this, each site's name is first tried under every search domain of the cluster.
      dnsConfig:
        options: [ { name: ndots, value: '1' } ]
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: leafmill, app.kubernetes.io/component: gateway }
      containers:
        - name: leafmill
          image: "leafmill:0.2.0"
          args: [ gateway ]
          envFrom:
            - configMapRef: { name: leafmill }
            - secretRef: { name: "leafmill" }
          # Referenced explicitly, so that a pod does not start if a key is missing.
          env:
            - name: LEAFMILL_SECRET
              valueFrom: { secretKeyRef: { name: "leafmill", key: LEAFMILL_SECRET } }
            - name: REDIS_PASSWORD
              valueFrom: { secretKeyRef: { name: "leafmill", key: REDIS_PASSWORD } }
            - name: REDIS_URL
              value: redis://:$(REDIS_PASSWORD)@redis:6379
          ports: [ { name: http, containerPort: 3000 } ]
          # A role waits up to a minute for Redis before it listens.
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 60
          readinessProbe:
            # Independent of Redis, so that gateways stay in the Service during an outage and respond with `overloaded`.
            httpGet: { path: /healthz, port: http }
            periodSeconds: 5
            timeoutSeconds: 3
          # Independent of Redis, so that a Redis outage does not restart every pod.
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
            failureThreshold: 6
          # Requests continue to arrive until the endpoint's removal has propagated to every proxy.
          lifecycle:
            preStop: { sleep: { seconds: 10 } }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ ALL ] }
          resources: { "limits": { "memory": "4Gi" }, "requests": { "cpu": "500m", "memory": "512Mi" } }
          volumeMounts:
            - { name: tmp, mountPath: /tmp }
      volumes:
        - { name: tmp, emptyDir: { sizeLimit: 1Gi } }
---
# Source: leafmill/templates/roles.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: static
  namespace: "leafmill"
  labels: { app.kubernetes.io/name: leafmill }
spec:
  selector:
    matchLabels: { app.kubernetes.io/name: leafmill, app.kubernetes.io/component: static }
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 25% }
  template:
    metadata:
      labels: { app.kubernetes.io/name: leafmill, app.kubernetes.io/component: static }
    spec:
      # Longer than LEAFMILL_DRAIN_SECONDS plus the gateway's preStop.
      terminationGracePeriodSeconds: 110
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        seccompProfile: { type: RuntimeDefault }
      # Without this, each site's name is first tried under every search domain of the cluster.
      dnsConfig:
        options: [ { name: ndots, value: '1' } ]
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: leafmill, app.kubernetes.io/component: static }
      containers:
        - name: leafmill
          image: "leafmill:0.2.0"
          args: [ worker, static ]
          envFrom:
            - configMapRef: { name: leafmill }
            - secretRef: { name: "leafmill" }
          # Referenced explicitly, so that a pod does not start if a key is missing.
          env:
            - name: LEAFMILL_SECRET
              valueFrom: { secretKeyRef: { name: "leafmill", key: LEAFMILL_SECRET } }
            - name: REDIS_PASSWORD
              valueFrom: { secretKeyRef: { name: "leafmill", key: REDIS_PASSWORD } }
            - name: REDIS_URL
              value: redis://:$(REDIS_PASSWORD)@redis:6379
          ports: [ { name: http, containerPort: 3000 } ]
          # A role waits up to a minute for Redis before it listens.
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 60
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 5
            timeoutSeconds: 3
          # Independent of Redis, so that a Redis outage does not restart every pod.
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
            failureThreshold: 6
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ ALL ] }
          resources: { "limits": { "memory": "4Gi" }, "requests": { "cpu": "500m", "memory": "512Mi" } }
          volumeMounts:
            - { name: tmp, mountPath: /tmp }
      volumes:
        - { name: tmp, emptyDir: { sizeLimit: 1Gi } }
---
# Source: leafmill/templates/roles.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: browser
  namespace: "leafmill"
  labels: { app.kubernetes.io/name: leafmill }
spec:
  selector:
    matchLabels: { app.kubernetes.io/name: leafmill, app.kubernetes.io/component: browser }
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 25% }
  template:
    metadata:
      labels: { app.kubernetes.io/name: leafmill, app.kubernetes.io/component: browser }
    spec:
      # Longer than LEAFMILL_DRAIN_SECONDS plus the gateway's preStop.
      terminationGracePeriodSeconds: 110
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        seccompProfile: { type: RuntimeDefault }
      # Without this, each site's name is first tried under every search domain of the cluster.
      dnsConfig:
        options: [ { name: ndots, value: '1' } ]
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: leafmill, app.kubernetes.io/component: browser }
      containers:
        - name: leafmill
          image: "leafmill-browser:0.2.0"
          args: [ worker, browser ]
          envFrom:
            - configMapRef: { name: leafmill }
            - secretRef: { name: "leafmill" }
          # Referenced explicitly, so that a pod does not start if a key is missing.
          env:
            - name: LEAFMILL_SECRET
              valueFrom: { secretKeyRef: { name: "leafmill", key: LEAFMILL_SECRET } }
            - name: REDIS_PASSWORD
              valueFrom: { secretKeyRef: { name: "leafmill", key: REDIS_PASSWORD } }
            - name: REDIS_URL
              value: redis://:$(REDIS_PASSWORD)@redis:6379
          ports: [ { name: http, containerPort: 3000 } ]
          # A role waits up to a minute for Redis before it listens.
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 60
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 5
            timeoutSeconds: 3
          # Independent of Redis, so that a Redis outage does not restart every pod.
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
            failureThreshold: 6
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ ALL ] }
            # The runtime's default profile denies Chromium's sandbox. k8s/nodes installs this profile on each node.
            seccompProfile: { type: Localhost, localhostProfile: leafmill/seccomp.json }
          resources: { "limits": { "memory": "4Gi" }, "requests": { "cpu": "2", "memory": "2Gi" } }
          volumeMounts:
            - { name: tmp, mountPath: /tmp }
            - { name: shm, mountPath: /dev/shm }
      volumes:
        # Chromium is configured to use /tmp for shared memory, so /tmp must be memory-backed too.
        - { name: tmp, emptyDir: { medium: Memory, sizeLimit: 1Gi } }
        - { name: shm, emptyDir: { medium: Memory, sizeLimit: 1Gi } }
---
# Source: leafmill/templates/autoscalers.yaml
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: gateway
  namespace: "leafmill"
  labels: { app.kubernetes.io/name: leafmill }
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: gateway }
  minReplicas: 2
  maxReplicas: 10
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: { type: Utilization, averageUtilization: 100 }
---
# Source: leafmill/templates/autoscalers.yaml
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: static
  namespace: "leafmill"
  labels: { app.kubernetes.io/name: leafmill }
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: static }
  minReplicas: 2
  maxReplicas: 10
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: { type: Utilization, averageUtilization: 100 }
---
# Source: leafmill/templates/redis.yaml
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: redis
  namespace: "leafmill"
  labels: { app.kubernetes.io/name: leafmill }
spec:
  serviceName: redis
  replicas: 1
  selector:
    matchLabels: { app.kubernetes.io/name: leafmill, app.kubernetes.io/component: redis }
  template:
    metadata:
      labels: { app.kubernetes.io/name: leafmill, app.kubernetes.io/component: redis }
      annotations:
        cluster-autoscaler.kubernetes.io/safe-to-evict: 'false'
    spec:
      terminationGracePeriodSeconds: 60
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        runAsGroup: 999
        fsGroup: 999
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: redis
          image: "redis:8.8"
          command: [ redis-server, /etc/redis/redis.conf, --requirepass, $(REDISCLI_AUTH) ]
          workingDir: /data
          env:
            - name: REDISCLI_AUTH
              valueFrom: { secretKeyRef: { name: "leafmill", key: REDIS_PASSWORD } }
          ports: [ { name: redis, containerPort: 6379 } ]
          # Redis does not reply PONG while it loads the append-only file.
          readinessProbe:
            exec: { command: [ sh, -c, redis-cli ping | grep -q PONG ] }
            periodSeconds: 2
            timeoutSeconds: 3
            failureThreshold: 10
          livenessProbe:
            tcpSocket: { port: redis }
            failureThreshold: 6
          resources: { "limits": { "memory": "4Gi" }, "requests": { "cpu": "500m", "memory": "3Gi" } }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ ALL ] }
          volumeMounts:
            - { name: data, mountPath: /data }
            - { name: settings, mountPath: /etc/redis }
      volumes:
        - { name: settings, configMap: { name: redis } }
  volumeClaimTemplates:
    - metadata: { name: data, labels: { app.kubernetes.io/name: leafmill } }
      spec:
        accessModes: [ ReadWriteOnce ]
        resources: { requests: { storage: "10Gi" } }
---
# Source: leafmill/templates/ingress.yaml
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: leafmill
  namespace: "leafmill"
  labels: { app.kubernetes.io/name: leafmill }
spec:
  tls: [ { hosts: [ "leafmill.example.com" ], secretName: "leafmill-tls" } ]
  rules:
    - host: "leafmill.example.com"
      http:
        # Paths are allowlisted because the gateway serves /metrics on the same port.
        paths:
          - { path: /api, pathType: Prefix, backend: { service: { name: gateway, port: { name: http } } } }
          - { path: /v1, pathType: Prefix, backend: { service: { name: gateway, port: { name: http } } } }
          - { path: /v2, pathType: Prefix, backend: { service: { name: gateway, port: { name: http } } } }
          - { path: /mcp, pathType: Prefix, backend: { service: { name: gateway, port: { name: http } } } }
          - { path: /files, pathType: Prefix, backend: { service: { name: gateway, port: { name: http } } } }
          - { path: /bot, pathType: Prefix, backend: { service: { name: gateway, port: { name: http } } } }
          - { path: /dashboard, pathType: Prefix, backend: { service: { name: gateway, port: { name: http } } } }
          - { path: /docs, pathType: Prefix, backend: { service: { name: gateway, port: { name: http } } } }
          # Some controllers reject a dot in a path of any other pathType.
          - path: /openapi.json
            pathType: ImplementationSpecific
            backend: { service: { name: gateway, port: { name: http } } }
