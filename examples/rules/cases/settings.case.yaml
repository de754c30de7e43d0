# These cases have no settings of their own, so they get those of ../settings.yaml.
name: h200 is kept for research
command: [place, fleet.yaml]
expect:
  contains: ["h200 is kept for research (rule `refuse[0]`)", 1 on east/h200]
---
name: the cheap cluster comes first
command: [place, fleet.yaml]
expect:
  contains: [2 on west/l4, "by the rule `prefer[0]`"]
---
name: each node gets its row
command: [features, racks.csv, slurm-nodes.txt, -o, json]
expect:
  json: {updates: [{node: n1, active: [k8s/row-7]}, {node: n2, active: [k8s/row-8]}]}
---
name: blocks are named after their racks
command: [layout, racks.csv, --nodes-per-block, 1, --blocks-per-domain, 2]
expect:
  contains: [BlockName=nvl-r1 Nodes=n1, BlockName=nvl-r2 Nodes=n2]
