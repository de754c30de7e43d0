# The other rules of the manual, each with what it does.
name: a namespace that is not named is refused
command: [place, fleet.yaml]
settings:
  refuse:
  - when: pool.name == "h200" && deployment.namespace != "research"
    reason: h200 is kept for research
expect:
  contains: [h200 is kept for research]
---
name: a cluster is emptied
command: [place, fleet.yaml]
settings:
  refuse:
  - when: cluster.name == "east"
    reason: east is being shut down
    evict: true
  - when: class.name.startsWith("h200") && deployment.priority < 1000
    reason: H200s are for production
expect:
  exit: 1
  contains: [2 on west/l4, east is being shut down]
---
name: the lowest price wins
command: [place, fleet.yaml]
settings:
  prefer:
  - double(cluster.labels.?price.orValue("1000"))
  - -candidate.devicesInUse
expect:
  contains: [2 on west/l4]
---
name: a gang goes to the hall that is preferred
command: [place, halls.yaml, -o, json]
settings:
  prefer:
  - rack.parents.?domain.orValue("") == "hall-b"
expect:
  json: {deployments: [{replicas: [{blocks: [b1]}]}]}
---
name: a label and the rack become features
command: [features, racks.csv, slurm-nodes.txt, --ledger, ledger.json, -o, json]
settings:
  features:
  - node.labels.?cooling
  - '["rack=" + rack.id, "slot=" + string(rack.position)]'
expect:
  json: {updates: [{active: [k8s/liquid, k8s/rack=r1, k8s/slot=1]}, {active: [k8s/rack=r2, k8s/slot=2]}]}
---
name: blocks are named after their positions
command: [layout, racks.csv, --nodes-per-block, 1, --blocks-per-domain, 2]
settings:
  blockName: '"%s-r%d".format([rack.parentId, rack.position])'
expect:
  contains: [BlockName=hall-a-r1 Nodes=n1, BlockName=hall-a-r2 Nodes=n2]
