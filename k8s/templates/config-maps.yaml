apiVersion: v1
kind: ConfigMap
{{ include "leafmill.metadata" (list . "leafmill") }}
data:
  {{- include "leafmill.settings" . | nindent 2 }}
{{- if not .Values.redis.external }}
---
apiVersion: v1
kind: ConfigMap
{{ include "leafmill.metadata" (list . "redis") }}
data:
  redis.conf: |
    {{- include "leafmill.redisConfig" . | nindent 4 }}
{{- end }}
