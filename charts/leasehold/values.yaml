# The image's entry point must be a Leasehold binary: the demo's, or your game's.
image:
  repository: leasehold
  # Empty means the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The text of a world file, in place of the game's built-in one: --set-file world=world.toml
world: ""

players:
  # Lets anybody in, under any name, with no token.
  guests: false
  # Checks tokens against your login service's keys, in place of the shared secret. It needs the other two.
  jwksUrl: ""
  issuer: ""
  audience: ""

keys:
  # A Secret with api-secret, metrics-token and, unless players.jwksUrl is set, jwt-secret.
  # Without it the chart makes them once.
  existingSecret: ""

tls:
  # Secrets with tls.crt, tls.key and ca.crt, all from one authority. Give all that are used, or none.
  existingSecrets:
    roles: ""
    gateway: ""
    etcd: ""
  # Raise it to renew the certificates that the chart made. No pod restarts.
  generation: 1
  days: 3650

store:
  postgres:
    # A Secret with a postgres:// URL, which replaces the redb pod. Its keys are also files in
    # /etc/leasehold/postgres, so the URL can name certificates there.
    existingSecret: ""
    key: url
  # Replacing the redb pod pauses the world, so with OnDelete an upgrade leaves it until you delete it.
  # RollingUpdate replaces it at once.
  updateStrategy: OnDelete
  persistence:
    existingClaim: ""
    storageClass: ""
    size: 20Gi
  resources:
    requests: { cpu: 100m, memory: 256Mi }
    limits: { memory: 4Gi }
  # These six are the same for each role.
  env: []
  volumes: []
  volumeMounts: []
  nodeSelector: {}
  tolerations: []
  affinity: {}

coordinator:
  replicas: 2
  resources:
    requests: { cpu: 50m, memory: 128Mi }
    limits: { memory: 2Gi }
  env: []
  volumes: []
  volumeMounts: []
  nodeSelector: {}
  tolerations: []
  affinity: {}

worker:
  replicas: 2
  # Enough for a quiet world. A busy worker fills one core.
  resources:
    requests: { cpu: 150m, memory: 256Mi }
    limits: { memory: 4Gi }
  autoscaling:
    enabled: false
    minReplicas: 2
    maxReplicas: 16
    # A metric of kind Pods needs an adapter that serves it from Prometheus.
    metrics:
      - type: Pods
        pods:
          metric: { name: leasehold_worker_load }
          target: { type: AverageValue, averageValue: 600m }
  env: []
  volumes: []
  volumeMounts: []
  nodeSelector: {}
  tolerations: []
  affinity: {}

gateway:
  replicas: 2
  # How long a stopping gateway still takes connections, while load balancers learn that it is going.
  lingerSeconds: 5
  # The players' Service. It is plain HTTP, so put TLS in front of it.
  service:
    type: ClusterIP
    annotations: {}
  # gRPC needs HTTP/2 from an ingress to the pod, and controllers differ in how they are told so.
  apiService:
    appProtocol: kubernetes.io/h2c
    annotations: {}
  resources:
    requests: { cpu: 100m, memory: 128Mi }
    limits: { memory: 2Gi }
  autoscaling:
    enabled: false
    minReplicas: 2
    maxReplicas: 16
    metrics:
      - type: Pods
        pods:
          metric: { name: leasehold_gateway_players }
          target: { type: AverageValue, averageValue: "2000" }
  env: []
  volumes: []
  volumeMounts: []
  nodeSelector: {}
  tolerations: []
  affinity: {}

etcd:
  external:
    # The members of your own etcd, which replaces the chart's.
    urls: []
    # A Secret with tls.crt, tls.key and ca.crt for it. Without it, each role shows its own certificate.
    existingSecret: ""
    # Lets coordinators drop the history of all its keys after a minute. Otherwise it must compact itself.
    compact: false
  # Empty means one made of the namespace and the release.
  prefix: ""
  image:
    repository: gcr.io/etcd-development/etcd
    tag: v3.6.16
    pullPolicy: IfNotPresent
  # To change it, delete the StatefulSet first.
  replicas: 3
  persistence:
    storageClass: ""
    size: 4Gi
  resources:
    requests: { cpu: 50m, memory: 128Mi }
    limits: { memory: 2Gi }
  nodeSelector: {}
  tolerations: []
  affinity: {}

# Each ends TLS, with the controller's default certificate if tlsSecret is empty.
ingress:
  players: { enabled: false, host: "", className: "", tlsSecret: "", annotations: {} }
  api: { enabled: false, host: "", className: "", tlsSecret: "", annotations: {} }

networkPolicy:
  enabled: true
  # Who may reach the API port. Empty means this namespace, or anybody if ingress.api is enabled.
  apiFrom: []
  metricsFrom:
    - namespaceSelector: {}

telemetry:
  logFormat: json
  # As in RUST_LOG.
  logLevel: info
  # Sampled traces, and metrics, are sent here, such as http://collector.monitoring:4317
  otlpEndpoint: ""
  otlpProtocol: grpc
  # These two need the Prometheus operator.
  serviceMonitor: { enabled: false, interval: 15s, labels: {} }
  prometheusRule: { enabled: false, labels: {} }
  # A ConfigMap for Grafana's sidecar.
  grafanaDashboard:
    enabled: false
    labels: { grafana_dashboard: "1" }

# Where gateways and the store listen: both IPv4 and IPv6. Give 0.0.0.0 if the nodes' kernels have no IPv6.
listenHost: "[::]"

# For every pod.
podLabels: {}
podAnnotations: {}
priorityClassName: ""
serviceAccountName: ""
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: { type: RuntimeDefault }
# Each role's pods are spread over these where that is possible.
spreadOver: [kubernetes.io/hostname, topology.kubernetes.io/zone]
