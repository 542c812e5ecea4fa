{{- range $role := list "gateway" "static" "browser" }}
{{- $values := get $.Values $role }}
{{- $isGateway := eq $role "gateway" }}
{{- $isBrowser := eq $role "browser" }}
{{- $image := $isBrowser | ternary $.Values.images.browser $.Values.images.slim }}
---
apiVersion: apps/v1
kind: Deployment
{{ include "leafmill.metadata" (list $ $role) }}
spec:
  selector:
    matchLabels: {{ include "leafmill.labels" $role }}
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 25% }
  template:
    metadata:
      labels: {{ include "leafmill.labels" $role }}
      annotations: { checksum/settings: {{ include "leafmill.settings" $ | sha256sum | quote }} }
    spec:
      # Longer than LEAFMILL_DRAIN_SECONDS plus the gateway's preStop.
      terminationGracePeriodSeconds: {{ addf $.Values.env.LEAFMILL_DRAIN_SECONDS 20 | ceil | int }}
      {{- include "leafmill.podOptions" (list $ $values) | nindent 6 }}
      {{- with $.Values.serviceAccountName }}
      serviceAccountName: {{ quote . }}
      {{- end }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        seccompProfile: { type: RuntimeDefault }
      # Without this, each site's name is first tried under every search domain of the cluster.
      dnsConfig:
        options: [{ name: ndots, value: '1' }]
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{ include "leafmill.labels" $role }}
      containers:
        - name: leafmill
          image: {{ print $image.repository ":" ($image.tag | default $.Chart.AppVersion) | quote }}
          args: [{{ if not $isGateway }}worker, {{ end }}{{ $role }}]
          envFrom:
            - configMapRef: { name: leafmill }
            - secretRef: { name: {{ quote $.Values.secretName }} }
          # Referenced explicitly, so that a pod does not start if a key is missing.
          env:
            {{- range list "LEAFMILL_SECRET" ($.Values.redis.external | ternary "REDIS_URL" "REDIS_PASSWORD") }}
            - name: {{ . }}
              valueFrom: { secretKeyRef: { name: {{ quote $.Values.secretName }}, key: {{ . }} } }
            {{- end }}
            {{- if not $.Values.redis.external }}
            - name: REDIS_URL
              value: redis://:$(REDIS_PASSWORD)@redis:6379
            {{- end }}
          ports: [{ name: http, containerPort: 3000 }]
          # A role waits up to a minute for Redis before it listens.
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 60
          readinessProbe:
            {{- if $isGateway }}
            # Independent of Redis, so that gateways stay in the Service during an outage and respond with `overloaded`.
            {{- end }}
            httpGet: { path: {{ $isGateway | ternary "/healthz" "/readyz" }}, port: http }
            periodSeconds: 5
            timeoutSeconds: 3
          # Independent of Redis, so that a Redis outage does not restart every pod.
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
            failureThreshold: 6
          {{- if $isGateway }}
          # Requests continue to arrive until the endpoint's removal has propagated to every proxy.
          lifecycle:
            preStop: { sleep: { seconds: 10 } }
          {{- end }}
          securityContext:
            {{- include "leafmill.containerSecurity" $ | nindent 12 }}
            {{- if $isBrowser }}
            # The runtime's default profile denies Chromium's sandbox. k8s/nodes installs this profile on each node.
            seccompProfile: { type: Localhost, localhostProfile: leafmill/seccomp.json }
            {{- end }}
          resources: {{ toJson $values.resources }}
          volumeMounts:
            - { name: tmp, mountPath: /tmp }
            {{- if $isBrowser }}
            - { name: shm, mountPath: /dev/shm }
            {{- end }}
            {{- range $.Values.extraVolumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        {{- if $isBrowser }}
        # Chromium is configured to use /tmp for shared memory, so /tmp must be memory-backed too.
        - { name: tmp, emptyDir: { medium: Memory, sizeLimit: 1Gi } }
        - { name: shm, emptyDir: { medium: Memory, sizeLimit: 1Gi } }
        {{- else }}
        - { name: tmp, emptyDir: { sizeLimit: 1Gi } }
        {{- end }}
        {{- range $.Values.extraVolumes }}
        - {{ toJson . }}
        {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "leafmill.metadata" (list $ $role) }}
spec:
  maxUnavailable: 25%
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{ include "leafmill.labels" $role }}
{{- end }}
---
apiVersion: v1
kind: Service
{{ include "leafmill.metadata" (list . "gateway") }}
spec:
  selector: {{ include "leafmill.labels" "gateway" }}
  ports: [{ name: http, port: 80, targetPort: http }]
