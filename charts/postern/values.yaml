# Off, nothing is rendered. For a parent chart.
enabled: true

# No image is published: build one from Postern's Dockerfile. Pepr backends run its `-node` variant.
image: postern:0.1.0
imagePullPolicy: IfNotPresent
# Names of Secrets, or entries with a `name`.
imagePullSecrets: []

# Added to every object and Pod.
labels: {}
# Where Pods listen. An IPv6 cluster needs "[::]".
listenAddress: 0.0.0.0

# What each of gateway, evaluator, watcher, stackset and backends.NAME takes, unless it says otherwise.
defaults:
  replicas: 2
  # true: one replica to a node; preferred: where there is room; false.
  antiAffinity: preferred
  zoneSpread: true
  priorityClassName: system-node-critical
  terminationGracePeriodSeconds: 70
  # `shutdownDelaySeconds` is how long a Pod serves on after SIGTERM, up to half of that period.
  # It is 5, but 35 for the evaluator and backends: they are found by DNS, which may be 30 s stale.
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {memory: 1Gi}
  # `securityContext` takes the Pod's fields and the containers'. runAsUser, runAsGroup and fsGroup
  # are 65532, or 1000 when the image's name contains "private". On OpenShift they are left out.
  # `startupProbe`, `livenessProbe` and `readinessProbe` are merged over the chart's.
  # `env` takes a list of Kubernetes' entries, or a map of names to values.
  affinity: {}
  extraVolumes: []
  extraVolumeMounts: []
  nodeSelector: {}
  tolerations: []
  podLabels: {}
  podAnnotations: {}
  serviceAccountAnnotations: {}
  disruptionBudget: true
  autoscaling:
    enabled: false
    minReplicas: 2
    maxReplicas: 6
    targetCPUUtilizationPercentage: 80
  serviceMonitor:
    enabled: false
    labels: {}
    annotations: {}

gateway:
  # Where its Pods take reviews. A private GKE cluster lets the API server reach 10250.
  port: 8443
  # Probes and metrics.
  adminPort: 9090
  # For an API server that cannot reach Pods, as on EKS with an overlay network.
  hostNetwork: false
  # A new Pod waits this long for every backend to have a ready replica, then starts regardless,
  # unless another gateway is serving.
  backendWaitSeconds: 120
  # The CA of the API server's client certificate, as PEM. With it, nobody else can send a review.
  # Configure the API server to present that certificate first.
  clientCa: ""
  # The certificate must have one of these as its common name or a DNS name. Empty takes any.
  clientNames: []

evaluator: {}

watcher:
  # More rules for its ClusterRole.
  rbac: []

# By the names in the module. Each also takes `image`, `command` and more `rbac` rules.
backends: {}

stackset:
  enabled: false
  # Each Stack gets a host under these, and loses any that it had under others. Empty means
  # cluster.local, and is refused when the controller would take over StackSets.
  clusterDomains: []
  controllerId: ""
  # Work in this namespace only.
  namespace: ""
  support:
    configmap: false
    forward: false
    pcs: false
    routegroup: false
    secret: false

scan:
  # Off, the watcher loses the rights that only scans need.
  enabled: true
  interval: 10m
  # The APIs to define and keep reports in: wgpolicyk8s.io, openreports.io or both. With none, the
  # first is defined, and reports are kept in each that the cluster serves.
  reports: []

certificates:
  caLifetime: 365d
  lifetime: 90d
  # The longest that a changed Secret takes to reach a Pod.
  secretLag: 5m
  certManager:
    enabled: false
    # An issuer that fills in ca.crt, and serves this release alone. Empty makes one.
    issuerRef: {}

# For both webhook configurations.
webhooks:
  labels: {}
  annotations: {}

# Modes for this cluster: enforce, warn or audit, by CAPABILITY/RULE or by CAPABILITY.
# null gives back the module's.
modes: {}

# Admission leaves these out, as it does the module's `alwaysIgnore`. `*` stands for any text.
ignoredNamespaces: []

tracing:
  # An OTLP collector, such as http://jaeger.tracing:4318. Empty turns tracing off.
  endpoint: ""
  protocol: http/protobuf
  # The share of traces to keep, from 0 to 1.
  sampleRatio: 1

networkPolicy:
  enabled: false
  # More peers that may call the watcher, such as a backend that runs elsewhere.
  watcherFrom: []

# For Grafana's sidecar.
dashboard:
  enabled: false
  labels: {grafana_dashboard: "1"}

# A PrometheusRule.
alerts:
  enabled: false
  labels: {}

# Some clusters admit a system priority class only in a namespace that has a quota for it.
resourceQuota:
  enabled: true

crds:
  enabled: true
  # `reports` switches those of policy reports alone. Without it they follow `enabled`.
  # The Helm release that may take those over.
  reportsRelease: {name: kyverno, namespace: kyverno}
  # The module's own. They do not follow `enabled`.
  module: true
