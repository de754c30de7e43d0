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
