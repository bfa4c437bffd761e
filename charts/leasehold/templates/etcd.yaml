{{- if not .Values.etcd.external.urls }}
{{- $etcd := list $ "etcd" }}
{{- $domain := include "leasehold.etcdDomain" . }}
{{- $members := list }}
{{- range until (int .Values.etcd.replicas) }}
{{- $name := printf "%s-etcd-%d" $.Release.Name . }}
{{- $members = append $members (printf "%s=https://%s.%s:2380" $name $name $domain) }}
{{- end }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "leasehold.metadata" $etcd | nindent 2 }}
spec:
  replicas: {{ int64 .Values.etcd.replicas }}
  serviceName: {{ .Release.Name }}-etcd
  {{- /* No member is ready until most of them run. */}}
  podManagementPolicy: Parallel
  {{- /* It holds nothing that must last, and its keys would stop any other world. */}}
  persistentVolumeClaimRetentionPolicy: { whenDeleted: Delete, whenScaled: Retain }
  selector:
    matchLabels:
      {{- include "leasehold.selector" $etcd | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "leasehold.podLabels" $etcd | nindent 8 }}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      {{- include "leasehold.podSettings" $etcd | nindent 6 }}
      {{- include "leasehold.placement" $etcd | nindent 6 }}
      containers:
        - name: etcd
          image: {{ printf "%s:%v" .Values.etcd.image.repository .Values.etcd.image.tag | quote }}
          imagePullPolicy: {{ .Values.etcd.image.pullPolicy }}
          command: [etcd]
          args:
            - --name=$(POD_NAME)
            - --data-dir=/var/lib/etcd/data
            - --initial-cluster={{ join "," $members }}
            - --initial-cluster-token={{ $domain }}
            - --initial-advertise-peer-urls=https://$(POD_NAME).{{ $domain }}:2380
            - --advertise-client-urls=https://$(POD_NAME).{{ $domain }}:2379
            - --listen-client-urls=https://0.0.0.0:2379
            - --listen-peer-urls=https://0.0.0.0:2380
            {{- /* For the kubelet, which has no certificate. It serves no keys. */}}
            - --listen-metrics-urls=http://0.0.0.0:2381
            {{- range list "" "peer-" }}
            - --{{ . }}client-cert-auth
            - --{{ . }}cert-file=/etc/etcd/tls/tls.crt
            - --{{ . }}key-file=/etc/etcd/tls/tls.key
            - --{{ . }}trusted-ca-file=/etc/etcd/tls/ca.crt
            {{- end }}
            - --peer-cert-allowed-hostname={{ .Release.Name }}-etcd
            - --auto-compaction-mode=periodic
            - --auto-compaction-retention=5m
            - --snapshot-count=10000
            - --logger=zap
          env:
            - { name: POD_NAME, valueFrom: { fieldRef: { fieldPath: metadata.name } } }
          ports:
            - { name: client, containerPort: 2379 }
            - { name: peer, containerPort: 2380 }
            - { name: health, containerPort: 2381 }
          readinessProbe:
            httpGet: { path: /health, port: health }
            periodSeconds: 2
            timeoutSeconds: 3
          {{- /* Not /health: a restart does not bring a quorum back. */}}
          livenessProbe:
            tcpSocket: { port: client }
            initialDelaySeconds: 60
            periodSeconds: 30
          resources: {{ toJson .Values.etcd.resources }}
          {{- include "leasehold.confinement" . | nindent 10 }}
          volumeMounts:
            - { name: data, mountPath: /var/lib/etcd }
            - { name: tls, mountPath: /etc/etcd/tls, readOnly: true }
      volumes:
        {{- include "leasehold.secretVolume" (list "tls" (include "leasehold.tlsSecret" $etcd)) | nindent 8 }}
  volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: { name: data }
      spec:
        {{- include "leasehold.claim" .Values.etcd.persistence | nindent 8 }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "leasehold.metadata" $etcd | nindent 2 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    {{- include "leasehold.selector" $etcd | nindent 4 }}
  ports:
    - { name: client, port: 2379, appProtocol: tcp }
    - { name: peer, port: 2380, appProtocol: tcp }
{{- end }}
