{{/* The labels and the selector of a component. Argument: its name. */}}
{{- define "leafmill.labels" -}}
{ app.kubernetes.io/name: leafmill, app.kubernetes.io/component: {{ . }} }
{{- end }}

{{/* The metadata of a namespaced object. Argument: a list of the root context and the object's name. */}}
{{- define "leafmill.metadata" -}}
metadata:
  name: {{ index . 1 }}
  namespace: {{ (index . 0).Release.Namespace | quote }}
  labels: { app.kubernetes.io/name: leafmill }
{{- end }}

{{/* The pod spec's fields that come from values. Argument: a list of the root context and the component's values. */}}
{{- define "leafmill.podOptions" -}}
automountServiceAccountToken: false
enableServiceLinks: false
{{- range $field, $value := merge (pick (index . 0).Values "imagePullSecrets") (pick (index . 1) "nodeSelector" "tolerations") }}
{{- if $value }}
{{ $field }}: {{ toJson $value }}
{{- end }}
{{- end }}
{{- end }}

{{- define "leafmill.containerSecurity" -}}
allowPrivilegeEscalation: false
readOnlyRootFilesystem: true
capabilities: { drop: [ALL] }
{{- end }}

{{/* The data of the settings ConfigMap. `env` overrides the settings that other values imply. */}}
{{- define "leafmill.settings" -}}
{{- $settings := dict "LEAFMILL_S3_BUCKET" .Values.bucket.name "LEAFMILL_S3_ENDPOINT" .Values.bucket.endpoint "AWS_REGION" .Values.bucket.region }}
{{- if .Values.ingress.enabled }}
{{- $_ := set $settings "LEAFMILL_PUBLIC_URL" (print "https://" .Values.host) }}
{{- end }}
{{- range $name, $value := .Values.env }}
{{- $_ := set $settings $name $value }}
{{- end }}
{{- $data := dict }}
{{- range $name, $value := $settings }}
{{- /* toJson, because toString writes 1000000 as 1e+06. */}}
{{- $text := kindIs "string" $value | ternary $value (toJson $value) }}
{{- if and $text (not (kindIs "invalid" $value)) }}
{{- $_ := set $data $name $text }}
{{- end }}
{{- end }}
{{- toYaml $data }}
{{- end }}

{{- define "leafmill.redisConfig" -}}
{{ .Files.Get "base/redis.conf" | trim }}
{{- with .Values.redis.maxmemory }}
maxmemory {{ . }}
{{- end }}
{{- end }}
