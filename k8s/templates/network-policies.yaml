{{- if .Values.networkPolicy.enabled }}
{{- if and .Values.redis.external (not .Values.networkPolicy.extraEgress) }}
{{- fail "redis.external=true requires a rule for the address of Redis in networkPolicy.extraEgress, or networkPolicy.enabled=false." }}
{{- end }}
# Defense in depth for Leafmill's address guard. Requires a network plugin that enforces policies.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "leafmill.metadata" (list . "roles") }}
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/name: leafmill }
    matchExpressions:
      - { key: app.kubernetes.io/component, operator: In, values: [gateway, static, browser] }
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - namespaceSelector: {}
          podSelector:
            matchExpressions:
              - { key: app.kubernetes.io/name, operator: In, values: [prometheus, prometheus-agent] }
      ports: [{ port: 3000 }]
  egress:
    {{- if not .Values.redis.external }}
    - to:
        - podSelector:
            matchLabels: {{ include "leafmill.labels" "redis" }}
      ports: [{ port: 6379 }]
    {{- end }}
    - to:
        - namespaceSelector:
            matchLabels: { kubernetes.io/metadata.name: kube-system }
          podSelector:
            # Not matchLabels, to which a kustomize overlay would add its own labels.
            matchExpressions:
              - { key: k8s-app, operator: In, values: [kube-dns] }
      ports: [{ port: 53, protocol: UDP }, { port: 53, protocol: TCP }]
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
            except: [2001::/32, 2002::/16]
      ports: [{ protocol: TCP }]
    {{- range .Values.networkPolicy.extraEgress }}
    - {{ toJson . }}
    {{- end }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "leafmill.metadata" (list . "gateway") }}
spec:
  podSelector:
    matchLabels: {{ include "leafmill.labels" "gateway" }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{ port: 3000 }]
{{- if not .Values.redis.external }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "leafmill.metadata" (list . "redis") }}
spec:
  podSelector:
    matchLabels: {{ include "leafmill.labels" "redis" }}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector:
            matchLabels: { app.kubernetes.io/name: leafmill }
            matchExpressions:
              - { key: app.kubernetes.io/component, operator: In, values: [gateway, static, browser] }
      ports: [{ port: 6379 }]
{{- end }}
{{- end }}
