refuse:
- when: pool.name == "h200" && deployment.namespace != "research"
  reason: h200 is kept for research
prefer:
- cluster.labels.?cost.orValue("") == "low"
features:
- '"row-" + node.labels.row'
blockName: '"nvl-" + rack.id'
