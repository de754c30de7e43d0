# A hand-written class for the H200 nodes of cluster.yaml, and a deployment that trusts it. Try `berth drift`.
apiVersion: modelplane.ai/v1alpha1
kind: InferenceClass
metadata:
  name: h200
spec:
  devices:
  - name: gpu
    driver: gpu.nvidia.com
    count: 8
    attributes:
      architecture: { string: Hopper }
    capacity:
      memory: { value: 141Gi } # from the data sheet's "141GB"
---
apiVersion: modelplane.ai/v1alpha1
kind: ModelDeployment
metadata:
  name: chat
  namespace: ml
spec:
  nodeSelector:
    devices:
    - name: gpu
      count: 8
      selectors:
      - cel: device.capacity["gpu.nvidia.com"].memory.compareTo(quantity("141Gi")) >= 0
