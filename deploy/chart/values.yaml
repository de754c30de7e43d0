image:
  # Build it from deploy/Containerfile and push it to your own registry.
  repository: berth
  # The chart's appVersion if empty.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Installs and upgrades the CRDs, apart from any that something else has installed. Uninstalling keeps them.
installCRDs: true

# One leads and the others stand by.
replicas: 1

# The InferenceCluster that stands for this cluster. If empty, the only one.
cluster: ""

# Further arguments of `berth controller`.
args: []

# The namespaces, besides the release's own, in which a BlockTopology may write Slinky's ConfigMap.
configMapNamespaces: []

state:
  # A PersistentVolumeClaim for the last good policy, its compiled code and the journal. Without one they outlive a
  # restart of the container but not of the pod. Each replica needs its own, so a claim takes `replicas: 1`.
  existingClaim: ""

# For policy files, public keys and registry credentials.
volumes: []
volumeMounts: []
env: []

resources:
  requests: {cpu: 100m, memory: 256Mi}
  limits: {memory: 1Gi}
nodeSelector: {}
tolerations: []
