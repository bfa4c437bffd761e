{{/* A template that is about one component takes (list $ COMPONENT). */}}

{{- define "leasehold.selector" -}}
app.kubernetes.io/name: leasehold
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
{{- with rest . }}
app.kubernetes.io/component: {{ first . }}
{{- end }}
{{- end }}

{{/* Not for pods or claim templates, which a new chart version must leave alone. */}}
{{- define "leasehold.labels" -}}
{{- $ := first . -}}
{{ include "leasehold.selector" . }}
app.kubernetes.io/managed-by: {{ $.Release.Service }}
helm.sh/chart: {{ printf "%s-%s" $.Chart.Name $.Chart.Version | replace "+" "_" | trunc 63 | trimSuffix "-" }}
{{- end }}

{{/* Takes (list $ COMPONENT), or (list $ COMPONENT SUFFIX) for a name that is not the component's. */}}
{{- define "leasehold.metadata" -}}
{{- $ := first . -}}
name: {{ $.Release.Name }}-{{ last . }}
namespace: {{ $.Release.Namespace | quote }}
labels:
  {{- include "leasehold.labels" . | nindent 2 }}
{{- end }}

{{- define "leasehold.image" -}}
{{- if kindIs "float64" .Values.image.tag }}
{{- fail "put image.tag in quotes, because YAML changes how a number is written" }}
{{- end -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}

{{- define "leasehold.keysSecret" -}}
{{ .Values.keys.existingSecret | default (printf "%s-keys" .Release.Name) }}
{{- end }}

{{/* Takes (list $ HOLDER), which is roles, gateway or etcd. */}}
{{- define "leasehold.tlsSecret" -}}
{{- $ := first . -}}
{{ get $.Values.tls.existingSecrets (last .) | default (printf "%s-tls-%s" $.Release.Name (last .)) }}
{{- end }}

{{- define "leasehold.etcdDomain" -}}
{{ .Release.Name }}-etcd.{{ .Release.Namespace }}.svc
{{- end }}

{{- define "leasehold.etcdUrls" -}}
{{- $urls := .Values.etcd.external.urls }}
{{- if not $urls }}
{{- range until (int .Values.etcd.replicas) }}
{{- $urls = append $urls (printf "https://%s-etcd-%d.%s:2379" $.Release.Name . (include "leasehold.etcdDomain" $)) }}
{{- end }}
{{- end }}
{{- join "," $urls }}
{{- end }}
