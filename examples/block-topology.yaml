# Lays out the Nodes of nodes.yaml, labels them, and keeps Slurm's topology in Slinky's ConfigMap.
apiVersion: berth.dev/v1alpha1
kind: BlockTopology
metadata:
  name: fabric
spec:
  nodesPerBlock: 2
  blocksPerDomain: 2
  parentLabel: example.com/superpod
  baseLabel: nvidia.com/gpu.clique
  slinky:
    namespace: slurm
    configMap: slurm-config-extra
    key: topology.conf
    slurmVersion: "25.11"
