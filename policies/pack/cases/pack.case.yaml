name: both replicas share the first cluster
command: [place, ../../../cli/scaffold/fleet.yaml, -o, json]
expect:
  json: {deployments: [{replicas: [{cluster: east}, {cluster: east}]}]}
---
name: the next cluster is used once the first is full
command: [place, ../../../cli/scaffold/fleet.yaml, more.yaml, -o, json]
expect:
  json:
    deployments:
      - {name: chat, replicas: [{cluster: east}, {cluster: east}]}
      - {name: embed, replicas: [{cluster: west}]}
