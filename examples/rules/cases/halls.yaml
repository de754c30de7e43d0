# Two racks of two nodes, in two halls, and a gang that fits either.
apiVersion: modelplane.ai/v1alpha1
kind: InferenceClass
metadata: {name: one-gpu}
spec:
  devices: [{name: gpu, driver: gpu.nvidia.com, count: 1}]
---
apiVersion: modelplane.ai/v1alpha1
kind: InferenceCluster
metadata: {name: here}
spec:
  nodePools: [{name: gb200, className: one-gpu, nodeCount: 4}]
---
apiVersion: modelplane.ai/v1alpha1
kind: ModelDeployment
metadata: {name: gang}
spec:
  template:
    spec:
      engines:
      - name: main
        members:
        - role: Leader
          nodeSelector: &gpu {devices: [{name: gpu, selectors: [{cel: "true"}]}]}
          template: &pod {spec: {containers: [{name: engine, image: vllm}]}}
        - {role: Worker, worker: {nodes: 1}, nodeSelector: *gpu, template: *pod}
---
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata: {name: gpu.nvidia.com}
spec: {}
---
apiVersion: v1
kind: Node
metadata:
  name: node-a1
  labels: {modelplane.ai/pool: gb200, topology.berth.dev/domain: hall-a, topology.berth.dev/block: a1}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: node-a1}
spec: {driver: gpu.nvidia.com, nodeName: node-a1, pool: {name: node-a1, generation: 1, resourceSliceCount: 1}, devices: [{name: gpu}]}
---
apiVersion: v1
kind: Node
metadata:
  name: node-a2
  labels: {modelplane.ai/pool: gb200, topology.berth.dev/domain: hall-a, topology.berth.dev/block: a1}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: node-a2}
spec: {driver: gpu.nvidia.com, nodeName: node-a2, pool: {name: node-a2, generation: 1, resourceSliceCount: 1}, devices: [{name: gpu}]}
---
apiVersion: v1
kind: Node
metadata:
  name: node-b1
  labels: {modelplane.ai/pool: gb200, topology.berth.dev/domain: hall-b, topology.berth.dev/block: b1}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: node-b1}
spec: {driver: gpu.nvidia.com, nodeName: node-b1, pool: {name: node-b1, generation: 1, resourceSliceCount: 1}, devices: [{name: gpu}]}
---
apiVersion: v1
kind: Node
metadata:
  name: node-b2
  labels: {modelplane.ai/pool: gb200, topology.berth.dev/domain: hall-b, topology.berth.dev/block: b1}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: node-b2}
spec: {driver: gpu.nvidia.com, nodeName: node-b2, pool: {name: node-b2, generation: 1, resourceSliceCount: 1}, devices: [{name: gpu}]}
