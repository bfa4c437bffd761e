{{- if not .Values.tls.existingSecrets.roles }}
{{- $authority := (lookup "v1" "Secret" .Release.Namespace (printf "%s-tls-authority" .Release.Name)).data }}
{{- if not $authority }}
{{- /* It outlasts many renewals, because a new authority needs every pod restarted at once. */}}
{{- $made := genCA (printf "%s authority" .Release.Name) 36500 }}
{{- $authority = dict "tls.crt" (b64enc $made.Cert) "tls.key" (b64enc $made.Key) }}
{{- end }}
{{- $root := get $authority "tls.crt" }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "leasehold.metadata" (list $ "tls" "tls-authority") | nindent 2 }}
type: kubernetes.io/tls
{{- include "leasehold.madeOnce" $ }}
data: {{ toJson $authority }}

{{- /* Only the name `leasehold` opens the store, so the gateway lacks it. */}}
{{- $holders := dict "roles" (list "leasehold") "gateway" (list "leasehold-gateway") }}
{{- if not .Values.etcd.external.urls }}
{{- /* A member admits a peer whose address is among those of its certificate's names: here, the Service's. */}}
{{- $_ := set $holders "etcd" (list (printf "%s-etcd" .Release.Name) (printf "*.%s" (include "leasehold.etcdDomain" .))) }}
{{- end }}
{{- $generation := toString (int64 .Values.tls.generation) }}
{{- range $holder, $names := $holders }}
{{- $kept := lookup "v1" "Secret" $.Release.Namespace (include "leasehold.tlsSecret" (list $ $holder)) }}
{{- $data := $kept.data }}
{{- if or (ne (dig "data" "ca.crt" "" $kept) $root) (ne (dig "metadata" "annotations" "leasehold/generation" "" $kept) $generation) }}
{{- $made := genSignedCert (first $names) nil $names (int $.Values.tls.days) (buildCustomCert $root (get $authority "tls.key")) }}
{{- $data = dict "tls.crt" (b64enc $made.Cert) "tls.key" (b64enc $made.Key) "ca.crt" $root }}
{{- end }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "leasehold.metadata" (list $ "tls" (printf "tls-%s" $holder)) | nindent 2 }}
  annotations:
    leasehold/generation: {{ quote $generation }}
type: kubernetes.io/tls
{{- include "leasehold.madeOnce" $ }}
data: {{ toJson $data }}
{{- end }}
{{- end }}
