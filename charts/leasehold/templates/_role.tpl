{{/* The pod of a store, coordinator, worker or gateway. Each takes (list $ ROLE). */}}

{{- define "leasehold.rolePod" -}}
{{- $ := first . }}
{{- $role := last . }}
{{- $own := get $.Values $role }}
{{- $hasWorld := and (eq $role "coordinator") $.Values.world }}
{{- $secrets := dict "tls" (include "leasehold.tlsSecret" (list $ (eq $role "gateway" | ternary "gateway" "roles"))) }}
{{- if and (ne $role "store") $.Values.etcd.external.existingSecret }}
{{- $_ := set $secrets "etcd" $.Values.etcd.external.existingSecret }}
{{- end }}
{{- if and (ne $role "gateway") $.Values.store.postgres.existingSecret }}
{{- $_ := set $secrets "postgres" $.Values.store.postgres.existingSecret }}
{{- end }}
{{- $annotations := deepCopy $.Values.podAnnotations }}
{{- if $hasWorld }}
{{- $_ := set $annotations "leasehold/world-checksum" (sha256sum $.Values.world) }}
{{- end -}}
metadata:
  labels:
    {{- include "leasehold.podLabels" . | nindent 4 }}
  annotations: {{ toJson $annotations }}
spec:
  {{- include "leasehold.podSettings" . | nindent 2 }}
  {{- include "leasehold.placement" . | nindent 2 }}
  {{- /* A drain gives up after 15 s. Cleaning up and sending the last traces come after it. */}}
  terminationGracePeriodSeconds: {{ add 30 ($own.lingerSeconds | default 0) }}
  containers:
    - name: {{ $role }}
      image: {{ include "leasehold.image" $ | quote }}
      imagePullPolicy: {{ $.Values.image.pullPolicy }}
      args: [{{ $role }}]
      env:
        {{- include "leasehold.environment" . | trim | nindent 8 }}
      ports:
        {{- if eq $role "gateway" }}
        - { name: play, containerPort: 7700 }
        - { name: api, containerPort: 7701 }
        {{- else }}
        - { name: grpc, containerPort: 7710 }
        {{- end }}
        - { name: metrics, containerPort: 7790 }
      {{- /* After a crash, redb reads its whole file before it serves. */}}
      startupProbe:
        httpGet: { path: /livez, port: metrics }
        periodSeconds: 1
        timeoutSeconds: 3
        failureThreshold: 1800
      livenessProbe:
        httpGet: { path: /livez, port: metrics }
        periodSeconds: 10
        timeoutSeconds: 5
        failureThreshold: 6
      readinessProbe:
        httpGet: { path: /readyz, port: metrics }
        periodSeconds: 2
        timeoutSeconds: 3
      {{- with $own.lingerSeconds }}
      lifecycle:
        preStop: { sleep: { seconds: {{ int64 . }} } }
      {{- end }}
      resources: {{ toJson $own.resources }}
      {{- include "leasehold.confinement" . | nindent 6 }}
      volumeMounts:
        - { name: tmp, mountPath: /tmp }
        {{- range $name, $_ := $secrets }}
        - { name: {{ $name }}, mountPath: /etc/leasehold/{{ $name }}, readOnly: true }
        {{- end }}
        {{- if $hasWorld }}
        - { name: world, mountPath: /etc/leasehold/world, readOnly: true }
        {{- end }}
        {{- if eq $role "store" }}
        - { name: data, mountPath: /var/lib/leasehold }
        {{- end }}
        {{- range $own.volumeMounts }}
        - {{ toJson . }}
        {{- end }}
  volumes:
    - name: tmp
      emptyDir: { sizeLimit: 1Gi }
    {{- range $name, $secret := $secrets }}
    {{- include "leasehold.secretVolume" (list $name $secret) | nindent 4 }}
    {{- end }}
    {{- if $hasWorld }}
    - name: world
      configMap: { name: {{ $.Release.Name }}-world }
    {{- end }}
    {{- if eq $role "store" }}
    - name: data
      persistentVolumeClaim:
        claimName: {{ $own.persistence.existingClaim | default (printf "%s-store" $.Release.Name) | quote }}
    {{- end }}
    {{- range $own.volumes }}
    - {{ toJson . }}
    {{- end }}
{{- end }}
