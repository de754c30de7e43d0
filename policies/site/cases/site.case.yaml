name: a pool that is reserved in one cluster is passed over
command: [place, ../../../cli/scaffold/fleet.yaml, -o, json]
settings: {reservedPools: {east/l40s: [research]}}
expect:
  json: {deployments: [{replicas: [{cluster: west}, {cluster: west}]}]}
---
name: a named namespace may use its pool
command: [place, ../../../cli/scaffold/fleet.yaml]
settings: {reservedPools: {l40s: [research, apps]}}
expect: {exit: 0}
---
name: others are told whose it is
command: [place, ../../../cli/scaffold/fleet.yaml]
settings: {reservedPools: {l40s: [research]}}
expect: {exit: 1, contains: [reserved for `research`]}
---
name: a pool for nobody is a mistake
command: [place, ../../../cli/scaffold/fleet.yaml]
settings: {reservedPools: {l40s: []}}
expect: {exit: 2, contains: [reserved for no namespace]}
---
name: rules work beside the code
command: [place, ../../../cli/scaffold/fleet.yaml, -o, json]
settings: {prefer: [cluster.name == "west"]}
expect:
  json: {deployments: [{replicas: [{cluster: west}, {cluster: west}]}]}
---
name: only the nodes of a whole rack are told so
command: [features, racks.csv, slurm-nodes.txt, --ledger, ledger.json, -o, json]
settings: {wholeRack: 2}
expect:
  json:
    updates:
      - {node: n1, active: [k8s/block=domain_hall_b01, k8s/domain=hall, k8s/whole-rack]}
      - {node: n2, active: [k8s/block=domain_hall_b01, k8s/domain=hall, k8s/whole-rack]}
      - {node: n3, active: [k8s/block=domain_hall_b02, k8s/domain=hall]}
