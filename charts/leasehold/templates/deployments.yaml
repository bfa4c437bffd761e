{{- range $role := list "coordinator" "worker" "gateway" }}
{{- $own := get $.Values $role }}
{{- $autoscaling := $own.autoscaling | default dict }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "leasehold.metadata" (list $ $role) | nindent 2 }}
spec:
  {{- if not $autoscaling.enabled }}
  replicas: {{ int64 $own.replicas }}
  {{- end }}
  {{- /* An old pod drains only once a new one is there to take over. */}}
  strategy:
    type: RollingUpdate
    rollingUpdate: { maxSurge: 25%, maxUnavailable: 0 }
  minReadySeconds: 2
  selector:
    matchLabels:
      {{- include "leasehold.selector" (list $ $role) | nindent 6 }}
  template:
    {{- include "leasehold.rolePod" (list $ $role) | nindent 4 }}
{{- if $autoscaling.enabled }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  {{- include "leasehold.metadata" (list $ $role) | nindent 2 }}
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: {{ $.Release.Name }}-{{ $role }} }
  minReplicas: {{ int64 $autoscaling.minReplicas }}
  maxReplicas: {{ int64 $autoscaling.maxReplicas }}
  metrics: {{ toJson $autoscaling.metrics }}
  {{- /* Each pod that goes hands its load to the others, so they go one at a time. */}}
  behavior:
    scaleDown:
      policies:
        - { type: Pods, value: 1, periodSeconds: 60 }
{{- end }}
{{- end }}
