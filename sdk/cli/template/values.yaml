# For Leasehold's Helm chart: helm install world PATH/TO/charts/leasehold --values values.yaml
image:
  # Where you push what the Dockerfile builds.
  repository: "{{name}}"
  tag: 0.1.0

players:
  # True lets anybody in under any name. Otherwise open the page with ?token= and a player's token.
  guests: false

worker:
  replicas: 2
