apiVersion: v1
items:
- apiVersion: resource.k8s.io/v1
  kind: DeviceClass
  metadata:
    creationTimestamp: "2026-12-25T10:04:05Z"
    generation: 1
    name: gpu.nvidia.com
    resourceVersion: "215"
    uid: be362ded-8d02-4ebc-bdca-ca698f10648d
  spec:
    selectors:
    - cel:
        expression: device.driver == 'gpu.nvidia.com' && device.attributes['gpu.nvidia.com'].type
          == 'gpu'
- apiVersion: resource.k8s.io/v1
  kind: DeviceClass
  metadata:
    creationTimestamp: "2026-12-25T10:04:05Z"
    generation: 1
    name: mig.nvidia.com
    resourceVersion: "216"
    uid: e8a7ab49-3981-4d94-a281-8755593266c1
  spec:
    selectors:
    - cel:
        expression: device.driver == 'gpu.nvidia.com' && device.attributes['gpu.nvidia.com'].type
          == 'mig'
- apiVersion: resource.k8s.io/v1
  kind: ResourceSlice
  metadata:
    creationTimestamp: "2026-12-25T10:04:05Z"
    generateName: h100-1-gpu.nvidia.com-
    generation: 1
    name: h100-1-gpu.nvidia.com-v7gtw
    resourceVersion: "222"
    uid: 657ceb09-ccc0-4896-81ea-139447ca1a23
  spec:
    devices:
    - attributes:
        architecture:
          string: Hopper
        brand:
          string: Nvidia
        cudaComputeCapability:
          version: 9.0.0
        cudaDriverVersion:
          version: 13.0.0
        driverVersion:
          version: 580.105.8
        productName:
          string: NVIDIA H100 80GB HBM3
        resource.kubernetes.io/pciBusID:
          string: "0000:19:00.0"
        resource.kubernetes.io/pcieRoot:
          string: pci0000:15
        type:
          string: gpu
        uuid:
          string: GPU-907a70c3-1012-f037-b64c-e4228c38fb29
      capacity:
        memory:
          value: 81559Mi
      name: gpu-0
    - attributes:
        architecture:
          string: Hopper
        brand:
          string: Nvidia
        cudaComputeCapability:
          version: 9.0.0
        cudaDriverVersion:
          version: 13.0.0
        driverVersion:
          version: 580.105.8
        productName:
          string: NVIDIA H100 80GB HBM3
        resource.kubernetes.io/pciBusID:
          string: 0000:3b:00.0
        resource.kubernetes.io/pcieRoot:
          string: pci0000:37
        type:
          string: gpu
        uuid:
          string: GPU-7f150524-34b9-b5df-9e77-69b10f4205b4
      capacity:
        memory:
          value: 81559Mi
      name: gpu-1
    - attributes:
        architecture:
          string: Hopper
        brand:
          string: Nvidia
        cudaComputeCapability:
          version: 9.0.0
        cudaDriverVersion:
          version: 13.0.0
        driverVersion:
          version: 580.105.8
        productName:
          string: NVIDIA H100 80GB HBM3
        resource.kubernetes.io/pciBusID:
          string: 0000:4c:00.0
        resource.kubernetes.io/pcieRoot:
          string: pci0000:48
        type:
          string: gpu
        uuid:
          string: GPU-c6f87718-6d76-b07e-881e-d162ae2eb154
      capacity:
        memory:
          value: 81559Mi
      name: gpu-2
    - attributes:
        architecture:
          string: Hopper
        brand:
          string: Nvidia
        cudaComputeCapability:
          version: 9.0.0
        cudaDriverVersion:
          version: 13.0.0
        driverVersion:
          version: 580.105.8
        productName:
          string: NVIDIA H100 80GB HBM3
        resource.kubernetes.io/pciBusID:
          string: 0000:5d:00.0
        resource.kubernetes.io/pcieRoot:
          string: pci0000:59
        type:
          string: gpu
        uuid:
          string: GPU-ec66a787-95e7-61d1-7731-af10506bf2ef
      capacity:
        memory:
          value: 81559Mi
      name: gpu-3
    - attributes:
        architecture:
          string: Hopper
        brand:
          string: Nvidia
        cudaComputeCapability:
          version: 9.0.0
        cudaDriverVersion:
          version: 13.0.0
        driverVersion:
          version: 580.105.8
        productName:
          string: NVIDIA H100 80GB HBM3
        resource.kubernetes.io/pciBusID:
          string: 0000:9b:00.0
        resource.kubernetes.io/pcieRoot:
          string: pci0000:97
        type:
          string: gpu
        uuid:
          string: GPU-3f98e277-4cbd-87ad-5c90-a9587403e430
      capacity:
        memory:
          value: 81559Mi
      name: gpu-4
    - attributes:
        architecture:
          string: Hopper
        brand:
          string: Nvidia
        cudaComputeCapability:
          version: 9.0.0
        cudaDriverVersion:
          version: 13.0.0
        driverVersion:
          version: 580.105.8
        productName:
          string: NVIDIA H100 80GB HBM3
        resource.kubernetes.io/pciBusID:
          string: 0000:bb:00.0
        resource.kubernetes.io/pcieRoot:
          string: pci0000:b7
        type:
          string: gpu
        uuid:
          string: GPU-c7a2ea20-b2f1-4c94-2e05-319acb5c7427
      capacity:
        memory:
          value: 81559Mi
      name: gpu-5
    - attributes:
        architecture:
          string: Hopper
        brand:
          string: Nvidia
        cudaComputeCapability:
          version: 9.0.0
        cudaDriverVersion:
          version: 13.0.0
        driverVersion:
          version: 580.105.8
        productName:
          string: NVIDIA H100 80GB HBM3
        resource.kubernetes.io/pciBusID:
          string: 0000:cb:00.0
        resource.kubernetes.io/pcieRoot:
          string: pci0000:c7
        type:
          string: gpu
        uuid:
          string: GPU-4cdd2055-930d-6eaf-14f4-733f3e7d1bfb
      capacity:
        memory:
          value: 81559Mi
      name: gpu-6
    - attributes:
        architecture:
          string: Hopper
        brand:
          string: Nvidia
        cudaComputeCapability:
          version: 9.0.0
        cudaDriverVersion:
          version: 13.0.0
        driverVersion:
          version: 580.105.8
        productName:
          string: NVIDIA H100 80GB HBM3
        resource.kubernetes.io/pciBusID:
          string: 0000:db:00.0
        resource.kubernetes.io/pcieRoot:
          string: pci0000:d7
        type:
          string: gpu
        uuid:
          string: GPU-57ee05cd-e009-02c7-7ebf-f20686734721
      capacity:
        memory:
          value: 81559Mi
      name: gpu-7
    driver: gpu.nvidia.com
    nodeName: h100-1
    pool:
      generation: 1
      name: h100-1
      resourceSliceCount: 1
- apiVersion: resource.k8s.io/v1
  kind: ResourceSlice
  metadata:
    creationTimestamp: "2026-12-25T10:04:05Z"
    generateName: h200-1-gpu.nvidia.com-
    generation: 1
    name: h200-1-gpu.nvidia.com-rnqzk
    resourceVersion: "218"
    uid: 4a0868dd-34f2-40bb-86c8-aa83379dfbea
  spec:
    devices:
    - attributes:
        architecture:
          string: Hopper
        brand:
          string: Nvidia
        cudaComputeCapability:
          version: 9.0.0
        cudaDriverVersion:
          version: 13.0.0
        driverVersion:
          version: 580.105.8
        productName:
          string: NVIDIA H200
        resource.kubernetes.io/pciBusID:
          string: "0000:19:00.0"
        resource.kubernetes.io/pcieRoot:
          string: pci0000:15
        type:
          string: gpu
        uuid:
          string: GPU-6513270e-269e-0d37-f2a7-4de452e6b438
      capacity:
        memory:
          value: 143771Mi
      name: gpu-0
    - attributes:
        architecture:
          string: Hopper
        brand:
          string: Nvidia
        cudaComputeCapability:
          version: 9.0.0
        cudaDriverVersion:
          version: 13.0.0
        driverVersion:
          version: 580.105.8
        productName:
          string: NVIDIA H200
        resource.kubernetes.io/pciBusID:
          string: 0000:3b:00.0
        resource.kubernetes.io/pcieRoot:
          string: pci0000:37
        type:
          string: gpu
        uuid:
          string: GPU-d23f0824-128b-2f33-0c5c-7fd0a6a3a450
      capacity:
        memory:
          value: 143771Mi
      name: gpu-1
    - attributes:
        architecture:
          string: Hopper
        brand:
          string: Nvidia
        cudaComputeCapability:
          version: 9.0.0
        cudaDriverVersion:
          version: 13.0.0
        driverVersion:
          version: 580.105.8
        productName:
          string: NVIDIA H200
        resource.kubernetes.io/pciBusID:
          string: 0000:4c:00.0
        resource.kubernetes.io/pcieRoot:
          string: pci0000:48
        type:
          string: gpu
        uuid:
          string: GPU-9531985d-5d9d-c9f8-1818-e811892f902b
      capacity:
        memory:
          value: 143771Mi
      name: gpu-2
    - attributes:
        architecture:
          string: Hopper
        brand:
          string: Nvidia
        cudaComputeCapability:
          version: 9.0.0
        cudaDriverVersion:
          version: 13.0.0
        driverVersion:
          version: 580.105.8
        productName:
          string: NVIDIA H200
        resource.kubernetes.io/pciBusID:
          string: 0000:5d:00.0
        resource.kubernetes.io/pcieRoot:
          string: pci0000:59
        type:
          string: gpu
        uuid:
          string: GPU-36f675cc-81e7-4ef5-e8e2-5d940ed90475
      capacity:
        memory:
          value: 143771Mi
      name: gpu-3
    - attributes:
        architecture:
          string: Hopper
        brand:
          string: Nvidia
        cudaComputeCapability:
          version: 9.0.0
        cudaDriverVersion:
          version: 13.0.0
        driverVersion:
          version: 580.105.8
        productName:
          string: NVIDIA H200
        resource.kubernetes.io/pciBusID:
          string: 0000:9b:00.0
        resource.kubernetes.io/pcieRoot:
          string: pci0000:97
        type:
          string: gpu
        uuid:
          string: GPU-6b0d549b-6f03-675a-1600-a35a099950d8
      capacity:
        memory:
          value: 143771Mi
      name: gpu-4
    - attributes:
        architecture:
          string: Hopper
        brand:
          string: Nvidia
        cudaComputeCapability:
          version: 9.0.0
        cudaDriverVersion:
          version: 13.0.0
        driverVersion:
          version: 580.105.8
        productName:
          string: NVIDIA H200
        resource.kubernetes.io/pciBusID:
          string: 0000:bb:00.0
        resource.kubernetes.io/pcieRoot:
          string: pci0000:b7
        type:
          string: gpu
        uuid:
          string: GPU-8d116ece-1738-f7d9-3d9c-172411e20b8f
      capacity:
        memory:
          value: 143771Mi
      name: gpu-5
    - attributes:
        architecture:
          string: Hopper
        brand:
          string: Nvidia
        cudaComputeCapability:
          version: 9.0.0
        cudaDriverVersion:
          version: 13.0.0
        driverVersion:
          version: 580.105.8
        productName:
          string: NVIDIA H200
        resource.kubernetes.io/pciBusID:
          string: 0000:cb:00.0
        resource.kubernetes.io/pcieRoot:
          string: pci0000:c7
        type:
          string: gpu
        uuid:
          string: GPU-90c192cf-d3ac-94af-0f21-ddb66cad4a26
      capacity:
        memory:
          value: 143771Mi
      name: gpu-6
    - attributes:
        architecture:
          string: Hopper
        brand:
          string: Nvidia
        cudaComputeCapability:
          version: 9.0.0
        cudaDriverVersion:
          version: 13.0.0
        driverVersion:
          version: 580.105.8
        productName:
          string: NVIDIA H200
        resource.kubernetes.io/pciBusID:
          string: 0000:db:00.0
        resource.kubernetes.io/pcieRoot:
          string: pci0000:d7
        type:
          string: gpu
        uuid:
          string: GPU-a170b338-3926-3059-f28c-105d1fb17c23
      capacity:
        memory:
          value: 143771Mi
      name: gpu-7
    driver: gpu.nvidia.com
    nodeName: h200-1
    pool:
      generation: 1
      name: h200-1
      resourceSliceCount: 1
- apiVersion: resource.k8s.io/v1
  kind: ResourceSlice
  metadata:
    creationTimestamp: "2026-12-25T10:04:05Z"
    generateName: h200-2-gpu.nvidia.com-
    generation: 1
    name: h200-2-gpu.nvidia.com-qfxg5
    resourceVersion: "220"
    uid: bb024cde-8113-4039-8b21-3222ea482371
  spec:
    devices:
    - attributes:
        architecture:
          string: Hopper
        brand:
          string: Nvidia
        cudaComputeCapability:
          version: 9.0.0
        cudaDriverVersion:
          version: 13.0.0
        driverVersion:
          version: 580.105.8
        productName:
          string: NVIDIA H200
        resource.kubernetes.io/pciBusID:
          string: "0000:19:00.0"
        resource.kubernetes.io/pcieRoot:
          string: pci0000:15
        type:
          string: gpu
        uuid:
          string: GPU-0fd630f1-f29d-0da9-953f-48f1a09f76b5
      capacity:
        memory:
          value: 143771Mi
      name: gpu-0
    - attributes:
        architecture:
          string: Hopper
        brand:
          string: Nvidia
        cudaComputeCapability:
          version: 9.0.0
        cudaDriverVersion:
          version: 13.0.0
        driverVersion:
          version: 580.105.8
        productName:
          string: NVIDIA H200
        resource.kubernetes.io/pciBusID:
          string: 0000:3b:00.0
        resource.kubernetes.io/pcieRoot:
          string: pci0000:37
        type:
          string: gpu
        uuid:
          string: GPU-0cb1e29c-658c-da14-95e6-0af593bd04cf
      capacity:
        memory:
          value: 143771Mi
      name: gpu-1
    - attributes:
        architecture:
          string: Hopper
        brand:
          string: Nvidia
        cudaComputeCapability:
          version: 9.0.0
        cudaDriverVersion:
          version: 13.0.0
        driverVersion:
          version: 580.105.8
        productName:
          string: NVIDIA H200
        resource.kubernetes.io/pciBusID:
          string: 0000:4c:00.0
        resource.kubernetes.io/pcieRoot:
          string: pci0000:48
        type:
          string: gpu
        uuid:
          string: GPU-8e81973e-0bec-d7b0-3898-d190f9ebdacc
      capacity:
        memory:
          value: 143771Mi
      name: gpu-2
    - attributes:
        architecture:
          string: Hopper
        brand:
          string: Nvidia
        cudaComputeCapability:
          version: 9.0.0
        cudaDriverVersion:
          version: 13.0.0
        driverVersion:
          version: 580.105.8
        productName:
          string: NVIDIA H200
        resource.kubernetes.io/pciBusID:
          string: 0000:5d:00.0
        resource.kubernetes.io/pcieRoot:
          string: pci0000:59
        type:
          string: gpu
        uuid:
          string: GPU-6b4cb242-4a23-d596-2217-beaddbc496cb
      capacity:
        memory:
          value: 143771Mi
      name: gpu-3
    - attributes:
        architecture:
          string: Hopper
        brand:
          string: Nvidia
        cudaComputeCapability:
          version: 9.0.0
        cudaDriverVersion:
          version: 13.0.0
        driverVersion:
          version: 580.105.8
        productName:
          string: NVIDIA H200
        resource.kubernetes.io/pciBusID:
          string: 0000:9b:00.0
        resource.kubernetes.io/pcieRoot:
          string: pci0000:97
        type:
          string: gpu
        uuid:
          string: GPU-92276658-1e27-a1c0-8a6a-63ec24ede6a4
      capacity:
        memory:
          value: 143771Mi
      name: gpu-4
    - attributes:
        architecture:
          string: Hopper
        brand:
          string: Nvidia
        cudaComputeCapability:
          version: 9.0.0
        cudaDriverVersion:
          version: 13.0.0
        driverVersion:
          version: 580.105.8
        productName:
          string: NVIDIA H200
        resource.kubernetes.io/pciBusID:
          string: 0000:bb:00.0
        resource.kubernetes.io/pcieRoot:
          string: pci0000:b7
        type:
          string: gpu
        uuid:
          string: GPU-ae97ba94-d0ed-a82f-8f6d-05584ef8aa38
      capacity:
        memory:
          value: 143771Mi
      name: gpu-5
    - attributes:
        architecture:
          string: Hopper
        brand:
          string: Nvidia
        cudaComputeCapability:
          version: 9.0.0
        cudaDriverVersion:
          version: 13.0.0
        driverVersion:
          version: 580.105.8
        productName:
          string: NVIDIA H200
        resource.kubernetes.io/pciBusID:
          string: 0000:cb:00.0
        resource.kubernetes.io/pcieRoot:
          string: pci0000:c7
        type:
          string: gpu
        uuid:
          string: GPU-923a7369-94e3-bf91-1a61-dbe22e44158b
      capacity:
        memory:
          value: 143771Mi
      name: gpu-6
    - attributes:
        architecture:
          string: Hopper
        brand:
          string: Nvidia
        cudaComputeCapability:
          version: 9.0.0
        cudaDriverVersion:
          version: 13.0.0
        driverVersion:
          version: 580.105.8
        productName:
          string: NVIDIA H200
        resource.kubernetes.io/pciBusID:
          string: 0000:db:00.0
        resource.kubernetes.io/pcieRoot:
          string: pci0000:d7
        type:
          string: gpu
        uuid:
          string: GPU-18f135d2-5f55-7203-3018-50c5a38fd547
      capacity:
        memory:
          value: 143771Mi
      name: gpu-7
    driver: gpu.nvidia.com
    nodeName: h200-2
    pool:
      generation: 1
      name: h200-2
      resourceSliceCount: 1
- apiVersion: resource.k8s.io/v1
  kind: ResourceSlice
  metadata:
    creationTimestamp: "2026-12-25T10:04:05Z"
    generateName: l4-1-gpu.nvidia.com-
    generation: 1
    name: l4-1-gpu.nvidia.com-nfhc2
    resourceVersion: "224"
    uid: ae1fda2a-e384-4b7d-bb51-f80a237fa3a2
  spec:
    devices:
    - attributes:
        architecture:
          string: Ada Lovelace
        brand:
          string: Nvidia
        cudaComputeCapability:
          version: 8.9.0
        cudaDriverVersion:
          version: 13.0.0
        driverVersion:
          version: 580.105.8
        productName:
          string: NVIDIA L4
        resource.kubernetes.io/pciBusID:
          string: "0000:19:00.0"
        resource.kubernetes.io/pcieRoot:
          string: pci0000:15
        type:
          string: gpu
        uuid:
          string: GPU-9be4bcfc-49b6-4a08-72e6-cc3ababced20
      capacity:
        memory:
          value: 23034Mi
      name: gpu-0
    driver: gpu.nvidia.com
    nodeName: l4-1
    pool:
      generation: 1
      name: l4-1
      resourceSliceCount: 1
- apiVersion: resource.k8s.io/v1
  kind: ResourceSlice
  metadata:
    creationTimestamp: "2026-12-25T10:04:05Z"
    generateName: l4-2-gpu.nvidia.com-
    generation: 1
    name: l4-2-gpu.nvidia.com-wrdbk
    resourceVersion: "226"
    uid: cdd4c298-401a-4053-9ce1-0da6c0d980f8
  spec:
    devices:
    - attributes:
        architecture:
          string: Ada Lovelace
        brand:
          string: Nvidia
        cudaComputeCapability:
          version: 8.9.0
        cudaDriverVersion:
          version: 13.0.0
        driverVersion:
          version: 580.105.8
        productName:
          string: NVIDIA L4
        resource.kubernetes.io/pciBusID:
          string: "0000:19:00.0"
        resource.kubernetes.io/pcieRoot:
          string: pci0000:15
        type:
          string: gpu
        uuid:
          string: GPU-830e07bc-1e39-8f10-12bd-4acefaecbd38
      capacity:
        memory:
          value: 23034Mi
      name: gpu-0
    driver: gpu.nvidia.com
    nodeName: l4-2
    pool:
      generation: 1
      name: l4-2
      resourceSliceCount: 1
- apiVersion: resource.k8s.io/v1
  kind: ResourceClaim
  metadata:
    creationTimestamp: "2026-12-25T10:04:05Z"
    finalizers:
    - resource.kubernetes.io/delete-protection
    name: finetune
    namespace: ml
    resourceVersion: "235"
    uid: d86d7db6-8578-47f7-86ad-b3da58a3e795
  spec:
    devices:
      requests:
      - exactly:
          allocationMode: ExactCount
          count: 3
          deviceClassName: gpu.nvidia.com
        name: gpu
  status:
    allocation:
      devices:
        results:
        - device: gpu-0
          driver: gpu.nvidia.com
          pool: h200-1
          request: gpu
        - device: gpu-1
          driver: gpu.nvidia.com
          pool: h200-1
          request: gpu
        - device: gpu-2
          driver: gpu.nvidia.com
          pool: h200-1
          request: gpu
      nodeSelector:
        nodeSelectorTerms:
        - matchFields:
          - key: metadata.name
            operator: In
            values:
            - h200-1
    reservedFor:
    - name: finetune
      resource: pods
      uid: e8f14ef8-f766-41f4-b73a-de0c33a03425
- apiVersion: resource.k8s.io/v1
  kind: ResourceClaim
  metadata:
    creationTimestamp: "2026-12-25T10:04:05Z"
    finalizers:
    - resource.kubernetes.io/delete-protection
    name: notebook
    namespace: ml
    resourceVersion: "238"
    uid: 6778b2bb-7975-4344-b925-1ab054a049e6
  spec:
    devices:
      requests:
      - exactly:
          allocationMode: ExactCount
          count: 1
          deviceClassName: gpu.nvidia.com
        name: gpu
  status:
    allocation:
      devices:
        results:
        - device: gpu-0
          driver: gpu.nvidia.com
          pool: h200-2
          request: gpu
      nodeSelector:
        nodeSelectorTerms:
        - matchFields:
          - key: metadata.name
            operator: In
            values:
            - h200-2
    reservedFor:
    - name: notebook
      resource: pods
      uid: e8cf06e2-ee36-4f6f-af4e-1807893b81bf
- apiVersion: resource.k8s.io/v1
  kind: ResourceClaim
  metadata:
    creationTimestamp: "2026-12-25T10:04:05Z"
    name: serve
    namespace: ml
    resourceVersion: "240"
    uid: 4d5e2109-8bf2-414f-8a61-c8bf37b3cfe8
  spec:
    devices:
      requests:
      - exactly:
          allocationMode: ExactCount
          count: 1
          deviceClassName: gpu.nvidia.com
          selectors:
          - cel:
              expression: device.capacity["gpu.nvidia.com"].memory.compareTo(quantity("141Gi"))
                >= 0
        name: gpu
  status: {}
- apiVersion: resource.k8s.io/v1
  kind: ResourceClaim
  metadata:
    creationTimestamp: "2026-12-25T10:04:05Z"
    name: train
    namespace: ml
    resourceVersion: "237"
    uid: 61ca7d08-8d15-4cc6-a6f3-07d1aae8de08
  spec:
    devices:
      requests:
      - exactly:
          allocationMode: ExactCount
          count: 8
          deviceClassName: gpu.nvidia.com
          selectors:
          - cel:
              expression: |
                device.attributes["gpu.nvidia.com"].architecture == "Hopper" &&
                device.capacity["gpu.nvidia.com"].memory.compareTo(quantity("140Gi")) >= 0
        name: gpu
  status: {}
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: "2026-12-25T10:04:05Z"
    labels:
      kubernetes.io/hostname: h100-1
      modelplane.ai/pool: h100
    name: h100-1
    resourceVersion: "221"
    uid: 58f43fa2-eb0b-4292-925a-c8ec000da357
  spec: {}
  status:
    allocatable:
      pods: "110"
    capacity:
      pods: "110"
    daemonEndpoints:
      kubeletEndpoint:
        Port: 0
    nodeInfo:
      architecture: ""
      bootID: ""
      containerRuntimeVersion: ""
      kernelVersion: ""
      kubeProxyVersion: ""
      kubeletVersion: ""
      machineID: ""
      operatingSystem: ""
      osImage: ""
      systemUUID: ""
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: "2026-12-25T10:04:05Z"
    labels:
      kubernetes.io/hostname: h200-1
      modelplane.ai/pool: h200
    name: h200-1
    resourceVersion: "217"
    uid: ec20ea73-46ea-4c4c-b053-42f42af6bb2c
  spec: {}
  status:
    allocatable:
      pods: "110"
    capacity:
      pods: "110"
    daemonEndpoints:
      kubeletEndpoint:
        Port: 0
    nodeInfo:
      architecture: ""
      bootID: ""
      containerRuntimeVersion: ""
      kernelVersion: ""
      kubeProxyVersion: ""
      kubeletVersion: ""
      machineID: ""
      operatingSystem: ""
      osImage: ""
      systemUUID: ""
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: "2026-12-25T10:04:05Z"
    labels:
      kubernetes.io/hostname: h200-2
      modelplane.ai/pool: h200
    name: h200-2
    resourceVersion: "219"
    uid: 7d90c594-d605-4509-9ef2-8f8804483e32
  spec: {}
  status:
    allocatable:
      pods: "110"
    capacity:
      pods: "110"
    daemonEndpoints:
      kubeletEndpoint:
        Port: 0
    nodeInfo:
      architecture: ""
      bootID: ""
      containerRuntimeVersion: ""
      kernelVersion: ""
      kubeProxyVersion: ""
      kubeletVersion: ""
      machineID: ""
      operatingSystem: ""
      osImage: ""
      systemUUID: ""
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: "2026-12-25T10:04:05Z"
    labels:
      kubernetes.io/hostname: l4-1
      modelplane.ai/pool: l4
    name: l4-1
    resourceVersion: "223"
    uid: 995695ed-0df9-4787-b251-9b6543031c2c
  spec: {}
  status:
    allocatable:
      pods: "110"
    capacity:
      pods: "110"
    daemonEndpoints:
      kubeletEndpoint:
        Port: 0
    nodeInfo:
      architecture: ""
      bootID: ""
      containerRuntimeVersion: ""
      kernelVersion: ""
      kubeProxyVersion: ""
      kubeletVersion: ""
      machineID: ""
      operatingSystem: ""
      osImage: ""
      systemUUID: ""
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: "2026-12-25T10:04:05Z"
    labels:
      kubernetes.io/hostname: l4-2
      modelplane.ai/pool: l4
    name: l4-2
    resourceVersion: "225"
    uid: 362ad391-1f14-40f1-882f-9ebeb4480484
  spec: {}
  status:
    allocatable:
      pods: "110"
    capacity:
      pods: "110"
    daemonEndpoints:
      kubeletEndpoint:
        Port: 0
    nodeInfo:
      architecture: ""
      bootID: ""
      containerRuntimeVersion: ""
      kernelVersion: ""
      kubeProxyVersion: ""
      kubeletVersion: ""
      machineID: ""
      operatingSystem: ""
      osImage: ""
      systemUUID: ""
kind: List
metadata:
  resourceVersion: ""
