apiVersion: v1
kind: Pod
metadata:
  name: probe
  labels: { app.kubernetes.io/name: probe }
spec:
  restartPolicy: Never
  terminationGracePeriodSeconds: 1
  securityContext: { runAsNonRoot: true, runAsUser: 65532, seccompProfile: { type: RuntimeDefault } }
  containers:
    - name: probe
      image: IMAGE
      args: [probe]
      stdin: true
      stdinOnce: true
      resources:
        requests: { cpu: 100m }
      securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: [ALL] } }
---
# To look at certificates, it must reach ports that the chart closes to it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: probe
spec:
  podSelector: {}
  ingress:
    - from: [{ podSelector: { matchLabels: { app.kubernetes.io/name: probe } } }]
      ports: [{ port: 7710 }, { port: 2379 }]
