{{/* Parts that several objects share. */}}

{{- define "leasehold.podLabels" -}}
{{ toYaml (merge (include "leasehold.selector" . | fromYaml) (first .).Values.podLabels) }}
{{- end }}

{{- define "leasehold.podSettings" -}}
{{- $ := first . -}}
automountServiceAccountToken: false
{{- /* Their variables would be taken for options. */}}
enableServiceLinks: false
securityContext: {{ toJson $.Values.podSecurityContext }}
{{- range $key, $value := pick $.Values "imagePullSecrets" "priorityClassName" "serviceAccountName" }}
{{- with $value }}
{{ $key }}: {{ toJson . }}
{{- end }}
{{- end }}
{{- end }}

{{- define "leasehold.placement" -}}
{{- $ := first . }}
{{- $selector := include "leasehold.selector" . -}}
topologySpreadConstraints:
  {{- range $.Values.spreadOver }}
  - topologyKey: {{ quote . }}
    maxSkew: 1
    whenUnsatisfiable: ScheduleAnyway
    labelSelector:
      matchLabels:
        {{- $selector | nindent 8 }}
  {{- end }}
{{- range $key, $value := pick (get $.Values (last .)) "nodeSelector" "tolerations" "affinity" }}
{{- with $value }}
{{ $key }}: {{ toJson . }}
{{- end }}
{{- end }}
{{- end }}

{{- define "leasehold.confinement" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: { drop: [ALL] }
terminationMessagePolicy: FallbackToLogsOnError
{{- end }}

{{/* Takes (list NAME SECRET). It is mounted whole, because a subPath would never see a renewal. */}}
{{- define "leasehold.secretVolume" -}}
- name: {{ first . }}
  secret: { secretName: {{ last . | quote }}, defaultMode: 288 } # 0440
{{- end }}

{{/* Takes a `persistence` value. */}}
{{- define "leasehold.claim" -}}
accessModes: [ReadWriteOnce]
{{- with .storageClass }}
storageClassName: {{ quote . }}
{{- end }}
resources:
  requests: { storage: {{ quote .size }} }
{{- end }}

{{/* For a generated Secret. `helm template` sees no cluster, so it makes new values each time, and applying those
  would lock the pods out of each other. This makes the API server refuse them. */}}
{{- define "leasehold.madeOnce" -}}
{{- if not (lookup "v1" "Service" .Release.Namespace "") }}
# Rendered without a cluster. To render and apply more than once, set keys.existingSecret and tls.existingSecrets.
immutable: true
{{- end }}
{{- end }}
