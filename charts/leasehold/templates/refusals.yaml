{{- /* What the schema cannot say, or not clearly. */}}
{{- if not (regexMatch "^[a-z][-a-z0-9]{0,45}$" .Release.Name) }}
{{- fail "the release's name must start with a letter, and have no dots and at most 46 characters, because Services and StatefulSets are named after it" }}
{{- end }}

{{- with .Values.players }}
{{- if and .jwksUrl (not (and .issuer .audience)) }}
{{- fail "players.jwksUrl needs players.issuer and players.audience, since a provider signs for other services too" }}
{{- end }}
{{- end }}

{{- $hasEtcd := not .Values.etcd.external.urls }}
{{- with .Values.tls.existingSecrets }}
{{- if and (or .roles .gateway .etcd) (not (and .roles .gateway (or .etcd (not $hasEtcd)))) }}
{{- fail "tls.existingSecrets needs roles, gateway and, for the chart's etcd, etcd: they must come from one authority" }}
{{- end }}
{{- end }}

{{- if and $hasEtcd .Values.etcd.external.existingSecret }}
{{- fail "etcd.external.existingSecret needs etcd.external.urls" }}
{{- end }}

{{- if $hasEtcd }}
{{- with lookup "apps/v1" "StatefulSet" .Release.Namespace (printf "%s-etcd" .Release.Name) }}
{{- if not (has (int .spec.replicas) (list 0 (int $.Values.etcd.replicas))) }}
{{- fail (printf "etcd.replicas must stay %d, because etcd's volumes record its members. To change it, first run: kubectl delete statefulset %s --cascade=foreground" (int .spec.replicas) .metadata.name) }}
{{- end }}
{{- end }}
{{- end }}

{{- range $role := list "worker" "gateway" }}
{{- with (get $.Values $role).autoscaling }}
{{- if and .enabled (gt (int .minReplicas) (int .maxReplicas)) }}
{{- fail (printf "%s.autoscaling.minReplicas is above maxReplicas" $role) }}
{{- end }}
{{- end }}
{{- end }}
