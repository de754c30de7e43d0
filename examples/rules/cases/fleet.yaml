# Two clusters with pools of one node each, and a model in each of two namespaces.
apiVersion: modelplane.ai/v1alpha1
kind: InferenceClass
metadata: {name: h200-8x}
spec:
  devices: [{name: gpu, driver: gpu.nvidia.com, count: 8, capacity: {memory: {value: 143771Mi}}}]
---
apiVersion: modelplane.ai/v1alpha1
kind: InferenceClass
metadata: {name: l4-8x}
spec:
  devices: [{name: gpu, driver: gpu.nvidia.com, count: 8, capacity: {memory: {value: 23034Mi}}}]
---
apiVersion: modelplane.ai/v1alpha1
kind: InferenceCluster
metadata: {name: east, labels: {price: "3.10"}}
spec:
  nodePools: [{name: h200, className: h200-8x, nodeCount: 1}, {name: l4, className: l4-8x, nodeCount: 1}]
---
apiVersion: modelplane.ai/v1alpha1
kind: InferenceCluster
metadata: {name: west, labels: {cost: low, price: "2.45"}}
spec:
  nodePools: [{name: l4, className: l4-8x, nodeCount: 1}]
---
apiVersion: modelplane.ai/v1alpha1
kind: ModelDeployment
metadata: {name: small, namespace: apps}
spec:
  replicas: 2
  nodeSelector:
    devices: [{name: gpu, selectors: [{cel: 'device.driver == "gpu.nvidia.com"'}]}]
---
apiVersion: modelplane.ai/v1alpha1
kind: ModelDeployment
metadata: {name: large, namespace: research}
spec:
  nodeSelector:
    devices:
      - name: gpu
        selectors: [{cel: 'device.capacity["gpu.nvidia.com"].memory.compareTo(quantity("100Gi")) >= 0'}]
