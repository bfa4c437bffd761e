# The operator brings etcd, PostgreSQL, logins and every secret.
players: { jwksUrl: "https://login.example/keys", issuer: "https://login.example/", audience: game }
keys: { existingSecret: own-keys }
tls:
  existingSecrets: { roles: own-roles, gateway: own-gateway }
store:
  postgres: { existingSecret: own-postgres }
etcd:
  external: { urls: ["https://etcd-a.example:2379", "https://etcd-b.example:2379"], existingSecret: own-etcd }
