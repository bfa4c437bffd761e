{{- if not .Values.store.postgres.existingSecret }}
{{- $store := list $ "store" }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "leasehold.metadata" $store | nindent 2 }}
spec:
  replicas: 1
  serviceName: {{ .Release.Name }}-store
  updateStrategy: { type: {{ .Values.store.updateStrategy }} }
  selector:
    matchLabels:
      {{- include "leasehold.selector" $store | nindent 6 }}
  template:
    {{- include "leasehold.rolePod" $store | nindent 4 }}
---
{{- /* Not headless, so that no cached DNS answer outlasts a pod. */}}
apiVersion: v1
kind: Service
metadata:
  {{- include "leasehold.metadata" $store | nindent 2 }}
spec:
  selector:
    {{- include "leasehold.selector" $store | nindent 4 }}
  {{- /* There is no other pod to prefer, and waiting for a probe would only lengthen the pause. */}}
  publishNotReadyAddresses: true
  ports:
    - { name: grpc, port: 7710, targetPort: grpc, appProtocol: tcp }
{{- with .Values.store.persistence }}
{{- if not .existingClaim }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "leasehold.metadata" $store | nindent 2 }}
  annotations:
    helm.sh/resource-policy: keep
spec:
  {{- include "leasehold.claim" . | nindent 2 }}
{{- end }}
{{- end }}
{{- end }}
