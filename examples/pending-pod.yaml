# A small cluster in use, cut down from what `kubectl get ... -A -o yaml` prints. The pod `ml/train` is Pending.
apiVersion: v1
kind: List
items:
- apiVersion: resource.k8s.io/v1
  kind: DeviceClass
  metadata: {name: gpu.nvidia.com}
  spec:
    selectors:
    - cel: {expression: device.driver == "gpu.nvidia.com"}

- apiVersion: v1
  kind: Node
  metadata: {name: h200-1}
  status: &status
    allocatable: {cpu: "96", memory: 1000Gi, pods: "110"}
    nodeInfo: {kubeletVersion: v1.36.3}
- apiVersion: v1
  kind: Node
  metadata: {name: h200-2}
  spec:
    taints:
    - {key: team, value: research, effect: NoSchedule}
  status: *status
- apiVersion: v1
  kind: Node
  metadata: {name: h100-1}
  status: *status
- apiVersion: v1
  kind: Node
  metadata: {name: h100-2}
  status: *status

- apiVersion: resource.k8s.io/v1
  kind: ResourceSlice
  metadata: {name: h200-1}
  spec:
    driver: gpu.nvidia.com
    nodeName: h200-1
    pool: {name: h200-1, generation: 1, resourceSliceCount: 1}
    devices: &h200s
    - {name: gpu-0, capacity: &h200 {memory: {value: 143771Mi}}}
    - {name: gpu-1, capacity: *h200}
    - {name: gpu-2, capacity: *h200}
    - {name: gpu-3, capacity: *h200}
- apiVersion: resource.k8s.io/v1
  kind: ResourceSlice
  metadata: {name: h200-2}
  spec:
    driver: gpu.nvidia.com
    nodeName: h200-2
    pool: {name: h200-2, generation: 1, resourceSliceCount: 1}
    devices: *h200s
- apiVersion: resource.k8s.io/v1
  kind: ResourceSlice
  metadata: {name: h100-1}
  spec:
    driver: gpu.nvidia.com
    nodeName: h100-1
    pool: {name: h100-1, generation: 1, resourceSliceCount: 1}
    devices: &h100s
    - {name: gpu-0, capacity: &h100 {memory: {value: 81559Mi}}}
    - {name: gpu-1, capacity: *h100}
    - {name: gpu-2, capacity: *h100}
    - {name: gpu-3, capacity: *h100}
- apiVersion: resource.k8s.io/v1
  kind: ResourceSlice
  metadata: {name: h100-2}
  spec:
    driver: gpu.nvidia.com
    nodeName: h100-2
    pool: {name: h100-2, generation: 1, resourceSliceCount: 1}
    devices: *h100s

- apiVersion: v1
  kind: Pod
  metadata: {name: notebook, namespace: ml}
  spec:
    nodeName: h200-1
    containers:
    - {name: main, image: example.com/notebook, resources: {claims: [{name: gpu}]}}
    resourceClaims:
    - {name: gpu, resourceClaimName: notebook-gpu}
  status: {phase: Running}
- apiVersion: resource.k8s.io/v1
  kind: ResourceClaim
  metadata: {name: notebook-gpu, namespace: ml}
  spec:
    devices:
      requests:
      - {name: gpu, exactly: {deviceClassName: gpu.nvidia.com}}
  status:
    allocation:
      devices:
        results:
        - {request: gpu, driver: gpu.nvidia.com, pool: h200-1, device: gpu-2}
    reservedFor:
    - {resource: pods, name: notebook}

- apiVersion: v1
  kind: Pod
  metadata: {name: train, namespace: ml}
  spec:
    containers:
    - name: main
      image: example.com/train
      resources:
        requests: {cpu: "32", memory: 400Gi}
        claims: [{name: gpus}]
    resourceClaims:
    - {name: gpus, resourceClaimTemplateName: four-large-gpus}
  status: {phase: Pending}
- apiVersion: resource.k8s.io/v1
  kind: ResourceClaimTemplate
  metadata: {name: four-large-gpus, namespace: ml}
  spec:
    spec:
      devices:
        requests:
        - name: gpu
          exactly:
            deviceClassName: gpu.nvidia.com
            count: 4
            selectors:
            - cel: {expression: 'device.capacity["gpu.nvidia.com"].memory.compareTo(quantity("80Gi")) >= 0'}
