# Two clusters with one node of four GPUs each, and a deployment of two replicas with two GPUs each.
apiVersion: modelplane.ai/v1alpha1
kind: InferenceClass
metadata: {name: l40s-4x}
spec:
  devices:
    - name: gpu
      driver: gpu.nvidia.com
      count: 4
      capacity: {memory: {value: 46068Mi}}
---
apiVersion: modelplane.ai/v1alpha1
kind: InferenceCluster
metadata: {name: east}
spec:
  nodePools: [{name: l40s, className: l40s-4x, nodeCount: 1}]
---
apiVersion: modelplane.ai/v1alpha1
kind: InferenceCluster
metadata: {name: west}
spec:
  nodePools: [{name: l40s, className: l40s-4x, nodeCount: 1}]
---
apiVersion: modelplane.ai/v1alpha1
kind: ModelDeployment
metadata: {name: chat, namespace: apps}
spec:
  replicas: 2
  nodeSelector:
    devices:
      - name: gpu
        count: 2
        selectors:
          - cel: device.capacity["gpu.nvidia.com"].memory.compareTo(quantity("40Gi")) >= 0
