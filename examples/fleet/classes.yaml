# The hardware of each kind of node. Memory is what NVIDIA's DRA driver publishes, which is less than the box says.
apiVersion: modelplane.ai/v1alpha1
kind: InferenceClass
metadata:
  name: l4-1x
spec:
  devices:
  - name: gpu
    driver: gpu.nvidia.com
    attributes:
      architecture: {string: Ada Lovelace}
      cudaComputeCapability: {version: 8.9.0}
    capacity:
      memory: {value: 23034Mi}
---
apiVersion: modelplane.ai/v1alpha1
kind: InferenceClass
metadata:
  name: h100-8x
spec:
  devices:
  - name: gpu
    driver: gpu.nvidia.com
    count: 8
    attributes:
      architecture: {string: Hopper}
      cudaComputeCapability: {version: 9.0.0}
    capacity:
      memory: {value: 81559Mi}
---
apiVersion: modelplane.ai/v1alpha1
kind: InferenceClass
metadata:
  name: h200-8x-ib
spec:
  devices:
  - name: gpu
    driver: gpu.nvidia.com
    count: 8
    attributes:
      architecture: {string: Hopper}
      cudaComputeCapability: {version: 9.0.0}
    capacity:
      memory: {value: 143771Mi}
  - name: ib
    claim: Synthetic # no driver publishes these, so they are counted and never claimed
    driver: nic.nvidia.com
    count: 8
    attributes:
      linkType: {string: infiniband}
