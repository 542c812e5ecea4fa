{{- if .Values.ingress.enabled }}
apiVersion: networking.k8s.io/v1
kind: Ingress
{{ include "leafmill.metadata" (list . "leafmill") }}
  {{- with .Values.ingress.annotations }}
  annotations:
    {{- range $name, $value := . }}
    {{ quote $name }}: {{ kindIs "string" $value | ternary $value (toJson $value) | quote }}
    {{- end }}
  {{- end }}
spec:
  {{- with .Values.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with .Values.ingress.tlsSecretName }}
  tls: [{ hosts: [{{ quote $.Values.host }}], secretName: {{ quote . }} }]
  {{- end }}
  rules:
    - host: {{ quote .Values.host }}
      http:
        # Paths are allowlisted because the gateway serves /metrics on the same port.
        paths:
          {{- range list "api" "v1" "v2" "mcp" "files" "bot" "dashboard" "docs" }}
          - { path: /{{ . }}, pathType: Prefix, backend: { service: { name: gateway, port: { name: http } } } }
          {{- end }}
          # Some controllers reject a dot in a path of any other pathType.
          - path: /openapi.json
            pathType: ImplementationSpecific
            backend: { service: { name: gateway, port: { name: http } } }
{{- end }}
