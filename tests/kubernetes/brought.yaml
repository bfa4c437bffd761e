# An operator's own servers. Each asks its clients for a certificate.
apiVersion: v1
kind: Service
metadata: { name: own-etcd }
spec:
  selector: { server: own-etcd }
  ports: [{ port: 2379 }]
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: own-etcd }
spec:
  selector: { matchLabels: { server: own-etcd } }
  template:
    metadata:
      labels: { server: own-etcd }
    spec:
      terminationGracePeriodSeconds: 1
      securityContext: { runAsNonRoot: true, runAsUser: 999, fsGroup: 999, seccompProfile: { type: RuntimeDefault } }
      volumes:
        - { name: data, emptyDir: {} }
        - { name: own, secret: { secretName: own-etcd, defaultMode: 288 } } # 0440
      containers:
        - name: etcd
          image: ETCD_IMAGE
          command:
            - etcd
            - --data-dir=/data/etcd
            - --listen-client-urls=https://0.0.0.0:2379
            - --advertise-client-urls=https://own-etcd:2379
            - --client-cert-auth
            - --cert-file=/own/tls.crt
            - --key-file=/own/tls.key
            - --trusted-ca-file=/own/ca.crt
          volumeMounts: [{ name: data, mountPath: /data }, { name: own, mountPath: /own }]
          securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: [ALL] } }
---
apiVersion: v1
kind: Service
metadata: { name: own-postgres }
spec:
  selector: { server: own-postgres }
  ports: [{ port: 5432 }]
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: own-postgres }
spec:
  selector: { matchLabels: { server: own-postgres } }
  template:
    metadata:
      labels: { server: own-postgres }
    spec:
      terminationGracePeriodSeconds: 1
      securityContext: { runAsNonRoot: true, runAsUser: 999, fsGroup: 999, seccompProfile: { type: RuntimeDefault } }
      volumes:
        - { name: data, emptyDir: {} }
        - { name: own, secret: { secretName: own-postgres, defaultMode: 288 } } # 0440
      initContainers:
        - name: initdb
          image: POSTGRES_IMAGE
          command: [initdb, --pgdata=/data/postgres, --username=game, --pwfile=/own/password, --no-locale, --no-sync]
          volumeMounts: [{ name: data, mountPath: /data }, { name: own, mountPath: /own }]
          securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: [ALL] } }
      containers:
        - name: postgres
          image: POSTGRES_IMAGE
          command:
            - postgres
            - -D/data/postgres
            - --listen_addresses=*
            - --unix_socket_directories=
            - --hba_file=/own/pg_hba.conf
            - --ssl=on
            - --ssl_cert_file=/own/tls.crt
            - --ssl_key_file=/own/tls.key
            - --ssl_ca_file=/own/ca.crt
          volumeMounts: [{ name: data, mountPath: /data }, { name: own, mountPath: /own }]
          securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: [ALL] } }
