# See docs/deploying.md.

# sidecar: one process beside the application, on a Unix socket.
# cluster: coordinators on PostgreSQL, a node with the root, and nodes with shards, over mutual TLS.
mode: sidecar

# The text of a coldshard.toml, as `coldshard init` drafts it: --set-file config=coldshard.toml
# A root is relative to root.mountPath, or inside it. The chart says where everything else is.
config: ""

image:
  repository: coldshard
  tag: ""  # The chart's appVersion.
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Of every pod. The application and coldshard must be the same user, who owns the database.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}

# Of every coldshard container.
resources:
  requests: {cpu: 100m, memory: 256Mi}

# The pod that has the database.
root:
  # A container, as in a pod's spec. It gets the root's volume, and in a sidecar the API's socket at
  # /run/coldshard/api.sock. A cluster needs none if the application uses only the API.
  application: {}
  # More volumes for it.
  volumes: []
  mountPath: /srv/root
  # A claim that has the database. Without one, the application has to create it in a new volume.
  existingClaim: ""
  storage: {size: 20Gi, className: ""}
  # coldshard's own volume. A sidecar keeps the archive there; `backup` and `compact` need room too.
  dataStorage: {size: 50Gi, className: ""}
  nodeSelector: {}
  tolerations: []

# A PodMonitor, for the Prometheus operator.
podMonitor:
  enabled: false
  labels: {}

# The rest is for a cluster.

coordinators:
  replicas: 2
  nodeSelector: {}
  tolerations: []

# Each has one shard, with the only copy of its sessions: drain it before you lower the count.
shards:
  replicas: 2
  storage: {size: 100Gi, className: ""}
  nodeSelector: {}
  tolerations: []

# A secret that holds PostgreSQL's URL.
journal:
  secretName: ""
  secretKey: url

# Give one of these.
tls:
  # A secret with tls.crt, tls.key and ca.crt.
  secretName: ""
  # An issuer of cert-manager's, such as {name: coldshard-ca, kind: Issuer}.
  issuerRef: {}
