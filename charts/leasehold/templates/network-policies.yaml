{{- /* Takes (list $ PORT COMPONENT...), and opens the port to those components of this release. */}}
{{- define "leasehold.admit" -}}
- ports: [{ port: {{ index . 1 }} }]
  from:
    {{- range slice . 2 }}
    - podSelector:
        matchLabels:
          {{- include "leasehold.selector" (list (first $) .) | nindent 10 }}
    {{- end }}
{{- end }}

{{- if .Values.networkPolicy.enabled }}
{{- $components := list "coordinator" "worker" "gateway" }}
{{- if not .Values.store.postgres.existingSecret }}
{{- $components = append $components "store" }}
{{- end }}
{{- if not .Values.etcd.external.urls }}
{{- $components = append $components "etcd" }}
{{- end }}
{{- range $components }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "leasehold.metadata" (list $ .) | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "leasehold.selector" (list $ .) | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    {{- if eq . "etcd" }}
    {{- include "leasehold.admit" (list $ "client" "coordinator" "worker" "gateway") | nindent 4 }}
    {{- include "leasehold.admit" (list $ "peer" "etcd") | nindent 4 }}
    {{- else if eq . "store" }}
    {{- include "leasehold.admit" (list $ "grpc" "coordinator" "worker") | nindent 4 }}
    {{- else if ne . "gateway" }}
    {{- include "leasehold.admit" (list $ "grpc" "coordinator" "worker" "gateway") | nindent 4 }}
    {{- else }}
    - ports: [{ port: play }]
    {{- include "leasehold.admit" (list $ "api" "test") | nindent 4 }}
    - ports: [{ port: api }]
      {{- if $.Values.networkPolicy.apiFrom }}
      from: {{ toJson $.Values.networkPolicy.apiFrom }}
      {{- else if not $.Values.ingress.api.enabled }}
      from: [{ podSelector: {} }]
      {{- end }}
    {{- end }}
    {{- if and (ne . "etcd") $.Values.networkPolicy.metricsFrom }}
    - ports: [{ port: metrics }]
      from: {{ toJson $.Values.networkPolicy.metricsFrom }}
    {{- end }}
{{- end }}
{{- end }}
