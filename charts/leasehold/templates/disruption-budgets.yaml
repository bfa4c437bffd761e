{{- /* The redb pod has none: it could only forbid draining its node. */}}
{{- $components := list "coordinator" "worker" "gateway" }}
{{- if not .Values.etcd.external.urls }}
{{- $components = append $components "etcd" }}
{{- end }}
{{- range $components }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "leasehold.metadata" (list $ .) | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "leasehold.selector" (list $ .) | nindent 6 }}
{{- end }}
