{{- /* The read goes through a gateway, etcd, the leader, a worker and the store, and changes nothing. */}}
apiVersion: v1
kind: Pod
metadata:
  name: {{ .Release.Name }}-test
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "leasehold.podLabels" (list $ "test") | nindent 4 }}
  annotations:
    {{- toYaml (merge (dict "helm.sh/hook" "test") .Values.podAnnotations) | nindent 4 }}
spec:
  {{- include "leasehold.podSettings" (list $ "test") | nindent 2 }}
  nodeSelector: {{ toJson .Values.gateway.nodeSelector }}
  tolerations: {{ toJson .Values.gateway.tolerations }}
  restartPolicy: Never
  containers:
    - name: read
      image: {{ include "leasehold.image" . | quote }}
      imagePullPolicy: {{ .Values.image.pullPolicy }}
      args: [state, get, "0,0", "0"]
      env:
        - { name: LEASEHOLD_SERVER, value: "http://{{ .Release.Name }}-api:7701" }
        - name: LEASEHOLD_API_SECRET
          valueFrom:
            secretKeyRef: { name: {{ include "leasehold.keysSecret" . | quote }}, key: api-secret }
      resources:
        requests: { cpu: 10m, memory: 32Mi }
        limits: { memory: 256Mi }
      {{- include "leasehold.confinement" . | nindent 6 }}
