# All that is off by default and that a bare cluster knows the kinds of.
imagePullSecrets: [{ name: registry }]
world: |
  # "Quotes", {{ braces }} and $(VARIABLES) stay as they are.
  seed = 7
players: { guests: true, issuer: "https://login.example/", audience: "123" }
store:
  updateStrategy: RollingUpdate
  persistence: { storageClass: fast, size: 1Ti }
worker:
  autoscaling: { enabled: true }
  env: [{ name: RUST_LOG, value: debug }]
  volumes: [{ name: assets, configMap: { name: assets } }]
  volumeMounts: [{ name: assets, mountPath: /assets }]
  nodeSelector: { pool: games }
  tolerations: [{ key: pool, operator: Exists }]
gateway:
  lingerSeconds: 0
  service: { type: LoadBalancer, annotations: { example.com/internal: "true" } }
  autoscaling: { enabled: true, maxReplicas: 1000000 }
ingress:
  players: { enabled: true, host: play.example.com, className: public, tlsSecret: play }
  api: { enabled: true, host: api.example.com }
networkPolicy:
  apiFrom: [{ namespaceSelector: { matchLabels: { kubernetes.io/metadata.name: shop } } }]
telemetry:
  otlpEndpoint: http://collector.monitoring:4317
  grafanaDashboard: { enabled: true }
podLabels: { team: games }
podAnnotations: { example.com/owner: games }
serviceAccountName: default
