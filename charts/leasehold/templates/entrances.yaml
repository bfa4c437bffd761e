{{- /* Two Services, so that opening the players' port to the world does not open the API's. */}}
apiVersion: v1
kind: Service
metadata:
  {{- include "leasehold.metadata" (list $ "gateway" "play") | nindent 2 }}
  annotations: {{ toJson .Values.gateway.service.annotations }}
spec:
  type: {{ .Values.gateway.service.type }}
  selector:
    {{- include "leasehold.selector" (list $ "gateway") | nindent 4 }}
  ports:
    - { name: play, port: 7700, targetPort: play }
---
apiVersion: v1
kind: Service
metadata:
  {{- include "leasehold.metadata" (list $ "gateway" "api") | nindent 2 }}
  annotations: {{ toJson .Values.gateway.apiService.annotations }}
spec:
  selector:
    {{- include "leasehold.selector" (list $ "gateway") | nindent 4 }}
  ports:
    - name: api
      port: 7701
      targetPort: api
      {{- with .Values.gateway.apiService.appProtocol }}
      appProtocol: {{ quote . }}
      {{- end }}
{{- range $port, $key := dict "play" "players" "api" "api" }}
{{- $ingress := get $.Values.ingress $key }}
{{- if $ingress.enabled }}
{{- $host := required (printf "ingress.%s needs a host" $key) $ingress.host }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "leasehold.metadata" (list $ "gateway" $port) | nindent 2 }}
  annotations: {{ toJson $ingress.annotations }}
spec:
  {{- with $ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  tls:
    - hosts: [{{ quote $host }}]
      {{- with $ingress.tlsSecret }}
      secretName: {{ quote . }}
      {{- end }}
  rules:
    - host: {{ quote $host }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: { name: {{ $.Release.Name }}-{{ $port }}, port: { name: {{ $port }} } }
{{- end }}
{{- end }}
