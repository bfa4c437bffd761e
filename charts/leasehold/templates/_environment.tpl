{{/* A role's options, as variables. Takes (list $ ROLE). A role's own `env` replaces those of the same name. */}}

{{- define "leasehold.environment" -}}
{{- $ := first . }}
{{- $role := last . }}
{{- $keys := include "leasehold.keysSecret" $ }}
{{- $telemetry := $.Values.telemetry }}

{{- /* Coordinators and workers advertise the address that they listen on, and take an IPv6 one without brackets.
  The store and gateways listen on all, since `kubectl port-forward` comes in by loopback. */}}
{{- $plain := dict
  "LEASEHOLD_LISTEN" "$(POD_IP):7710"
  "LEASEHOLD_METRICS_LISTEN" "$(POD_IP):7790"
  "LEASEHOLD_TLS_CERT" "/etc/leasehold/tls/tls.crt"
  "LEASEHOLD_TLS_KEY" "/etc/leasehold/tls/tls.key"
  "LEASEHOLD_TLS_CA" "/etc/leasehold/tls/ca.crt"
  "LEASEHOLD_LOG_FORMAT" $telemetry.logFormat
  "RUST_LOG" $telemetry.logLevel }}
{{- $secret := dict "LEASEHOLD_METRICS_TOKEN" (list $keys "metrics-token") }}

{{- if $telemetry.otlpEndpoint }}
{{- $_ := merge $plain (dict
  "OTEL_EXPORTER_OTLP_ENDPOINT" $telemetry.otlpEndpoint
  "OTEL_EXPORTER_OTLP_PROTOCOL" $telemetry.otlpProtocol
  "OTEL_RESOURCE_ATTRIBUTES" (printf "service.namespace=%s,service.instance.id=$(POD_NAME),k8s.namespace.name=%s,k8s.pod.name=$(POD_NAME)" $.Release.Name $.Release.Namespace)) }}
{{- end }}

{{- if eq $role "store" }}
{{- $_ := set $plain "LEASEHOLD_DATA" "/var/lib/leasehold" }}
{{- $_ := set $plain "LEASEHOLD_LISTEN" (printf "%s:7710" $.Values.listenHost) }}
{{- else }}
{{- $_ := set $plain "LEASEHOLD_ETCD" (include "leasehold.etcdUrls" $) }}
{{- $_ := set $plain "LEASEHOLD_ETCD_PREFIX" ($.Values.etcd.prefix | default (printf "/leasehold.%s.%s" $.Release.Namespace $.Release.Name)) }}
{{- if $.Values.etcd.external.existingSecret }}
{{- $_ := merge $plain (dict
  "LEASEHOLD_ETCD_CERT" "/etc/leasehold/etcd/tls.crt"
  "LEASEHOLD_ETCD_KEY" "/etc/leasehold/etcd/tls.key"
  "LEASEHOLD_ETCD_CA" "/etc/leasehold/etcd/ca.crt") }}
{{- end }}
{{- end }}

{{- if has $role (list "coordinator" "worker") }}
{{- $_ := set $plain "LEASEHOLD_NAME" "$(POD_NAME)" }}
{{- with $.Values.store.postgres.existingSecret }}
{{- $_ := set $secret "LEASEHOLD_STORE" (list . $.Values.store.postgres.key) }}
{{- else }}
{{- $_ := set $plain "LEASEHOLD_STORE" (printf "https://%s-store:7710" $.Release.Name) }}
{{- end }}
{{- end }}

{{- if and (eq $role "coordinator") $.Values.world }}
{{- $_ := set $plain "LEASEHOLD_WORLD" "/etc/leasehold/world/world.toml" }}
{{- end }}

{{- if and (eq $role "coordinator") $.Values.etcd.external.urls (not $.Values.etcd.external.compact) }}
{{- $_ := set $plain "LEASEHOLD_KEEP_ETCD_HISTORY" "true" }}
{{- end }}

{{- if eq $role "gateway" }}
{{- $_ := mergeOverwrite $plain (dict
  "LEASEHOLD_LISTEN" (printf "%s:7700" $.Values.listenHost)
  "LEASEHOLD_API_LISTEN" (printf "%s:7701" $.Values.listenHost)
  "LEASEHOLD_GUESTS" (toString $.Values.players.guests)
  "LEASEHOLD_JWKS_URL" $.Values.players.jwksUrl
  "LEASEHOLD_JWT_ISSUER" $.Values.players.issuer
  "LEASEHOLD_JWT_AUDIENCE" $.Values.players.audience) }}
{{- $_ := set $secret "LEASEHOLD_API_SECRET" (list $keys "api-secret") }}
{{- if not $.Values.players.jwksUrl }}
{{- $_ := set $secret "LEASEHOLD_JWT_SECRET" (list $keys "jwt-secret") }}
{{- end }}
{{- end }}

{{- $own := (get $.Values $role).env }}
{{- range $own }}
{{- $_ := unset $plain .name }}
{{- $_ := unset $secret .name }}
{{- end }}
- { name: POD_NAME, valueFrom: { fieldRef: { fieldPath: metadata.name } } }
- { name: POD_IP, valueFrom: { fieldRef: { fieldPath: status.podIP } } }
{{- range $name, $value := $plain }}
{{- with $value }}
- { name: {{ $name }}, value: {{ quote . }} }
{{- end }}
{{- end }}
{{- range $name, $source := $secret }}
- { name: {{ $name }}, valueFrom: { secretKeyRef: { name: {{ first $source | quote }}, key: {{ last $source | quote }} } } }
{{- end }}
{{- range $own }}
- {{ toJson . }}
{{- end }}
{{- end }}
