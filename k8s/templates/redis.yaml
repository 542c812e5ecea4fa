{{- if not .Values.redis.external }}
apiVersion: apps/v1
kind: StatefulSet
{{ include "leafmill.metadata" (list . "redis") }}
spec:
  serviceName: redis
  replicas: 1
  selector:
    matchLabels: {{ include "leafmill.labels" "redis" }}
  template:
    metadata:
      labels: {{ include "leafmill.labels" "redis" }}
      annotations:
        cluster-autoscaler.kubernetes.io/safe-to-evict: 'false'
        checksum/settings: {{ include "leafmill.redisConfig" . | sha256sum | quote }}
    spec:
      terminationGracePeriodSeconds: 60
      {{- include "leafmill.podOptions" (list . .Values.redis) | nindent 6 }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        runAsGroup: 999
        fsGroup: 999
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: redis
          image: {{ print .Values.images.redis.repository ":" (required "images.redis.tag must not be empty." .Values.images.redis.tag) | quote }}
          command: [redis-server, /etc/redis/redis.conf, --requirepass, $(REDISCLI_AUTH)]
          workingDir: /data
          env:
            - name: REDISCLI_AUTH
              valueFrom: { secretKeyRef: { name: {{ quote .Values.secretName }}, key: REDIS_PASSWORD } }
          ports: [{ name: redis, containerPort: 6379 }]
          # Redis does not reply PONG while it loads the append-only file.
          readinessProbe:
            exec: { command: [sh, -c, redis-cli ping | grep -q PONG] }
            periodSeconds: 2
            timeoutSeconds: 3
            failureThreshold: 10
          livenessProbe:
            tcpSocket: { port: redis }
            failureThreshold: 6
          resources: {{ toJson .Values.redis.resources }}
          securityContext:
            {{- include "leafmill.containerSecurity" . | nindent 12 }}
          volumeMounts:
            - { name: data, mountPath: /data }
            - { name: settings, mountPath: /etc/redis }
      volumes:
        - { name: settings, configMap: { name: redis } }
  volumeClaimTemplates:
    - metadata: { name: data, labels: { app.kubernetes.io/name: leafmill } }
      spec:
        accessModes: [ReadWriteOnce]
        resources: { requests: { storage: {{ quote .Values.redis.storage }} } }
        {{- with .Values.redis.storageClassName }}
        storageClassName: {{ quote . }}
        {{- end }}
---
apiVersion: v1
kind: Service
{{ include "leafmill.metadata" (list . "redis") }}
spec:
  selector: {{ include "leafmill.labels" "redis" }}
  ports: [{ name: redis, port: 6379, targetPort: redis }]
{{- end }}
