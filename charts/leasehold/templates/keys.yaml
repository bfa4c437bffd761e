{{- if not .Values.keys.existingSecret }}
{{- $kept := (lookup "v1" "Secret" .Release.Namespace (include "leasehold.keysSecret" .)).data | default dict }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "leasehold.metadata" (list $ "keys") | nindent 2 }}
  {{- /* So that tokens outlast a reinstall, as the world does. */}}
  annotations:
    helm.sh/resource-policy: keep
{{- include "leasehold.madeOnce" . }}
data:
  {{- range list "jwt-secret" "api-secret" "metrics-token" }}
  {{ . }}: {{ get $kept . | default (randAlphaNum 48 | b64enc) | quote }}
  {{- end }}
{{- end }}
