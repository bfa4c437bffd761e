{{- /* Takes (list $ SUFFIX LABELS). */}}
{{- define "leasehold.monitoringMetadata" -}}
{{- $metadata := include "leasehold.metadata" (list (first .) "monitoring" (index . 1)) | fromYaml }}
{{- toYaml (merge $metadata (dict "labels" (last .))) }}
{{- end }}

{{- with .Values.telemetry.serviceMonitor }}
{{- if .enabled }}
apiVersion: v1
kind: Service
metadata:
  {{- include "leasehold.metadata" (list $ "monitoring" "metrics") | nindent 2 }}
spec:
  clusterIP: None
  {{- /* A pod that is starting or draining has figures too. */}}
  publishNotReadyAddresses: true
  selector:
    {{- include "leasehold.selector" (list $) | nindent 4 }}
  ports:
    - { name: metrics, port: 7790, targetPort: metrics }
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "leasehold.monitoringMetadata" (list $ "metrics" .labels) | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "leasehold.selector" (list $ "monitoring") | nindent 6 }}
  endpoints:
    - port: metrics
      interval: {{ quote .interval }}
      authorization:
        credentials: { name: {{ include "leasehold.keysSecret" $ | quote }}, key: metrics-token }
      relabelings:
        - { action: replace, sourceLabels: [__meta_kubernetes_pod_label_app_kubernetes_io_instance], targetLabel: release }
        - { action: replace, sourceLabels: [__meta_kubernetes_pod_label_app_kubernetes_io_component], targetLabel: role }
{{- end }}
{{- end }}

{{- with .Values.telemetry.prometheusRule }}
{{- if .enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "leasehold.monitoringMetadata" (list $ "alerts" .labels) | nindent 2 }}
{{- /* Each series is narrowed to this release, so that two releases do not both raise an alert. */}}
{{- $own := printf "namespace=%q,release=%q" $.Release.Namespace $.Release.Name }}
{{- $alerts := $.Files.Get "observability/alerts.yaml" | fromYaml }}
{{- range $alerts.groups }}
{{- range .rules }}
{{- $narrowed := regexReplaceAll `\b(leasehold_\w+|up)\b(?:\{([^}]*)\})?` .expr (printf "${1}{%s,${2}}" $own) }}
{{- $_ := set . "expr" (replace ",}" "}" $narrowed) }}
{{- end }}
{{- end }}
spec:
  {{- toYaml $alerts | nindent 2 }}
{{- end }}
{{- end }}

{{- with .Values.telemetry.grafanaDashboard }}
{{- if .enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "leasehold.monitoringMetadata" (list $ "grafana" .labels) | nindent 2 }}
data:
  leasehold.json: {{ $.Files.Get "observability/grafana.json" | toJson }}
{{- end }}
{{- end }}
