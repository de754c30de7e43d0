name: a node gets its cooling as a Slurm feature
command: [features, racks.csv, slurm-nodes.txt, -o, json]
expect:
  json: {updates: [{node: n1, available: [gpu, k8s/cooling=liquid, k8s/fast]}]}
---
name: rules work beside the code
command: [features, racks.csv, slurm-nodes.txt]
settings:
  features: ['"in-" + node.labels.parent']
expect:
  contains: [k8s/cooling=liquid, k8s/in-hall-a]
