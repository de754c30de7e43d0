apiVersion: modelplane.ai/v1alpha1
kind: InferenceCluster
metadata:
  name: us-east
  labels:
    modelplane.ai/region: us
spec:
  nodePools:
  - {name: l4, className: l4-1x, minNodeCount: 0, maxNodeCount: 8}
  - {name: h100, className: h100-8x, nodeCount: 4}
  - {name: h200, className: h200-8x-ib, nodeCount: 2}
---
apiVersion: modelplane.ai/v1alpha1
kind: InferenceCluster
metadata:
  name: eu-north
  labels:
    modelplane.ai/region: eu
spec:
  nodePools:
  - {name: h100, className: h100-8x, nodeCount: 2}
