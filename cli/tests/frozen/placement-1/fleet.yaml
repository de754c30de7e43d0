apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata: {name: gpu.nvidia.com}
spec: {selectors: [{cel: {expression: 'device.driver == "gpu.nvidia.com"'}}]}
---
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata: {name: dra.cpu}
spec: {selectors: [{cel: {expression: 'device.driver == "dra.cpu"'}}]}
---
apiVersion: v1
kind: Node
metadata: {name: h100-0, labels: {modelplane.ai/pool: h100, kubernetes.io/hostname: h100-0}}
status: {capacity: {pods: "110", cpu: "64"}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: h100-0}
spec:
  driver: gpu.nvidia.com
  nodeName: h100-0
  pool: {name: h100-0, generation: 1, resourceSliceCount: 1}
  devices:
  - {name: gpu-0, attributes: {type: {string: gpu}, model: {string: H100}}, capacity: {memory: {value: 81559Mi}}}
  - {name: gpu-1, attributes: {type: {string: gpu}, model: {string: H100}}, capacity: {memory: {value: 81559Mi}}}
  - {name: gpu-2, attributes: {type: {string: gpu}, model: {string: H100}}, capacity: {memory: {value: 81559Mi}}}
  - {name: gpu-3, attributes: {type: {string: gpu}, model: {string: H100}}, capacity: {memory: {value: 81559Mi}}}
---
apiVersion: v1
kind: Node
metadata: {name: h100-1, labels: {modelplane.ai/pool: h100, kubernetes.io/hostname: h100-1}}
status: {capacity: {pods: "110", cpu: "64"}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: h100-1}
spec:
  driver: gpu.nvidia.com
  nodeName: h100-1
  pool: {name: h100-1, generation: 1, resourceSliceCount: 1}
  devices:
  - {name: gpu-0, attributes: {type: {string: gpu}, model: {string: H100}}, capacity: {memory: {value: 81559Mi}}}
  - {name: gpu-1, attributes: {type: {string: gpu}, model: {string: H100}}, capacity: {memory: {value: 81559Mi}}}
  - {name: gpu-2, attributes: {type: {string: gpu}, model: {string: H100}}, capacity: {memory: {value: 81559Mi}}}
  - {name: gpu-3, attributes: {type: {string: gpu}, model: {string: H100}}, capacity: {memory: {value: 81559Mi}}}
---
apiVersion: v1
kind: Node
metadata: {name: h100-2, labels: {modelplane.ai/pool: h100, kubernetes.io/hostname: h100-2}}
status: {capacity: {pods: "110", cpu: "64"}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: h100-2}
spec:
  driver: gpu.nvidia.com
  nodeName: h100-2
  pool: {name: h100-2, generation: 1, resourceSliceCount: 1}
  devices:
  - {name: gpu-0, attributes: {type: {string: gpu}, model: {string: H100}}, capacity: {memory: {value: 81559Mi}}}
  - {name: gpu-1, attributes: {type: {string: gpu}, model: {string: H100}}, capacity: {memory: {value: 81559Mi}}}
  - {name: gpu-2, attributes: {type: {string: gpu}, model: {string: H100}}, capacity: {memory: {value: 81559Mi}}}
  - {name: gpu-3, attributes: {type: {string: gpu}, model: {string: H100}}, capacity: {memory: {value: 81559Mi}}}
---
apiVersion: v1
kind: Node
metadata: {name: mig-0, labels: {modelplane.ai/pool: mig, kubernetes.io/hostname: mig-0}}
status: {capacity: {pods: "110", cpu: "64"}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: mig-0}
spec:
  driver: gpu.nvidia.com
  nodeName: mig-0
  pool: {name: mig-0, generation: 1, resourceSliceCount: 1}
  devices:
  - {name: mig-0, attributes: {type: {string: mig}, model: {string: A100}}}
  - {name: mig-1, attributes: {type: {string: mig}, model: {string: A100}}}
---
apiVersion: v1
kind: Node
metadata: {name: cpu-0, labels: {modelplane.ai/pool: cpu, kubernetes.io/hostname: cpu-0}}
status: {capacity: {pods: "110", cpu: "64"}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: cpu-0}
spec:
  driver: dra.cpu
  nodeName: cpu-0
  pool: {name: cpu-0, generation: 1, resourceSliceCount: 1}
  devices:
  - {name: cpu, capacity: {cpu: {value: 8}}}
---
apiVersion: modelplane.ai/v1alpha1
kind: InferenceClass
metadata: {name: h100}
spec:
  devices:
  - name: gpu
    driver: gpu.nvidia.com
    count: 4
    attributes: {type: {string: gpu}, model: {string: H100}}
    capacity: {memory: {value: 81559Mi}}
  - {name: ib, claim: Synthetic, driver: nic.nvidia.com, count: 4}
---
apiVersion: modelplane.ai/v1alpha1
kind: InferenceClass
metadata: {name: mig}
spec: {devices: [{name: mig, driver: gpu.nvidia.com, count: 2, attributes: {type: {string: mig}, model: {string: A100}}}]}
---
apiVersion: modelplane.ai/v1alpha1
kind: InferenceClass
metadata: {name: cpu}
spec: {devices: [{name: cpu, driver: dra.cpu, capacity: {cpu: {value: 8}}}]}
---
apiVersion: modelplane.ai/v1alpha1
kind: InferenceCluster
metadata: {name: here}
spec:
  nodePools:
  - {name: h100, className: h100, nodeCount: 3}
  - {name: mig, className: mig}
  - {name: cpu, className: cpu}
