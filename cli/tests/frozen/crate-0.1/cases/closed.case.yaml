name: replicas spread over open clusters
command: [place, fleet.yaml, -o, json]
expect:
  json: {deployments: [{replicas: [{cluster: east}, {cluster: west}]}]}
---
name: a closed cluster gets none
command: [place, fleet.yaml, -o, json]
settings: {closedClusters: [east]}
expect:
  json: {deployments: [{replicas: [{cluster: west}, {cluster: west}]}]}
---
name: the reason is given where nothing is left
command: [place, fleet.yaml]
settings: {closedClusters: [east, west]}
expect:
  exit: 1
  contains: [its cluster is closed]
