{{- with .Values.world }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "leasehold.metadata" (list $ "coordinator" "world") | nindent 2 }}
data:
  world.toml: {{ toJson . }}
{{- end }}
